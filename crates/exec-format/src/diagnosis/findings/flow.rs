//! Items that stopped flowing.

use n8n_model::node_types::{Making, Role};
use n8n_model::{NodeRun, NodeRuns, Status};

use super::{Finding, FindingKind};
use crate::diagnosis::Inquiry;
use crate::diagnosis::origin::making;
use crate::diagnosis::values::{Form, Sort, Use, Value};
use crate::lineage::Input;
use crate::words::{brief, listed, plural, sentence, without_markup};

/// A loop that handed out fewer items than it was given, in an execution that ran to its end.
pub(super) fn unfinished_loop(node: NodeRuns) -> Option<Finding> {
    let output = node.loop_output().filter(|_| node.reader.meta().status == Status::Success)?;
    let body = node.reader.graph().loop_body(node.definition.filter(|node| !node.disabled)?);
    let is_new_input = |run: &NodeRun| run.source(0).is_some_and(|source| !body.contains(source.node.as_str()));
    let given: usize = node.runs().filter(is_new_input).map(NodeRun::input_count).sum();
    let left = given.checked_sub(node.output_counts().get(output).copied().unwrap_or(0))?;
    // With one batch nothing is left, and still what follows the loop never runs.
    let waiting = node.targets(1 - output.min(1)).next().filter(|_| !body.contains(node.name) && given > 0);
    let outcome = match waiting {
        _ if left > 0 => format!("ended with {left} of {} unprocessed", plural(given, "item")),
        Some(next) => format!("never finished, so {next} did not run"),
        None => return None,
    };
    let why = match (body.contains(node.name), node.runs().filter(is_new_input).count()) {
        (false, _) => {
            let done = node
                .targets(1 - output.min(1))
                .find(|name| node.reader.graph().downstream([*name], None).contains(node.name));
            done.map_or("nothing is connected back to it".into(), |first| {
                format!("its body, from {first} on, hangs on the output done and not on loop")
            })
        }
        (true, 1) => {
            let last = body
                .iter()
                .filter_map(|name| node.reader.node(name)?.runs().next_back())
                .max_by_key(|run| run.order())?;
            format!("its last pass ended at {} and did not come back", last.node.name)
        }
        (true, times) => format!("it got new input {times} times and did not start again for each"),
    };
    let detail = format!("{outcome}: {why}");
    let finding = Finding::problem(FindingKind::UnfinishedLoop, node, detail);
    Some(Finding { count: Some(left).filter(|left| *left > 0), is_consequence: body.contains(node.name), ..finding })
}

/// A node that got items and gave none to the nodes after it.
pub(super) fn no_items<'a>(inquiry: &Inquiry<'a>, node: NodeRuns<'a>) -> Option<Finding> {
    let counts = node.output_counts();
    let passed_on =
        counts.iter().enumerate().any(|(output, count)| *count > 0 && node.targets(output).next().is_some());
    if passed_on
        || node.is_end()
        || node.role() == Role::Router && counts.iter().sum::<usize>() == 0
        || node.status() != Some(&Status::Success)
        || node.loop_output().is_some()
    {
        return None;
    }
    let given = Some(node.input_count()).filter(|given| *given > 0)?;
    let detail = match counts.iter().position(|count| *count > 0) {
        None if is_on_side_branch(node) && node.role() == Role::Filter => return None,
        None if making(node) == Making::Fetches => "returned no items".into(),
        None => format!("got {} and passed none on{}", plural(given, "item"), reason(inquiry, node)),
        // An If with one output left open is an ordinary guard, unless the whole run ended there.
        Some(output) if node.reader.stored.last_node.as_deref() == Some(node.name) => {
            format!(
                "got {} and sent them to output {output}, which leads nowhere{}",
                plural(given, "item"),
                reason(inquiry, node)
            )
        }
        Some(_) => return None,
    };
    Some(Finding::note(FindingKind::NoItems, node, detail))
}

/// Whether the items also went another way, on which the workflow's real work may lie.
fn is_on_side_branch(node: NodeRuns) -> bool {
    let upwards = std::iter::successors(node.run(0), |run| run.node.reader.run_at(run.source(0)?)).take(1000);
    upwards.filter_map(|run| Some((run, run.source(0)?))).any(|(run, source)| {
        let siblings = node.reader.node(&source.node).into_iter().flat_map(|before| before.targets(source.output));
        siblings
            .filter(|name| *name != run.node.name)
            .any(|name| node.reader.node(name).is_some_and(|other| other.run_count() > 0))
    })
}

/// What n8n noted about the run, or else the first values that the node went by, after a colon.
fn reason<'a>(inquiry: &Inquiry<'a>, node: NodeRuns<'a>) -> String {
    if let Some(hint) = node.run(0).and_then(|run| run.hints().next()) {
        return format!(": {}", sentence(&without_markup(&hint)));
    }
    let (uses, conditions) = (inquiry.uses(node), node.settings().conditions());
    let described = |used: &Use| {
        let value = Value::read(Input::of_node(node, used.side).next()?, &used.read).into_iter().next()?;
        let condition =
            conditions.iter().find(|condition| used.pointer.strip_suffix("/leftValue") == Some(&condition.pointer));
        let test = condition.map(|condition| {
            let right = Some(condition.right).filter(|right| !Sort::of(Some(*right)).is_void());
            format!(
                " for {}{}",
                condition.operator,
                right.map(|right| format!(" {}", brief(right))).unwrap_or_default()
            )
        });
        let first = value.view.map_or("absent".into(), brief);
        Some(format!("{} ({first} on the first item){}", value.name(), test.unwrap_or_default()))
    };
    let tested: Vec<String> =
        uses.fields().filter(|used| used.form != Form::Code).filter_map(described).take(2).collect();
    if tested.is_empty() { String::new() } else { format!(": it goes by {}", listed(tested)) }
}

/// A webhook whose caller waited for a node that answers, in a run that ended without one.
pub(super) fn no_answer(webhook: NodeRuns) -> Option<Finding> {
    let reader = webhook.reader;
    webhook.config().filter(|config| config.awaits_answering_node() && reader.meta().status == Status::Success)?;
    let answers =
        |name: &str| reader.node(name).and_then(NodeRuns::config).is_some_and(|config| config.only_answers_caller());
    let mut answering = reader.executed().filter(|node| answers(node.name)).peekable();
    if let Some(first) = answering.peek().copied() {
        let finding = Finding::problem(FindingKind::NoAnswer, first, "is disabled, so the caller got no answer".into());
        return answering.all(NodeRuns::is_disabled).then_some(finding);
    }
    let leads_to_answer = |node: &NodeRuns| reader.graph().downstream([node.name], None).into_iter().any(answers);
    let fork = reader.executed().rfind(leads_to_answer)?;
    let how = match fork.output_counts().iter().position(|count| *count > 0) {
        Some(output) => format!("sent its items to output {output}, which leads to no Respond to Webhook node"),
        None => "passed no items on towards the Respond to Webhook node".into(),
    };
    let finding = Finding::problem(FindingKind::NoAnswer, fork, format!("{how}, so the caller got no answer"));
    Some(Finding { is_consequence: true, ..finding })
}
