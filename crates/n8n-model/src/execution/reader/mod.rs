//! The true inputs and outputs of an execution's nodes, and which item was made from which. n8n stores only outputs,
//! so the rest is worked out here. Every value comes through a redacting view.

mod item;
mod node;
mod run;

use json_view::{Redactor, View};

pub use self::item::{Branch, Item, ItemAddress, Pair};
pub use self::node::NodeRuns;
pub use self::run::{NodeRun, PerBranch};
use crate::{Execution, ExecutionMeta, Graph, NodeError, Source, Span};

/// An execution, seen through a redactor.
#[derive(Clone, Copy)]
pub struct Reader<'a> {
    /// What n8n stored.
    pub stored: &'a Execution,
    /// What hides its secrets.
    pub redactor: &'a Redactor,
}

impl<'a> Reader<'a> {
    /// Its id, status and times.
    pub fn meta(self) -> &'a ExecutionMeta {
        &self.stored.meta
    }

    /// The workflow as it ran.
    pub fn graph(self) -> &'a Graph {
        &self.stored.graph
    }

    /// The value at `span`.
    pub fn view(self, span: Span) -> View<'a> {
        self.redactor.view(self.stored.raw(span))
    }

    /// The error that ended it.
    pub fn error(self) -> Option<NodeError<'a>> {
        self.stored.error.map(|span| NodeError(self.view(span)))
    }

    /// The node called `name`, whether or not it ran.
    pub fn node(self, name: &str) -> Option<NodeRuns<'a>> {
        let definition = self.graph().node(name);
        let (name, runs) = match self.stored.runs.get_key_value(name) {
            Some((name, runs)) => (name, runs.as_slice()),
            None => (&definition?.name, &[][..]),
        };
        Some(NodeRuns { reader: self, name, definition, runs })
    }

    /// The nodes that ran, in the order in which they started.
    pub fn executed(self) -> impl DoubleEndedIterator<Item = NodeRuns<'a>> + ExactSizeIterator {
        let mut nodes: Vec<_> = self.stored.runs.keys().filter_map(|name| self.node(name)).collect();
        nodes.sort_by_key(|node| node.run(0).map(NodeRun::order));
        nodes.into_iter()
    }

    /// Every run of every node, in the order in which they started.
    pub fn runs(self) -> Vec<NodeRun<'a>> {
        let mut runs: Vec<_> = self.executed().flat_map(NodeRuns::runs).collect();
        runs.sort_by_key(|run| run.order());
        runs
    }

    /// The names of the nodes that did not run, without the notes.
    pub fn not_reached(self) -> impl Iterator<Item = &'a str> {
        let nodes = self.graph().nodes().iter();
        nodes
            .filter(move |node| !self.stored.runs.contains_key(&node.name) && !node.is_note())
            .map(|node| node.name.as_str())
    }

    /// The run that `source` names.
    pub fn run_at(self, source: &Source) -> Option<NodeRun<'a>> {
        self.node(&source.node)?.run(source.run)
    }

    /// The item at `address`.
    pub fn item_at(self, address: &ItemAddress) -> Option<Item<'a>> {
        self.run_at(&address.source)?.output(address.source.output).get(address.index)
    }

    /// The node that ran last.
    pub fn last_node(self) -> Option<NodeRuns<'a>> {
        let named =
            self.stored.last_node.as_deref().and_then(|name| self.node(name)).filter(|node| node.run_count() > 0);
        named.or_else(|| self.executed().next_back())
    }

    /// The run that ended a failed execution.
    pub fn failed_run(self) -> Option<NodeRun<'a>> {
        if !self.meta().has_failed() {
            return None;
        }
        let last_if_failed = |name: &str| self.node(name)?.runs().next_back().filter(|run| run.has_failed());
        if let Some(run) = self.stored.last_node.as_deref().and_then(last_if_failed) {
            return Some(run);
        }
        if let Some(run) = self.error().and_then(NodeError::node_name).and_then(|name| last_if_failed(&name)) {
            return Some(run);
        }
        self.runs()
            .into_iter()
            .rfind(|run| run.has_failed() && !run.node.is_sub_node() && run.stored.outputs.is_empty())
    }

    fn branch(self, spans: &'a [Span]) -> Branch<'a> {
        Branch { reader: self, spans }
    }
}
