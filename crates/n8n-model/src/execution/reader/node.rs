//! A node, over all its runs.

use json_view::View;

use super::{NodeRun, Reader};
use crate::node_types::{NodeConfig, NodeSettings, NodeType, Role};
use crate::{MAIN, Node, Run, Status};

/// A node of the workflow that ran, whether or not it was reached.
#[derive(Clone, Copy)]
pub struct NodeRuns<'a> {
    /// Its execution.
    pub reader: Reader<'a>,
    /// Its name.
    pub name: &'a str,
    /// The node, unless the execution has its runs and not itself.
    pub definition: Option<&'a Node>,
    pub(super) runs: &'a [Run],
}

impl<'a> NodeRuns<'a> {
    /// How often it ran.
    pub fn run_count(self) -> usize {
        self.runs.len()
    }

    /// One of its runs.
    pub fn run(self, index: usize) -> Option<NodeRun<'a>> {
        self.runs.get(index).map(|stored| NodeRun { node: self, index, stored })
    }

    /// Its runs, in order.
    pub fn runs(self) -> impl DoubleEndedIterator<Item = NodeRun<'a>> + Clone {
        self.runs.iter().enumerate().map(move |(index, stored)| NodeRun { node: self, index, stored })
    }

    /// The failing run, else the last.
    pub fn default_run(self) -> Option<NodeRun<'a>> {
        self.runs().rfind(|run| run.has_failed()).or_else(|| self.runs().next_back())
    }

    /// The status of that run.
    pub fn status(self) -> Option<&'a Status> {
        self.default_run().map(|run| &run.stored.status)
    }

    /// Its type as it is shown.
    pub fn short_type(self) -> &'a str {
        self.definition.map_or("unknown", |node| node.node_type().short())
    }

    /// The part that it plays.
    pub fn role(self) -> Role {
        self.definition.map_or(Role::Other, Node::role)
    }

    /// What its type and parameters say about it.
    pub fn config(self) -> Option<NodeConfig<'a>> {
        self.definition.map(|node| NodeConfig::new(node, self.reader.stored.document()))
    }

    /// What its type makes of its parameters, where the answer may be shown.
    pub fn settings(self) -> NodeSettings<'a> {
        NodeSettings { node_type: self.definition.map_or(NodeType(""), Node::node_type), parameters: self.parameters() }
    }

    /// Whether it is switched off, and so passes its input on.
    pub fn is_disabled(self) -> bool {
        self.definition.is_some_and(|node| node.disabled)
    }

    /// Its parameters.
    pub fn parameters(self) -> View<'a> {
        self.reader.view(self.definition.map(|node| node.parameters).unwrap_or_default())
    }

    /// The whole node as it ran.
    pub fn view(self) -> View<'a> {
        self.reader.view(self.definition.map(|node| node.span).unwrap_or_default())
    }

    /// Whether it serves an AI node instead of handling items.
    pub fn is_sub_node(self) -> bool {
        self.reader.graph().is_sub_node(self.name) || self.runs.first().is_some_and(|run| run.ai_connection.is_some())
    }

    /// Whether it handles only the first of its items.
    pub fn executes_once(self) -> bool {
        self.view().get("executeOnce").is_true()
    }

    /// For a loop, the output that leads into it.
    pub fn loop_output(self) -> Option<usize> {
        self.definition?.loop_output()
    }

    /// For a filter, the output that holds what it dropped.
    pub fn discard_output(self) -> Option<usize> {
        self.definition?.discard_output()
    }

    /// The nodes that `output` leads to.
    pub fn targets(self, output: usize) -> impl Iterator<Item = &'a str> {
        let links = self.reader.graph().links_from(self.name);
        links.filter(move |link| link.kind == MAIN && link.output == output).map(|link| link.to.as_str())
    }

    /// Whether no output leads anywhere.
    pub fn is_end(self) -> bool {
        self.reader.graph().links_from(self.name).next().is_none()
    }

    /// The items on each output, over all runs.
    pub fn output_counts(self) -> Vec<usize> {
        let mut totals: Vec<usize> = Vec::new();
        for counts in self.runs().map(NodeRun::output_counts) {
            totals.resize(totals.len().max(counts.len()), 0);
            totals.iter_mut().zip(counts).for_each(|(total, count)| *total += count);
        }
        totals
    }

    /// The items on all outputs, over all runs.
    pub fn output_total(self) -> usize {
        self.runs().map(NodeRun::output_total).sum()
    }

    /// The items on all inputs, over all runs.
    pub fn input_count(self) -> usize {
        self.runs().map(NodeRun::input_count).sum()
    }

    /// How long its runs took together.
    pub fn millis(self) -> i64 {
        self.runs.iter().filter_map(|run| run.execution_time).sum()
    }
}
