//! Gathers the runs of a stand-in's pieces into one run of the node that they stand for.

use std::collections::HashMap;

use json_view::View;
use n8n_model::{Item, NodeRun, Pair, Reader, Source};

use super::RunKeys;
use crate::Plan;
use crate::copy::Job;
use crate::requests::{How, Request};

/// One run of a node of the workflow.
pub(super) struct Folded<'f> {
    pub(super) owner: &'f str,
    /// Which of its owner's runs it is.
    pub(super) index: usize,
    /// The run of its first piece, which got its input.
    pub(super) first: NodeRun<'f>,
    job: Job,
    pub(super) ask: Option<NodeRun<'f>>,
    pick: Option<NodeRun<'f>>,
    /// The runs of its last piece, which gave its outputs.
    pub(super) last: Vec<NodeRun<'f>>,
}

/// The runs of a copy, folded.
pub(super) struct Folding<'f> {
    pub(super) plan: &'f Plan,
    pub(super) reader: Reader<'f>,
    pub(super) runs: Vec<Folded<'f>>,
    /// For each run of a piece, its place in `runs` and its index among its owner's runs.
    places: HashMap<(&'f str, usize), (usize, usize)>,
}

impl<'f> Folding<'f> {
    pub(super) fn new(plan: &'f Plan, reader: Reader<'f>) -> Self {
        let (mut runs, mut places) = (Vec::<Folded>::new(), HashMap::new());
        let mut counts: HashMap<&str, usize> = HashMap::new();
        let mut all = reader.runs();
        all.sort_by_key(|run| run.stored.execution_index);
        for run in all {
            let Some(piece) = plan.pieces.get(run.node.name) else { continue };
            let place = if piece.is_first {
                let count = counts.entry(&piece.owner).or_default();
                let [ask, pick] = [&piece.ask, &piece.pick].map(|name| reader.node(name.as_ref()?)?.run(run.index));
                runs.push(Folded {
                    owner: &piece.owner,
                    index: *count,
                    first: run,
                    job: piece.job,
                    ask,
                    pick,
                    last: Vec::new(),
                });
                *count += 1;
                Some((runs.len() - 1, *count - 1))
            } else {
                run.source(0).and_then(|source| places.get(&(source.node.as_str(), source.run)).copied())
            };
            let Some((place, folded)) = place.and_then(|place| Some((place, runs.get_mut(place.0)?))) else { continue };
            places.insert((run.node.name, run.index), place);
            folded.last.extend((run.node.name == piece.owner).then_some(run));
        }
        Self { plan, reader, runs, places }
    }

    /// `source` as an output of a node of the workflow. The gate before a trigger is none.
    pub(super) fn source(&self, source: &Source) -> Option<Source> {
        let (_, run) = self.places.get(&(source.node.as_str(), source.run))?;
        Some(Source { run: *run, ..source.clone() })
    }

    /// The input items of `folded` that `item`, an output of its piece's `run`, was made from.
    pub(super) fn pairs(&self, folded: &Folded, mut run: NodeRun<'f>, mut item: Item<'f>) -> Vec<Pair> {
        while !run.is_same(folded.first) {
            let index = item.pairs().first().map_or(0, |pair| pair.item);
            let before = run.source(0).and_then(|source| Some((self.reader.run_at(source)?, source.output)));
            let Some(earlier) = before.and_then(|(run, output)| Some((run, run.output(output).get(index)?))) else {
                return Vec::new();
            };
            (run, item) = earlier;
        }
        let moved = |pair: Pair| Pair { source: pair.source.and_then(|source| self.source(&source)), ..pair };
        item.pairs().into_iter().map(moved).collect()
    }

    /// What `folded` asked for, item by item, and how it was answered.
    pub(super) fn requests(&self, folded: &Folded) -> Vec<Request> {
        let Some(ask) = folded.ask else { return Vec::new() };
        let found: Vec<View> = folded.picked().into_iter().flat_map(|picked| picked.get("found").elements()).collect();
        let request = |(item_index, asked): (usize, Item)| {
            let picked = found.get(item_index);
            let from = picked.and_then(|picked| picked.at("/from/0").number().zip(picked.at("/from/1").number()));
            let how = match folded.job {
                Job::Acts => How::Live,
                Job::Runs => How::Passed,
                _ => How::named(&picked.and_then(|picked| picked.get("how").text()).unwrap_or_default()),
            };
            let (text, error) = (asked.json().get("request").text(), asked.json().get("error").text());
            let text = text.map_or_else(|| serde_json::json!({"error": error}).to_string(), String::from);
            Request { run_index: folded.index, item_index, text, error: error.map(String::from), how, from }
        };
        ask.output(0).items().enumerate().map(request).collect()
    }
}

impl<'f> Folded<'f> {
    /// The error with which its owner itself ended the execution, as JSON.
    pub(super) fn own_error(&self) -> Option<String> {
        let (run, reader) = (self.first, self.first.node.reader);
        let has_ended_it =
            matches!(self.job, Job::Runs | Job::Acts) && reader.failed_run().is_some_and(|failed| failed.is_same(run));
        let error = reader.stored.raw(run.stored.error.or(reader.stored.error).filter(|_| has_ended_it)?).json();
        let [own, owner] = [run.node.name, self.owner].map(|name| serde_json::Value::from(name).to_string());
        Some(error.replace(&own, &owner))
    }

    pub(super) fn acts(&self) -> bool {
        self.job == Job::Acts
    }

    pub(super) fn is_own_run(&self) -> bool {
        matches!(self.job, Job::Runs | Job::Acts)
    }

    pub(super) fn keys(&self) -> Option<RunKeys> {
        let of = |keys: View| Some([keys.get("request").text()?.into_owned(), keys.get("input").text()?.into_owned()]);
        let picked = self.picked()?;
        Some(RunKeys {
            items: picked.get("found").elements().filter_map(of).collect(),
            joint: of(picked.get("jointKeys")),
        })
    }

    fn picked(&self) -> Option<View<'f>> {
        Some(self.pick?.output(0).get(0)?.json())
    }
}
