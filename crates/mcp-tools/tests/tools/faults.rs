//! What the tools say when a proxy answers in n8n's place, or n8n's answer is lost.

use std::time::Duration;

use n8n_api::client::Client;
use serde_json::{Value, json};
use wiremock::matchers::{any, method, path};
use wiremock::{Mock, MockBuilder, MockServer, ResponseTemplate};

use crate::support::*;

fn said(body: Value) -> ResponseTemplate {
    ResponseTemplate::new(200).set_body_json(body)
}

/// A server on which the first of `answers` that matches counts.
async fn server(answers: impl IntoIterator<Item = (MockBuilder, ResponseTemplate)>) -> (MockServer, Agent) {
    let server = MockServer::start().await;
    for (request, answer) in answers {
        request.respond_with(answer).mount(&server).await;
    }
    let agent = Agent::at(&server.uri());
    (server, agent)
}

fn workflow(changes: Value) -> (MockBuilder, ResponseTemplate) {
    let mut workflow = json!({"id": "W", "name": "Orders", "versionId": "v2", "nodes": [{"name": "Start", "type": "n8n-nodes-base.manualTrigger"}], "connections": {}});
    workflow.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    (Mock::given(method("GET")).and(path("/api/v1/workflows/W")), said(workflow))
}

#[tokio::test]
async fn a_proxys_answer_is_not_remembered_as_what_n8n_can_do() {
    let login = ResponseTemplate::new(302).insert_header("location", "http://127.0.0.1:9/login");
    for answer in [login, said(json!({})), ResponseTemplate::new(404)] {
        let (n8n, _) = server([(Mock::given(any()), answer)]).await;
        let client = Client::new(settings(&n8n.uri()));
        assert_ne!(client.has_drafts().await, Ok(true));
        n8n.reset().await;
        Mock::given(any())
            .respond_with(ResponseTemplate::new(200).set_body_string("name: publishIfActive"))
            .mount(&n8n)
            .await;
        assert_eq!(client.has_drafts().await, Ok(true));
    }
}

#[tokio::test]
async fn a_members_key_learns_of_drafts_without_the_specification() {
    let (n8n, _) = server([
        (Mock::given(path("/api/v1/discover")), said(json!({"data": {"scopes": ["workflow:update"]}}))),
        (Mock::given(path("/api/v1/openapi.yml")), ResponseTemplate::new(500)),
    ])
    .await;
    assert_eq!(Client::new(settings(&n8n.uri())).has_drafts().await, Ok(true));
}

#[tokio::test]
async fn publishing_uses_the_newest_endpoint_that_there_is() {
    for (has, expected) in [
        ("publish$", vec!["publish", "unpublish"]),
        ("activate$", vec!["publish", "activate", "unpublish", "deactivate"]),
    ] {
        let (n8n, _) = server([(Mock::given(wiremock::matchers::path_regex(has)), said(json!({})))]).await;
        let client = Client::new(settings(&n8n.uri()));
        assert_eq!((client.publish_workflow("W", None).await, client.unpublish_workflow("W").await), (Ok(()), Ok(())));
        let requests = n8n.received_requests().await.unwrap();
        assert_eq!(
            Vec::from_iter(requests.iter().filter_map(|request| request.url.path().rsplit('/').next())),
            expected
        );
    }
}

#[tokio::test]
async fn a_refused_tag_write_names_its_own_scope() {
    let forbidden = ResponseTemplate::new(403).set_body_json(json!({"message": "Forbidden"}));
    let tags = said(json!({"data": [{"id": "t", "name": "live"}]}));
    let answers = [workflow(json!({})), (Mock::given(path("/api/v1/tags")), tags), (Mock::given(any()), forbidden)];
    let (_n8n, agent) = server(answers).await;
    assert_has(agent.refusal("update_workflow", json!({"id": "W", "tags": ["live"]})).await, "workflowTags:update");
}

#[tokio::test]
async fn nothing_is_retried_that_cannot_be_recorded_first() {
    let failure = execution(1, "error", &[("In", "noOp", json!({}), failed(json!({"message": "no"})))]);
    let (n8n, _) = server([(Mock::given(any()), said(failure))]).await;
    let a_file = tempfile::NamedTempFile::new().unwrap();
    let options = n8n_ops::Options { state_directory: Some(a_file.path().into()), ..Default::default() };
    let agent = Agent::on(Client::new(settings(&n8n.uri())), options);
    assert_has(agent.refusal("retry_execution", json!({"id": 1, "repeatItems": true})).await, "set N8N_STATE_DIR");
    assert!(n8n.received_requests().await.unwrap().iter().all(|request| request.method == "GET"));
}

