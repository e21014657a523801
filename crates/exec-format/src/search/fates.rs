//! Follows the items that hold a text through the workflow, and says what became of them.

use std::collections::{BTreeSet, HashMap, HashSet};

use indexmap::IndexSet;

use super::Search;
use crate::Case;
use crate::diagnosis::{Cause, Fault, failed_child, failed_run, swallowed_error};
use crate::reader::{NodeRun, Reader};

const MOST_FATES: usize = 4;

/// A node's name, a run and an output.
type Output<'a> = (&'a str, usize, usize);

/// What is known after following the text through some runs.
#[derive(Default)]
pub(super) struct Trail<'a> {
    /// The items that hold the text, or come from one that does.
    marked: HashMap<Output<'a>, BTreeSet<usize>>,
    /// The nodes that such an item has reached.
    reached: HashSet<&'a str>,
    fates: IndexSet<String>,
}

impl Search {
    /// Marks the outputs of `run` that hold the text or come from a marked item, notes the fate of marked items that end
    /// here, and gives the places of those that hold the text.
    pub(super) fn follow<'a>(
        &self,
        case: &'a Case,
        run: NodeRun<'a>,
        Trail { marked, reached, fates }: &mut Trail<'a>,
    ) -> Vec<(usize, usize)> {
        let (name, reader) = (run.node.name, run.node.reader);
        let marks_of =
            |source: &n8n_model::Source| marked.get(&(reader.node(&source.node)?.name, source.run, source.output));
        let sources = run.stored.sources.iter().flatten().filter(|_| !run.node.is_sub_node());
        let arrived: Vec<(&n8n_model::Source, usize)> = sources
            .flat_map(|source| marks_of(source).into_iter().flatten().map(move |index| (source, *index)))
            .collect();
        let may_descend = !arrived.is_empty() || (run.node.loop_output().is_some() && !marked.is_empty());
        let may_hold = reader.view(run.stored.span).may_match(&self.stored);
        let (mut holders, mut descendants, mut explained, mut is_paired) =
            (Vec::new(), Vec::new(), HashSet::new(), true);
        let mut is_mispaired = false;
        for (branch, items) in run.outputs().into_iter().enumerate().filter(|_| may_hold || may_descend) {
            for (index, item) in items.items().enumerate() {
                let mut origins = if may_descend { run.origins(item) } else { Vec::new() };
                is_paired &= !origins.is_empty();
                origins.retain(|(source, index)| marks_of(source).is_some_and(|marks| marks.contains(index)));
                let origins: Vec<_> = origins
                    .into_iter()
                    .map(|(source, index)| (source.node, source.run, source.output, index))
                    .collect();
                if may_hold && self.place_in(item.0).is_some() {
                    holders.push((branch, index));
                    is_mispaired |= origins.is_empty() && !arrived.is_empty();
                    explained.extend(origins);
                } else if !origins.is_empty() {
                    descendants.push(((branch, index), origins));
                }
            }
        }
        // The text came out of an item that did not hold it, so code has reordered them and only the text can be trusted.
        if is_mispaired && run.node.pairs_by_position() {
            descendants.clear();
            is_paired = false;
        }
        // When one item is split into many and some of them hold the text, the others are about something else.
        descendants.retain(|(_, origins)| origins.iter().any(|origin| !explained.contains(origin)));
        let passed: Vec<(usize, usize)> =
            holders.iter().copied().chain(descendants.iter().map(|(place, _)| *place)).collect();
        explained.extend(descendants.into_iter().flat_map(|(_, origins)| origins));
        let vanished = arrived
            .iter()
            .any(|(source, index)| !explained.contains(&(source.node.clone(), source.run, source.output, *index)));

        if !arrived.is_empty() && run.has_failed() && run.outputs().is_empty() {
            fates.insert(self.failure_fate(case, run, &arrived));
        } else if !arrived.is_empty() && run.stored.status == "waiting" {
            fates.insert(format!("waiting at {name}"));
        } else if vanished && run.node.loop_output().is_none() && (is_paired || holders.is_empty()) {
            fates.insert(if is_paired {
                format!("dropped at {name}")
            } else {
                format!("reached {name}, which does not record where its items go")
            });
        }
        if let Some(cause) = (!arrived.is_empty() && fates.len() <= MOST_FATES && reached.insert(name))
            .then(|| failed_child(case, run.node))
            .flatten()
        {
            fates.extend(self.fate_in_child(&cause));
        }
        for (branch, index) in passed {
            if let Some(error) = run
                .output(branch)
                .get(index)
                .and_then(|item| swallowed_error(run, branch, item))
                .filter(|_| fates.len() <= MOST_FATES)
            {
                fates.insert(format!(
                    "failed at {name}, which went on: {}",
                    Fault::read(error, reader.redactor, None).headline()
                ));
            }
            marked.entry((name, run.index, branch)).or_default().insert(index);
        }
        holders
    }

    /// The failure of a sub-workflow, if it failed on an item that holds the text.
    fn fate_in_child(&self, cause: &Cause) -> Option<String> {
        let root = cause.root();
        self.place_in(root.json?)?;
        Some(format!(
            "failed at {} in sub-execution {}: {}",
            root.node_name()?,
            root.reader.meta().id,
            root.fault.headline()
        ))
    }

    fn failure_fate<'a>(&self, case: &'a Case, run: NodeRun<'a>, arrived: &[(&n8n_model::Source, usize)]) -> String {
        let (name, cause) = (run.node.name, Cause::of_run(case, run));
        if let Some(fate) = self.fate_in_child(&cause).filter(|_| cause.chain.len() > 1) {
            return fate;
        }
        let site = &cause.surface;

        match site.item {
            Some((_, failing)) if arrived.iter().any(|(_, index)| *index == failing) => {
                format!("failed at {name}: {}", cause.root().fault.headline())
            }
            Some((_, failing)) => {
                let was_handled =
                    site.later_items_sent().is_some() || arrived.iter().any(|(_, index)| *index < failing);
                format!(
                    "stopped at {name}, which failed on another item {}",
                    if was_handled { "but may have acted on this one" } else { "before this one" }
                )
            }
            None if cause.chain.len() > 1 && cause.root().json.is_some() => {
                format!("stopped at {name}, whose sub-workflow failed on an item without the text")
            }
            None => format!("was in the input of {name} when it failed: {}", cause.root().fault.headline()),
        }
    }
}

