//! What is known about node types.
#![cfg(test)]

use n8n_model::Workflow;
use n8n_model::node_types::{CalledWorkflow, Effect, NodeConfig, OnFailure};
use serde_json::{Value, json};

/// `kind` is a core type, `ai:` and an AI type, or a whole type.
fn ask<T>(kind: &str, parameters: &Value, question: impl Fn(NodeConfig) -> T) -> T {
    let node_type = match kind.strip_prefix("ai:") {
        Some(name) => format!("@n8n/n8n-nodes-langchain.{name}"),
        None if kind.contains('.') => kind.to_owned(),
        None => format!("n8n-nodes-base.{kind}"),
    };
    let node = json!({"name": "N", "type": node_type, "typeVersion": 2, "parameters": parameters});
    let workflow = Workflow::read(json!({"nodes": [node]}).to_string()).unwrap();
    question(workflow.enabled_nodes().next().unwrap())
}

#[test]
fn a_node_acts_unless_it_is_known_not_to() {
    let sql = |query: &str| json!({"operation": "executeQuery", "query": query});
    for (kind, parameters, effect) in [
        ("set", json!({}), Effect::None),
        ("n8n-nodes-acme.set", json!({"operation": "get"}), Effect::Acts),
        ("aNodeOfNextYear", json!({}), Effect::Acts),
        ("httpRequest", json!({}), Effect::Reads),
        ("httpRequest", json!({"method": "POST"}), Effect::Acts),
        ("httpRequest", json!({"requestMethod": "DELETE"}), Effect::Acts),
        ("httpRequest", json!({"method": "={{ $json.method }}"}), Effect::Acts),
        ("httpRequestTool", json!({"method": "GET"}), Effect::Reads),
        ("slack", json!({"operation": "getAll"}), Effect::Reads),
        ("slack", json!({"operation": "post"}), Effect::Acts),
        ("mongoDb", json!({"operation": "findOneAndUpdate"}), Effect::Acts),
        ("code", json!({"jsCode": "return items.filter(item => item.json.required)"}), Effect::None),
        ("code", json!({"jsCode": "await this.helpers.httpRequest(o)"}), Effect::Acts),
        ("code", json!({"jsCode": "$getWorkflowStaticData('node').n++"}), Effect::Acts),
        ("code", json!({"language": "python", "pythonCode": "import json\nreturn []"}), Effect::None),
        ("code", json!({"language": "python", "pythonCode": "import json, urllib"}), Effect::Acts),
        ("postgres", sql("-- open ones\nSELECT count(*) FROM t WHERE s IN ('delete', {{ $json.s }});"), Effect::Reads),
        ("postgres", sql("SELECT charge_card($1)"), Effect::Acts),
        ("postgres", sql("WITH gone AS (DELETE FROM t RETURNING *) SELECT * FROM gone"), Effect::Acts),
        ("postgres", sql("SELECT 1; DROP TABLE t"), Effect::Acts),
        ("postgres", sql("={{ $json.sql }}"), Effect::Acts),
        ("removeDuplicates", json!({"operation": "removeItemsSeenInPreviousExecutions"}), Effect::Acts),
        ("executeCommand", json!({}), Effect::Acts),
        ("ai:lmChatOpenAi", json!({}), Effect::Reads),
        ("ai:retrieverWorkflow", json!({}), Effect::Acts),
        ("ai:vectorStorePinecone", json!({"mode": "insert"}), Effect::Acts),
        ("ai:mcpClientTool", json!({}), Effect::Acts),
    ] {
        assert_eq!(ask(kind, &parameters, |node| node.effect()), effect, "{kind} {parameters}");
    }
}

#[test]
fn a_node_that_is_not_known_may_have_sent_every_item() {
    for (kind, parameters, expected) in [
        ("postgres", json!({"operation": "insert"}), OnFailure::RollsBack),
        ("postgres", json!({"options": {"queryBatching": "independently"}}), OnFailure::Stops),
        ("postgres", json!({"query": "INSERT INTO t VALUES (1); COMMIT"}), OnFailure::Unknown),
        ("postgres", json!({"query": "begin; insert into t values ($1); end;"}), OnFailure::Unknown),
        ("postgres", json!({"query": "update t set a = case when b then 1 end"}), OnFailure::RollsBack),
        ("whatsApp", json!({}), OnFailure::MaySendAll),
        ("n8n-nodes-acme.slack", json!({}), OnFailure::Unknown),
    ] {
        assert_eq!(ask(kind, &parameters, |node| node.on_failure()), expected, "{kind} {parameters}");
    }
}

#[test]
fn a_called_workflow_is_found_however_it_is_written() {
    let stored = Some(CalledWorkflow::Stored("W7".into()));
    for (kind, id, expected) in [
        ("executeWorkflow", json!("W7"), stored.clone()),
        ("executeWorkflow", json!({"__rl": true, "value": "=W7"}), stored.clone()),
        ("ai:retrieverWorkflow", json!({"value": "W7"}), stored),
        ("ai:toolWorkflow", json!("={{ $workflow.id }}"), Some(CalledWorkflow::Itself)),
        ("ai:toolWorkflow", json!("={{ $json.id }}"), Some(CalledWorkflow::Computed)),
        ("n8n", json!("W7"), None),
    ] {
        assert_eq!(ask(kind, &json!({"workflowId": id}), |node| node.called_workflow()), expected, "{kind} {id}");
    }
}
