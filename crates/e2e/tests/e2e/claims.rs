//! Replies claim only what is true.

use std::time::Duration;

use anyhow::{Result, ensure};
use reqwest::Method;
use serde_json::{Value, json};

use super::build::{chain, hook, node, with};
use super::{Lab, has, same};
use e2e::lab::counter::Behaviour::{Down, Works};
use e2e::lab::instance::text;
use e2e::lab::scenarios::execute;
use e2e::lab::wait_for;
use e2e::mcp::Session;

fn stop(message: &str) -> Value {
    node("Stop", "stopAndError", 1.0, json!({"errorMessage": message}))
}

pub(crate) async fn a_schedule_is_checked_before_it_is_saved(lab: &mut Lab) -> Result<()> {
    let scheduled = |expression: &str| {
        let rule = json!({"rule": {"interval": [{"field": "cronExpression", "expression": expression}]}});
        let mut workflow = chain("Scheduled", &[node("Clock", "scheduleTrigger", 1.2, rule)]);
        workflow["active"] = true.into();
        workflow
    };
    has(lab.agent.refusal("create_workflow", scheduled("0 25 * * *")).await?, "so it would never run")?;
    let created: Value = serde_json::from_str(&lab.agent.text("create_workflow", scheduled("0 3 1 jan *")).await?)?;
    let id = text(&created["data"]["id"])?;
    let edit = |value| json!({"id": id, "publish": true, "operations": [{"op": "setParameter", "nodeName": "Clock", "path": "rule.interval[0].expression", "value": value}]});
    has(lab.agent.refusal("update_workflow", edit("0 9 L * ?")).await?, "so it would never run")?;
    for reply in [created.to_string(), lab.agent.text("update_workflow", edit("0 4 1 jan *")).await?] {
        same(&reply.contains("does not confirm that Clock started").into(), lab.n8n.is_v2())?;
    }
    Ok(())
}

pub(crate) async fn a_failure_belongs_to_the_window_in_which_it_ended(lab: &mut Lab) -> Result<()> {
    let wait = node("Wait", "wait", 1.1, json!({"resume": "webhook"}));
    let wait = with(wait, "webhookId", uuid::Uuid::new_v4().to_string());
    let address = node("Address", "code", 2.0, json!({"jsCode": "return [{json: {url: $execution.resumeUrl}}]"}));
    let id = lab.publish(&chain("Approval", &[hook("approval"), address, wait, stop("nobody approved")])).await?;
    let waiting = text(&lab.agent.data("run_workflow", json!({"id": id})).await?["id"])?;
    let stored = lab.n8n.get(&format!("/executions/{waiting}?includeData=true")).await?;
    let resume = reqwest::Url::parse(&text(
        &stored["data"]["resultData"]["runData"]["Address"][0]["data"]["main"][0][0]["json"]["url"],
    )?)?;
    tokio::time::sleep(Duration::from_secs(1)).await;
    let since = jiff::Timestamp::now().to_string();
    let path = format!("{}?{}", resume.path(), resume.query().unwrap_or_default());
    lab.n8n.request_text(Method::GET, &path, None).await?;
    wait_for("it to fail", 30, async || lab.latest_failure(&id).await.ok()).await?;
    has(lab.agent.text("summarize_failures", json!({"since": since})).await?, "nobody approved")?;
    same(&lab.agent.data("list_executions", json!({"since": since})).await?["executions"][0]["id"], waiting)
}

pub(crate) async fn a_drafts_success_is_not_productions(lab: &mut Lab) -> Result<()> {
    lab.counter.set("old-api", Down);
    let (id, failed) = lab.run(&chain("Sync", &[hook("sync"), lab.post("Send", "old-api")])).await?;
    let succeeded_since = async || {
        anyhow::Ok(
            lab.agent.data("summarize_failures", json!({"workflowId": id})).await?["groups"][0]["succeededSince"]
                .take(),
        )
    };
    let fix = json!({"op": "replaceText", "nodeName": "Send", "path": "url", "find": "old-api", "value": "new-api"});
    lab.edit(&id, fix, !lab.n8n.is_v2()).await?;
    same(&lab.agent.data("retry_execution", json!({"id": failed, "useDraft": true})).await?["status"], "success")?;
    same(&succeeded_since().await?, false)?;
    lab.counter.set("old-api", Works);
    execute(&lab.n8n, &id, "sync").await?;
    same(&succeeded_since().await?, true)
}

