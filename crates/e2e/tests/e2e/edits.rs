//! Edits change only what was named.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, ensure};
use axum::body::Bytes;
use axum::http::{HeaderMap, Method, Uri};
use serde_json::{Value, json};

use super::build::{call, chain, entry, hook, node, with};
use super::workflows::content;
use super::{Lab, has, same};
use e2e::lab::instance::text;
use e2e::lab::scenarios::execute;
use e2e::mcp::{self, Session};

fn step(name: &str) -> Value {
    node(name, "noOp", 1.0, json!({}))
}

fn rename(from: &str, to: &str) -> Value {
    json!({"op": "renameNode", "nodeName": from, "newName": to})
}

impl Lab {
    async fn set_active(&self, id: &str, active: bool) -> Result<Value> {
        self.agent.data("set_workflow_active", json!({"id": id, "active": active})).await
    }
}

pub(crate) async fn a_colleagues_save_is_not_overwritten(lab: &mut Lab) -> Result<()> {
    let mut theirs = chain("Shared", &[hook("shared-work"), step("Step")]);
    let (id, _) = lab.run(&theirs).await?;
    theirs["nodes"][1]["notes"] = "A colleague's work".into();
    let base = lab.stored(&id).await?["versionId"].take();

    // The colleague saves while our validation looks for the latest execution.
    let (http, n8n, has_saved) = (lab.n8n.http.clone(), lab.n8n.url.clone(), Arc::new(AtomicBool::new(false)));
    let save = format!("{n8n}/api/v1/workflows/{id}");
    let forward = move |method: Method, uri: Uri, headers: HeaderMap, body: Bytes| async move {
        if uri.path().ends_with("/executions") && !has_saved.swap(true, Ordering::SeqCst) {
            drop(http.put(save).headers(headers.clone()).json(&theirs).send().await);
        }
        match http.request(method, format!("{n8n}{uri}")).headers(headers).body(body).send().await {
            Ok(answer) => (answer.status(), answer.bytes().await.unwrap_or_default()),
            Err(_) => (axum::http::StatusCode::BAD_GATEWAY, Bytes::new()),
        }
    };
    let proxy = e2e::lab::serve(axum::Router::new().fallback(forward)).await?;
    let agent = Session::stdio(mcp::server(&lab.binary, &proxy, &lab.n8n.key)).await?;
    let reads_a_field = json!({"op": "setParameter", "nodeName": "Step", "path": "text", "value": "={{ $json.body }}"});
    let edit = json!({"id": id, "baseVersionId": base, "publish": true, "operations": [reads_a_field]});
    has(agent.refusal("update_workflow", edit).await?, "somebody else changed the workflow")?;
    same(&lab.stored(&id).await?["nodes"][1]["notes"], "A colleague's work")
}

pub(crate) async fn publishing_again_ships_no_waiting_draft(lab: &mut Lab) -> Result<()> {
    let (id, _) = lab.run(&chain("Paused", &[hook("paused"), step("Step")])).await?;
    let live = lab.stored(&id).await?["versionId"].take();
    lab.set_active(&id, false).await?;
    lab.set_active(&id, true).await?;
    if !lab.n8n.is_v2() {
        return Ok(());
    }
    lab.edit(&id, rename("Step", "Unfinished"), false).await?;
    lab.set_active(&id, false).await?;
    let later_process = Session::stdio(lab.server()).await?;
    for agent in [&lab.agent, &later_process] {
        has(agent.refusal("set_workflow_active", json!({"id": id, "active": true})).await?, "Unfinished")?;
        has(
            agent.refusal("update_workflow", json!({"id": id, "name": "Resumed", "publish": true})).await?,
            &text(&live)?,
        )?;
    }
    lab.agent.data("set_workflow_active", json!({"id": id, "active": true, "versionId": live})).await?;
    same(&lab.stored(&id).await?["activeVersion"]["nodes"][1]["name"], "Step")
}

