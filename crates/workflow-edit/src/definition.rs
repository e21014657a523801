//! A workflow to be changed, and the rules of n8n's API for what it may hold.

use std::collections::HashMap;

use json_view::{Raw, clip, did_you_mean};
use n8n_model::node_types::NodeType;
use n8n_model::{Graph, Node};
use serde::Serialize;
use serde_json::Value;

use crate::EditError;
use crate::as_sent::{normalise_connections, normalise_node};
use crate::secrets::carry_into_object;

/// A JSON object, with its keys in order.
pub type Object = serde_json::Map<String, Value>;

/// The keys that n8n's API takes on a node. It refuses any other, even one that it stored itself.
pub(crate) const NODE_KEYS: [&str; 19] = [
    "id",
    "name",
    "type",
    "typeVersion",
    "position",
    "parameters",
    "credentials",
    "webhookId",
    "disabled",
    "notes",
    "notesInFlow",
    "executeOnce",
    "alwaysOutputData",
    "retryOnFail",
    "maxTries",
    "waitBetweenTries",
    "continueOnFail",
    "onError",
    "customTelemetryTags",
];
/// The settings that every supported n8n takes.
const SETTINGS: [&str; 12] = [
    "saveExecutionProgress",
    "saveManualExecutions",
    "saveDataErrorExecution",
    "saveDataSuccessExecution",
    "executionTimeout",
    "errorWorkflow",
    "timezone",
    "executionOrder",
    "callerPolicy",
    "callerIds",
    "timeSavedPerExecution",
    "availableInMCP",
];
/// The settings that 2.x takes and 1.x refuses.
pub const NEWER_SETTINGS: [&str; 5] =
    ["binaryMode", "timeSavedMode", "redactionPolicy", "customTelemetryTags", "credentialResolverId"];
/// The settings that the API of 2.41 takes, and then does not store.
pub const DISCARDED_SETTINGS: [&str; 2] = ["binaryMode", "credentialResolverId"];

/// The parts of a workflow that an edit may change. Pinned data is not among them, so it is never sent.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Definition {
    /// The workflow's name.
    pub name: String,
    /// Its nodes.
    pub nodes: Vec<Object>,
    /// Its connections.
    pub connections: Object,
    /// Its settings.
    pub settings: Object,
    /// The frames around nodes on the canvas, on 2.x.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_groups: Option<Vec<Value>>,
    /// What its nodes remember between executions. It is set only to move a renamed node's: sending it back would
    /// rewind whatever has happened since it was read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub static_data: Option<Object>,
}

pub(crate) fn name_of(node: &Object) -> &str {
    text_of(node, "name")
}

pub(crate) fn text_of<'n>(node: &'n Object, key: &str) -> &'n str {
    node.get(key).and_then(Value::as_str).unwrap_or_default()
}

pub(crate) fn type_of(node: &Object) -> NodeType<'_> {
    NodeType(text_of(node, "type"))
}

pub(crate) fn is_setting(key: &str) -> bool {
    SETTINGS.contains(&key) || NEWER_SETTINGS.contains(&key)
}

impl Definition {
    /// The definition in a workflow's JSON, secrets and all.
    pub fn read(workflow: Raw) -> Result<Self, EditError> {
        fn part<T: serde::de::DeserializeOwned>(workflow: Raw, key: &str) -> Result<Option<T>, EditError> {
            let unreadable = |error: serde_json::Error| match error.is_data() {
                true => format!("its {key} are not in n8n's form"),
                false if error.to_string().starts_with("recursion limit") => {
                    format!("its {key} are nested more than 128 deep")
                }
                false => format!("its {key} cannot be written back unchanged: {error}"),
            };
            Ok(serde_json::from_str(workflow.get(key).json()).map_err(unreadable)?)
        }
        Ok(Self {
            name: workflow.get("name").text().unwrap_or_default().into(),
            nodes: part(workflow, "nodes")?.unwrap_or_default(),
            connections: part(workflow, "connections")?.unwrap_or_default(),
            settings: part(workflow, "settings")?.unwrap_or_default(),
            node_groups: part(workflow, "nodeGroups")?,
            static_data: None,
        })
    }

    /// Its nodes and links. The nodes have their names, ids and types, which is all that an edit asks a graph.
    pub(crate) fn graph(&self) -> Graph {
        let nodes = self
            .nodes
            .iter()
            .map(|node| Node::new(node.get("id").and_then(Value::as_str), name_of(node), type_of(node)));
        Graph::new(nodes, self.links())
    }

