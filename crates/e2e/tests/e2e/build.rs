//! Small workflows that checks put on the instance through n8n's own API, and run.

use anyhow::Result;
use reqwest::Method;
use serde_json::{Value, json};

use super::Lab;
use e2e::lab::instance::text;
use e2e::lab::scenarios::execute;

pub(crate) fn node(name: &str, kind: &str, version: f64, parameters: Value) -> Value {
    let node_type = if kind.contains('.') { kind.to_owned() } else { format!("n8n-nodes-base.{kind}") };
    json!({"id": uuid::Uuid::new_v4().to_string(), "name": name, "type": node_type, "typeVersion": version, "position": [0, 0], "parameters": parameters})
}

pub(crate) fn with(mut node: Value, key: &str, value: impl Into<Value>) -> Value {
    node[key] = value.into();
    node
}

/// A Webhook node that takes a POST at `path`.
pub(crate) fn hook(path: &str) -> Value {
    with(
        node("Hook", "webhook", 2.0, json!({"httpMethod": "POST", "path": path})),
        "webhookId",
        uuid::Uuid::new_v4().to_string(),
    )
}

/// The first node of a sub-workflow.
pub(crate) fn entry() -> Value {
    node("In", "executeWorkflowTrigger", 1.0, json!({}))
}

/// A node that gives the items `{"n": 0}` and so on.
pub(crate) fn items(count: usize) -> Value {
    node(
        "Items",
        "code",
        2.0,
        json!({"jsCode": format!("return Array.from({{length: {count}}}, (_, n) => ({{json: {{n}}}}))")}),
    )
}

/// A node whose items have the one text field `field`.
pub(crate) fn setting(name: &str, field: &str, value: &str) -> Value {
    let assignment = json!({"id": field, "name": field, "type": "string", "value": value});
    node(name, "set", 3.4, json!({"assignments": {"assignments": [assignment]}, "options": {}}))
}

/// A node that calls the workflow `id`, in the mode `once` or `each`.
pub(crate) fn call(id: &str, mode: &str) -> Value {
    node("Call", "executeWorkflow", 1.1, json!({"mode": mode, "workflowId": {"__rl": true, "mode": "id", "value": id}}))
}

/// A workflow in which each node feeds the next.
pub(crate) fn chain(name: &str, nodes: &[Value]) -> Value {
    let link = |pair: &[Value]| {
        let target = json!({"main": [[{"node": pair[1]["name"], "type": "main", "index": 0}]]});
        (pair[0]["name"].as_str().unwrap_or_default().to_owned(), target)
    };
    json!({"name": name, "nodes": nodes, "connections": nodes.windows(2).map(link).collect::<Value>(), "settings": {"executionOrder": "v1"}})
}

impl Lab {
    /// A node that posts each item to the counter's `endpoint`.
    pub fn post(&self, name: &str, endpoint: &str) -> Value {
        let url = format!("={}/{endpoint}?n={{{{ $json.n }}}}", self.counter.url);
        node(name, "httpRequest", 4.2, json!({"method": "POST", "url": url, "options": {}}))
    }

    pub async fn save(&self, workflow: &Value) -> Result<String> {
        text(&self.n8n.post("/workflows", workflow).await?["id"])
    }

    /// Creates a workflow that production can run. 1.x runs a sub-workflow unpublished, and cannot publish one.
    pub async fn publish(&self, workflow: &Value) -> Result<String> {
        let id = self.save(workflow).await?;
        if self.n8n.is_v2() || workflow["nodes"][0]["name"] != "In" {
            self.n8n.post(&format!("/workflows/{id}/activate"), &json!({})).await?;
        }
        Ok(id)
    }

    /// Publishes a workflow that starts with [`hook`], calls it, and gives the workflow's and the execution's id.
    pub async fn run(&self, workflow: &Value) -> Result<(String, String)> {
        let id = self.publish(workflow).await?;
        let execution = execute(&self.n8n, &id, &text(&workflow["nodes"][0]["parameters"]["path"])?).await?;
        Ok((id, execution))
    }

    /// Makes a credential, and gives the `credentials` of a node that uses it.
    pub async fn credential(&self, kind: &str, data: Value) -> Result<Value> {
        let credential = json!({"name": kind, "type": kind, "data": data});
        let id = self.n8n.request(Method::POST, "/rest/credentials", Some(&credential)).await?["data"]["id"].take();
        Ok(json!({kind: {"id": id, "name": kind}}))
    }

    /// The id of a workflow's latest failed execution.
    pub async fn latest_failure(&self, workflow_id: &str) -> Result<String> {
        text(&self.n8n.get(&format!("/executions?status=error&workflowId={workflow_id}")).await?["data"][0]["id"])
    }
}
