//! `cargo xtask docs`: writes the tool reference from what the servers list.

use std::fmt::Write;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use e2e::mcp::{Session, build, server};

pub async fn run(only_check: bool) -> Result<()> {
    let (binary, home) = (build(false)?, tempfile::tempdir()?);
    let mut page = "# Tool reference\n\n`cargo xtask docs` writes this page from the servers' own lists. An argument in bold is required.\n".to_owned();
    for (title, arguments) in [("n8n-mcp", &[][..]), ("n8n-mcp orchestrator", &["orchestrator"])] {
        let mut command = server(&binary, "", "");
        command.args(arguments).env("WORKFLOW_DB_PATH", home.path().join("runs.sqlite"));
        write!(page, "\n## `{title}`\n")?;
        for tool in Session::stdio(command).await?.client.list_all_tools().await? {
            let hints = json!(tool.annotations);
            let access = match (hints["readOnlyHint"] == true, hints["destructiveHint"] == true) {
                (true, _) => "Reads only",
                (_, true) => "May change or remove",
                _ => "Adds",
            };
            write!(page, "\n### `{}`\n\n*{access}.* {}\n", tool.name, tool.description.unwrap_or_default())?;
            let list = arguments_of(&json!(*tool.input_schema), "");
            page += &if list.is_empty() { list } else { format!("\n{list}") };
        }
    }
    let file = crate::root().join("docs/tools.md");
    if only_check {
        ensure!(std::fs::read_to_string(file)? == page, "docs/tools.md is stale; run cargo xtask docs")
    } else {
        std::fs::write(file, page)?
    }
    Ok(())
}

fn arguments_of(schema: &Value, indent: &str) -> String {
    let line = |(name, property): (&String, &Value)| {
        let bold = if schema["required"].as_array().is_some_and(|all| all.contains(&json!(name))) { "**" } else { "" };
        let choices =
            property["enum"].as_array().map(|all| all.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(", "));
        let kind = choices.as_deref().or(property["type"].as_str()).unwrap_or_default();
        let about = property["description"].as_str().map(|text| format!(": {text}")).unwrap_or_default();
        format!("{indent}- {bold}`{name}`{bold} ({kind}){about}\n{}", arguments_of(&property["items"], "  "))
    };
    schema["properties"].as_object().into_iter().flatten().map(line).collect()
}
