//! One run of a node: its items, and where they came from.

use json_view::{Call, View};
use n8n_model::{MAIN, Run, Source, Span};
use smallvec::SmallVec;

use super::{NodeRuns, Reader};
use crate::item::Item;

/// Something for each input or output. These are made for every run of a loop, and few nodes have more than two.
pub(crate) type PerBranch<T> = SmallVec<[T; 2]>;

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
    pub(super) reader: Reader<'a>,
    pub(super) spans: &'a [Span],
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
    pub(crate) fn outputs(self) -> PerBranch<Branch<'a>> {
        let reader = self.node.reader;
        let first = |branches: &n8n_model::Branches| {
            branches.first().and_then(|items| items.first()).map(|span| reader.view(*span))
        };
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
            true => PerBranch::new(),
            false => self.stored.outputs.iter().map(|spans| reader.branch(spans)).collect(),
        }
    }

    pub(crate) fn output(self, branch: usize) -> Branch<'a> {
        self.outputs().get(branch).copied().unwrap_or(self.node.reader.branch(&[]))
    }

    /// The items on each real output.
    pub(crate) fn output_counts(self) -> PerBranch<usize> {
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
    pub(crate) fn inputs(self) -> PerBranch<Branch<'a>> {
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
            None if self.node.is_sub_node() => PerBranch::new(),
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
