//! What a write is refused for, what is sent, and what goes live.
#![cfg(test)]

mod n8n;

use n8n_ops::OpsError;
use n8n_ops::saves::{
    ActivationChange, EditRequest, NewWorkflow, SaveOptions, SaveState, Saved, create, delete, edit, set_active,
};
use serde_json::{Value, json};

use self::n8n::N8n;

const DRAFT: SaveOptions = SaveOptions { base_version_id: None, publish: false, dry_run: false };
const PUBLISH: SaveOptions = SaveOptions { base_version_id: None, publish: true, dry_run: false };

fn node(name: &str, kind: &str, parameters: Value) -> Value {
    json!({"id": name, "name": name, "type": format!("n8n-nodes-base.{kind}"), "typeVersion": 1, "position": [0, 0], "parameters": parameters})
}

fn workflow(id: &str, active: bool, step: Value) -> Value {
    json!({"id": id, "name": format!("Flow {id}"), "active": active, "settings": {"executionOrder": "v1"},
        "connections": {"Hook": {"main": [[{"node": step["name"], "type": "main", "index": 0}]]}},
        "nodes": [node("Hook", "webhook", json!({"path": id})), step]})
}

fn plain(id: &str, active: bool) -> Value {
    workflow(id, active, node("Step", "noOp", json!({})))
}

