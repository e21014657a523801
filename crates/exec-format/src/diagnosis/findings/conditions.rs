//! Conditions that cannot hold as they are written, and the items that a Switch has no rule for.

use std::collections::HashSet;

use indexmap::IndexMap;
use json_view::{Kind, Raw, View, closest, pattern};
use n8n_model::NodeRuns;
use n8n_model::expression::Comparison;
use n8n_model::node_types::Condition;

use super::{Finding, FindingKind, Severity};
use crate::diagnosis::Inquiry;
use crate::diagnosis::values::{Form, Use, Uses, Value, is_slip, sample};
use crate::lineage::{Input, Place};
use crate::words::{brief, listed, plural};

pub(super) fn conditions<'a>(inquiry: &Inquiry<'a>, node: NodeRuns<'a>) -> Vec<Finding> {
    let (uses, conditions) = (inquiry.uses(node), node.settings().conditions());
    if conditions.is_empty()
        && uses.comparisons.is_empty()
        && !node.config().is_some_and(|config| config.routes_to_one_output())
    {
        return Vec::new();
    }
    let inputs: Vec<Input> = sample(Input::handled_by(node, 0), |input| input.place).collect();
    let listed = conditions.iter().filter_map(|condition| {
        unknown_operator(condition).or_else(|| near_miss(condition, &conditions, &uses, &inputs))
    });
    let in_code = uses.comparisons.iter().take(50).filter_map(|comparison| never_equal(comparison, &uses, &inputs));
    let found: Vec<Finding> =
        listed.chain(in_code).take(2).map(|detail| Finding::problem(FindingKind::NeverMatches, node, detail)).collect();
    if found.is_empty() { Vec::from_iter(no_rule(node, &conditions, &uses)) } else { found }
}

fn unknown_operator(condition: &Condition) -> Option<String> {
    let known = condition.known_operators().filter(|_| condition.has_unknown_operator())?;
    let near = closest(&condition.operator, known.split(' '));
    let others = if near.is_empty() { known.replace(' ', ", ") } else { near.join(", ") };
    let operator = json_view::clip(&condition.operator, 40);
    Some(format!(
        "uses the operator {operator}, which n8n does not have for a {}, so that condition is false for every item; there are {others}",
        condition.value_type
    ))
}

/// The read that is the whole left side of `condition`.
fn tested<'u>(condition: &Condition, uses: &'u Uses) -> Option<&'u Use> {
    uses.fields()
        .find(|used| used.pointer.strip_suffix("/leftValue") == Some(&condition.pointer) && used.form == Form::Whole)
}

/// How two texts that are meant alike differ.
pub(super) fn trifling_difference(one: &str, other: &str) -> Option<&'static str> {
    let letters = |text: &str| text.to_lowercase().replace(['_', '-', ' '], "");
    if one == other || one.trim().is_empty() {
        None
    } else if one.trim() == other.trim() {
        Some("a stray space")
    } else if one.trim().to_lowercase() == other.trim().to_lowercase() {
        Some("letter case")
    } else {
        (letters(one) == letters(other)).then_some("how its words are joined")
    }
}

/// A text that the items miss only by its case, a space or a slip.
fn near_miss(condition: &Condition, all: &[Condition], uses: &Uses, inputs: &[Input]) -> Option<String> {
    let (used, right) = (tested(condition, uses)?, condition.right.text().filter(|right| !right.starts_with('='))?);
    let fold = |text: &str| if condition.is_case_sensitive { text.to_owned() } else { text.to_lowercase() };
    let views = inputs.iter().flat_map(|input| Value::read(*input, &used.read)).filter_map(|value| value.view);
    let views =
        views.flat_map(|view| view.elements().take(20).chain(Some(view).filter(|view| view.kind() != Kind::Array)));
    let lefts: Vec<_> = views.filter(|view| view.size() < 2000).filter_map(View::text).collect();
    let fits = |left: &str, right: &str| condition.fits(&fold(left), &fold(right));
    let has_own_condition = |left: &str| all.iter().any(|other| other.right.text().as_deref() == Some(left));
    let mut missed = lefts.iter().filter(|left| fits(left, &right) == Some(false) && !has_own_condition(left));
    let never_fits = !lefts.iter().any(|left| fits(left, &right) == Some(true));
    let is_equality = condition.operator.ends_with("quals") || condition.value_type == "array";
    let (left, how) = missed.find_map(|left| {
        let how = match trifling_difference(left, &right) {
            Some(how) => how,
            None if !never_fits => return None,
            None if is_equality && is_slip(left, &right) => "one letter",
            None if fits(left, right.trim()) == Some(true)
                && right.trim().len() > 3
                && left.trim_end().ends_with(right.trim()) =>
            {
                "a stray space"
            }
            None if fits(&left.to_lowercase(), &right.to_lowercase()) == Some(true) => "letter case",
            None => return None,
        };
        Some((left, how))
    })?;
    let (count, field) = (lefts.iter().filter(|other| *other == left).count(), used.read.path.join("."));
    Some(format!(
        "compares {field} with {}, while {count} of {} have {:?}, which differs only by {how}",
        brief(condition.right),
        plural(inputs.len(), "item"),
        json_view::clip(left, 50)
    ))
}

