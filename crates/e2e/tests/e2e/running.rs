//! Starting a workflow through its webhook.

use anyhow::Result;
use serde_json::{Value, json};

use super::{Lab, has, same};
use e2e::lab::scenarios::{Run, call_webhook};

fn echo(name: &str, webhook: Value, middle: Value) -> Value {
    let echo = json!({"name": "Echo", "type": "n8n-nodes-base.code", "typeVersion": 2, "parameters": {"jsCode": "const call = $('Hook').first().json; throw new Error('caller ' + (call.body.who ?? call.query.who))"}});
    json!({"name": name, "active": true, "nodes": [{"name": "Hook", "type": "n8n-nodes-base.webhook", "typeVersion": 2, "parameters": webhook}, middle, echo],
        "connections": {"Hook": {"main": [[{"node": "Middle"}]]}, "Middle": {"main": [[{"node": "Echo"}]]}}})
}

pub(crate) async fn runs_and_gets_its_own_execution(lab: &mut Lab) -> Result<()> {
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
