//! Which fields items have.

use std::collections::{BTreeMap, BTreeSet};

use json_view::{Kind, View, closest};

use crate::Execution;
use n8n_model::Item;

/// A field that is read although no item has it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct MissingField {
    /// The dotted path, up to the first key that is missing.
    pub field: String,
    /// The keys that do stand there, those like the missing one first.
    pub existing: Vec<String>,
}

/// Whether `path` is missing from every item that the node `name` put out in `execution`. `None` also where it has no items.
pub fn missing_field(
    execution: &Execution,
    name: &str,
    output: Option<usize>,
    path: &[String],
) -> Option<MissingField> {
    let branches = execution.reader().node(name)?.runs().flat_map(|run| run.outputs().into_iter().enumerate());
    let chosen = branches.filter(|(branch, _)| output.is_none_or(|output| output == *branch));
    missing_in(chosen.flat_map(|(_, branch)| branch.items()), path)
}

pub(crate) fn missing_in<'a>(items: impl Iterator<Item = Item<'a>>, path: &[String]) -> Option<MissingField> {
    // The objects in which the path gets furthest before it breaks off.
    let mut deepest: Option<(usize, Vec<View>)> = None;
    for item in items {
        let (mut value, mut depth) = (item.json(), 0);
        while let Some(child) = path.get(depth).and_then(|key| value.descend([key])) {
            (value, depth) = (child, depth + 1);
        }
        // Below a string or a list stand JavaScript's own properties, such as `length`.
        let is_property = matches!(value.kind(), Kind::String | Kind::Array)
            && path.get(depth).is_some_and(|key| key == "length" || key.parse::<usize>().is_ok());
        if depth == path.len() || is_property || value.is_null() {
            return None;
        }
        match &mut deepest {
            Some((known, parents)) if *known == depth && parents.len() < 20 => parents.push(value),
            Some((known, _)) if *known >= depth => {}
            _ => deepest = Some((depth, vec![value])),
        }
    }
    let (depth, parents) = deepest?;
    let keys: indexmap::IndexSet<String> =
        parents.iter().flat_map(|parent| parent.keys().take(500)).map(String::from).collect();
    // The field may be there, one level further in: a webhook's data is under `body`.
    let wanted = path.get(depth)?;
    let deeper = parents
        .first()?
        .entries()
        .take(500)
        .filter(|(_, child)| child.field(wanted).is_some())
        .map(|(key, _)| format!("{key}.{wanted}"));
    let deeper: Vec<String> = deeper.take(3).collect();
    let existing: indexmap::IndexSet<&String> = deeper.iter().chain(closest(wanted, &keys)).chain(&keys).collect();
    Some(MissingField { field: path.get(..=depth)?.join("."), existing: existing.into_iter().cloned().collect() })
}

/// The dotted path and the types of each field. An array's elements are `[]`.
pub(crate) type Shape = BTreeMap<String, BTreeSet<Kind>>;

/// Adds the fields of `value`, down to `depth` levels.
pub(crate) fn add_shape(shape: &mut Shape, path: &str, value: View, depth: usize) {
    if !path.is_empty() {
        shape.entry(path.to_owned()).or_default().insert(value.kind());
    }
    if depth > 0 {
        let dot = if path.is_empty() { "" } else { "." };
        value
            .entries()
            .take(500)
            .for_each(|(key, child)| add_shape(shape, &format!("{path}{dot}{key}"), child, depth - 1));
        value.elements().take(3).for_each(|element| add_shape(shape, &format!("{path}[]"), element, depth - 1));
    }
}
