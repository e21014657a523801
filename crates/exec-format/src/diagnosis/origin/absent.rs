//! Whose mistake a missing field is: that of the node which reads it, or of one before that.

use n8n_model::NodeRuns;
use n8n_model::node_types::Making;

use super::step::{End, making};
use super::trail::Trail;
use super::{Culprit, Evidence, naming};
use crate::diagnosis::Inquiry;
use crate::diagnosis::values::{Flaw, Form, Near, Relation, Value, near_fields};
use crate::words::{brief, plural};

pub(super) fn culprit<'a>(inquiry: &Inquiry<'a>, trail: &Trail<'a>, flaw: Option<Flaw>) -> Culprit<'a> {
    let absent = &trail.first;
    if let End::OnOtherBranch(other) = trail.end {
        let (own, field) = (absent.place.run.source(0).map_or("", |source| source.node.as_str()), absent.name());
        let detail = format!(
            "is entered by {own} and {other} with no Merge, so it runs for each alone, and the items of {own} have no {field}"
        );
        let has_run = absent.place.node().reader.node(other).is_some_and(|other| other.run_count() > 0);
        let inferred = (!has_run).then(|| format!("{other} had not run yet, so its fields are not known"));
        return Culprit { inferred, ..Culprit::at(absent, detail, Evidence::Mistake) };
    }
    let from_outside = trail.came_from_outside(flaw);
    if matches!(trail.end, End::Outside) && from_outside.evidence == Evidence::Mistake {
        return from_outside;
    }
    if flaw.is_some_and(Flaw::is_partial) {
        return missing_on_some(trail, from_outside);
    }
    missing_on_all(inquiry, trail)
}

/// The other items have it, so the reader has the right name. It is still the one to mend if the data is there.
fn missing_on_some<'a>(trail: &Trail<'a>, from_outside: Culprit<'a>) -> Culprit<'a> {
    let absent = &trail.first;
    let read = &trail.reading.value;
    let usual = read.peers().find(|peer| peer.view.is_some());
    let is_unusual = |near: &Near| match (&usual, near.relation) {
        (None, _) => false,
        (Some(usual), Relation::Moved | Relation::InList) => Value::at(usual.place, &near.path).view.is_none(),
        (Some(usual), _) => usual.holder().is_some_and(|holder| holder.field(near.key()).is_none()),
    };
    let instead: Vec<Near> = near_fields(read).into_iter().filter(is_unusual).collect();
    match (instead.first(), &trail.end) {
        (Some(near), _) => {
            let evidence = if near.relation < Relation::Related { Evidence::Mistake } else { Evidence::Odd };
            misread(trail, format!("; this item has {} instead", name_beside(near)), &instead, evidence)
        }
        (None, End::Outside) => from_outside,
        (None, _) => Culprit::at(absent, format!("made an item with no {}", absent.name()), Evidence::Odd),
    }
}

fn missing_on_all<'a>(inquiry: &Inquiry<'a>, trail: &Trail<'a>) -> Culprit<'a> {
    let (absent, maker) = (&trail.first, trail.first.place.node());
    // A field that the reader also reads is not the one that it meant here.
    let uses = inquiry.uses(trail.reading.node());
    let is_read_beside = |near: &Near| {
        uses.fields().any(|used| {
            used.pointer == trail.reading.used.pointer && used.read.path == near.path && used.read.is_guarded
        })
    };
    // The reader's item has the fields as its author would write them. A sub-workflow's may have fewer than were given.
    let seen = if trail.reading.value.view.is_none() { &trail.reading.value } else { absent };
    let near: Vec<Near> = near_fields(seen).into_iter().filter(|near| !is_read_beside(near)).collect();
    let closest = near.first().filter(|near| near.relation < Relation::Related);
    let lacks = format!(", which no item of {} has", maker.name);
    let instead = |near: &Near| format!("{lacks}; there is {}", name_beside(near));
    if let Some(disabled) = trail.disabled.iter().find(|node| would_have_made(inquiry, **node, absent)) {
        let detail = format!("is disabled, so {} finds no {}", trail.reading.node().name, trail.reading.value.name());
        return Culprit::new(*disabled, trail.reading.value.name(), detail, Evidence::Mistake);
    }
    if let Some(closest) = closest.filter(|near| near.relation <= Relation::Misspelt) {
        return match naming::maker_is_wrong(inquiry, trail, closest) {
            None => misread(trail, instead(closest), &near, Evidence::Mistake),
            Some(why) => {
                let reader = trail.reading.node().name;
                let detail = format!("gives {}, while {reader} reads {}", closest.key(), absent.key());
                Culprit { inferred: Some(why), ..with_similar(Culprit::at(absent, detail, Evidence::Mistake), &near) }
            }
        };
    }
    if let Some(detail) = unsplit_columns(absent).filter(|_| making(maker) == Making::Reshapes) {
        return with_similar(Culprit::at(absent, detail, Evidence::Mistake), &near);
    }
    let is_authors = matches!(making(maker), Making::Assigns | Making::Computes | Making::Enters);
    if let Some(wrapped) = closest.filter(|near| near.relation == Relation::InList && making(maker) == Making::Computes)
    {
        let list = wrapped.path.iter().take_while(|key| *key != "0").cloned().collect::<Vec<_>>();
        let length = Value::at(seen.place, &list).view.map_or(0, |list| list.child_count());
        let detail = format!(
            "returned {} inside one item, as the list {}, so {} finds no {}",
            plural(length, "record"),
            list.join("."),
            trail.reading.node().name,
            absent.name()
        );
        return with_similar(Culprit::at(absent, detail, Evidence::Mistake), &near);
    }
    if let Some(closest) = closest {
        return misread(trail, instead(closest), &near, Evidence::Mistake);
    }
    if let End::Lost(before) = &trail.end
        && (absent.is_file() || (is_authors && is_meant_to_keep(inquiry, trail, before)))
    {
        let how = if making(maker) == Making::Enters { "does not declare" } else { "does not keep" };
        let what = if absent.is_file() { format!("the binary file '{}'", absent.key()) } else { absent.name() };
        let detail = format!("{how} {what}, which it got from {}", before.place.node().name);
        return Culprit { was: before.excerpt(), ..Culprit::at(absent, detail, Evidence::Mistake) };
    }
    let mut earlier = absent.place.ancestors().skip(1).map(|place| trail.reading.value.on(place));
    if let Some(had) = earlier.find(|value| value.view.is_some() && value.rest.is_empty()) {
        let evidence = if trail.reading.used.read.is_guarded { Evidence::Odd } else { Evidence::Mistake };
        let how = match near.first() {
            Some(related) => {
                format!("{}, and the earlier node {} has {}", instead(related), had.place.node().name, had.key())
            }
            None => format!("{lacks}; the earlier node {} has it", had.place.node().name),
        };
        return misread(trail, how, &near, evidence);
    }
    match near.first() {
        Some(related) => misread(trail, instead(related), &near, Evidence::Odd),
        // Nothing that an author's node does not make can be there on another day.
        None if matches!(making(maker), Making::Assigns | Making::Enters) && !matches!(trail.end, End::Outside) => {
            misread(
                trail,
                lacks,
                &near,
                if trail.reading.used.read.is_guarded { Evidence::Odd } else { Evidence::Mistake },
            )
        }
        None => misread(trail, lacks, &near, Evidence::Odd),
    }
}

