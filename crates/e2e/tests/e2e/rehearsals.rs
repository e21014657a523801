//! Proving a fix on recorded data.

use anyhow::{Context, Result, ensure};
use e2e::lab::instance::text;
use e2e::lab::scenarios::{Run, call_webhook};
use e2e::lab::{stub, wait_for};
use e2e::replays::Replays;
use json_view::count_tokens;
use reqwest::Method;
use serde_json::{Value, json};

use super::build::{chain, hook, items, node, setting};
use super::{Lab, Session, has, same};

const FIRST_VALUE: &str = "/parameters/assignments/assignments/0/value";

pub(crate) fn set(node_name: &str, path: &str, value: impl Into<Value>) -> Value {
    json!([{"op": "setParameter", "nodeName": node_name, "path": path, "value": value.into()}])
}

pub(crate) async fn the_scenarios_replay_in_silence(lab: &mut Lab) -> Result<()> {
    // The scenario that is left running makes the last request.
    let is_last = |request: &String| request.ends_with("/slow?s=120");
    wait_for("the scenarios' last request", 30, async || stub::requests().pop().filter(is_last)).await?;
    let (requests, mut replays) = (stub::requests().len(), Replays::default());
    for (name, case) in &lab.cases {
        let status = lab.n8n.get(&format!("/executions/{}", case.id)).await?["status"].take();
        if status == "success" || status == "error" {
            replays.check(&lab.agent, name, &case.id).await?;
        }
    }
    ensure!(stub::requests().len() == requests, "the stub got {:?}", stub::requests().split_off(requests));
    println!("{replays}");
    // 1.x records no run of an Agent 3 whose tool fails. Its replay has the same error, but at the agent.
    let is_known = |miss: &String| !lab.n8n.is_v2() && miss.starts_with("agent-v3-tool-fails");
    ensure!(replays.tried > 40 && replays.misses.iter().all(is_known), "{replays}");
    Ok(())
}

impl Lab {
    /// Calls the webhook `path` of the workflow `id` with each of `bodies`, and gives the last execution's id.
    pub async fn call_with(&self, id: &str, path: &str, bodies: impl IntoIterator<Item = Value>) -> Result<String> {
        let mut latest = Value::Null;
        for body in bodies {
            call_webhook(&self.n8n, path, &Run { body: Some(body), ..Run::default() }).await?;
            latest = self.finished_after(id, &latest).await?;
        }
        text(&latest)
    }

    /// The id of the workflow's newest execution, once that is another than `before`, and has ended.
    async fn finished_after(&self, id: &str, before: &Value) -> Result<Value> {
        wait_for("its execution", 60, async || {
            let row = self.n8n.get(&format!("/executions?limit=1&workflowId={id}")).await.ok()?["data"][0].clone();
            (row["stoppedAt"].is_string() && row["status"] != "running" && row["id"] != *before)
                .then(|| row["id"].clone())
        })
        .await
    }

    /// A workflow that posts `n`, which Map makes with `expression`, with 20 good runs and then one on `odd`.
    async fn with_history(&self, path: &str, expression: &str, odd: Value) -> Result<(String, String)> {
        let workflow = chain(path, &[hook(path), setting("Map", "n", expression), self.post("Book", path)]);
        let id = self.publish(&workflow).await?;
        let good = (1..=20).map(|n| json!({"amount": n.to_string(), "zip": format!("100{n:02}")}));
        let execution = self.call_with(&id, path, good.chain([odd])).await?;
        Ok((id, execution))
    }
}

/// An agent's way from an execution to a published fix.
struct Repair<'l> {
    lab: &'l Lab,
    id: String,
    tokens: usize,
}

impl Repair<'_> {
    async fn call(&mut self, tool: &str, arguments: Value) -> Result<Value> {
        let reply = self.lab.agent.text(tool, arguments).await?;
        self.tokens += count_tokens(&reply);
        Ok(serde_json::from_str(&reply)?)
    }

    /// Diagnoses, rehearses, checks against earlier runs and publishes. Gives the first three replies.
    async fn run(
        lab: &Lab,
        (id, execution): (String, String),
        operations: Value,
        endpoint: &str,
    ) -> Result<[Value; 3]> {
        let (mut repair, sent) = (Repair { lab, id, tokens: 0 }, lab.counter.done(endpoint));
        let diagnosis = repair.call("get_execution", json!({"id": execution})).await?;
        let mut arguments = json!({"id": repair.id, "executionId": execution, "operations": operations});
        arguments["mocks"] = json!({"Book": [{"ok": true}]});
        let one = repair.call("rehearse_workflow", arguments.clone()).await?;
        arguments["recent"] = 21.into();
        let all = repair.call("rehearse_workflow", arguments).await?;
        let update = json!({"id": repair.id, "operations": operations, "publish": true});
        same(&repair.call("update_workflow", update).await?["data"]["live"], true)?;
        ensure!(repair.tokens < 3000, "it took {} tokens", repair.tokens);
        ensure!(lab.counter.done(endpoint) == sent, "something was sent");
        println!("{endpoint}: {} tokens", repair.tokens);
        Ok([diagnosis, one, all])
    }
}

