use exec_format::Redaction;
use n8n_api::client::{Client, Recording};
use n8n_ops::Options;
use serde_json::{Value, json};

use crate::support::*;

#[track_caller]
fn assert_clean(text: &str) {
    let leak = json_view::pattern!(r#"PLANTED|signature=[0-9a-f]|"resumeToken":"[0-9a-f]|[0-9a-f]{64}"#).find(text);
    assert!(leak.is_none(), "{leak:?} in {text}");
}

#[tokio::test]
async fn no_secret_comes_out_by_any_argument() {
    for version in VERSIONS {
        let agent = Agent::recorded(version);
        for case in ["secrets", "waiting"] {
            let id = agent.id(case);
            let mut starts = vec![json!({"id": id, "path": "/"})];
            for row in agent.summary(case).await["availableNodes"].as_array().unwrap() {
                starts.extend(
                    [json!({}), json!({"path": "/"}), json!({"fields": "apiKey,headers.cookie,database"})].map(
                        |mut arguments| {
                            (arguments["id"], arguments["nodeName"]) = (id.into(), row["nodeName"].clone());
                            arguments
                        },
                    ),
                );
                assert_clean(
                    &agent.text("trace_item", json!({"id": id, "nodeName": row["nodeName"], "itemIndex": 0})).await,
                );
            }
            for (mut start, tokens) in starts.into_iter().flat_map(|start| [(start.clone(), 400), (start, 10_000)]) {
                start["maxTokens"] = tokens.into();
                agent.crawl("get_execution_by_node", start).await.iter().for_each(|(_, text)| assert_clean(text));
            }
            assert_clean(
                &agent
                    .text(
                        "compare_executions",
                        json!({"id": id, "baselineId": agent.id("twelve-nodes"), "maxTokens": 10_000}),
                    )
                    .await,
            );
        }
        for id in &agent.ids {
            assert_clean(&agent.text("get_execution", json!({"id": id})).await);
        }
        assert_clean(&agent.text("summarize_failures", json!({"maxTokens": 10_000})).await);
    }
}

#[tokio::test]
async fn slicing_and_searching_see_only_the_redacted_text() {
    let agent = Agent::recorded(VERSIONS[0]);
    let slice = agent.node("secrets", "Config", json!({"path": "/output/items/0/database", "charOffset": 16})).await;
    assert_eq!(slice["value"], "redacted]@db.example.com/shop");
    for guess in ["PLANTED", "k9Xw2", "app:P"] {
        assert_eq!(agent.data("search_executions", json!({"text": guess})).await["matches"], json!([]));
    }
    let item = agent.node("secrets", "Config", json!({})).await["output"]["items"][0].take();
    assert_eq!((&item["author"], &item["tokenCount"]), (&json!("Kept Visible"), &json!(42)));
}

#[tokio::test]
async fn a_secret_is_hidden_in_late_items_and_across_sub_executions() {
    let mut echoes = vec![json!({"n": 1}); 50];
    echoes.push(json!({"note": "PLANTED-of-the-parent"}));
    let error = json!({"message": "child said PLANTED-of-the-child", "executionId": "2"});
    let parent = execution(
        1,
        "error",
        &[
            ("In", "set", json!({"parameters": {"token": "PLANTED-of-the-parent"}}), gave(json!(echoes))),
            ("Call", "executeWorkflow", json!({}), failed(error)),
        ],
    );
    let nodes = [
        ("In", "noOp", json!({}), gave(json!([{"x": "PLANTED-of-the-parent"}]))),
        ("Work", "code", json!({"parameters": {"password": "PLANTED-of-the-child"}}), failed(json!({"message": "no"}))),
    ];
    let mut child = execution(2, "error", &nodes);
    child["data"]["parentExecution"] = json!({"executionId": "1"});
    let agent = Agent::with([parent, child]);
    for (tool, arguments) in [
        ("get_execution_by_node", json!({"id": 2})),
        ("get_execution_by_node", json!({"id": 1, "offset": 50})),
        ("get_execution", json!({"id": 1})),
    ] {
        let text = agent.text(tool, arguments).await;
        assert_clean(&text);
        assert_has(text, "[redacted]");
    }
}

#[tokio::test]
async fn only_the_operator_switches_redaction_off() {
    let mut recording = Recording::default();
    recording
        .add(execution(1, "success", &[("In", "noOp", json!({}), gave(json!([{"password": "hunter2"}])))]).to_string());
    let password = async |options| -> Value {
        Agent::on(Client::recorded(recording.clone()), options).data("get_execution_by_node", json!({"id": 1})).await["output"]["items"][0]["password"].take()
    };
    assert_eq!(password(Options::default()).await, "[redacted]");
    assert_eq!(password(Options { redaction: Redaction::Off, ..Options::default() }).await, "hunter2");
}
