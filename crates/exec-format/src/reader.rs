//! The true inputs and outputs of nodes. Every report reads an execution through this, and so only through redacting views.

use json_view::{Call, Redactor, View, did_you_mean};
use n8n_api::{ExecutionMeta, Graph, MAIN, Node, Run, Source, Span};

use crate::QueryError;
use crate::item::Item;
use crate::words::plural;

#[derive(Clone, Copy)]
pub(crate) struct Reader<'a> {
    pub(crate) stored: &'a n8n_api::Execution,
    pub(crate) redactor: &'a Redactor,
}

/// A node of the workflow that ran, whether or not it was reached.
#[derive(Clone, Copy)]
pub(crate) struct NodeRuns<'a> {
    pub(crate) reader: Reader<'a>,
    pub(crate) name: &'a str,
    pub(crate) definition: Option<&'a Node>,
    runs: &'a [Run],
}

/// One run of a node.
#[derive(Clone, Copy)]
pub(crate) struct NodeRun<'a> {
    pub(crate) node: NodeRuns<'a>,
    pub(crate) index: usize,
    pub(crate) stored: &'a Run,
}

/// The items of one input or output.
#[derive(Clone, Copy)]
pub(crate) struct Branch<'a> {
    reader: Reader<'a>,
    spans: &'a [Span],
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

impl<'a> NodeRun<'a> {
    pub(crate) fn order(self) -> (Option<i64>, Option<u64>) {
        (self.stored.start_time, self.stored.execution_index)
    }

    pub(crate) fn is_same(self, other: NodeRun) -> bool {
        std::ptr::eq(self.stored, other.stored)
    }

    pub(crate) fn has_failed(self) -> bool {
        self.stored.error.is_some() || matches!(self.stored.status.as_str(), "error" | "crashed")
    }

