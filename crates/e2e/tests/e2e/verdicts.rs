//! Edits that leave every request of a copy as it was, and still do something else in production.

use anyhow::Result;
use serde_json::{Value, json};

use super::build::{chain, hook, node, setting};
use super::rehearsals::set;
use super::{Lab, has, same};

async fn rehearsed(lab: &Lab, id: &str, operations: Value, verdict: &str, words: &str) -> Result<()> {
    let reply = lab.agent.text("rehearse_workflow", json!({"id": id, "operations": operations})).await?;
    has(&reply, &format!(r#""verdict":"{verdict}""#))?;
    has(reply, words)
}

pub(crate) async fn a_computation_on_a_secret_is_not_checked(lab: &mut Lab) -> Result<()> {
    let check = setting("Check", "n", "={{ $json.body.password.length >= 8 }}");
    let id = lab.publish(&chain("length", &[hook("length"), check, lab.post("Book", "length")])).await?;
    let execution = lab.call_with(&id, "length", [json!({"password": "PLANTED-9"})]).await?;
    let longer = set("Check", "/parameters/assignments/assignments/0/value", "={{ $json.body.password.length >= 12 }}");
    rehearsed(lab, &id, longer, "unreliable", "Check computes on password").await?;
    let question = json!({"id": execution, "nodeName": "Check", "expression": "$json.body.password.length"});
    has(lab.agent.refusal("evaluate_expression", question).await?, "computes on password")
}

pub(crate) async fn an_edit_to_the_trigger_is_never_unchanged(lab: &mut Lab) -> Result<()> {
    let mut trigger = hook("trigger-edit");
    trigger["parameters"]["responseMode"] = "responseNode".into();
    let answer = node("Answer", "respondToWebhook", 1.1, json!({"respondWith": "noData", "options": {}}));
    let (id, _) = lab.run(&chain("trigger edit", &[trigger, answer, lab.post("Book", "trigger-edit")])).await?;
    rehearsed(lab, &id, set("Hook", "/parameters/httpMethod", "GET"), "unreliable", "the trigger Hook").await?;
    rehearsed(lab, &id, set("Hook", "/parameters/responseMode", "onReceived"), "broken", "Unused Respond").await?;
    rehearsed(lab, &id, json!([{"op": "removeNode", "nodeName": "Answer"}]), "broken", "No Respond").await?;
    rehearsed(lab, &id, json!([{"op": "disableNode", "nodeName": "Hook"}]), "unreliable", "no trigger").await
}

pub(crate) async fn order_and_the_form_of_an_answer_count(lab: &mut Lab) -> Result<()> {
    let post = |name: &str| {
        node(
            name,
            "httpRequest",
            4.2,
            json!({"method": "POST", "url": format!("{}/sequence/{name}", lab.counter.url), "options": {}}),
        )
    };
    let (id, _) = lab.run(&chain("order", &[hook("sequence"), post("Clear"), post("Write")])).await?;
    let link = |op: &str, from: &str, to: &str| json!({"op": op, "from": from, "to": to});
    let swap = [
        link("disconnect", "Hook", "Clear"),
        link("disconnect", "Clear", "Write"),
        link("connect", "Hook", "Write"),
        link("connect", "Write", "Clear"),
    ];
    rehearsed(lab, &id, json!(swap), "changed", "Write now runs before Clear").await?;
    let whole = set("Clear", "/parameters/options", json!({"response": {"response": {"fullResponse": true}}}));
    rehearsed(lab, &id, whole, "stopped", "fullResponse").await?;
    same(&lab.counter.done("sequence").into(), 2)
}

pub(crate) async fn what_n8n_would_refuse_to_send_is_broken(lab: &mut Lab) -> Result<()> {
    let file = node("File", "convertToFile", 1.1, json!({"operation": "toJson", "options": {}}));
    let mut upload = lab.post("Upload", "upload");
    for (key, value) in
        [("sendBody", json!(true)), ("contentType", json!("binaryData")), ("inputDataFieldName", json!("data"))]
    {
        upload["parameters"][key] = value;
    }
    let (id, _) = lab.run(&chain("upload", &[hook("upload"), file, upload])).await?;
    rehearsed(lab, &id, set("Upload", "/parameters/inputDataFieldName", "other"), "broken", "no binary field 'other'")
        .await?;

    let mut send = lab.post("Send", "bad-json");
    for (key, value) in
        [("sendBody", json!(true)), ("specifyBody", json!("json")), ("jsonBody", json!("={\"a\": {{ 'x' }} }"))]
    {
        send["parameters"][key] = value;
    }
    let (id, _) = lab.run(&chain("bad json", &[hook("bad-json"), send])).await?;
    rehearsed(lab, &id, set("Send", "/parameters/jsonBody", "={\"a\": {{ 'y' }} }"), "stillFails", "valid JSON").await
}

pub(crate) async fn a_stop_says_that_the_error_is_gone(lab: &mut Lab) -> Result<()> {
    let code = node("Sum", "code", 2.0, json!({"jsCode": "return [{json: {n: $input.first().json.a.b}}]"}));
    let (id, _) = lab.run(&chain("gone", &[hook("gone"), code, lab.post("Book", "gone")])).await?;
    rehearsed(lab, &id, set("Sum", "/parameters/jsCode", "return [{json: {n: 1}}]"), "stopped", "Sum no longer fails")
        .await
}
