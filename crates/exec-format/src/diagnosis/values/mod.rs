//! The values that nodes read: where each stands, what is wrong with it, and what stands near it.

mod flaw;
mod near;
mod uses;

use json_view::{Excerpt, Kind, View, pattern};
use n8n_model::expression::{EACH, FILES, FieldRead, Pick};
use n8n_model::{NodeRun, NodeRuns};

pub(super) use self::flaw::{Flaw, Sort};
pub(super) use self::near::{Near, Relation, Style, all_words, is_slip, near_fields, words};
pub(super) use self::uses::{Form, Use, Uses};
use crate::lineage::{Input, Place};
use crate::shown_item;

/// How many items of a node, or elements of a list, stand for all of them.
pub(super) const SAMPLE_ITEMS: usize = 200;
/// Large items make a smaller sample.
const SAMPLE_BYTES: usize = 1 << 20;
/// Each look at a field scans its whole item.
pub(super) const LARGEST_ITEM: usize = 4 << 20;

/// A field of one item, whether or not the item has it.
#[derive(Clone)]
pub(crate) struct Value<'a> {
    pub(super) place: Place<'a>,
    /// The keys down to it. Where the item lacks one, or has null, they end there.
    pub(super) path: Vec<String>,
    /// The keys that were to be read below that.
    pub(super) rest: Vec<String>,
    /// Absent if the item lacks it.
    pub(super) view: Option<View<'a>>,
}

impl<'a> Value<'a> {
    /// The value at `path`, or the first of them if that goes through a list.
    pub(super) fn at(place: Place<'a>, path: &[String]) -> Self {
        let first = Self::each(place, path, 1).pop();
        first.unwrap_or_else(|| Self { place, path: path.to_vec(), rest: Vec::new(), view: None })
    }

    /// Up to `most` values at `path`: one, or one for each element of the lists that it goes through.
    pub(super) fn each(place: Place<'a>, path: &[String], most: usize) -> Vec<Self> {
        let (root, below, at) = match path.split_first() {
            Some((first, below)) if first == FILES && !below.is_empty() => {
                (place.item.0.get("binary"), below, vec![FILES.to_owned()])
            }
            _ => (place.item.json(), path, Vec::new()),
        };
        let mut found = Vec::new();
        Self { place, path: at, rest: Vec::new(), view: Some(root) }.descend(below, most, &mut found);
        found
    }

    fn descend(mut self, path: &[String], most: usize, found: &mut Vec<Self>) {
        let (Some(view), Some((key, below))) = (self.view, path.split_first()) else {
            return found.push(Self { rest: path.to_vec(), ..self });
        };
        let is_in_files = self.path == [FILES];
        if key == EACH && view.kind() == Kind::Array {
            for (at, element) in view.elements().enumerate() {
                if found.len() >= most {
                    break;
                }
                let path = [&self.path[..], &[at.to_string()]].concat();
                Self { path, view: Some(element), ..self.clone() }.descend(below, most, found);
            }
        } else if key == EACH || (view.is_null() && !is_in_files) || is_own_property(view, key) {
            found.push(Self { rest: path.to_vec(), ..self });
        } else {
            self.path.push(key.clone());
            Self { view: view.descend([key]), ..self }.descend(below, most, found);
        }
    }

    /// What `read` gives on `input`.
    pub(super) fn read(input: Input<'a>, read: &FieldRead) -> Vec<Self> {
        picked(input, read).map(|place| Self::each(place, &read.path, SAMPLE_ITEMS)).unwrap_or_default()
    }

    /// The same field of another item.
    pub(super) fn on(&self, place: Place<'a>) -> Self {
        Self::at(place, &self.whole_path())
    }

    pub(super) fn whole_path(&self) -> Vec<String> {
        [&self.path[..], &self.rest].concat()
    }

