//! One version of a workflow, with a surrogate for each secret.

use json_view::Raw;
use n8n_model::node_types::NodeConfig;
use n8n_model::{CopyMark, Execution, Graph, Node, Workflow};
use serde_json::{Value, json};

use crate::copy::{Canvas, parts};
use crate::{Object, Obstacle, Secrets};

/// The settings that bear on what nodes do.
const SETTINGS: [&str; 2] = ["executionOrder", "timezone"];
/// The keys of a node that do, beside its parameters.
pub(crate) const NODE_KEYS: [&str; 7] =
    ["type", "typeVersion", "disabled", "executeOnce", "alwaysOutputData", "onError", "continueOnFail"];

/// The workflow that an execution ran, or a draft.
#[derive(Debug, Clone)]
pub struct Version {
    workflow: Workflow,
    definition: Value,
    token: String,
}

impl Version {
    /// The version in `workflow`, which is the JSON of a stored workflow or an execution's copy of one.
    pub fn new(id: &str, workflow: Raw, secrets: &Secrets) -> Result<Self, Obstacle> {
        let read = |json: &str| {
            serde_json::from_str::<Value>(json).map_err(|error| format!("the workflow cannot be copied: {error}"))
        };
        let mut nodes = Vec::new();
        for node in workflow.get("nodes").elements() {
            let Value::Object(mut copied) = read(node.json())? else { continue };
            copied.retain(|key, _| !key.starts_with("notes"));
            copied.insert("parameters".into(), read(&secrets.masked(node.get("parameters")))?);
            nodes.push(copied);
        }
        let setting = |key: &str| Some((key.to_owned(), workflow.get("settings").get(key).text()?.into()));
        let settings: Object =
            SETTINGS.into_iter().filter_map(setting).filter(|(_, value)| value != "DEFAULT").collect();
        let (name, connections) =
            (read(&secrets.masked(workflow.get("name")))?, read(workflow.get("connections").json())?);
        Self::of(json!({"id": id, "name": name, "nodes": nodes, "connections": connections, "settings": settings}))
    }

    fn of(definition: Value) -> Result<Self, Obstacle> {
        let workflow = Workflow::read(definition.to_string()).map_err(|error| error.to_string())?;
        Ok(Self { workflow, definition, token: uuid::Uuid::new_v4().simple().to_string() })
    }

    /// A copy that runs nothing, and whose execution has the parameters of this version's nodes as n8n reads them.
    pub fn parameters_copy(&self, mark: &CopyMark) -> String {
        let mut canvas = Canvas::default();
        self.add_parameters(&mut canvas);
        canvas.finish("Start", mark, &Value::Null)
    }

    /// Adds each node but the triggers, switched off and linked to nothing.
    pub(crate) fn add_parameters(&self, canvas: &mut Canvas) {
        for (at, node) in
            self.graph().nodes().iter().enumerate().filter(|(_, node)| !node.is_trigger() && !node.is_note())
        {
            canvas.add(parts::switched_off(
                &self.passenger_name(at),
                self.node(node),
                self.node(node)["parameters"].clone(),
            ));
        }
    }

    /// An expression could evaluate these parameters if it knew the name.
    fn passenger_name(&self, at: usize) -> String {
        format!("Parameters {at} {:.8}", self.token)
    }

    /// This version with the parameters that `ran`, an execution of a copy that had them, shows.
    pub fn normalised(&self, ran: &Execution) -> Result<Self, Obstacle> {
        let mut definition = self.definition.clone();
        let nodes = definition.get_mut("nodes").and_then(Value::as_array_mut).into_iter().flatten();
        for (at, node) in nodes.filter_map(Value::as_object_mut).enumerate() {
            let read = ran.graph.node(&self.passenger_name(at));
            if let Some(parameters) = read.and_then(|read| serde_json::from_str(ran.raw(read.parameters).json()).ok()) {
                node.insert("parameters".into(), parameters);
            }
        }
        Self::of(definition)
    }

    /// Whether a copy of one would do for the other.
    pub fn is_same(&self, other: &Self) -> bool {
        self.workflow.root() == other.workflow.root()
    }

    /// Its nodes and links.
    pub fn graph(&self) -> &Graph {
        &self.workflow.graph
    }

    pub(crate) fn workflow(&self) -> &Workflow {
        &self.workflow
    }

    pub(crate) fn definition(&self) -> &Value {
        &self.definition
    }

    pub(crate) fn config<'v>(&'v self, node: &'v Node) -> NodeConfig<'v> {
        self.workflow.config(node)
    }

    /// The whole JSON of `node`, which is one of [`Version::graph`].
    pub(crate) fn node(&self, node: &Node) -> &Value {
        let at = self.graph().nodes().element_offset(node);
        at.and_then(|at| self.definition.get("nodes")?.get(at)).unwrap_or(&Value::Null)
    }

    /// Where `node` is on the canvas, across and down.
    pub(crate) fn position(&self, node: &Node) -> [f64; 2] {
        [0, 1].map(|axis| self.node(node)["position"].get(axis).and_then(Value::as_f64).unwrap_or(0.0))
    }
}
