//! Asks one question of an execution's whole family: which nodes that act would a retry run again, on something that
//! they have already done?

use std::collections::HashSet;
use std::sync::Arc;

use exec_format::Execution;
use exec_format::retry::{RestartPoint, SubWorkflowCall, Work, acts_in_a_retry};
use futures::FutureExt;
use futures::future::BoxFuture;
use n8n_api::Mode;
use n8n_api::client::Error;
use n8n_api::node_types::{CalledWorkflow, NodeConfig};

use super::family::{Family, Relative, Unread};
use super::repeats::Repeats;
use crate::OpsError;
use crate::blocking;

/// An execution whose job, from `point` on, the retry would do.
struct Job {
    execution: Arc<Execution>,
    point: Arc<RestartPoint>,
    /// The executions that have had a go at it, itself among them.
    attempts: Vec<Relative>,
    is_sub_workflow: bool,
}

/// What a retry of `failed` from `point` would repeat.
pub(super) async fn repeats(
    family: &mut Family<'_>,
    failed: &Arc<Execution>,
    point: RestartPoint,
) -> Result<Repeats, OpsError> {
    let attempts = same_job(family, failed).await?;
    let mut jobs = vec![Job { execution: failed.clone(), point: Arc::new(point), attempts, is_sub_workflow: false }];
    let (mut repeats, mut examined) = (Repeats::default(), HashSet::new());
    while let Some(job) = jobs.pop() {
        let sub_workflow = job.is_sub_workflow.then(|| job.execution.workflow_name());
        for attempt in job.attempts {
            let execution = match attempt {
                Relative::Read(execution) if examined.insert(execution.meta().id.clone()) => execution,
                Relative::Read(_) => continue,
                Relative::Unread(why) => {
                    repeats.assume(why, job.point.acting_nodes(&job.execution));
                    continue;
                }
            };
            let mut live = family.record.live_nodes(execution.meta())?;
            live.retain(|name| job.point.may_repeat(name));
            live.dedup();
            repeats.assume(Unread::Live { of: execution.meta().id.clone() }, live);
            let Some(work) = work_in(&execution, &job.point).await? else {
                repeats.assume(no_data(&execution), job.point.acting_nodes(&job.execution));
                continue;
            };
            repeats.add(execution.meta(), sub_workflow, work.acts);
            for call in work.calls {
                let children = family.children(&execution, &call).await?;
                if children.missing > 0 {
                    let nodes = acting_nodes_of_called(family, &call).await?;
                    repeats.assume(missing_children(&execution, &call, children.missing), nodes);
                }
                // A sub-workflow starts over.
                for child in children.read.into_iter().rev() {
                    let attempts = family.attempts(child.clone()).await?;
                    jobs.push(Job { execution: child, point: Arc::default(), attempts, is_sub_workflow: true });
                }
            }
        }
    }
    Ok(repeats)
}

/// Every execution that has had a go at the job of `execution`: its own attempts, and for a sub-workflow those that
/// other attempts of its caller started in its place.
fn same_job<'f>(
    family: &'f mut Family<'_>,
    execution: &'f Arc<Execution>,
) -> BoxFuture<'f, Result<Vec<Relative>, OpsError>> {
    async move {
        let first = family.first_attempt(execution).await?;
        let mut found = family.attempts(first.clone()).await?;
        let caller = family.caller(&first).await?;
        let (mut own_call, mut callers_attempts) = (None, Vec::new());
        if let Some(caller) = &caller {
            own_call = calls_of(caller).await?.and_then(|calls| calls.into_iter().find(|call| started(call, &first)));
            callers_attempts = same_job(family, caller).await?;
        } else if let Some(caller_id) = first.parent_id().filter(|_| first.meta().mode != Mode::ErrorWorkflow) {
            callers_attempts = family.attempts_of_lost_caller(&first).await?;
            if caller_tries_again(family, &first).await? {
                found.push(Relative::Unread(Unread::CallersOtherTry { caller_id: caller_id.to_owned() }));
            }
        }
        for relative in callers_attempts {
            let other = match relative {
                Relative::Read(other) => other,
                unread => {
                    found.push(unread);
                    continue;
                }
            };
            let is_caller = caller.as_ref().is_some_and(|caller| caller.meta().id == other.meta().id);
            let Some(calls) = calls_of(&other).await? else {
                found.extend((!is_caller).then(|| Relative::Unread(no_data(&other))));
                continue;
            };
            let is_same_call = |call: &SubWorkflowCall| match &own_call {
                // A retry keeps the calls that had ended, and such a call is no new attempt.
                Some(own) if call.started_at == own.started_at => is_caller && call.tries_again && call == own,
                Some(own) => (&call.node_name, call.run_index) == (&own.node_name, own.run_index),
                None => !is_caller && call.workflow_id.as_ref().is_none_or(|id| *id == first.meta().workflow_id),
            };
            for call in calls.into_iter().filter(is_same_call) {
                let children = family.children(&other, &call).await?;
                if children.missing > 0 {
                    found.push(Relative::Unread(missing_children(&other, &call, children.missing)));
                }
                let is_twin = |child: &Arc<Execution>| {
                    child.meta().id != first.meta().id && (!call.is_per_item || child.has_same_input(&first))
                };
                for twin in children.read.into_iter().filter(is_twin) {
                    found.extend(family.attempts(twin).await?);
                }
            }
        }
        Ok(found)
    }
    .boxed()
}

