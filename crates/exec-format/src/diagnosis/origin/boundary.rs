//! Follows a value between a workflow and the sub-workflow that it calls.

use n8n_model::node_types::{CalledWorkflow, Making};
use n8n_model::{NodeRun, Reader};

use super::step::{End, Step, assigned, making};
use crate::diagnosis::Inquiry;
use crate::diagnosis::children::{linked_child, linked_children};
use crate::diagnosis::values::{SAMPLE_ITEMS, Sort, Value};
use crate::lineage::{Input, Place, values};

/// From the first node of a sub-workflow to the item that its caller gave it.
pub(super) fn to_caller<'a>(inquiry: &Inquiry<'a>, value: &Value<'a>) -> Step<'a> {
    let Some(input) = given_item(inquiry, value.place) else { return Step::End(End::Outside) };
    let given = value.on(input.place);
    let is_mapped = input.run.node.settings().assigned_fields().iter().any(|name| value.path.first() == Some(name));
    let is_left_out = value.path.first().is_some_and(|field| value.place.node().settings().leaves_out_input(field));
    if is_left_out && value.view.is_none() && (is_mapped || given.view.is_some()) {
        return Step::End(End::Lost(given.into()));
    }
    match assigned(inquiry, value, input) {
        Some(step) => step,
        None if given.equals(value) || Sort::of(value.view).is_void() => Step::Same(given),
        None => Step::End(End::Outside),
    }
}

/// The caller's item that became the one at `place`.
fn given_item<'a>(inquiry: &Inquiry<'a>, place: Place<'a>) -> Option<Input<'a>> {
    let child = place.node().reader;
    let run = calling_run(inquiry.execution(child.stored.parent_id.as_ref()?)?, child)?;
    if !run.node.config()?.calls_per_item() {
        return Input::at(run, 0, place.index);
    }
    let id = &child.meta().id;
    let mut answers = run.outputs().into_iter().flat_map(|branch| branch.items());
    if let Some(answer) = answers.find(|item| linked_child(item.0.get("metadata")).as_ref() == Some(id)) {
        return Input::at(run, 0, answer.pairs().first()?.item);
    }
    // A run that failed keeps no link, so the item is recognised by its values.
    let wanted = values(place.item);
    let inputs: Vec<Input> = Input::of_run(run, 0).take(SAMPLE_ITEMS * 25).collect();
    inputs.into_iter().rev().max_by_key(|input| values(input.place.item).intersection(&wanted).count())
}

fn calling_run<'a>(caller: Reader<'a>, child: Reader) -> Option<NodeRun<'a>> {
    let calls_it = |run: &NodeRun| match run.node.config().and_then(|config| config.called_workflow()) {
        Some(CalledWorkflow::Stored(id)) => id == child.meta().workflow_id,
        other => other.is_some(),
    };
    let runs = || caller.executed().filter(|node| making(*node) == Making::Calls).flat_map(|node| node.runs());
    let linked = runs().find(|run| linked_children(*run).contains(&child.meta().id));
    linked.or_else(|| runs().filter(calls_it).find(|run| run.has_failed()))
}

/// From a node that called a sub-workflow to the item that the last node of that gave back.
pub(super) fn into_child<'a>(inquiry: &Inquiry<'a>, value: &Value<'a>) -> Step<'a> {
    let returned = || {
        let place = value.place;
        let id = linked_child(place.item.0.get("metadata")).or_else(|| linked_child(place.run.metadata()))?;
        let last = inquiry.execution(&id)?.last_node()?;
        let mut places = (0..last.output_counts().len()).flat_map(|branch| Place::all_on(last, branch));
        places.find(|other| other.item.json().is_same(place.item.json()))
    };
    returned().map_or(Step::End(End::Outside), |place| Step::Same(value.on(place)))
}
