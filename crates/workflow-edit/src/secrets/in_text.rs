//! Works out which secret each `[redacted]` in a caller's text stands for.

use std::collections::HashMap;
use std::ops::Range;

use indexmap::IndexMap;
use json_view::{REDACTED, pattern};

use super::marks::{Pieces, any_mark, lead};

/// How much of a line on each side of a mark tells it from others.
const LINE_BYTES: usize = 400;

/// `new`, with the marks of `old` in place of each `[redacted]` whose secret is certain.
pub(super) fn with_marks(old: &str, new: &str) -> String {
    let (before, mut after) = (Pieces::of(old), Pieces::of(new));
    if before.parts == after.parts {
        return old.to_owned();
    }
    let old_groups = by_lead(&before);
    let mut found = Vec::new();
    for (lead, new_places) in by_lead(&after) {
        let Some(old_places) = old_groups.get(&lead) else { continue };
        let old_group = Group { pieces: &before, places: old_places };
        let marks = old_group.marks_for(&Group { pieces: &after, places: &new_places });
        found.extend(new_places.into_iter().zip(marks));
    }
    for (place, mark) in found {
        if let Some((slot, mark)) = after.marks.get_mut(place).filter(|slot| **slot == REDACTED).zip(mark) {
            *slot = mark;
        }
    }
    after.joined()
}

/// `text` with `with` in each of `places`, which are ranges of it as it is shown. A secret outside of them stays as it
/// is, and one inside can be kept by a `[redacted]` in `with`. `None` if a place ends inside a mark.
pub(crate) fn replaced(text: &str, places: impl Iterator<Item = Range<usize>>, with: &str) -> Option<String> {
    let (mut marks, mut extra) = (any_mark().find_iter(text).peekable(), 0);
    let mut real_offset = |offset: usize| {
        while let Some(mark) = marks.next_if(|mark| mark.start() - extra < offset) {
            if mark.start() - extra + REDACTED.len() > offset {
                return None;
            }
            extra += mark.len() - REDACTED.len();
        }
        Some(offset + extra)
    };
    let (mut result, mut from) = (String::new(), 0);
    for place in places {
        let (start, end) = (real_offset(place.start)?, real_offset(place.end)?);
        result.push_str(text.get(from..start)?);
        result.push_str(with);
        from = end;
    }
    result.push_str(text.get(from..)?);
    Some(if with.contains(REDACTED) { with_marks(text, &result) } else { result })
}

/// The places of the marks, by what stands before them.
fn by_lead(pieces: &Pieces) -> IndexMap<String, Vec<usize>> {
    let mut groups: IndexMap<String, Vec<usize>> = IndexMap::new();
    for (place, part) in pieces.parts.iter().take(pieces.marks.len()).enumerate() {
        groups.entry(lead(part)).or_default().push(place);
    }
    groups
}

/// The marks of one text that follow the same word.
struct Group<'p, 't> {
    pieces: &'p Pieces<'t>,
    places: &'p [usize],
}

impl<'t> Group<'_, 't> {
    /// For each place of `new`, the mark of this group that it stands for.
    fn marks_for(&self, new: &Group) -> Vec<Option<&'t str>> {
        let marks: Vec<&str> = self.places.iter().filter_map(|place| self.pieces.marks.get(*place).copied()).collect();
        let is_one_secret = marks.iter().all(|mark| Some(mark) == marks.first());
        // Labels cannot change places without a change between the first mark and the last.
        let is_untouched = self.places.len() == new.places.len() && self.between() == new.between();
        if is_untouched || (is_one_secret && new.places.len() <= marks.len()) {
            return marks.into_iter().map(Some).collect();
        }
        let (old_lines, new_lines) = (self.unique_lines(), new.unique_lines());
        let mark_of_line: HashMap<&String, &str> =
            old_lines.iter().zip(marks).filter_map(|(line, mark)| Some((line.as_ref()?, mark))).collect();
        new_lines.iter().map(|line| mark_of_line.get(line.as_ref()?).copied()).collect()
    }

    fn between(&self) -> Option<&[&'t str]> {
        self.pieces.parts.get(self.places.first()? + 1..=*self.places.last()?)
    }

    /// The words on each mark's line, if they tell it from the others and the line is whole in itself.
    fn unique_lines(&self) -> Vec<Option<String>> {
        let lines: Vec<Option<String>> = self.places.iter().map(|place| self.line(*place)).collect();
        let mut counts: HashMap<&String, usize> = HashMap::new();
        lines.iter().flatten().for_each(|line| *counts.entry(line).or_default() += 1);
        lines.iter().map(|line| line.clone().filter(|line| counts.get(line) == Some(&1))).collect()
    }

    fn line(&self, place: usize) -> Option<String> {
        let (parts, is_first, is_last) = (&self.pieces.parts, place == 0, place + 1 == self.pieces.marks.len());
        let (before, after) = (parts.get(place)?, parts.get(place + 1)?);
        // With a second mark on the line, its words could belong to either.
        let start = before.rsplit_once('\n').map(|(_, start)| start).or(is_first.then_some(before))?;
        let end = after.split_once('\n').map(|(end, _)| end).or(is_last.then_some(after))?;
        let line = format!("{start}{REDACTED}{end}");
        let is_whole = line.matches(['(', '[', '{']).count() == line.matches([')', ']', '}']).count();
        let words: Vec<&str> = pattern!(r"\w+").find_iter(&line).map(|word| word.as_str()).collect();
        (is_whole && start.len().max(end.len()) <= LINE_BYTES).then(|| words.join(" "))
    }
}