/// Whether the workflow that started `child` calls it with Retry On Fail.
async fn caller_tries_again(family: &Family<'_>, child: &Execution) -> Result<bool, OpsError> {
    let Some(id) = child.parent_workflow_id() else { return Ok(false) };
    let caller = match family.instance.client().workflow(id).await {
        Err(Error::NotFound | Error::Forbidden { .. }) => return Ok(false),
        found => family.instance.document(found?),
    };
    let version = caller.running_version();
    let running = version.stored();
    let may_call_it = |node: &NodeConfig| match node.called_workflow() {
        Some(CalledWorkflow::Stored(called)) => called == child.meta().workflow_id,
        other => other.is_some(),
    };
    Ok(running.enabled_nodes().filter(may_call_it).any(|call| running.raw(call.node.span).get("retryOnFail").is_true()))
}

fn started(call: &SubWorkflowCall, child: &Execution) -> bool {
    let meta = child.meta();
    let is_its_workflow = call.workflow_id.as_ref().is_none_or(|id| *id == meta.workflow_id);
    let is_unlinked_child = call.linked_ids.len() < call.count || call.tries_again;
    let is_meanwhile = call.started_at <= meta.started_at && meta.started_at <= call.ended_at;
    call.linked_ids.contains(&meta.id) || (is_its_workflow && is_unlinked_child && is_meanwhile)
}

async fn calls_of(execution: &Arc<Execution>) -> Result<Option<Vec<SubWorkflowCall>>, OpsError> {
    Ok(work_in(execution, &Arc::default()).await?.map(|work| work.calls))
}

async fn work_in(execution: &Arc<Execution>, point: &Arc<RestartPoint>) -> Result<Option<Work>, OpsError> {
    let (execution, point) = (execution.clone(), point.clone());
    blocking(move || point.work_in(&execution)).await
}

/// The nodes that act in the workflow that `call` ran. Where that is not known, the calling node stands for them.
async fn acting_nodes_of_called(family: &Family<'_>, call: &SubWorkflowCall) -> Result<Vec<String>, OpsError> {
    let Some(id) = &call.workflow_id else { return Ok(vec![call.node_name.clone()]) };
    match family.instance.client().workflow(id).await {
        Ok(workflow) => {
            let saved = family.instance.document(workflow);
            let running = saved.running_version();
            let nodes = running.stored().enabled_nodes();
            Ok(nodes.filter(|node| acts_in_a_retry(*node)).map(|config| config.node.name.clone()).collect())
        }
        Err(Error::NotFound | Error::Forbidden { .. }) => Ok(vec![call.node_name.clone()]),
        Err(error) => Err(error.into()),
    }
}

fn no_data(execution: &Execution) -> Unread {
    Unread::NoData { id: execution.meta().id.clone(), status: execution.meta().status.clone() }
}

fn missing_children(parent: &Execution, call: &SubWorkflowCall, count: usize) -> Unread {
    Unread::Children { node_name: call.node_name.clone(), parent_id: parent.meta().id.clone(), count }
}