    /// The same field of the first items beside this one, or of the elements beside it in a list.
    pub(super) fn peers(&self) -> impl Iterator<Item = Self> + use<'a> {
        let is_index = |key: &String| key.parse::<usize>().is_ok();
        let path: Vec<String> =
            self.path.iter().map(|key| if is_index(key) { EACH.into() } else { key.clone() }).collect();
        let places = sample(Place::all_on(self.place.node(), self.place.branch), |place| *place);
        places.flat_map(move |place| Self::each(place, &path, SAMPLE_ITEMS)).take(SAMPLE_ITEMS)
    }

    /// The object or list that holds it.
    pub(super) fn holder(&self) -> Option<View<'a>> {
        match self.path.split_last()? {
            (_, [first]) if first == FILES => self.place.item.0.field("binary"),
            (_, above) => Self::at(self.place, above).view,
        }
    }

    /// Whether it is stored just as `other` is, or both are absent.
    pub(super) fn equals(&self, other: &Self) -> bool {
        match (self.view, other.view) {
            (Some(own), Some(other)) => own.is_same(other),
            (own, other) => own.is_none() && other.is_none(),
        }
    }

    /// Whether it is the value of a named attribute or an answer, whose sort depends on the name beside it.
    pub(super) fn is_of_any_sort(&self) -> bool {
        let is_label = |key: &str| {
            pattern!("(?i)^(?:key|name|label|field|attribute|property|q|question)(?:_?(?:id|name))?$").is_match(key)
        };
        let is_attribute = |holder: View| holder.child_count() <= 4 && holder.keys().any(|key| is_label(&key));
        pattern!("(?i)^(?:val|value|answer|response)$").is_match(self.key()) && self.holder().is_some_and(is_attribute)
    }

    pub(super) fn is_file(&self) -> bool {
        self.path.first().is_some_and(|first| first == FILES)
    }

    /// Its last key that is no index.
    pub(super) fn key(&self) -> &str {
        self.path.iter().rfind(|key| key.parse::<usize>().is_err()).map_or("", String::as_str)
    }

    /// Its dotted path.
    pub(super) fn name(&self) -> String {
        if self.path.is_empty() { "the item".into() } else { json_view::clip(&self.path.join("."), 100).into() }
    }

    pub(super) fn excerpt(&self) -> Option<Excerpt<'a>> {
        self.view
            .map(|view| if self.is_file() && self.path.len() == 2 { shown_item::described(view) } else { view.into() })
    }
}

/// Whether `key` is one of JavaScript's own properties of a text or a list, or of a date that n8n stored as text.
fn is_own_property(view: View, key: &str) -> bool {
    match view.kind() {
        Kind::Array => key == "length" || (view.size() == 2 && key.parse::<usize>().is_ok()),
        Kind::String => key == "length" || key.parse::<usize>().is_ok() || Sort::of(Some(view)) == Sort::Date,
        _ => false,
    }
}

/// The item that `read` takes its field from, while a node works on `input`.
pub(super) fn picked<'a>(input: Input<'a>, read: &FieldRead) -> Option<Place<'a>> {
    let own = || read.node.as_ref().map_or(Some(input.place), |name| input.place.ancestor_in(name));
    let (run, branch) = match (&read.node, read.pick) {
        (_, Pick::Own) | (None, Pick::Any | Pick::SamePlace) => return own(),
        (None, _) => (input.place.run, input.place.branch),
        (Some(name), _) => {
            let run = latest_run_before(input.run.node.reader.node(name)?, input.run)?;
            let first_filled = || run.outputs().iter().position(|branch| !branch.is_empty());
            let branch = if run.outputs().len() > 1 { own().map(|own| own.branch).or_else(first_filled)? } else { 0 };
            (run, branch)
        }
    };
    match read.pick {
        Pick::Last => Place::at(run, branch, run.output(branch).len().checked_sub(1)?),
        Pick::SamePlace => Place::at(run, branch, input.place.index),
        Pick::Any => own().or_else(|| Place::at(run, branch, 0)),
        Pick::First | Pick::Own => Place::at(run, branch, 0),
    }
}

fn latest_run_before<'a>(node: NodeRuns<'a>, later: NodeRun) -> Option<NodeRun<'a>> {
    let (mut low, mut high) = (0, node.run_count());
    while low < high {
        let middle = low.midpoint(high);
        if node.run(middle)?.order() <= later.order() { low = middle + 1 } else { high = middle }
    }
    node.run(low.saturating_sub(1))
}

/// Whether `run` got or gave an item that is too large to be read again and again. Those come alone or first.
pub(super) fn has_huge_item(run: NodeRun) -> bool {
    let mut branches = run.inputs().into_iter().chain(run.outputs());
    branches.any(|items| items.get(0).is_some_and(|item| item.0.size() > LARGEST_ITEM))
}

/// The first of `all`, up to [`SAMPLE_ITEMS`] or about a megabyte.
pub(super) fn sample<'a, T>(all: impl Iterator<Item = T>, place: impl Fn(&T) -> Place<'a>) -> impl Iterator<Item = T> {
    let mut bytes = 0;
    all.take(SAMPLE_ITEMS).take_while(move |one| {
        let before = bytes;
        bytes += place(one).item.0.size();
        before < SAMPLE_BYTES
    })
}
