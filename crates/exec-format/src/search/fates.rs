//! Follows the items that hold a text through the workflow, and says what became of them.

use std::collections::HashSet;

use indexmap::IndexSet;
use n8n_model::{ItemAddress, NodeRun, Status};

use super::Search;
use super::ends::{Marks, Output, ends};
use crate::Case;
use crate::diagnosis::{Cause, ErrorFacts, failed_child, swallowed_error};

const MOST_FATES: usize = 4;

/// The place of an item among a run's outputs.
#[derive(Clone, Copy)]
pub(super) struct OutputItem {
    pub(super) branch: usize,
    pub(super) index: usize,
}

/// What is known after following the text through some runs.
pub(super) struct Trail<'a> {
    search: &'a Search,
    case: &'a Case,
    /// The items that hold the text, or come from one that does.
    marks: Marks<'a>,
    /// The nodes that such an item has reached.
    reached: HashSet<&'a str>,
    fates: IndexSet<String>,
}

/// What one run made of the marked items.
#[derive(Default)]
struct Passage {
    /// Its outputs that hold the text.
    holders: Vec<OutputItem>,
    /// Those that do not, and come from a marked item.
    descendants: Vec<OutputItem>,
    /// The marked items that any of them came from.
    passed_on: HashSet<ItemAddress>,
    /// Whether some output does not say, or says wrongly, where it came from.
    is_pairing_lost: bool,
}

impl<'a> Trail<'a> {
    pub(super) fn new(search: &'a Search, case: &'a Case) -> Self {
        Self { search, case, marks: Marks::new(), reached: HashSet::new(), fates: IndexSet::new() }
    }

    /// Marks the outputs of `run` that hold the text or come from a marked item, notes the fate of marked items that end
    /// here, and gives the places of those that hold the text.
    pub(super) fn follow(&mut self, run: NodeRun<'a>) -> Vec<OutputItem> {
        let arrived = self.arrived_at(run);
        let passage = self.passage(run, !arrived.is_empty());
        if !arrived.is_empty() {
            self.fates.extend(self.fate_at(run, &arrived, &passage));
            if self.fates.len() <= MOST_FATES && self.reached.insert(run.node.name) {
                self.fates.extend(failed_child(self.case, run.node).and_then(|cause| self.fate_in_child(&cause)));
            }
        }
        for place in passage.holders.iter().chain(&passage.descendants) {
            if self.fates.len() <= MOST_FATES {
                self.fates.extend(swallowed_fate(run, *place));
            }
            self.marks.entry(Output::of(run, place.branch)).or_default().insert(place.index);
        }
        passage.holders
    }

