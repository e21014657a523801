//! The crate as a Rust project uses it, with nothing else imported.
#![cfg(test)]

use std::sync::Arc;

use exec_format::{Answer, Budget, Case, Depth, Execution, Need, NodeQuery, Position, QueryError, ReadError};
use serde_json::{Value, json};

fn executions(version: &str) -> impl Iterator<Item = Execution> {
    let directory = format!("{}/../../fixtures/n8n-{version}/executions", env!("CARGO_MANIFEST_DIR"));
    let bodies =
        std::fs::read_dir(directory).unwrap().map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap());
    bodies.map(|body| Execution::parse(body).unwrap())
}

fn execution(version: &str, id: &str) -> Execution {
    executions(version).find(|execution| execution.meta().id == id).unwrap()
}

fn recorded(version: &str, name: &str) -> Case {
    let cases =
        std::fs::read_to_string(format!("{}/../../fixtures/n8n-{version}/cases.json", env!("CARGO_MANIFEST_DIR")));
    let id = cases.unwrap().parse::<Value>().unwrap()[name].take();
    Case::new(execution(version, id.as_str().unwrap()))
}

/// `Call` got `items` from a sub-execution, and `Send` failed on the second.
fn made_up(items: Value, error: Value) -> Execution {
    let items: Vec<Value> = items.as_array().unwrap().iter().map(|item| json!({"json": item})).collect();
    let body = json!({"id": "1", "status": "error", "mode": "webhook",
        "workflowData": {"nodes": [{"name": "Call", "type": "n8n-nodes-base.executeWorkflow"}]},
        "data": {"resultData": {"lastNodeExecuted": "Send", "runData": {
            "Call": [{"metadata": {"subExecution": {"executionId": "2"}}, "data": {"main": [items]}}],
            "Send": [{"source": [{"previousNode": "Call"}], "error": error}]}}}});
    Execution::parse(body.to_string()).unwrap()
}

#[test]
fn one_call_gives_the_failure_as_data() {
    for version in ["2.41.1", "1.123.80"] {
        let failed = recorded(version, "http-fails-on-item").root_cause().unwrap().failed;
        assert_eq!(
            (failed.node_type.as_deref(), failed.error.http_status),
            (Some("n8n-nodes-base.httpRequest"), Some(422))
        );
        assert!(failed.error.response.unwrap().contains("postal code missing for ORD-10049"));
        assert!(failed.item.unwrap().data.json().contains("ORD-10049"));
        assert!(recorded(version, "waiting").root_cause().is_none());
    }
}

#[test]
fn the_item_is_whole_and_redacted() {
    let item = |key: &str| json!({"apiKey": key, "text": "word ".repeat(50_000), "lines": Vec::from_iter(0..5000)});
    let error = json!({"message": "refused", "httpCode": "ECONNREFUSED", "context": {"itemIndex": 1}});
    let failed = Case::new(made_up(json!([{}, item("k9Xw2mQ7vT4z")]), error)).root_cause().unwrap().failed;
    assert_eq!((failed.error.http_status, failed.error.system_code.as_deref()), (None, Some("ECONNREFUSED")));
    assert_eq!(failed.item.unwrap().data.json().parse::<Value>().unwrap(), item("[redacted]"));
}

#[test]
fn a_case_says_what_it_needs_each_time_that_it_is_asked() {
    let mut case = recorded("2.41.1", "sub-workflow-fails");
    assert!(case.root_cause().unwrap().not_followed.is_some());
    assert_eq!(case.needs(Depth::Cause), case.needs(Depth::Cause));
    while let Some(need) = case.needs(Depth::Cause).pop() {
        let answer = match &need {
            Need::Execution(id) => Answer::Execution(Arc::new(execution("2.41.1", id))),
            Need::Failures { since, .. } => {
                let all = executions("2.41.1").map(|execution| execution.meta().clone());
                Answer::List(all.filter(|meta| meta.has_failed() && meta.started_at >= Some(*since)).collect())
            }
            _ => Answer::Unavailable("there is no n8n here".into()),
        };
        case.provide(need, answer);
    }
    let cause = case.root_cause().unwrap();
    assert_eq!(cause.surfaced_at.unwrap().execution_id, case.execution().meta().id);
    assert_ne!(cause.failed.execution_id, case.execution().meta().id);
}

#[test]
fn errors_can_be_matched() {
    assert!(matches!(Execution::parse("{".into()), Err(ReadError::Json(_))));
    let (case, budget) = (Case::new(made_up(json!([{}]), json!("no"))), Budget::new(2500));
    let query = |name: &str| NodeQuery { node_name: Some(name.into()), ..NodeQuery::default() };
    assert!(
        matches!(case.node(&query("Sned"), budget), Err(QueryError::NoSuchNode { existing, .. }) if existing.len() == 2)
    );
    let past_the_end = case.value(&query("Call"), &Position::new("/output/items/4", None, None), budget);
    assert!(matches!(past_the_end, Err(QueryError::NoSuchItem { total: 1, .. })));
}

#[test]
fn a_field_in_which_one_sub_execution_gave_back_a_secret_is_hidden_in_every_answer() {
    let error = json!({"message": "Bt4pW8nL2cV6yH1sD5j is unknown here", "context": {"itemIndex": 1}});
    let mut parent =
        made_up(json!([{"value": "At9xK2mQ7vL4pZ8wR3n"}, {"value": "Bt4pW8nL2cV6yH1sD5j", "user": "ops-team"}]), error);
    assert_eq!(parent.answering_children(), ["2"]);
    let child = json!({"id": "2", "status": "success", "mode": "integrated",
        "data": {"resultData": {"runData": {"Log in": [{"data": {"main": [[{"json": {"access_token": "At9xK2mQ7vL4pZ8wR3n"}}]]}}]}}}});
    parent.hide_returned_by(&Execution::parse(child.to_string()).unwrap());
    let failed = Case::new(parent).root_cause().unwrap().failed;
    assert_eq!(failed.error.headline, "[redacted] is unknown here");
    assert!(failed.item.unwrap().data.json().contains("ops-team"));
}

#[test]
fn what_code_takes_from_the_environment_is_hidden() {
    const SECRET: &str = "e7Rk2mQv9XpL4tZa81";
    for (code, made) in [
        ("return [{json:{erp:$env.ERP_API_KEY}}]", json!({"erp": SECRET})),
        ("return [{json:{to:'http://erp/'+$env.SHOP_SECRET+'/x'}}]", json!({"to": format!("http://erp/{SECRET}/x")})),
        (
            "const k = $env.DB_PW;\nconst h = `Id ${k}`;\nreturn [{json: {line: h}}]",
            json!({"line": format!("Id {SECRET}")}),
        ),
    ] {
        let body = json!({"id": "1", "status": "success", "mode": "webhook",
            "workflowData": {"nodes": [{"name": "Code", "type": "n8n-nodes-base.code", "parameters": {"jsCode": code}}]},
            "data": {"resultData": {"runData": {"Code": [{"data": {"main": [[{"json": made}]]}}]}}}});
        let reply =
            Case::new(Execution::parse(body.to_string()).unwrap()).node(&NodeQuery::default(), Budget::new(2500));
        let text = reply.unwrap().to_json();
        assert!(text.contains("[redacted]") && !text.contains(SECRET), "{text}");
    }
}
