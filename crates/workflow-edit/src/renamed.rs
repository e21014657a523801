//! What n8n keeps under a node's name, and would lose when the node gets another.

use std::collections::HashMap;

use json_view::{Kind, Raw};
use n8n_model::Node;
use n8n_model::node_types::Role;

use crate::{Document, EditError, Object};

/// A node that has another name after an edit.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Renamed {
    /// Its name before.
    pub from: String,
    /// Its name after.
    pub to: String,
    /// Whether it remembers something from earlier executions, such as a counter or how far it has polled.
    pub has_state: bool,
    /// Whether its name is part of its webhook's URL.
    pub is_in_url: bool,
}

impl Document {
    /// The nodes of `from`, which is this workflow or a version of it, that have another name in `to`.
    pub fn renamed_nodes(&self, from: &Document, to: &Document) -> Vec<Renamed> {
        let by_id: HashMap<&str, &Node> =
            to.workflow.graph.nodes().iter().filter_map(|node| Some((node.id.as_deref()?, node))).collect();
        let state: HashMap<_, _> = self.workflow.root().get("staticData").entries().collect();
        let renamed = |old: &Node| {
            let new = by_id.get(old.id.as_deref()?).filter(|new| new.name != old.name)?;
            let has_no_webhook_id = from.workflow.raw(old.span).get("webhookId").is_null();
            Some(Renamed {
                from: old.name.clone(),
                to: new.name.clone(),
                has_state: state
                    .get(state_key(from.aliases.real_name(&old.name)).as_str())
                    .is_some_and(|state| holds_something(*state)),
                is_in_url: old.role() == Role::Webhook && has_no_webhook_id,
            })
        };
        from.workflow.graph.nodes().iter().filter_map(renamed).collect()
    }

    /// The workflow's static data with the state of each of `renamed` under its new name.
    pub fn moved_state(&self, renamed: &[Renamed]) -> Result<Object, EditError> {
        let mut state: Object = serde_json::from_str(self.workflow.root().get("staticData").json())
            .map_err(|error| format!("its static data cannot be written back unchanged: {error}"))?;
        let taken: Vec<_> = renamed
            .iter()
            .map(|node| (node, state.shift_remove(&state_key(self.aliases.real_name(&node.from)))))
            .collect();
        state.extend(taken.into_iter().filter_map(|(node, own)| Some((state_key(&node.to), own?))));
        Ok(state)
    }
}

fn state_key(name: &str) -> String {
    format!("node:{name}")
}

/// A schedule leaves empty lists, and notes on its own rules that it writes again when it starts.
fn holds_something(state: Raw) -> bool {
    let is_empty = |value: Raw| match value.kind() {
        Kind::Array => value.elements().all(Raw::is_null),
        Kind::Object => value.entries().next().is_none(),
        kind => kind == Kind::Null,
    };
    state.entries().any(|(key, value)| key != "recurrenceRuleSignatures" && !is_empty(value))
}
