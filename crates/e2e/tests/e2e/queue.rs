//! n8n as larger teams run it: on PostgreSQL, in queue mode, with members.

use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use super::build::{chain, hook};
use super::publishing::prove_a_fix;
use super::{Lab, has, same};
use e2e::lab::counter::Behaviour::{Down, Works};
use e2e::lab::scenarios::{Run, call_webhook};
use e2e::mcp::Session;

pub(crate) async fn finds_a_name_in_any_case(lab: &mut Lab) -> Result<()> {
    lab.save(&chain("Order sync", &[hook("order-sync")])).await?;
    same(&lab.agent.data("list_workflows", json!({"name": "order S"})).await?["workflows"][0]["name"], "Order sync")
}

pub(crate) async fn waits_for_a_run_that_is_queued(lab: &mut Lab) -> Result<()> {
    let (id, _) = lab.run(&chain("Queued", &[hook("queued"), lab.post("Work", "queued")])).await?;
    lab.n8n.stop_worker().await?;
    let start_late = async {
        tokio::time::sleep(Duration::from_secs(6)).await;
        lab.n8n.start_worker()
    };
    let (run, ()) = tokio::try_join!(lab.agent.data("run_workflow", json!({"id": id})), start_late)?;
    same(&json!([run["status"], lab.counter.done("queued")]), json!(["success", 2]))
}

pub(crate) async fn a_queued_run_is_listed(lab: &mut Lab) -> Result<()> {
    let (id, _) = lab.run(&chain("Backlog", &[hook("backlog"), lab.post("Work", "backlog")])).await?;
    lab.n8n.stop_worker().await?;
    for _ in 0..2 {
        call_webhook(&lab.n8n, "backlog", &Run::default()).await?;
    }
    let queued = lab.agent.text("list_executions", json!({"status": "new", "workflowId": id})).await;
    lab.n8n.start_worker()?;
    has(queued?, "2 executions, 0 failed")
}

pub(crate) async fn a_queued_retry_from_elsewhere_counts(lab: &mut Lab) -> Result<()> {
    lab.counter.set("bill", Down);
    let (_, failed) = lab.run(&chain("Bill", &[hook("bill"), lab.post("Bill", "bill")])).await?;
    lab.counter.set("bill", Works);
    lab.n8n.stop_worker().await?;
    // n8n answers only when the retry has ended.
    let (path, nothing) = (format!("/executions/{failed}/retry"), json!({}));
    let elsewhere = tokio::time::timeout(Duration::from_secs(2), lab.n8n.post(&path, &nothing)).await;
    let ours = lab.agent.refusal("retry_execution", json!({"id": failed}));
    let ours = tokio::time::timeout(Duration::from_secs(20), ours).await;
    lab.n8n.start_worker()?;
    same(&elsewhere.is_err().into(), true)?;
    has(ours??, "whose status is new")
}

/// The lab stays a member's, so this comes last. The lab's n8n lies below a hidden directory by default, and then
/// cannot serve `openapi.yml`.
pub(crate) async fn a_member_proves_a_fix_too(lab: &mut Lab) -> Result<()> {
    lab.n8n.become_member().await?;
    lab.agent = Session::stdio(lab.server()).await?;
    prove_a_fix(lab, "members-fix").await?;
    super::rehearsals::it_claims_only_what_it_checked(lab).await
}
