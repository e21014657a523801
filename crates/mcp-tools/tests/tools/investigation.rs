use json_view::count_tokens;
use serde_json::{Value, json};

use crate::support::*;

#[tokio::test]
async fn one_call_says_what_happened_to_an_order() {
    for version in VERSIONS {
        let agent = Agent::recorded(version);
        let reply = agent.reply("search_executions", json!({"text": "ORD-10049"})).await;
        println!("n8n {version}: search_executions {} tokens", count_tokens(&reply.to_string()));
        let fate = |case| {
            reply["data"]["matches"].as_array().unwrap().iter().find(|row| row["id"] == agent.id(case)).unwrap()["fate"]
                .clone()
        };
        assert_eq!(fate("http-fails-on-item"), "failed at Create shipment: 422 postal code missing for ORD-10049");
        assert_has(fate("loop-fails-late"), "never handed out by the loop");
        assert!(count_tokens(&reply.to_string()) <= 2500 && reply["data"]["nextCursor"].is_null());
    }
}

#[tokio::test]
async fn a_fate_follows_items_that_no_longer_hold_the_text() {
    for version in VERSIONS {
        let agent = Agent::recorded(version);
        let fate = async |case, text| {
            agent.data("search_executions", json!({"id": agent.id(case), "text": text})).await["matches"][0]["fate"]
                .take()
        };
        assert_eq!(fate("swallowed-errors", "customer5@").await, "reached the end at Print");
        assert_has(
            fate("swallowed-errors", "customer11@").await,
            "failed at Label, which went on: no shipment id; reached the end at Ignore",
        );
        assert_eq!(fate("http-fails-on-item", "ORD-10004").await, "dropped at Paid only");
        assert_has(fate("japanese", "太郎63").await, "failed at 金額");
    }
}

#[tokio::test]
async fn splitting_one_item_into_many_follows_only_the_one_that_holds_the_text() {
    let split = json!([{"data": {"main": [[{"json": {"id": "A-1"}, "pairedItem": 0}, {"json": {"id": "A-2"}, "pairedItem": 0}]]}}]);
    let nodes = [
        ("In", "noOp", json!({}), gave(json!([{"ids": ["A-1", "A-2"]}]))),
        ("Split", "splitOut", json!({}), split),
        ("First", "limit", json!({}), gave(json!([{}]))),
    ];
    let agent = Agent::with([execution(1, "success", &nodes)]);
    assert_eq!(
        agent.reply("search_executions", json!({"id": 1, "text": "A-2"})).await["message"],
        "Entered at In; dropped at First"
    );
    assert_eq!(
        agent.reply("search_executions", json!({"id": 1, "text": "A-1"})).await["message"],
        "Entered at In; reached the end at First"
    );
}

#[tokio::test]
async fn failures_fold_into_their_causes() {
    for version in VERSIONS {
        let agent = Agent::recorded(version);
        let pages = agent.crawl("summarize_failures", json!({})).await;
        println!(
            "n8n {version}: summarize_failures {:?} tokens",
            pages.iter().map(|(_, text)| count_tokens(text)).collect::<Vec<_>>()
        );
        let groups: Vec<Value> = pages
            .iter()
            .flat_map(|(_, text)| {
                serde_json::from_str::<Value>(text).unwrap()["data"]["groups"].as_array().unwrap().clone()
            })
            .collect();
        let of = |name: &str| groups.iter().filter(|group| group["workflowName"] == name).collect::<Vec<_>>();
        assert_eq!(
            (of("Ship orders").len(), &of("Ship orders")[0]["count"], &of("Ship orders")[0]["retries"]),
            (1, &json!(1), &json!(1))
        );
        assert!(of("Fulfilment").is_empty() && of("Fulfil order").is_empty());
        assert_eq!(of("Book carrier")[0]["callers"], json!(["Fulfil order", "Fulfilment"]));
    }
}

