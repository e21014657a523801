//! The nodes and links of a copy while it is built, and the JSON that creates it.

use n8n_model::{CopyMark, Link, MAIN};
use serde_json::{Value, json};

use super::parts;
use crate::Object;

use crate::set;

/// A copy that takes longer has a loop without an end, or is too large to be worth the wait.
pub(crate) const TIMEOUT_SECONDS: u64 = 100;

#[derive(Default, Clone)]
pub(crate) struct Canvas {
    nodes: Vec<Value>,
    links: Vec<Link>,
}

impl Canvas {
    /// Adds `node`, and gives its name.
    pub(crate) fn add(&mut self, node: Value) -> String {
        self.add_at(node, [0.0, 0.0])
    }

    /// Of the nodes that an output leads to, the highest on the canvas runs first.
    pub(crate) fn add_at(&mut self, mut node: Value, position: [f64; 2]) -> String {
        set(&mut node, "position", json!(position));
        if node.get("id").is_none_or(Value::is_null) {
            set(&mut node, "id", uuid::Uuid::new_v4().to_string());
        }
        let name = node.get("name").and_then(Value::as_str).unwrap_or_default().to_owned();
        self.nodes.push(node);
        name
    }

    pub(crate) fn link(&mut self, from: &str, output: usize, to: &str, input: usize) {
        self.links.push(Link { from: from.into(), output, kind: MAIN.into(), to: to.into(), input });
    }

    pub(crate) fn add_link(&mut self, link: Link) {
        self.links.push(link);
    }

    /// The workflow, with the webhook `start` as its only trigger. Of `settings` nothing is kept that could act.
    pub(crate) fn finish(mut self, start: &str, mark: &CopyMark, settings: &Value) -> String {
        self.add(parts::webhook(start, &mark.path));
        let mut settings = settings.as_object().cloned().unwrap_or_default();
        settings.insert("executionTimeout".into(), TIMEOUT_SECONDS.into());
        settings.insert("saveExecutionProgress".into(), false.into());
        settings.extend(["saveDataErrorExecution", "saveDataSuccessExecution"].map(|key| (key.into(), "all".into())));
        let connections = connections(&self.links);
        json!({"name": mark.name, "nodes": self.nodes, "connections": connections, "settings": settings}).to_string()
    }
}

/// `links` in n8n's form.
pub(crate) fn connections(links: &[Link]) -> Object {
    let mut connections = Object::new();
    for link in links {
        let outputs = &mut connections.entry(&link.from).or_insert(json!({}))[&link.kind];
        if outputs.is_null() {
            *outputs = json!([]);
        }
        let Some(outputs) = outputs.as_array_mut() else { continue };
        outputs.resize(outputs.len().max(link.output + 1), json!([]));
        if let Some(Value::Array(targets)) = outputs.get_mut(link.output) {
            targets.push(json!({"node": link.to, "type": link.kind, "index": link.input}));
        }
    }
    connections
}
