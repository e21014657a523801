//! The official samples, from a stand-in for the catalogue into real n8n.

use anyhow::{Result, ensure};
use serde_json::json;

use super::{Lab, has, same};
use e2e::lab::catalogue::own_samples;
use e2e::lab::instance::text;
use e2e::lab::serve_catalogue;
use e2e::mcp::Session;

pub(crate) async fn finds_reads_and_imports_twice(lab: &mut Lab) -> Result<()> {
    let mut command = lab.server();
    command.env("N8N_TEMPLATES_HOST", serve_catalogue(own_samples()).await?);
    let agent = Session::stdio(command).await?;
    let id =
        agent.data("search_official_samples", json!({"query": "slak notifcation"})).await?["samples"][0]["id"].take();
    same(
        &agent.data("get_official_sample", json!({"id": id})).await?["metadata"]["credentialTypes"],
        json!(["slackApi"]),
    )?;
    for _ in 0..2 {
        let imported = agent.data("import_official_sample", json!({"sampleId": id, "active": true})).await?;
        same(&imported["active"], true)?;
        has(&imported["setup"], "choose the workflow that Archive uses")?;
        let stored = lab.stored(&text(&imported["workflowId"])?).await?;
        same(&stored["connections"]["Order arrives"]["main"][0][0]["node"], "Tell the team")?;
        has(&stored["nodes"], "Pick a channel")?;
        let body = json!([stored["nodes"], stored["settings"], stored["pinData"]]).to_string();
        ensure!(
            !["AuthorsOwn", "example.com", "pinned", "0b8f7c1e"].iter().any(|trace| body.contains(trace)),
            "{body}"
        );
        same(&agent.data("run_workflow", json!({"id": imported["workflowId"]})).await?["status"], "success")?;
    }
    has(agent.refusal("import_official_sample", json!({"sampleId": 2})).await?, "https://n8n.io/workflows/2")
}