    pub(crate) fn error(self) -> Option<View<'a>> {
        self.stored.error.map(|span| self.node.reader.view(span))
    }

    pub(crate) fn metadata(self) -> View<'a> {
        self.node.reader.view(self.stored.metadata)
    }

    pub(crate) fn hints(self) -> Vec<String> {
        let hints = self.node.reader.view(self.stored.hints).elements();
        hints.filter_map(|hint| hint.get("message").text()).map(|text| crate::words::without_markup(&text)).collect()
    }

    /// Whether n8n made the run up from its log after a crash, with a placeholder for its items.
    pub(crate) fn is_recovered(self) -> bool {
        let first = self
            .stored
            .outputs
            .first()
            .and_then(|items| items.first())
            .filter(|_| self.stored.sources.iter().all(Option::is_none));
        first
            .map(|span| self.node.reader.view(*span))
            .is_some_and(|item| item.size() < 200 && item.at("/json/isArtificialRecoveredEventItem").is_true())
    }

    /// Every stored output that holds real items, a Filter's dropped ones included.
    pub(crate) fn outputs(self) -> Vec<Branch<'a>> {
        let reader = self.node.reader;
        let first =
            |branches: &[Vec<Span>]| branches.first().and_then(|items| items.first()).map(|span| reader.view(*span));
        // A waiting node and a failed sub-node store a copy of their input in place of an output.
        let echoes_input = self.stored.status == "waiting"
            || self.has_failed()
                && self
                    .stored
                    .stored_inputs
                    .as_deref()
                    .and_then(first)
                    .zip(first(&self.stored.outputs))
                    .is_some_and(|(input, output)| input.is_same(output));
        match echoes_input || self.is_recovered() {
            true => Vec::new(),
            false => self.stored.outputs.iter().map(|spans| reader.branch(spans)).collect(),
        }
    }

    pub(crate) fn output(self, branch: usize) -> Branch<'a> {
        self.outputs().get(branch).copied().unwrap_or(self.node.reader.branch(&[]))
    }

    /// The items on each real output.
    pub(crate) fn output_counts(self) -> Vec<usize> {
        self.outputs()
            .iter()
            .take(self.node.discard_output().unwrap_or(usize::MAX))
            .map(|branch| branch.len())
            .collect()
    }

    /// How many items a Filter dropped.
    pub(crate) fn dropped(self) -> usize {
        self.node.discard_output().map_or(0, |branch| self.output(branch).len())
    }

    /// n8n stores no inputs, so they are rebuilt from the outputs that `source` names.
    pub(crate) fn inputs(self) -> Vec<Branch<'a>> {
        let reader = self.node.reader;
        let fed_by = |source: &Option<Source>| {
            source
                .as_ref()
                .and_then(|source| Some(reader.run_at(source)?.output(source.output)))
                .unwrap_or(reader.branch(&[]))
        };
        match &self.stored.stored_inputs {
            Some(inputs) => inputs.iter().map(|spans| reader.branch(spans)).collect(),
            // A sub-node's source is the node that it serves, whose output it never saw.
            None if self.node.is_sub_node() => Vec::new(),
            None => self.stored.sources.iter().map(fed_by).collect(),
        }
    }

    pub(crate) fn input_count(self) -> usize {
        self.inputs().iter().map(|branch| branch.len()).sum()
    }

    /// The first input that has items, which is the one that an error's item index counts in.
    pub(crate) fn main_input(self) -> Option<(usize, Branch<'a>)> {
        self.inputs().into_iter().enumerate().find(|(_, branch)| branch.len() > 0)
    }

    pub(crate) fn source(self, input: usize) -> Option<&'a Source> {
        self.stored.sources.get(input)?.as_ref()
    }

    /// The outputs and places of the items that `item`, one of this run's outputs, was made from.
    pub(crate) fn origins(self, item: Item) -> Vec<(Source, usize)> {
        let pairs = item.pairs();
        if pairs.is_empty() && self.input_count() == 1 {
            return Vec::from_iter(
                self.main_input().and_then(|(input, _)| self.source(input)).map(|source| (source.clone(), 0)),
            );
        }
        let origins = pairs
            .into_iter()
            .filter_map(|pair| Some((pair.source.or_else(|| self.source(pair.input).cloned())?, pair.item)));
        // A Merge names some origins twice.
        origins.collect::<indexmap::IndexSet<_>>().into_iter().collect()
    }

    /// The runs of the models, tools and other sub-nodes that served this run, in order.
    pub(crate) fn sub_runs(self) -> Vec<NodeRun<'a>> {
        let reader = self.node.reader;
        let mut names: Vec<&str> = reader
            .graph()
            .links_to(self.node.name)
            .filter(|link| link.kind != MAIN)
            .map(|link| link.from.as_str())
            .collect();
        names.sort_unstable();
        names.dedup();
        let served_this = |run: &NodeRun| match run.source(0) {
            Some(source) => source.node == self.node.name && source.run == self.index,
            // Early 1.x versions name no source for a sub-node, which leaves the time.
            None => self.stored.start_time.zip(run.stored.start_time).is_some_and(|(start, time)| {
                (start..=start.saturating_add(self.stored.execution_time.unwrap_or(0))).contains(&time)
            }),
        };
        let mut runs: Vec<_> = names
            .into_iter()
            .filter_map(|name| reader.node(name))
            .flat_map(NodeRuns::runs)
            .filter(served_this)
            .collect();
        runs.sort_by_key(|run| run.order());
        runs
    }

    /// The run's index, where the node has more than one.
    pub(crate) fn index_if_several(self) -> Option<usize> {
        (self.node.run_count() > 1).then_some(self.index)
    }

    pub(crate) fn call(self) -> Call {
        self.node.call().with("runIndex", self.index_if_several())
    }
}

impl<'a> Branch<'a> {
    pub(crate) fn len(self) -> usize {
        self.spans.len()
    }

    pub(crate) fn get(self, index: usize) -> Option<Item<'a>> {
        self.spans.get(index).map(|span| Item(self.reader.view(*span)))
    }

    pub(crate) fn items(self) -> impl Iterator<Item = Item<'a>> + Clone {
        self.items_from(0)
    }

    pub(crate) fn items_from(self, offset: usize) -> impl Iterator<Item = Item<'a>> + Clone {
        self.spans.get(offset..).unwrap_or_default().iter().map(move |span| Item(self.reader.view(*span)))
    }
}
