//! What became of the marked items that no later run passed on.

use std::collections::{BTreeSet, HashMap, HashSet};

use n8n_model::{NodeRun, NodeRuns, Reader, Source};

/// One output of one run.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Output<'a> {
    node_name: &'a str,
    run: usize,
    branch: usize,
}

/// The indexes of the marked items on each output.
pub(super) type Marks<'a> = HashMap<Output<'a>, BTreeSet<usize>>;

impl<'a> Output<'a> {
    pub(super) fn of(run: NodeRun<'a>, branch: usize) -> Self {
        Self { node_name: run.node.name, run: run.index, branch }
    }
}

impl<'a> From<&'a Source> for Output<'a> {
    fn from(source: &'a Source) -> Self {
        Self { node_name: &source.node, run: source.run, branch: source.output }
    }
}

pub(super) fn ends<'a>(reader: Reader, runs: &[NodeRun<'a>], marks: &Marks<'a>) -> Vec<String> {
    let runs = || runs.iter().copied().filter(|run| !run.node.is_sub_node());
    let mut takers: HashMap<Output, Vec<NodeRuns>> = HashMap::new();
    for run in runs() {
        for input in run.stored.sources.iter().flatten().map(Output::from).filter(|input| marks.contains_key(input)) {
            takers.entry(input).or_default().push(run.node);
        }
    }
    let stopped = reader.failed_run().map(|run| format!(", as {} failed", run.node.name)).unwrap_or_default();
    let (mut fates, mut seen) = (Vec::new(), HashSet::new());
    for run in runs() {
        for branch in (0..run.stored.outputs.len()).filter(|branch| marks.contains_key(&Output::of(run, *branch))) {
            let (node, name) = (run.node, run.node.name);
            let takers = takers.get(&Output::of(run, branch)).map_or(&[][..], Vec::as_slice);
            // The passes of a loop mostly end alike, and working a fate out may look at all of them.
            if !seen.insert((name, branch, Vec::from_iter(takers.iter().map(|taker| taker.name)))) {
                continue;
            }
            if node.discard_output() == Some(branch) {
                fates.push(format!("dropped at {name}"));
            } else if !takers.is_empty() {
                fates.extend(takers.iter().find_map(|taker| fate_in_loop(name, *taker, marks, &stopped)));
            } else if node.is_end() {
                fates.push(format!("reached the end at {name}"));
            } else if let Some(next) = node.targets(branch).next() {
                fates.push(format!("left {name} but never reached {next}{stopped}"));
            } else {
                fates.push(format!("left {name} by output {branch}, which leads nowhere"));
            }
        }
    }
    fates
}

/// A loop holds items back, and hands them out in a later run or not at all. `giver` gave them to `taker`.
fn fate_in_loop(giver: &str, taker: NodeRuns, marks: &Marks, stopped: &str) -> Option<String> {
    let output = taker.loop_output()?;
    if !taker.runs().any(|run| marks.contains_key(&Output::of(run, output))) {
        return Some(format!("never handed out by the loop {}{stopped}", taker.name));
    }
    let has_finished = output > 0 && taker.output_counts().first().is_some_and(|done| *done > 0);
    let is_inside = !has_finished && taker.reader.graph().loop_body(taker.definition?).contains(giver);
    is_inside.then(|| format!("went through the loop {} to {giver}", taker.name))
}
