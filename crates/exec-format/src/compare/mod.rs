//! What is different between two executions.

mod fields;

use crate::calls;
use indexmap::IndexSet;
use json_view::{Budget, Call, Excerpt, Limits, Reply, Shown, diff};
use n8n_model::edits::{Edit, Version, edits};
use serde::Serialize;
use serde_with::skip_serializing_none;

use self::fields::field_changes;
use crate::diagnosis::{FailedRun, missing_data};
use crate::trace::dotted;
use crate::words::{plural, status_of};
use crate::{Execution, QueryError};
use n8n_model::Status;
use n8n_model::{NodeRun, NodeRuns, Reader};

const LIMITS: Limits = Limits::new(120, 8, 12, 5);
/// Headers that differ between any two calls of a webhook.
const PER_CALL_HEADERS: [&str; 9] = [
    "content-length",
    "date",
    "traceparent",
    "tracestate",
    "x-request-id",
    "x-amzn-trace-id",
    "cf-ray",
    "x-forwarded-for",
    "x-real-ip",
];

/// How an execution differs from a baseline.
#[skip_serializing_none]
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Comparison {
    /// The execution.
    pub id: String,
    /// Its status.
    pub status: String,
    /// The one that it is compared with, which `from` and `was` refer to.
    pub baseline_id: String,
    /// That one's status.
    pub baseline_status: String,
    /// The first node whose outcome, item counts or fields differ.
    pub first_divergence: Option<String>,
    /// Changes to the workflow, then to the trigger's data, then to each node's result.
    pub differences: Vec<Shown>,
    /// How many there are in all.
    pub total: usize,
    /// Calls that lead on.
    pub guidance: Vec<Call>,
}

/// Whether `candidate` got further than `execution`: it got past a node that this one failed at, stopped at or never reached.
pub fn got_further(candidate: &Execution, execution: &Execution) -> bool {
    let (theirs, ours) = (candidate.reader(), execution.reader());
    let passed = |node: NodeRuns| node.status() == Some(&Status::Success) && !node.is_sub_node();
    let count = |reader: Reader| reader.executed().filter(|node| passed(*node)).count();
    let has_succeeded = |reader: Reader| reader.meta().status == Status::Success;
    missing_data(theirs).is_none() && (count(theirs) > count(ours) || (has_succeeded(theirs) && !has_succeeded(ours)))
}

/// Compares `execution` with `baseline`, from the difference at `offset` on.
pub fn compare(
    execution: &Execution,
    baseline: &Execution,
    offset: usize,
    budget: Budget,
) -> Result<Reply<Comparison>, QueryError> {
    let redactor = execution.redactor.joined(&baseline.redactor);
    let [now, then] = [execution, baseline].map(|side| Reader { stored: &side.stored, redactor: &redactor });
    if let Some((id, why)) = [now, then].into_iter().find_map(|side| Some((&side.meta().id, missing_data(side)?))) {
        return Err(QueryError::NothingToCompare { execution_id: id.clone(), why });
    }
    let (edits, trigger) =
        (workflow_edits(then, now).into_iter().map(labelled).collect::<Vec<_>>(), trigger_changes(then, now));
    let mut said = Reported::new();
    let names: IndexSet<&str> = now.executed().chain(then.executed()).map(|node| node.name).collect();
    let nodes: Vec<NodeChange> = names.into_iter().filter_map(|name| node_change(name, then, now, &mut said)).collect();
    // A count that differs a little is what runs on different data do; it leads only if nothing else does.
    let first = nodes.iter().find(|node| node.is_structural).or(nodes.first());

    let (id, baseline_id) = (&now.meta().id, &then.meta().id);
    let mut message = match first {
        Some(node) => format!("Execution {id} first diverges from {baseline_id} at {}: {}", node.name, node.sentence),
        None => format!("Execution {id} and {baseline_id} ran the same nodes, with the same item counts and fields"),
    };
    message += &match edits.len() {
        _ if now.meta().workflow_id != then.meta().workflow_id => "; they are runs of different workflows".into(),
        0 => "; the workflow is unchanged".into(),
        count => format!("; the workflow has {}", plural(count, "change")),
    };
    let all: Vec<&Excerpt> = edits.iter().chain(&trigger).chain(nodes.iter().map(|node| &node.excerpt)).collect();
    if offset > 0 && offset >= all.len() {
        return Err(QueryError::PastLastDifference { offset, total: all.len() });
    }
    let shown: Vec<Shown> =
        all.iter().skip(offset).take(budget.tokens() / 8).map(|difference| difference.show(LIMITS)).collect();
    Ok(budget.largest(1, shown.len(), |count| {
        let next = (offset + count < all.len()).then(|| {
            calls::on_execution(now, "compare_executions")
                .with("baselineId", baseline_id.as_str())
                .with("offset", offset + count)
        });
        let nodes = first
            .into_iter()
            .flat_map(|first| [now, then].into_iter().filter_map(|side| side.node(first.name)))
            .map(calls::open_node);
        let comparison = Comparison {
            id: id.clone(),
            status: now.meta().status.to_string(),
            baseline_id: baseline_id.clone(),
            baseline_status: then.meta().status.to_string(),
            first_divergence: first.map(|node| node.name.to_owned()),
            differences: shown.iter().take(count).cloned().collect(),
            total: all.len(),
            guidance: next.into_iter().chain(nodes).collect(),
        };
        Reply::new(message.clone(), comparison)
    }))
}