    /// The body of the request that creates this, or that turns `stored` into it.
    pub fn body(&self, stored: Option<&Definition>) -> String {
        // n8n keeps a setting that is left out, except two that 1.x resets; and it stores some that it would refuse.
        let is_sent = |key: &String, value: &Value| {
            if stored.is_some_and(|stored| stored.settings.get(key) == Some(value)) {
                SETTINGS.contains(&key.as_str()) && value != "DEFAULT" && !value.is_null()
            } else {
                true
            }
        };
        let settings = self
            .settings
            .iter()
            .filter(|(key, value)| is_sent(key, value))
            .map(|(key, value)| (key.clone(), value.clone()))
            .collect();
        let groups = self.node_groups.clone().filter(|groups| {
            stored.and_then(|stored| stored.node_groups.as_ref()).map_or(!groups.is_empty(), |old| old != groups)
        });
        serde_json::to_string(&Self { settings, node_groups: groups, ..self.clone() }).unwrap_or_default()
    }

    /// Finds the node that another is a new form of: the one with its id, or else its name.
    pub(crate) fn counterparts<'d>(&'d self) -> impl Fn(&Object) -> Option<(usize, &'d Object)> {
        fn keys(node: &Object) -> impl Iterator<Item = [String; 2]> {
            let (id, name) = (text_of(node, "id"), name_of(node));
            let keys = [[id, name], [id, ""], ["", name]];
            keys.into_iter().filter(|key| *key != ["", ""]).map(|key| key.map(String::from))
        }
        // Of several with one key, the first counts.
        let nodes = self.nodes.iter().enumerate().rev();
        let known: HashMap<_, _> = nodes.flat_map(|found| keys(found.1).map(move |key| (key, found))).collect();
        move |node| keys(node).find_map(|key| known.get(&key).copied())
    }

    /// Replaces the list of nodes. A node that is there already keeps the keys that `keeps` accepts and the new form
    /// leaves out; null removes a key.
    pub fn replace_nodes(&mut self, nodes: Vec<Object>, keeps: impl Fn(&str) -> bool) {
        let counterpart = self.counterparts();
        let merged = move |mut node: Object| {
            normalise_node(&mut node);
            let old = counterpart(&node)
                .map(|(_, old)| old)
                .filter(|old| text_of(&node, "type").is_empty() || text_of(&node, "type") == text_of(old, "type"));
            if let Some(old) = old {
                carry_into_object(old, &mut node);
            }
            let missing: Vec<_> =
                old.into_iter().flatten().filter(|(key, _)| keeps(key) && !node.contains_key(*key)).collect();
            node.extend(missing.into_iter().map(|(key, value)| (key.clone(), value.clone())));
            node.retain(|key, value| !value.is_null() || old.is_some_and(|old| old.get(key) == Some(value)));
            node
        };
        self.nodes = nodes.into_iter().map(merged).collect();
    }

    /// Replaces the nodes with those of a file, which leaves out what is at its default. Only what a file may lack for
    /// other reasons is kept.
    pub fn replace_nodes_from_file(&mut self, nodes: Vec<Object>) {
        self.replace_nodes(nodes, |key| {
            matches!(key, "id" | "webhookId" | "credentials" | "position") || !NODE_KEYS.contains(&key)
        });
    }

    /// Replaces the connections, completing each as n8n would write it.
    pub fn replace_connections(&mut self, mut connections: Object) -> Result<(), EditError> {
        let nodes: HashMap<&str, &Object> = self.nodes.iter().map(|node| (name_of(node), node)).collect();
        for (from, kinds) in connections.iter_mut().filter(|(from, kinds)| self.connections.get(*from) != Some(kinds)) {
            normalise_connections(from, kinds, nodes.get(from.as_str()).copied())?;
        }
        self.connections = connections;
        Ok(())
    }

    /// The settings of this that `stored` does not have as they are here.
    pub fn settings_missing_from(&self, stored: &Definition) -> Vec<String> {
        let missing = self.settings.iter().filter(|(key, value)| {
            let found = stored.settings.get(*key);
            // n8n stores a default by leaving the setting out.
            found != Some(value) && !(found.is_none() && *value == "DEFAULT")
        });
        missing.map(|(key, _)| key.clone()).collect()
    }

    /// Changes the settings that are named, and no other.
    pub fn merge_settings(&mut self, settings: Object) -> Result<(), EditError> {
        for (key, value) in settings {
            match self.settings.get(&key) {
                old if old.unwrap_or(&Value::Null) == &value => {}
                _ if !is_setting(&key) => {
                    return Err(
                        format!("n8n has no setting \"{}\"; {}", clip(&key, 60), did_you_mean(&key, SETTINGS)).into()
                    );
                }
                _ if value.is_null() => {
                    return Err(format!("n8n's API cannot remove the setting {key}; give it another value").into());
                }
                _ => drop(self.settings.insert(key, value)),
            }
        }
        Ok(())
    }
}
