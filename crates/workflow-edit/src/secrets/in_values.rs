//! Works out which secret each `[redacted]` in a caller's value stands for, from the value that it replaces.
//!
//! A place in a list is no identity: entries are removed and reordered. An entry is known by what can be seen of it.
//! Where that leaves a doubt, the `[redacted]` stays, and the edit is refused for it.

use std::collections::{HashMap, HashSet};

use json_view::{REDACTED, child_pointer};
use serde_json::Value;

use super::in_text::with_marks;
use super::marks::{any_mark, shown};
use crate::Object;

/// The keys that say which entry of a list this is. An entry in which one differs is another entry.
const LABELS: [&str; 8] = ["id", "name", "key", "fieldId", "fieldName", "keyName", "column", "outputKey"];

/// Puts the marks of `old` into `new`, which takes its place.
pub(crate) fn carry_marks(old: &Value, new: &mut Value) {
    match (old, new) {
        (Value::String(old), Value::String(new)) if new.contains(REDACTED) => *new = with_marks(old, new),
        (Value::Object(old), Value::Object(new)) => carry_into_object(old, new),
        (Value::Array(old), Value::Array(new)) if new.iter().any(has_mark) => {
            for (old, new) in counterparts(old, new).into_iter().zip(new) {
                if let Some(old) = old {
                    carry_marks(old, new);
                }
            }
        }
        _ => {}
    }
}

pub(crate) fn carry_into_object(old: &Object, new: &mut Object) {
    for (key, mut value) in std::mem::take(new) {
        let mut alike = old.keys().filter(|other| shown(other) == key);
        let key = match key.contains(REDACTED).then(|| (alike.next(), alike.next())) {
            Some((Some(only), None)) => only.clone(),
            _ => key,
        };
        if let Some(old) = old.get(&key) {
            carry_marks(old, &mut value);
        }
        new.insert(key, value);
    }
}

/// For each entry of `new`, the entry of `old` that it certainly is.
fn counterparts<'o>(old: &'o [Value], new: &[Value]) -> Vec<Option<&'o Value>> {
    let (old_looks, new_looks): (Vec<Look>, Vec<Look>) =
        (old.iter().map(look).collect(), new.iter().map(look).collect());
    let (old_alike, new_alike) = (places_by_look(&old_looks), places_by_look(&new_looks));
    let mut found: Vec<Option<usize>> = vec![None; new.len()];
    // An entry that looks as before is the same entry, unless one of several that look alike has come or gone.
    for (look, new_places) in &new_alike {
        let Some(old_places) = old_alike.get(look) else { continue };
        let are_equal = old_places.windows(2).all(|pair| matches!(pair, [a, b] if old.get(*a) == old.get(*b)));
        if new_places.len() == old_places.len() || (are_equal && new_places.len() < old_places.len()) {
            for (new_place, old_place) in new_places.iter().zip(old_places) {
                found.get_mut(*new_place).into_iter().for_each(|slot| *slot = Some(*old_place));
            }
        }
    }

    let owners = owners(&old_looks);
    let only_marked = |entries: &[Value]| match entries.iter().filter(|entry| has_mark(entry)).count() {
        1 => entries.iter().position(has_mark),
        _ => None,
    };
    let (only_old, only_new) = (only_marked(old), only_marked(new));
    for (place, (look, slot)) in new_looks.iter().zip(&mut found).enumerate() {
        if old_alike.contains_key(look) {
            continue;
        }
        // A changed entry is the one whose own values it still has, if it has no other entry's.
        let resembled: HashSet<usize> = look.iter().filter_map(|leaf| *owners.get(leaf)?).collect();
        let candidate = match resembled.len() {
            _ if only_new == Some(place) && only_old.is_some() => only_old,
            1 => resembled.into_iter().next(),
            _ => None,
        };
        *slot = candidate.filter(|at| old_looks.get(*at).is_some_and(|old| has_same_labels(old, look)));
    }

    let mut claims: HashMap<usize, usize> = HashMap::new();
    found.iter().flatten().for_each(|at| *claims.entry(*at).or_default() += 1);
    found.into_iter().map(|at| at.filter(|at| claims.get(at) == Some(&1)).and_then(|at| old.get(at))).collect()
}

/// One value in an entry, as an agent sees it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Leaf {
    pointer: String,
    json: String,
}

/// All that can be seen of an entry, whatever the order of its keys.
type Look = Vec<Leaf>;

fn look(entry: &Value) -> Look {
    fn collect(pointer: String, value: &Value, leaves: &mut Look) {
        match value {
            Value::Object(object) => {
                object.iter().for_each(|(key, child)| collect(child_pointer(&pointer, &shown(key)), child, leaves));
            }
            Value::Array(array) => {
                array.iter().enumerate().for_each(|(at, child)| collect(format!("{pointer}/{at}"), child, leaves));
            }
            leaf => leaves.push(Leaf { pointer, json: shown(&leaf.to_string()).into_owned() }),
        }
    }
    let mut leaves = Look::new();
    collect(String::new(), entry, &mut leaves);
    leaves.sort();
    leaves
}

fn places_by_look(looks: &[Look]) -> HashMap<&Look, Vec<usize>> {
    let mut places: HashMap<&Look, Vec<usize>> = HashMap::new();
    looks.iter().enumerate().for_each(|(place, look)| places.entry(look).or_default().push(place));
    places
}

/// For each value, the one entry that has it; `None` if several do.
fn owners(looks: &[Look]) -> HashMap<&Leaf, Option<usize>> {
    let mut owners = HashMap::new();
    for (place, look) in looks.iter().enumerate() {
        for leaf in look {
            owners.entry(leaf).and_modify(|owner| *owner = None).or_insert(Some(place));
        }
    }
    owners
}

/// Whether `new` can be a changed form of the list entry `old`.
pub(crate) fn is_same_entry(old: &Value, new: &Value) -> bool {
    has_same_labels(&look(old), &look(new))
}

fn has_same_labels(old: &Look, new: &Look) -> bool {
    let label = |look: &Look, key: &str| {
        look.iter().find(|leaf| leaf.pointer.strip_prefix('/') == Some(key)).map(|leaf| leaf.json.clone())
    };
    LABELS.iter().all(|key| label(old, key).zip(label(new, key)).is_none_or(|(old, new)| old == new))
}

fn has_mark(value: &Value) -> bool {
    match value {
        Value::String(text) => any_mark().is_match(text),
        Value::Array(array) => array.iter().any(has_mark),
        Value::Object(object) => object.iter().any(|(key, child)| any_mark().is_match(key) || has_mark(child)),
        _ => false,
    }
}
