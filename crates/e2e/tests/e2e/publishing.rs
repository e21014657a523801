//! What reaches production, and when.

use anyhow::{Result, ensure};
use json_view::count_tokens;
use serde_json::{Value, json};

use super::workflows::{content, fix};
use super::{Lab, has, same};
use e2e::lab::scenarios::execute;

pub(crate) async fn proves_a_fix_before_it_goes_live(lab: &mut Lab) -> Result<()> {
    prove_a_fix(lab, "fix-me").await
}

/// The whole exchange, on a new workflow whose webhook is at `path`.
pub(crate) async fn prove_a_fix(lab: &mut Lab, path: &str) -> Result<()> {
    let (id, has_drafts) = (lab.copy_of("http-fails-on-item", path).await?, lab.n8n.is_v2());
    let failed = execute(&lab.n8n, &id, path).await?;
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
        "Create shipment may have acted on 44 items",
    )?;
    let retry =
        call("retry_execution", json!({"id": failed, "useDraft": true, "repeatItems": true})).await?["data"].take();
    same(
        &json!([retry["status"], retry["ran"]["versionId"], retry["ran"]["editedButNotReached"]]),
        json!(["success", saved["versionId"], ["Fetch orders"]]),
    )?;
    if has_drafts {
        same(&lab.n8n.get(&format!("/executions/{}", execute(&lab.n8n, &id, path).await?)).await?["status"], "error")?;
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
    has(lab.agent.refusal("retry_execution", json!({"id": failed})).await?, "has already done the job with success")
}

pub(crate) async fn protects_production(lab: &mut Lab) -> Result<()> {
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

pub(crate) async fn archives_before_it_deletes(lab: &mut Lab) -> Result<()> {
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

pub(crate) async fn protects_sub_workflows(lab: &mut Lab) -> Result<()> {
    let node = |name: &str, kind: &str, parameters: Value| json!({"name": name, "type": format!("n8n-nodes-base.{kind}"), "typeVersion": 1, "parameters": parameters});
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
