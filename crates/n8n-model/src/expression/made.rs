//! Which code goes into each field that a program makes.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

/// The places of the values that a program gives to keys and to variables.
#[derive(Debug, Clone, Default)]
pub(super) struct Made {
    /// By key, in an object literal or an assignment.
    pub(super) keys: Vec<(String, Range<usize>)>,
    /// The keys that it assigns to, and so may add to its own input, each with where it first has done so.
    pub(super) assigned: BTreeMap<String, usize>,
    /// By the place where each variable is declared.
    pub(super) variables: BTreeMap<usize, Vec<Range<usize>>>,
    /// Where a variable is used, and where it is declared.
    pub(super) references: BTreeMap<usize, usize>,
}

impl Made {
    /// The code that makes `key`, and that which makes the variables in it.
    pub(super) fn places_behind(&self, key: &str) -> Vec<Range<usize>> {
        const MOST_PLACES: usize = 100;
        let own = self.keys.iter().filter(|(made, _)| made == key).map(|(_, place)| place.clone());
        let (mut places, mut followed, mut at) = (Vec::from_iter(own.take(MOST_PLACES)), HashSet::new(), 0);
        while let Some(place) = places.get(at).filter(|_| at < MOST_PLACES).cloned() {
            for (_, declared) in self.references.range(place).filter(|(_, declared)| followed.insert(**declared)) {
                places.extend(self.variables.get(declared).into_iter().flatten().cloned());
            }
            at += 1;
        }
        places
    }
}
