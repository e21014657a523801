//! The nodes that a copy is built of. All are core nodes that only compute, and none is a Code node, which an instance
//! may not have.

use std::sync::LazyLock;

use json_view::pattern;
use serde_json::{Value, json};

use crate::set;

/// Gives the items that Pick has for the item at hand. Where there is no going on, it fails by naming a node that is not there.
const HAND: &str = "$item(0).$node[$nodeId.replace('Hand', 'Pick')].json.picks[$itemIndex] ?? $($nodeId + '?').first()";

fn node(name: &str, kind: &str, version: f64, parameters: Value) -> Value {
    json!({"name": name, "type": format!("n8n-nodes-base.{kind}"), "typeVersion": version, "parameters": parameters})
}

fn assigning(name: &str, assignments: &[(&str, Value)], keeps_fields: bool) -> Value {
    let assignment =
        |(field, value): &(&str, Value)| json!({"id": field, "name": field, "type": "string", "value": value});
    let assignments: Vec<Value> = assignments.iter().map(assignment).collect();
    node(name, "set", 3.4, json!({"assignments": {"assignments": assignments}, "includeOtherFields": keeps_fields}))
}

/// A node whose item is the JSON text or the object that `code` gives.
pub(super) fn computing(name: &str, code: &str) -> Value {
    node(name, "set", 3.4, json!({"mode": "raw", "jsonOutput": format!("={{{{ {code} }}}}")}))
}

pub(super) fn webhook(name: &str, path: &str) -> Value {
    let parameters = json!({"httpMethod": "POST", "path": path, "responseMode": "lastNode", "responseData": "noData"});
    let mut webhook = node(name, "webhook", 2.0, parameters);
    set(&mut webhook, "webhookId", uuid::Uuid::new_v4().to_string());
    webhook
}

pub(super) fn no_operation(name: &str) -> Value {
    node(name, "noOp", 1.0, json!({}))
}

/// `original` without its credentials, and switched off.
pub(crate) fn switched_off(name: &str, original: &Value, parameters: Value) -> Value {
    let parameters = if parameters.is_object() { parameters } else { json!({}) };
    let version = original["typeVersion"].as_f64().unwrap_or(1.0);
    json!({"name": name, "type": original["type"], "typeVersion": version, "parameters": parameters, "disabled": true})
}

pub(crate) fn field_setter(name: &str, field: &str, value: &str, keeps_fields: bool) -> Value {
    assigning(name, &[(field, value.into())], keeps_fields)
}

/// Sends each item to the output that `code` gives.
pub(super) fn router(name: &str, outputs: usize, code: &str) -> Value {
    let parameters = json!({"mode": "expression", "numberOutputs": outputs, "output": format!("={{{{ {code} }}}}")});
    node(name, "switch", 3.2, parameters)
}

/// Puts the items of several inputs one after the other.
pub(super) fn appender(name: &str, inputs: usize) -> Value {
    node(name, "merge", 3.0, json!({"mode": "append", "numberInputs": inputs}))
}

/// Gives, for each item, `request` with its expressions resolved as JSON text, or else `error`.
pub(super) fn ask(name: &str, request: &Value, handles_one: bool) -> Value {
    let mut ask = assigning(name, &[("request", request.clone())], false);
    set(&mut ask, "onError", "continueRegularOutput");
    set(&mut ask, "executeOnce", handles_one);
    ask
}

/// Finds the answers of a whole run in one expression, since each costs n8n far more than what it computes. Its text is
/// the same in every copy, so that n8n compiles it once, and it learns the names of the other pieces from its own id.
pub(super) fn pick(name: &str) -> Value {
    static CODE: LazyLock<String> = LazyLock::new(|| {
        let code = pattern!(r"(?s)/\*\*.*?\*/|//[^\n]*|export |\n *").replace_all(include_str!("pick.js"), " ");
        format!(
            "({})($nodeId.split(' '), $runIndex, () => $input.all(), (at) => $item(at).$json, (name) => $(name).all(), (name) => $item(0).$node[name].json.body)",
            code.trim()
        )
    });
    let mut pick = computing(name, &CODE);
    set(&mut pick, "id", name);
    set(&mut pick, "executeOnce", true);
    pick
}

pub(super) fn hand(name: &str, handles_one: bool) -> Value {
    let mut hand = computing(name, HAND);
    set(&mut hand, "id", name);
    set(&mut hand, "executeOnce", handles_one);
    hand
}

/// Gives an item for each element of `items`, and none where there is no such field.
pub(super) fn emit(name: &str) -> Value {
    node(name, "splitOut", 1.0, json!({"fieldToSplitOut": "items"}))
}

pub(super) fn sort(name: &str) -> Value {
    node(name, "sort", 1.0, json!({"sortFieldsUi": {"sortField": [{"fieldName": "order"}]}}))
}

/// Makes an item of the fields and files that its wrapper lists.
pub(super) fn unwrap(name: &str) -> Value {
    node(name, "set", 3.4, json!({"assignments": "={{ JSON.parse($json.fields) }}", "options": {"dotNotation": false}}))
}
