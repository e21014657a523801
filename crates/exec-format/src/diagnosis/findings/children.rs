//! The sub-workflows that a node called: those that failed unnoticed, and those whose findings are its caller's too.

use n8n_model::node_types::Making;
use n8n_model::{NodeRun, NodeRuns, Reader, Status};

use super::{Finding, FindingKind};
use crate::case::Gap;
use crate::diagnosis::children::{self, FailedChildren, calls_workflow, linked_children};
use crate::diagnosis::origin::making;
use crate::diagnosis::{Cause, Inquiry};
use crate::words::plural;
use crate::{Case, calls};

/// Each costs a download, so only the first few of each calling node are examined.
const CHILDREN_PER_NODE: usize = 3;
const MOST_CHILDREN: usize = 9;

/// The successful sub-executions that are examined, at any depth.
pub(super) fn examined_children<'a>(inquiry: &Inquiry<'a>) -> Vec<Reader<'a>> {
    let (mut readers, mut asked, mut at) = (vec![inquiry.case.reader()], 0, 0);
    while let Some(caller) = readers.get(at).copied() {
        let nodes = caller.graph().nodes().iter().filter(|node| node.node_type().calls_workflow());
        for node in nodes.filter_map(|node| caller.node(&node.name)).filter(|node| making(*node) == Making::Calls) {
            for id in node.runs().flat_map(linked_children).take(CHILDREN_PER_NODE.min(MOST_CHILDREN - asked)) {
                readers.extend(inquiry.execution(&id).filter(|child| child.meta().status == Status::Success));
                asked += 1;
            }
        }
        at += 1;
    }
    readers.split_off(1)
}

/// The cause of the first failure among the sub-workflows that `node` went on after.
pub(crate) fn failed_child<'a>(case: &'a Case, node: NodeRuns<'a>) -> Option<Cause<'a>> {
    Cause::of_execution(case, unnoticed_children(case, node).ok()??.first)
}

fn waits(node: NodeRuns) -> bool {
    node.config().is_none_or(|config| config.waits_for_workflow())
}

/// The failed sub-executions that `node` went on after.
pub(in crate::diagnosis) fn unnoticed_children<'a>(
    case: &'a Case,
    node: NodeRuns<'a>,
) -> Result<Option<FailedChildren<'a>>, Gap> {
    if !node.run(0).is_some_and(calls_workflow) {
        return Ok(None);
    }
    let (waits, ended_it) = (waits(node), node.reader.failed_run());
    let went_on = |run: &NodeRun| !ended_it.is_some_and(|failed| failed.is_same(*run));
    let has_error = |run: &NodeRun| {
        run.has_failed() || run.outputs().iter().flat_map(|branch| branch.items()).any(|item| item.error().is_some())
    };
    let runs: Vec<_> = node.runs().filter(went_on).filter(|run| !waits || has_error(run)).collect();
    children::failed_children(case, &runs)
}

pub(super) fn failed_children<'a>(case: &'a Case, node: NodeRuns<'a>) -> Option<Finding> {
    let children = unnoticed_children(case, node).ok()??;
    let cause = Cause::of_execution(case, children.first)?;
    let (root, how) = (cause.root(), if waits(node) { "went on after" } else { "did not wait for" });
    let at = root.node_name().map(|name| format!(" at {name}")).unwrap_or_default();
    let which =
        if children.count == 1 { "a sub-workflow run".into() } else { plural(children.count, "sub-workflow run") };
    let detail = format!("{how} {which} that failed{at}: {}", root.error.headline());
    let chain = std::iter::once(node.reader.meta().id.clone()).chain(cause.chain.iter().cloned()).collect();
    Some(Finding {
        chain: Some(chain),
        call: calls::on_execution(children.first, "get_execution"),
        ..Finding::problem(FindingKind::FailedChild, node, detail)
    })
}
