//! Reading, validating and editing workflows.

use anyhow::{Result, ensure};
use reqwest::Method;
use serde_json::{Value, json};

use super::{Lab, has, same};
use e2e::lab::instance::text;
use e2e::lab::scenarios::Stage;
use e2e::mcp::Session;

impl Lab {
    /// A published copy of a scenario, whose webhook is at `path`.
    pub async fn copy_of(&mut self, scenario: &str, path: &str) -> Result<String> {
        let mut stage = Stage::new(&mut self.n8n, &self.stub);
        let mut workflow = stage.definition(scenario, path).await?;
        workflow["name"] = path.into();
        stage.create(workflow).await
    }

    pub async fn stored(&self, id: &str) -> Result<Value> {
        self.n8n.get(&format!("/workflows/{id}")).await
    }

    pub async fn edit(&self, id: &str, operation: Value, publish: bool) -> Result<Value> {
        self.agent.data("update_workflow", json!({"id": id, "operations": [operation], "publish": publish})).await
    }

    pub async fn run_status(&self, id: &str) -> Result<Value> {
        Ok(self.agent.data("run_workflow", json!({"id": id})).await?["status"].take())
    }
}

pub(crate) fn fix() -> Value {
    json!({"op": "replaceText", "nodeName": "Create shipment", "path": "/parameters/url", "find": "&reject=ORD-10049", "value": ""})
}

/// What a save must leave alone.
pub(crate) fn content(workflow: &Value) -> Value {
    ["name", "nodes", "connections", "settings", "staticData", "pinData", "tags", "nodeGroups", "active", "description"]
        .iter()
        .map(|key| (*key, workflow[key].clone()))
        .collect()
}

/// A workflow's nodes as an agent reads them.
async fn nodes_as_read(agent: &Session, id: &str) -> Result<Vec<Value>> {
    let mut nodes = Vec::new();
    loop {
        let page = agent
            .data("get_workflow", json!({"id": id, "path": "/nodes", "offset": nodes.len(), "maxTokens": 10_000}))
            .await?;
        nodes.extend(page["value"].as_array().cloned().unwrap_or_default());
        if page["total"] == nodes.len() {
            return Ok(nodes);
        }
    }
}

pub(crate) async fn writing_back_alters_nothing_else(lab: &mut Lab) -> Result<()> {
    for scenario in
        ["secrets", "twelve-nodes", "agent-tool-fails", "wide", "japanese", "manual-pinned", "retry-on-fail"]
    {
        let mut stage = Stage::new(&mut lab.n8n, &lab.stub);
        let mut workflow = stage.definition(scenario, &format!("round-trip-{scenario}")).await?;
        workflow["name"] = format!("Round trip {scenario}").into();
        workflow["settings"] =
            json!({"executionOrder": "v1", "callerPolicy": "none", "availableInMCP": true, "timezone": "Asia/Tokyo"});
        workflow["staticData"] = json!({"global": {"lastId": 7}});
        if lab.n8n.is_v2() && scenario == "secrets" {
            workflow["nodeGroups"] = json!([{"id": "g1", "name": "Set-up", "nodeIds": [workflow["nodes"][1]["id"], workflow["nodes"][2]["id"]]}]);
        }
        let id = Stage::new(&mut lab.n8n, &lab.stub).create(workflow).await?;
        lab.agent.data("update_workflow", json!({"id": id, "tags": ["kept", "also kept"]})).await?;
        let before = lab.stored(&id).await?;
        let publish = before["active"] == true;
        let mut nodes = nodes_as_read(&lab.agent, &id).await?;
        let connections = lab
            .agent
            .data("get_workflow", json!({"id": id, "path": "/connections", "maxTokens": 10_000}))
            .await?["value"]
            .take();
        same(
            &lab.agent
                .data(
                    "update_workflow",
                    json!({"id": id, "nodes": nodes, "connections": connections, "settings": before["settings"]}),
                )
                .await?["saved"],
            false,
        )?;

        let mut expected = content(&before);
        (nodes[1]["notes"], expected["nodes"][1]["notes"]) = ("checked".into(), "checked".into());
        let reply = lab.agent.text("update_workflow", json!({"id": id, "nodes": nodes, "publish": publish})).await?;
        ensure!(!reply.contains("PLANTED"), "{reply}");
        same(&content(&lab.stored(&id).await?), expected.clone())?;
        let name = &nodes[1]["name"];
        lab.edit(&id, json!({"op": "renameNode", "nodeName": name, "newName": "It's \"new\""}), publish).await?;
        lab.edit(&id, json!({"op": "renameNode", "nodeName": "It's \"new\"", "newName": name}), publish).await?;
        same(&content(&lab.stored(&id).await?), expected)?;
    }
    let listed = lab
        .agent
        .data(
            "list_workflows",
            json!({"name": "round trip", "tags": "kept,also kept", "nodeType": "agent", "active": "true"}),
        )
        .await?;
    same(&json!([listed["workflows"][0]["name"], listed["workflows"][1]]), json!(["Round trip agent-tool-fails", null]))
}