    /// What became of the items, once all `runs` have been followed.
    pub(super) fn fate(mut self, runs: &[NodeRun<'a>]) -> String {
        self.fates.extend(ends(self.case.reader(), runs, &self.marks));
        if self.fates.is_empty() {
            return "its trail ends inside the workflow".into();
        }
        let more = self.fates.len().saturating_sub(MOST_FATES);
        let shown = Vec::from_iter(self.fates.into_iter().take(MOST_FATES)).join("; ");
        if more > 0 { format!("{shown}; …[+{more} more]") } else { shown }
    }

    /// The marked items in the input of `run`.
    fn arrived_at(&self, run: NodeRun<'a>) -> Vec<ItemAddress> {
        let mut arrived = Vec::new();
        for source in run.stored.sources.iter().flatten() {
            let indexes = self.marks.get(&Output::from(source)).into_iter().flatten();
            arrived.extend(indexes.map(|index| ItemAddress { source: source.clone(), index: *index }));
        }
        if !arrived.is_empty() && run.node.is_sub_node() { Vec::new() } else { arrived }
    }

    fn is_marked(&self, item: &ItemAddress) -> bool {
        self.marks.get(&Output::from(&item.source)).is_some_and(|indexes| indexes.contains(&item.index))
    }

    fn passage(&self, run: NodeRun<'a>, has_marked_input: bool) -> Passage {
        // A loop hands out items that came in during an earlier run.
        let may_descend = has_marked_input || (!self.marks.is_empty() && run.node.loop_output().is_some());
        let may_hold = run.node.reader.view(run.stored.span).may_match(&self.search.stored);
        let mut passage = Passage::default();
        if !may_hold && !may_descend {
            return passage;
        }
        let (mut descendants, mut is_mispaired) = (Vec::new(), false);
        for (branch, items) in run.outputs().into_iter().enumerate() {
            for (index, item) in items.items().enumerate() {
                let mut origins = if may_descend { run.origins(item) } else { Vec::new() };
                passage.is_pairing_lost |= origins.is_empty();
                origins.retain(|origin| self.is_marked(origin));
                if may_hold && self.search.place_in(item.0).is_some() {
                    passage.holders.push(OutputItem { branch, index });
                    is_mispaired |= origins.is_empty() && has_marked_input;
                    passage.passed_on.extend(origins);
                } else if !origins.is_empty() {
                    descendants.push((OutputItem { branch, index }, origins));
                }
            }
        }
        // The text came out of an item that did not hold it, so code has reordered them and only the text can be trusted.
        if is_mispaired && run.node.config().is_some_and(|config| config.pairs_by_position()) {
            return Passage { is_pairing_lost: true, ..passage };
        }
        // When one item is split into many and some of them hold the text, the others are about something else.
        descendants.retain(|(_, origins)| origins.iter().any(|origin| !passage.passed_on.contains(origin)));
        for (place, origins) in descendants {
            passage.descendants.push(place);
            passage.passed_on.extend(origins);
        }
        passage
    }

    /// The fate of those of the `arrived` items that got no further than `run`.
    fn fate_at(&self, run: NodeRun<'a>, arrived: &[ItemAddress], passage: &Passage) -> Option<String> {
        let name = run.node.name;
        if run.has_failed() && run.outputs().is_empty() {
            return Some(self.fate_in_failure(run, arrived));
        }
        if run.stored.status == Status::Waiting {
            return Some(format!("waiting at {name}"));
        }
        if arrived.iter().all(|item| passage.passed_on.contains(item)) || run.node.loop_output().is_some() {
            None
        } else if !passage.is_pairing_lost {
            Some(format!("dropped at {name}"))
        } else if passage.holders.is_empty() {
            Some(format!("reached {name}, which does not record where its items go"))
        } else {
            None
        }
    }

    /// The failure of a sub-workflow, if it failed on an item that holds the text.
    fn fate_in_child(&self, cause: &Cause) -> Option<String> {
        let root = cause.root();
        self.search.place_in(root.item?.json())?;
        let id = &root.reader.meta().id;
        Some(format!("failed at {} in sub-execution {id}: {}", root.node_name()?, root.error.headline()))
    }

    fn fate_in_failure(&self, run: NodeRun<'a>, arrived: &[ItemAddress]) -> String {
        let (name, cause) = (run.node.name, Cause::of_run(self.case, run));
        let is_in_child = cause.chain.len() > 1;
        if is_in_child && let Some(fate) = self.fate_in_child(&cause) {
            return fate;
        }
        let headline = cause.root().error.headline();
        let Some(failing) = cause.surface.item_index() else {
            return if is_in_child && cause.root().item.is_some() {
                format!("stopped at {name}, whose sub-workflow failed on an item without the text")
            } else {
                format!("was in the input of {name} when it failed: {headline}")
            };
        };
        if arrived.iter().any(|item| item.index == failing) {
            format!("failed at {name}: {headline}")
        } else if cause.surface.later_items_sent().is_some() || arrived.iter().any(|item| item.index < failing) {
            format!("stopped at {name}, which failed on another item but may have acted on this one")
        } else {
            format!("stopped at {name}, which failed on another item before this one")
        }
    }
}

fn swallowed_fate(run: NodeRun, place: OutputItem) -> Option<String> {
    let error = swallowed_error(run, place.branch, run.output(place.branch).get(place.index)?)?;
    let headline = ErrorFacts::read(error, run.node.reader.redactor, None).headline();
    Some(format!("failed at {}, which went on: {headline}", run.node.name))
}
