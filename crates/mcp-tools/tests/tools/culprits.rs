use json_view::count_tokens;
use serde_json::{Value, json};

use crate::support::*;

#[tokio::test]
async fn the_first_reply_blames_the_culprit_and_raises_no_false_alarm() {
    let (mut tokens, mut wrong) = (Vec::new(), Vec::new());
    for set in ["field", "reports", "trials"] {
        let directory = own_fixtures().join(set);
        let agent = Agent::on_directory(&directory);
        let answers: Value =
            serde_json::from_str(&std::fs::read_to_string(directory.join("answers.json")).unwrap()).unwrap();
        for (case, answer) in answers.as_object().unwrap() {
            let text = agent.text("get_execution", json!({"id": agent.id(case)})).await;
            let reply: Value = serde_json::from_str(&text).unwrap();
            let (message, data) = (reply["message"].as_str().unwrap(), &reply["data"]);
            let is_found =
                |pattern: &Value, text: &str| regex::Regex::new(pattern.as_str().unwrap()).unwrap().is_match(text);
            let has_problem = data["findings"][0]["severity"] == "problem";
            let evidence = format!("{message} {} {}", data["failure"], data["findings"]);
            let suspects = [&data["failure"]["origin"], &data["failure"], &data["findings"][0]];
            let blamed = suspects.into_iter().find_map(|suspect| suspect["nodeName"].as_str());
            let is_right = match answer.get("blame") {
                None if data["failure"].is_object() => data["failure"]["origin"].is_null(),
                None => !has_problem && !message.contains("but"),
                Some(blame) => {
                    is_found(blame, message)
                        && blamed == answer.get("node").unwrap_or(blame).as_str()
                        && answer["facts"].as_array().unwrap().iter().all(|fact| is_found(fact, &evidence))
                        && (data["failure"].is_object() || has_problem != (answer["note"] == true))
                }
            };
            if let Some(secret) = answer["hidden"].as_str() {
                let node = agent.text("get_execution_by_node", json!({"id": agent.id(case)})).await;
                assert!(!text.contains(secret) && !node.contains(secret), "{case}");
            }
            println!("{case} ({} tokens): {message}", count_tokens(&text));
            wrong.extend((!is_right).then(|| format!("{case}: {evidence}")));
            tokens.push(count_tokens(&text));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
    tokens.sort_unstable();
    assert!(tokens[tokens.len() / 2] <= 500, "{tokens:?}");
}

#[tokio::test]
async fn an_origin_has_the_expression_and_the_field_that_exists() {
    let agent = Agent::on_directory(&own_fixtures().join("field"));
    let summary = agent.summary("pg-null-from-set").await;
    assert_eq!(
        summary["failure"]["origin"],
        json!({"nodeName": "Map contact", "itemIndex": 27, "field": "email", "expression": "={{ $json.properties.email }}",
            "became": null, "similarFields": ["properties.work_email"], "itemsAffected": 1})
    );
}

#[tokio::test]
async fn a_duplicate_shows_both_items() {
    let agent = Agent::on_directory(&own_fixtures().join("field"));
    let failure = agent.summary("pg-unique-after-lowercase").await["failure"].take();
    let both = format!("{} {}", failure["inputItem"], failure["origin"]["sharedWith"]["inputItem"]);
    assert!(both.contains("7004") && both.contains("7031"), "{failure}");
}

#[tokio::test]
async fn guidance_leads_to_the_trace_that_shows_a_lost_file() {
    let agent = Agent::on_directory(&own_fixtures().join("field"));
    let summary = agent.summary("binary-lost-by-set").await;
    let call = summary["guidance"].as_array().unwrap().iter().find(|call| call["tool"] == "trace_item").unwrap();
    let trace = agent.data("trace_item", call["arguments"].clone()).await;
    let step = trace["steps"].as_array().unwrap().iter().find(|step| step["nodeName"] == "Name the file").unwrap();
    assert_has(&step["removed"], "$binary.");
}
