//! One item, followed back to the trigger through `pairedItem`.

use crate::calls;
use crate::shown_item;

use json_view::{Budget, Call, Excerpt, Limits, Reply, diff, pointer_tokens};
use serde::Serialize;
use serde_with::skip_serializing_none;

use crate::lineage::{Input, Place};
use crate::query::{chosen_run, named_node};
use crate::words::plural;
use crate::{Case, QueryError, Shown, Side};
use n8n_model::Item;

/// Which item to trace.
#[derive(Debug, Clone, Default)]
pub struct TraceQuery {
    /// The node that holds it.
    pub node_name: String,
    /// Its index there.
    pub item_index: usize,
    /// The run; by default the failing one, else the last.
    pub run_index: Option<usize>,
    /// The side; by default the output, or the input of a run that put nothing out.
    pub side: Option<Side>,
    /// Which input or output.
    pub branch: Option<usize>,
}

/// An item's way through the workflow.
#[skip_serializing_none]
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Trace {
    /// The item.
    pub item: Shown,
    /// The nodes that made it, from the latest back to the trigger, each with the fields that it added, changed and removed.
    pub steps: Vec<Shown>,
    /// Why the trail ends before a trigger.
    pub lost: Option<String>,
    /// Calls that lead on.
    pub guidance: Vec<Call>,
}

/// One item on the way, and what it was made from.
struct Hop<'a> {
    place: Place<'a>,
    origins: Vec<Place<'a>>,
    is_inferred: bool,
}

impl<'a> Hop<'a> {
    fn at(place: Place<'a>, later: Option<Item>) -> Self {
        let (origins, is_inferred) = place.likeliest_origins(later);
        Self { place, origins, is_inferred }
    }
}

const STEP_LIMITS: Limits = Limits::new(100, 2, 12, 4);
/// More steps than any reply holds. It also ends a trail that a damaged execution leads in a circle.
const MOST_STEPS: usize = 1000;

impl Case {
    /// The way of one item from the trigger, within `budget`.
    pub fn trace(&self, query: &TraceQuery, budget: Budget) -> Result<Reply<Trace>, QueryError> {
        let start = self.place_of(query)?;
        let mut trail = vec![Hop::at(start, None)];
        while let Some((hop, origin)) =
            trail.last().and_then(|hop| Some((hop, *hop.origins.first()?))).filter(|_| trail.len() < MOST_STEPS)
        {
            trail.push(Hop::at(origin, Some(hop.place.item)));
        }
        let (first, is_cut) = trail.last().map_or((start, false), |hop| (hop.place, !hop.origins.is_empty()));
        let lost = (!is_cut && first.run.source(0).is_some())
            .then(|| format!("{} did not record which input item this came from", first.run.node.name));
        let whose = format!("Item {} of {}", start.index, start.run.node.name);
        let mut message = match &lost {
            Some(why) => format!("{whose} can be traced back {}: {why}", plural(trail.len() - 1, "step")),
            None if is_cut => format!("{whose} came through more than {MOST_STEPS} runs"),
            None => format!(
                "{whose} came from item {} of {} in {}",
                first.index,
                first.run.node.name,
                plural(trail.len() - 1, "step")
            ),
        };
        if let Some(merge) = trail.iter().find(|hop| hop.origins.len() > 1 && !hop.is_inferred) {
            message += &format!(
                "; {} made it from {} items, of which the first is followed",
                merge.place.run.node.name,
                merge.origins.len()
            );
        }
        let caller = self.reader().stored.parent_id.as_ref().filter(|_| lost.is_none() && !is_cut);
        message.extend(caller.map(|id| format!("; execution {id} sent it")));
        let (item, _) = shown_item::whole(start.item).show_within(budget.tokens() / 5);
        let read_item = start.aimed(calls::open_run(start.run));
        let cut_item: Vec<Call> =
            item.rest(&format!("/output/items/{}", start.index)).iter().map(|place| place.call(&read_item)).collect();
        let mut bytes = 0;
        let steps = trail.iter().map(|hop| step(hop).show(STEP_LIMITS));
        let steps: Vec<Shown> = steps
            .take_while(|step| {
                let before = bytes;
                bytes += step.json().len();
                before < budget.bytes()
            })
            .collect();
        Ok(budget.largest(1, steps.len(), |count| {
            let shown = || trail.iter().take(count);
            let cut = shown().zip(&steps).filter(|(_, step)| !step.is_whole()).take(3);
            let in_full = cut.map(|(Hop { place, .. }, _)| {
                place.aimed(calls::open_run(place.run)).with("offset", place.index).with("limit", 1)
            });
            let other_origins =
                shown().flat_map(|hop| hop.origins.iter().skip(1).take(1)).take(2).map(|origin| origin.trace_call());
            let further = shown().next_back().and_then(|hop| hop.origins.first()).map(|origin| origin.trace_call());
            let in_caller = caller.map(|id| Call::new("get_execution").with("id", id.as_str()));
            let guidance =
                further.or(in_caller).into_iter().chain(other_origins).chain(cut_item.clone()).chain(in_full).collect();
            Reply::new(
                message.clone(),
                Trace {
                    item: item.clone(),
                    steps: steps.iter().take(count).cloned().collect(),
                    lost: lost.clone(),
                    guidance,
                },
            )
        }))
    }

