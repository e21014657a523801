//! Rehearsals on both versions of real n8n, whose own time is most of what is measured.

use std::path::Path;

use anyhow::{Result, ensure};
use e2e::lab::instance::{Instance, text};
use e2e::lab::scenarios::{Run, call_webhook, complete};
use e2e::lab::{VERSIONS, stub, wait_for};
use e2e::mcp::{Session, server};
use serde_json::{Value, json};

use super::{call_time, heading, row};

const ROWS: [&str; 4] =
    ["One execution, 50 items", "20 executions, 50 items", "One expression, 50 items", "One execution, 500 items"];

pub async fn run(binary: &Path) -> Result<()> {
    let mut columns = Vec::new();
    for version in VERSIONS {
        columns.push(times(binary, version).await?);
    }
    heading("Milliseconds to rehearse an edit of a workflow with 12 nodes.", &["", VERSIONS[0], VERSIONS[1]]);
    for (at, label) in ROWS.into_iter().enumerate() {
        row(label, columns.iter().map(|column| column[at]));
    }
    Ok(())
}

async fn times(binary: &Path, version: &'static str) -> Result<[f64; 4]> {
    let (stub, n8n) = (stub::start().await?, Instance::start(version).await?);
    let agent = Session::stdio(server(binary, &n8n.url, &n8n.key)).await?;
    let id = text(&n8n.post("/workflows", &workflow(&stub)?).await?["id"])?;
    n8n.post(&format!("/workflows/{id}/activate"), &json!({})).await?;
    for (count, items) in [500].into_iter().chain([50; 20]).enumerate() {
        call_webhook(&n8n, "bench", &Run { body: Some(json!({"n": items})), ..Run::default() }).await?;
        wait_for("its execution", 60, async || successes(&n8n, &id).await.filter(|ids| ids.len() > count)).await?;
    }
    let ids = successes(&n8n, &id).await.unwrap_or_default();
    let body = "={{ JSON.stringify({price: $json.price, grams: $json.kg * 1000}) }}";
    let operations = json!([{"op": "setParameter", "nodeName": "Ship", "path": "/parameters/jsonBody", "value": body}]);
    let one = |execution: &Value| json!({"id": id, "executionId": execution, "operations": operations});
    let reply = agent.data("rehearse_workflow", one(&ids[0])).await?;
    ensure!(reply["verdict"] == "changed", "{reply}");
    let question = json!({"id": ids[0], "nodeName": "Price", "expression": "$json.customer.city"});
    Ok([
        call_time(7, &agent, "rehearse_workflow", &one(&ids[0])).await?,
        call_time(3, &agent, "rehearse_workflow", &json!({"id": id, "recent": 20, "operations": operations})).await?,
        call_time(7, &agent, "evaluate_expression", &question).await?,
        call_time(3, &agent, "rehearse_workflow", &one(&ids[20])).await?,
    ])
}

/// The ids of the workflow's good executions, the newest first.
async fn successes(n8n: &Instance, id: &str) -> Option<Vec<Value>> {
    let list = n8n.get(&format!("/executions?status=success&workflowId={id}")).await.ok()?;
    Some(list["data"].as_array()?.iter().map(|row| row["id"].clone()).collect())
}

/// It fetches orders, ships the paid ones, and reports.
fn workflow(stub: &str) -> Result<Value> {
    let node = |name: &str, kind: &str, version: f64, parameters: Value| json!({"name": name, "type": format!("n8n-nodes-base.{kind}"), "typeVersion": version, "parameters": parameters});
    let set = |name: &str, field: &str, value: &str| {
        let assignment = json!({"id": field, "name": field, "type": "string", "value": value});
        node(name, "set", 3.4, json!({"assignments": {"assignments": [assignment]}, "includeOtherFields": true}))
    };
    let post = |name: &str, url: String, body: &str| {
        node(
            name,
            "httpRequest",
            4.2,
            json!({"method": "POST", "url": url, "sendBody": true, "specifyBody": "json", "jsonBody": body}),
        )
    };
    let condition = json!({"leftValue": "={{ $json.status }}", "rightValue": "paid", "operator": {"type": "string", "operation": "equals"}});
    let conditions =
        json!({"options": {"typeValidation": "strict", "version": 2}, "combinator": "and", "conditions": [condition]});
    let nodes = [
        node("Hook", "webhook", 2.0, json!({"httpMethod": "POST", "path": "bench"})),
        node("Fetch", "httpRequest", 4.2, json!({"url": format!("={stub}/orders?n={{{{ $json.body.n }}}}")})),
        set("Price", "price", "={{ $json.total }}"),
        node("Paid", "filter", 2.2, json!({"conditions": conditions})),
        node(
            "Weigh",
            "code",
            2.0,
            json!({"jsCode": "return $input.all().map(({json}) => ({json: {...json, kg: json.lines.length}}))"}),
        ),
        node("Sort", "sort", 1.0, json!({"sortFieldsUi": {"sortField": [{"fieldName": "orderId"}]}})),
        post(
            "Ship",
            format!("={stub}/ship?order={{{{ $json.orderId }}}}"),
            "={{ JSON.stringify({price: $json.price, kg: $json.kg}) }}",
        ),
        set("Label", "label", "={{ $json.shipmentId }}"),
        node(
            "Gather",
            "aggregate",
            1.0,
            json!({"fieldsToAggregate": {"fieldToAggregate": [{"fieldToAggregate": "label"}]}}),
        ),
        set("Count", "count", "={{ $json.label.length }}"),
        post("Report", format!("{stub}/report"), "={{ JSON.stringify($json) }}"),
        node("Done", "noOp", 1.0, json!({})),
    ];
    let link = |pair: &[Value]| {
        anyhow::Ok((
            text(&pair[0]["name"])?,
            json!({"main": [[{"node": pair[1]["name"], "type": "main", "index": 0}]]}),
        ))
    };
    let mut workflow = json!({"name": "bench", "nodes": nodes, "connections": nodes.windows(2).map(link).collect::<Result<Value>>()?, "settings": {"executionOrder": "v1"}});
    complete(&mut workflow)?;
    Ok(workflow)
}
