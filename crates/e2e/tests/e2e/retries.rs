//! Retries act once. The counter behind n8n says what was really done.

use anyhow::Result;
use serde_json::{Value, json};

use super::build::{call, chain, entry, hook, items, node, with};
use super::{Lab, has, same};
use e2e::lab::counter::Behaviour::{Down, Refuses, Slow, Works};
use e2e::lab::databases::Postgres;
use e2e::lab::instance::text;
use e2e::lab::wait_for;
use e2e::mcp::Session;

impl Lab {
    /// Retries an execution, which must end with `status`, and gives the retry's id.
    async fn retry(&self, id: &str, status: &str) -> Result<String> {
        let retry = self.agent.data("retry_execution", json!({"id": id})).await?;
        same(&retry["status"], status)?;
        text(&retry["id"])
    }

    async fn refused_retry(&self, id: &str) -> Result<String> {
        self.agent.refusal("retry_execution", json!({"id": id})).await
    }

    #[track_caller]
    fn did(&self, endpoint: &str, times: usize) -> Result<()> {
        same(&self.counter.done(endpoint).into(), times)
    }
}

pub(crate) async fn an_earlier_retry_counts(lab: &mut Lab) -> Result<()> {
    let steps = [hook("order"), lab.post("Stock", "stock"), lab.post("Charge", "charge"), lab.post("Mail", "mail")];
    lab.counter.set("stock", Down);
    lab.counter.set("mail", Down);
    let (_, first) = lab.run(&chain("Order", &steps)).await?;
    lab.counter.set("stock", Works);
    let second = lab.retry(&first, "error").await?;
    let refusal = lab.refused_retry(&first).await?;
    has(&refusal, &format!("Charge acted on 1 item in execution {second}"))?;
    has(&refusal, &format!("the latest retry is execution {second}"))?;

    // That one failed at Mail, which has done nothing. Its own failed retry is no obstacle either.
    let third = lab.retry(&second, "error").await?;
    lab.counter.set("mail", Works);
    let fourth = lab.retry(&second, "success").await?;
    for id in [&first, &second, &third] {
        has(lab.refused_retry(id).await?, &format!("Mail acted on 1 item in execution {fourth}"))?;
    }
    lab.did("charge", 1).and(lab.did("mail", 1))?;
    lab.agent.data("retry_execution", json!({"id": first, "repeatItems": true})).await?;
    lab.did("charge", 2)
}

pub(crate) async fn a_sub_workflow_counts_with_its_retries(lab: &mut Lab) -> Result<()> {
    let steps = [entry(), lab.post("Book", "book"), lab.post("Confirm", "confirm")];
    let child = lab.publish(&chain("Booking", &steps)).await?;
    lab.counter.set("confirm", Down);
    let (_, starts_over) = lab.run(&chain("Trip", &[hook("trip"), call(&child, "once")])).await?;
    has(lab.refused_retry(&starts_over).await?, "Book of the sub-workflow Booking acted on 1 item")?;

    lab.counter.set("confirm", Works);
    lab.counter.set("book", Down);
    let (_, parent) = lab.run(&chain("Second trip", &[hook("second-trip"), call(&child, "once")])).await?;
    lab.counter.set("book", Works);
    let childs_retry = lab.retry(&lab.latest_failure(&child).await?, "success").await?;
    has(lab.refused_retry(&parent).await?, &format!("Booking acted on 1 item in execution {childs_retry}"))?;

    lab.counter.set("book", Refuses("n=2"));
    let (_, third_item) = lab.run(&chain("Group trip", &[hook("group-trip"), items(4), call(&child, "each")])).await?;
    has(lab.refused_retry(&third_item).await?, "Book of the sub-workflow Booking acted on 2 items")?;
    lab.did("book", 4)
}

pub(crate) async fn a_callers_retry_counts_for_its_child(lab: &mut Lab) -> Result<()> {
    let inner = lab.publish(&chain("Reserve", &[entry(), lab.post("Reserve", "reserve")])).await?;
    let middle = lab.publish(&chain("Middle", &[entry(), call(&inner, "once")])).await?;
    lab.counter.set("reserve", Down);
    let (_, top) = lab.run(&chain("Top", &[hook("top"), items(3), call(&middle, "each")])).await?;
    let grandchild = lab.latest_failure(&inner).await?;
    lab.counter.set("reserve", Works);
    // The call failed on its first item, so nothing has been done.
    lab.retry(&top, "success").await?;
    has(lab.refused_retry(&grandchild).await?, "Reserve acted on 1 item")?;
    lab.did("reserve", 3)
}