    fn place_of(&self, query: &TraceQuery) -> Result<Place<'_>, QueryError> {
        let reader = self.reader();
        if let Some(why) = crate::diagnosis::missing_data(reader) {
            return Err(QueryError::NothingToTrace { execution_id: reader.meta().id.clone(), why });
        }
        let run = chosen_run(named_node(reader, &query.node_name)?, query.run_index)?;
        let has_output = run.outputs().iter().any(|branch| !branch.is_empty());
        let side = query.side.unwrap_or(if has_output { Side::Output } else { Side::Input });
        let branch = side.chosen_branch(run, query.branch)?;
        if side == Side::Input && run.node.is_sub_node() {
            return Err(QueryError::InputOfSubNode { node_name: run.node.name.to_owned() });
        }
        let place = match side {
            Side::Output => Place::at(run, branch, query.item_index),
            Side::Input => Input::at(run, branch, query.item_index).map(|input| input.place),
        };
        place.ok_or_else(|| {
            let total = side.branches(run).get(branch).map_or(0, |items| items.len());
            QueryError::NoSuchItem {
                node_name: run.node.name.to_owned(),
                side,
                index: query.item_index.to_string(),
                total,
            }
        })
    }
}

fn step<'a>(Hop { place, origins, is_inferred }: &Hop<'a>) -> Excerpt<'a> {
    let changes = origins.first().map(|origin| diff(origin.item.json(), place.item.json())).unwrap_or_default();
    let (added_files, removed_files) = match origins.first() {
        Some(origin) => {
            (shown_item::files_beyond(place.item, origin.item), shown_item::files_beyond(origin.item, place.item))
        }
        None => Default::default(),
    };
    let filled = |excerpt: Excerpt<'a>| (excerpt.child_count() > 0).then_some(excerpt);
    let added = changes
        .iter()
        .filter(|change| change.before.is_none())
        .filter_map(|change| Some((dotted(&change.path), change.after?.into())))
        .chain(added_files);
    let removed = changes.iter().filter(|change| change.after.is_none()).map(|change| dotted(&change.path));
    let removed = removed.chain(removed_files.into_iter().map(|(name, _)| name));
    let changed = changes
        .iter()
        .filter(|change| change.before.is_some() && change.after.is_some())
        .map(|change| (dotted(&change.path), change.excerpt()));
    let fields = [
        ("nodeName", Some(Excerpt::text(place.run.node.name))),
        ("runIndex", place.run.index_if_several().map(Excerpt::number)),
        ("branch", (place.branch > 0).then(|| Excerpt::number(place.branch))),
        ("itemIndex", Some(Excerpt::number(place.index))),
        ("madeFromItems", (origins.len() > 1).then(|| Excerpt::number(origins.len()))),
        ("inferred", is_inferred.then(|| Excerpt::text("the next step's item was recognised by its values"))),
        ("item", origins.is_empty().then(|| shown_item::without_headers(place.item))),
        ("added", filled(Excerpt::object(added))),
        ("changed", filled(Excerpt::object(changed))),
        ("removed", Some(removed.collect::<Vec<_>>().join(", ")).filter(|names| !names.is_empty()).map(Excerpt::text)),
    ];
    Excerpt::fields(fields)
}

/// A JSON Pointer as a path with dots.
pub fn dotted(pointer: &str) -> String {
    pointer_tokens(pointer).collect::<Vec<_>>().join(".")
}
