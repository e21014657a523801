//! A rehearsal's copy has no effect, holds no secret, and does not stay.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use e2e::lab::instance::{ENVIRONMENT_SECRET, text};
use e2e::lab::wait_for;
use reqwest::Method;
use rmcp::model::{CallToolRequest, CallToolRequestParams, ClientRequest};
use rmcp::service::PeerRequestOptions;
use serde_json::{Value, json};

use super::build::{chain, entry, hook, items, node, setting, with};
use super::rehearsals::set;
use super::{Lab, Session, has, mcp, same};

const TOKEN: &str = "PLANTED-r3h34rs4l-t0k3n";

impl Lab {
    /// The copies that n8n has now.
    async fn copies(&self) -> Result<Vec<Value>> {
        let all = self.n8n.get("/workflows?limit=250&name=n8n-mcp%20rehearsal").await?["data"].take();
        let is_copy = |workflow: &&Value| workflow["nodes"].to_string().contains("n8n-mcp-rehearsal-");
        Ok(all.as_array().context("a list")?.iter().filter(is_copy).cloned().collect())
    }

    async fn until_copies(&self, are_there: bool) -> Result<()> {
        wait_for("copies to come or go", 30, async || (self.copies().await.ok()?.is_empty() != are_there).then_some(()))
            .await
    }

    /// A workflow with a dozen runs, whose rehearsal takes a while.
    async fn busy(&self, path: &str) -> Result<String> {
        let id = self.publish(&chain(path, &[hook(path), items(3), self.post("Book", path)])).await?;
        self.call_with(&id, path, vec![json!({}); 12]).await?;
        Ok(id)
    }
}

async fn signal(agent: &Session, name: &str) -> Result<()> {
    let pid = agent.pid.context("a process")?;
    ensure!(tokio::process::Command::new("sh").args(["-c", &format!("kill -{name} {pid}")]).status().await?.success());
    Ok(())
}

pub(crate) async fn no_way_to_an_effect_is_open(lab: &mut Lab) -> Result<()> {
    let url = format!("{}/effect", lab.counter.url);
    let on_error = chain("on error", &[node("Error", "errorTrigger", 1.0, json!({})), lab.post("Alert", "effect")]);
    let (on_error, child) =
        (lab.save(&on_error).await?, lab.publish(&chain("child", &[entry(), lab.post("Act", "effect")])).await?);
    if lab.n8n.is_v2() {
        lab.n8n.post(&format!("/workflows/{on_error}/activate"), &json!({})).await?;
    }
    let every_second = json!({"rule": {"interval": [{"field": "seconds", "secondsInterval": 1}]}});
    let fails = node("Try", "code", 2.0, json!({"jsCode": "throw new Error('no')"}));
    let mut workflow = chain("effects", &[hook("effects"), fails]);
    workflow["settings"]["errorWorkflow"] = on_error.into();
    for trigger in [node("Every", "scheduleTrigger", 1.2, every_second), node("Error", "errorTrigger", 1.0, json!({}))]
    {
        workflow["connections"][text(&trigger["name"])?] =
            json!({"main": [[{"node": "Alert", "type": "main", "index": 0}]]});
        workflow["nodes"].as_array_mut().context("nodes")?.push(trigger);
    }
    workflow["nodes"].as_array_mut().context("nodes")?.push(lab.post("Alert", "effect"));
    let id = lab.save(&workflow).await?;
    let rehearse = async |operations: Value| {
        lab.agent.data("rehearse_workflow", json!({"id": id, "input": {"a": 1}, "operations": operations})).await
    };
    has(rehearse(json!([])).await?["failure"].take(), "Try")?;

    for call in [
        "await helpers.httpRequest({url})",
        "await this.helpers.httpRequest({url})",
        "await this.helpers.request(url)",
        "await this['help' + 'ers'].httpRequest({url})",
        "await globalThis['help' + 'ers'].httpRequest({url})",
        "await eval('helpers').httpRequest({url})",
        "await (() => {}).constructor('return helpers')().httpRequest({url})",
        "await fetch(url)",
        "require('http').get(url)",
    ] {
        let code = format!("const url = '{url}'; {call}; return [{{json: {{}}}}]");
        let reply = rehearse(set("Try", "/parameters/jsCode", code)).await?;
        ensure!(reply["wouldSend"][0]["nodeName"] == "Try" && reply["notes"].is_array(), "{call} ran: {reply}");
    }
    let calling = lab.save(&chain("calling", &[hook("calling"), super::build::call(&child, "once")])).await?;
    has(lab.agent.text("rehearse_workflow", json!({"id": calling, "input": {"a": 1}})).await?, "Call would")?;

    tokio::time::sleep(Duration::from_secs(2)).await;
    same(&lab.counter.done("effect").into(), 0)?;
    same(&lab.copies().await?.len().into(), 0)
}