pub(crate) async fn a_success_that_n8n_does_not_keep_is_remembered(lab: &mut Lab) -> Result<()> {
    let mut workflow = chain("Pay", &[hook("pay"), lab.post("Pay", "pay")]);
    workflow["settings"]["saveDataSuccessExecution"] = "none".into();
    lab.counter.set("pay", Down);
    let (_, failed) = lab.run(&workflow).await?;
    lab.counter.set("pay", Works);
    let reply = lab.agent.text("retry_execution", json!({"id": failed})).await?;
    has(&reply, r#""status":"success""#).and(has(&reply, "n8n did not keep it"))?;
    let later_process = Session::stdio(lab.server()).await?;
    let refusal = later_process.refusal("retry_execution", json!({"id": failed})).await?;
    has(&refusal, "Pay may have acted in execution").and(has(&refusal, "another machine cannot be seen"))?;
    lab.did("pay", 1)
}

pub(crate) async fn parallel_calls_act_once(lab: &mut Lab) -> Result<()> {
    lab.counter.set("refund", Down);
    let (_, failed) = lab.run(&chain("Refund", &[hook("refund"), lab.post("Refund", "refund")])).await?;
    lab.counter.set("refund", Slow(1500));
    let other_process = Session::stdio(lab.server()).await?;
    let arguments = json!({"id": failed, "repeatItems": true});
    let calls = [&lab.agent, &lab.agent, &other_process].map(|agent| agent.call("retry_execution", arguments.clone()));
    let replies = futures::future::try_join_all(calls).await?;
    same(&replies.iter().filter(|(text, _)| text.contains("right now")).count().into(), 2)?;
    lab.did("refund", 1)?;

    // A caller that stopped waiting does not know that its retry is running.
    lab.counter.set("refund", Down);
    let (_, failed) = lab.run(&chain("Slow refund", &[hook("slow-refund"), lab.post("Refund", "refund")])).await?;
    lab.counter.set("refund", Slow(6000));
    let mut impatient = lab.server();
    impatient.env("N8N_TIMEOUT", "2");
    has(Session::stdio(impatient).await?.refusal("retry_execution", json!({"id": failed})).await?, "may have started")?;
    has(lab.refused_retry(&failed).await?, "whose status is running")?;
    lab.did("refund", 2)
}

pub(crate) async fn what_may_have_gone_out_counts(lab: &mut Lab) -> Result<()> {
    let mut times_out = lab.post("Transfer", "transfer");
    times_out["parameters"]["options"]["timeout"] = 300.into();
    lab.counter.set("transfer", Slow(2000));
    let (_, failed) = lab.run(&chain("Transfer", &[hook("transfer"), times_out])).await?;
    has(lab.refused_retry(&failed).await?, "Transfer may have acted on 1 item")?;
    lab.did("transfer", 1)?;

    // With Retry On Fail, the first try times out and the second is refused.
    let mut tries_again = with(with(lab.post("Payout", "payout"), "retryOnFail", true), "maxTries", 2);
    tries_again["parameters"]["options"]["timeout"] = 300.into();
    lab.counter.set("payout", Slow(2000));
    let refuse_next = async {
        wait_for("the first try", 30, async || (lab.counter.done("payout") > 0).then_some(())).await?;
        lab.counter.set("payout", Down);
        Ok(())
    };
    let workflow = chain("Payout", &[hook("payout"), tries_again]);
    let ((_, failed), ()) = tokio::try_join!(lab.run(&workflow), refuse_next)?;
    has(lab.refused_retry(&failed).await?, "Payout may have acted on 1 item")?;

    // The node for n8n's own API is a declarative one.
    let account =
        lab.credential("n8nApi", json!({"apiKey": "none", "baseUrl": format!("{}/remove", lab.counter.url)})).await?;
    let remove = json!({"resource": "execution", "operation": "delete", "executionId": "={{ $json.n + 1 }}", "requestOptions": {}});
    let remove = with(node("Remove", "n8n", 1.0, remove), "credentials", account);
    lab.counter.set("remove", Refuses("/1"));
    let (_, failed) = lab.run(&chain("Clean up", &[hook("clean-up"), items(5), remove])).await?;
    has(lab.refused_retry(&failed).await?, "Remove may have acted on 4 items")?;
    lab.did("remove", 4)
}

pub(crate) async fn an_agents_tools_count_where_they_run_again(lab: &mut Lab) -> Result<()> {
    let account = lab.credential("openAiApi", json!({"apiKey": "none", "url": format!("{}/v1", lab.stub)})).await?;
    for (version, endpoint) in [(2.2, "ticket-2"), (3.0, "ticket-3")] {
        let agent = node(
            "Agent",
            "@n8n/n8n-nodes-langchain.agent",
            version,
            json!({"promptType": "define", "text": "Help", "options": {}}),
        );
        let model =
            json!({"model": {"__rl": true, "mode": "id", "value": "fails-after-tool"}, "options": {"maxRetries": 0}});
        let model =
            with(node("Model", "@n8n/n8n-nodes-langchain.lmChatOpenAi", 1.2, model), "credentials", account.clone());
        let request = json!({"toolDescription": "Opens a ticket", "method": "POST", "url": format!("{}/{endpoint}", lab.counter.url)});
        let mut workflow = chain(endpoint, &[hook(endpoint), agent]);
        for (sub_node, kind) in
            [(model, "ai_languageModel"), (node("track_parcel", "httpRequestTool", 4.2, request), "ai_tool")]
        {
            workflow["connections"][text(&sub_node["name"])?] =
                json!({kind: [[{"node": "Agent", "type": kind, "index": 0}]]});
            workflow["nodes"].as_array_mut().into_iter().for_each(|nodes| nodes.push(sub_node.clone()));
        }
        let (_, failed) = lab.run(&workflow).await?;
        if version < 3.0 {
            has(lab.refused_retry(&failed).await?, "track_parcel acted on 1 item")?;
        } else {
            lab.retry(&failed, "error").await?;
        }
        lab.did(endpoint, 1)?;
    }
    Ok(())
}

pub(crate) async fn a_draft_that_would_not_be_tried_is_refused(lab: &mut Lab) -> Result<()> {
    lab.counter.set("invoice", Down);
    let steps = [hook("invoice"), items(1), lab.post("Send", "invoice"), node("Done", "noOp", 1.0, json!({}))];
    let (id, failed) = lab.run(&chain("Invoice", &steps)).await?;
    let failed_retry = lab.retry(&failed, "error").await?;
    lab.counter.set("invoice", Works);
    let refused = async |why: &str| {
        for id in [&failed, &failed_retry] {
            has(lab.agent.refusal("retry_execution", json!({"id": id, "useDraft": true})).await?, why)?;
        }
        anyhow::Ok(())
    };
    let edit = async |operation: Value| lab.edit(&id, operation, !lab.n8n.is_v2()).await;
    refused("the draft has no edit there or after it").await?;
    edit(json!({"op": "replaceText", "nodeName": "Items", "path": "jsCode", "find": "{n}", "value": "{n: 7}"})).await?;
    refused("not try the edit to Items").await?;
    edit(json!({"op": "removeNode", "nodeName": "Send"})).await?;
    refused("which the draft no longer has").await?;
    lab.did("invoice", 0)
}

pub(crate) async fn what_was_not_done_is_no_repeat(lab: &mut Lab) -> Result<()> {
    let postgres = Postgres::start().await?;
    postgres.query("CREATE TABLE rows (n int CONSTRAINT small CHECK (n < 3))").await?;
    let login = json!({"host": "127.0.0.1", "port": postgres.port, "database": "postgres", "user": "postgres", "password": "none"});
    let account = lab.credential("postgres", login).await?;
    let insert = |batching: &str| {
        let named = |name| json!({"__rl": true, "mode": "name", "value": name});
        let columns = json!({"mappingMode": "autoMapInputData", "value": {}});
        let parameters = json!({"schema": named("public"), "table": named("rows"), "columns": columns, "options": {"queryBatching": batching}});
        with(node("Insert", "postgres", 2.5, parameters), "credentials", account.clone())
    };
    let (_, rolled_back) = lab.run(&chain("All rows", &[hook("all-rows"), items(5), insert("single")])).await?;
    let (_, partly_done) = lab.run(&chain("Each row", &[hook("each-row"), items(5), insert("independently")])).await?;
    has(lab.refused_retry(&partly_done).await?, "Insert may have acted on")?;
    same(&postgres.query("SELECT count(*) FROM rows").await?.into(), "3")?;
    postgres.query("TRUNCATE rows; ALTER TABLE rows DROP CONSTRAINT small").await?;
    lab.retry(&rolled_back, "success").await?;
    same(&postgres.query("SELECT count(*) FROM rows").await?.into(), "5")?;

    let url = format!("http://127.0.0.1:{}/", e2e::lab::free_port()?);
    let closed = node("Post", "httpRequest", 4.2, json!({"method": "POST", "url": url}));
    let (_, not_connected) = lab.run(&chain("Closed", &[hook("closed"), items(3), closed])).await?;
    lab.retry(&not_connected, "error").await?;

    // Reading again does no harm, however many items there are.
    let mut read = lab.post("Look up", "look-up");
    read["parameters"]["method"] = "GET".into();
    lab.counter.set("look-up", Refuses("n=3"));
    let (_, failed) = lab.run(&chain("Look up", &[hook("look-up"), items(5), read])).await?;
    lab.counter.set("look-up", Works);
    lab.retry(&failed, "success").await.map(drop)
}

pub(crate) async fn a_call_that_failed_on_its_first_item_has_done_nothing(lab: &mut Lab) -> Result<()> {
    let mut child = chain("Label", &[entry(), lab.post("Print", "print")]);
    child["settings"]["saveDataSuccessExecution"] = "none".into();
    let child = lab.publish(&child).await?;
    // Items that are alike do not tell which one failed.
    let alike = node("Items", "code", 2.0, json!({"jsCode": "return [0, 0, 0].map(n => ({json: {n}}))"}));
    for (path, items) in [("labels", items(3)), ("same-labels", alike)] {
        lab.counter.set("print", Refuses("n=0"));
        let (_, failed) = lab.run(&chain(path, &[hook(path), items, call(&child, "each")])).await?;
        lab.counter.set("print", Works);
        lab.retry(&failed, "success").await?;
    }
    lab.counter.set("print", Refuses("n=2"));
    let (_, failed) = lab.run(&chain("Late label", &[hook("late-label"), items(4), call(&child, "each")])).await?;
    has(lab.refused_retry(&failed).await?, "Print may have acted in 2 sub-executions")?;
    lab.did("print", 8)
}

pub(crate) async fn a_caller_that_is_gone_still_counts(lab: &mut Lab) -> Result<()> {
    let child = lab.publish(&chain("Seat", &[entry(), lab.post("Seat", "seat")])).await?;
    lab.counter.set("seat", Down);
    let (_, parent) = lab.run(&chain("Flight", &[hook("flight"), call(&child, "once")])).await?;
    let failed_child = lab.latest_failure(&child).await?;
    lab.counter.set("seat", Works);
    lab.retry(&parent, "success").await?;
    lab.agent.data("delete_execution", json!({"id": parent})).await?;
    has(lab.refused_retry(&failed_child).await?, "Seat acted on 1 item")?;

    let mut unsaved = chain("Tries again", &[hook("tries-again"), with(call(&child, "once"), "retryOnFail", true)]);
    unsaved["settings"]["saveDataSuccessExecution"] = "none".into();
    lab.counter.set("seat", Down);
    let id = lab.publish(&unsaved).await?;
    let recover = async {
        let is_new = |id: &String| *id != failed_child;
        let first_try =
            wait_for("the first try", 30, async || lab.latest_failure(&child).await.ok().filter(is_new)).await?;
        lab.counter.set("seat", Works);
        Ok(first_try)
    };
    let (_, first_try) = tokio::try_join!(lab.agent.data("run_workflow", json!({"id": id})), recover)?;
    has(lab.refused_retry(&first_try).await?, "Seat")?;
    lab.did("seat", 2)
}

pub(crate) async fn a_waiting_retry_from_elsewhere_counts(lab: &mut Lab) -> Result<()> {
    let wait =
        with(node("Wait", "wait", 1.1, json!({"resume": "webhook"})), "webhookId", uuid::Uuid::new_v4().to_string());
    lab.counter.set("ask", Down);
    let (_, failed) = lab.run(&chain("Ask", &[hook("ask"), lab.post("Ask", "ask"), wait])).await?;
    lab.counter.set("ask", Works);
    lab.n8n.post(&format!("/executions/{failed}/retry"), &json!({})).await?;
    has(lab.refused_retry(&failed).await?, "Ask may have acted in execution")?;
    lab.did("ask", 1)
}

pub(crate) async fn a_node_that_the_draft_moves_counts(lab: &mut Lab) -> Result<()> {
    let [start, bill, notify] = [hook("bill"), lab.post("Bill", "bill"), lab.post("Notify", "notify")];
    lab.counter.set("notify", Down);
    let (id, failed) = lab.run(&chain("Bill", &[start.clone(), bill.clone(), notify.clone()])).await?;
    lab.counter.set("notify", Works);
    let connections = chain("", &[start, notify, bill])["connections"].take();
    lab.agent
        .data("update_workflow", json!({"id": id, "connections": connections, "publish": !lab.n8n.is_v2()}))
        .await?;
    has(lab.agent.refusal("retry_execution", json!({"id": failed, "useDraft": true})).await?, "Bill acted on 1 item")?;
    lab.did("bill", 1)
}