/// A comparison in JavaScript that no item can pass, as the value has another type or letter case.
fn never_equal(comparison: &Comparison, uses: &Uses, inputs: &[Input]) -> Option<String> {
    let literal = Raw::parse(&comparison.literal).ok()?;
    let wanted = literal.scalar()?;
    let values =
        inputs.iter().flat_map(|input| Value::read(*input, &comparison.read)).filter(|value| value.rest.is_empty());
    let views: Vec<View> = values.filter_map(|value| value.view?.present()).filter(|view| view.size() < 2000).collect();
    let is_provided_for = |view: &View| {
        uses.comparisons.iter().any(|other| other.read.path == comparison.read.path && other.literal == brief(*view))
    };
    let field = comparison.read.path.join(".");
    if comparison.is_strict && views.iter().all(|view| view.kind() != literal.kind()) {
        let same = views.iter().find(|view| view.scalar().as_ref() == Some(&wanted) && !is_provided_for(view))?;
        let kind = |kind| format!("{kind:?}").to_lowercase();
        return Some(format!(
            "compares {field} strictly with the {} {}, while it is the {} {}, so they are never equal",
            kind(literal.kind()),
            comparison.literal,
            kind(same.kind()),
            brief(*same)
        ));
    }
    let texts = views.iter().filter(|view| !is_provided_for(view)).filter_map(|view| Some((view, view.text()?)));
    let (near, how) = texts.filter_map(|(view, text)| Some((view, trifling_difference(&text, &wanted)?))).next()?;
    Some(format!(
        "compares {field} with {}, while it is {}, which differs only by {how}",
        comparison.literal,
        brief(*near)
    ))
}

/// Amounts that are texts are sorted by their first digit. Codes with leading zeros are meant to be.
pub(super) fn sorted_as_text<'a>(inquiry: &Inquiry<'a>, node: NodeRuns<'a>) -> Option<Finding> {
    node.config().filter(|config| config.sorts())?;
    let uses = inquiry.uses(node);
    let path = &uses.fields().find(|used| used.form == Form::Named)?.read.path;
    let first_run = Place::all_on(node, 0).take_while(|place| place.run.index == 0);
    let values: Vec<View> =
        sample(first_run, |place| *place).map(|place| Value::at(place, path).view).collect::<Option<_>>()?;
    let amount = |value: &View| value.text().filter(|text| !pattern!("^0[0-9]").is_match(text))?.parse::<f64>().ok();
    let amounts: Vec<f64> = values.iter().filter_map(amount).collect();
    if amounts.len() * 4 < values.len() * 3 || amounts.is_sorted() || amounts.iter().rev().is_sorted() {
        return None;
    }
    let order = listed(values.iter().take(3).map(|value| brief(*value)));
    let detail = format!(
        "sorts by {}, whose numbers are texts, and so by their first digits: {order} come first",
        path.join(".")
    );
    Some(Finding::problem(FindingKind::BadValue, node, detail))
}

/// The items that a Switch dropped. One that sorts most items by three rules or more, and lacks one for a single value
/// or for the gravest, seems to have forgotten that. One that picks a few out, or drops what is plainly not wanted, does not.
fn no_rule(node: NodeRuns, conditions: &[Condition], uses: &Uses) -> Option<Finding> {
    node.config().filter(|config| config.routes_to_one_output())?;
    let used = conditions.first().and_then(|condition| tested(condition, uses)).or_else(|| uses.fields().next());
    let (mut values, mut count) = (IndexMap::<String, usize>::new(), 0);
    for run in node.runs().filter(|run| !run.has_failed() && run.input_count() > run.output_total()) {
        let items = run.outputs().into_iter().flat_map(|branch| branch.items());
        let routed: HashSet<usize> = items.flat_map(|item| item.pairs()).map(|pair| pair.item).collect();
        for input in Input::of_run(run, 0).filter(|input| !routed.contains(&input.place.index)) {
            count += 1;
            let value =
                used.filter(|_| count <= 1000).and_then(|used| Value::read(input, &used.read).into_iter().next());
            if let Some(value) = value {
                *values.entry(value.view.map_or("missing".into(), brief)).or_default() += 1;
            }
        }
    }
    let total = Some(node.input_count()).filter(|_| count > 0 && !node.executes_once())?;
    let mut detail = format!("has no rule and no fallback for {count} of {}, which ended there", plural(total, "item"));
    if let Some(used) = used.filter(|_| !values.is_empty()) {
        let more = if values.len() > 3 { " among others" } else { "" };
        detail += &format!(": their {} is {}{more}", used.read.path.join("."), listed(values.keys().take(3)));
    }
    let unwanted = pattern!(
        r#"(?i)^(?:null|missing|false|""|0)$|\b(?:spam|junk|test|ping|none|other|unknown|ignored?|skip(?:ped)?|draft|cancell?ed|closed|archived|deleted|void|done|paid|resolved|completed?|inactive|unchanged|pending|neutral|ok|info|debug|low|heartbeat)\b"#
    );
    let is_grave = pattern!(r"(?i)\b(?:urgent|critical|blocker|emergency|fatal|highest|severe|p[01]|sev ?[01])\b");
    let mut dropped = values.keys().map(|value| value.replace('_', " "));
    let has_other_rules = conditions.len() > 1 && conditions.iter().all(|condition| condition.operator == "equals");
    let is_only_gap = conditions.len() > 2 && count * 2 <= total && values.len() == 1;
    let is_forgotten = has_other_rules
        && dropped.any(|value| is_grave.is_match(&value) || (is_only_gap && !unwanted.is_match(&value)));
    Some(Finding {
        count: Some(count),
        inferred: is_forgotten.then(|| "it has rules for other values of that kind".into()),
        is_consequence: true,
        ..Finding::new(Severity::problem_if(is_forgotten), FindingKind::NoRule, node, detail)
    })
}
