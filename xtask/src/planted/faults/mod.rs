//! The kinds of fault. Each changes one node, or the data that one node fetches, and knows no workflow.

mod data;
mod expressions;
mod held_out;
mod settings;
mod wiring;

use e2e::planted::Scenario;
use fastrand::Rng;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Copy)]
pub(super) struct Kind {
    pub name: &'static str,
    /// Plants it at a random place, or gives `None` if the scenario has no place for it.
    pub plant: fn(&mut Scenario, &mut Rng) -> Option<Planted>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Planted {
    /// The node that is to be blamed.
    pub node: String,
    /// What was changed.
    pub change: String,
}

pub(super) fn kinds(with_held_out: bool) -> Vec<Kind> {
    let held_out = if with_held_out { held_out::KINDS } else { &[] };
    [expressions::KINDS, settings::KINDS, wiring::KINDS, data::KINDS, held_out].concat()
}

fn planted(node: &Value, change: impl Into<String>) -> Option<Planted> {
    Some(Planted { node: node["name"].as_str()?.to_owned(), change: change.into() })
}

/// A node's type without its package.
fn type_of(node: &Value) -> &str {
    node["type"].as_str().and_then(|name| name.rsplit('.').next()).unwrap_or_default()
}

fn random_node<'s>(
    scenario: &'s mut Scenario,
    random: &mut Rng,
    fits: impl Fn(&Value) -> bool,
) -> Option<&'s mut Value> {
    random.choice(scenario.nodes_mut().filter(|node| fits(node)).collect::<Vec<_>>())
}

/// Every value in `value`, itself included, with the pointer to it.
fn descendants(value: &Value) -> Vec<(String, &Value)> {
    let (mut found, mut at) = (vec![(String::new(), value)], 0);
    while let Some((pointer, parent)) = found.get(at).cloned() {
        let entries = parent.as_object().into_iter().flatten().map(|(key, child)| (key.clone(), child));
        let elements = parent.as_array().into_iter().flatten().enumerate().map(|(at, child)| (at.to_string(), child));
        found.extend(entries.chain(elements).map(|(key, child)| (json_view::child_pointer(&pointer, &key), child)));
        at += 1;
    }
    found
}

/// A value in a node's parameters.
struct Parameter<'p> {
    node: &'p Value,
    pointer: &'p str,
    value: &'p Value,
}

/// Replaces one parameter's value. `replacements` gives all that may take the place of each, and one of them all is chosen.
fn replace_parameter(
    scenario: &mut Scenario,
    random: &mut Rng,
    replacements: impl Fn(&Parameter, &mut Rng) -> Vec<Value>,
) -> Option<Planted> {
    let mut sites = Vec::new();
    for (at, node) in scenario.nodes_mut().enumerate() {
        for (pointer, value) in descendants(&node["parameters"]) {
            let others = replacements(&Parameter { node, pointer: &pointer, value }, random);
            sites.extend(others.into_iter().filter(|other| other != value).map(|other| (at, pointer.clone(), other)));
        }
    }
    let (at, pointer, other) = random.choice(sites)?;
    let node = scenario.nodes_mut().nth(at)?;
    let before = std::mem::replace(node["parameters"].pointer_mut(&pointer)?, other.clone());
    planted(node, format!("{pointer}: {}", difference(&before.to_string(), &other.to_string())))
}

/// The part in which two texts differ, with a little on both sides.
fn difference(before: &str, after: &str) -> String {
    let same = before.chars().zip(after.chars()).take_while(|(one, other)| one == other).count();
    let around = |text: &str| text.chars().skip(same.saturating_sub(30)).take(70).collect::<String>();
    format!("{} -> {}", around(before), around(after))
}

/// `name` as somebody might get it wrong: in another convention, or with a slip of the finger.
fn misspelt(name: &str, random: &mut Rng) -> String {
    let restyled = restyled(name);
    let mut letters: Vec<char> = name.chars().collect();
    if letters.len() < 4 || (restyled != name && random.bool()) {
        return restyled;
    }
    let at = random.usize(1..letters.len() - 1);
    if random.bool() {
        letters.swap(at, at + 1);
    } else {
        letters.remove(at);
    }
    letters.into_iter().collect()
}

/// `line_items` for `lineItems` and the other way round; a single word gets a capital.
fn restyled(name: &str) -> String {
    let capital = |word: &str| word.chars().take(1).flat_map(char::to_uppercase).chain(word.chars().skip(1)).collect();
    if let Some((first, rest)) = name.split_once('_') {
        return first.to_owned() + &rest.split('_').map(capital).collect::<Vec<String>>().concat();
    }
    if name.chars().any(char::is_uppercase) {
        return json_view::pattern!("([a-z])([A-Z])").replace_all(name, "${1}_$2").to_lowercase();
    }
    capital(name)
}