pub(crate) fn workflow_edits<'a>(then: Reader<'a>, now: Reader<'a>) -> Vec<Edit<'a>> {
    let version = |side: Reader<'a>| Version {
        graph: side.graph(),
        document: side.stored.document(),
        settings: Some(side.stored.settings),
        redactor: side.redactor,
    };
    let mut edits = edits(version(then), version(now));
    edits.retain(|edit| !edit.is_cosmetic);
    edits
}

fn labelled(edit: Edit<'_>) -> Excerpt<'_> {
    Excerpt::object([("in".into(), Excerpt::text("workflow"))].into_iter().chain(edit.excerpt.entries()))
}

fn trigger_changes<'a>(then: Reader<'a>, now: Reader<'a>) -> Option<Excerpt<'a>> {
    let trigger = |side: Reader<'a>| side.executed().next()?.run(0);
    let first_item =
        |run: NodeRun<'a>| run.outputs().into_iter().find_map(|branch| branch.get(0)).map(|item| item.json());
    let (before, after) = trigger(then).zip(trigger(now))?;
    let mut changes = diff(first_item(before)?, first_item(after)?);
    changes.retain(|change| {
        !change.path.strip_prefix("/headers/").is_some_and(|header| PER_CALL_HEADERS.contains(&header))
    });
    changes.sort_by_key(|change| change.path.starts_with("/headers/"));
    let changed = Excerpt::object(changes.iter().map(|change| (dotted(&change.path), change.excerpt())));
    (!changes.is_empty()).then(|| {
        Excerpt::object([
            ("in", Excerpt::text("trigger")),
            ("nodeName", Excerpt::text(after.node.name)),
            ("changed", changed),
        ])
    })
}

/// The field changes already reported at an earlier node, which later nodes only pass on.
type Reported = std::collections::HashSet<String>;

struct NodeChange<'a> {
    name: &'a str,
    sentence: String,
    /// Whether more than a count differs.
    is_structural: bool,
    excerpt: Excerpt<'a>,
}

fn node_change<'a>(name: &'a str, then: Reader<'a>, now: Reader<'a>, said: &mut Reported) -> Option<NodeChange<'a>> {
    let (before, after) = (then.node(name), now.node(name));
    let status = |node: Option<NodeRuns<'a>>| node.map_or("absent", status_of);
    let counts = |node: Option<NodeRuns>| node.map(NodeRuns::output_counts).unwrap_or_default();
    let mut facts: Vec<String> = Vec::new();
    if status(before) != status(after) {
        let error = after
            .and_then(NodeRuns::default_run)
            .filter(|run| run.has_failed())
            .map(|run| format!(" ({})", FailedRun::of(run).error.headline()));
        facts.push(format!("{} became {}{}", status(before), status(after), error.unwrap_or_default()));
    }
    facts.extend(
        before
            .zip(after)
            .map(|(before, after)| field_changes(before, after))
            .into_iter()
            .flatten()
            .filter(|change| said.insert(change.clone())),
    );
    let (was, is) = (counts(before), counts(after));
    let filled = |counts: &[usize]| counts.iter().map(|count| *count > 0).collect::<Vec<_>>();
    let is_structural = !facts.is_empty() || filled(&was) != filled(&is);
    if was != is && status(before) == status(after) {
        let written = |counts: &[usize]| {
            if counts.is_empty() {
                "0".into()
            } else {
                counts.iter().map(usize::to_string).collect::<Vec<_>>().join("+")
            }
        };
        facts.push(format!("{} items became {}", written(&was), written(&is)));
    }
    let sentence = facts.iter().take(3).cloned().collect::<Vec<_>>().join(", ");
    let changes = Excerpt::array(facts.iter().cloned().map(Excerpt::text));
    let excerpt =
        Excerpt::object([("in", Excerpt::text("result")), ("nodeName", Excerpt::text(name)), ("changes", changes)]);
    (!facts.is_empty()).then_some(NodeChange { name, sentence, is_structural, excerpt })
}
