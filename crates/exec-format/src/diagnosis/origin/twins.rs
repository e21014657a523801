//! Follows two equal values back side by side, to the node where they became equal.

use std::collections::HashSet;

use json_view::Excerpt;
use n8n_model::NodeRuns;
use n8n_model::expression::Pick;

use super::step::{End, Reading, Step, step_back};
use super::trail::MOST_STEPS;
use super::{Culprit, Evidence};
use crate::diagnosis::Inquiry;
use crate::diagnosis::values::Value;
use crate::lineage::Input;
use crate::words::{brief, listed, plural};

type Two<T> = [T; 2];

/// The node to blame for `twins` being equal. `None` if they went different ways, or a way that is too long.
pub(crate) fn follow_twins<'a>(inquiry: &Inquiry<'a>, mut twins: Two<Value<'a>>) -> Option<Culprit<'a>> {
    for _ in 0..MOST_STEPS {
        let node = twins[0].place.node();
        if node.name != twins[1].place.node().name {
            return None;
        }
        if let Some(culprit) = disabled_remover(&twins).or_else(|| joined(&twins)) {
            return Some(culprit);
        }
        let earlier = match twins.each_ref().map(|value| step_back(inquiry, value)) {
            [Step::Same(one), Step::Same(other)] => Ok([one, other]),
            [Step::End(End::Outside), Step::End(End::Outside)] => through_request(inquiry, &twins),
            [one, other] => through_reads(&twins, [ingredients(one)?, ingredients(other)?]),
        };
        let earlier = match earlier {
            Ok(earlier) => earlier,
            Err(culprit) => return Some(*culprit),
        };
        // Values that are alike because a field is missing are reported as that.
        earlier[0].view?;
        if earlier[0].place.is_same(earlier[1].place) && earlier[0].path == earlier[1].path {
            let (name, run) = (twins[1].name(), twins[1].place.run);
            let detail = if run.output_total() > run.input_count() {
                format!("made several items of one, all with the same {name}")
            } else {
                format!("gave several items the {name} of one and the same input item, {}", twins[1].view.map(brief)?)
            };
            return Some(Culprit::at(&twins[1], detail, Evidence::Odd));
        }
        twins = earlier;
    }
    None
}

fn ingredients(step: Step<'_>) -> Option<Vec<Reading<'_>>> {
    match step {
        Step::Read(copied) => Some(vec![*copied]),
        Step::End(End::Made(readings)) => Some(readings),
        _ => None,
    }
}

fn disabled_remover<'a>([one, _]: &Two<Value<'a>>) -> Option<Culprit<'a>> {
    let node = one.place.node();
    let is_it = node.is_disabled() && node.config()?.removes_duplicates();
    is_it.then(|| {
        Culprit::at(one, format!("is disabled, and so let the same {} through twice", one.name()), Evidence::Mistake)
    })
}

/// Two runs of a node, each for another branch that enters it.
fn joined<'a>([one, other]: &Two<Value<'a>>) -> Option<Culprit<'a>> {
    let sources = [one.place.run.source(0)?, other.place.run.source(0)?].map(|source| source.node.as_str());
    (sources[0] != sources[1] && !is_in_cycle(one.place.node())).then(|| {
        let detail = format!("runs twice, as {} both enter it with no Merge", listed(sources));
        Culprit::at(other, detail, Evidence::Mistake)
    })
}

/// Whether the items of `node` can come back to it.
pub(crate) fn is_in_cycle(node: NodeRuns) -> bool {
    let graph = node.reader.graph();
    graph.downstream(graph.links_from(node.name).map(|link| link.to.as_str()), None).contains(node.name)
}

