//! Errors that the workflow went on after.

use crate::calls;
use indexmap::IndexMap;
use json_view::{Limits, pattern};
use n8n_model::node_types::NodeConfig;
use n8n_model::{ItemAddress, NodeError};

use super::answers::is_tested;
use super::{Finding, FindingKind, Severity};
use crate::Case;
use crate::diagnosis::cause::follow;
use crate::diagnosis::{ErrorFacts, Inquiry};
use crate::words::{normalised, plural};
use n8n_model::Item;
use n8n_model::{NodeRun, NodeRuns};

/// How much of an error a finding shows.
const ERROR_LIMITS: Limits = Limits::new(160, 3, 8, 4);
const MOST_INDEXES: usize = 5;
const MOST_FAULTS: usize = 5;

/// One error that did not stop the workflow.
struct Swallowed<'a> {
    run: NodeRun<'a>,
    error: NodeError<'a>,
    /// The input item, if the error is about one.
    input_index: Option<usize>,
    /// The output and the place of the item that holds the error.
    place: Option<(usize, usize)>,
}

/// The error that `run` left in `item`, one of its outputs on `branch`.
pub(crate) fn swallowed_error<'a>(run: NodeRun<'a>, branch: usize, item: Item<'a>) -> Option<NodeError<'a>> {
    let node = run.node.definition.filter(|node| node.continues_on_error)?;
    let is_error_output = node.has_error_output && branch > 0 && branch + 1 == run.stored.outputs.len();
    if is_error_output {
        let said = item.json().get("message").present().unwrap_or(item.json());
        return Some(item.error().unwrap_or(NodeError(said)));
    }
    let error = item.error()?;
    // An `error` that came in with the item is not this node's.
    let came_in = |origin: &ItemAddress| {
        let before = run.node.reader.item_at(origin).and_then(Item::error);
        before.is_some_and(|before| before.0.is_same(error.0))
    };
    (!run.origins(item).iter().any(came_in)).then_some(error)
}

pub(super) fn swallowed_errors<'a>(inquiry: &Inquiry<'a>, node: NodeRuns<'a>) -> Vec<Finding> {
    let ended_it = node.reader.failed_run();
    // A workflow that goes on to look at the status expects it.
    let is_expected = || {
        node.reader
            .graph()
            .nodes()
            .iter()
            .any(|other| node.reader.view(other.parameters).may_match(pattern!("statusCode")))
    };
    let ignores_status = node.config().is_some_and(|config| config.ignores_http_status()) && !is_expected();
    let continues = node.definition.is_some_and(|node| node.continues_on_error);
    let mut errors = Vec::new();
    for run in node.runs().filter(|run| !ended_it.is_some_and(|failed| failed.is_same(*run))) {
        if let Some(error) = run.error() {
            errors.push(Swallowed { run, error, input_index: None, place: None });
            continue;
        }
        for (branch, items) in run.outputs().into_iter().enumerate().filter(|_| continues || ignores_status) {
            for (index, item) in items.items().enumerate() {
                let is_refusal = || {
                    ignores_status && item.json().get("statusCode").number::<u16>().is_some_and(|status| status >= 400)
                };
                if let Some(error) =
                    swallowed_error(run, branch, item).or_else(|| is_refusal().then(|| NodeError(item.json())))
                {
                    errors.push(Swallowed {
                        run,
                        error,
                        input_index: item.pairs().first().map(|pair| pair.item),
                        place: Some((branch, index)),
                    });
                }
            }
        }
    }
    let severity = |first: &Swallowed, error: &ErrorFacts, count: usize| {
        let is_handled = match first.place {
            Some((0, _)) | None => {
                is_tested(inquiry, node, pattern!("^error$"))
                    || (error.http_status() == Some(404) && expects_no_record(inquiry, node))
            }
            Some((branch, _)) if is_made_up_for(node, branch) => return Severity::Note,
            Some((branch, _)) => node.targets(branch).next().is_some(),
        };
        // A branch for errors is there for the odd item, and not for a request that is refused whatever it holds.
        let fails_always = count == node.input_count() && count >= 3 && error.http_status() != Some(404);
        Severity::problem_if(!is_handled || fails_always || matches!(error.http_status(), Some(401 | 403)))
    };
    grouped(FindingKind::SwallowedError, errors, severity, |first, count| match first.place {
        Some((branch, _)) => {
            let how = match (node.definition.is_some_and(|node| node.has_error_output), branch) {
                (true, 0) => "and passed them on by its success output, not its error output",
                (true, _) => "sent to its error output",
                (false, _) => "and went on",
            };
            format!("failed on {count} of {}, {how}", plural(node.input_count().max(count), "item"))
        }
        None => format!("failed in {count} of {}, and passed its input on", plural(node.run_count(), "run")),
    })
}

/// Whether each of the next nodes reads the answer, and provides for every field of it being absent.
fn expects_no_record<'a>(inquiry: &Inquiry<'a>, node: NodeRuns<'a>) -> bool {
    let provides = |next: NodeRuns<'a>| {
        let uses = inquiry.uses(next);
        let mut of_answer =
            uses.fields().filter(|used| used.read.node.as_deref().is_none_or(|name| name == node.name)).peekable();
        of_answer.peek().is_some() && of_answer.all(|used| used.read.is_guarded)
    };
    let mut next = node.targets(0).filter_map(|name| node.reader.node(name)).peekable();
    next.peek().is_some() && next.all(provides)
}

