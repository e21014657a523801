//! Items that stopped flowing.

use json_view::{Excerpt, Limits};

use super::{Finding, FindingKind};
use crate::words::{plural, sentence, without_markup};
use n8n_model::Status;
use n8n_model::node_types::Role;
use n8n_model::{NodeRun, NodeRuns};

/// A loop that handed out fewer items than it was given, in an execution that ran to its end.
pub(super) fn unfinished_loop(node: NodeRuns) -> Option<Finding> {
    let output = node.loop_output().filter(|_| node.reader.meta().status == Status::Success)?;
    let body = node.reader.graph().loop_body(node.definition.filter(|node| !node.disabled)?);
    let is_new_input = |run: &NodeRun| run.source(0).is_some_and(|source| !body.contains(source.node.as_str()));
    let given: usize = node.runs().filter(is_new_input).map(NodeRun::input_count).sum();
    let left = given.checked_sub(node.output_counts().get(output).copied().unwrap_or(0)).filter(|left| *left > 0)?;
    let why = match (body.contains(node.name), node.runs().filter(is_new_input).count()) {
        (false, _) => "nothing is connected back to it".into(),
        (true, 1) => {
            let last = body
                .iter()
                .filter_map(|name| node.reader.node(name)?.runs().next_back())
                .max_by_key(|run| run.order())?;
            format!("its last pass ended at {} and did not come back", last.node.name)
        }
        (true, times) => format!("it got new input {times} times and did not start again for each"),
    };
    let detail = format!("ended with {left} of {} unprocessed: {why}", plural(given, "item"));
    Some(Finding { count: Some(left), ..Finding::new(FindingKind::UnfinishedLoop, node, detail) })
}

/// A node that got items and gave none to the nodes after it.
pub(super) fn no_items(node: NodeRuns) -> Option<Finding> {
    let counts = node.output_counts();
    let passed_on =
        counts.iter().enumerate().any(|(output, count)| *count > 0 && node.targets(output).next().is_some());
    if passed_on
        || node.is_end()
        || node.is_sub_node()
        || node.status() != Some(&Status::Success)
        || node.loop_output().is_some()
    {
        return None;
    }
    let given = Some(node.input_count()).filter(|given| *given > 0)?;
    let detail = match counts.iter().position(|count| *count > 0) {
        None if is_on_side_branch(node) && matches!(node.role(), Role::Filter | Role::Router) => return None,
        None => format!(
            "got {} and passed none on{}",
            plural(given, "item"),
            reason(node).map(|why| format!(": {why}")).unwrap_or_default()
        ),
        // An If with one output left open is an ordinary guard, unless the whole run ended there.
        Some(output) if node.reader.stored.last_node.as_deref() == Some(node.name) => {
            format!(
                "got {} and passed none on: they left by output {output}, which leads nowhere",
                plural(given, "item")
            )
        }
        Some(_) => return None,
    };
    Some(Finding::new(FindingKind::NoItems, node, detail))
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

/// What n8n noted about the run, or what a Merge compared.
fn reason(node: NodeRuns) -> Option<String> {
    let run = node.run(0)?;
    let compared = || {
        let (parameters, inputs) = (node.parameters(), run.inputs());
        let field = |input: usize| {
            let listed = parameters.at(&format!("/mergeByFields/values/0/field{}", input + 1)).text();
            let name =
                listed.or_else(|| parameters.get("fieldsToMatchString").text())?.split(',').next()?.trim().to_owned();
            let first = inputs.get(input)?.get(0)?.json().descend(name.split('.'));
            Some(format!(
                "{name} (first {})",
                first.map_or_else(
                    || "absent".into(),
                    |value| Excerpt::from(value).show(Limits::new(40, 1, 1, 1)).json().to_owned()
                )
            ))
        };
        Some(format!("it matches {} against {}", field(0)?, field(1)?))
    };
    run.hints().next().map(|hint| sentence(&without_markup(&hint))).or_else(compared)
}
