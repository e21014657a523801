use json_view::count_tokens;
use serde_json::{Value, json};

use crate::support::*;

#[tokio::test]
async fn the_first_reply_shows_every_cause_and_invents_none() {
    for version in VERSIONS {
        let agent = Agent::recorded(version);
        let mut tokens = Vec::new();
        for run in scenario_runs() {
            let case = run["case"].as_str().unwrap();
            // Only 2.x withholds an execution's data.
            if case == "too-large" && version.starts_with("1.") {
                continue;
            }
            let id = agent.cases.get(case).unwrap_or_else(|| panic!("n8n {version} has no recording of {case}"));
            let text = agent.text("get_execution", json!({"id": id})).await;
            for pattern in run["shows"].as_array().into_iter().flatten() {
                assert!(
                    regex::Regex::new(pattern.as_str().unwrap()).unwrap().is_match(&text),
                    "{version} {}: no {pattern} in {text}",
                    run["case"]
                );
            }
            assert!(run["healthy"] != true || !text.contains("\"findings\""), "{version}: {text}");
            tokens.extend(run.get("shows").map(|_| count_tokens(&text)));
        }
        tokens.sort_unstable();
        println!(
            "n8n {version}: {} causes, median {} tokens, most {}",
            tokens.len(),
            tokens[tokens.len() / 2],
            tokens[tokens.len() - 1]
        );
        assert!(tokens[tokens.len() / 2] <= 550);
    }
}

#[tokio::test]
async fn every_summary_and_default_node_reply_is_within_its_budget() {
    for version in VERSIONS {
        let agent = Agent::recorded(version);
        for id in &agent.ids {
            let mut names = std::collections::BTreeSet::new();
            let pages = agent.crawl("get_execution", json!({"id": id})).await;
            for (_, text) in pages.iter().filter(|(arguments, _)| arguments["id"] == *id) {
                assert!(count_tokens(text) <= 1000, "{text}");
                let data = &serde_json::from_str::<Value>(text).unwrap()["data"];
                names.extend(
                    data["availableNodes"]
                        .as_array()
                        .unwrap()
                        .iter()
                        .map(|row| row["nodeName"].as_str().unwrap().to_owned()),
                );
            }
            assert_eq!(
                serde_json::from_str::<Value>(&pages[0].1).unwrap()["data"]["statistics"]["executedNodes"],
                names.len()
            );
            for name in names {
                assert!(
                    count_tokens(
                        &agent.reply("get_execution_by_node", json!({"id": id, "nodeName": name})).await.to_string()
                    ) <= 2500
                );
            }
        }
    }
}

#[tokio::test]
async fn snapshots_of_summaries() {
    let agent = Agent::recorded(VERSIONS[0]);
    for case in [
        "http-fails-on-item",
        "loop-fails-late",
        "sub-workflow-fails",
        "swallowed-errors",
        "drift-after",
        "crashed",
        "canceled",
        "waiting",
        "running",
        "error-workflow",
    ] {
        insta::assert_snapshot!(case, agent.text("get_execution", json!({"id": agent.id(case)})).await);
    }
}

#[tokio::test]
async fn an_inferred_item_is_marked_and_a_named_one_is_not() {
    let [new, old] = [
        Agent::recorded(VERSIONS[0]).summary("loop-fails-late").await,
        Agent::recorded(VERSIONS[1]).summary("loop-fails-late").await,
    ];
    assert_has(&new["failure"]["inferred"], "n8n gives no item index; only it lacks customer");
    assert!(old["failure"]["inferred"].is_null());
    for failure in [&new["failure"], &old["failure"]] {
        assert_eq!(
            (&failure["itemIndex"], &failure["passesBefore"], &failure["itemsInPassesBefore"]),
            (&json!(2), &json!(7), &json!(35))
        );
    }
}

async fn failure_on(items: Value, parameters: Value, error: Value) -> Value {
    let nodes =
        [("In", "noOp", json!({}), gave(items)), ("Work", "code", json!({"parameters": parameters}), failed(error))];
    Agent::with([execution(1, "error", &nodes)]).data("get_execution", json!({"id": 1})).await["failure"].take()
}

#[tokio::test]
async fn no_healthy_item_is_shown_beside_an_error() {
    let failure = failure_on(json!([{"n": 1}, {"n": 2}, {"n": 3}]), json!({}), json!({"message": "out of luck"})).await;
    assert!(failure["inputItem"].is_null() && failure["itemIndex"].is_null());
    assert_has(&failure["inferred"], "none of the 3 input items stands out");
}

#[tokio::test]
async fn the_item_shaped_unlike_the_rest_is_inferred() {
    let failure =
        failure_on(json!([{"n": 1}, {"n": 2}, {"n": [3]}, {"n": 4}]), json!({}), json!({"message": "out of luck"}))
            .await;
    assert_eq!(failure["inputItem"], json!({"n": [3]}));
    assert_has(&failure["inferred"], "shaped unlike the rest");
}

