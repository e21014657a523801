//! Small named edits. They are applied to a copy, so a list of them takes effect whole or not at all.

mod links;
mod parameters;
mod rename;

use n8n_model::{Link, MAIN};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::definition::name_of;
use crate::{Definition, EditError, Object};

// The doc comments of these two types would be sent to every agent, so they are kept to what it cannot guess.
#[allow(missing_docs)]
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Op {
    AddNode,
    RemoveNode,
    RenameNode,
    EnableNode,
    DisableNode,
    SetParameter,
    RemoveParameter,
    ReplaceText,
    SetCredentials,
    SetNodeOption,
    Connect,
    Disconnect,
    InsertBetween,
    RestoreVersion,
}

#[allow(missing_docs)]
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Operation {
    pub op: Op,
    pub node_name: Option<String>,
    pub node: Option<Object>,
    pub new_name: Option<String>,
    /// e.g. /parameters/options/timeout; for setNodeOption e.g. /onError
    pub path: Option<String>,
    /// A literal string
    pub value: Option<String>,
    /// Any other value, as JSON text
    pub value_json: Option<String>,
    pub find: Option<String>,
    /// Replace every match
    pub all: Option<bool>,
    pub from: Option<String>,
    pub to: Option<String>,
    pub output: Option<usize>,
    pub input: Option<usize>,
    /// Default main; else e.g. ai_tool
    pub kind: Option<String>,
    pub version_id: Option<String>,
}

impl Operation {
    fn value(&self) -> Result<Value, EditError> {
        match (&self.value, &self.value_json) {
            (Some(text), None) => Ok(text.as_str().into()),
            (None, Some(json)) => Ok(json
                .parse()
                .map_err(|error| format!("valueJson is not valid JSON ({error}); plain text goes in value"))?),
            (None, None) => Err("it needs value or valueJson".to_owned().into()),
            (Some(_), Some(_)) => Err("it takes value or valueJson, not both".to_owned().into()),
        }
    }

    fn link(&self) -> Result<Link, EditError> {
        let (from, to) = (needed(&self.from, "from")?.clone(), needed(&self.to, "to")?.clone());
        Ok(Link {
            from,
            to,
            output: self.output.unwrap_or(0),
            input: self.input.unwrap_or(0),
            kind: self.kind.clone().unwrap_or_else(|| MAIN.into()),
        })
    }
}

fn needed<'v, T>(value: &'v Option<T>, name: &str) -> Result<&'v T, EditError> {
    Ok(value.as_ref().ok_or_else(|| format!("it needs {name}"))?)
}

impl Definition {
    /// Applies one operation. [`Op::RestoreVersion`] is not for this function, since it needs a fetch.
    pub fn apply(&mut self, operation: &Operation) -> Result<(), EditError> {
        let name = || needed(&operation.node_name, "nodeName");
        let path = || needed(&operation.path, "path");
        match operation.op {
            Op::AddNode => self.add_node(needed(&operation.node, "node")?)?,
            Op::RemoveNode => {
                let name = name()?;
                self.node_mut(name)?;
                self.nodes.retain(|node| name_of(node) != name);
                self.connections.shift_remove(name);
                self.remove_links(|link| link.to == *name);
            }
            Op::RenameNode => self.rename(name()?, needed(&operation.new_name, "newName")?)?,
            Op::EnableNode => drop(self.node_mut(name()?)?.shift_remove("disabled")),
            Op::DisableNode => drop(self.node_mut(name()?)?.insert("disabled".into(), true.into())),
            Op::SetParameter => parameters::set(self.node_mut(name()?)?, path()?, operation.value()?)?,
            Op::RemoveParameter => parameters::remove(self.node_mut(name()?)?, path()?)?,
            Op::ReplaceText => {
                let (find, with) = (needed(&operation.find, "find")?, needed(&operation.value, "value")?);
                parameters::replace_text(self.node_mut(name()?)?, path()?, find, with, operation.all == Some(true))?;
            }
            Op::SetCredentials => parameters::set_credentials(self.node_mut(name()?)?, operation.value()?)?,
            Op::SetNodeOption => parameters::set_option(self.node_mut(name()?)?, path()?, operation.value()?)?,
            Op::Connect => self.connect(&operation.link()?)?,
            Op::Disconnect => drop(self.disconnect(operation)?),
            Op::InsertBetween => {
                operation.node.iter().try_for_each(|node| self.add_node(node))?;
                let middle = operation
                    .node
                    .as_ref()
                    .map(name_of)
                    .or(operation.node_name.as_deref())
                    .ok_or_else(|| "it needs node or nodeName".to_owned())?;
                self.insert_between(middle, operation)?;
            }
            Op::RestoreVersion => return Err("restoreVersion must be the first operation".to_owned().into()),
        }
        Ok(())
    }

    fn add_node(&mut self, node: &Object) -> Result<(), EditError> {
        if self.nodes.iter().any(|other| name_of(other) == name_of(node)) {
            return Err(format!("there is a node \"{}\" already", name_of(node)).into());
        }
        let mut node = node.clone();
        crate::as_sent::normalise_node(&mut node);
        // A copy of another node must not be taken for it.
        for key in ["id", "webhookId"] {
            if self.nodes.iter().any(|other| other.get(key).is_some() && other.get(key) == node.get(key)) {
                node.shift_remove(key);
            }
        }
        node.retain(|_, value| !value.is_null());
        self.nodes.push(node);
        Ok(())
    }

    fn node_mut(&mut self, name: &str) -> Result<&mut Object, EditError> {
        let missing = match self.nodes.iter().filter(|node| name_of(node) == name).count() {
            0 => crate::no_such_node(name, self.nodes.iter().map(name_of)),
            1 => EditError(String::new()),
            count => {
                return Err(format!(
                    "{count} nodes are called \"{name}\"; send the whole list of nodes to tell them apart"
                )
                .into());
            }
        };
        self.nodes.iter_mut().find(|node| name_of(node) == name).ok_or(missing)
    }
}
