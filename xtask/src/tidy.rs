//! `cargo xtask tidy`: the rules of the architecture that a compiler does not check.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

/// Each crate, and what must not be anywhere below it.
const BOUNDARIES: [(&str, &[&str]); 10] = [
    ("rehearsal", &["workflow-edit", "tokio", "reqwest", "rmcp"]),
    ("n8n-api", &["exec-format", "workflow-edit", "rmcp"]),
    ("n8n-ops", &["rmcp", "orchestrator"]),
    ("n8n-model", &["tokio", "reqwest", "rmcp"]),
    ("mcp-tester", &["n8n-model", "mcp-tools"]),
    ("orchestrator", &["n8n-model", "rmcp"]),
    ("workflow-edit", &["exec-format", "tokio", "reqwest", "rmcp"]),
    ("json-view", &["n8n-model", "tokio", "reqwest", "rmcp"]),
    ("exec-format", &["tokio", "reqwest", "rmcp"]),
    ("mcp-transport", &["n8n-model", "mcp-tools"]),
];

pub fn run() -> Result<()> {
    let mut faults = Vec::new();
    for (package, forbidden) in BOUNDARIES {
        let tree =
            crate::cargo().args(["tree", "--edges", "normal", "--prefix", "none", "--package", package]).output()?;
        ensure!(tree.status.success(), "{}", String::from_utf8_lossy(&tree.stderr));
        let tree = String::from_utf8(tree.stdout)?;
        let found = forbidden.iter().filter(|name| tree.lines().any(|line| line.split(' ').next() == Some(name)));
        faults.extend(found.map(|name| format!("{package} depends on {name}")));
    }
    let (mut sources, mut all_code) = (Vec::new(), String::new());
    ["crates", "xtask"].iter().try_for_each(|directory| files(&crate::root().join(directory), "rs", &mut sources))?;
    for file in sources {
        let code = std::fs::read_to_string(&file)?;
        if !code.starts_with("//!") && file.components().any(|part| part.as_os_str() == "src") {
            faults.push(format!("{} does not open with a comment on its job", file.display()));
        }
        faults.extend(named_node_types(&file, &code));
        all_code += &code;
    }
    let mut specs = Vec::new();
    files(&crate::root().join("specs"), "md", &mut specs)?;
    for spec in specs {
        // A spec's last column names its tests.
        let text = std::fs::read_to_string(&spec)?;
        let last_cells = text.lines().filter_map(|line| line.strip_suffix(" |")?.rsplit(" | ").next());
        let names = last_cells
            .flat_map(|cell| cell.split('`').skip(1).step_by(2))
            .filter(|name| name.contains('_') && !name.contains([' ', '.']));
        faults.extend(
            names
                .filter(|name| !all_code.contains(&format!("fn {name}(")))
                .map(|name| format!("{} names the test {name}, which does not exist", spec.display())),
        );
    }
    ensure!(faults.is_empty(), "{}", faults.join("\n"));
    Ok(())
}

/// The lines of the product's own code, outside `node_types`, that name a node type or test a type's name. `rehearsal`
/// may name the nodes that it builds.
fn named_node_types(file: &Path, code: &str) -> Vec<String> {
    let inside = file.strip_prefix(crate::root()).unwrap_or(file);
    let is_in = |directory: &str| inside.components().any(|part| part.as_os_str() == directory);
    if !is_in("crates") || !is_in("src") || ["node_types", "rehearsal", "e2e"].into_iter().any(is_in) {
        return Vec::new();
    }
    let lines = code.lines().zip(1..).take_while(|(line, _)| *line != "#[cfg(test)]");
    let naming = lines.filter(|(line, _)| !line.trim_start().starts_with("//") && names_node_type(line));
    naming.map(|(_, number)| format!("{}:{number} names a node type; ask node_types", inside.display())).collect()
}

fn names_node_type(line: &str) -> bool {
    let naming = json_view::pattern!(
        r#"(?x) nodes-(?:base|langchain)
          | "\.?(?: stickyNote | httpRequest | splitInBatches | executeWorkflow | respondToWebhook | noOp | toolWorkflow
                  | (?:chat|error|form|manual|schedule)?Trigger )"
          | (?: type_name | short_type\(\) | \.short\(\) | node_type\(\)\.name\(\) | "type"\) )
            (?: \.as_str\(\) )? (?: \s*[=!]=\s*" | ,\s*"\w+"\s*[|)] | \.(?:starts_with|ends_with|contains)\(" )"#
    );
    naming.is_match(line)
}

fn files(directory: &Path, extension: &str, found: &mut Vec<PathBuf>) -> Result<()> {
    for entry in std::fs::read_dir(directory)? {
        let path = entry?.path();
        if path.is_dir() {
            files(&path, extension, found)?
        } else {
            found.extend(path.extension().is_some_and(|other| other == extension).then(|| path.clone()))
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_named_node_type_is_found() {
        for line in [
            r#"kind == "n8n-nodes-base.set""#,
            r#"node.short_type() != "wait""#,
            r#"matches!(node.short_type(), "filter" | "switch")"#,
            r#"text_of(node, "type").contains("mail")"#,
            r#"["errorTrigger"].contains(&kind)"#,
        ] {
            assert!(super::names_node_type(line), "{line}");
        }
        assert!(!super::names_node_type("node_type: node.short_type().to_owned(),"));
    }
}
