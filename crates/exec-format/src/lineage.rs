//! Where items stand in an execution, and which was made from which.

use std::collections::{HashSet, VecDeque};

use json_view::Call;
use n8n_model::{Item, ItemAddress, NodeRun, NodeRuns};

use crate::calls;

/// How many items are compared to recognise an origin by its values.
const MOST_CANDIDATES: usize = 5000;
/// How many items a search among an item's ancestors looks at.
const MOST_ANCESTORS: usize = 100;

/// An item on an output.
#[derive(Clone, Copy)]
pub(crate) struct Place<'a> {
    pub(crate) run: NodeRun<'a>,
    pub(crate) branch: usize,
    pub(crate) index: usize,
    pub(crate) item: Item<'a>,
}

impl<'a> Place<'a> {
    pub(crate) fn at(run: NodeRun<'a>, branch: usize, index: usize) -> Option<Self> {
        run.output(branch).get(index).map(|item| Self { run, branch, index, item })
    }

    /// Every item on one output of `node`, over all its runs.
    pub(crate) fn all_on(node: NodeRuns<'a>, branch: usize) -> impl Iterator<Item = Self> + Clone {
        let of_run = move |run: NodeRun<'a>| {
            run.output(branch).items().enumerate().map(move |(index, item)| Self { run, branch, index, item })
        };
        node.runs().flat_map(of_run)
    }

    pub(crate) fn node(self) -> NodeRuns<'a> {
        self.run.node
    }

    pub(crate) fn is_same(self, other: Place) -> bool {
        self.run.is_same(other.run) && (self.branch, self.index) == (other.branch, other.index)
    }

    /// The items that it was made from, directly or not, the nearest first. It is the first of them itself.
    pub(crate) fn ancestors(self) -> impl Iterator<Item = Self> {
        let mut pending = VecDeque::from([self]);
        let next = move || {
            let place = pending.pop_front()?;
            pending.extend(place.origins().into_iter().take(MOST_ANCESTORS));
            Some(place)
        };
        std::iter::from_fn(next).take(MOST_ANCESTORS)
    }

    /// The one item of the node `name` that it comes from, which is what n8n means by `.item`.
    pub(crate) fn ancestor_in(self, name: &str) -> Option<Self> {
        let (mut pending, mut found) = (vec![self], None::<Self>);
        for _ in 0..MOST_ANCESTORS {
            let Some(place) = pending.pop() else { return found };
            if place.node().name != name {
                pending.extend(place.origins());
            } else if !found.get_or_insert(place).is_same(place) {
                return None;
            }
        }
        None
    }

    pub(crate) fn origins(self) -> Vec<Self> {
        let place =
            |ItemAddress { source, index }| Self::at(self.run.node.reader.run_at(&source)?, source.output, index);
        self.run
            .origins(self.item)
            .into_iter()
            .filter_map(place)
            .filter(|origin| !origin.run.is_same(self.run))
            .collect()
    }

    /// The origins, the likeliest first, and whether the first was chosen by its values. Code may have reordered items
    /// that n8n pairs by position; and of many items made into one, the one that matters is the one most like `later`.
    pub(crate) fn likeliest_origins(self, later: Option<Item>) -> (Vec<Self>, bool) {
        let mut origins = self.origins();
        let (candidates, like): (Vec<Self>, Item) = match (origins.len(), self.run.source(0)) {
            (0 | 1, Some(source)) if self.run.node.config().is_some_and(|config| config.pairs_by_position()) => {
                let earlier = self.run.node.reader.run_at(source);
                ((0..MOST_CANDIDATES).map_while(|index| Self::at(earlier?, source.output, index)).collect(), self.item)
            }
            (3.., _) => (origins.iter().take(MOST_CANDIDATES).copied().collect(), later.unwrap_or(self.item)),
            _ => return (origins, false),
        };
        let wanted = values(like);
        let scores: Vec<usize> =
            candidates.iter().map(|candidate| values(candidate.item).intersection(&wanted).count()).collect();
        let top = scores
            .iter()
            .copied()
            .max()
            .filter(|top| *top > 0 && scores.iter().filter(|score| *score == top).count() == 1);
        let best = candidates.into_iter().zip(&scores).find(|(_, score)| Some(**score) == top).map(|(best, _)| best);
        let is_first =
            |best: &Self| origins.first().is_some_and(|first| first.index == best.index && first.run.is_same(best.run));
        let Some(best) = best.filter(|best| origins.len() > 1 || !is_first(best)) else { return (origins, false) };
        match origins.iter().position(|origin| origin.index == best.index && origin.run.is_same(best.run)) {
            Some(at) => origins.swap(0, at),
            None => origins = vec![best],
        }
        (origins, true)
    }

    pub(crate) fn aimed(self, call: Call) -> Call {
        let call = call.with("nodeName", self.run.node.name).with("runIndex", self.run.index_if_several());
        call.with("side", "output").with("branch", (self.branch > 0).then_some(self.branch))
    }

    pub(crate) fn trace_call(self) -> Call {
        self.aimed(calls::on_execution(self.run.node.reader, "trace_item")).with("itemIndex", self.index)
    }
}

/// The first values of an item.
pub(crate) fn values(item: Item) -> HashSet<String> {
    let mut values = HashSet::new();
    item.json().visit_leaves(&mut |_, leaf| {
        values.extend((leaf.size() < 200).then(|| leaf.flat_text().into_owned()));
        values.len() < 50
    });
    values
}

/// An item as a run got it.
#[derive(Clone, Copy)]
pub(crate) struct Input<'a> {
    pub(crate) run: NodeRun<'a>,
    /// Which of the run's inputs it came by.
    pub(crate) side: usize,
    /// The output that holds it.
    pub(crate) place: Place<'a>,
}

impl<'a> Input<'a> {
    pub(crate) fn at(run: NodeRun<'a>, side: usize, index: usize) -> Option<Self> {
        let source = run.source(side)?;
        Some(Self { run, side, place: Place::at(run.node.reader.run_at(source)?, source.output, index)? })
    }

    /// The items of one input of `run`.
    pub(crate) fn of_run(run: NodeRun<'a>, side: usize) -> impl Iterator<Item = Self> + Clone {
        let first = Self::at(run, side, 0).map(|first| first.place);
        let nth = move |index| Some(Self { run, side, place: Place::at(first?.run, first?.branch, index)? });
        (0..).map_while(nth)
    }

    /// The items of one input of `node`, over all its runs.
    pub(crate) fn of_node(node: NodeRuns<'a>, side: usize) -> impl Iterator<Item = Self> + Clone {
        node.runs().flat_map(move |run| Self::of_run(run, side))
    }

    /// Those that `node` worked on: with Execute Once, only the first of each run.
    pub(crate) fn handled_by(node: NodeRuns<'a>, side: usize) -> impl Iterator<Item = Self> + Clone {
        let most = if node.executes_once() { 1 } else { usize::MAX };
        node.runs().flat_map(move |run| Self::of_run(run, side).take(most))
    }
}
