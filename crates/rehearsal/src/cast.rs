//! Decides the part that each node plays in a copy. A node runs only if it is known to have no effect.

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use n8n_model::expression::{Language, analyse};
use n8n_model::node_types::{Effect, NodeConfig};
use n8n_model::{MAIN, Node};
use serde_json::{Value, json};

use crate::code::{Findings, Surroundings};
use crate::copy::parts;
use crate::version::NODE_KEYS;
use crate::{Object, Version, quoted, set};

/// In a request, what else the answer depends on: the node's type and credentials, and its model and tools.
pub(crate) const SET_UP: &str = "setUp";
/// In a request, the input item where that is sent as it is.
pub(crate) const ITEM: &str = "item";
/// In a request, the files that go with it.
pub(crate) const FILES: &str = "files";
/// Only the real node has these, so an expression with one stays a text.
const OWN_VARIABLES: [&str; 7] = ["$response", "$request", "$pageCount", "$fromAI", "$fromAi", "$fromai", "$parameter"];

/// What a node does in a copy.
pub(crate) enum Part {
    /// It runs, or is switched off, as this node.
    Runs(Value),
    /// It gives the items that the recorded run began with.
    Trigger,
    /// It works out this request, and hands its items on.
    Passes(Value),
    /// It works out this request, and is answered from the tape.
    StandIn(Value),
    /// It is only there to be named: a model, a tool, or a trigger that is switched off.
    Idle,
}

/// A node with its part.
pub(crate) struct Role {
    pub(crate) part: Part,
    pub(crate) findings: Findings,
}

/// What decides the parts, beside the nodes themselves.
#[derive(Default)]
pub(crate) struct Casting {
    /// The nodes that get a stand-in though they could run.
    pub(crate) stood_in: HashSet<String>,
    /// Whether code that does not parse fails as such. Otherwise it fails as it was recorded.
    pub(crate) reports_syntax_errors: bool,
    /// Whether nodes that read the time or a setting get a stand-in, so that their items are exactly the recorded ones.
    pub(crate) wants_exact_items: bool,
}

impl Casting {
    pub(crate) fn role(&self, version: &Version, node: &Node, surroundings: &Surroundings) -> Role {
        let (config, mut findings) = (version.config(node), Findings::default());
        let part = if node.is_trigger() && !node.disabled {
            Part::Trigger
        } else if node.is_trigger() || node.is_note() || version.graph().is_sub_node(&node.name) {
            Part::Idle
        } else if node.disabled {
            let parameters =
                surroundings.parameter("", &version.node(node)["parameters"], false, &mut Findings::default());
            Part::Runs(parts::switched_off(&node.name, version.node(node), parameters))
        } else if let Some(pure) = self.running(version, node, surroundings, &mut findings) {
            Part::Runs(pure)
        } else {
            let request = request(version, node, surroundings, &mut findings);
            if config.hands_items_on() { Part::Passes(request) } else { Part::StandIn(request) }
        };
        Role { part, findings }
    }

    /// The node as it runs in a copy, if it may.
    fn running(
        &self,
        version: &Version,
        node: &Node,
        surroundings: &Surroundings,
        found: &mut Findings,
    ) -> Option<Value> {
        let (config, whole) = (version.config(node), version.node(node));
        let has_credentials = whole["credentials"].as_object().is_some_and(|credentials| !credentials.is_empty());
        if !config.only_computes() || has_credentials || self.stood_in.contains(&node.name) {
            return None;
        }
        let mut running = match config.made_value().filter(|_| surroundings.clock.is_some()) {
            Some(made) => {
                found.is_volatile = true;
                parts::field_setter(&node.name, &made.field, &made.expression, made.keeps_fields)
            }
            None => json!({"name": node.name, "parameters": whole["parameters"]}),
        };
        found.is_volatile |= config.made_value().is_some();
        let mut parameters = surroundings.parameter("", running.get("parameters")?, false, found);
        if let Some(program) = config.program() {
            let code = whole["parameters"].get(program.key).and_then(Value::as_str).unwrap_or_default();
            match self.program(code, program.language, surroundings, found) {
                Ok(code) => set(&mut parameters, program.key, code),
                Err(impurity) => found.impurity = Some(impurity),
            }
        }
        set(&mut running, "parameters", parameters);
        if found.impurity.is_some() || (self.wants_exact_items && found.is_volatile && node.loop_output().is_none()) {
            return None;
        }
        let keys = running.as_object_mut()?;
        for key in NODE_KEYS.into_iter().filter(|key| !whole[key].is_null()) {
            keys.entry(key).or_insert_with(|| whole[key].clone());
        }
        Some(running)
    }