pub(crate) async fn empty_and_ambiguous_arguments_lose_nothing(lab: &mut Lab) -> Result<()> {
    // As clients that quote everything, and write lists as objects, send it.
    let quoted = |name: &str, kind: &str, version: &str| json!({"name": name, "type": format!("n8n-nodes-base.{kind}"), "typeVersion": version, "parameters": "{}"});
    let nodes = json!({"0": quoted("If", "if", "2.2"), "1": quoted("A", "noOp", "1"), "2": quoted("B", "noOp", "1")});
    let mut workflow = json!({"name": "Branches", "nodes": nodes, "settings": {"timezone": "Asia/Tokyo"}, "tags": ["mine"],
        "connections": {"If": {"main": [{"node": "A"}, {"node": "B"}]}}});
    has(lab.agent.refusal("create_workflow", workflow.clone()).await?, "flat list")?;
    workflow["connections"]["If"]["main"] = json!({"0": [{"node": "A"}], "1": [{"node": "B"}]});
    let id = text(&lab.agent.data("create_workflow", workflow).await?["id"])?;
    let mut expected = content(&lab.stored(&id).await?);
    same(&json!([expected["settings"]["executionOrder"], expected["nodes"][0]["typeVersion"]]), json!(["v1", 2.2]))?;
    same(&expected["connections"]["If"]["main"][1][0]["node"], "B")?;

    let filled_in = json!({"id": id, "name": "Renamed", "nodes": [], "connections": {}, "settings": {}, "tags": [], "operations": []});
    lab.agent.data("update_workflow", filled_in).await?;
    expected["name"] = "Renamed".into();
    same(&content(&lab.stored(&id).await?), expected)?;
    lab.agent.data("update_workflow", json!({"id": id, "tags": []})).await?;
    same(&lab.stored(&id).await?["tags"], json!([]))?;

    let no_version = json!({"op": "addNode", "node": {"name": "Set", "type": "n8n-nodes-base.set"}});
    has(
        lab.agent.refusal("update_workflow", json!({"id": id, "operations": [no_version]})).await?,
        "has no typeVersion",
    )
}

pub(crate) async fn a_nodes_state_outlasts_its_rename(lab: &mut Lab) -> Result<()> {
    let code =
        "const state = $getWorkflowStaticData('node'); state.n = (state.n ?? 0) + 1; return [{json: {n: state.n}}]";
    let (id, _) =
        lab.run(&chain("Numbers", &[hook("numbers"), node("Count", "code", 2.0, json!({"jsCode": code}))])).await?;
    let first_version = lab.stored(&id).await?["versionId"].take();
    let edit = json!({"id": id, "publish": true, "operations": [rename("Count", "Next number")]});
    has(lab.agent.refusal("update_workflow", edit.clone()).await?, "a rename would reset it")?;
    lab.set_active(&id, false).await?;
    has(lab.agent.text("update_workflow", edit).await?, "moves to its new name")?;
    let next = json!({"id": execute(&lab.n8n, &id, "numbers").await?, "nodeName": "Next number"});
    same(&lab.agent.data("get_execution_by_node", next).await?["output"]["items"][0]["n"], 2)?;

    // A rename can also come in with another version.
    let roll_back = json!({"id": id, "active": true, "versionId": first_version});
    has(lab.agent.refusal("set_workflow_active", roll_back).await?, "would start without what it remembers")?;

    // A schedule that has not counted anything may be renamed while it is live.
    let daily = node("Daily", "scheduleTrigger", 1.2, json!({"rule": {"interval": [{"triggerAtHour": 3}]}}));
    let id = lab.publish(&chain("Nightly", &[daily, step("Step")])).await?;
    tokio::time::sleep(std::time::Duration::from_secs(1)).await;
    lab.edit(&id, rename("Daily", "At three"), true).await?;
    lab.set_active(&id, false).await.map(drop)
}

