//! One run of a node: its items, and where they came from.

use std::borrow::Cow;

use indexmap::IndexSet;
use json_view::View;
use smallvec::SmallVec;

use super::{Branch, Item, ItemAddress, NodeRuns};
use crate::{Branches, MAIN, NodeError, Run, Source, Status};

/// Something for each input or output. These are made for every run of a loop, and few nodes have more than two.
pub type PerBranch<T> = SmallVec<[T; 2]>;

/// One run of a node.
#[derive(Clone, Copy)]
pub struct NodeRun<'a> {
    /// The node.
    pub node: NodeRuns<'a>,
    /// Which of its runs this is.
    pub index: usize,
    /// What n8n stored about it.
    pub stored: &'a Run,
}

impl<'a> NodeRun<'a> {
    /// A key that sorts runs by their start.
    pub fn order(self) -> (Option<i64>, Option<u64>) {
        (self.stored.start_time, self.stored.execution_index)
    }

    /// Whether `other` is this very run.
    pub fn is_same(self, other: NodeRun) -> bool {
        std::ptr::eq(self.stored, other.stored)
    }

    /// Its index, where the node has more than one run.
    pub fn index_if_several(self) -> Option<usize> {
        (self.node.run_count() > 1).then_some(self.index)
    }

    /// Whether it has an error, or n8n crashed during it.
    pub fn has_failed(self) -> bool {
        self.stored.error.is_some() || self.stored.status.is_failure()
    }

    /// Its error.
    pub fn error(self) -> Option<NodeError<'a>> {
        self.stored.error.map(|span| NodeError(self.node.reader.view(span)))
    }

    /// Its links to sub-executions, and other notes.
    pub fn metadata(self) -> View<'a> {
        self.node.reader.view(self.stored.metadata)
    }

    /// The warnings that n8n's editor shows beside its output, in HTML.
    pub fn hints(self) -> impl Iterator<Item = Cow<'a, str>> {
        self.node.reader.view(self.stored.hints).elements().filter_map(|hint| hint.get("message").text())
    }

    /// Whether n8n made the run up from its log after a crash, with a placeholder for its items.
    pub fn is_recovered(self) -> bool {
        let is_placeholder =
            |item: View| item.size() < 200 && item.at("/json/isArtificialRecoveredEventItem").is_true();
        self.stored.sources.iter().all(Option::is_none)
            && self.first_item(&self.stored.outputs).is_some_and(is_placeholder)
    }

    /// Every stored output that holds real items, a filter's dropped ones included.
    pub fn outputs(self) -> PerBranch<Branch<'a>> {
        if self.echoes_input() || self.is_recovered() {
            return PerBranch::new();
        }
        self.stored.outputs.iter().map(|spans| self.node.reader.branch(spans)).collect()
    }

    /// One of those. It is empty if there is no such output.
    pub fn output(self, branch: usize) -> Branch<'a> {
        self.outputs().get(branch).copied().unwrap_or(self.node.reader.branch(&[]))
    }

    /// The items on each real output.
    pub fn output_counts(self) -> PerBranch<usize> {
        let real_outputs = self.node.discard_output().unwrap_or(usize::MAX);
        self.outputs().iter().take(real_outputs).map(|branch| branch.len()).collect()
    }

    /// The items on all of those.
    pub fn output_total(self) -> usize {
        self.output_counts().iter().sum()
    }

    /// How many items a filter dropped.
    pub fn dropped(self) -> usize {
        self.node.discard_output().map_or(0, |branch| self.output(branch).len())
    }

    /// Its inputs. n8n stores none, so they are rebuilt from the outputs that fed them.
    pub fn inputs(self) -> PerBranch<Branch<'a>> {
        let reader = self.node.reader;
        let fed_by = |source: &Option<Source>| {
            let output = source.as_ref().and_then(|source| Some(reader.run_at(source)?.output(source.output)));
            output.unwrap_or(reader.branch(&[]))
        };
        match &self.stored.stored_inputs {
            Some(inputs) => inputs.iter().map(|spans| reader.branch(spans)).collect(),
            // A sub-node's source is the node that it serves, whose output it never saw.
            None if self.node.is_sub_node() => PerBranch::new(),
            None => self.stored.sources.iter().map(fed_by).collect(),
        }
    }

    /// The items on all of them.
    pub fn input_count(self) -> usize {
        self.inputs().iter().map(|branch| branch.len()).sum()
    }

    /// The first input that has items, with its index. An error's item index counts in it.
    pub fn main_input(self) -> Option<(usize, Branch<'a>)> {
        self.inputs().into_iter().enumerate().find(|(_, branch)| !branch.is_empty())
    }

    /// The output that fed `input`.
    pub fn source(self, input: usize) -> Option<&'a Source> {
        self.stored.sources.get(input)?.as_ref()
    }

    /// The items that `item`, one of this run's outputs, was made from.
    pub fn origins(self, item: Item) -> Vec<ItemAddress> {
        let pairs = item.pairs();
        if pairs.is_empty() && self.input_count() == 1 {
            let source = self.main_input().and_then(|(input, _)| self.source(input));
            return Vec::from_iter(source.map(|source| ItemAddress { source: source.clone(), index: 0 }));
        }
        // A Merge names some origins twice.
        let mut origins = IndexSet::new();
        for pair in pairs {
            if let Some(source) = pair.source.or_else(|| self.source(pair.input).cloned()) {
                origins.insert(ItemAddress { source, index: pair.item });
            }
        }
        Vec::from_iter(origins)
    }

    /// The runs of the models, tools and other sub-nodes that served this run, in order.
    pub fn sub_runs(self) -> Vec<NodeRun<'a>> {
        let reader = self.node.reader;
        let links = reader.graph().links_to(self.node.name).filter(|link| link.kind != MAIN);
        let mut names: Vec<&str> = links.map(|link| link.from.as_str()).collect();
        names.sort_unstable();
        names.dedup();
        let all_runs = names.into_iter().filter_map(|name| reader.node(name)).flat_map(NodeRuns::runs);
        let mut runs: Vec<_> = all_runs.filter(|run| self.was_served_by(*run)).collect();
        runs.sort_by_key(|run| run.order());
        runs
    }

    fn was_served_by(self, sub_run: NodeRun) -> bool {
        if let Some(source) = sub_run.source(0) {
            return source.node == self.node.name && source.run == self.index;
        }
        // Early 1.x versions name no source for a sub-node, which leaves the time.
        let start = sub_run.stored.started_at();
        self.stored.started_at().is_some() && self.stored.started_at() <= start && start <= self.stored.ended_at()
    }

    /// A waiting node and a failed sub-node store a copy of their input in place of an output.
    fn echoes_input(self) -> bool {
        if self.stored.status == Status::Waiting {
            return true;
        }
        let Some(inputs) = self.stored.stored_inputs.as_deref().filter(|_| self.has_failed()) else { return false };
        match (self.first_item(inputs), self.first_item(&self.stored.outputs)) {
            (Some(input), Some(output)) => input.is_same(output),
            _ => false,
        }
    }

    fn first_item(self, branches: &Branches) -> Option<View<'a>> {
        Some(self.node.reader.view(*branches.first()?.first()?))
    }
}