async fn rename(n8n: &N8n, from: &str, to: &str, options: &SaveOptions) -> Result<Saved, OpsError> {
    let operations = serde_json::from_value(json!([{"op": "renameNode", "nodeName": from, "newName": to}])).unwrap();
    edit(&n8n.instance, "A", EditRequest { operations, ..EditRequest::default() }, options).await
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(outcome: Result<T, OpsError>, words: &str, n8n: &N8n) {
    let message = outcome.unwrap_err().message;
    assert!(message.contains(words), "{message}");
    assert_eq!(n8n.writes(), [""; 0]);
}

#[tokio::test]
async fn an_edit_of_a_published_workflow_is_a_draft_until_it_is_published_by_its_id() {
    let n8n = N8n::start(true, &[plain("A", true)]).await;
    let saved = rename(&n8n, "Step", "Fixed", &DRAFT).await.unwrap();
    assert_eq!((saved.state, saved.awaits_publishing), (SaveState::Draft, true));
    assert_eq!((n8n.writes(), n8n.live_step("A")), (vec!["PUT A as draft".into()], json!("Step")));

    assert_refused(set_active(&n8n.instance, "A", true, None).await, "differs from the live version", &n8n);
    assert_refused(rename(&n8n, "Fixed", "Again", &PUBLISH).await, "differs from the live version", &n8n);
    let published = set_active(&n8n.instance, "A", true, saved.report.version_id.as_deref()).await.unwrap();
    assert_eq!((published.change, n8n.live_step("A")), (ActivationChange::PublishedLatest, json!("Fixed")));

    let back = set_active(&n8n.instance, "A", true, published.previous_version_id.as_deref()).await.unwrap();
    assert_eq!((back.change, n8n.live_step("A")), (ActivationChange::PublishedVersion, json!("Step")));
}

#[tokio::test]
async fn without_drafts_an_edit_that_reaches_production_needs_publish() {
    let n8n = N8n::start(false, &[plain("A", true)]).await;
    assert_refused(rename(&n8n, "Step", "Fixed", &DRAFT).await, "has no drafts", &n8n);
    assert_eq!(rename(&n8n, "Step", "Fixed", &PUBLISH).await.unwrap().state, SaveState::Live);
    assert_eq!((n8n.writes(), n8n.live_step("A")), (vec!["PUT A".into()], json!("Fixed")));

    let caller = workflow("B", true, node("Call", "executeWorkflow", json!({"workflowId": "A"})));
    let n8n = N8n::start(false, &[plain("A", false), caller]).await;
    assert_refused(rename(&n8n, "Step", "Fixed", &DRAFT).await, "production calls this workflow, from Flow B", &n8n);
    assert_refused(delete(&n8n.instance, "A", false).await, "production calls it", &n8n);
}

#[tokio::test]
async fn settings_cannot_be_drafted() {
    let n8n = N8n::start(true, &[plain("A", true)]).await;
    let change =
        EditRequest { settings: json!({"executionTimeout": 60}).as_object().cloned(), ..EditRequest::default() };
    assert_refused(edit(&n8n.instance, "A", change, &DRAFT).await, "settings cannot be drafted", &n8n);
}

#[tokio::test]
async fn a_dry_run_a_stale_base_a_new_error_and_no_change_write_nothing() {
    let n8n = N8n::start(false, &[plain("A", true)]).await;
    let dry = rename(&n8n, "Step", "Fixed", &SaveOptions { dry_run: true, ..DRAFT }).await.unwrap();
    assert!(matches!(dry.state, SaveState::DryRun { needs_publish: Some(_) }) && dry.diff.len() == 1);
    assert_eq!(rename(&n8n, "Step", "Step", &DRAFT).await.unwrap().state, SaveState::Unchanged);
    let stale = SaveOptions { base_version_id: Some("v0".into()), ..PUBLISH };
    assert_refused(rename(&n8n, "Step", "Fixed", &stale).await, "baseVersionId is stale", &n8n);
    assert_refused(rename(&n8n, "Step", "constructor", &PUBLISH).await, "it would bring in 1 error", &n8n);
}

#[tokio::test]
async fn a_save_that_takes_a_workflow_offline_is_undone() {
    let n8n = N8n::start(false, &[plain("A", true)]).await;
    n8n.state.lock().unwrap().breaks = Some("PUT A");
    let message = rename(&n8n, "Step", "Broken", &PUBLISH).await.unwrap_err().message;
    assert!(message.contains("was restored and is live again"), "{message}");
    assert_eq!(n8n.writes(), ["PUT A", "PUT A", "POST A/publish"]);
    assert_eq!(n8n.live_step("A"), "Step");
}

#[tokio::test]
async fn publishing_again_ships_no_draft_that_was_saved_meanwhile() {
    let n8n = N8n::start(true, &[plain("A", true)]).await;
    set_active(&n8n.instance, "A", false, None).await.unwrap();
    assert_eq!(rename(&n8n, "Step", "Unfinished", &DRAFT).await.unwrap().state, SaveState::Unpublished);
    assert_eq!(n8n.writes(), ["POST A/unpublish", "PUT A"]);
    assert_refused(set_active(&n8n.instance, "A", true, None).await, "which production ran last", &n8n);
}

#[tokio::test]
async fn a_delete_takes_only_the_id_of_an_unpublished_workflow_and_archives_it() {
    let n8n = N8n::start(true, &[plain("A", true), plain("B", false)]).await;
    assert_refused(delete(&n8n.instance, "A", true).await, "is published", &n8n);
    assert_refused(delete(&n8n.instance, "Flow B", false).await, "takes only an id", &n8n);
    delete(&n8n.instance, "B", false).await.unwrap();
    delete(&n8n.instance, "B", true).await.unwrap();
    assert_eq!(n8n.writes(), ["POST B/archive", "DELETE B"]);
}

#[tokio::test]
async fn a_new_workflow_is_checked_first_and_published_only_on_request() {
    let n8n = N8n::start(true, &[]).await;
    let new = |step: Value, active| {
        let whole = workflow("New", false, step);
        let (nodes, connections) = (whole["nodes"].clone(), whole["connections"].clone());
        let (nodes, connections) =
            (serde_json::from_value(nodes).unwrap(), serde_json::from_value(connections).unwrap());
        NewWorkflow { name: "New".into(), nodes, connections, active, ..NewWorkflow::default() }
    };
    let broken = node("Step", "set", json!({"value": "={{ $('Nowhere').item.json.a }}"}));
    assert_refused(create(&n8n.instance, new(broken, false)).await, "Nowhere", &n8n);
    for (active, writes) in [(false, &["POST"][..]), (true, &["POST", "POST New/publish"])] {
        assert_eq!(create(&n8n.instance, new(node("Step", "noOp", json!({})), active)).await.unwrap().active, active);
        assert_eq!(n8n.writes(), writes);
    }
}