#[tokio::test]
async fn ids_numbers_and_times_do_not_split_a_group() {
    let fail =
        |id, message: &str| execution(id, "error", &[("Work", "code", json!({}), failed(json!({"message": message})))]);
    let agent = Agent::with([
        fail(1, "order A-17 expired at 2027-01-01T10:00:00Z"),
        fail(2, "order B-4711 expired at 2027-01-02T11:30:00Z"),
        execution(3, "success", &[]),
        fail(4, "404 - \"no such order\""),
        fail(5, "410 - \"no such order\""),
    ]);
    let groups = agent.data("summarize_failures", json!({})).await["groups"].take();
    let brief: Vec<_> = groups
        .as_array()
        .unwrap()
        .iter()
        .map(|group| json!([group["cause"], group["count"], group["exampleId"], group["succeededSince"]]))
        .collect();
    assert_eq!(
        json!(brief),
        json!([
            ["order # expired at #", 2, "2", true],
            ["410 no such order", 1, "5", false],
            ["404 no such order", 1, "4", false]
        ])
    );
    insta::assert_snapshot!(agent.text("summarize_failures", json!({})).await);
}

#[tokio::test]
async fn a_comparison_finds_its_baseline_and_the_renamed_field() {
    for version in VERSIONS {
        let agent = Agent::recorded(version);
        let reply = agent.reply("compare_executions", json!({"id": agent.id("drift-after")})).await;
        assert_eq!(reply["data"]["baselineId"], agent.id("drift-before"));
        assert_has(&reply["message"], "at Fetch orders: field status became state");
    }
}

#[tokio::test]
async fn a_comparison_shows_edits_and_types_but_not_how_a_secret_changed() {
    let run = |id, status, url: &str, token: &str, total: Value, last: Value| {
        execution(
            id,
            status,
            &[
                ("In", "set", json!({"parameters": {"url": url, "token": token}}), gave(json!([{"total": total}]))),
                ("Work", "code", json!({}), last),
            ],
        )
    };
    let broken = |id| run(id, "error", "/v2", "second-s3cret", json!("5"), failed(json!({"message": "not a number"})));
    let agent =
        Agent::with([run(1, "success", "/v1", "first-s3cret", json!(5), gave(json!([{}]))), broken(2), broken(3)]);
    insta::assert_snapshot!(agent.text("compare_executions", json!({"id": 3})).await);
}

#[tokio::test]
async fn a_trace_goes_back_through_sorts_merges_and_loops() {
    for version in VERSIONS {
        let agent = Agent::recorded(version);
        let steps = async |case, name, index| -> Vec<String> {
            let trace =
                agent.data("trace_item", json!({"id": agent.id(case), "nodeName": name, "itemIndex": index})).await;
            trace["steps"]
                .as_array()
                .unwrap()
                .iter()
                .map(|step| format!("{} {}", step["nodeName"].as_str().unwrap(), step["itemIndex"]))
                .collect()
        };
        assert_eq!(
            steps("twelve-nodes", "Top ten", 0).await[1..6],
            ["Sort by total 0", "Merge 44", "Mark on hold 11", "Is paid 11", "Add tax 44"]
        );
        assert_eq!(
            steps("loop-fails-late", "Build invoice", 2).await,
            ["Drop one customer 2", "Loop 2", "Fetch orders 37", "Webhook 0"]
        );
    }
    let agent = Agent::recorded(VERSIONS[0]);
    insta::assert_snapshot!(
        agent
            .text("trace_item", json!({"id": agent.id("loop-fails-late"), "nodeName": "Build invoice", "itemIndex": 2}))
            .await
    );
    insta::assert_snapshot!(
        agent.text("search_executions", json!({"id": agent.id("loop-fails-late"), "text": "ORD-10037"})).await
    );
}

#[tokio::test]
async fn code_that_reorders_items_does_not_swap_their_stories() {
    let orders = |ids: [&str; 3]| gave(json!(ids.map(|id| json!({"id": id}))));
    let error = json!({"message": "refused", "context": {"itemIndex": 2}});
    let nodes = [
        ("In", "noOp", json!({}), orders(["A-1", "A-10", "A-11"])),
        ("Reverse", "code", json!({}), orders(["A-11", "A-10", "A-1"])),
        ("Ship", "set", json!({}), failed(error)),
    ];
    let agent = Agent::with([execution(1, "error", &nodes)]);
    let fate =
        async |text| agent.data("search_executions", json!({"id": 1, "text": text})).await["matches"][0]["fate"].take();
    assert_eq!(fate("A-1").await, "failed at Ship: refused");
    assert_eq!(fate("A-11").await, "stopped at Ship, which failed on another item but may have acted on this one");
    let steps = agent.data("trace_item", json!({"id": 1, "nodeName": "Ship", "itemIndex": 2})).await["steps"].take();
    assert!(steps[0]["inferred"].is_string() && steps[0]["changed"].is_null() && steps[1]["itemIndex"] == 0, "{steps}");
}

