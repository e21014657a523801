//! A secret is hidden wherever a copy of it has gone, and ordinary data nowhere.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use serde_json::{Value, json};

use crate::support::*;

/// Every reply that shows something of execution 1, whose nodes are `names`, about its item `index`.
async fn replies(agent: &Agent, names: &[&str], index: usize, searched: &str) -> String {
    let whole = json!(10_000);
    let mut calls = vec![
        ("get_execution", json!({"id": 1})),
        ("get_execution", json!({"id": 1, "maxTokens": whole})),
        ("summarize_failures", json!({})),
        ("search_executions", json!({"text": searched})),
        ("search_executions", json!({"id": 1, "text": "https"})),
        ("compare_executions", json!({"id": 1, "baselineId": 2, "maxTokens": whole})),
        ("get_execution_by_node", json!({"id": 1, "path": "/data/resultData/error"})),
    ];
    for name in names {
        let at = |mut arguments: Value| {
            (arguments["id"], arguments["nodeName"], arguments["maxTokens"]) =
                (1.into(), (*name).into(), whole.clone());
            ("get_execution_by_node", arguments)
        };
        calls.extend([
            at(json!({})),
            at(json!({"offset": index, "limit": 1})),
            at(json!({"side": "input", "offset": index, "fields": ["copy", "value"]})),
            at(json!({"path": format!("/output/items/{index}")})),
            at(json!({"path": format!("/run/data/main/0/{index}")})),
            at(json!({"path": "/error"})),
            (
                "get_execution_by_node",
                json!({"id": 1, "path": format!("/data/resultData/runData/{name}/0/data/main/0/{index}")}),
            ),
            ("trace_item", json!({"id": 1, "nodeName": name, "itemIndex": index, "maxTokens": whole})),
        ]);
        calls.extend(
            (0..40)
                .step_by(7)
                .map(|start| at(json!({"path": format!("/output/items/{index}/copy"), "charOffset": start}))),
        );
    }
    let mut all = String::new();
    for (tool, arguments) in calls {
        all += &agent.text(tool, arguments).await;
    }
    all
}

/// The ways in which an item marks the secret `§`.
const MARKED: [&str; 9] = [
    r#"{"api_key": "§"}"#,
    r#"{"login": {"Kennwort": "§"}}"#,
    r#"{"пароль": "§"}"#,
    r#"{"headers": [{"name": "Authorization", "value": "Bearer §"}]}"#,
    r#"{"dsn": "postgres://app:§@db.example.com/shop"}"#,
    r#"{"mail": "Hello,\nPassword: §\nBye"}"#,
    r#"{"link": "https://example.com/reset-password/§"}"#,
    r#"{"sheet": [["user", "password"], ["ops", "§"]]}"#,
    r#"{"command": "mysql -u root -p§ shop"}"#,
];
/// The ways in which it is copied, with nothing to mark it.
const COPIED: [&str; 4] = ["§", "https://api.example.com/v1/§/orders", "Dear customer, use § today", r#"{"x":"§"}"#];

#[test]
fn a_secret_planted_in_any_item_is_in_no_reply() {
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build().unwrap();
    let config = Config { cases: 40, failure_persistence: None, ..Config::default() };
    let mut runner = TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let inputs = (
        "[A-Z][0-9][a-z][A-Z][a-z][0-9][A-Za-z0-9]{10,24}",
        0..MARKED.len(),
        0..COPIED.len(),
        0..400_usize,
        0..3_usize,
        any::<bool>(),
    );
    let check = |(secret, marked, copied, index, after, is_paired): (String, usize, usize, usize, usize, bool)| {
        let rows = |special: Value| {
            (0..=index + after).map(|n| if n == index { special.clone() } else { json!({"n": n}) }).collect()
        };
        let copy = COPIED[copied].replace('§', &secret);
        let mut copies = gave(rows(json!({"n": index, "copy": copy})));
        if !is_paired {
            copies[0]["data"]["main"][0][index]["pairedItem"] = Value::Null;
        }
        let error = json!({"message": format!("no such thing: {copy}"), "context": {"itemIndex": index, "request": {"uri": copy}}});
        let nodes = [
            (
                "Rows",
                "noOp",
                json!({}),
                gave(rows(
                    json!({"value": serde_json::from_str::<Value>(&MARKED[marked].replace('§', &secret)).unwrap()}),
                )),
            ),
            ("Copy", "code", json!({}), copies),
            ("Send", "httpRequest", json!({}), failed(error.clone())),
        ];
        let mut body = execution(1, "error", &nodes);
        body["data"]["resultData"]["error"] = error;
        let agent = Agent::with([body, execution(2, "success", &[("Rows", "noOp", json!({}), gave(json!([{}])))])]);
        let all = runtime.block_on(replies(&agent, &["Rows", "Copy", "Send"], index, secret.get(2..9).unwrap()));
        prop_assert!(all.contains("no such thing: ") && all.contains("Found in 0 of 2"));
        prop_assert!(
            !all.contains(secret.split_at(8).0) && !all.contains(secret.split_at(secret.len() - 8).1),
            "{all}"
        );
        Ok(())
    };
    runner.run(&inputs, check).unwrap();
}

#[tokio::test]
async fn every_recorded_case_holds_in_every_reply() {
    for line in include_str!("../../../../fixtures/redaction/forms.jsonl").lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let texts = |key: &str| {
            case[key].as_array().into_iter().flatten().map(|text| text.as_str().unwrap()).collect::<Vec<_>>()
        };
        let parameters = json!({"parameters": {"value": case["value"]}});
        let error = json!({"message": case["value"].as_str().unwrap_or("no"), "context": {"itemIndex": 4}});
        let nodes = [
            ("Rows", "noOp", json!({}), gave(json!([{}, {}, {}, {}, {"value": case["value"]}]))),
            ("Send", "set", parameters.clone(), failed(error)),
        ];
        let workflow = json!({"id": "W", "name": "W", "nodes": [{"name": "Send", "type": "a.b", "parameters": parameters["parameters"]}]});
        let agent = Agent::with([execution(1, "error", &nodes), execution(2, "success", &nodes[..1]), workflow]);
        let of_workflow = agent.text("get_workflow", json!({"id": "W", "nodeName": "Send"})).await;
        let of_execution = replies(&agent, &["Rows", "Send"], 4, "example").await;
        for all in [of_execution, of_workflow] {
            assert!(texts("hidden").iter().all(|secret| !all.contains(secret)), "{line}\n{all}");
            assert!(texts("shown").iter().all(|plain| all.contains(plain)), "{line}\n{all}");
        }
    }
}

