//! A node made a bad value of several others. This finds the one that was bad already, if there is one.

use super::step::Reading;
use crate::diagnosis::values::{Flaw, Relation, Sort, Value, near_fields};

/// The one of `readings` whose flaw explains that of `value`, which was made of them.
pub(super) fn flawed_ingredient<'r, 'a>(value: &Value, readings: &'r [Reading<'a>]) -> Option<&'r Reading<'a>> {
    /// Judging a value compares it with many others.
    const MOST_JUDGED: usize = 20;
    let own = Flaw::of(value);
    // The usual sort of each field is that of its first value, so that one of another sort is judged early.
    let first_sort = |reading: &Reading| {
        readings.iter().find(|first| first.used.read == reading.used.read).map(|first| Sort::of(first.value.view))
    };
    let mut order: Vec<&Reading> = readings.iter().collect();
    order.sort_by_cached_key(|reading| {
        let sort = Sort::of(reading.value.view);
        !sort.is_void() && first_sort(reading) == Some(sort)
    });
    let weighed = order.into_iter().take(MOST_JUDGED).filter_map(|reading| Some((weight(own, reading)?, reading)));
    weighed.rev().max_by_key(|(weight, _)| *weight).map(|(_, reading)| reading)
}

/// How well a flaw of what `reading` got explains `own`, the flaw of what was made of it. `None` if it does not.
fn weight(own: Option<Flaw>, reading: &Reading) -> Option<u8> {
    let flaw = Flaw::of(&reading.value)?;
    let is_misnamed = flaw.sort == Sort::Absent
        && !flaw.is_partial()
        && near_fields(&reading.value).first().is_some_and(|near| near.relation < Relation::Related);
    let is_provided_for = flaw.sort.is_void() && reading.used.read.is_guarded;
    // A fault of some items does not explain one of all, nor the other way round.
    let fits = own.is_none_or(|own| own.of == 1 || own.is_partial() == flaw.is_partial());
    match flaw.sort {
        _ if is_misnamed => Some(4),
        _ if !fits => None,
        Sort::Garbled => Some(3),
        _ if flaw.is_misfit() => Some(3),
        _ if is_provided_for => own.map(|_| 1),
        Sort::Absent | Sort::Null | Sort::Empty => Some(2),
        Sort::Padded if own.is_some_and(|own| own.sort == Sort::Padded) => Some(2),
        _ => own.map(|_| 1),
    }
}