pub(crate) async fn an_upstream_fault_is_fixed_and_a_bad_fix_is_caught(lab: &mut Lab) -> Result<()> {
    let path = "upstream";
    lab.counter.set(path, e2e::lab::counter::Behaviour::Refuses("n="));
    let (id, failed) = lab.with_history(path, "={{ $json.body.zip }}", json!({"address": {"zip": "20095"}})).await?;

    let bad = set("Map", FIRST_VALUE, "={{ $json.body.address?.zip ?? $json.body.zip.toNumber().toDateTime('x') }}");
    let caught = lab.agent.data("rehearse_workflow", json!({"id": id, "operations": bad, "recent": 21})).await?;
    same(&caught["verdict"], "broken")?;

    let fix = set("Map", FIRST_VALUE, "={{ $json.body.zip ?? $json.body.address.zip }}");
    let [diagnosis, one, all] = Repair::run(lab, (id.clone(), failed), fix, path).await?;
    same(&diagnosis["data"]["failure"]["origin"]["nodeName"], "Map")?;
    same(&one["data"]["verdict"], "fixed")?;
    same(&one["data"]["assumed"], json!(["Book"]))?;
    has(&one["data"]["wouldSend"], "n=20095")?;
    has(&all["message"], "fixes 1 failure; 20 good runs unchanged")?;

    // Its run opens like an execution here, and nowhere else.
    let node = json!({"id": one["data"]["id"], "nodeName": "Map"});
    has(lab.agent.text("get_execution_by_node", node.clone()).await?, "20095")?;
    has(lab.agent.text("trace_item", json!({"id": node["id"], "nodeName": "Map", "itemIndex": 0})).await?, "Hook")?;
    has(Session::stdio(lab.server()).await?.refusal("get_execution_by_node", node).await?, "rehearse_workflow again")
}

pub(crate) async fn a_green_wrong_run_is_fixed(lab: &mut Lab) -> Result<()> {
    let made = lab.with_history("green", "={{ 'EUR-' + Number($json.body.amount) }}", json!({"amount": "1,5"})).await?;
    let fix = set("Map", FIRST_VALUE, "={{ 'EUR-' + Number($json.body.amount.replace(',', '.')) }}");
    let [diagnosis, one, all] = Repair::run(lab, made, fix, "green").await?;
    has(&diagnosis["message"], "NaN")?;
    same(&one["data"]["verdict"], "changed")?;
    has(&one["data"]["wouldSend"], "EUR-1.5")?;
    has(&all["message"], "20 good runs unchanged")
}

pub(crate) async fn a_scheduled_workflow_is_fixed(lab: &mut Lab) -> Result<()> {
    let rule = json!({"rule": {"interval": [{"field": "hours", "hoursInterval": 12}]}});
    let fetch = node("Fetch", "httpRequest", 4.2, json!({"url": format!("{}/orders?n=2", lab.stub), "options": {}}));
    let map = setting("Map", "n", "={{ 'to ' + $json.customer }}");
    let workflow =
        chain("scheduled", &[node("Every", "scheduleTrigger", 1.2, rule), fetch, map, lab.post("Book", "scheduled")]);
    let (id, mut latest) = (lab.publish(&workflow).await?, Value::Null);
    let stored = lab.n8n.request(Method::GET, &format!("/rest/workflows/{id}"), None).await?["data"].take();
    for _ in 0..21 {
        let start = json!({"triggerToStartFrom": {"name": "Every"}, "workflowData": stored});
        lab.n8n.request(Method::POST, &format!("/rest/workflows/{id}/run"), Some(&start)).await?;
        latest = lab.finished_after(&id, &latest).await?;
    }
    let (fix, fetched) = (set("Map", FIRST_VALUE, "={{ 'to ' + $json.customer.city }}"), stub::requests().len());
    let [diagnosis, one, all] = Repair::run(lab, (id.clone(), text(&latest)?), fix, "scheduled").await?;
    has(&diagnosis["message"], "[object Object]")?;
    has(&one["data"]["wouldSend"], "Lisbon")?;
    same(&all["data"]["groups"][0]["count"], 21)?;
    ensure!(stub::requests().len() == fetched, "it fetched again");

    // It can fetch real data while it sends nothing.
    let sent = lab.counter.done("scheduled");
    has(lab.agent.text("run_workflow", json!({"id": id, "live": ["Fetch"]})).await?, "Fetch ran for real")?;
    ensure!((stub::requests().len(), lab.counter.done("scheduled")) == (fetched + 1, sent));
    lab.n8n.post(&format!("/workflows/{id}/deactivate"), &json!({})).await.map(drop)
}