/// A table that was read with the wrong delimiter has one column, whose name holds all the names.
fn unsplit_columns(absent: &Value) -> Option<String> {
    let column = absent.holder()?.keys().next()?;
    let delimiter =
        [';', '\t', '|', ','].into_iter().find(|sign| column.split(*sign).any(|name| name.trim() == absent.key()))?;
    Some(format!(
        "read all columns as the one field {}; its delimiter should be {delimiter:?}",
        json_view::clip(&column, 60)
    ))
}

/// Whether the disabled `node` makes items that would have had `absent`.
fn would_have_made<'a>(inquiry: &Inquiry<'a>, node: NodeRuns<'a>, absent: &Value) -> bool {
    let Some(making) = node.config().map(|config| config.making()) else { return false };
    let (uses, wanted) = (inquiry.uses(node), absent.whole_path());
    let is_wanted = |name: &str| name.split('.').any(|key| wanted.iter().any(|own| own == key));
    match making {
        Making::Passes => false,
        Making::Assigns => node
            .settings()
            .assigned_fields()
            .iter()
            .chain(uses.all.iter().map(|used| &used.label))
            .any(|name| is_wanted(name)),
        _ => true,
    }
}

/// Whether the node that lost a field was meant to keep it, or else the reader to name the node that has it.
fn is_meant_to_keep<'a>(inquiry: &Inquiry<'a>, trail: &Trail<'a>, before: &Value<'a>) -> bool {
    let (reading, maker) = (&trail.reading, trail.first.place.node());
    if making(maker) == Making::Enters || reading.used.read.node.is_some() || reading.used.form == Form::Named {
        return true;
    }
    let uses = inquiry.uses(reading.node());
    let is_lost_too = |path: &Vec<String>| {
        *path != reading.used.read.path
            && Value::at(reading.input.place, path).view.is_none()
            && Value::at(before.place, path).view.is_some()
    };
    let mut own_reads = uses.fields().filter(|used| used.read.node.is_none());
    if own_reads.any(|used| is_lost_too(&used.read.path)) {
        return true;
    }
    // A reader that goes back by name for other such fields knows that they do not come along.
    let goes_back = uses
        .fields()
        .filter_map(|used| used.read.node.as_deref())
        .any(|name| reading.input.place.ancestor_in(name).is_some_and(|place| reading.value.on(place).view.is_some()));
    making(maker) == Making::Assigns && !goes_back
}

/// Blames the node that reads the field. `how` goes on after the field's name.
fn misread<'a>(trail: &Trail<'a>, how: String, near: &[Near], evidence: Evidence) -> Culprit<'a> {
    let (reader, read) = (trail.reading.node(), trail.reading.value.whole_path().join("."));
    let detail = format!("reads {}{how}", json_view::clip(&read, 100));
    let mut culprit = match &trail.made {
        // The trail may have gone on from a sub-workflow's first node into the node that called it.
        Some(made) if made.place.run.is_same(trail.reading.input.run) => {
            let became = made.view.map_or("undefined".into(), brief);
            let sentence = format!("{} became {became} at {}, which {detail}", made.name(), reader.name);
            Culprit { sentence: Some(sentence), ..Culprit::at(made, detail, evidence) }
        }
        _ => Culprit::new(reader, read, detail, evidence),
    };
    culprit.expression = trail.reading.used.quote.clone();
    with_similar(culprit, near)
}

fn with_similar<'a>(culprit: Culprit<'a>, near: &[Near]) -> Culprit<'a> {
    Culprit { similar_fields: near.iter().map(|near| near.path.join(".")).collect(), ..culprit }
}

/// The key alone if `near` stands beside the missing field, else its whole path.
fn name_beside(near: &Near) -> String {
    if matches!(near.relation, Relation::Moved | Relation::InList) {
        near.path.join(".")
    } else {
        near.key().to_owned()
    }
}
