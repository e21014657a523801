//! One step back from a value: what the node that put it out had made it of.

use json_view::View;
use n8n_model::node_types::Making;
use n8n_model::{Link, MAIN, NodeRuns};

use super::{boundary, is_in_cycle};
use crate::diagnosis::Inquiry;
use crate::diagnosis::values::{Flaw, Form, Relation, SAMPLE_ITEMS, Sort, Use, Value, near_fields, sample};
use crate::lineage::{Input, Place};

/// One read by one node, on one item.
#[derive(Clone)]
pub(crate) struct Reading<'a> {
    pub(crate) input: Input<'a>,
    pub(crate) used: Use,
    /// What it got.
    pub(crate) value: Value<'a>,
}

impl<'a> Reading<'a> {
    /// One for each element, where the read goes through a list.
    pub(crate) fn all(input: Input<'a>, used: &Use) -> impl Iterator<Item = Self> {
        Value::read(input, &used.read).into_iter().map(move |value| Self { input, used: used.clone(), value })
    }

    pub(crate) fn node(&self) -> NodeRuns<'a> {
        self.input.run.node
    }
}

#[allow(clippy::large_enum_variant, reason = "one exists at a time, and most are the large one")]
pub(super) enum Step<'a> {
    /// The node handed it on, perhaps at another place in the item.
    Same(Value<'a>),
    /// The node copied it from another field.
    Read(Box<Reading<'a>>),
    End(End<'a>),
}

/// How a value began.
pub(super) enum End<'a> {
    /// The node got it from outside the workflow, or got none.
    Outside,
    /// The node made it, of these.
    Made(Vec<Reading<'a>>),
    /// The node got this and did not keep it.
    Lost(Box<Value<'a>>),
    /// The node made the item, and gave it no such field.
    NeverMade,
    /// Two branches enter the node, and only the items of the other one, which this names, have it.
    OnOtherBranch(&'a str),
}

pub(crate) fn making(node: NodeRuns) -> Making {
    node.config().filter(|_| !node.is_disabled()).map_or(Making::Passes, |config| config.making())
}

pub(super) fn step_back<'a>(inquiry: &Inquiry<'a>, value: &Value<'a>) -> Step<'a> {
    let making = making(value.place.node());
    match making {
        Making::Enters => return boundary::to_caller(inquiry, value),
        Making::Calls => return boundary::into_child(inquiry, value),
        _ => {}
    }
    let parents = parents(value.place);
    let input = parents.first().map(|parent| Input { run: value.place.run, side: 0, place: *parent });
    let made = match making {
        Making::Assigns => input.and_then(|input| assigned(inquiry, value, input)),
        Making::Computes => computed(inquiry, value, input),
        _ => None,
    };
    if let Some(step) = made {
        return step;
    }
    match value.view {
        Some(_) => back_from_present(value, making, &parents),
        None => back_from_absent(value, making, &parents),
    }
}

/// The items that the one at `place` was made from, the likeliest first.
fn parents(place: Place<'_>) -> Vec<Place<'_>> {
    if place.node().config().is_some_and(|config| config.pairs_by_position()) {
        return place.likeliest_origins(None).0;
    }
    place.origins()
}

fn back_from_present<'a>(value: &Value<'a>, making: Making, parents: &[Place<'a>]) -> Step<'a> {
    let mut before = parents.iter().take(SAMPLE_ITEMS).map(|parent| value.on(*parent));
    // A service may answer with a null or an empty text of its own.
    let may_be_its_own = |before: &Value| {
        making == Making::Fetches && Sort::of(value.view).is_void() && !carries(value.place, before.place)
    };
    if let Some(same) = before.find(|before| before.equals(value) && !may_be_its_own(before)) {
        return Step::Same(same);
    }
    if making == Making::Fetches || value.place.run.source(0).is_none() && parents.is_empty() {
        return Step::End(End::Outside);
    }
    moved(value, parents).map_or(Step::End(End::Made(Vec::new())), Step::Same)
}

fn back_from_absent<'a>(value: &Value<'a>, making: Making, parents: &[Place<'a>]) -> Step<'a> {
    let is_kept = |parent: &Place| making == Making::Passes || carries(value.place, *parent);
    if making == Making::Fetches
        && !parents.iter().take(1).any(|parent| value.place.item.json().is_same(parent.item.json()))
    {
        let had_file =
            parents.first().map(|parent| value.on(*parent)).filter(|before| before.is_file() && before.view.is_some());
        return Step::End(had_file.map_or(End::Outside, |file| End::Lost(file.into())));
    }
    if let Some(other) = branch_that_has(value) {
        return Step::End(End::OnOtherBranch(other));
    }
    let before: Vec<Value> = parents.iter().take(10).map(|parent| value.on(*parent)).collect();
    if let Some(had) = before.iter().find(|before| before.view.is_some() && before.path.len() >= value.path.len()) {
        return Step::End(End::Lost(had.clone().into()));
    }
    let is_set_here = making != Making::Reshapes
        && near_fields(value).iter().any(|near| {
            near.relation < Relation::Related
                && before.iter().all(|before| Value::at(before.place, &near.path).view.is_none())
        });
    // Of two items that were joined, it is the one whose like have the field, or that has one like it.
    let kept = before.into_iter().filter(|before| !is_set_here && (is_kept(&before.place) || value.is_file()));
    let likeliest = kept.rev().max_by_key(|before| {
        let is_after_disabled = before.place.ancestors().any(|earlier| earlier.node().is_disabled());
        let closest = near_fields(before).first().map(|near| std::cmp::Reverse(near.relation));
        (Flaw::of(before).is_some_and(Flaw::is_partial), closest, is_after_disabled)
    });
    likeliest.or_else(|| moved(value, parents)).map_or(Step::End(End::NeverMade), Step::Same)
}

/// Whether the item at `place` has most of the fields of `parent`, just as they were.
fn carries(place: Place, parent: Place) -> bool {
    let (json, mut kept, mut all) = (place.item.json(), 0, 0);
    for (key, before) in parent.item.json().entries().take(20) {
        kept += usize::from(json.field(&key).is_some_and(|after| after.is_same(before)));
        all += 1;
    }
    kept * 4 >= all * 3 && all > 0
}

/// Where two branches enter a node, the other one, if its items have `absent` while none of this one's have. A branch that
/// was still to run when the execution failed has no items to show, and is named if it had to run as well.
fn branch_that_has<'a>(absent: &Value<'a>) -> Option<&'a str> {
    let (run, own) = (absent.place.run, absent.place.run.source(0)?);
    let (reader, graph) = (run.node.reader, run.node.reader.graph());
    let mut others = graph
        .links_to(run.node.name)
        .filter(|link| link.kind == MAIN && link.input == 0 && link.from != own.node)
        .peekable();
    others.peek()?;
    if is_in_cycle(run.node) || Input::of_run(run, 0).take(20).any(|input| absent.on(input.place).view.is_some()) {
        return None;
    }
    let is_due = |name: &str| {
        let due: Vec<_> =
            reader.view(reader.stored.pending).elements().filter_map(|entry| entry.at("/node/name").text()).collect();
        graph
            .downstream(due.iter().filter_map(|name| Some(graph.node(name)?.name.as_str())), Some(run.node.name))
            .contains(name)
    };
    let has_it = |link: &&Link| match reader.node(&link.from).and_then(|other| Place::all_on(other, link.output).next())
    {
        Some(first) => absent.on(first).view.is_some(),
        None => is_due(&link.from) && near_fields(absent).iter().all(|near| near.relation == Relation::Related),
    };
    Some(others.find(has_it)?.from.as_str())
}

/// Where `value`, or the largest part of its item that holds it, stood in one of `parents`.
fn moved<'a>(value: &Value<'a>, parents: &[Place<'a>]) -> Option<Value<'a>> {
    let whole_path = value.whole_path();
    for length in 0..=value.path.len() {
        let (above, below) = whole_path.split_at_checked(length)?;
        let part = Value::at(value.place, above).view?;
        // A short value is the same as many others by chance, unless its key says so too.
        let key = above.last().filter(|_| part.size() < 6);
        // Of several items that are alike, each was split from another element.
        let earlier = value.place.run.output(value.place.branch).items().take(value.place.index);
        let twins = earlier.filter(|item| length == 0 && item.0.is_same(value.place.item.0)).count();
        for parent in parents.iter().take(SAMPLE_ITEMS * 25) {
            let mut found = Vec::new();
            locate(parent.item.json(), (part, key), &mut Vec::new(), &mut found, twins + 1);
            if let Some(path) = found.pop() {
                return Some(Value::at(*parent, &[&path[..], below].concat()));
            }
        }
    }
    None
}

/// Adds the paths at which `wanted` stands in `value`, under `key` if that is given, until there are `most`.
fn locate(
    value: View,
    (wanted, key): (View, Option<&String>),
    path: &mut Vec<String>,
    found: &mut Vec<Vec<String>>,
    most: usize,
) {
    const DEEPEST: usize = 6;
    if value.is_same(wanted) && key.is_none_or(|key| path.last() == Some(key)) {
        return found.push(path.clone());
    }
    if value.size() <= wanted.size() || path.len() == DEEPEST {
        return;
    }
    let elements = value.elements().enumerate().map(|(at, element)| (at.to_string().into(), element));
    for (name, child) in value.entries().chain(elements) {
        if found.len() == most {
            break;
        }
        path.push(name.into());
        locate(child, (wanted, key), path, found, most);
        path.pop();
    }
}

/// The step through the parameter with which the node that got `input` sets `value`, if it sets it.
pub(super) fn assigned<'a>(inquiry: &Inquiry<'a>, value: &Value<'a>, input: Input<'a>) -> Option<Step<'a>> {
    let (uses, whole_path) = (inquiry.uses(input.run.node), value.whole_path());
    let depth_of = |name: &String| {
        let depth = name.split('.').count();
        (whole_path.first() == Some(name))
            .then_some(1)
            .or((whole_path.get(..depth)?.join(".") == *name).then_some(depth))
    };
    let mut names = input.run.node.settings().assigned_fields();
    if names.is_empty() {
        // A JSON text makes the fields, at any depth.
        names.extend(uses.all.iter().map(|used| used.label.clone()));
    }
    let in_json_text = || names.iter().find(|name| *name == value.key()).map(|name| (name, value.path.len()));
    let listed = names.iter().filter_map(|name| Some((name, depth_of(name)?))).next_back();
    let (name, depth) =
        listed.or_else(|| in_json_text().filter(|_| uses.all.iter().any(|used| used.form != Form::Whole)))?;
    let own: Vec<&Use> = uses.all.iter().filter(|used| used.label == *name).collect();
    if let [only] = own[..]
        && matches!(only.form, Form::Whole | Form::Slot)
        && let Some(mut reading) = Reading::all(input, only).next()
    {
        reading.value = Value::at(reading.value.place, &[&only.read.path, whole_path.get(depth..)?].concat());
        let (before, after) = (Sort::of(reading.value.view), Sort::of(value.view));
        // Making text of a number is a change that may matter, and the other way round hardly does.
        let scalars = [&reading.value, value].map(|value| value.view.and_then(View::scalar));
        let is_parsed = before == Sort::NumberAsText && scalars[0] == scalars[1];
        if reading.value.equals(value) || (before.is_void() && after.is_void()) || is_parsed {
            return Some(Step::Read(reading.into()));
        }
    }
    Some(Step::End(End::Made(own.into_iter().flat_map(|used| Reading::all(input, used)).collect())))
}

/// The step through the code with which a program makes `value`, if it has any for it.
fn computed<'a>(inquiry: &Inquiry<'a>, value: &Value<'a>, input: Option<Input<'a>>) -> Option<Step<'a>> {
    let (uses, run) = (inquiry.uses(value.place.node()), value.place.run);
    let (depth, own) = value.path.iter().enumerate().rev().find_map(|(at, key)| Some((at + 1, uses.behind(key)?)))?;
    // The code for that key may be that of a record in a list, or of another object.
    if value.view.is_none() && near_fields(value).iter().any(|near| near.key() == value.key()) {
        return None;
    }
    // An item that is made of all the others may have its fault from any of them.
    let is_of_all = run.input_count() > run.output_total() && value.place.origins().len() != 1;
    let others = sample(Input::of_run(run, 0), |input| input.place).filter(|_| is_of_all || input.is_none());
    let inputs: Vec<Input> = input.into_iter().chain(others).collect();
    let readings_of = |input: Input<'a>, used: &Use| {
        let mut readings: Vec<Reading> = Reading::all(input, used).collect();
        // One item was made of each element of a list.
        if run.input_count() == 1 && readings.len() == run.output_total() && value.place.index < readings.len() {
            readings = vec![readings.swap_remove(value.place.index)];
        }
        readings
    };
    let readings = inputs.iter().flat_map(|input| own.iter().flat_map(move |used| readings_of(*input, used)));
    let readings: Vec<Reading> = readings.take(SAMPLE_ITEMS * 5).collect();
    let below = value.whole_path().split_off(depth);
    let holder = Value::at(value.place, value.path.get(..depth)?);
    // A null beside other ingredients is no sign of a copy.
    let may_be_copy = holder.view.is_some() && (own.len() == 1 || !Sort::of(holder.view).is_void());
    if let Some(copied) = readings.iter().find(|reading| may_be_copy && reading.value.equals(&holder)) {
        let value = Value::at(copied.value.place, &[&copied.value.path[..], &below].concat());
        return Some(Step::Read(Reading { value, ..copied.clone() }.into()));
    }
    // Its code for what holds the value says nothing about the value itself.
    (depth == value.path.len() || value.key() == holder.key()).then_some(Step::End(End::Made(readings)))
}