pub(crate) async fn it_claims_only_what_it_checked(lab: &mut Lab) -> Result<()> {
    let stamp = setting("Stamp", "n", "={{ $now.toMillis() }}-{{ Math.random() }}-{{ $execution.id }}");
    let workflow = chain("honest", &[hook("honest"), stamp, lab.post("First", "honest"), lab.post("Second", "honest")]);
    let never_run = lab.save(&workflow).await?;
    let stopped = lab.agent.data("rehearse_workflow", json!({"id": never_run, "input": {"a": 1}})).await?;
    same(&stopped["verdict"], "stopped")?;
    same(&stopped["wouldSend"][0]["nodeName"], "First")?;
    let mocked = json!({"id": never_run, "input": {"a": 1}, "mocks": {"First": [{"n": "mocked"}]}});
    let mocked = lab.agent.data("rehearse_workflow", mocked).await?;
    same(&mocked["wouldSend"][1]["assumed"], true)?;
    has(&mocked["wouldSend"][1], "n=mocked")?;

    // Time and chance are no change.
    let (id, execution) = lab.run(&workflow).await?;
    let rename = json!([{"op": "renameNode", "nodeName": "Stamp", "newName": "Mark"}]);
    same(&lab.agent.data("rehearse_workflow", json!({"id": id, "operations": rename})).await?["verdict"], "unchanged")?;

    let question =
        json!({"id": execution, "nodeName": "Stamp", "expression": "{{ $json.webhookUrl.split('/').pop() }}"});
    has(lab.agent.text("evaluate_expression", question).await?, "honest")?;
    ensure!(lab.counter.done("honest") == 2, "something was sent");

    // What a workflow keeps between runs is not in an execution.
    let code =
        "const kept = $getWorkflowStaticData('global'); kept.n = (kept.n ?? 0) + 1; return [{json: {n: kept.n}}]";
    let counting = chain("counting", &[hook("counting"), node("Count", "code", 2.0, json!({"jsCode": code}))]);
    let id = lab.publish(&counting).await?;
    lab.call_with(&id, "counting", [json!({}), json!({})]).await?;
    let edit = set("Count", "/parameters/jsCode", code.replace("+ 1", "+ 2"));
    let reply = lab.agent.data("rehearse_workflow", json!({"id": id, "operations": edit})).await?;
    ensure!(reply["verdict"] != "unchanged" || reply["assumed"] == json!(["Count"]), "{reply}");
    Ok(())
}

pub(crate) async fn values_are_counted_and_too_much_is_refused(lab: &mut Lab) -> Result<()> {
    let (_, execution) = lab.run(&chain("values", &[hook("values"), items(5), lab.post("Book", "values")])).await?;
    let mut question = json!({"id": execution, "nodeName": "Book", "expression": "$json.n % 2 ? 'odd' : 'even'"});
    let values = lab.agent.data("evaluate_expression", question.clone()).await?["values"].take();
    same(&json!([values[0]["value"], values[0]["count"], values[1]["count"]]), json!(["even", 3, 2]))?;
    question["itemIndex"] = 3.into();
    same(&lab.agent.data("evaluate_expression", question).await?["value"], "odd")?;

    let code = "const kept = $getWorkflowStaticData('global'); return [{json: {text: 'many words '.repeat(1600000)}}]";
    let large = chain("large", &[hook("large"), node("Large", "code", 2.0, json!({"jsCode": code}))]);
    let (id, _) = lab.run(&large).await?;
    has(lab.agent.call("rehearse_workflow", json!({"id": id})).await?.0, " MB")
}

pub(crate) async fn the_command_tells_ci_what_happened(lab: &mut Lab) -> Result<()> {
    let workflow = |expression: &str| {
        let book = [lab.post("Book", "command"), lab.post("Tell", "command")];
        chain("command", &[&[hook("command"), setting("Map", "n", expression)][..], &book].concat())
    };
    let (id, _) = lab.run(&workflow("={{ 1 }}")).await?;
    let mut with_new_node = workflow("={{ 1 }}");
    with_new_node["nodes"][1] = lab.post("Map", "command");
    let mut failing = workflow("={{ 1 }}");
    failing["nodes"][1] = node("Map", "stopAndError", 1.0, json!({"errorMessage": "no"}));
    let folder = tempfile::tempdir()?;
    for (workflow, status, words) in
        [(workflow("={{ 2 - 1 }}"), 0, "unchanged"), (failing, 3, "breaks 1"), (with_new_node, 4, "not checked")]
    {
        let file = folder.path().join("workflow.json");
        std::fs::write(&file, workflow.to_string())?;
        let output = lab.server().args(["rehearse", &id]).arg(&file).args(["--recent", "5"]).output().await?;
        let said = String::from_utf8([output.stdout, output.stderr].concat())?;
        same(&output.status.code().context("a status")?.into(), status).context(said.clone())?;
        has(said, words)?;
    }
    ensure!(lab.counter.done("command") == 2, "something was sent");
    Ok(())
}