#[tokio::test]
async fn a_field_that_no_item_has_is_said_to_be_missing_everywhere() {
    let error = json!({"message": "Cannot read properties of undefined (reading 'zip') [line 1]", "lineNumber": 1});
    let failure = failure_on(json!([{"n": 1}, {"n": 2}]), json!({"jsCode": "return $json.address.zip"}), error).await;
    assert_has(&failure["inferred"], "no input item has address");
}

/// Executions 1 to `depth`, each of which fails because the next does.
fn nested_calls(depth: u32) -> Vec<Value> {
    let level = |id: u32| {
        let error = if id == depth {
            json!({"message": "the real cause"})
        } else {
            json!({"message": "child failed", "executionId": (id + 1).to_string()})
        };
        execution(
            id,
            "error",
            &[("Call", if id == depth { "code" } else { "executeWorkflow" }, json!({}), failed(error))],
        )
    };
    (1..=depth).map(level).collect()
}

#[tokio::test]
async fn sub_workflows_are_followed_up_to_a_bound_that_is_said() {
    let failure = Agent::with(nested_calls(5)).data("get_execution", json!({"id": 1})).await["failure"].take();
    assert_eq!(
        (&failure["chain"], &failure["cause"]["error"]["message"]),
        (&json!(["1", "2", "3", "4", "5"]), &json!("the real cause"))
    );
    let failure = Agent::with(nested_calls(20)).data("get_execution", json!({"id": 1})).await["failure"].take();
    assert_has(&failure["notFollowed"], "limit of 8 levels");
    let failure = Agent::with(&nested_calls(3)[..2]).data("get_execution", json!({"id": 1})).await["failure"].take();
    assert_has(&failure["notFollowed"], "sub-execution 3 was not read: it was deleted, pruned or not saved");
}

#[tokio::test]
async fn another_callers_failed_child_is_not_taken_for_ours() {
    let parent =
        execution(1, "error", &[("Call", "executeWorkflow", json!({}), failed(json!({"message": "child failed"})))]);
    let child = |id: u32, parent_id: &str, message: &str| {
        let mut child = execution(id, "error", &[("Work", "code", json!({}), failed(json!({"message": message})))]);
        (child["mode"], child["startedAt"]) = ("integrated".into(), parent["startedAt"].clone());
        child["data"]["parentExecution"] = json!({"executionId": parent_id});
        child
    };
    let agent = Agent::with([parent.clone(), child(2, "0", "theirs"), child(3, "1", "ours"), child(4, "0", "theirs")]);
    assert_eq!(agent.data("get_execution", json!({"id": 1})).await["failure"]["cause"]["error"]["message"], "ours");
}

#[tokio::test]
async fn without_versions_only_a_later_save_is_reported() {
    let run = execution(1, "error", &[("Work", "code", json!({}), failed(json!({"message": "no"})))]);
    for (saved, expected) in [("2030-01-01T00:00:00Z", json!(true)), ("2020-01-01T00:00:00Z", Value::Null)] {
        let agent = Agent::with([run.clone(), json!({"id": "W", "nodes": [], "updatedAt": saved})]);
        let failure = agent.data("get_execution", json!({"id": 1})).await["failure"].take();
        assert_eq!((&failure["workflowSavedSince"], &failure["editedSince"]), (&expected, &Value::Null));
    }
}

#[tokio::test]
async fn ordinary_data_and_guarded_reads_are_no_findings() {
    let items = json!([{"error": "a log line", "name": "a", "tags": [], "owner": null}]);
    let parameters = json!({"a": "={{ $json.nick || $json.name.trim() }}", "b": "={{ $json.extra?.size }} {{ $json.tags.length }} {{ $json.tags[0] }}",
        "c": {"leftValue": "={{ $json.absent }}", "operator": {"operation": "notExists"}}, "d": "={{ $response.body.next }}"});
    let nodes = [
        ("In", "noOp", json!({}), gave(items.clone())),
        ("Pass", "set", json!({"onError": "continueRegularOutput", "parameters": parameters}), gave(items)),
    ];
    let summary = Agent::with([execution(1, "success", &nodes)]).data("get_execution", json!({"id": 1})).await;
    assert_eq!(summary["findings"], Value::Null);
}

#[tokio::test]
async fn swallowed_errors_that_all_differ_are_counted_together() {
    let name = |n: u8| format!("{}{}", char::from(b'a' + n / 26), char::from(b'a' + n % 26));
    let error =
        |n: u8| if n.is_multiple_of(4) { "timed out".into() } else { format!("customer {} not found", name(n)) };
    let nodes = [
        ("In", "noOp", json!({}), gave(json!(vec![json!({}); 200]))),
        (
            "Call",
            "code",
            json!({"onError": "continueRegularOutput"}),
            gave((0..200).map(|n| json!({"error": error(n)})).collect()),
        ),
    ];
    let summary = Agent::with([execution(1, "success", &nodes)]).data("get_execution", json!({"id": 1})).await;
    assert_eq!(
        [0, 1].map(|at| summary["findings"][at]["detail"].clone()),
        [
            "failed on 150 of 200 items, and went on, with 150 different errors; the first: customer ab not found",
            "failed on 50 of 200 items, and went on: timed out"
        ]
    );
}