pub(crate) async fn no_secret_enters_a_copy(lab: &mut Lab) -> Result<()> {
    let credentials = lab.credential("httpHeaderAuth", json!({"name": "x-key", "value": "PLANTED-credential"})).await?;
    let mut book = with(lab.post("Book", "secret"), "credentials", credentials);
    book["parameters"]["authentication"] = "genericCredentialType".into();
    book["parameters"]["genericAuthType"] = "httpHeaderAuth".into();
    book["parameters"]["sendHeaders"] = true.into();
    book["parameters"]["headerParameters"] =
        json!({"parameters": [{"name": "Authorization", "value": "Bearer PLANTED-typed-1nt0-a-n0de"}]});
    let map = setting("Map", "n", "={{ $json.body.apiToken === $json.body.again.apiToken }}");
    let id = lab.publish(&chain("secret", &[hook("secret"), map, book])).await?;
    let execution =
        lab.call_with(&id, "secret", vec![json!({"apiToken": TOKEN, "again": {"apiToken": TOKEN}}); 12]).await?;

    let mut seen = String::new();
    let watch = async {
        loop {
            for copy in lab.copies().await.unwrap_or_default() {
                let runs = lab
                    .n8n
                    .get(&format!(
                        "/executions?includeData=true&workflowId={}",
                        copy["id"].as_str().unwrap_or_default()
                    ))
                    .await;
                seen += &format!("{copy}{}", runs.unwrap_or_default());
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    };
    let arguments =
        json!({"id": id, "recent": 12, "operations": set("Map", "/parameters/options", json!({"dotNotation": false}))});
    let reply =
        tokio::select! { reply = lab.agent.data("rehearse_workflow", arguments) => reply?, () = watch => Value::Null };
    same(&reply["verdict"], "unchanged")?;
    has(&seen, "apiToken")?;
    ensure!(!seen.contains("PLANTED") && !seen.contains("\"credentials\""), "a copy held a secret or a credential");

    let spelt = |secret: &str| secret.chars().take(8).map(String::from).collect::<Vec<_>>().join("_");
    for source in [
        "$json.body.apiToken",
        "$env.PARTNER_API_KEY",
        "$env['PARTNER' + '_API_KEY']",
        "$evaluateExpression('{' + '{ $env.PARTNER_API_KEY }' + '}')",
    ] {
        let question =
            json!({"id": execution, "nodeName": "Map", "expression": format!("{source}.split('').join('_')")});
        let (reply, _) = lab.agent.call("evaluate_expression", question).await?;
        let code = format!("const $json = $input.first().json; return [{{json: {{n: {source}.split('').join('_')}}}}]");
        let edit = json!([
            {"op": "addNode", "node": node("Spell", "code", 2.0, json!({"jsCode": code}))},
            {"op": "connect", "from": "Hook", "to": "Spell"},
            {"op": "connect", "from": "Spell", "to": "Book"},
        ]);
        let rehearsed = lab.agent.text("rehearse_workflow", json!({"id": id, "operations": edit})).await?;
        for secret in [TOKEN, ENVIRONMENT_SECRET] {
            ensure!(!format!("{reply}{rehearsed}").contains(&spelt(secret)), "{source}: {reply} {rehearsed}");
        }
    }
    Ok(())
}

pub(crate) async fn a_copy_goes_when_the_call_or_the_server_ends(lab: &mut Lab) -> Result<()> {
    let arguments = json!({"id": lab.busy("ending").await?, "recent": 12});
    let parameters =
        CallToolRequestParams::new("rehearse_workflow").with_arguments(serde_json::from_value(arguments.clone())?);
    let request = ClientRequest::CallToolRequest(CallToolRequest::new(parameters));
    let call = lab.agent.client.send_cancellable_request(request, PeerRequestOptions::no_options()).await?;
    lab.until_copies(true).await?;
    call.cancel(None).await?;
    lab.until_copies(false).await?;

    let agent = Session::stdio(lab.server()).await?;
    let stop = async {
        lab.until_copies(true).await?;
        signal(&agent, "TERM").await
    };
    tokio::join!(agent.call("rehearse_workflow", arguments.clone()), stop).1?;
    lab.until_copies(false).await?;

    let mut hurried = lab.server();
    hurried.env("N8N_REHEARSAL_SECONDS", "1");
    let slow = set(
        "Items",
        "/parameters/jsCode",
        "let x = 0; for (let i = 0; i < 3e8; i++) x += i % 7; return [{json: {n: x}}]",
    );
    let arguments = json!({"id": arguments["id"], "recent": 12, "operations": slow});
    has(Session::stdio(hurried).await?.call("rehearse_workflow", arguments).await?.0, "N8N_REHEARSAL_SECONDS")?;
    same(&lab.copies().await?.len().into(), 0)
}

pub(crate) async fn what_kills_leave_is_hidden_and_swept(lab: &mut Lab) -> Result<()> {
    const SECONDS: u64 = 4;
    let (id, mut random) = (lab.busy("killed").await?, fastrand::Rng::with_seed(17));
    let look_alike = chain("n8n-mcp rehearsal 0123abcd, expires 2020-01-01T00:00:00.000Z", &[hook("look-alike")]);
    let look_alike = lab.save(&look_alike).await?;
    let start = async |seconds: u64| {
        let mut command = lab.server();
        command.env("N8N_REHEARSAL_SECONDS", seconds.to_string());
        Session::stdio(command).await
    };
    let arguments = json!({"id": id, "recent": 3, "operations": set("Book", "/parameters/method", "PUT")});
    for _ in 0..20 {
        let (agent, moment) = (start(SECONDS).await?, Duration::from_millis(random.u64(..1500)));
        drop(tokio::time::timeout(moment, agent.call("rehearse_workflow", arguments.clone())).await);
        signal(&agent, "KILL").await?;
    }
    // One more, which is sure to leave a published copy with an execution.
    let (agent, earlier) = (start(SECONDS).await?, lab.copies().await?);
    let is_new = |copy: &Value| earlier.iter().all(|old| old["id"] != copy["id"]);
    let with_a_run = wait_for("a copy's execution", 30, async || {
        let newest = lab.copies().await.ok()?.into_iter().find(is_new)?;
        let runs =
            lab.n8n.get(&format!("/executions?includeData=true&workflowId={}", newest["id"].as_str()?)).await.ok()?;
        (newest["active"] == true && runs["data"][0]["data"]["resultData"]["runData"]["Items"].is_array())
            .then(|| (newest, runs["data"][0].clone()))
    });
    let call = agent.call("rehearse_workflow", json!({"id": id, "recent": 12}));
    let (copy, run) = tokio::select! { found = with_a_run => found?, _ = call => anyhow::bail!("it ended unseen") };
    signal(&agent, "KILL").await?;
    tokio::time::sleep(Duration::from_secs(SECONDS + 1)).await;

    let copy_id = text(&copy["id"])?;
    has(String::from_utf8(lab.server().arg("doctor").output().await?.stdout)?, &copy_id)?;
    for (tool, arguments) in [
        ("list_workflows", json!({"name": "rehearsal"})),
        ("list_executions", json!({})),
        ("summarize_failures", json!({})),
    ] {
        let reply = lab.agent.text(tool, arguments).await?;
        ensure!(!reply.contains(&copy_id), "{tool} shows a copy: {reply}");
    }

    // Its own tape, posted again after the expiry, gets no further than the gate.
    let runs = run["data"]["resultData"]["runData"].as_object().context("runs")?;
    let received =
        &runs.iter().find(|(name, _)| name.starts_with("Start")).context("a start")?.1[0]["data"]["main"][0][0]["json"];
    let path = text(&received["webhookUrl"])?.rsplit('/').next().context("a path")?.to_owned();
    lab.n8n.http.post(format!("{}/webhook/{path}", lab.n8n.url)).json(&received["body"]).send().await?;
    let late =
        lab.n8n.get(&format!("/executions?includeData=true&limit=1&workflowId={copy_id}")).await?["data"][0].take();
    ensure!(
        runs.contains_key("Items")
            && late["id"] != run["id"]
            && late["data"]["resultData"]["runData"]["Items"].is_null()
    );

    lab.agent.text("rehearse_workflow", json!({"id": id})).await?;
    same(&lab.copies().await?.len().into(), 0)?;
    lab.n8n.api(Method::DELETE, &format!("/workflows/{look_alike}"), None).await.map(drop)
}

pub(crate) async fn a_key_that_cannot_remove_a_copy_makes_none(lab: &mut Lab) -> Result<()> {
    let (id, _) = lab.run(&chain("narrow", &[hook("narrow"), items(1)])).await?;
    let all = lab.n8n.request(Method::GET, "/rest/api-keys/scopes", None).await?["data"].take();
    for scope in ["workflow:delete", "workflow:deactivate"] {
        let scopes: Value = all.as_array().context("scopes")?.iter().filter(|held| *held != scope).cloned().collect();
        let agent =
            Session::stdio(mcp::server(&lab.binary, &lab.n8n.url, &lab.n8n.new_key(scope, &scopes).await?)).await?;
        let (reply, is_error) = agent.call("rehearse_workflow", json!({"id": id})).await?;
        // An unlicensed 1.x does not enforce scopes.
        ensure!(is_error == lab.n8n.is_v2() && is_error == reply.contains("could not be removed again"), "{reply}");
        same(&lab.copies().await?.len().into(), 0)?;
    }
    Ok(())
}
