//! Makes an edited workflow ready to be saved.

use std::collections::HashSet;

use json_view::{clip, did_you_mean};
use n8n_model::node_types::{NodeType, Role};
use serde_json::{Value, json};

use crate::definition::{NODE_KEYS, name_of, text_of, type_of};
use crate::{Definition, EditError, Object};

impl Definition {
    /// Checks what n8n would refuse without saying why, and fills in what new nodes lack: ids, webhook ids and a place
    /// on the canvas. Gives a note for each node group that had to change.
    pub fn complete(&mut self, stored: Option<&Definition>) -> Result<Vec<String>, EditError> {
        let mut ids = HashSet::new();
        let counterparts = stored.map(Self::counterparts);
        for node in &mut self.nodes {
            let old = counterparts.as_ref().and_then(|counterpart| counterpart(node)).map(|(_, old)| old);
            check_node(node, old)?;
            if old == Some(node) {
                ids.insert(text_of(node, "id").to_owned());
                continue;
            }
            if text_of(node, "id").is_empty() || !ids.insert(text_of(node, "id").to_owned()) {
                node.insert("id".into(), new_id().into());
            }
            let never_had_one = old.is_some_and(|old| !old.contains_key("typeVersion"));
            if !node.contains_key("typeVersion") && !never_had_one {
                node.insert("typeVersion".into(), certain_version(node)?.into());
            }
            node.entry("parameters").or_insert(json!({}));
            if old.is_none() && text_of(node, "webhookId").is_empty() && has_webhook(node) {
                give_webhook(node);
            }
        }
        let notes = crate::groups::keep_whole(self, stored)?;
        crate::layout::place_new_nodes(self);
        Ok(notes)
    }
}

fn check_node(node: &Object, old: Option<&Object>) -> Result<(), EditError> {
    let (name, kind) = (clip(name_of(node), 100), text_of(node, "type"));
    let is_new = |key: &str| old.is_none_or(|old| old.get(key) != node.get(key));
    let fault = match node.keys().find(|key| !NODE_KEYS.contains(&key.as_str())) {
        _ if name.is_empty() || kind.is_empty() => format!(
            "every node needs a name and a type, and one has only {}",
            clip(&node.keys().cloned().collect::<Vec<_>>().join(", "), 200)
        ),
        Some(key) if old.is_some_and(|old| old.contains_key(key)) => format!(
            "the stored node \"{name}\" has the key {key}, which n8n's API refuses, so saving would drop it; edit this workflow in n8n's editor, or drop the key on purpose with setNodeOption and valueJson null"
        ),
        Some(key) => format!(
            "a node cannot have the key \"{}\", as \"{name}\" does; {}",
            clip(key, 60),
            did_you_mean(key, NODE_KEYS)
        ),
        None if is_new("typeVersion") && !node.get("typeVersion").is_none_or(Value::is_number) => {
            format!("the typeVersion of \"{name}\" must be a number")
        }
        None if is_new("parameters") && !node.get("parameters").is_none_or(Value::is_object) => {
            format!("the parameters of \"{name}\" must be an object")
        }
        None if !is_new("type") => return Ok(()),
        None if !kind.contains('.') => format!(
            "the type of \"{name}\" must name its package, as in {}",
            NodeType::official_candidates(kind).join(" or ")
        ),
        None => return Ok(()),
    };
    Err(fault.into())
}

/// n8n would run the first version, which drops the parameters of later ones and then succeeds at nothing.
fn certain_version(node: &Object) -> Result<u32, EditError> {
    type_of(node).only_version().ok_or_else(|| {
        EditError(format!(
            "\"{}\" has no typeVersion, and the newest one of {} is not known here; give the version that its parameters are written for",
            clip(name_of(node), 100),
            clip(text_of(node, "type"), 100)
        ))
    })
}

fn has_webhook(node: &Object) -> bool {
    let parameters = node.get("parameters").and_then(Value::as_object);
    type_of(node).needs_webhook_id(parameters.map_or("", |parameters| text_of(parameters, "operation")))
}

/// Gives a node a new webhook id. Its path follows, if it had none or was the old id.
pub(crate) fn give_webhook(node: &mut Object) {
    let id = new_id();
    let old = node.insert("webhookId".into(), id.as_str().into());
    let needs_path = type_of(node).role() == Role::Webhook;
    if let Some(parameters) = node.get_mut("parameters").and_then(Value::as_object_mut)
        && ((needs_path && text_of(parameters, "path").is_empty())
            || (old.is_some() && parameters.get("path") == old.as_ref()))
    {
        parameters.insert("path".into(), id.into());
    }
}

fn new_id() -> String {
    uuid::Uuid::new_v4().to_string()
}
