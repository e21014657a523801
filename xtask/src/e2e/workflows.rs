//! Reading, editing, trying and publishing workflows.

use anyhow::{Result, ensure};
use json_view::count_tokens;
use reqwest::Method;
use serde_json::{Value, json};

use super::{Lab, has, same};
use crate::lab::instance::text;
use crate::lab::scenarios::{Run, Stage, call_webhook, execute};
use crate::mcp::Session;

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

    async fn edit(&self, id: &str, operation: Value, publish: bool) -> Result<Value> {
        self.agent.data("update_workflow", json!({"id": id, "operations": [operation], "publish": publish})).await
    }

    async fn run_status(&self, id: &str) -> Result<Value> {
        Ok(self.agent.data("run_workflow", json!({"id": id})).await?["status"].take())
    }
}

pub fn fix() -> Value {
    json!({"op": "replaceText", "nodeName": "Create shipment", "path": "/parameters/url", "find": "&reject=ORD-10049", "value": ""})
}

pub async fn proves_a_fix_before_it_goes_live(lab: &mut Lab) -> Result<()> {
    let (id, has_drafts) = (lab.copy_of("http-fails-on-item", "fix-me").await?, lab.n8n.is_v2());
    let failed = execute(&lab.n8n, &id, "fix-me").await?;
    let original = lab.stored(&id).await?["versionId"].take();
    let mut tokens = 0;
    let mut call = async |tool: &str, arguments: Value| {
        let (reply, _) = lab.agent.call(tool, arguments).await?;
        tokens += count_tokens(&reply);
        anyhow::Ok(serde_json::from_str::<Value>(&reply)?)
    };
    has(call("get_execution", json!({"id": failed})).await?, "postal code missing for ORD-10049")?;
    let base =
        call("get_workflow", json!({"id": id, "nodeName": "Create shipment"})).await?["data"]["versionId"].take();
    let untried =
        json!({"op": "setParameter", "nodeName": "Fetch orders", "path": "options.timeout", "valueJson": "9000"});
    let mut edit = json!({"id": id, "baseVersionId": base, "operations": [fix(), untried]});
    if !has_drafts {
        has(call("update_workflow", edit.clone()).await?, "no drafts")?;
        same(&lab.stored(&id).await?["versionId"], original.clone())?;
        edit["publish"] = true.into();
    }
    let saved = call("update_workflow", edit).await?["data"].take();
    same(&saved["live"], !has_drafts)?;
    has(
        call("retry_execution", json!({"id": failed, "useDraft": true})).await?,
        "may already have acted on 44 of its 45",
    )?;
    let retry =
        call("retry_execution", json!({"id": failed, "useDraft": true, "repeatItems": true})).await?["data"].take();
    same(
        &json!([retry["status"], retry["ran"]["versionId"], retry["ran"]["editedButNotReached"]]),
        json!(["success", saved["versionId"], ["Fetch orders"]]),
    )?;
    if has_drafts {
        same(
            &lab.n8n.get(&format!("/executions/{}", execute(&lab.n8n, &id, "fix-me").await?)).await?["status"],
            "error",
        )?;
        let published = call("set_workflow_active", saved["guidance"][0]["arguments"].clone()).await?["data"].take();
        same(&published["previousVersionId"], original.clone())?;
    }
    same(&lab.run_status(&id).await?, "success")?;
    same(
        &call("set_workflow_active", json!({"id": id, "active": true, "versionId": original})).await?["success"],
        true,
    )?;
    same(&lab.run_status(&id).await?, "error")?;
    println!("  the exchange read {tokens} tokens");
    ensure!(tokens < 4000);
    has(lab.agent.refusal("retry_execution", json!({"id": failed})).await?, "already retried it with success")
}

/// What a save must leave alone.
fn content(workflow: &Value) -> Value {
    ["name", "nodes", "connections", "settings", "staticData", "pinData", "tags", "nodeGroups", "active", "description"]
        .iter()
        .map(|key| (*key, workflow[key].clone()))
        .collect()
}