    fn program(
        &self,
        code: &str,
        language: Language,
        surroundings: &Surroundings,
        found: &mut Findings,
    ) -> Result<String, String> {
        if language == Language::Python {
            return Err("Python".into());
        }
        let analysis = analyse(code, language);
        match &analysis.syntax_error {
            Some(error) if self.reports_syntax_errors => {
                Ok(format!("{}throw new SyntaxError({});", "\n".repeat(error.line - 1), quoted(&error.message)))
            }
            _ => surroundings.program(code, &analysis, found),
        }
    }
}

/// The parameters of `node` as expressions that give its request, and all else that its answer depends on.
fn request(version: &Version, node: &Node, surroundings: &Surroundings, found: &mut Findings) -> Value {
    // Nothing is sent, and what would be is shown.
    let (config, surroundings) = (version.config(node), Surroundings { hides_entries: true, ..surroundings.clone() });
    let (parameters, mut own) = (without_own_variables(&version.node(node)["parameters"]), Findings::default());
    let mut request = surroundings.parameter("", &parameters, true, &mut own);
    if !request.is_object() {
        request = json!({});
    }
    set(&mut request, SET_UP, set_up(version, node));
    // What could not be resolved may read anything of the item.
    if config.sends_its_input() || own.impurity.is_some() {
        set(&mut request, ITEM, "={{ JSON.stringify($json) }}");
    }
    if config.sends_files() {
        let files = "={{ Object.entries($binary ?? {}).map(([key, file]) => [key, file.fileName, file.fileSize].join(' ')).join() }}";
        set(&mut request, FILES, files);
    }
    request.sort_all_objects();
    found.reads.extend(own.reads);
    found.reads_parameters_of.extend(own.reads_parameters_of);
    found.reads_any_node |= own.reads_any_node;
    found.is_volatile |= own.is_volatile;
    found.impurity = found.impurity.take().or(own.impurity);
    request
}

fn without_own_variables(value: &Value) -> Value {
    match value {
        Value::Object(object) => {
            let child = |(key, child): (&String, &Value)| match child {
                // A whole workflow has expressions of its own.
                _ if n8n_model::expression::holds_workflow(key) => (key.clone(), fingerprint(child).into()),
                _ => (key.clone(), without_own_variables(child)),
            };
            object.iter().map(child).collect::<Object>().into()
        }
        Value::Array(array) => array.iter().map(without_own_variables).collect(),
        Value::String(text) if text.starts_with('=') && OWN_VARIABLES.iter().any(|name| text.contains(name)) => {
            text.trim_start_matches('=').replace("{{", "{ {").into()
        }
        other => other.clone(),
    }
}

/// The type and the credentials of `node`, and a fingerprint of each model, tool or other node that serves it.
pub(crate) fn set_up(version: &Version, node: &Node) -> String {
    let (graph, credentials) = (version.graph(), version.node(node)["credentials"].as_object());
    let mut parts = vec![format!("{} {}", node.node_type().short(), node.type_version)];
    parts.extend(
        credentials.into_iter().flatten().map(|(_, used)| format!("login {}", used["id"].as_str().unwrap_or("none"))),
    );
    let has_sub_nodes = graph.links_to(&node.name).any(|link| link.kind != MAIN);
    let names = graph.with_sub_nodes([node.name.as_str()].into_iter().filter(|_| has_sub_nodes).collect());
    let mut served: Vec<String> = names
        .into_iter()
        .skip(1)
        .filter_map(|name| graph.node(name))
        .map(|sub_node| {
            let whole = version.node(sub_node);
            let kept = json!([
                whole["type"],
                whole["typeVersion"],
                whole["parameters"],
                whole["credentials"],
                sub_node.disabled
            ]);
            format!("{} #{}", sub_node.name, fingerprint(&kept))
        })
        .collect();
    served.sort();
    [parts, served].concat().join(", ")
}

fn fingerprint(value: &Value) -> String {
    let mut sorted = value.clone();
    sorted.sort_all_objects();
    format!("{:06x}", BuildHasherDefault::<DefaultHasher>::default().hash_one(sorted.to_string()) >> 40)
}

/// Whether a node that gets a stand-in is one that its author would expect to run.
pub(crate) fn is_meant_to_compute(config: NodeConfig) -> bool {
    config.program().is_some() || config.effect() == Effect::None
}
