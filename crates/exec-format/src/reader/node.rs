//! A node, over all its runs.

use json_view::{Call, View};
use n8n_model::node_types::NodeConfig;
use n8n_model::{MAIN, Node, Run};

use super::{NodeRun, Reader};
use crate::QueryError;
use crate::words::plural;

/// A node of the workflow that ran, whether or not it was reached.
#[derive(Clone, Copy)]
pub(crate) struct NodeRuns<'a> {
    pub(crate) reader: Reader<'a>,
    pub(crate) name: &'a str,
    pub(crate) definition: Option<&'a Node>,
    pub(super) runs: &'a [Run],
}

impl<'a> NodeRuns<'a> {
    pub(crate) fn run_count(self) -> usize {
        self.runs.len()
    }

    pub(crate) fn run(self, index: usize) -> Option<NodeRun<'a>> {
        self.runs.get(index).map(|stored| NodeRun { node: self, index, stored })
    }

    pub(crate) fn runs(self) -> impl DoubleEndedIterator<Item = NodeRun<'a>> + Clone {
        self.runs.iter().enumerate().map(move |(index, stored)| NodeRun { node: self, index, stored })
    }

    /// The failing run, else the last.
    pub(crate) fn default_run(self) -> Option<NodeRun<'a>> {
        self.runs().rfind(|run| run.has_failed()).or_else(|| self.runs().next_back())
    }

    /// The run that a caller asked for, else the default one.
    pub(crate) fn chosen_run(self, index: Option<usize>) -> Result<NodeRun<'a>, QueryError> {
        index.map_or_else(|| self.default_run(), |index| self.run(index)).ok_or_else(|| match self.run_count() {
            0 => QueryError(format!("{} did not run in execution {}", self.name, self.reader.meta().id)),
            count => QueryError(format!(
                "{} has {}, so runIndex goes from 0 to {}",
                self.name,
                plural(count, "run"),
                count - 1
            )),
        })
    }

    pub(crate) fn short_type(self) -> &'a str {
        self.definition.map_or("unknown", Node::short_type)
    }

    pub(crate) fn config(self) -> Option<NodeConfig<'a>> {
        self.definition.map(|node| NodeConfig::new(node, self.reader.stored.document()))
    }

    pub(crate) fn parameters(self) -> View<'a> {
        self.reader.view(self.definition.map(|node| node.parameters).unwrap_or_default())
    }

    /// The whole node as it ran.
    pub(crate) fn view(self) -> View<'a> {
        self.reader.view(self.definition.map(|node| node.span).unwrap_or_default())
    }

    pub(crate) fn status(self) -> &'a str {
        self.default_run().map_or("notReached", |run| &run.stored.status)
    }

    pub(crate) fn is_sub_node(self) -> bool {
        self.reader.graph().is_sub_node(self.name) || self.runs.first().is_some_and(|run| run.ai_connection.is_some())
    }

    /// Whether n8n may only have assumed its pairing, by position: it cannot see what code does to the order of items.
    pub(crate) fn pairs_by_position(self) -> bool {
        matches!(self.short_type(), "code" | "function")
            && self.parameters().get("mode").text().as_deref() != Some("runOnceForEachItem")
    }

    pub(crate) fn loop_output(self) -> Option<usize> {
        self.definition?.loop_output()
    }

    /// A Filter stores what it dropped as this output, though nothing can connect there.
    pub(crate) fn discard_output(self) -> Option<usize> {
        self.definition.filter(|node| node.short_type() == "filter" && !node.has_error_output).map(|_| 1)
    }

    /// The nodes that `output` leads to.
    pub(crate) fn targets(self, output: usize) -> impl Iterator<Item = &'a str> {
        let links = self.reader.graph().links_from(self.name);
        links.filter(move |link| link.kind == MAIN && link.output == output).map(|link| link.to.as_str())
    }

    /// Whether no output leads anywhere.
    pub(crate) fn is_end(self) -> bool {
        self.reader.graph().links_from(self.name).next().is_none()
    }

    /// The items on each output, over all runs.
    pub(crate) fn output_counts(self) -> Vec<usize> {
        let mut totals: Vec<usize> = Vec::new();
        for counts in self.runs().map(NodeRun::output_counts) {
            totals.resize(totals.len().max(counts.len()), 0);
            totals.iter_mut().zip(counts).for_each(|(total, count)| *total += count);
        }
        totals
    }

    pub(crate) fn input_count(self) -> usize {
        self.runs().map(NodeRun::input_count).sum()
    }

    pub(crate) fn millis(self) -> i64 {
        self.runs.iter().filter_map(|run| run.execution_time).sum()
    }

    pub(crate) fn call(self) -> Call {
        self.reader.call("get_execution_by_node").with("nodeName", self.name)
    }
}
