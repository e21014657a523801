//! One node gives a field one name, and another reads it by nearly the same. The rest of the workflow and of the item
//! tells which of the two is the slip.

use json_view::View;
use n8n_model::node_types::Making;

use super::step::{End, making};
use super::trail::Trail;
use crate::diagnosis::Inquiry;
use crate::diagnosis::values::{Near, Relation, Style, Use, Value, is_slip, words};
use crate::lineage::Input;

/// The best reason to think that the name which exists is the wrong one, if the reasons for that outweigh the others.
pub(super) fn maker_is_wrong<'a>(inquiry: &Inquiry<'a>, trail: &Trail<'a>, near: &Near) -> Option<String> {
    let (absent, reading) = (&trail.first, &trail.reading);
    let (wanted, given, maker) = (absent.key(), near.key(), absent.place.node());
    let is_outside = matches!(trail.end, End::Outside);
    // Each is a weight for the maker's mistake, or against it if it is negative.
    let mut reasons: Vec<(i32, String)> = Vec::new();
    let mut weigh = |weight: i32, speaks_for: &dyn Fn(&str) -> bool, why: String| {
        reasons.push((weight * (i32::from(speaks_for(wanted)) - i32::from(speaks_for(given))), why));
    };

    let reader = reading.node().reader;
    let is_read_elsewhere = |name: &str| {
        let nodes = reader.graph().nodes().iter().filter_map(|node| reader.node(&node.name));
        let mut later = nodes.filter(|node| node.name != maker.name);
        later.any(|node| {
            let is_this_read = |pointer: &str, start: usize| {
                node.name == reading.node().name
                    && (pointer, start) == (&reading.used.pointer, reading.used.place.start)
            };
            let uses = inquiry.uses(node);
            let mut others = uses.fields().filter(|used| !is_this_read(&used.pointer, used.place.start));
            // A read that finds the name that is wanted here takes it from another node.
            let finds_it = |used: &Use| {
                Input::of_node(node, used.side)
                    .next()
                    .is_some_and(|input| Value::read(input, &used.read).iter().any(|value| value.view.is_some()))
            };
            others.any(|used| used.read.path.iter().any(|key| key == name) && (name == given || !finds_it(used)))
        })
    };
    weigh(3, &is_read_elsewhere, format!("{wanted} is read elsewhere too"));

    let makers_uses = inquiry.uses(maker);
    let is_its_source = |name: &str| {
        let mut sources = makers_uses.fields().filter(|used| used.label == given);
        sources.any(|used| used.read.path.last().is_some_and(|key| key == name))
    };
    weigh(4, &is_its_source, format!("it makes {given} of a field called {wanted}"));
    weigh(1, &|name| reading.used.label == name && !is_outside, format!("what is made of it is called {wanted} too"));

    let beside: Vec<Style> = absent
        .holder()
        .into_iter()
        .flat_map(View::keys)
        .filter(|key| key != given)
        .map(|key| Style::of(&key))
        .collect();
    // Services mix conventions, and do not misspell.
    let is_services = is_outside || making(maker) == Making::Reshapes;
    weigh(2, &|name| is_services && name == given, String::new());
    weigh(
        if is_services && Style::of(given) != Style::Capital { 1 } else { 4 },
        &|name| !Style::of(name).is_foreign_among(&beside),
        format!("{given} is written unlike the fields beside it"),
    );

    // A word that the workflow has nowhere else is likelier a slip than one that it has.
    let is_common = |name: &str| words(name).iter().all(|word| inquiry.mentions(maker.reader, word) > 1);
    weigh(2, &is_common, format!("the workflow spells it {wanted} elsewhere"));
    if near.relation == Relation::Misspelt {
        // A letter is more easily left out than added.
        weigh(
            1,
            &|name| name.len() > wanted.len().min(given.len()) && is_slip(wanted, given),
            format!("{given} lacks a letter"),
        );
        weigh(5, &|name| is_services && name == given, String::new());
    }
    let total: i32 = reasons.iter().map(|(weight, _)| weight).sum();
    reasons.into_iter().max_by_key(|(weight, _)| *weight).filter(|_| total > 0).map(|(_, why)| why)
}
