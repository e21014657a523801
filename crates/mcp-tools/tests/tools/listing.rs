use serde_json::{Value, json};

use crate::support::*;

fn ids(pages: &[(Value, String)], list: &str) -> Vec<u32> {
    let rows = pages
        .iter()
        .flat_map(|(_, text)| serde_json::from_str::<Value>(text).unwrap()["data"][list].as_array().unwrap().clone());
    rows.map(|row| row["id"].as_str().unwrap().parse().unwrap()).collect()
}

fn many() -> Agent {
    let status = |id: u32| ["success", "error", "running", "crashed"][id as usize % 4];
    let run =
        |id| execution(id, status(id), &[("In", "noOp", json!({}), gave(json!([{"order": format!("A-{}", id % 3)}])))]);
    Agent::with((1..=450).map(run).chain([json!({"id": "W", "name": "Made up", "nodes": []})]))
}

#[tokio::test]
async fn paging_gives_each_execution_once_with_running_and_crashed_ones() {
    let agent = many();
    assert_eq!(
        ids(&agent.crawl("list_executions", json!({"limit": 250})).await, "executions"),
        (1..=450).rev().collect::<Vec<_>>()
    );
    let failed =
        ids(&agent.crawl("list_executions", json!({"status": "error", "workflowId": "Made up"})).await, "executions");
    assert_eq!(failed, (1..=450).rev().filter(|id| id % 2 == 1).collect::<Vec<_>>());
    let since = agent.data("list_executions", json!({"limit": 3})).await["executions"][2]["startedAt"].take();
    assert_eq!(ids(&agent.crawl("list_executions", json!({"since": since})).await, "executions"), [450, 449, 448]);
}

#[tokio::test]
async fn a_scan_says_where_it_stopped_and_its_cursor_misses_nothing() {
    let agent = many();
    assert_eq!(
        ids(&agent.crawl("search_executions", json!({"text": "a-1"})).await, "matches"),
        (1..=450).rev().filter(|id| id % 3 == 1).collect::<Vec<_>>()
    );
    let reply = agent.reply("search_executions", json!({"text": "absent"})).await;
    assert_eq!(
        (&reply["data"]["scanned"], &reply["message"]),
        (
            &json!(100),
            &json!("Found in 0 of 100 executions; hidden values are not searched; older ones were not scanned")
        )
    );
}

#[tokio::test]
async fn rows_carry_the_workflows_name() {
    insta::assert_snapshot!(Agent::recorded(VERSIONS[0]).text("list_executions", json!({"limit": 3})).await);
}
