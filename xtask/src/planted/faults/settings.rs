//! A wrong setting or fixed value of a node.

use e2e::planted::Scenario;
use fastrand::Rng;
use json_view::pattern;
use serde_json::{Value, json};

use super::{Kind, Parameter, Planted, misspelt, planted, random_node, replace_parameter, restyled, type_of};

pub(super) const KINDS: &[Kind] = &[
    Kind { name: "Set misspells the field that it makes", plant: misspelt_assignment },
    Kind { name: "Set keeps no other fields", plant: other_fields_dropped },
    Kind { name: "A field's name in a parameter is misspelt", plant: misspelt_field_name },
    Kind { name: "A condition's value has another case or a space", plant: condition_value },
    Kind { name: "A condition has an unknown operator", plant: unknown_operator },
    Kind { name: "A condition has another threshold", plant: other_threshold },
    Kind { name: "Execute Once is on", plant: execute_once_on },
    Kind { name: "Execute Once is off", plant: execute_once_off },
    Kind { name: "A node is disabled", plant: disabled },
    Kind { name: "Send Body is off", plant: body_not_sent },
    Kind { name: "Pagination is off", plant: no_pagination },
    Kind { name: "Pagination has the wrong parameter", plant: wrong_page_parameter },
    Kind { name: "A URL is misspelt", plant: misspelt_url },
    Kind { name: "A sub-workflow does not declare an input", plant: input_not_declared },
    Kind { name: "An agent has too few iterations", plant: one_iteration },
];

/// Replaces one fixed text, whose pointer matches `place`, in a node of one of `types`.
fn replace_text(
    (scenario, random): (&mut Scenario, &mut Rng),
    types: &[&str],
    place: &regex::Regex,
    other: impl Fn(&str, &mut Rng) -> String,
) -> Option<Planted> {
    replace_parameter(scenario, random, |Parameter { node, pointer, value }, random| {
        let text = value.as_str().filter(|text| !text.is_empty() && !text.starts_with('='));
        let text = text.filter(|_| types.contains(&type_of(node)) && place.is_match(pointer));
        Vec::from_iter(text.map(|text| other(text, random).into()))
    })
}

const CONDITIONS: &[&str] = &["if", "filter", "switch"];

fn misspelt_assignment(scenario: &mut Scenario, random: &mut Rng) -> Option<Planted> {
    replace_text((scenario, random), &["set"], pattern!("^/assignments/assignments/[0-9]+/name$"), misspelt)
}

fn other_fields_dropped(scenario: &mut Scenario, random: &mut Rng) -> Option<Planted> {
    let node = random_node(scenario, random, |node| node["parameters"]["includeOtherFields"] == true)?;
    node["parameters"]["includeOtherFields"] = false.into();
    planted(node, "includeOtherFields")
}

fn misspelt_field_name(scenario: &mut Scenario, random: &mut Rng) -> Option<Planted> {
    let types = ["splitOut", "merge", "sort", "aggregate", "summarize", "removeDuplicates"];
    let place = pattern!(
        "/(?:fieldToSplitOut|fieldsToMatchString|field[12]?|fieldName|fieldToAggregate|fieldsToCompare|fieldsToSplitBy)$"
    );
    replace_text((scenario, random), &types, place, misspelt)
}

fn condition_value(scenario: &mut Scenario, random: &mut Rng) -> Option<Planted> {
    replace_text((scenario, random), CONDITIONS, pattern!("/rightValue$"), |text, random| {
        if random.bool() { format!("{text} ") } else { restyled(text) }
    })
}

fn unknown_operator(scenario: &mut Scenario, random: &mut Rng) -> Option<Planted> {
    replace_text((scenario, random), CONDITIONS, pattern!("/operator/operation$"), |operation, _| match operation {
        "gt" => "greaterThan".into(),
        "lt" => "lessThan".into(),
        "equals" => "equal".into(),
        other => format!("is{}", restyled(other)),
    })
}

fn other_threshold(scenario: &mut Scenario, random: &mut Rng) -> Option<Planted> {
    replace_parameter(scenario, random, |Parameter { pointer, value, .. }, _| {
        Vec::from_iter(
            value.as_f64().filter(|_| pointer.ends_with("/rightValue")).map(|limit| json!(limit * 2.0 + 1.0)),
        )
    })
}

fn is_trigger(node: &Value) -> bool {
    matches!(type_of(node), "webhook" | "executeWorkflowTrigger")
}

fn execute_once_on(scenario: &mut Scenario, random: &mut Rng) -> Option<Planted> {
    let node = random_node(scenario, random, |node| !is_trigger(node) && node["executeOnce"] != true)?;
    node["executeOnce"] = true.into();
    planted(node, "executeOnce")
}

fn execute_once_off(scenario: &mut Scenario, random: &mut Rng) -> Option<Planted> {
    let node = random_node(scenario, random, |node| node["executeOnce"] == true)?;
    node["executeOnce"] = false.into();
    planted(node, "executeOnce")
}

fn disabled(scenario: &mut Scenario, random: &mut Rng) -> Option<Planted> {
    let node = random_node(scenario, random, |node| !is_trigger(node) && node["disabled"] != true)?;
    node["disabled"] = true.into();
    planted(node, type_of(node))
}

fn body_not_sent(scenario: &mut Scenario, random: &mut Rng) -> Option<Planted> {
    let node = random_node(scenario, random, |node| node["parameters"]["sendBody"] == true)?;
    node["parameters"].as_object_mut()?.shift_remove("sendBody");
    planted(node, "sendBody")
}

fn no_pagination(scenario: &mut Scenario, random: &mut Rng) -> Option<Planted> {
    let node = random_node(scenario, random, |node| node["parameters"]["options"]["pagination"].is_object())?;
    node["parameters"]["options"].as_object_mut()?.shift_remove("pagination");
    planted(node, "pagination")
}

fn wrong_page_parameter(scenario: &mut Scenario, random: &mut Rng) -> Option<Planted> {
    replace_text((scenario, random), &["httpRequest"], pattern!("^/options/pagination/.*/name$"), |_, _| "p".into())
}

fn misspelt_url(scenario: &mut Scenario, random: &mut Rng) -> Option<Planted> {
    replace_parameter(scenario, random, |Parameter { pointer, value, .. }, random| {
        let url = value.as_str().filter(|_| *pointer == "/url").unwrap_or_default();
        let first_part = pattern!("%STUB%/([a-z0-9]+)").captures(url);
        let changed =
            |found: regex::Captures| url.replacen(&found[0], &format!("%STUB%/{}", misspelt(&found[1], random)), 1);
        Vec::from_iter(first_part.map(changed).map(Value::from))
    })
}

fn input_not_declared(scenario: &mut Scenario, random: &mut Rng) -> Option<Planted> {
    let declares_several = |node: &Value| !node["parameters"]["workflowInputs"]["values"][1].is_null();
    let node = random_node(scenario, random, declares_several)?;
    let inputs = node["parameters"]["workflowInputs"]["values"].as_array_mut()?;
    let removed = inputs.remove(random.usize(..inputs.len()));
    planted(node, removed.to_string())
}

fn one_iteration(scenario: &mut Scenario, random: &mut Rng) -> Option<Planted> {
    let node = random_node(scenario, random, |node| type_of(node) == "agent")?;
    node["parameters"]["options"]["maxIterations"] = 1.into();
    planted(node, "maxIterations")
}
