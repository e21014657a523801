//! A service that answers with something else than usual. The node that asks it is the one to blame.

use e2e::planted::{Route, Scenario};
use fastrand::Rng;
use serde_json::{Value, json};

use super::{Kind, Planted, descendants, planted, restyled};

pub(super) const KINDS: &[Kind] = &[
    Kind { name: "One record lacks a field", plant: field_missing },
    Kind { name: "One record has a null", plant: field_null },
    Kind { name: "One record has a value of another sort", plant: other_sort },
    Kind { name: "A service renames a field", plant: field_renamed },
    Kind { name: "A record comes twice", plant: record_twice },
    Kind { name: "A service answers 200 with an error", plant: error_in_success },
    Kind { name: "A service answers with an error status", plant: error_status },
];

/// A random route that `fits` and that only one node calls, with that node.
pub(super) fn random_route<'s>(
    scenario: &'s mut Scenario,
    random: &mut Rng,
    fits: fn(&Route) -> bool,
) -> Option<(&'s mut Route, Value)> {
    let names = scenario.services.iter().filter(|(_, route)| fits(route)).map(|(name, _)| name.clone());
    let name = random.choice(names.collect::<Vec<_>>())?;
    let callers: Vec<Value> = scenario.nodes_mut().filter(|node| calls(node, &name)).map(|node| node.clone()).collect();
    let [caller] = <[Value; 1]>::try_from(callers).ok()?;
    Some((scenario.services.get_mut(&name)?, caller))
}

fn calls(node: &Value, route: &str) -> bool {
    let (method, url) = (node["parameters"]["method"].as_str(), node["parameters"]["url"].as_str().unwrap_or_default());
    let Some((_, path)) = url.split_once("%STUB%") else { return false };
    let path = json_view::pattern!(r"\{\{.*?\}\}").replace_all(path, "{}");
    let called = format!("{} {}", method.unwrap_or("GET"), path.split('?').next().unwrap_or_default());
    called == json_view::pattern!(r"\{\w+\}").replace_all(route, "{}")
}

pub(super) fn has_records(route: &Route) -> bool {
    route.records.as_ref().is_some_and(|records| !records.is_empty())
}

/// The pointer to a random object in `record`, and one of its keys.
fn random_field(record: &Value, random: &mut Rng) -> Option<(String, String)> {
    let objects = descendants(record).into_iter().filter_map(|(pointer, value)| Some((pointer, value.as_object()?)));
    let fields = objects.flat_map(|(pointer, object)| object.keys().map(move |key| (pointer.clone(), key.clone())));
    random.choice(fields.collect::<Vec<_>>())
}

/// Gives one field of one record what `other` makes of its value, or takes it away if that is nothing.
fn change_one(scenario: &mut Scenario, random: &mut Rng, other: fn(&Value) -> Option<Value>) -> Option<Planted> {
    let (route, caller) = random_route(scenario, random, has_records)?;
    let record = random.choice(route.records.as_mut()?)?;
    let (pointer, key) = random_field(record, random)?;
    let object = record.pointer_mut(&pointer)?.as_object_mut()?;
    let before = match other(&object[&key]) {
        Some(value) => object.insert(key.clone(), value),
        None => object.shift_remove(&key),
    };
    planted(&caller, format!("{pointer}/{key}, which was {}", before?))
}

fn field_missing(scenario: &mut Scenario, random: &mut Rng) -> Option<Planted> {
    change_one(scenario, random, |_| None)
}

fn field_null(scenario: &mut Scenario, random: &mut Rng) -> Option<Planted> {
    change_one(scenario, random, |_| Some(Value::Null))
}

fn other_sort(scenario: &mut Scenario, random: &mut Rng) -> Option<Planted> {
    change_one(scenario, random, |value| match value {
        Value::String(text) if !text.contains(['@', '-']) => Some(json!({"value": text})),
        _ => Some("n/a".into()),
    })
}

fn field_renamed(scenario: &mut Scenario, random: &mut Rng) -> Option<Planted> {
    let (route, caller) = random_route(scenario, random, has_records)?;
    let records = route.records.as_mut()?;
    let (pointer, key) =
        random_field(records.first()?, random).filter(|(pointer, _)| !pointer.contains(char::is_numeric))?;
    for object in records.iter_mut().filter_map(|record| record.pointer_mut(&pointer)?.as_object_mut()) {
        let renamed = object.shift_remove(&key).map(|value| (restyled(&key), value));
        object.extend(renamed);
    }
    // The service still finds its own records.
    let dotted = |key: &str| format!("{pointer}/{key}").trim_start_matches('/').replace('/', ".");
    route
        .matching
        .values_mut()
        .filter(|field| **field == dotted(&key))
        .for_each(|field| *field = dotted(&restyled(&key)));
    planted(&caller, format!("{pointer}/{key}"))
}

fn record_twice(scenario: &mut Scenario, random: &mut Rng) -> Option<Planted> {
    let (route, caller) = random_route(scenario, random, |route| has_records(route) && !route.one)?;
    let records = route.records.as_mut()?;
    let at = random.usize(..records.len());
    records.push(records[at].clone());
    planted(&caller, format!("record {at}"))
}

fn error_in_success(scenario: &mut Scenario, random: &mut Rng) -> Option<Planted> {
    let (route, caller) = random_route(scenario, random, |route| route.file.is_none())?;
    let answer = random.choice([
        json!({"ok": false, "error": "token_revoked"}),
        json!({"success": false, "message": "Your plan does not include this endpoint"}),
        json!({"errors": [{"message": "Throttled"}], "data": null}),
        json!({"status": "error", "message": "Account suspended"}),
    ])?;
    *route = Route { answer: answer.clone(), ..Route::default() };
    planted(&caller, answer.to_string())
}

fn error_status(scenario: &mut Scenario, random: &mut Rng) -> Option<Planted> {
    let (route, caller) = random_route(scenario, random, |_| true)?;
    let (status, message) = random.choice([(401, "Token expired"), (429, "Slow down"), (500, "Internal error")])?;
    *route = Route { answer: json!({"message": message}), status: Some(status), ..Route::default() };
    planted(&caller, status.to_string())
}
