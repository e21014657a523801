//! A rehearsal in which some nodes act for real.

use anyhow::Result;
use e2e::lab::counter::Behaviour;
use serde_json::{Value, json};

use super::build::{call, chain, entry, hook, items, node};
use super::{Lab, has, same};

pub(crate) async fn the_failing_item_is_sent_once(lab: &mut Lab) -> Result<()> {
    lab.counter.set("live", Behaviour::Refuses("n=2"));
    let workflow = chain("live", &[hook("live"), items(4), lab.post("Book", "live"), lab.post("Tell", "live-tell")]);
    let (id, failed) = lab.run(&workflow).await?;
    let (sent, live) = (lab.counter.done("live"), json!({"id": id, "live": ["Book"]}));

    lab.counter.set("live", Behaviour::Works);
    let reply = lab.agent.data("run_workflow", live.clone()).await?;
    has(&reply["wouldSend"], "/live?n=2")?;
    same(&json!([lab.counter.done("live"), lab.counter.done("live-tell")]), json!([sent + 1, 0]))?;

    // The guard knows of it, though n8n's own record went with the copy.
    has(lab.agent.refusal("run_workflow", live).await?, "would act again")?;
    has(lab.agent.refusal("retry_execution", json!({"id": failed})).await?, "run_workflow with live")?;
    same(&lab.counter.done("live").into(), sent + 1)
}

pub(crate) async fn the_limit_counts_across_passes(lab: &mut Lab) -> Result<()> {
    let batches = node("Loop", "splitInBatches", 3.0, json!({"batchSize": 2, "options": {}}));
    let mut workflow = chain("passes", &[hook("passes"), items(7), batches, lab.post("Book", "passes")]);
    let to = |name: &str| json!([{"node": name, "type": "main", "index": 0}]);
    workflow["connections"]["Loop"] = json!({"main": [[], to("Book")]});
    workflow["connections"]["Book"] = json!({"main": [to("Loop")]});
    let id = lab.save(&workflow).await?;
    lab.agent.text("run_workflow", json!({"id": id, "input": {"a": 1}, "live": ["Book"], "limit": 3})).await?;
    same(&lab.counter.done("passes").into(), 3)
}

pub(crate) async fn a_sub_workflow_cannot_be_live(lab: &mut Lab) -> Result<()> {
    let child = lab.publish(&chain("live child", &[entry(), lab.post("Act", "live-child")])).await?;
    let id = lab.save(&chain("live parent", &[hook("live-parent"), call(&child, "once")])).await?;
    let arguments: Value = json!({"id": id, "input": {"a": 1}, "live": ["Call"]});
    has(lab.agent.refusal("run_workflow", arguments).await?, "cannot be live")?;
    same(&lab.counter.done("live-child").into(), 0)
}
