//! Problems that do not fail an execution. Each is a fact in the data; a healthy run has none.

mod fields;
mod flow;
mod swallowed;

use crate::calls;
use json_view::{Call, Limits, Shown};
use serde::Serialize;
use serde_with::skip_serializing_none;

pub(crate) use self::swallowed::swallowed_error;
use super::children::{self, calls_workflow};
use super::{Cause, ErrorDetail};
use crate::Case;
use crate::case::Gap;
use crate::words::{duration, plural};
use n8n_model::Mode;
use n8n_model::node_types::Role;
use n8n_model::{NodeRun, NodeRuns};

/// How much of an error a finding shows.
const ERROR_LIMITS: Limits = Limits::new(160, 3, 8, 4);
/// A node is slow from this share of the run's time on, in percent, if that is at least [`SLOW_MILLIS`].
const SLOW_SHARE: i64 = 85;
const SLOW_MILLIS: i64 = 2000;

/// The kinds of finding, the most serious first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum FindingKind {
    /// A sub-workflow failed, and its caller did not.
    FailedChild,
    /// A tool or model failed, and its agent did not.
    FailedTool,
    /// A node failed on some items and continued.
    SwallowedError,
    /// An expression reads a field that no item has.
    MissingField,
    /// A loop ended before it had handed out all of its items.
    UnfinishedLoop,
    /// A node got items and passed none on.
    NoItems,
    /// A node gave pinned test data instead of running.
    PinnedData,
    /// One node took nearly all of the time.
    SlowNode,
}

/// Something worth knowing about a node.
#[skip_serializing_none]
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    /// What sort of thing it is.
    pub kind: FindingKind,
    /// The node.
    pub node_name: String,
    /// What happened, to be read after the node's name.
    pub detail: String,
    /// How many items, calls or executions it concerns.
    pub count: Option<usize>,
    /// The run of the first of them, if the node has several.
    pub run_index: Option<usize>,
    /// The first few input items of that run that it concerns.
    pub item_indexes: Option<Vec<usize>>,
    /// The error of the first, where it says more than the detail.
    pub error: Option<Shown>,
    /// The same as data, and not shortened.
    #[serde(skip)]
    pub error_detail: Option<ErrorDetail>,
    /// The fields that exist in place of a missing one.
    pub existing_fields: Option<Vec<String>>,
    /// The ids of the executions down to a failed child's cause.
    pub chain: Option<Vec<String>>,
    /// The call that shows it.
    #[serde(skip)]
    pub call: Call,
}

impl Finding {
    fn new(kind: FindingKind, node: NodeRuns, detail: String) -> Self {
        let (node_name, call) = (node.name.to_owned(), calls::open_node(node));
        Self {
            kind,
            node_name,
            detail,
            count: None,
            run_index: None,
            item_indexes: None,
            error: None,
            error_detail: None,
            existing_fields: None,
            chain: None,
            call,
        }
    }
}

/// Every finding of the case's execution, the most serious first.
pub(crate) fn findings(case: &Case) -> Vec<Finding> {
    let mut found: Vec<Finding> = case.reader().executed().flat_map(|node| findings_of(case, node)).collect();
    found.sort_by_key(|finding| finding.kind);
    found
}

pub(crate) fn findings_of<'a>(case: &'a Case, node: NodeRuns<'a>) -> Vec<Finding> {
    let mut found = match failed_children(case, node) {
        // The caller's own error only says that the child failed.
        Some(child) => vec![child],
        None if node.is_sub_node() => swallowed::failed_calls(case, node),
        None => swallowed::swallowed_errors(node),
    };
    found.extend(fields::missing_fields(node));
    found.extend([flow::unfinished_loop(node), flow::no_items(node), pinned(node), slow(node)].into_iter().flatten());
    found
}

/// The cause of the first failure among the sub-workflows that `node` went on after.
pub(crate) fn failed_child<'a>(case: &'a Case, node: NodeRuns<'a>) -> Option<Cause<'a>> {
    Cause::of_execution(case, unnoticed_children(case, node).ok()??.first)
}

fn waits(node: NodeRuns) -> bool {
    node.config().is_none_or(|config| config.waits_for_workflow())
}

/// The failed sub-executions that `node` went on after.
pub(super) fn unnoticed_children<'a>(
    case: &'a Case,
    node: NodeRuns<'a>,
) -> Result<Option<children::FailedChildren<'a>>, Gap> {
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

fn failed_children<'a>(case: &'a Case, node: NodeRuns<'a>) -> Option<Finding> {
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
        ..Finding::new(FindingKind::FailedChild, node, detail)
    })
}

fn pinned(node: NodeRuns) -> Option<Finding> {
    let mode = &node.reader.meta().mode;
    let uses_pins = mode.is_test() || *mode == Mode::Retry;
    if !uses_pins || node.reader.view(node.reader.stored.pin_data).field(node.name).is_none() {
        return None;
    }
    let items = match node.output_counts().iter().sum() {
        1 => "item is".into(),
        count => format!("{} are", plural(count, "item")),
    };
    Some(Finding::new(FindingKind::PinnedData, node, format!("did not really run: its {items} pinned test data")))
}

fn slow(node: NodeRuns) -> Option<Finding> {
    let (own, total) = (node.millis(), node.reader.meta().duration()?);
    // Waiting is what a Wait node is for, and an AI node's time already includes that of its sub-nodes.
    let is_slow = own >= SLOW_MILLIS
        && own <= total
        && own * 100 >= total * SLOW_SHARE
        && node.role() != Role::Pause
        && !node.is_sub_node();
    is_slow.then(|| {
        Finding::new(FindingKind::SlowNode, node, format!("took {} of the run's {}", duration(own), duration(total)))
    })
}