/// A workflow's nodes as an agent reads them.
pub async fn nodes_as_read(agent: &Session, id: &str) -> Result<Vec<Value>> {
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

pub async fn writing_back_alters_nothing_else(lab: &mut Lab) -> Result<()> {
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

pub async fn protects_production(lab: &mut Lab) -> Result<()> {
    let id = lab.copy_of("http-fails-on-item", "protected").await?;
    let before = lab.stored(&id).await?;
    let refused = async |arguments: Value, why: &str| {
        let mut arguments = arguments;
        arguments["id"] = id.as_str().into();
        has(lab.agent.refusal("update_workflow", arguments).await?, why)
    };
    refused(json!({"settings": {"executionOrder": "v0"}}), r#"{"from":"v1","to":"v0"}"#).await?;
    refused(json!({"operations": [fix()], "baseVersionId": "an-old-one", "publish": true}), "stale").await?;
    refused(json!({"operations": [fix(), {"op": "removeNode", "nodeName": "Dnoe"}], "publish": true}), "did you mean")
        .await?;
    refused(json!({"connections": {"Webhook": {"main": [[{"node": "Gone"}]]}}, "publish": true}), "which is no node")
        .await?;
    has(
        lab.agent
            .text("update_workflow", json!({"id": id, "operations": [fix()], "dryRun": true, "publish": true}))
            .await?,
        "nothing saved",
    )?;
    has(lab.agent.refusal("delete_workflow", json!({"id": id, "permanent": true})).await?, "is published")?;
    same(&content(&lab.stored(&id).await?), content(&before))?;

    let unknown = json!({"op": "insertBetween", "from": "Webhook", "to": "Fetch orders", "node": {"name": "Odd", "type": "n8n-nodes-base.noSuchThing", "typeVersion": 1}});
    refused(
        json!({"operations": [unknown], "publish": true}),
        if lab.n8n.is_v2() { "the live version is unchanged" } else { "was restored and is live again" },
    )
    .await?;
    same(&lab.stored(&id).await?["activeVersion"]["nodes"], before["nodes"].clone())?;
    same(&lab.run_status(&id).await?, "error")?;
    if lab.n8n.is_v2() {
        // The broken draft is still there, like a colleague's unfinished work.
        refused(json!({"operations": [fix()], "publish": true}), r#"{"nodeName":"Odd","added":"noSuchThing"}"#).await?;
        has(
            lab.agent.refusal("set_workflow_active", json!({"id": id, "active": true})).await?,
            "differs from the live version",
        )?;
        same(&lab.agent.data("get_workflow_history", json!({"id": id})).await?["versions"][1]["live"], true)?;
        lab.edit(&id, json!({"op": "restoreVersion", "versionId": before["versionId"]}), false).await?;
    }
    same(
        &lab.agent.data("get_workflow_history", json!({"id": id, "versionId": before["versionId"]})).await?["diff"],
        json!([]),
    )
}

pub async fn serialises_its_own_edits(lab: &mut Lab) -> Result<()> {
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

fn echo(name: &str, webhook: Value, middle: Value) -> Value {
    let echo = json!({"name": "Echo", "type": "n8n-nodes-base.code", "typeVersion": 2, "parameters": {"jsCode": "const call = $('Hook').first().json; throw new Error('caller ' + (call.body.who ?? call.query.who))"}});
    json!({"name": name, "active": true, "nodes": [{"name": "Hook", "type": "n8n-nodes-base.webhook", "typeVersion": 2, "parameters": webhook}, middle, echo],
        "connections": {"Hook": {"main": [[{"node": "Middle"}]]}, "Middle": {"main": [[{"node": "Echo"}]]}}})
}

pub async fn runs_and_gets_its_own_execution(lab: &mut Lab) -> Result<()> {
    let pass = json!({"name": "Middle", "type": "n8n-nodes-base.noOp", "typeVersion": 1});
    for (name, webhook) in [
        ("By post", json!({"httpMethod": "POST", "path": "shared"})),
        ("By get", json!({"path": "people/:who", "responseMode": "lastNode"})),
        ("No path", json!({})),
    ] {
        lab.agent.data("create_workflow", echo(name, webhook, pass.clone())).await?;
        let run = async |n: usize| {
            has(
                lab.agent.text("run_workflow", json!({"id": name, "input": {"who": format!("number{n}")}})).await?,
                &format!("caller number{n}"),
            )
        };
        let stranger = Run { body: Some(json!({"who": "stranger"})), ..Run::default() };
        tokio::try_join!(
            futures::future::try_join_all((0..4).map(run)),
            futures::future::try_join_all((0..4).map(|_| call_webhook(&lab.n8n, "shared", &stranger)))
        )?;
    }
    let wait = json!({"name": "Middle", "type": "n8n-nodes-base.wait", "typeVersion": 1.1, "parameters": {"resume": "webhook"}});
    lab.agent.data("create_workflow", echo("Waits", json!({}), wait)).await?;
    let waiting = lab.agent.data("run_workflow", json!({"id": "Waits"})).await?;
    same(&waiting["status"], "waiting")?;
    let stop = json!({"id": waiting["id"]});
    match lab.n8n.is_v2() {
        true => same(&lab.agent.data("stop_execution", stop.clone()).await?["status"], "canceled")?,
        false => has(lab.agent.refusal("stop_execution", stop.clone()).await?, "cannot stop executions")?,
    }
    lab.agent.data("delete_execution", stop.clone()).await?;
    has(lab.agent.refusal("get_execution", stop).await?, "deleted or pruned")?;
    lab.agent.data("set_workflow_active", json!({"id": "Waits", "active": false})).await?;
    has(lab.agent.refusal("run_workflow", json!({"id": "Waits"})).await?, "is not published")
}

pub async fn archives_before_it_deletes(lab: &mut Lab) -> Result<()> {
    let id = lab.copy_of("drift", "short-lived").await?;
    lab.agent.data("set_workflow_active", json!({"id": id, "active": false})).await?;
    has(lab.agent.refusal("delete_workflow", json!({"id": "short-lived"})).await?, "only an id")?;
    if lab.n8n.is_v2() {
        lab.agent.data("delete_workflow", json!({"id": id})).await?;
        same(&lab.stored(&id).await?["isArchived"], true)?;
        lab.agent.data("set_workflow_active", json!({"id": id, "active": false})).await?;
    } else {
        has(lab.agent.refusal("delete_workflow", json!({"id": id})).await?, "also deletes all its executions")?;
    }
    same(&lab.stored(&id).await?["isArchived"], false)?;
    lab.agent.data("delete_workflow", json!({"id": id, "permanent": true})).await?;
    ensure!(lab.stored(&id).await.is_err());
    Ok(())
}

pub async fn takes_files_as_they_are(lab: &mut Lab) -> Result<()> {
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

pub async fn validates_against_the_instance(lab: &mut Lab) -> Result<()> {
    has(
        lab.agent.text("validate_workflow", json!({"id": "Paid orders to ledger"})).await?,
        "reads status, which no item of Fetch orders had",
    )?;
    has(lab.agent.text("validate_workflow", json!({"id": "Daily order report"})).await?, "No problems found")?;
    has(
        lab.agent.text("validate_workflow", json!({"id": "Uses a deleted credential"})).await?,
        if lab.n8n.is_v2() { "missingCredential" } else { "cannot list" },
    )?;
    let caller = json!({"nodes": [{"name": "Call", "type": "n8n-nodes-base.executeWorkflow", "parameters": {"workflowId": "noSuchWorkflow00"}}], "connections": {}});
    has(lab.agent.text("validate_workflow", json!({"workflow": caller})).await?, "missingSubWorkflow")?;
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

pub async fn refuses_to_drop_a_stored_key(lab: &mut Lab) -> Result<()> {
    let node = json!({"id": "n1", "name": "Call", "type": "n8n-nodes-base.httpRequest", "typeVersion": 4.2, "position": [0, 0], "parameters": {}, "extendsCredential": "slackApi"});
    let workflow =
        json!({"name": "Made in the editor", "active": false, "nodes": [node], "connections": {}, "settings": {}});
    let id = text(&lab.n8n.request(Method::POST, "/rest/workflows", Some(&workflow)).await?["data"]["id"])?;
    has(lab.agent.refusal("update_workflow", json!({"id": id, "name": "Renamed"})).await?, "extendsCredential")?;
    same(&lab.stored(&id).await?["nodes"][0], node)
}

pub async fn protects_sub_workflows(lab: &mut Lab) -> Result<()> {
    let node = |name: &str, kind: &str, parameters: Value| json!({"name": name, "type": format!("n8n-nodes-base.{kind}"), "parameters": parameters});
    let create = async |name: &str, first: Value, second: Value, active: bool| {
        let links = json!({"In": {"main": [[{"node": "Out"}]]}});
        let workflow = json!({"name": name, "nodes": [first, second], "connections": links, "active": active});
        anyhow::Ok(lab.agent.data("create_workflow", workflow).await?["id"].take())
    };
    let trigger = node("In", "executeWorkflowTrigger", json!({}));
    let id = create("Called", trigger, node("Out", "noOp", json!({})), lab.n8n.is_v2()).await?;
    let call = node("Out", "executeWorkflow", json!({"workflowId": id}));
    create("Caller", node("In", "webhook", json!({"path": "caller"})), call, true).await?;
    let mut edit = json!({"id": id, "operations": [{"op": "renameNode", "nodeName": "Out", "newName": "End"}]});
    if lab.n8n.is_v2() {
        same(&lab.agent.data("update_workflow", edit).await?["live"], false)?;
        let settings = json!({"id": id, "settings": {"timezone": "Asia/Tokyo"}, "publish": true});
        has(lab.agent.text("update_workflow", settings).await?, "the earlier draft is still not published")?;
        has(lab.agent.text("set_workflow_active", json!({"id": id, "active": false})).await?, "NOW FAIL in Caller")?;
    } else {
        has(lab.agent.refusal("update_workflow", edit.clone()).await?, "production calls this workflow, from Caller")?;
        edit["publish"] = true.into();
        same(&lab.agent.data("update_workflow", edit).await?["live"], true)?;
    }
    has(lab.agent.refusal("delete_workflow", json!({"id": id, "permanent": true})).await?, "from Caller")
}
