//! Fields that a node reads, and that have no value on any of its items.

use std::collections::HashSet;

use indexmap::IndexSet;
use json_view::{Kind, View};
use n8n_model::NodeRuns;
use n8n_model::expression::EACH;

use super::sent::leads_to_sending;
use super::{Finding, FindingKind, Severity};
use crate::diagnosis::Inquiry;
use crate::diagnosis::origin::{Evidence, Reading, follow};
use crate::diagnosis::values::{Form, SAMPLE_ITEMS, Use, Value, near_fields, picked};
use crate::lineage::{Input, Place};

const MOST_EXISTING: usize = 15;
/// More than this in one node have one cause.
const MOST_FIELDS: usize = 4;
/// From this many items on, a field that none has is no chance.
const SEVERAL: usize = 3;
/// How many items are searched for a field with a similar name.
const EXAMPLES: usize = 10;

pub(super) fn missing_fields<'a>(inquiry: &Inquiry<'a>, node: NodeRuns<'a>) -> Vec<Finding> {
    let (uses, mut seen) = (inquiry.uses(node), HashSet::new());
    let distinct = uses.fields().filter(|used| seen.insert((&used.read, used.side, used.form == Form::InText)));
    let void = distinct.filter_map(|used| void_on_all(node, used)).take(MOST_FIELDS * 4);
    void.filter_map(|(reading, count)| finding(inquiry, &reading, count)).take(MOST_FIELDS).collect()
}

/// The first reading of `used` and how many there are, if none of them gets a value.
fn void_on_all<'a>(node: NodeRuns<'a>, used: &Use) -> Option<(Reading<'a>, usize)> {
    let input = Input::of_node(node, used.side).next()?;
    let places: Box<dyn Iterator<Item = Place>> = match &used.read.node {
        None => Box::new(Input::of_node(node, used.side).map(|input| input.place)),
        Some(name) => {
            let other = node.reader.node(name)?;
            let branch = if other.run(0)?.outputs().len() > 1 { picked(input, &used.read)?.branch } else { 0 };
            Box::new(Place::all_on(other, branch))
        }
    };
    let has_near = |value: &Value| value.view.is_none() && !near_fields(value).is_empty();
    let (mut first, mut count) = (None, 0);
    for place in places {
        if count >= EXAMPLES && first.as_ref().is_some_and(|first| lacks_too(place, first, &used.read.path)) {
            count += 1;
            continue;
        }
        for value in Value::each(place, &used.read.path, SAMPLE_ITEMS) {
            // An empty list is a value like any other, and so is the length of an empty text.
            let is_empty_text = |view: View| view.kind() == Kind::String && view.size() == 2 && value.rest.is_empty();
            if !value.view.is_none_or(|view| view.is_null() || is_empty_text(view)) {
                return None;
            }
            // The field that was meant may be an optional one, which the first item lacks too.
            if first.is_none()
                || (count < EXAMPLES && first.as_ref().is_some_and(|first| !has_near(first)) && has_near(&value))
            {
                first = Some(value);
            }
            count += 1;
        }
    }
    Some((Reading { input, used: used.clone(), value: first? }, count))
}

/// Whether the key that `absent` lacks is nowhere in the item at `place`, which is far quicker to see than what is at `path`.
fn lacks_too(place: Place, absent: &Value, path: &[String]) -> bool {
    let is_plain = |key: &&String| {
        key.starts_with(char::is_alphabetic)
            && *key != "length"
            && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    };
    let key =
        absent.path.last().filter(is_plain).filter(|_| absent.view.is_none() && !path.iter().any(|key| key == EACH));
    key.is_some_and(|key| !place.item.0.may_contain(key))
}

fn finding<'a>(inquiry: &Inquiry<'a>, reading: &Reading<'a>, count: usize) -> Option<Finding> {
    let (used, node) = (&reading.used, reading.node());
    let mut culprit = follow(inquiry, reading)?;
    let leaves_hole = used.form == Form::InText && !used.read.is_guarded && count >= SEVERAL && leads_to_sending(node);
    // A node that sorts, joins or tests several items by a field expects that to be there.
    let goes_by_it = used.form == Form::Named || used.pointer.ends_with("/leftValue");
    let decides_blindly = goes_by_it && !used.read.is_guarded && count >= SEVERAL && reading.value.view.is_none();
    if culprit.evidence < Evidence::Mistake {
        if leaves_hole {
            culprit.detail +=
                &format!(", which leaves a hole in the {} of all {count} items of {}", used.label, node.name);
        } else if used.read.is_guarded || reading.value.view.is_some() || used.form == Form::Code {
            return None;
        }
    }
    let is_misread = culprit.node.name == node.name && reading.value.view.is_none();
    let severity = Severity::problem_if(leaves_hole || decides_blindly || culprit.evidence == Evidence::Mistake);
    let mut finding = Finding::of_culprit(severity, FindingKind::MissingField, culprit);
    if is_misread {
        finding.existing_fields = Some(existing_fields(&reading.value, finding.existing_fields.unwrap_or_default()));
    }
    Some(finding)
}

/// `similar`, and then the keys that stand where `absent` should.
fn existing_fields(absent: &Value, similar: Vec<String>) -> Vec<String> {
    let is_listed = |key: &String| similar.iter().any(|path| path.rsplit('.').next() == Some(key));
    let beside =
        absent.holder().into_iter().flat_map(View::keys).take(500).map(String::from).filter(|key| !is_listed(key));
    let mut existing = Vec::from_iter(similar.iter().cloned().chain(beside).collect::<IndexSet<String>>());
    if existing.len() > MOST_EXISTING {
        let more = existing.split_off(MOST_EXISTING).len();
        existing.push(format!("…[+{more} keys]"));
    }
    existing
}
