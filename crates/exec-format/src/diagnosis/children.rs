//! Finds the failed executions that a node started.

use jiff::SignedDuration;
use json_view::View;
use n8n_model::node_types::CalledWorkflow;

use crate::case::Gap;
use crate::{Answer, Case, Need};
use n8n_model::{Mode, Status};
use n8n_model::{NodeRun, Reader};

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
    run.node.definition.is_some_and(|node| node.node_type().calls_workflow())
}

/// The ids of the executions that `run` is stored as having started.
pub(crate) fn linked_children(run: NodeRun) -> Vec<String> {
    let items = run.outputs().into_iter().filter(|_| calls_workflow(run)).flat_map(|branch| branch.items());
    let links = std::iter::once(run.metadata()).chain(items.map(|item| item.0.get("metadata")));
    let ids: indexmap::IndexSet<String> = links.filter_map(linked_child).collect();
    ids.into_iter().collect()
}

/// The sub-execution that the `metadata` of a run or an item names.
pub(super) fn linked_child(metadata: View) -> Option<String> {
    metadata.at("/subExecution/executionId").scalar().map(String::from)
}

/// The child whose failure made `run` fail, or why it cannot be had. `None` if there is no sign of one.
pub(super) fn child_behind<'a>(case: &'a Case, run: NodeRun<'a>) -> Result<Option<Reader<'a>>, Gap> {
    let own_id = &run.node.reader.meta().id;
    let linked = linked_child(run.metadata())
        .or_else(|| run.error()?.execution_id().map(String::from))
        .filter(|id| id != own_id);
    match linked {
        Some(id) => Ok(Some(execution(case, &id)?).filter(|child| child.meta().status != Status::Success)),
        None if calls_workflow(run) => Ok(failed_children(case, &[run])?.map(|children| children.first)),
        None => Ok(None),
    }
}

/// The failed children of `runs`, which are runs of one node in order. They are looked for in the list of failures,
/// since a call made once per item keeps no link when it fails: only the child then names its parent.
pub(super) fn failed_children<'a>(case: &'a Case, runs: &[NodeRun<'a>]) -> Result<Option<FailedChildren<'a>>, Gap> {
    let (Some(first), Some(last)) = (runs.first(), runs.last()) else { return Ok(None) };
    let Some((start, end)) = first.stored.started_at().zip(last.stored.ended_at()) else { return Ok(None) };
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
    let Answer::List(failures) = case.answer_to(need)? else { return Ok(None) };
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
    let mut candidates: Vec<_> = failures.iter().filter(|failure| failure.mode == Mode::SubWorkflow).collect();
    candidates.sort_by_key(|failure| failure.stopped_at.map(|stop| end.duration_since(stop).abs()));
    for candidate in candidates {
        let child = execution(case, &candidate.id)?;
        if child.stored.parent_id.as_ref() == Some(&first.node.reader.meta().id) {
            return Ok(Some(FailedChildren { first: child, count: 1 }));
        }
    }
    Ok(None)
}

pub(super) fn execution<'a>(case: &'a Case, id: &str) -> Result<Reader<'a>, Gap> {
    let need = Need::Execution(id.to_owned());
    match case.answer_to(need.clone())? {
        Answer::Execution(execution) => Ok(case.reader_of(execution)),
        _ => Err(Gap::Unavailable(need, "something else was provided".into())),
    }
}
