//! Inputs, pairing, statuses and errors, as the reader works them out.
#![cfg(test)]

use json_view::Redactor;
use n8n_model::{Execution, Mode, Reader, Status};
use serde_json::json;

fn execution() -> Execution {
    let node =
        |name: &str, kind: &str| json!({"name": name, "type": format!("n8n-nodes-base.{kind}"), "typeVersion": 2});
    let item = |id: u32, from: u32| json!({"json": {"id": id, "password": "k9Xw2mQ7vT"}, "pairedItem": {"item": from}});
    let error = json!({"message": "Bad request", "httpCode": "422", "context": {"itemIndex": 1, "request": {"method": "POST", "uri": "http://localhost/x"}}});
    let body = json!({"id": 7, "status": "error", "mode": "integrated",
        "workflowData": {"nodes": [node("In", "noOp"), node("Keep", "filter"), node("Send", "httpRequest"), node("Log", "noOp"), node("Note", "stickyNote")]},
        "data": {"resultData": {"lastNodeExecuted": "Send", "runData": {
            "Send": [{"startTime": 3, "source": [{"previousNode": "Keep"}], "error": error}],
            "In": [{"startTime": 1, "data": {"main": [[item(10, 0), item(11, 0), item(12, 0)]]}}],
            "Keep": [{"startTime": 2, "source": [{"previousNode": "In"}], "data": {"main": [[item(10, 0), item(12, 2)], [item(11, 1)]]}}]}}}});
    Execution::read(body.to_string()).unwrap()
}

#[test]
fn an_input_is_rebuilt_and_an_item_leads_to_its_origin() {
    let (stored, redactor) = (execution(), Redactor::default());
    let reader = Reader { stored: &stored, redactor: &redactor };
    assert_eq!(Vec::from_iter(reader.executed().map(|node| node.name)), ["In", "Keep", "Send"]);
    assert_eq!(Vec::from_iter(reader.not_reached()), ["Log"]);
    let failed = reader.failed_run().unwrap();
    let item = failed.main_input().unwrap().1.get(1).unwrap();
    assert_eq!(
        (item.json().get("id").number(), item.json().get("password").text().as_deref()),
        (Some(12), Some("[redacted]"))
    );
    let filter = reader.run_at(failed.source(0).unwrap()).unwrap();
    assert_eq!((filter.output_counts().as_slice(), filter.dropped()), (&[2][..], 1));
    let origins = filter.origins(item);
    assert_eq!(Vec::from_iter(origins.iter().map(|origin| (origin.source.node.as_str(), origin.index))), [("In", 2)]);
    assert_eq!(reader.item_at(&origins[0]).unwrap().json().get("id").number(), Some(12));
}

#[test]
fn statuses_and_errors_are_typed() {
    let (stored, redactor) = (execution(), Redactor::default());
    assert_eq!((&stored.meta.status, &stored.meta.mode), (&Status::Error, &Mode::SubWorkflow));
    let error = Reader { stored: &stored, redactor: &redactor }.failed_run().unwrap().error().unwrap();
    assert_eq!(
        (error.message().as_deref(), error.http_code().as_deref(), error.item_index()),
        (Some("Bad request"), Some("422"), Some(1))
    );
    assert_eq!(error.request().unwrap().method, "POST");
    assert_eq!(Status::named("paused").to_string(), "paused");
}
