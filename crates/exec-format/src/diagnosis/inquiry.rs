//! What the parts of one diagnosis share: the case, and what has been worked out about its nodes.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use n8n_model::{NodeRuns, Reader};

use super::children;
use super::values::Uses;
use crate::Case;
use crate::case::Gap;

pub(crate) struct Inquiry<'a> {
    pub(super) case: &'a Case,
    /// By execution and node.
    uses: RefCell<HashMap<(&'a str, &'a str), Rc<Uses>>>,
    /// The executions that it would have liked to see.
    gaps: RefCell<Vec<Gap>>,
}

impl<'a> Inquiry<'a> {
    pub(crate) fn new(case: &'a Case) -> Self {
        Self { case, uses: RefCell::default(), gaps: RefCell::default() }
    }

    /// What `node` reads of items.
    pub(super) fn uses(&self, node: NodeRuns<'a>) -> Rc<Uses> {
        let key = (node.reader.meta().id.as_str(), node.name);
        self.uses.borrow_mut().entry(key).or_insert_with(|| Rc::new(Uses::of(node))).clone()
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
