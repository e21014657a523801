//! The true inputs and outputs of nodes. Every report reads an execution through this, and so only through redacting views.

mod node;
mod run;

use json_view::{Call, Redactor, View, did_you_mean};
use n8n_model::{ExecutionMeta, Graph, Source, Span};

pub(crate) use self::node::NodeRuns;
pub(crate) use self::run::{Branch, NodeRun, PerBranch};
use crate::QueryError;

#[derive(Clone, Copy)]
pub(crate) struct Reader<'a> {
    pub(crate) stored: &'a n8n_model::Execution,
    pub(crate) redactor: &'a Redactor,
}

impl<'a> Reader<'a> {
    pub(crate) fn meta(self) -> &'a ExecutionMeta {
        &self.stored.meta
    }

    pub(crate) fn graph(self) -> &'a Graph {
        &self.stored.graph
    }

    pub(crate) fn view(self, span: Span) -> View<'a> {
        self.redactor.view(self.stored.raw(span))
    }

    pub(crate) fn node(self, name: &str) -> Option<NodeRuns<'a>> {
        let definition = self.graph().node(name);
        let (name, runs) = match self.stored.runs.get_key_value(name) {
            Some((name, runs)) => (name, runs.as_slice()),
            None => (&definition?.name, &[][..]),
        };
        Some(NodeRuns { reader: self, name, definition, runs })
    }

    /// The node called `name`, or an error with the closest real names.
    pub(crate) fn named(self, name: &str) -> Result<NodeRuns<'a>, QueryError> {
        self.node(name).ok_or_else(|| {
            let names = self.executed().map(|node| node.name).chain(self.not_reached());
            QueryError(format!(
                "execution {} has no node \"{}\"; {}",
                self.meta().id,
                json_view::clip(name, 100),
                did_you_mean(name, names)
            ))
        })
    }

    /// The nodes that ran, in the order in which they started.
    pub(crate) fn executed(self) -> impl DoubleEndedIterator<Item = NodeRuns<'a>> + ExactSizeIterator {
        let mut nodes: Vec<_> = self.stored.runs.keys().filter_map(|name| self.node(name)).collect();
        nodes.sort_by_key(|node| node.run(0).map(NodeRun::order));
        nodes.into_iter()
    }

    /// Every run of every node, in the order in which they started.
    pub(crate) fn runs(self) -> Vec<NodeRun<'a>> {
        let mut runs: Vec<_> = self.executed().flat_map(NodeRuns::runs).collect();
        runs.sort_by_key(|run| run.order());
        runs
    }

    pub(crate) fn not_reached(self) -> impl Iterator<Item = &'a str> {
        let nodes = self.graph().nodes().iter();
        nodes
            .filter(move |node| !node.is_note() && !self.stored.runs.contains_key(&node.name))
            .map(|node| node.name.as_str())
    }

    pub(crate) fn run_at(self, source: &Source) -> Option<NodeRun<'a>> {
        self.node(&source.node)?.run(source.run)
    }

    /// The node that ran last.
    pub(crate) fn last_node(self) -> Option<NodeRuns<'a>> {
        let named =
            self.stored.last_node.as_deref().and_then(|name| self.node(name)).filter(|node| node.run_count() > 0);
        named.or_else(|| self.executed().next_back())
    }

    /// A call of `tool` on this execution.
    pub(crate) fn call(self, tool: &'static str) -> Call {
        Call::new(tool).with("id", self.meta().id.as_str())
    }

    fn branch(self, spans: &'a [Span]) -> Branch<'a> {
        Branch { reader: self, spans }
    }
}
