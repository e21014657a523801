//! Renames a node, along with everything that refers to it by name.

use json_view::{REDACTED, clip, pattern};
use n8n_model::expression::{Language, analyse};
use serde_json::Value;

use crate::definition::name_of;
use crate::secrets::shown;
use crate::{Definition, EditError};

impl Definition {
    pub(super) fn rename(&mut self, old: &str, new: &str) -> Result<(), EditError> {
        if new.trim().is_empty() || (old != new && self.nodes.iter().any(|node| name_of(node) == new)) {
            return Err(format!("the name \"{}\" is empty or taken", clip(new, 100)).into());
        }
        let looks_the_same =
            |name: &str| name != old && (name.starts_with(old) || old.starts_with(name)) && name.contains(REDACTED);
        if old.contains(REDACTED) && self.nodes.iter().map(name_of).any(looks_the_same) {
            return Err("another node's name differs from this one only by a secret, so rename it in n8n's editor"
                .to_owned()
                .into());
        }
        self.node_mut(old)?.insert("name".into(), new.into());
        self.rename_in_links(old, new);
        for node in &mut self.nodes {
            if node.get_mut("parameters").is_some_and(|parameters| !follow("", parameters, old, new)) {
                return Err(EditError(format!(
                    "\"{}\" works out which node to read as it runs, and holds the name \"{}\"; first change it there with replaceText, in the same call",
                    clip(name_of(node), 100),
                    clip(old, 100)
                )));
            }
        }
        Ok(())
    }
}

/// Makes the code in `value` read `new` where it reads `old`. Says whether no such read can be left.
fn follow(key: &str, value: &mut Value, old: &str, new: &str) -> bool {
    match value {
        Value::Object(object) => object.iter_mut().all(|(key, child)| follow(key, child, old, new)),
        Value::Array(array) => array.iter_mut().all(|child| follow(key, child, old, new)),
        // A name is written as it is, or with escapes.
        Value::String(text) if shown(text).contains(old) || text.contains('\\') => {
            Language::of_parameter(key, text).is_none_or(|language| follow_in_code(text, language, old, new))
        }
        _ => true,
    }
}

fn follow_in_code(text: &mut String, language: Language, old: &str, new: &str) -> bool {
    let analysis = analyse(text, language);
    for name in analysis.node_references().rev().filter(|name| shown(&name.text) == old) {
        let written = match name.quote {
            Some(quote) => escaped(new, quote),
            None => format!("[\"{}\"]", escaped(new, '"')),
        };
        text.replace_range(name.place.clone(), &written);
    }
    // As a string, or as a key that is taken out of `$node`.
    let stands_alone = |(at, _): (usize, &str)| {
        let (before, after) = (text.get(..at).unwrap_or_default(), text.get(at + old.len()..).unwrap_or_default());
        (before.ends_with(['\'', '"', '`']) && after.starts_with(['\'', '"', '`', '\\']))
            || (before.trim_end().ends_with(['{', ',']) && pattern!(r"^[^;=]*\}\s*=\s*\$node").is_match(after))
    };
    old == new || !analysis.computes_node_names() || !text.match_indices(old).any(stands_alone)
}

/// `name` as it is written between two of `quote` in JavaScript.
fn escaped(name: &str, quote: char) -> String {
    let text = name.replace('\\', "\\\\").replace(quote, &format!("\\{quote}"));
    let text = text.replace('\n', "\\n").replace('\r', "\\r");
    if quote == '`' { text.replace("${", "\\u0024{") } else { text }
}
