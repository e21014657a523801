//! `cargo xtask record`: remakes the recorded replies in `fixtures/`, and the demo.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use reqwest::Method;

use e2e::lab::instance::Instance;
use e2e::lab::scenarios::Stage;
use e2e::lab::{VERSIONS, npm, stub};

/// The cases that the binary carries for `--demo`, along with the sub-workflow runs that they start.
const DEMO_CASES: [&str; 14] = [
    "twelve-nodes",
    "http-timeout",
    "error-workflow",
    "http-fails-on-item",
    "loop-fails-late",
    "sub-workflow-fails",
    "swallowed-errors",
    "drift-before",
    "drift-after",
    "agent-tool-fails",
    "secrets",
    "wide",
    "waiting",
    "crashed",
];

pub async fn run() -> Result<()> {
    let stub = stub::start().await?;
    for version in VERSIONS {
        let mut n8n = Instance::start(version).await?;
        let cases = Stage::new(&mut n8n, &stub).run_all().await?;
        let ids: BTreeMap<&str, &str> = cases.iter().map(|(name, case)| (name.as_str(), case.id.as_str())).collect();
        let directory = crate::root().join(format!("fixtures/n8n-{version}"));
        if directory.exists() {
            std::fs::remove_dir_all(&directory)?;
        }
        ["executions", "workflows"].iter().try_for_each(|kind| std::fs::create_dir_all(directory.join(kind)))?;

        // Stack traces name the place where n8n is installed.
        let install = npm::cache()?.join(format!("n8n-{version}")).display().to_string();
        let fetch = async |path: String| {
            anyhow::Ok(
                n8n.request_text(Method::GET, &format!("/api/v1/{path}"), None)
                    .await?
                    .replace(&install, "/usr/local/lib"),
            )
        };
        let mut in_demo: BTreeSet<String> =
            DEMO_CASES.iter().filter_map(|case| ids.get(case)).map(|id| id.to_string()).collect();
        let (mut demo, mut demo_workflows) = (Vec::new(), BTreeMap::new());
        for id in 1..=ids.values().filter_map(|id| id.parse::<u32>().ok()).max().context("a case")? {
            let body = fetch(format!("executions/{id}?includeData=true")).await?;
            let execution = n8n_api::Execution::read(body.clone())?;
            let workflow_id = execution.meta.workflow_id;
            let workflow = fetch(format!("workflows/{workflow_id}")).await?;
            // 1.x does not withhold it, so there it is only a large file.
            if body.len() < 1 << 20 {
                std::fs::write(directory.join(format!("executions/{id}.json")), &body)?;
            }
            std::fs::write(directory.join(format!("workflows/{workflow_id}.json")), &workflow)?;
            if in_demo.contains(&id.to_string()) || execution.parent_id.is_some_and(|parent| in_demo.contains(&parent))
            {
                in_demo.insert(id.to_string());
                demo.push(body);
                demo_workflows.insert(workflow_id, workflow);
            }
        }
        if n8n.is_v2() {
            demo.extend(demo_workflows.into_values());
            std::fs::write(crate::root().join("crates/n8n-mcp/demo.jsonl"), demo.join("\n") + "\n")?;
        }
        let kept: BTreeMap<_, _> =
            ids.into_iter().filter(|(_, id)| directory.join(format!("executions/{id}.json")).exists()).collect();
        std::fs::write(directory.join("cases.json"), serde_json::to_string_pretty(&kept)? + "\n")?;
        println!("n8n {version}: recorded {} cases", cases.len());
    }
    Ok(())
}
