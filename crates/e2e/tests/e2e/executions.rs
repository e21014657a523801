//! Reading and diagnosing executions.

use anyhow::{Context, Result, ensure};
use json_view::count_tokens;
use reqwest::Method;
use serde_json::json;

use super::{Lab, has, same};
use e2e::lab::instance::text;
use e2e::lab::scenarios::{Stage, execute};

pub(crate) async fn lists_what_n8n_hides(lab: &mut Lab) -> Result<()> {
    let list = lab.agent.data("list_executions", json!({"limit": 100, "since": "1h", "maxTokens": 10_000})).await?;
    let row = |case| list["executions"].as_array().and_then(|rows| rows.iter().find(|row| row["id"] == lab.id(case)));
    same(&row("running").context("no running row")?["workflowName"], "Long export")?;
    same(&row("crashed").context("no crashed row")?["status"], "crashed")?;
    match lab.n8n.is_v2() {
        true => same(&row("waiting").context("no waiting row")?["status"], "waiting")?,
        false => has(&list["notes"], "does not list waiting executions")?,
    }
    for (filter, case) in
        [(json!({"status": "crashed"}), "crashed"), (json!({"workflowId": "Ship, carry on"}), "swallowed-errors")]
    {
        let rows = lab.agent.data("list_executions", filter).await?["executions"].take();
        same(&rows.as_array().into_iter().flatten().map(|row| row["id"].clone()).collect(), json!([lab.id(case)]))?;
    }
    Ok(())
}

pub(crate) async fn summarises_then_reads_nodes(lab: &mut Lab) -> Result<()> {
    let id = lab.id("twelve-nodes");
    let summary =
        lab.agent.data("get_execution", json!({"id": format!("{}/workflow/x/executions/{id}", lab.n8n.url)})).await?;
    same(
        &summary["statistics"],
        json!({"totalNodes": 12, "executedNodes": 12, "successfulNodes": 12, "failedNodes": 0, "totalItemsProcessed": 328}),
    )?;
    for (name, input, output) in [
        ("Is paid", json!([45]), json!([33, 12])),
        ("Merge", json!([33, 12]), json!([45])),
        ("Top ten", json!([45]), json!([10])),
    ] {
        let node = lab.agent.data("get_execution_by_node", json!({"id": id, "nodeName": name})).await?;
        same(&json!([node["input"]["branches"], node["output"]["branches"]]), json!([input, output]))?;
    }
    let id = lab.id("http-timeout");
    let name = lab.agent.data("get_execution", json!({"id": id})).await?["failure"]["nodeName"].take();
    let node = lab.agent.data("get_execution_by_node", json!({"id": id, "nodeName": name})).await?;
    same(&json!([node["nodeName"], node["error"]["message"]]), json!(["HTTP Request", "timeout of 500ms exceeded"]))
}

pub(crate) async fn first_reply_shows_each_cause(lab: &mut Lab) -> Result<()> {
    for (name, case) in &lab.cases {
        let reply = lab.agent.text("get_execution", json!({"id": case.id})).await?;
        for pattern in &case.run.shows {
            ensure!(regex::Regex::new(pattern)?.is_match(&reply), "{name}: no {pattern} in {reply}");
        }
        ensure!(!case.run.healthy || !reply.contains("\"findings\""), "{name} is healthy: {reply}");
        ensure!(count_tokens(&reply) <= 1000 && !reply.contains("PLANTED"), "{name}: {reply}");
    }
    Ok(())
}

pub(crate) async fn fetches_a_withheld_execution(lab: &mut Lab) -> Result<()> {
    let id = lab.id("too-large");
    same(
        &lab.n8n.get(&format!("/executions/{id}?includeData=true")).await?["dataTooLargeToDisplay"]
            .as_bool()
            .unwrap_or(false)
            .into(),
        lab.n8n.is_v2(),
    )?;
    let last = lab
        .agent
        .data("get_execution_by_node", json!({"id": id, "nodeName": "Write", "path": "/output/items/2999/orderId"}))
        .await?;
    same(&last["value"], "ORD-12999")
}

pub(crate) async fn investigates(lab: &mut Lab) -> Result<()> {
    has(
        lab.agent.text("search_executions", json!({"text": "ORD-10049"})).await?,
        "failed at Create shipment: 422 postal code missing",
    )?;
    has(
        lab.agent.text("summarize_failures", json!({"since": "1h", "maxTokens": 10_000})).await?,
        r#""callers":["Fulfil order","Fulfilment"]"#,
    )?;
    has(
        lab.agent.text("compare_executions", json!({"id": lab.id("drift-after")})).await?,
        "field status became state",
    )?;
    has(
        lab.agent
            .text("trace_item", json!({"id": lab.id("loop-fails-late"), "nodeName": "Build invoice", "itemIndex": 2}))
            .await?,
        r#""removed":"customer""#,
    )
}

pub(crate) async fn sees_edits_and_deletions(lab: &mut Lab) -> Result<()> {
    let mut stage = Stage::new(&mut lab.n8n, &lab.stub);
    let mut workflow = stage.definition("expression-syntax", "edited-later").await?;
    workflow["name"] = "Edited later".into();
    let workflow_id = stage.create(workflow.clone()).await?;
    let id = execute(&lab.n8n, &workflow_id, "edited-later").await?;
    for (node, edited) in [(1, false), (2, true)] {
        workflow["nodes"][node]["alwaysOutputData"] = true.into();
        text(&lab.n8n.api(Method::PUT, &format!("/workflows/{workflow_id}"), Some(&workflow)).await?["versionId"])?;
        same(&lab.agent.data("get_execution", json!({"id": id})).await?["failure"]["editedSince"], edited)?;
    }
    lab.n8n.api(Method::DELETE, &format!("/executions/{id}"), None).await?;
    has(lab.agent.refusal("get_execution", json!({"id": id})).await?, "deleted or pruned")
}
