//! Failed executions of a chosen shape and size, in the form that n8n 2.x sends.

use serde_json::{Value, json};

use crate::lab::stub::order;

/// What makes an execution large.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Items,
    LoopRuns,
    Nodes,
    OneValue,
}

pub const SHAPES: [Shape; 4] = [Shape::Items, Shape::LoopRuns, Shape::Nodes, Shape::OneValue];
const ITEM_BYTES: usize = 300;
const START: u64 = 1_798_871_760_000;

/// An execution of about `bytes`. It has the nodes `Start`, `Step 0`, `Step 1`, `Step 2` and perhaps more, and `Send`,
/// which fails on the last of its input items unless `succeeds`.
pub fn execution(id: usize, workflow_id: &str, shape: Shape, bytes: usize, succeeds: bool) -> String {
    let (steps, runs, items) = match shape {
        Shape::Items => (3, 1, bytes / ITEM_BYTES / 3),
        Shape::LoopRuns => (3, bytes / (ITEM_BYTES * 2 + 250) / 3, 2),
        Shape::Nodes => ((bytes / 20_000).clamp(50, 500), 1, bytes / ITEM_BYTES / (bytes / 20_000).clamp(50, 500)),
        Shape::OneValue => (3, 1, 1),
    };
    let names: Vec<String> = std::iter::once("Start".into())
        .chain((0..steps).map(|step| format!("Step {step}")))
        .chain(["Send".into()])
        .collect();
    let error = json!({"name": "NodeApiError", "message": "Your request is invalid or could not be processed by the service", "httpCode": "422",
        "messages": [r#"422 - "{\"detail\":\"postal code missing\"}""#], "node": {"name": "Send"},
        "context": {"itemIndex": items - 1, "request": {"method": "POST", "uri": "https://carrier.example.com/ship"}}});
    let run = |at: usize, pass: usize| {
        let item = |index: usize| {
            let mut json = order(pass * items + index, "status");
            if shape == Shape::OneValue && at == 1 {
                json["report"] =
                    "A line of the report, with \"quotes\" and the number 4711.\n".repeat(bytes / 60).into();
            }
            json!({"json": json, "pairedItem": {"item": if at == 1 { 0 } else { index }}}).to_string()
        };
        let source = at.checked_sub(1).map(|before| json!({"previousNode": names[before], "previousNodeOutput": 0, "previousNodeRun": if at == 1 { 0 } else { pass }}));
        let is_last = at == steps + 1;
        let outcome = if is_last && pass + 1 == runs && !succeeds {
            format!(r#""executionStatus":"error","error":{error}"#)
        } else {
            format!(
                r#""executionStatus":"success","data":{{"main":[[{}]]}}"#,
                (0..if at == 0 || is_last { 1 } else { items }).map(item).collect::<Vec<_>>().join(",")
            )
        };
        let index = pass * names.len() + at;
        format!(
            r#"{{"startTime":{},"executionIndex":{index},"executionTime":1,"source":{},{outcome}}}"#,
            START + index as u64,
            json!(Vec::from_iter(source))
        )
    };
    let node_runs = |(at, name): (usize, &String)| {
        format!(
            "\"{name}\":[{}]",
            (0..if at == 0 { 1 } else { runs }).map(|pass| run(at, pass)).collect::<Vec<_>>().join(",")
        )
    };
    let run_data = names.iter().enumerate().map(node_runs).collect::<Vec<_>>().join(",");
    let head = json!({"id": id.to_string(), "finished": succeeds, "mode": "webhook", "status": if succeeds { "success" } else { "error" }, "workflowId": workflow_id,
        "startedAt": "2027-01-02T06:36:00.000Z", "stoppedAt": "2027-01-02T06:46:00.000Z", "workflowData": workflow(workflow_id, &names)}).to_string();
    let failure = if succeeds { String::new() } else { format!(r#""error":{error},"#) };
    format!(
        r#"{},"data":{{"resultData":{{{failure}"runData":{{{run_data}}},"lastNodeExecuted":"Send"}}}}}}"#,
        head.strip_suffix('}').unwrap_or_default()
    )
}

/// A workflow whose nodes stand in a row.
pub fn workflow(id: &str, names: &[String]) -> Value {
    let node = |(at, name): (usize, &String)| {
        let (kind, parameters) = match name.as_str() {
            "Start" => ("webhook", json!({"path": id, "httpMethod": "POST"})),
            "Send" => (
                "httpRequest",
                json!({"method": "POST", "url": "=https://carrier.example.com/ship?order={{ $json.orderId }}"}),
            ),
            _ => ("set", json!({"assignments": {"assignments": [{"name": "note", "value": name, "type": "string"}]}})),
        };
        json!({"id": format!("n{at}"), "name": name, "type": format!("n8n-nodes-base.{kind}"), "typeVersion": 2, "position": [at * 220, 0], "parameters": parameters})
    };
    let connections: Value = names
        .windows(2)
        .map(|pair| (pair[0].clone(), json!({"main": [[{"node": pair[1], "type": "main", "index": 0}]]})))
        .collect();
    json!({"id": id, "name": format!("Workflow {id}"), "nodes": names.iter().enumerate().map(node).collect::<Vec<_>>(), "connections": connections, "settings": {}})
}
