//! Takes a workflow as people save it: an editor export, a clipboard copy, an API reply or a template.

use std::collections::BTreeSet;

use json_view::{Kind, Raw};

use crate::as_sent::{TEXT_KEYS, normalise_node};
use crate::definition::{NODE_KEYS, is_setting};
use crate::{Definition, EditError};

/// A definition from outside, reduced to what n8n's API takes.
#[derive(Debug, Clone)]
pub struct Imported {
    /// The definition. Its name is empty if the text had none.
    pub definition: Definition,
    /// What was left out.
    pub left_out: BTreeSet<String>,
    /// Whether n8n wrote it, so that a setting which it leaves out is at n8n's default on purpose.
    pub is_export: bool,
}

/// The workflow in `text`.
pub fn import(text: &str) -> Result<Imported, EditError> {
    let root =
        Raw::parse(text.trim_start_matches('\u{feff}')).map_err(|error| format!("it is not valid JSON: {error}"))?;
    let workflow = unwrapped(root, 3)?;
    let mut definition = Definition::read(workflow)?;
    definition.nodes.iter_mut().for_each(normalise_node);
    let connections = std::mem::take(&mut definition.connections);
    definition.replace_connections(connections)?;
    let has = |key: &&str| {
        !matches!(workflow.get(key).json().replace(char::is_whitespace, "").as_str(), "null" | "{}" | "[]")
    };
    let mut left_out: BTreeSet<String> =
        ["pinData", "staticData", "tags"].into_iter().filter(has).map(String::from).collect();
    definition.settings.retain(|key, value| {
        let is_taken = is_setting(key);
        left_out.extend((!is_taken).then(|| format!("the setting {key}")));
        is_taken && value != "DEFAULT" && !value.is_null()
    });
    for node in &mut definition.nodes {
        node.retain(|key, value| {
            let is_taken =
                NODE_KEYS.contains(&key.as_str()) && (!value.is_string() || TEXT_KEYS.contains(&key.as_str()));
            left_out.extend((!is_taken).then(|| format!("the node key {key}")));
            is_taken && !value.is_null()
        });
    }
    Ok(Imported {
        definition,
        left_out,
        is_export: ["versionId", "meta", "createdAt"].iter().any(|key| !workflow.get(key).is_null())
            && !workflow.get("settings").is_null(),
    })
}

fn unwrapped(value: Raw<'_>, depth: usize) -> Result<Raw<'_>, EditError> {
    let inner = [value.get("workflow"), value.get("data")].into_iter().find(|inner| !inner.is_null());
    match (value.kind(), inner) {
        _ if !value.get("workflowData").is_null() => Err("it is an execution, not a workflow".to_owned().into()),
        // A template's own `nodes` are cards of node types; its workflow is further in.
        (Kind::Object, _) if value.get("nodes").kind() == Kind::Array && value.get("workflow").is_null() => Ok(value),
        (Kind::Object, Some(inner)) if depth > 0 => unwrapped(inner, depth - 1),
        (Kind::Array, _) if depth > 0 => match value.elements().count() {
            1 => unwrapped(value.elements().next().unwrap_or_default(), depth - 1),
            count => Err(format!("it is a list of {count}, not one workflow").into()),
        },
        _ => Err("it has no list of nodes, so it is no workflow".to_owned().into()),
    }
}