/// Whether the error output `branch` led to another request in the place of the failed one, as after a new login or to a
/// second provider: one that went through, and whose answer goes on where that of `node` would have.
fn is_made_up_for(node: NodeRuns, branch: usize) -> bool {
    let graph = node.reader.graph();
    let usual = graph.downstream(node.targets(0), Some(node.name));
    let others = graph.downstream(node.targets(branch), Some(node.name));
    let mut others = others.into_iter().filter(|name| !usual.contains(name)).filter_map(|name| node.reader.node(name));
    let is_alike = |other: NodeRuns| {
        other.short_type() == node.short_type()
            && other.config().map(NodeConfig::effect) == node.config().map(NodeConfig::effect)
    };
    let goes_on_alike = |other: NodeRuns| {
        let later = graph.downstream(other.targets(0), Some(node.name));
        node.targets(0).any(|next| later.contains(next))
    };
    let has_worked = |other: NodeRuns| {
        other.runs().next_back().is_some_and(|run| {
            run.output(0).get(0).is_some_and(|item| item.error().is_none()) && run.output(1).is_empty()
        })
    };
    others.any(|other| is_alike(other) && has_worked(other) && (other.name == node.name || goes_on_alike(other)))
}

/// The failed calls of a tool, a model or another sub-node, but for the one that ended the execution.
pub(super) fn failed_calls<'a>(case: &'a Case, node: NodeRuns<'a>) -> Vec<Finding> {
    let fatal = node.reader.failed_run().map(|run| follow(case, run).runs).unwrap_or_default();
    // Some tools catch their error and hand it to the model as their result.
    let in_result = |run: NodeRun<'a>| {
        let result = run.output(0).get(0).filter(|_| run.stored.ai_connection.as_deref() == Some("ai_tool"))?;
        let response = Some(result.json().get("response")).filter(|response| {
            response.may_match(pattern!(r#"^"(?:There was an error|HTTP [45][0-9]{2} There was an error)"#))
        });
        response.map(NodeError).or_else(|| result.error())
    };
    let runs = node.runs().filter(|run| !fatal.iter().any(|failed| failed.is_same(*run)));
    let errors = runs.filter_map(|run| {
        Some(Swallowed { run, error: run.error().or_else(|| in_result(run))?, input_index: None, place: None })
    });
    grouped(
        FindingKind::FailedTool,
        errors.collect(),
        |_, _, _| Severity::Problem,
        |_, count| format!("failed in {count} of {}", plural(node.run_count(), "call")),
    )
}

/// The errors by fault, each group with how many wordings it holds. Errors that name a person or a product all differ,
/// so where there are many, the rare ones count together.
fn by_fault(errors: Vec<Swallowed>) -> Vec<(Vec<Swallowed>, usize)> {
    let (mut groups, total) = (IndexMap::<String, Vec<Swallowed>>::new(), errors.len());
    // Reading an error costs far more than comparing two, and thousands of items tend to share one.
    let mut keys = std::collections::HashMap::new();
    for swallowed in errors {
        let stated = swallowed.error.message().unwrap_or_else(|| swallowed.error.0.flat_text());
        let key = keys.entry(normalised(&stated)).or_insert_with(|| {
            normalised(&ErrorFacts::read(swallowed.error, swallowed.run.node.reader.redactor, None).headline())
        });
        groups.entry(key.clone()).or_default().push(swallowed);
    }
    let are_few = groups.len() <= MOST_FAULTS;
    let (common, rare): (Vec<_>, Vec<_>) =
        groups.into_values().partition(|group| are_few || group.len() * MOST_FAULTS >= total);
    let wordings = rare.len();
    let mut rare: Vec<_> = rare.into_iter().flatten().collect();
    rare.sort_by_key(|swallowed| (swallowed.run.index, swallowed.place));
    let mut groups: Vec<_> = common.into_iter().map(|group| (group, 1)).chain([(rare, wordings)]).collect();
    groups.sort_by_key(|(group, _)| std::cmp::Reverse(group.len()));
    groups
}

/// One finding for each fault.
fn grouped(
    kind: FindingKind,
    errors: Vec<Swallowed>,
    severity: impl Fn(&Swallowed, &ErrorFacts, usize) -> Severity,
    describe: impl Fn(&Swallowed, usize) -> String,
) -> Vec<Finding> {
    let finding = |(group, wordings): (Vec<Swallowed>, usize)| {
        let first = group.first()?;
        let error = ErrorFacts::read(first.error, first.run.node.reader.redactor, Some(first.run.node));
        let indexes: Vec<usize> = group
            .iter()
            .take_while(|other| other.run.is_same(first.run))
            .filter_map(|other| other.input_index)
            .take(MOST_INDEXES)
            .collect();
        let call = match first.place {
            Some((branch, index)) => calls::open_run(first.run)
                .with("side", "output")
                .with("branch", (branch > 0).then_some(branch))
                .with("offset", index)
                .with("limit", 1),
            None => calls::open_run(first.run),
        };
        let which = if wordings > 1 { format!(", with {wordings} different errors; the first") } else { String::new() };
        let says_more = error.was_sent() || error.line.is_some();
        Some(Finding {
            count: Some(group.len()),
            run_index: first.run.index_if_several(),
            item_indexes: (!indexes.is_empty()).then_some(indexes),
            error: says_more.then(|| error.excerpt().show(ERROR_LIMITS)),
            error_detail: says_more.then(|| error.detail()),
            call,
            ..Finding::new(
                severity(first, &error, group.len()),
                kind,
                first.run.node,
                format!("{}{which}: {}", describe(first, group.len()), error.headline()),
            )
        })
    };
    by_fault(errors).into_iter().filter_map(finding).collect()
}
