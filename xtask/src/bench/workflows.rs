//! Each workflow tool and each write, on real n8n 2.x, whose own time is most of what is measured.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::{call_time, heading, middle, row, timed};
use e2e::generate::workflow;
use e2e::lab::catalogue::own_samples;
use e2e::lab::instance::{Instance, text};
use e2e::lab::replay;
use e2e::lab::scenarios::Stage;
use e2e::lab::{VERSIONS, serve_catalogue, stub};
use e2e::mcp::{Session, Transport, server};

const ROUNDS: usize = 5;
/// A scenario, how the server is reached, and a sample of about that size.
const COLUMNS: [(&str, Transport, u64); 3] =
    [("expression-syntax", Transport::Stdio, 101), ("wide", Transport::Stdio, 350), ("wide", Transport::Http, 350)];

pub async fn run(binary: &Path) -> Result<()> {
    let (stub, mut n8n, files) = (stub::start().await?, Instance::start(VERSIONS[0]).await?, tempfile::tempdir()?);
    let (host, url, key) = (serve_catalogue(own_samples()).await?, n8n.url.clone(), n8n.key.clone());
    let start = |transport| {
        let mut command = server(binary, &url, &key);
        command.arg("--files").arg(files.path()).env("N8N_TEMPLATES_HOST", &host);
        Session::over(transport, command)
    };
    let waiting = Stage::new(&mut n8n, &stub).workflow("waiting").await?;
    let mut times: BTreeMap<&str, [Vec<f64>; 3]> = BTreeMap::new();
    for (column, (scenario, transport, sample)) in COLUMNS.into_iter().enumerate() {
        let agent = start(transport).await?;
        for round in 0..ROUNDS {
            let path = format!("{scenario}-{column}-{round}");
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
            call("import_official_sample", json!({"sampleId": sample})).await?;
            let paused = agent.data("run_workflow", json!({"id": waiting})).await?["id"].take();
            call("stop_execution", json!({"id": paused})).await?;
        }
    }
    heading("Milliseconds on real n8n.", &["Tool", "3 nodes", "150 nodes", "150 nodes, over HTTP"]);
    for (tool, columns) in times {
        row(tool, columns.map(middle));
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
        let millis = call_time(ROUNDS, &agent, "list_workflows", &arguments).await?;
        let tokens = json_view::count_tokens(&agent.text("list_workflows", arguments.clone()).await?);
        ensure!(tokens <= 2500);
        row(&format!("`{arguments}`"), [millis, tokens as f64]);
    }
    Ok(())
}
