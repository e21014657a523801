//! Follows a bad value back to the node where it was made, changed or lost.
//!
//! `suspect` picks the value that a run failed on, `step` goes back one node, and `trail` repeats that and says how the
//! value began. `absent` and `naming` decide whose mistake a missing field is, and `twins` follows two equal values at once.

mod absent;
mod boundary;
mod earlier;
mod ingredients;
mod naming;
mod step;
mod suspect;
mod trail;
mod twins;

use json_view::{Call, Excerpt, Limits, Shown};
use n8n_model::NodeRuns;
use serde::Serialize;
use serde_with::skip_serializing_none;

pub(super) use self::earlier::or_earlier_problem;
pub(super) use self::step::{Reading, making};
pub(super) use self::suspect::culprit_of;
pub(super) use self::trail::follow;
pub(super) use self::twins::{follow_twins, is_in_cycle, variety};
use super::values::Value;
use crate::calls;
use crate::lineage::Place;

const VALUE_LIMITS: Limits = Limits::new(80, 2, 6, 2);

/// Where the value that a node failed on went wrong.
#[skip_serializing_none]
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Origin {
    /// The execution, where it is another than the one asked about.
    pub execution_id: Option<String>,
    /// The node that made, changed or lost the value, or got it from outside.
    pub node_name: String,
    /// Its run, if it has several.
    pub run_index: Option<usize>,
    /// The item among its outputs.
    pub item_index: Option<usize>,
    /// The field, with dots between its levels. A file is below `$binary`. Absent if no single field is in question.
    pub field: Option<String>,
    /// The expression or line of code that made it.
    pub expression: Option<String>,
    /// What it was before the node.
    pub was: Option<Shown>,
    /// What it was after it. Left out if the field is absent.
    pub became: Option<Shown>,
    /// The fields that exist in place of a missing one.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub similar_fields: Vec<String>,
    /// How many of the node's items have the same flaw.
    pub items_affected: Option<usize>,
    /// The failing node's other input item with the same value.
    pub shared_with: Option<SharedWith>,
    /// Present when this is a guess: what it rests on.
    pub inferred: Option<String>,
    /// All this in a sentence, which a summary has in its message.
    #[serde(skip)]
    pub sentence: String,
}

/// An input item that has the same value as the failing one.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SharedWith {
    /// Its place in the input.
    pub item_index: usize,
    /// The item.
    pub input_item: Shown,
}

/// How much the data says that a value is wrong.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Evidence {
    /// It looks like any other.
    None,
    /// It is missing, empty or unusual, as an optional field may be.
    Odd,
    /// The workflow or the data shows a mistake.
    Mistake,
}

/// The node to blame for a value.
#[derive(Clone)]
pub(crate) struct Culprit<'a> {
    pub(crate) node: NodeRuns<'a>,
    /// The item that it put out, unless it failed or put out none.
    pub(crate) place: Option<Place<'a>>,
    /// What it did, to be read after its name.
    pub(crate) detail: String,
    /// A sentence that says it better than those two.
    sentence: Option<String>,
    field: String,
    pub(crate) expression: Option<String>,
    was: Option<Excerpt<'a>>,
    became: Option<Excerpt<'a>>,
    pub(crate) similar_fields: Vec<String>,
    pub(crate) affected: Option<usize>,
    shared_with: Option<SharedWith>,
    pub(crate) inferred: Option<String>,
    pub(crate) evidence: Evidence,
    /// Whether the value came like that from outside the workflow.
    pub(crate) is_from_outside: bool,
    /// The node that put the value out first, or the item that lacks it.
    began_at: Option<NodeRuns<'a>>,
}

impl<'a> Culprit<'a> {
    fn new(node: NodeRuns<'a>, field: String, detail: String, evidence: Evidence) -> Self {
        Self {
            node,
            place: None,
            detail,
            sentence: None,
            field,
            expression: None,
            was: None,
            became: None,
            similar_fields: Vec::new(),
            affected: None,
            shared_with: None,
            inferred: None,
            evidence,
            is_from_outside: false,
            began_at: None,
        }
    }

    /// The node that put `value` out.
    fn at(value: &Value<'a>, detail: String, evidence: Evidence) -> Self {
        let culprit = Self::new(value.place.node(), value.name(), detail, evidence);
        Self { place: Some(value.place), became: value.excerpt(), ..culprit }
    }

    pub(crate) fn sentence(&self) -> String {
        let said = self.sentence.clone().unwrap_or_else(|| format!("{} {}", self.node.name, self.detail));
        if self.inferred.is_some() { said + " (inferred)" } else { said }
    }

    /// The call that shows its item.
    pub(crate) fn call(&self) -> Call {
        let opened =
            |place: Place| place.aimed(calls::open_run(place.run)).with("offset", place.index).with("limit", 1);
        self.place.map_or_else(|| calls::open_node(self.node), opened)
    }

    /// `asked_about` is the id of the execution that the report is on.
    pub(crate) fn origin(&self, asked_about: &str) -> Origin {
        let id = &self.node.reader.meta().id;
        Origin {
            execution_id: (id != asked_about).then(|| id.clone()),
            node_name: self.node.name.to_owned(),
            run_index: self.place.and_then(|place| place.run.index_if_several()),
            item_index: self.place.map(|place| place.index),
            field: Some(self.field.clone()).filter(|field| !field.is_empty()),
            expression: self.expression.clone(),
            was: self.was.as_ref().map(|value| value.show(VALUE_LIMITS)),
            became: self.became.as_ref().map(|value| value.show(VALUE_LIMITS)),
            similar_fields: self.similar_fields.clone(),
            items_affected: self.affected,
            shared_with: self.shared_with.clone(),
            inferred: self.inferred.clone(),
            sentence: self.sentence(),
        }
    }
}
