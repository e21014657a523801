use n8n_api::client::{Address, Client};
use n8n_ops::Options;
use serde_json::{Value, json};

use crate::support::*;

#[tokio::test]
async fn arguments_are_taken_as_clients_send_them() {
    let agent = Agent::recorded(VERSIONS[0]);
    let id = agent.id("twelve-nodes");
    let clean = agent
        .text(
            "get_execution_by_node",
            json!({"id": id, "nodeName": "Merge", "side": "input", "limit": 2, "fields": ["total", "next"]}),
        )
        .await;
    for (id, limit, fields) in [
        (json!(id.parse::<u32>().unwrap()), json!("2"), json!(r#"["total","next"]"#)),
        (json!(format!("https://n8n.example.com/workflow/abc/executions/{id}?x=1")), json!(2.0), json!("total, next")),
    ] {
        let arguments = json!({"id": id, "nodeName": "Merge", "side": "Input", "limit": limit, "fields": fields, "path": null, "offset": "null", "branch": "", "toolCallId": "c1"});
        assert_eq!(agent.text("get_execution_by_node", arguments).await, clean);
    }
}

#[tokio::test]
async fn a_refusal_names_the_value_and_what_to_try() {
    let agent = Agent::recorded(VERSIONS[0]);
    let id = agent.id("twelve-nodes");
    let mut refusals = Vec::new();
    for (tool, arguments) in [
        ("get_execution", json!({})),
        ("get_execution", json!({"executionId": id})),
        ("get_execution", json!({"id": "../workflows"})),
        ("get_execution", json!({"id": id, "nodeOffset": 12})),
        ("get_execution_by_node", json!({"id": id, "nodeName": "merge"})),
        ("get_execution_by_node", json!({"id": id, "node": "Merge"})),
        ("get_execution_by_node", json!({"id": id, "nodeName": "Merge", "runIndex": 1})),
        ("get_execution_by_node", json!({"id": id, "nodeName": "Merge", "branch": 2})),
        ("get_execution_by_node", json!({"id": id, "nodeName": "Merge", "offset": 45})),
        ("get_execution_by_node", json!({"id": id, "offset": -1})),
        ("get_execution_by_node", json!({"id": id, "side": "both"})),
        ("list_executions", json!({"workflowId": "Ship order"})),
        ("list_executions", json!({"since": "yesterdayish"})),
        ("list_executions", json!({"cursor": "nonsense"})),
        ("trace_item", json!({"id": id, "nodeName": "Top ten", "itemIndex": 10})),
        ("search_executions", json!({"text": "x".repeat(501)})),
        ("compare_executions", json!({"id": id})),
        ("summarize_failures", json!({"offset": 999})),
    ] {
        refusals.push(agent.refusal(tool, arguments).await);
    }
    insta::assert_snapshot!(refusals.join("\n"));
}

#[tokio::test]
async fn a_url_of_another_instance_is_refused() {
    let options =
        Options { editor: Address::from_setting("", "https://n8n.example.com/sub").ok(), ..Options::default() };
    let client = Client::new(settings("http://localhost:5678/api/v1"));
    let instance = n8n_ops::Instance::new(client, options);
    let id = |url| instance.execution_id(url).map_err(|failure| failure.to_string());
    assert_eq!(id("http://127.0.0.1:5678/workflow/a/executions/17").as_deref(), Ok("17"));
    assert_eq!(id("https://n8n.example.com/sub/workflow/a/debug/17").as_deref(), Ok("17"));
    for other in [
        "https://staging.example.com/sub/workflow/a/executions/17",
        "https://n8n.example.com/workflow/a/executions/17",
        "http://localhost:5679/workflow/a/executions/17",
    ] {
        assert_has(id(other).unwrap_err(), "N8N_EDITOR_URL");
    }
}

fn assert_portable(schema: &Value) {
    let keywords = schema.as_object().expect("no boolean schema");
    assert!(
        keywords.keys().all(|key| [
            "type",
            "description",
            "enum",
            "items",
            "properties",
            "required",
            "additionalProperties"
        ]
        .contains(&key.as_str())),
        "{schema}"
    );
    match schema["type"].as_str().expect("one type") {
        "array" => assert_portable(&schema["items"]),
        "object" => schema["properties"].as_object().expect("properties").values().for_each(assert_portable),
        _ => {}
    }
}

#[test]
fn the_tool_list_is_small_and_portable() {
    let tools = Agent::with([""; 0]).server.tools();
    let listed = serde_json::to_value(&tools).unwrap();
    let tokens = json_view::count_tokens(&listed.to_string());
    println!("tools/list: {} tools, {tokens} tokens", tools.len());
    assert!(tokens <= 4750);
    assert_eq!(tools.iter().map(|tool| &tool.name).collect::<std::collections::HashSet<_>>().len(), tools.len());
    for tool in listed.as_array().unwrap() {
        assert_portable(&tool["inputSchema"]);
        assert!(
            tool["inputSchema"]["additionalProperties"].is_null() && tool["annotations"]["readOnlyHint"].is_boolean()
        );
    }
    insta::assert_snapshot!(listed.as_array().unwrap().iter().map(Value::to_string).collect::<Vec<_>>().join("\n"));
}

#[tokio::test]
async fn a_raised_limit_is_passed_on_to_the_client() {
    let limit_of_first_tool = |client_limit: usize| {
        let options = mcp_tools::Options { ceiling: json_view::Budget::for_client(client_limit), ..Default::default() };
        let instance = n8n_ops::Instance::new(Client::recorded(Default::default()), Options::default());
        let agent = Agent { server: mcp_tools::Server::new(instance, &options), ..Agent::with([""; 0]) };
        json!(agent.server.tools())[0]["_meta"]["anthropic/maxResultSizeChars"].take()
    };
    assert_eq!([limit_of_first_tool(25_000), limit_of_first_tool(100_000)], [json!(null), json!(160_000)]);
}