#[tokio::test]
async fn missing_data_is_explained() {
    let mut unsaved = execution(1, "success", &[]);
    unsaved["workflowData"]["settings"] = json!({"saveDataSuccessExecution": "none"});
    let mut withheld = execution(3, "success", &[]);
    withheld["dataTooLargeToDisplay"] = true.into();
    let agent = Agent::with([unsaved, execution(2, "success", &[]), withheld, execution(4, "hibernating", &[])]);
    for (id, why) in [
        (1, "set not to save"),
        (2, "not saved, or was pruned"),
        (3, "withheld the data as too large"),
        (4, "hibernating"),
    ] {
        assert_has(&agent.reply("get_execution", json!({"id": id})).await["message"], why);
    }
    assert_has(agent.refusal("get_execution", json!({"id": 9})).await, "deleted or pruned");
}

#[tokio::test]
async fn another_items_request_is_not_shown_and_a_field_that_is_read_always_is() {
    let wide = |sku: &str| {
        (0..60).map(|n| (format!("k{n}"), json!(n))).chain([("sku".to_owned(), json!(sku))]).collect::<Value>()
    };
    for (stored, shown) in [("/stock?sku=B", "GET /stock?sku=B"), ("/stock?sku=A", "GET =/stock?sku={{ $json.sku }}")] {
        let error =
            json!({"message": "no", "httpCode": "404", "context": {"itemIndex": 1, "request": {"uri": stored}}});
        let failure =
            failure_on(json!([wide("A"), wide("B")]), json!({"url": "=/stock?sku={{ $json.sku }}"}), error).await;
        assert_eq!((&failure["error"]["request"], &failure["reads"]), (&json!(shown), &json!({"sku": "B"})));
    }
}

#[tokio::test]
async fn a_node_that_passes_nothing_on_gets_what_n8n_noted_and_a_misplaced_field_is_found() {
    let mut split = gave(json!([]));
    split[0]["hints"] = json!([{"message": "The field 'items' wasn't found in any input item"}]);
    let nodes = [
        ("In", "webhook", json!({}), gave(json!([{"body": {"email": "a"}}]))),
        ("Copy", "noOp", json!({"parameters": {"x": "={{ $json.email }}"}}), gave(json!([{"body": {"email": "a"}}]))),
        ("Split", "splitOut", json!({}), split),
        ("Next", "noOp", json!({}), json!([])),
    ];
    let findings =
        Agent::with([execution(1, "success", &nodes)]).data("get_execution", json!({"id": 1})).await["findings"].take();
    assert_eq!(findings[0]["existingFields"], json!(["body.email", "body"]));
    assert_has(&findings[1]["detail"], "passed none on: The field 'items' wasn't found");
}

#[tokio::test]
async fn only_n8ns_own_advice_is_dropped() {
    for (kind, name, description, is_kept) in [
        ("set", "NodeOperationError", "Check digit of IBAN DE001 is wrong", true),
        ("stopAndError", "NodeOperationError", "Please call the warehouse", true),
        ("stripe", "NodeApiError", "Try another card", true),
        ("set", "NodeOperationError", "Try changing the type of comparison", false),
    ] {
        let error = json!({"name": name, "message": "Validation failed", "description": description});
        let agent = Agent::with([execution(1, "error", &[("N", kind, json!({}), failed(error))])]);
        assert_eq!(agent.text("get_execution", json!({"id": 1})).await.contains(description), is_kept, "{description}");
    }
}

#[tokio::test]
async fn what_n8ns_own_redaction_leaves_of_an_error_is_shown() {
    let left = json!({"type": "NodeApiError", "httpCode": "422"});
    let mut body = execution(
        1,
        "error",
        &[("Ship", "httpRequest", json!({}), json!([{"executionStatus": "error", "redactedError": left}]))],
    );
    (body["data"]["resultData"]["redactedError"], body["data"]["redactionInfo"]) = (left, json!({"isRedacted": true}));
    let reply = Agent::with([body]).reply("get_execution", json!({"id": 1})).await;
    assert_has(&reply["message"], "Ship failed: 422 NodeApiError, whose message n8n's own redaction policy removed");
}

#[tokio::test]
async fn code_that_fails_whatever_it_gets_blames_no_item() {
    let items = json!([{"a": 1}, {"a": 2}, {"b": 3}, {"a": 4}]);
    for (code, message, line) in [
        ("const all = $input.all();\nconst a = {;", "Unexpected token ';'", json!(2)),
        ("return foo.bar($input.all())", "foo is not defined", Value::Null),
        ("throw new Error('config missing')", "config missing", Value::Null),
    ] {
        let failure = failure_on(items.clone(), json!({"jsCode": code}), json!({"message": message})).await;
        assert_eq!((&failure["itemIndex"], &failure["error"]["lineNumber"]), (&Value::Null, &line), "{code}");
    }
}
