//! Further kinds of fault, written without sight of the diagnosis. They are only for scoring.

use e2e::planted::Scenario;
use fastrand::Rng;
use json_view::pattern;
use serde_json::{Value, json};

use super::data::{has_records, random_route};
use super::{Kind, Parameter, Planted, descendants, planted, random_node, replace_parameter, type_of};

pub(super) const KINDS: &[Kind] = &[
    Kind { name: "A Merge has another mode", plant: other_merge_mode },
    Kind { name: "Code runs in the other mode", plant: other_code_mode },
    Kind { name: "A request has another method", plant: other_method },
    Kind { name: "An expression reads the wrong field", plant: wrong_field },
    Kind { name: "A service sends a number as text", plant: number_as_text },
];

fn other_merge_mode(scenario: &mut Scenario, random: &mut Rng) -> Option<Planted> {
    let node = random_node(scenario, random, |node| type_of(node) == "merge")?;
    let combining = |by: &str| json!({"mode": "combine", "combineBy": by, "options": {}});
    let modes = [json!({}), combining("combineByPosition"), combining("combineAll"), json!({"mode": "chooseBranch"})];
    let others: Vec<Value> = modes.into_iter().filter(|mode| *mode != node["parameters"]).collect();
    let before = std::mem::replace(&mut node["parameters"], random.choice(others)?);
    planted(node, format!("{before} -> {}", node["parameters"]))
}

/// The program stays as it was written for the first mode.
fn other_code_mode(scenario: &mut Scenario, random: &mut Rng) -> Option<Planted> {
    let node = random_node(scenario, random, |node| type_of(node) == "code")?;
    let is_for_each = node["parameters"]["mode"] == "runOnceForEachItem";
    let mode = if is_for_each { "runOnceForAllItems" } else { "runOnceForEachItem" };
    node["parameters"]["mode"] = mode.into();
    planted(node, mode)
}

/// A request that writes is left at GET, the default, or has another of the methods that write.
fn other_method(scenario: &mut Scenario, random: &mut Rng) -> Option<Planted> {
    replace_parameter(scenario, random, |Parameter { node, pointer, value }, _| {
        let others: &[&str] = match value.as_str() {
            _ if *pointer != "/method" || !type_of(node).starts_with("httpRequest") => &[],
            Some("POST") => &["GET", "PUT"],
            Some("PUT" | "PATCH" | "DELETE") => &["GET", "POST"],
            _ => &[],
        };
        others.iter().copied().map(Value::from).collect()
    })
}

/// As when the field beside the right one is dragged in: it is one that the node reads elsewhere, from the same item.
fn wrong_field(scenario: &mut Scenario, random: &mut Rng) -> Option<Planted> {
    // An item, the keys that follow it, and what shows that the last key is a method.
    let read = pattern!(r"(\$json|\$\('[^']+'\)\.(?:item|first\(\))\.json)((?:\.\w+)+)(\(?)");
    let reads = |value: &Value| -> Vec<(String, String, usize)> {
        let expression = value.as_str().filter(|text| text.starts_with('=')).unwrap_or_default();
        let parts = |found: regex::Captures| {
            let keys = found.get(2)?;
            let ends_in_method = !found[3].is_empty() || keys.as_str().ends_with(".length");
            let field = if ends_in_method { keys.as_str().rsplit_once('.')?.0 } else { keys.as_str() };
            (!field.is_empty()).then(|| (found[1].to_owned(), field.to_owned(), keys.start()))
        };
        read.captures_iter(expression).filter_map(parts).collect()
    };
    replace_parameter(scenario, random, |Parameter { node, value, .. }, random| {
        let with_another = |(item, field, at): (String, String, usize)| {
            let all = descendants(&node["parameters"]).into_iter().flat_map(|(_, value)| reads(value));
            let others = all.filter(|(same, other, _)| *same == item && *other != field);
            let (_, other, _) = random.choice(others.collect::<Vec<_>>())?;
            let mut changed = value.as_str()?.to_owned();
            changed.replace_range(at..at + field.len(), &other);
            Some(Value::from(changed))
        };
        reads(value).into_iter().filter_map(with_another).collect()
    })
}

/// One field is `"12"` for `12` in every record, as spreadsheets and many APIs give it.
fn number_as_text(scenario: &mut Scenario, random: &mut Rng) -> Option<Planted> {
    let (route, caller) = random_route(scenario, random, has_records)?;
    let records = route.records.as_mut()?;
    // Each number's pointer, and the same without its places in lists.
    let numbers = |record: &Value| -> Vec<(String, String)> {
        let found = descendants(record).into_iter().filter(|(_, value)| value.is_number());
        found.map(|(pointer, _)| (pointer.clone(), pattern!(r"/[0-9]+\b").replace_all(&pointer, "/*").into())).collect()
    };
    let (_, field) = random.choice(numbers(records.first()?))?;
    for record in records {
        for (pointer, _) in numbers(record).into_iter().filter(|(_, other)| *other == field) {
            let number = record.pointer_mut(&pointer)?;
            *number = number.to_string().into();
        }
    }
    planted(&caller, field)
}
