//! The mark of a workflow that is only a rehearsal's temporary copy.

use jiff::Timestamp;
use json_view::{Raw, pattern};

/// What the name of every copy starts with.
pub const COPY_NAME_START: &str = "n8n-mcp rehearsal";
const PATH_START: &str = "n8n-mcp-rehearsal-";

/// What tells one copy from every other workflow.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CopyMark {
    /// The copy's name, which holds its expiry.
    pub name: String,
    /// The path of its webhook.
    pub path: String,
    /// From when on it runs nothing, and anybody may remove it.
    pub expiry: Timestamp,
}

impl CopyMark {
    /// `random` is 32 hexadecimal digits.
    pub fn new(random: &str, expiry: Timestamp) -> Self {
        let name = format!("{COPY_NAME_START} {random:.8}, expires {expiry:.3}");
        Self { name, path: format!("{PATH_START}{random}"), expiry }
    }

    /// The mark of `workflow`, if both its name and its webhook have it. A person's own workflow has at most one of them.
    pub fn of(workflow: Raw) -> Option<Self> {
        let name = workflow.get("name").text()?;
        let parts = pattern!(r"^ ([0-9a-f]{8}), expires (\S+)$").captures(name.strip_prefix(COPY_NAME_START)?)?;
        let start = format!("{PATH_START}{}", parts.get(1)?.as_str());
        let mut paths = workflow.get("nodes").elements().map(|node| node.get("parameters").field_text("path"));
        let path = paths.find(|path| path.starts_with(&start))?;
        Some(Self { expiry: parts.get(2)?.as_str().parse().ok()?, path, name: name.into() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_is_known_only_by_its_name_and_its_webhook_together() {
        let mark = CopyMark::new(&"0123abcd".repeat(4), Timestamp::UNIX_EPOCH);
        let found = |name: &str, path: &str| {
            let workflow = format!(r#"{{"name":"{name}","nodes":[{{"parameters":{{"path":"{path}"}}}}]}}"#);
            CopyMark::of(Raw::parse(&workflow).unwrap())
        };
        assert_eq!(found(&mark.name, &mark.path), Some(mark.clone()));
        assert_eq!(found(&mark.name, "orders"), None);
        assert_eq!(found(&format!("{} copy", mark.name), &mark.path), None);
    }
}
