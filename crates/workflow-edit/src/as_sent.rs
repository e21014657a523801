//! Nodes and connections as clients send them and people type them, put into n8n's own form.

use json_view::clip;
use n8n_model::MAIN;
use serde_json::{Value, json};

use crate::definition::{text_of, type_of};
use crate::{EditError, Object};

/// The keys of a node whose values are text.
pub(crate) const TEXT_KEYS: [&str; 6] = ["id", "name", "type", "notes", "webhookId", "onError"];

/// The list that some clients write as `{"0": …, "1": …}`.
pub fn list_in_object(object: &Object) -> Option<Vec<Value>> {
    (0..object.len()).map(|at| object.get(&at.to_string()).cloned()).collect()
}

fn make_list(value: &mut Value) {
    if let Some(list) = value.as_object().and_then(list_in_object) {
        *value = list.into();
    }
}

/// Unquotes the numbers, booleans and objects among a node's own keys.
pub(crate) fn normalise_node(node: &mut Object) {
    for (key, value) in node.iter_mut().filter(|(key, _)| !TEXT_KEYS.contains(&key.as_str())) {
        if let Some(parsed) = value.as_str().and_then(|text| text.parse::<Value>().ok()) {
            *value = parsed;
        }
        if key == "position" {
            make_list(value);
        }
    }
}

/// Completes the connections that leave `from`. `node` is that node, if there is one.
pub(crate) fn normalise_connections(from: &str, kinds: &mut Value, node: Option<&Object>) -> Result<(), EditError> {
    let from = clip(from, 100);
    let wrong = || {
        format!(
            r#"the connections of "{from}" must look like {{"main":[[{{"node":"Next","type":"main","index":0}}]]}}"#
        )
    };
    for (kind, outputs) in kinds.as_object_mut().ok_or_else(wrong)? {
        make_list(outputs);
        let list = outputs.as_array_mut().ok_or_else(wrong)?;
        list.iter_mut().for_each(make_list);
        if !list.is_empty() && list.iter().all(Value::is_object) {
            if list.len() > 1 && kind == MAIN && node.is_some_and(has_branches) {
                return Err(format!(
                    r#"the connections of "{from}" are a flat list, which does not say what output each leaves by; write [[a],[b]] for one on each output, or [[a,b]] for both on the first"#
                )
                .into());
            }
            *list = vec![json!(list)];
        }
        for targets in list.iter_mut().filter(|targets| !targets.is_null()) {
            for target in targets.as_array_mut().ok_or_else(wrong)? {
                let target = target.as_object_mut().filter(|target| !text_of(target, "node").is_empty());
                let target = target.ok_or_else(wrong)?;
                target.entry("type").or_insert(kind.as_str().into());
                let index = target.entry("index").or_insert(0.into());
                if let Some(unquoted) = index.as_str().and_then(|text| text.parse::<u64>().ok()) {
                    *index = unquoted.into();
                }
            }
        }
    }
    Ok(())
}

fn has_branches(node: &Object) -> bool {
    let is_on =
        |key: &str| node.get("parameters").and_then(|parameters| parameters.get(key)) == Some(&Value::Bool(true));
    text_of(node, "onError") == "continueErrorOutput" || type_of(node).may_have_several_outputs(is_on)
}