#[tokio::test]
async fn an_id_that_is_called_a_key_can_be_found_and_a_miss_says_what_it_leaves_out() {
    let item = json!([{"customer_key": "C-2026-11-00012345", "api_key": "k9Xw2mQ7vT4z"}]);
    let agent = Agent::with([execution(1, "success", &[("In", "noOp", json!({}), gave(item))])]);
    let search = async |text: &str| agent.reply("search_executions", json!({"text": text})).await["message"].take();
    assert_has(search("C-2026-11-00012345").await, "Found in 1 of 1");
    assert_has(search("k9Xw2mQ7vT4z").await, "hidden values are not searched");
    assert_eq!(search("k9Xw2mQ7vT4z").await, search("a wrong guess").await);
}

#[tokio::test]
async fn a_node_with_a_token_in_its_name_stays_within_reach() {
    let [one, other] =
        ["ghp_a1B2c3D4e5F6g7H8i9J0k1L2m3", "ghp_Z9y8X7w6V5u4T3s2R1q0P9o8N7"].map(|token| format!("Call {token}"));
    let nodes = [
        (one.as_str(), "noOp", json!({}), gave(json!([{"n": 1}]))),
        (other.as_str(), "noOp", json!({}), failed(json!({"message": "no"}))),
    ];
    let mut body = execution(1, "error", &nodes);
    body["workflowData"]["name"] = one.as_str().into();
    let mut workflow = body["workflowData"].clone();
    workflow["id"] = "W".into();
    let agent = Agent::with([body, execution(2, "success", &nodes[..1]), workflow]);
    let mut all = replies(&agent, &["Call [redacted]", "Call [redacted] (2)"], 0, "Call").await;
    for tool in ["get_workflow", "get_workflow_connections", "validate_workflow"] {
        all += &agent.reply(tool, json!({"id": "Call [redacted]"})).await.to_string();
    }
    for tool in ["list_workflows", "list_executions"] {
        all += &agent.text(tool, json!({})).await;
    }
    assert!(!all.contains("ghp_"), "{all}");
    assert_has(&all, "Call [redacted] (2) failed: no");
    let first = agent.data("get_execution_by_node", json!({"id": 1, "nodeName": "Call [redacted]"})).await;
    assert_eq!(first["output"]["items"], json!([{"n": 1}]));
}