#[tokio::test]
async fn a_trace_finds_its_item_again_after_many_were_made_into_one() {
    let orders = json!([{"id": "A-1"}, {"id": "A-2"}, {"id": "A-3"}]);
    let one = json!([{"data": {"main": [[{"json": {"all": orders}, "pairedItem": [{"item": 0}, {"item": 1}, {"item": 2}]}]]}}]);
    let many = json!([{"data": {"main": [orders.as_array().unwrap().iter().map(|order| json!({"json": order, "pairedItem": 0})).collect::<Vec<_>>()]}}]);
    let agent = Agent::with([execution(
        1,
        "success",
        &[
            ("In", "noOp", json!({}), gave(orders)),
            ("Join", "aggregate", json!({}), one),
            ("Split", "splitOut", json!({}), many),
        ],
    )]);
    assert_has(
        &agent.reply("trace_item", json!({"id": 1, "nodeName": "Split", "itemIndex": 2})).await["message"],
        "came from item 2 of In",
    );
}

#[tokio::test]
async fn a_fate_includes_a_failure_in_a_sub_workflow() {
    for (version, case) in [(VERSIONS[0], "child-not-awaited"), (VERSIONS[1], "sub-workflow-fails")] {
        let agent = Agent::recorded(version);
        let fate = async |text| {
            agent.data("search_executions", json!({"id": agent.id(case), "text": text})).await["matches"][0]["fate"]
                .to_string()
        };
        assert_has(fate("ORD-10002").await, "failed at Carrier API in sub-execution");
        assert!(!fate("ORD-10001").await.contains("Carrier API"));
    }
}

fn stopped(id: u32, error: Value) -> Value {
    execution(id, "error", &[("Work", "noOp", json!({}), failed(error))])
}

#[tokio::test]
async fn another_status_or_error_code_is_another_cause() {
    for (one, other, causes) in [
        ("Upload of 17 failed with status code 401", "Upload of 18 failed with status code 503", 2),
        ("Upload of 17 failed with status code 401", "Upload of 404 failed with status code 401", 1),
        ("got HTTP 429", "got HTTP 500", 2),
        ("sync: 502 Bad Gateway", "sync: 400 Bad Gateway", 2),
        ("exit code 1", "exit code 137", 2),
        ("postal code 10115 is unknown", "postal code 20095 is unknown", 1),
    ] {
        let agent = Agent::with([stopped(1, json!({"message": one})), stopped(2, json!({"message": other}))]);
        assert_eq!(agent.data("summarize_failures", json!({})).await["totalGroups"], causes, "{one}; {other}");
    }
}

#[tokio::test]
async fn only_a_later_success_of_production_counts() {
    let mut waited = stopped(1, json!({"message": "no"}));
    waited["stoppedAt"] = "2027-01-15T09:00:00.000Z".into();
    let success = |mode: &str| {
        let mut success = execution(2, "success", &[]);
        success["mode"] = mode.into();
        success
    };
    let by_another_way = execution(
        2,
        "success",
        &[("Work", "noOp", json!({}), json!([])), ("Other", "noOp", json!({}), gave(json!([{}])))],
    );
    let unsaved = json!({"id": "W", "nodes": [], "settings": {"saveDataSuccessExecution": "none"}});
    for (bodies, expected) in [
        ([waited, success("webhook")], json!(false)),
        ([stopped(1, json!({"message": "no"})), success("manual")], json!(false)),
        ([stopped(1, json!({"message": "no"})), success("trigger")], json!(true)),
        ([stopped(1, json!({"message": "no"})), by_another_way], json!(false)),
        ([stopped(1, json!({"message": "no"})), unsaved], json!(null)),
    ] {
        let groups = Agent::with(&bodies).data("summarize_failures", json!({})).await["groups"].take();
        assert_eq!(groups[0]["succeededSince"], expected, "{}", bodies[1]);
    }
}
