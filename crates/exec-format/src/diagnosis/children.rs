//! Finds the failed executions that a node started.

use jiff::{SignedDuration, Timestamp};
use json_view::View;
use n8n_model::node_types::CalledWorkflow;

use crate::reader::{NodeRun, Reader};
use crate::{Answer, Case, Need};

/// How far the clocks of n8n's processes may differ.
const CLOCK_SLACK: SignedDuration = SignedDuration::from_secs(2);
/// How long a sub-workflow that nobody waits for may sit in a queue.
const QUEUE_SLACK: SignedDuration = SignedDuration::from_mins(10);

pub(super) struct FailedChildren<'a> {
    pub(super) first: Reader<'a>,
    /// How many failed, where n8n links them.
    pub(super) count: usize,
}

pub(super) fn calls_workflow(run: NodeRun) -> bool {
    run.node.config().is_some_and(|config| config.called_workflow().is_some())
}

/// The ids of the executions that `run` is stored as having started.
pub(crate) fn linked_children(run: NodeRun) -> Vec<String> {
    let items = run.outputs().into_iter().filter(|_| calls_workflow(run)).flat_map(|branch| branch.items());
    let links = std::iter::once(run.metadata()).chain(items.map(|item| item.0.get("metadata")));
    let ids: indexmap::IndexSet<String> = links.filter_map(|metadata| id_at(metadata.get("subExecution"))).collect();
    ids.into_iter().collect()
}

fn id_at(link: View) -> Option<String> {
    link.get("executionId").scalar().map(String::from)
}

/// The child whose failure made `run` fail, or why it cannot be had. `None` if there is no sign of one.
pub(super) fn child_behind<'a>(case: &'a Case, run: NodeRun<'a>) -> Result<Option<Reader<'a>>, String> {
    let own_id = &run.node.reader.meta().id;
    let linked = id_at(run.metadata().get("subExecution")).or_else(|| id_at(run.error()?)).filter(|id| id != own_id);
    match linked {
        Some(id) => Ok(Some(execution(case, &id)?).filter(|child| child.meta().status != "success")),
        None if calls_workflow(run) => Ok(failed_children(case, &[run])?.map(|children| children.first)),
        None => Ok(None),
    }
}

/// The failed children of `runs`, which are runs of one node in order. They are looked for in the list of failures,
/// since a call made once per item keeps no link when it fails: only the child then names its parent.
pub(super) fn failed_children<'a>(case: &'a Case, runs: &[NodeRun<'a>]) -> Result<Option<FailedChildren<'a>>, String> {
    let (Some(first), Some(last)) = (runs.first(), runs.last()) else { return Ok(None) };
    let time = |millis: Option<i64>| Timestamp::from_millisecond(millis?).ok();
    let end = last.stored.start_time.map(|start| start.saturating_add(last.stored.execution_time.unwrap_or(0)));
    let Some((start, end)) = time(first.stored.start_time).zip(time(end)) else { return Ok(None) };
    let links: std::collections::HashSet<String> = runs.iter().flat_map(|run| linked_children(*run)).collect();
    let workflow_id = match first.node.config().and_then(|config| config.called_workflow()) {
        Some(CalledWorkflow::Stored(id)) if !id.is_empty() => Some(id),
        Some(CalledWorkflow::Itself) => Some(first.node.reader.meta().workflow_id.clone()),
        _ => None,
    };
    let (since, until) = (
        start.checked_sub(CLOCK_SLACK).unwrap_or(start),
        end.checked_add(if links.is_empty() { CLOCK_SLACK } else { QUEUE_SLACK }).unwrap_or(end),
    );
    let need = Need::Failures { workflow_id, since, until };
    let Answer::List(failures) =
        case.ask(need).map_err(|why| format!("the sub-workflow's executions were not listed: {why}"))?
    else {
        return Ok(None);
    };
    let linked: Vec<_> = failures.iter().filter(|failure| links.contains(&failure.id)).collect();
    if let Some(oldest) = linked.last() {
        return Ok(Some(FailedChildren { first: execution(case, &oldest.id)?, count: linked.len() }));
    }
    if !links.is_empty()
        && !runs.iter().any(|run| run.has_failed())
        && !first.node.definition.is_some_and(|node| node.continues_on_error)
    {
        return Ok(None);
    }
    // The child that stopped its caller ended just before it.
    let mut candidates: Vec<_> = failures.iter().filter(|failure| failure.mode == "integrated").collect();
    candidates.sort_by_key(|failure| failure.stopped_at.map(|stop| end.duration_since(stop).abs()));
    for candidate in candidates {
        let child = execution(case, &candidate.id)?;
        if child.stored.parent_id.as_ref() == Some(&first.node.reader.meta().id) {
            return Ok(Some(FailedChildren { first: child, count: 1 }));
        }
    }
    Ok(None)
}

fn execution<'a>(case: &'a Case, id: &str) -> Result<Reader<'a>, String> {
    match case.ask(Need::Execution(id.to_owned())) {
        Ok(Answer::Execution(execution)) => Ok(case.reader_of(execution)),
        Ok(_) => Err(format!("sub-execution {id} was not read")),
        Err(why) => Err(format!("sub-execution {id} was not read: {why}")),
    }
}
