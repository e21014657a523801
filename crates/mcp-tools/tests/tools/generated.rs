//! Seeded property tests over generated executions.

use std::collections::BTreeMap;

use json_view::{Budget, child_pointer};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::support::*;

fn any_value() -> impl Strategy<Value = Value> {
    let long = ("[a-z 語😀\"\\\\\n]{1,6}", 100..1500_usize).prop_map(|(piece, times)| piece.repeat(times).into());
    let leaf = prop_oneof![40 => "[a-z ]{0,12}".prop_map(Value::from), 20 => any::<i32>().prop_map(Value::from), 5 => Just(Value::Null), 1 => long];
    leaf.prop_recursive(4, 24, 6, |inner| {
        prop_oneof![
            10 => prop::collection::vec(inner.clone(), 0..5).prop_map(Value::from),
            10 => prop::collection::vec(("[b-d/~]{0,3}", inner), 0..5).prop_map(Value::from_iter),
            1 => (100..600_i32).prop_map(|count| (0..count).collect()),
        ]
    })
}

/// Runs, each with its branches, each with its items.
fn any_runs() -> impl Strategy<Value = Vec<Vec<Vec<Value>>>> {
    let items = prop::collection::vec(any_value().prop_map(|value| json!({"v": value})), 0..12);
    prop::collection::vec(prop::collection::vec(items, 1..8), 1..4)
}

fn leaves(pointer: String, value: &Value, found: &mut BTreeMap<String, Value>) {
    match value {
        Value::Object(object) => {
            object.iter().for_each(|(key, value)| leaves(child_pointer(&pointer, key), value, found))
        }
        Value::Array(array) => {
            array.iter().enumerate().for_each(|(at, value)| leaves(format!("{pointer}/{at}"), value, found))
        }
        leaf if leaf.as_str().is_some_and(|text| text.contains("…[+")) => {}
        leaf => drop(found.insert(pointer, leaf.clone())),
    }
}

/// `pointer` with each `~#N` replaced by the key at that position.
fn by_keys(pointer: &str, mut value: &Value) -> String {
    let mut plain = String::new();
    for token in json_view::pointer_tokens(pointer) {
        let key = token
            .strip_prefix("~#")
            .map_or(&*token, |at| value.as_object().unwrap().keys().nth(at.parse().unwrap()).unwrap());
        plain = child_pointer(&plain, key);
        value = value.get(key).or_else(|| value.get(key.parse::<usize>().ok()?)).unwrap();
    }
    plain
}

async fn check(runs: Vec<Vec<Vec<Value>>>, failing: usize, tokens: usize) {
    // `Work` takes each branch of a run of `Make` as one of its inputs, and its last run fails.
    let made = runs.iter().map(|branches| json!({"data": {"main": branches.iter().map(|items| gave(json!(items))[0]["data"]["main"][0].take()).collect::<Vec<_>>()}}));
    let work = made.clone().enumerate().map(|(at, mut run)| {
        run["source"] = (0..runs[at].len())
            .map(|output| json!({"previousNode": "Make", "previousNodeRun": at, "previousNodeOutput": output}))
            .collect();
        if at + 1 == runs.len() {
            (run["data"], run["error"]) =
                (Value::Null, json!({"message": "no ".repeat(failing * 300 + 1), "context": {"itemIndex": failing}}));
        }
        run
    });
    let agent = Agent::with([execution(
        1,
        "error",
        &[("Make", "switch", json!({}), made.collect()), ("Work", "merge", json!({}), work.collect())],
    )]);
    assert!(Budget::new(1000).fits(&agent.reply("get_execution", json!({"id": 1})).await.to_string()));

    let (mut expected_items, mut expected_leaves) = (Vec::new(), BTreeMap::new());
    for (run, branches) in runs.iter().enumerate() {
        for (branch, items) in branches.iter().enumerate() {
            for side in ["input", "output"].into_iter().filter(|side| *side == "input" || run + 1 < runs.len()) {
                expected_items.extend((0..items.len()).map(|at| format!("{run}.{branch}/{side}/items/{at}")));
                leaves(format!("{run}.{branch}/{side}/items"), &json!(items), &mut expected_leaves);
            }
        }
    }
    let (mut items, mut found, mut texts) = (Vec::new(), BTreeMap::new(), BTreeMap::<String, String>::new());
    for (arguments, text) in agent.crawl("get_execution_by_node", json!({"id": 1, "maxTokens": tokens})).await {
        assert!(Budget::new(tokens).fits(&text), "{arguments}");
        let data = serde_json::from_str::<Value>(&text).unwrap()["data"].take();
        let number = |value: &Value| value.as_u64().unwrap_or(0) as usize;
        for side in ["input", "output"] {
            for (item, at) in data[side]["items"].as_array().into_iter().flatten().zip(number(&data[side]["offset"])..)
            {
                items.push(format!("{}.{}/{side}/items/{at}", data["runIndex"], data[side]["branch"]));
                leaves(items[items.len() - 1].clone(), item, &mut found);
            }
        }
        let Some(path) = arguments["path"].as_str().filter(|path| path.contains("/items/")) else { continue };
        let (run, branch) = (number(&arguments["runIndex"]), number(&arguments["branch"]));
        let side = json!({"items": runs[run][branch]});
        let pointer = format!("{run}.{branch}{}", by_keys(path, &json!({"input": side, "output": side})));
        match &data["value"] {
            Value::String(piece) => texts.entry(pointer).or_default().push_str(piece),
            Value::Array(elements) => elements
                .iter()
                .zip(number(&data["offset"])..)
                .for_each(|(element, at)| leaves(format!("{pointer}/{at}"), element, &mut found)),
            value => leaves(pointer, value, &mut found),
        }
    }
    found.extend(texts.into_iter().map(|(pointer, text)| (pointer, text.into())));
    items.sort();
    expected_items.sort();
    assert!(items == expected_items, "every item exactly once");
    assert!(found == expected_leaves, "every value is reached, and is the stored one");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, max_shrink_iters: 0, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn guidance_leads_to_every_item_once_and_every_reply_fits(runs in any_runs(), failing in 0..12_usize, tokens in prop::sample::select(vec![400, 1000, 2500, 10_000])) {
        tokio::runtime::Runtime::new().unwrap().block_on(check(runs, failing, tokens));
    }
}

#[tokio::test]
async fn the_ceiling_holds_whatever_is_asked_and_stored() {
    let name = "語".repeat(30_000);
    let agent = Agent::with([execution(
        1,
        "error",
        &[
            ("In", "noOp", json!({}), gave(json!(vec![json!({"a": "a".repeat(900)}); 500]))),
            (&name, "code", json!({}), failed(json!({"message": name}))),
        ],
    )]);
    for (tool, arguments) in [
        ("get_execution", json!({"id": 1, "maxTokens": 1_000_000})),
        ("get_execution_by_node", json!({"id": 1, "maxTokens": 1_000_000})),
        ("get_execution_by_node", json!({"id": 1, "nodeName": "In", "limit": 500, "maxTokens": 1_000_000})),
        ("get_execution_by_node", json!({"id": name})),
        ("summarize_failures", json!({"maxTokens": 1_000_000})),
    ] {
        let text = agent.text(tool, arguments).await;
        assert!(text.len() <= 40_000 && json_view::count_tokens(&text) <= 10_000, "{tool}");
        serde_json::from_str::<Value>(&text).unwrap();
    }
}