impl Trail<'_> {
    /// What became of the items, once all `runs` have been followed.
    pub(super) fn fate(mut self, reader: Reader, runs: &[NodeRun]) -> String {
        self.fates.extend(ends(reader, runs, &self.marked));
        let more =
            self.fates.len().checked_sub(MOST_FATES).filter(|more| *more > 0).map(|more| format!("…[+{more} more]"));
        let fate = self.fates.into_iter().take(MOST_FATES).chain(more).collect::<Vec<_>>().join("; ");
        if fate.is_empty() { "its trail ends inside the workflow".into() } else { fate }
    }
}

/// The fates of marked items that no later run took in.
fn ends<'a>(reader: Reader, runs: &[NodeRun<'a>], marked: &HashMap<Output, BTreeSet<usize>>) -> Vec<String> {
    let mut takers: HashMap<Output, Vec<NodeRun>> = HashMap::new();
    for run in runs.iter().filter(|run| !run.node.is_sub_node()) {
        let inputs =
            run.stored.sources.iter().flatten().map(|source| (source.node.as_str(), source.run, source.output));
        inputs.filter(|input| marked.contains_key(input)).for_each(|input| takers.entry(input).or_default().push(*run));
    }
    let stopped = failed_run(reader).map(|run| format!(", as {} failed", run.node.name)).unwrap_or_default();
    let has_marks = |node: crate::reader::NodeRuns, output: usize| {
        node.runs().any(|run| marked.contains_key(&(node.name, run.index, output)))
    };
    let fate = |run: &NodeRun, branch: usize| {
        let (node, name) = (run.node, run.node.name);
        match takers.get(&(name, run.index, branch)) {
            _ if node.is_sub_node() => None,
            _ if node.discard_output() == Some(branch) => Some(format!("dropped at {name}")),
            // A loop holds items back, and hands them out in a later run or not at all.
            Some(takers) => takers.iter().find_map(|taker| {
                let (looping, output) = (taker.node, taker.node.loop_output()?);
                match (
                    has_marks(looping, output),
                    looping.output_counts().first().is_some_and(|done| *done > 0) && output > 0,
                ) {
                    (false, _) => Some(format!("never handed out by the loop {}{stopped}", looping.name)),
                    (true, false) if reader.graph().loop_body(looping.definition?).contains(name) => {
                        Some(format!("went through the loop {} to {name}", looping.name))
                    }
                    _ => None,
                }
            }),
            None if node.is_end() => Some(format!("reached the end at {name}")),
            None => Some(match node.targets(branch).next() {
                Some(next) => format!("left {name} but never reached {next}{stopped}"),
                None => format!("left {name} by output {branch}, which leads nowhere"),
            }),
        }
    };
    // The passes of a loop mostly end alike, and working a fate out may look at all of them.
    let mut seen = HashSet::new();
    let is_new = |(run, branch): &(&NodeRun<'a>, usize)| {
        let takers = takers.get(&(run.node.name, run.index, *branch)).into_iter().flatten();
        seen.insert((run.node.name, *branch, takers.map(|taker| taker.node.name).collect::<Vec<_>>()))
    };
    let outputs = runs.iter().flat_map(|run| (0..run.stored.outputs.len()).map(move |branch| (run, branch)));
    outputs
        .filter(|(run, branch)| marked.contains_key(&(run.node.name, run.index, *branch)))
        .filter(is_new)
        .filter_map(|(run, branch)| fate(run, branch))
        .collect()
}