pub(crate) async fn serialises_its_own_edits(lab: &mut Lab) -> Result<()> {
    let id =
        text(&lab.agent.data("create_workflow", json!({"name": "Busy", "nodes": [], "connections": {}})).await?["id"])?;
    let add = |n: usize| {
        lab.edit(
            &id,
            json!({"op": "addNode", "node": {"name": format!("Step {n}"), "type": "n8n-nodes-base.noOp"}}),
            false,
        )
    };
    futures::future::try_join_all((0..8).map(add)).await?;
    same(&lab.agent.data("get_workflow", json!({"id": "Busy"})).await?["total"], 8)
}

pub(crate) async fn takes_files_as_they_are(lab: &mut Lab) -> Result<()> {
    let directory = tempfile::tempdir()?;
    let mut server = lab.server();
    server.current_dir(directory.path());
    let agent = Session::stdio(server).await?;
    let mut reply =
        lab.stored(&text(&lab.agent.data("get_workflow", json!({"id": "Call partner"})).await?["id"])?).await?;
    (reply["name"], reply["settings"]["binaryMode"]) = ("From a file".into(), "separate".into());
    std::fs::write(directory.path().join("export.json"), format!("\u{feff}{reply:#}").replace('\n', "\r\n"))?;
    let id = text(&agent.data("create_workflow_from_file", json!({"filePath": "export.json"})).await?["id"])?;
    same(&lab.stored(&id).await?["nodes"], reply["nodes"].clone())?;
    reply["nodes"][2]["disabled"] = true.into();
    std::fs::write(
        directory.path().join("copy.json"),
        json!({"nodes": reply["nodes"], "connections": reply["connections"], "pinData": {}}).to_string(),
    )?;
    let replaced = agent
        .data("replace_workflow_from_file", json!({"id": id, "filePath": directory.path().join("copy.json")}))
        .await?;
    same(&replaced["diff"], json!([{"nodeName": "Partner API", "changed": {"/disabled": {"to": true}}}]))
}

pub(crate) async fn validates_against_the_instance(lab: &mut Lab) -> Result<()> {
    has(
        lab.agent.text("validate_workflow", json!({"id": "Paid orders to ledger"})).await?,
        "reads status, which no item of Fetch orders had",
    )?;
    has(lab.agent.text("validate_workflow", json!({"id": "Daily order report"})).await?, "No problems found")?;
    has(
        lab.agent.text("validate_workflow", json!({"id": "Uses a deleted credential"})).await?,
        if lab.n8n.is_v2() { "missingCredential" } else { "cannot list" },
    )?;
    let caller = json!({"nodes": [{"name": "Call", "type": "n8n-nodes-base.executeWorkflow", "parameters": {"workflowId": "noSuchWorkflow00"}}], "connections": {}, "settings": {"errorWorkflow": "noSuchWorkflow01"}});
    let problems = lab.agent.text("validate_workflow", json!({"workflow": caller})).await?;
    has(&problems, "missingSubWorkflow").and(has(&problems, "missingErrorWorkflow"))?;
    has(
        lab.agent.text("get_workflow_connections", json!({"id": "Support bot"})).await?,
        "track_parcel -ai_tool-> Support agent",
    )?;
    has(lab.agent.refusal("list_assets", json!({"kind": "variables"})).await?, "licence does not include")?;
    let (credentials, _) = lab.agent.call("list_assets", json!({"kind": "credentials"})).await?;
    has(
        &credentials,
        if lab.n8n.is_v2() { r#""name":"Local model","type":"openAiApi"}"# } else { "cannot list credentials" },
    )
}

pub(crate) async fn refuses_to_drop_a_stored_key(lab: &mut Lab) -> Result<()> {
    let node = json!({"id": "n1", "name": "Call", "type": "n8n-nodes-base.httpRequest", "typeVersion": 4.2, "position": [0, 0], "parameters": {}, "extendsCredential": "slackApi"});
    let workflow =
        json!({"name": "Made in the editor", "active": false, "nodes": [node], "connections": {}, "settings": {}});
    let id = text(&lab.n8n.request(Method::POST, "/rest/workflows", Some(&workflow)).await?["data"]["id"])?;
    has(lab.agent.refusal("update_workflow", json!({"id": id, "name": "Renamed"})).await?, "extendsCredential")?;
    same(&lab.stored(&id).await?["nodes"][0], node)
}
