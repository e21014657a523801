use serde_json::{Value, json};

use crate::support::*;

#[tokio::test]
async fn inputs_are_rebuilt_for_loops_merges_switches_and_sub_nodes() {
    for version in VERSIONS {
        let agent = Agent::recorded(version);
        let pass = agent.node("loop-fails-late", "Drop one customer", json!({"runIndex": 3})).await;
        assert_eq!(pass["input"]["items"][0]["orderId"], "ORD-10015");
        let second = agent.node("twelve-nodes", "Merge", json!({"side": "input", "branch": 1})).await;
        assert_eq!(
            (&second["input"]["branches"], &second["input"]["from"]),
            (&json!([33, 12]), &json!("Mark on hold"))
        );
        assert_eq!(second["input"]["items"][0]["next"], "remind");
        assert_eq!(
            agent.node("switch-and-loop", "By city", json!({})).await["output"]["branches"],
            json!([2, 0, 2, 8])
        );
        assert_eq!(
            agent.node("switch-and-loop", "Osaka", json!({})).await["input"]["items"][1]["orderId"],
            "ORD-10008"
        );
        let tool = agent.node("agent-tool-fails", "track_parcel", json!({})).await;
        assert_eq!((&tool["input"]["items"], &tool["output"]["total"]), (&json!([{"query": "ORD-10007"}]), &json!(0)));
    }
}

#[tokio::test]
async fn a_filters_dropped_items_are_no_output_but_can_be_read() {
    let agent = Agent::recorded(VERSIONS[0]);
    let output = agent.node("http-fails-on-item", "Paid only", json!({})).await["output"].take();
    assert_eq!((&output["branches"], &output["dropped"]), (&json!([45]), &json!(15)));
    let dropped = agent.node("http-fails-on-item", "Paid only", json!({"side": "output", "branch": 1})).await;
    assert_eq!(dropped["output"]["items"][0]["status"], "pending");
}

#[tokio::test]
async fn a_node_opens_on_the_failing_item() {
    let agent = Agent::recorded(VERSIONS[0]);
    for arguments in [json!({}), json!({"side": "input"}), json!({"limit": 1}), json!({"maxTokens": 700})] {
        let input = agent.node("http-fails-on-item", "Create shipment", arguments).await["input"].take();
        assert_eq!(input["items"][36 - input["offset"].as_u64().unwrap() as usize]["orderId"], "ORD-10049");
    }
    insta::assert_snapshot!(
        agent
            .text(
                "get_execution_by_node",
                json!({"id": agent.id("http-fails-on-item"), "fields": ["orderId", "lines.sku"]})
            )
            .await
    );
}

#[tokio::test]
async fn files_are_described_and_crash_placeholders_are_no_items() {
    for version in VERSIONS {
        let agent = Agent::recorded(version);
        let node = agent.node("binary", "Download", json!({"maxTokens": 10_000})).await;
        assert_eq!(node["output"]["items"][0]["$binary"]["data"]["fileName"], "report.pdf");
        assert!(!node.to_string().contains("JVBERi"));
        let node = agent.node("crashed", "Fetch orders", json!({})).await;
        assert_eq!(node["output"]["total"], 0);
        assert_has(&node["dataMissing"], "lost in the crash");
        assert_has(&node["startTime"], "\"20");
    }
}

#[tokio::test]
async fn an_agents_turns_come_in_order_with_its_tokens() {
    for (version, case) in
        [(VERSIONS[0], "agent-tool-fails"), (VERSIONS[1], "agent-tool-fails"), (VERSIONS[0], "agent-v3-tool-fails")]
    {
        let node = Agent::recorded(version).node(case, "Support agent", json!({})).await;
        let names: Vec<_> =
            node["turns"].as_array().unwrap().iter().map(|turn| turn["nodeName"].as_str().unwrap()).collect();
        assert_eq!(names, ["Chat model", "track_parcel", "Chat model", "find_order", "Chat model"]);
        assert_has(&node["turns"][1]["arguments"], "ORD-10007");
        assert!(node["turns"][1]["error"].is_string());
        assert_eq!(node["modelTokens"], 234 + 324 + 414);
    }
}

#[tokio::test]
async fn a_path_reaches_any_part() {
    let agent = Agent::recorded(VERSIONS[0]);
    let value = async |path: &str| {
        agent.node("http-fails-on-item", "Create shipment", json!({"path": path})).await["value"].take()
    };
    assert_eq!(value("/input/items/36/customer/email").await, "customer49@example.com");
    assert_eq!(value("/parameters/method").await, "POST");
    assert_eq!(value("/error/response/error").await, "address_incomplete");
    assert_has(value("/error/stack").await, "NodeApiError");
    assert_eq!(value("/run/source/0/previousNode").await, "Paid only");
    assert_eq!(value("nodeType").await, "httpRequest");
    let id = agent.id("http-fails-on-item");
    assert_eq!(
        agent.data("get_execution_by_node", json!({"id": id, "path": "/workflowData/name"})).await["value"],
        "Ship orders"
    );
    let wrong = agent.refusal("get_execution_by_node", json!({"id": id, "path": "/input/items/3/custmer"})).await;
    assert_eq!(wrong, r#"no key "custmer" at /input/items/3; did you mean "customer"?"#);
}

#[tokio::test]
async fn whatever_javascript_can_hold_is_readable() {
    for version in VERSIONS {
        let agent = Agent::recorded(version);
        let replies = agent
            .crawl(
                "get_execution_by_node",
                json!({"id": agent.id("awkward-values"), "side": "output", "maxTokens": 10_000}),
            )
            .await;
        let all: String = replies.into_iter().map(|(_, text)| text).collect();
        ["\"cut\":\"ab\u{fffd}\",\"big\":1e+21", "\"bottom\"", "\"k4500\":4500", "\"k8999\":8999"]
            .iter()
            .for_each(|part| assert!(all.contains(part), "{part}"));
    }
}

#[tokio::test]
async fn a_megabyte_string_comes_in_pieces_that_join() {
    let text: String = (0..120_000).map(|n| format!("語{n} ")).collect();
    let agent = Agent::with([execution(1, "success", &[("In", "noOp", json!({}), gave(json!([{"text": text}])))])]);
    let replies = agent.crawl("get_execution_by_node", json!({"id": 1, "maxTokens": 10_000})).await;
    let pieces = replies.iter().map(|(_, reply)| {
        serde_json::from_str::<Value>(reply).unwrap()["data"]["value"].as_str().unwrap_or_default().to_owned()
    });
    assert!(text.len() > 1_000_000 && pieces.collect::<String>() == text);
}
