//! What the parts of one diagnosis share: the case, and what has been worked out about its nodes.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use n8n_model::{NodeRuns, Reader};

use super::children;
use super::values::{Uses, all_words};
use crate::Case;
use crate::case::Gap;

/// How many steps back one diagnosis takes, over all its values. A workflow with more faults gets no clearer by more.
const MOST_STEPS: usize = 2000;

pub(crate) struct Inquiry<'a> {
    pub(super) case: &'a Case,
    /// By execution and node.
    uses: RefCell<HashMap<(&'a str, &'a str), Rc<Uses>>>,
    /// By execution, how often each word stands in its nodes' names and parameters.
    words: RefCell<HashMap<&'a str, HashMap<String, usize>>>,
    steps: Cell<usize>,
    /// The executions that it would have liked to see.
    gaps: RefCell<Vec<Gap>>,
}

impl<'a> Inquiry<'a> {
    pub(crate) fn new(case: &'a Case) -> Self {
        Self {
            case,
            uses: RefCell::default(),
            words: RefCell::default(),
            steps: Cell::new(0),
            gaps: RefCell::default(),
        }
    }

    /// What `node` reads of items.
    pub(super) fn uses(&self, node: NodeRuns<'a>) -> Rc<Uses> {
        let key = (node.reader.meta().id.as_str(), node.name);
        self.uses.borrow_mut().entry(key).or_insert_with(|| Rc::new(Uses::of(node))).clone()
    }

    /// How often the workflow of `reader` has `word`, which is in small letters.
    pub(super) fn mentions(&self, reader: Reader<'a>, word: &str) -> usize {
        let count_all = || {
            let mut counts = HashMap::new();
            for node in reader.graph().nodes() {
                let text = reader.view(node.parameters).flat_text() + " " + node.name.as_str();
                all_words(&text).into_iter().for_each(|word| *counts.entry(word).or_default() += 1);
            }
            counts
        };
        self.words.borrow_mut().entry(&reader.meta().id).or_insert_with(count_all).get(word).copied().unwrap_or(0)
    }

    /// Counts one more step back, and says whether that is within [`MOST_STEPS`].
    pub(super) fn may_step(&self) -> bool {
        self.steps.replace(self.steps.get() + 1) < MOST_STEPS
    }

    /// Starts that count again, so that the value which a run failed on is always followed.
    pub(super) fn follow_anew(&self) {
        self.steps.set(0);
    }

    /// A caller or a sub-execution, if the case has it.
    pub(super) fn execution(&self, id: &str) -> Option<Reader<'a>> {
        if id == self.case.reader().meta().id {
            return Some(self.case.reader());
        }
        self.noting(children::execution(self.case, id))
    }

    /// What was `found`, or else `None` with a note of what is lacking.
    pub(super) fn noting<T>(&self, found: Result<T, Gap>) -> Option<T> {
        found.map_err(|gap| self.gaps.borrow_mut().push(gap)).ok()
    }

    pub(super) fn into_gaps(self) -> Vec<Gap> {
        self.gaps.into_inner()
    }
}
