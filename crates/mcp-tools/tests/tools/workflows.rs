use n8n_api::client::Client;
use n8n_ops::Options;
use serde_json::{Value, json};
use wiremock::matchers::{method, path};
use wiremock::{Mock, MockServer, ResponseTemplate};

use crate::support::*;

#[tokio::test]
async fn snapshots_of_workflow_reads() {
    let agent = Agent::recorded(VERSIONS[0]);
    let mut replies = Vec::new();
    for (tool, arguments) in [
        ("list_workflows", json!({"nodeType": "agent", "limit": 2})),
        ("get_workflow", json!({"id": "Support bot"})),
        ("get_workflow", json!({"id": "Call partner", "nodeName": "Partner API"})),
        ("get_workflow_connections", json!({"id": "Daily order report"})),
        ("validate_workflow", json!({"id": "Call partner"})),
        ("get_workflow_history", json!({"id": "Call partner"})),
        ("list_assets", json!({"kind": "tags"})),
        (
            "update_workflow",
            json!({"id": "Call partner", "dryRun": "true", "publish": true, "operations": [{"op": "setParameter", "nodeName": "Partner API", "path": "options.timeout", "value": 5}]}),
        ),
    ] {
        replies.push(agent.text(tool, arguments).await);
    }
    assert!(!replies.concat().contains("PLANTED"));
    insta::assert_snapshot!(replies.join("\n"));
}

#[tokio::test]
async fn two_thousand_workflows_are_listed_once_each_within_the_budget() {
    let agent = Agent::with((0..2000).map(|n| json!({"id": format!("w{n}"), "name": format!("Workflow {n}"), "nodes": [{"type": if n % 700 == 0 { "n8n-nodes-base.slack" } else { "a.b" }}]})));
    for (arguments, expected) in [(json!({"limit": 1000}), 2000), (json!({"nodeType": "Slack"}), 3)] {
        let pages = agent.crawl("list_workflows", arguments).await;
        assert!(pages.iter().all(|(_, text)| json_view::count_tokens(text) <= 2500));
        let ids: Vec<Value> = pages
            .iter()
            .flat_map(|(_, text)| {
                serde_json::from_str::<Value>(text).unwrap()["data"]["workflows"].as_array().unwrap().clone()
            })
            .map(|row| row["id"].clone())
            .collect();
        assert_eq!((ids.len(), ids.iter().collect::<std::collections::HashSet<_>>().len()), (expected, expected));
    }
}

#[tokio::test]
async fn long_code_is_read_in_pieces() {
    let code = "const total = items.reduce((sum, item) => sum + item.json.total, 0);\n".repeat(600);
    let agent = Agent::with([
        json!({"id": "W", "name": "W", "nodes": [{"name": "Code", "type": "a.code", "parameters": {"jsCode": code}}]}),
    ]);
    let pages = agent.crawl("get_workflow", json!({"id": "W", "nodeName": "Code"})).await;
    assert!(
        pages
            .iter()
            .map(|(_, text)| serde_json::from_str::<Value>(text).unwrap()["data"]["value"]
                .as_str()
                .unwrap_or_default()
                .to_owned())
            .collect::<String>()
            == code
    );
}

#[cfg(unix)]
#[tokio::test]
async fn files_are_read_only_inside_the_allowed_directory() {
    let outer = tempfile::tempdir().unwrap();
    let inner = outer.path().canonicalize().unwrap().join("allowed");
    std::fs::create_dir(&inner).unwrap();
    std::fs::write(outer.path().join("private.json"), r#"{"nodes":[]}"#).unwrap();
    std::os::unix::fs::symlink(outer.path().join("private.json"), inner.join("link.json")).unwrap();
    let agent = Agent::on(Client::recorded(Default::default()), Options { files: Some(inner), ..Options::default() });
    for file in
        ["../private.json", "link.json", outer.path().join("private.json").to_str().unwrap(), "absent.json", "."]
    {
        assert_has(
            agent.refusal("create_workflow_from_file", json!({"filePath": file})).await,
            "there is no such file inside",
        );
    }
    assert_has(
        Agent::with([""; 0]).refusal("create_workflow_from_file", json!({"filePath": "a.json"})).await,
        "--files DIR",
    );
}

#[tokio::test]
async fn a_save_that_fails_reports_what_was_stored_and_is_not_repeated() {
    let n8n = MockServer::start().await;
    let stored = |version: &str, disabled: bool| {
        let node = json!({"id": "n", "name": "N", "type": "a.b", "typeVersion": 1, "position": [0, 0], "parameters": {}, "disabled": disabled});
        ResponseTemplate::new(200).set_body_json(json!({"id": "W", "name": "W", "active": true, "activeVersionId": "v1", "versionId": version, "nodes": [node], "pinData": {"N": []}, "staticData": {"a": 1}}))
    };
    Mock::given(path("/api/v1/openapi.yml"))
        .respond_with(ResponseTemplate::new(200).set_body_string("name: publishIfActive"))
        .mount(&n8n)
        .await;
    Mock::given(method("GET")).respond_with(stored("v1", false)).up_to_n_times(3).mount(&n8n).await;
    Mock::given(method("GET")).respond_with(stored("v2", true)).mount(&n8n).await;
    Mock::given(method("PUT")).respond_with(ResponseTemplate::new(502)).mount(&n8n).await;
    let refusal = Agent::at(&n8n.uri())
        .refusal("update_workflow", json!({"id": "W", "operations": [{"op": "disableNode", "nodeName": "N"}]}))
        .await;
    assert_has(refusal, "stored all the same, as version v2, and the live version is unchanged");
    let writes: Vec<_> =
        n8n.received_requests().await.unwrap().into_iter().filter(|request| request.method != "GET").collect();
    assert_eq!((writes.len(), writes[0].url.query()), (1, Some("publishIfActive=false")));
    assert_eq!(
        Vec::from_iter(writes[0].body_json::<Value>().unwrap().as_object().unwrap().keys()),
        ["name", "nodes", "connections", "settings"]
    );
}
