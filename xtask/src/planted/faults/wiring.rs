//! Links that are wrong or missing.

use e2e::planted::Scenario;
use fastrand::Rng;
use serde_json::{Value, json};

use super::{Kind, Planted, planted, random_node, type_of};

pub(super) const KINDS: &[Kind] = &[
    Kind { name: "A loop's outputs are swapped", plant: loop_outputs_swapped },
    Kind { name: "A loop is not closed", plant: loop_not_closed },
    Kind { name: "Two branches join with no Merge", plant: merge_removed },
    Kind { name: "A Switch lacks a rule", plant: rule_removed },
];

/// The links of the workflow that has the node `name`.
fn connections_around<'s>(scenario: &'s mut Scenario, name: &str) -> Option<&'s mut Value> {
    let has_it =
        |workflow: &&mut Value| workflow["nodes"].as_array().into_iter().flatten().any(|node| node["name"] == name);
    scenario.workflows_mut().find(has_it)?.get_mut("connections")
}

fn outputs_of<'s>(scenario: &'s mut Scenario, name: &str) -> Option<&'s mut Vec<Value>> {
    connections_around(scenario, name)?.get_mut(name)?.get_mut("main")?.as_array_mut()
}

/// The list of targets of each output, with the node that it belongs to.
fn target_lists(connections: &mut Value) -> impl Iterator<Item = (&str, &mut Vec<Value>)> {
    connections.as_object_mut().into_iter().flatten().flat_map(|(from, kinds)| {
        let outputs = kinds.get_mut("main").and_then(Value::as_array_mut).into_iter().flatten();
        outputs.filter_map(move |targets| Some((from.as_str(), targets.as_array_mut()?)))
    })
}

fn loop_outputs_swapped(scenario: &mut Scenario, random: &mut Rng) -> Option<Planted> {
    let fault = planted(random_node(scenario, random, |node| type_of(node) == "splitInBatches")?, "done and loop")?;
    outputs_of(scenario, &fault.node).filter(|outputs| outputs.len() == 2)?.swap(0, 1);
    Some(fault)
}

fn loop_not_closed(scenario: &mut Scenario, random: &mut Rng) -> Option<Planted> {
    let fault = planted(random_node(scenario, random, |node| type_of(node) == "splitInBatches")?, "no link back")?;
    let connections = connections_around(scenario, &fault.node)?;
    let (mut body, mut pending) = (Vec::new(), vec![connections[&fault.node]["main"][1].clone()]);
    while let Some(targets) = pending.pop() {
        for name in targets.as_array().into_iter().flatten().filter_map(|target| target["node"].as_str()) {
            if name != fault.node && !body.contains(&name.to_owned()) {
                body.push(name.to_owned());
                pending.extend(connections[name]["main"].as_array().cloned().unwrap_or_default());
            }
        }
    }
    for (_, targets) in target_lists(connections).filter(|(from, _)| body.iter().any(|name| name == from)) {
        targets.retain(|target| target["node"] != fault.node);
    }
    Some(fault)
}

/// The Merge gives way to a node that does nothing, which both branches enter.
fn merge_removed(scenario: &mut Scenario, random: &mut Rng) -> Option<Planted> {
    let node = random_node(scenario, random, |node| type_of(node) == "merge")?;
    let fault = planted(node, node["parameters"].to_string())?;
    *node = json!({"name": fault.node, "type": "n8n-nodes-base.noOp", "typeVersion": 1, "parameters": {}});
    let links = target_lists(connections_around(scenario, &fault.node)?).flat_map(|(_, targets)| targets);
    links.filter(|target| target["node"] == fault.node).for_each(|target| target["index"] = 0.into());
    Some(fault)
}

fn rule_removed(scenario: &mut Scenario, random: &mut Rng) -> Option<Planted> {
    let node = random_node(scenario, random, |node| !node["parameters"]["rules"]["values"][1].is_null())?;
    let rules = node["parameters"]["rules"]["values"].as_array_mut()?;
    let at = random.usize(..rules.len());
    let removed = rules.remove(at);
    let fault = planted(node, removed["conditions"]["conditions"][0]["rightValue"].to_string())?;
    outputs_of(scenario, &fault.node).filter(|outputs| at < outputs.len())?.remove(at);
    Some(fault)
}