pub(crate) async fn an_unpublished_error_workflow_is_noticed(lab: &mut Lab) -> Result<()> {
    let handler =
        lab.save(&chain("Handler", &[node("Error", "errorTrigger", 1.0, json!({})), lab.post("Page", "page")])).await?;
    let mut workflow = chain("Watched", &[hook("watched"), stop("it broke")]);
    workflow["settings"]["errorWorkflow"] = handler.into();
    let (id, _) = lab.run(&workflow).await?;
    let paged = wait_for("the error workflow", 3, async || (lab.counter.done("page") > 0).then_some(())).await.is_ok();
    let report = lab.agent.text("validate_workflow", json!({"id": id})).await?;
    same(&json!([paged, report.contains("is not published")]), json!([!lab.n8n.is_v2(), lab.n8n.is_v2()]))
}

pub(crate) async fn the_editors_own_reply_is_explained(lab: &mut Lab) -> Result<()> {
    let (_, failed) = lab.run(&chain("Copied", &[hook("copied"), stop("Check digit of IBAN DE001 is wrong")])).await?;
    let reply = lab.n8n.request(Method::GET, &format!("/rest/executions/{failed}"), None).await?;
    let file = tempfile::NamedTempFile::new()?;
    for copied in [&reply, &reply["data"]] {
        // As PowerShell's `>` saves it.
        let bytes: Vec<u8> = format!("\u{feff}{copied:#}\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect();
        std::fs::write(&file, bytes)?;
        let output = lab.server().arg("explain").arg(file.path()).output().await?;
        has(
            String::from_utf8([output.stdout, output.stderr].concat())?,
            "Stop failed: Check digit of IBAN DE001 is wrong",
        )?;
    }
    Ok(())
}

pub(crate) async fn every_webhook_is_reached(lab: &mut Lab) -> Result<()> {
    let mut no_bots = hook("no-bots");
    no_bots["parameters"]["options"] = json!({"ignoreBots": true});
    let no_id = node("My Hook", "webhook", 1.0, json!({"httpMethod": "POST", "path": "no-id"}));
    let mut answers = hook("answers");
    answers["parameters"]["responseMode"] = "responseNode".into();
    let not_found =
        node("Respond", "respondToWebhook", 1.1, json!({"respondWith": "noData", "options": {"responseCode": 404}}));
    for (nodes, status) in [(vec![no_bots], 200), (vec![no_id], 200), (vec![answers, not_found], 404)] {
        let id = lab.publish(&chain("Reached", &nodes)).await?;
        let run = lab.agent.data("run_workflow", json!({"id": id})).await?;
        same(&json!([run["status"], run["ran"]["webhookStatus"]]), json!(["success", status]))?;
    }
    Ok(())
}

pub(crate) async fn a_workflow_that_answers_like_n8n_runs_once(lab: &mut Lab) -> Result<()> {
    let mut start = hook("gateway");
    start["parameters"]["responseMode"] = "responseNode".into();
    let body = json!({"code": 404, "message": "The requested webhook \"POST gateway\" is not registered."}).to_string();
    let relay = node(
        "Relay",
        "respondToWebhook",
        1.1,
        json!({"respondWith": "json", "responseBody": body, "options": {"responseCode": 404}}),
    );
    let mut workflow = chain("Gateway", &[start, lab.post("Forward", "gateway"), relay]);
    workflow["active"] = true.into();
    let id = lab.agent.data("create_workflow", workflow).await?["id"].take();
    let run = lab.agent.data("run_workflow", json!({"id": id})).await?;
    same(&json!([run["ran"]["webhookStatus"], lab.counter.done("gateway")]), json!([404, 1]))
}

/// It moves the instance's webhooks, so it comes last.
pub(crate) async fn webhooks_that_live_elsewhere_are_found(lab: &mut Lab) -> Result<()> {
    lab.n8n.restart_with("N8N_ENDPOINT_WEBHOOK", "hooks").await?;
    let mut told = lab.server();
    told.env("N8N_WEBHOOK_URL", format!("{}/hooks/", lab.n8n.url.replace("127.0.0.1", "localhost")));
    let told = Session::stdio(told).await?;
    for method in ["GET", "POST"] {
        let mut start = hook(&format!("moved-{method}"));
        start["parameters"]["httpMethod"] = method.into();
        let id = lab.publish(&chain("Moved", &[start, lab.post("Work", "moved")])).await?;
        has(lab.agent.refusal("run_workflow", json!({"id": id})).await?, "set N8N_WEBHOOK_URL")?;
        same(&told.data("run_workflow", json!({"id": id})).await?["status"], "success")?;
    }
    ensure!(lab.counter.done("moved") == 2);
    Ok(())
}