pub(crate) async fn every_kind_of_caller_is_found(lab: &mut Lab) -> Result<()> {
    let retriever = |id: &str| {
        let parameters = json!({"workflowId": {"__rl": true, "mode": "id", "value": id}});
        node("Retriever", "@n8n/n8n-nodes-langchain.retrieverWorkflow", 1.1, parameters)
    };
    for kind in ["equals", "picked", "retriever", "two-up"] {
        let id = lab.publish(&chain(kind, &[entry(), step("Step")])).await?;
        let caller = match kind {
            "equals" => call(&format!("={id}"), "once"),
            "picked" => call(&format!("={{{{ $json.id ?? '{id}' }}}}"), "once"),
            "retriever" => retriever(&id),
            _ => call(&lab.publish(&chain("Between", &[entry(), call(&id, "once")])).await?, "once"),
        };
        let name = format!("Calls {kind}");
        let mut workflow = chain(&name, &[hook(kind), caller]);
        workflow["connections"] = json!({});
        lab.publish(&workflow).await?;
        if lab.n8n.is_v2() {
            lab.set_active(&id, false).await?;
        } else {
            let edit = json!({"id": id, "operations": [rename("Step", "Other")]});
            has(lab.agent.refusal("update_workflow", edit).await?, &name)?;
        }
        let named = if kind == "two-up" && lab.n8n.is_v2() { "Between" } else { &name };
        has(lab.agent.refusal("delete_workflow", json!({"id": id, "permanent": true})).await?, named)?;
    }
    Ok(())
}

pub(crate) async fn groups_and_settings_are_as_n8n_has_them(lab: &mut Lab) -> Result<()> {
    let nodes = [hook("grouped"), step("A"), step("B"), step("C"), step("D")];
    let mut workflow = chain("Grouped", &nodes);
    if lab.n8n.is_v2() {
        workflow = with(
            workflow,
            "nodeGroups",
            json!([{"id": "g", "name": "Middle", "nodeIds": [nodes[1]["id"], nodes[2]["id"], nodes[3]["id"]]}]),
        );
    }
    let id = lab.save(&workflow).await?;
    for dry_run in [true, false] {
        let reply = lab
            .agent
            .data("update_workflow", json!({"id": id, "settings": {"binaryMode": "combined"}, "dryRun": dry_run}))
            .await?;
        same(&json!([reply["saved"], reply["diff"]]), json!([false, []]))?;
        has(&reply["notes"], "binaryMode")?;
    }
    if !lab.n8n.is_v2() {
        return Ok(());
    }
    let insert = |from, to, name| json!({"op": "insertBetween", "from": from, "to": to, "node": {"name": name, "type": "n8n-nodes-base.noOp"}});
    has(&lab.edit(&id, insert("A", "B", "Inside"), false).await?["notes"], "Inside is now in the node group")?;
    lab.edit(&id, insert("C", "D", "After"), false).await?;
    let link = |from, to| json!({"op": "connect", "from": from, "to": to});
    let anew = [
        json!({"op": "removeNode", "nodeName": "C"}),
        json!({"op": "addNode", "node": step("C")}),
        link("B", "C"),
        link("C", "After"),
    ];
    lab.agent.data("update_workflow", json!({"id": id, "operations": anew})).await?;
    let members = lab.stored(&id).await?["nodeGroups"][0]["nodeIds"].take();
    ensure!(members.as_array().map(Vec::len) == Some(4), "{members}");
    for (operation, why) in [
        (json!({"op": "connect", "from": "Hook", "to": "B"}), "be entered at more than one node"),
        (json!({"op": "connect", "from": "B", "to": "D"}), "be left at more than one node"),
        (json!({"op": "removeNode", "nodeName": "B"}), "fall into parts"),
    ] {
        has(
            lab.agent.refusal("update_workflow", json!({"id": id, "operations": [operation], "dryRun": true})).await?,
            why,
        )?;
    }
    Ok(())
}
