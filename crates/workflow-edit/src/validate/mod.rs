//! Finds what would go wrong when a workflow runs. An error is certain to, if the node is reached; a warning may be meant.

mod outside;
mod parameters;
mod schedules;
mod settings;
mod structure;

use std::collections::HashSet;

use indexmap::IndexSet;
use n8n_model::{Graph, MAIN, Node};
use serde::Serialize;
use serde_with::skip_serializing_none;

pub use self::outside::{Check, FieldSource, Subject};
use crate::Document;

/// How sure a problem is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum Severity {
    Error,
    Warning,
}

/// Something wrong with a workflow.
#[skip_serializing_none]
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Problem {
    /// How sure it is.
    pub severity: Severity,
    /// The rule that found it.
    pub rule: &'static str,
    /// The node.
    pub node_name: Option<String>,
    /// What is wrong.
    pub message: String,
    /// Tells it from the rule's other problems, in a way that outlasts a rename.
    #[serde(skip)]
    identity: String,
}

impl Problem {
    fn new(severity: Severity, rule: &'static str, node: Option<&Node>, about: &str, message: String) -> Self {
        let identity = format!("{} {about}", node.map(identity).unwrap_or_default());
        Self {
            severity,
            rule,
            node_name: node.map(|node| node.name.clone()),
            message: json_view::clip(&message, 400).into(),
            identity,
        }
    }
}

impl std::fmt::Display for Problem {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.node_name.iter().try_for_each(|name| write!(formatter, "\"{name}\" "))?;
        formatter.write_str(&self.message)
    }
}

fn identity(node: &Node) -> &str {
    node.id.as_deref().unwrap_or(&node.name)
}

impl Document {
    /// The problems that the workflow shows by itself, errors first. [`Document::checks`] has those that need the instance.
    pub fn problems(&self) -> Vec<Problem> {
        let flow = Flow::of(&self.workflow.graph);
        let mut problems = structure::problems(self, &flow);
        problems.extend(flow.working().flat_map(|node| parameters::problems(self, &flow, node)));
        problems.extend(self.workflow.enabled_nodes().flat_map(schedules::problems));
        problems.extend(settings::unknown_time_zone(self.root().get("settings")));
        problems.sort_by_key(|problem| problem.severity);
        problems
    }

    /// The problems that `before` did not have.
    pub fn problems_since(&self, before: Option<&Document>) -> Vec<Problem> {
        let known: HashSet<_> = before
            .iter()
            .flat_map(|before| before.problems())
            .map(|problem| (problem.rule, problem.identity))
            .collect();
        self.problems()
            .into_iter()
            .filter(|problem| !known.contains(&(problem.rule, problem.identity.clone())))
            .collect()
    }
}

/// Which nodes can run, and after which.
struct Flow<'g> {
    graph: &'g Graph,
    /// For each trigger, the nodes that its items can reach.
    reached: Vec<IndexSet<&'g str>>,
}

impl<'g> Flow<'g> {
    fn of(graph: &'g Graph) -> Self {
        let triggers = graph.nodes().iter().filter(|node| node.is_trigger() && !node.disabled);
        Self { graph, reached: triggers.map(|trigger| graph.downstream([trigger.name.as_str()], None)).collect() }
    }

    /// The nodes that do something when reached.
    fn working(&self) -> impl Iterator<Item = &'g Node> {
        self.graph.nodes().iter().filter(|node| !node.is_note() && !node.disabled)
    }

    /// The nodes in the flow of items during whose run `name` runs: itself, or those that a sub-node serves.
    fn hosts(&self, name: &'g str) -> HashSet<&'g str> {
        let (mut pending, mut seen) = (vec![name], HashSet::new());
        while let Some(name) = pending.pop() {
            if seen.insert(name) {
                pending
                    .extend(self.graph.links_from(name).filter(|link| link.kind != MAIN).map(|link| link.to.as_str()));
            }
        }
        seen.retain(|name| !self.graph.is_sub_node(name));
        seen
    }

    fn is_reachable(&self, name: &'g str) -> bool {
        self.hosts(name).iter().any(|host| self.reached.iter().any(|reached| reached.contains(host)))
    }

    /// A fault in a node that nothing reaches does no harm yet. Without any trigger, the workflow is still being built.
    fn severity(&self, node: &'g Node) -> Severity {
        if self.reached.is_empty() || self.is_reachable(&node.name) { Severity::Error } else { Severity::Warning }
    }
}