/// The two values that the twins were made of, if those were equal already.
fn through_reads<'a>(
    twins: &Two<Value<'a>>,
    [one, other]: Two<Vec<Reading<'a>>>,
) -> Result<Two<Value<'a>>, Box<Culprit<'a>>> {
    let pairs: Vec<(Reading, Reading)> = one.into_iter().zip(other).collect();
    let shown = twins[1].view.map_or("missing".into(), brief);
    if let Some((one, other)) = pairs.iter().find(|(one, other)| !one.value.equals(&other.value)) {
        let were = [one, other].map(|reading| reading.value.view.map_or("missing".into(), brief));
        let detail = format!("made {} {shown} of both {}", twins[1].name(), listed(&were));
        let was = Some(Excerpt::array([one, other].into_iter().filter_map(|reading| reading.value.excerpt())));
        return Err(Box::new(Culprit {
            expression: one.used.quote.clone(),
            was,
            ..Culprit::at(&twins[1], detail, Evidence::Odd)
        }));
    }
    let per_item = pairs.iter().filter(|(one, other)| one.used.is_per_item() || one.value.path != other.value.path);
    match (per_item.max_by_key(|(one, _)| variety(&one.value)), pairs.first()) {
        (Some((one, other)), _) => Ok([one.value.clone(), other.value.clone()]),
        (None, first) => {
            let is_picked = first.is_some_and(|(one, _)| matches!(one.used.read.pick, Pick::First | Pick::Last));
            let how = if is_picked { ", as it reads one fixed item" } else { "" };
            let detail = format!("gives every item the same {} {shown}{how}", twins[1].name());
            let expression = first.and_then(|(one, _)| one.used.quote.clone());
            Err(Box::new(Culprit { expression, ..Culprit::at(&twins[1], detail, Evidence::Odd) }))
        }
    }
}

/// How many different values its field has among the items beside it.
pub(crate) fn variety(value: &Value) -> usize {
    value
        .peers()
        .filter_map(|peer| peer.view.filter(|view| view.size() < 1000))
        .map(|view| view.flat_text())
        .collect::<HashSet<_>>()
        .len()
}

/// Where a service gave both in answer to two requests, the values that made those alike.
fn through_request<'a>(inquiry: &Inquiry<'a>, twins: &Two<Value<'a>>) -> Result<Two<Value<'a>>, Box<Culprit<'a>>> {
    let (node, name) = (twins[0].place.node(), twins[1].name());
    let asked_for = twins
        .each_ref()
        .map(|value| Some(Input { run: value.place.run, side: 0, place: *value.place.origins().first()? }));
    if let [Some(one), Some(other)] = asked_for
        && !one.place.is_same(other.place)
    {
        let uses = inquiry.uses(node);
        let read = |input| {
            uses.fields()
                .filter(|used| used.is_per_item())
                .flat_map(|used| Reading::all(input, used))
                .collect::<Vec<_>>()
        };
        let readings = [read(one), read(other)];
        if readings[0].is_empty() && !node.config().is_some_and(|config| config.takes_whole_items()) {
            let detail = format!(
                "asked for the same thing for each of its {}, so every answer came that often",
                plural(node.input_count(), "item")
            );
            return Err(Box::new(Culprit::at(&twins[1], detail, Evidence::Mistake)));
        }
        if let Ok(earlier) = through_reads(twins, readings) {
            return Ok(earlier);
        }
    }
    let records = twins.each_ref().map(record_around);
    let is_same_record =
        records[0].zip(records[1]).is_some_and(|(one, other)| one.is_same(other) && one.child_count() > 2);
    let (detail, evidence) = match is_same_record {
        true => (
            format!("returned the same record twice, with {name} {}", twins[1].view.map_or("missing".into(), brief)),
            Evidence::Mistake,
        ),
        false => {
            (format!("returned {name} {} more than once", twins[1].view.map_or("missing".into(), brief)), Evidence::Odd)
        }
    };
    Err(Box::new(Culprit { is_from_outside: true, ..Culprit::at(&twins[1], detail, evidence) }))
}

/// The element of the outermost list that holds `value`, or else its item.
fn record_around<'a>(value: &Value<'a>) -> Option<json_view::View<'a>> {
    let length = value.path.iter().position(|key| key.parse::<usize>().is_ok()).map_or(0, |at| at + 1);
    Value::at(value.place, value.path.get(..length)?).view
}