#[tokio::test]
async fn where_any_save_goes_live_a_new_name_does_not_ship_a_waiting_draft() {
    let with_draft =
        workflow(json!({"active": true, "activeVersionId": "v1", "activeVersion": {"nodes": [], "connections": {}}}));
    let (n8n, agent) = server([with_draft]).await;
    let refusal = agent.refusal("update_workflow", json!({"id": "W", "name": "Renamed", "publish": true})).await;
    assert_has(refusal, "the saved draft differs from the live version");
    let requests = n8n.received_requests().await.unwrap();
    assert!(requests.iter().all(|request| request.method == "GET" || request.url.path() == "/api/v1/workflows/0"));
}

#[tokio::test]
async fn json_of_another_kind_is_no_workflow_and_no_retry() {
    let failure = execution(1, "error", &[("In", "noOp", json!({}), failed(json!({"message": "no"})))]);
    let foreign = said(json!({"message": "upstream unavailable"}));
    let (_n8n, agent) =
        server([(Mock::given(path("/api/v1/executions/1")), said(failure)), (Mock::given(any()), foreign)]).await;
    assert_has(agent.refusal("get_workflow", json!({"id": "W"})).await, "it is no workflow");
    let new = json!({"name": "New", "nodes": [], "connections": {}});
    assert_has(agent.refusal("create_workflow", new).await, "may have been created");
    assert_has(agent.refusal("retry_execution", json!({"id": 1})).await, "not known what that would repeat");
    let unchecked = json!({"id": 1, "repeatItems": true});
    assert_has(agent.refusal("retry_execution", unchecked).await, "the retry may have started");
}

#[tokio::test]
async fn what_a_failed_request_leaves_unknown_is_said() {
    let rows = said(json!({"data": [{"id": "1", "status": "error"}]}));
    let (_n8n, agent) = server([
        workflow(json!({"settings": {"errorWorkflow": "E"}})),
        (Mock::given(path("/api/v1/executions")), rows),
        (Mock::given(any()), ResponseTemplate::new(502)),
    ])
    .await;
    let (checked, deleted, scanned) = tokio::join!(
        agent.text("validate_workflow", json!({"id": "W"})),
        agent.refusal("delete_execution", json!({"id": 1})),
        agent.text("summarize_failures", json!({})),
    );
    assert_has(checked, "some could not be read");
    assert_has(deleted, "may have done it all the same");
    assert_has(scanned, "There are failures, but none could be read");
}

#[tokio::test]
async fn calls_that_share_a_download_share_its_failure() {
    let refusal = ResponseTemplate::new(400).set_delay(Duration::from_millis(300));
    let (n8n, agent) = server([(Mock::given(any()), refusal)]).await;
    futures::future::join_all((0..8).map(|_| agent.refusal("get_execution", json!({"id": 1})))).await;
    assert_eq!(n8n.received_requests().await.unwrap().len(), 1);
}

#[tokio::test]
async fn a_sub_execution_is_not_shown_or_held_while_its_callers_secrets_cannot_be_read() {
    let caller = execution(1, "success", &[("In", "noOp", json!({}), gave(json!([{"password": "k9Xw2mQ7vT4z"}])))]);
    let mut child = execution(2, "success", &[("In", "noOp", json!({}), gave(json!([{"note": "k9Xw2mQ7vT4z"}])))]);
    child["data"]["parentExecution"] = json!({"executionId": "1"});
    let (n8n, agent) = server([(Mock::given(path("/api/v1/executions/2")), said(child))]).await;
    let answering = |answer| Mock::given(path("/api/v1/executions/1")).respond_with(answer);
    let fault = answering(ResponseTemplate::new(502)).mount_as_scoped(&n8n).await;
    assert_has(agent.refusal("get_execution_by_node", json!({"id": 2})).await, "502");
    drop(fault);
    answering(said(caller)).mount(&n8n).await;
    assert_has(agent.text("get_execution_by_node", json!({"id": 2})).await, r#"{"note":"[redacted]"}"#);
}

#[tokio::test]
async fn an_execution_whose_status_is_ahead_of_its_data_is_read_again() {
    let mut whole = execution(1, "error", &[("In", "noOp", json!({}), failed(json!({"message": "out of stock"})))]);
    whole["stoppedAt"] = exec_format::time(jiff::Timestamp::now()).into();
    let mut half = whole.clone();
    half["data"] =
        json!({"resultData": {"runData": {}}, "executionData": {"nodeExecutionStack": [{"node": {"name": "In"}}]}});
    let n8n = MockServer::start().await;
    for body in [half, whole] {
        Mock::given(path("/api/v1/executions/1")).respond_with(said(body)).up_to_n_times(1).mount(&n8n).await;
    }
    assert_has(Agent::at(&n8n.uri()).text("get_execution", json!({"id": 1})).await, "In failed: out of stock");
}
