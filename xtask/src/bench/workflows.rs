//! Each workflow tool and each write, on real n8n 2.x, whose own time is most of what is measured.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::generate::workflow;
use super::{heading, median, middle, rounded, timed};
use crate::lab::instance::{Instance, text};
use crate::lab::replay;
use crate::lab::scenarios::Stage;
use crate::lab::{VERSIONS, stub};
use crate::mcp::{Session, server};

const ROUNDS: usize = 5;

pub async fn run(binary: &Path) -> Result<()> {
    let (stub, mut n8n, files) = (stub::start().await?, Instance::start(VERSIONS[0]).await?, tempfile::tempdir()?);
    let mut command = server(binary, &n8n.url, &n8n.key);
    command.arg("--files").arg(files.path());
    let agent = Session::stdio(command).await?;
    let mut times: BTreeMap<&str, [Vec<f64>; 2]> = BTreeMap::new();
    for (column, scenario) in ["expression-syntax", "wide"].into_iter().enumerate() {
        for round in 0..ROUNDS {
            let path = format!("{scenario}-{round}");
            let definition = Stage::new(&mut n8n, &stub).definition(scenario, &path).await?;
            std::fs::write(files.path().join("workflow.json"), definition.to_string())?;
            let mut call = async |tool: &'static str, arguments: Value| {
                let (millis, data) = timed(agent.data(tool, arguments)).await?;
                times.entry(tool).or_default()[column].push(millis);
                anyhow::Ok(data)
            };
            let created = call(
                "create_workflow",
                json!({"name": path, "nodes": definition["nodes"], "connections": definition["connections"]}),
            )
            .await?;
            let id = text(&created["id"])?;
            let rename = json!({"op": "renameNode", "nodeName": definition["nodes"][1]["name"], "newName": "Renamed"});
            call("update_workflow", json!({"id": id, "operations": [rename]})).await?;
            call("get_workflow_history", json!({"id": id, "versionId": created["versionId"]})).await?;
            call("replace_workflow_from_file", json!({"id": id, "filePath": "workflow.json"})).await?;
            call("set_workflow_active", json!({"id": id, "active": true})).await?;
            // So that the pause after a publish is not counted.
            tokio::time::sleep(std::time::Duration::from_millis(1500)).await;
            let failed = call("run_workflow", json!({"id": id})).await?["id"].take();
            let retry = call("retry_execution", json!({"id": failed, "useDraft": true})).await?["id"].take();
            call("delete_execution", json!({"id": retry})).await?;
            for tool in ["get_workflow", "get_workflow_connections", "validate_workflow"] {
                call(tool, json!({"id": id})).await?;
            }
            call("list_workflows", json!({})).await?;
            call("list_assets", json!({"kind": "credentials"})).await?;
            let copy = call("create_workflow_from_file", json!({"filePath": "workflow.json"})).await?["id"].take();
            call("delete_workflow", json!({"id": copy})).await?;
        }
    }
    let waiting = Stage::new(&mut n8n, &stub).workflow("waiting").await?;
    let stop = median(ROUNDS, async || {
        let id = agent.data("run_workflow", json!({"id": waiting})).await?["id"].take();
        Ok(timed(agent.data("stop_execution", json!({"id": id}))).await?.0)
    });
    times.insert("stop_execution", [vec![stop.await?], Vec::new()]);
    heading("Milliseconds over stdio, on real n8n.", &["Tool", "3 nodes", "150 nodes"]);
    for (tool, columns) in times {
        let [small, large] =
            columns.map(|values| if values.is_empty() { String::new() } else { rounded(middle(values)) });
        println!("| {tool} | {small} | {large} |");
    }

    heading(
        "`list_workflows` among 2,000 workflows of 20 nodes, from a replay.",
        &["Arguments", "Milliseconds", "Tokens"],
    );
    let names: Vec<String> = (0..20).map(|step| format!("Step {step}")).collect();
    let agent = Session::stdio(server(
        binary,
        &replay::start((0..2000).map(|n| workflow(&format!("wf{n:014}"), &names).to_string())).await?,
        "key",
    ))
    .await?;
    for arguments in [json!({}), json!({"limit": 1000}), json!({"nodeType": "slack"})] {
        let millis =
            median(ROUNDS, async || Ok(timed(agent.text("list_workflows", arguments.clone())).await?.0)).await?;
        let tokens = json_view::count_tokens(&agent.text("list_workflows", arguments.clone()).await?);
        ensure!(tokens <= 2500);
        println!("| `{arguments}` | {} | {tokens} |", rounded(millis));
    }
    Ok(())
}
