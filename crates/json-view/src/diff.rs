//! The differences between two views.

use std::collections::HashMap;

use crate::{Excerpt, Kind, View, child_pointer, part_of};

/// One place where two values differ.
#[derive(Debug, Clone)]
pub struct Change<'a> {
    /// The JSON Pointer to it.
    pub path: String,
    /// What was there, unless it was added.
    pub before: Option<View<'a>>,
    /// What is there, unless it was removed.
    pub after: Option<View<'a>>,
}

impl<'a> Change<'a> {
    /// `{"from", "to"}`, without the side that is absent. Of a secret it says only that it changed.
    pub fn excerpt(&self) -> Excerpt<'a> {
        if self.is_secret() {
            return Excerpt::text("a secret changed");
        }
        if let Some((before, after)) = self.before.and_then(View::text).zip(self.after.and_then(View::text)) {
            let [from, to] = changed_parts(&before, &after).map(Excerpt::text);
            return Excerpt::object([("from", from), ("to", to)]);
        }
        Excerpt::fields([("from", self.before.map(Excerpt::from)), ("to", self.after.map(Excerpt::from))])
    }

    /// Whether the two differ only in a secret, and so look alike.
    pub fn is_secret(&self) -> bool {
        self.before.zip(self.after).is_some_and(|(before, after)| {
            before.scalar().is_some() && before.scalar() == after.scalar() && before.kind() == after.kind()
        })
    }
}

/// Two texts without the long start and end that they share.
fn changed_parts(before: &str, after: &str) -> [String; 2] {
    const CONTEXT: usize = 30;
    let start = before.bytes().zip(after.bytes()).take_while(|(old, new)| old == new).count();
    let end = before
        .bytes()
        .skip(start)
        .rev()
        .zip(after.bytes().skip(start).rev())
        .take_while(|(old, new)| old == new)
        .count();
    let worth_cutting = |shared: usize| if shared > CONTEXT * 3 { shared - CONTEXT } else { 0 };
    [before, after].map(|text| part_of(text, worth_cutting(start), text.len() - worth_cutting(end)))
}

/// Every place where `after` differs from `before`. Key order and white space are no difference. Objects are compared
/// key by key, arrays of one length element by element, and anything below 32 levels as a whole.
pub fn diff<'a>(before: View<'a>, after: View<'a>) -> Vec<Change<'a>> {
    let mut changes = Vec::new();
    compare("", Some(before), Some(after), 32, &mut changes);
    changes
}

fn compare<'a>(
    path: &str,
    before: Option<View<'a>>,
    after: Option<View<'a>>,
    depth: usize,
    changes: &mut Vec<Change<'a>>,
) {
    let mut child = |key: &str, old, new| compare(&child_pointer(path, key), old, new, depth - 1, changes);
    match before.zip(after).map(|(old, new)| (old, new, old.kind(), new.kind())) {
        Some((old, new, ..)) if old.is_same(new) => {}
        Some((old, new, Kind::String, Kind::String)) if old.raw.text() == new.raw.text() => {}
        Some((old, new, Kind::Object, Kind::Object)) if depth > 0 => {
            let mut unmatched: HashMap<_, _> = new.entries().collect();
            old.entries().for_each(|(key, value)| child(&key, Some(value), unmatched.remove(&key)));
            new.entries()
                .filter(|(key, _)| unmatched.contains_key(key))
                .for_each(|(key, value)| child(&key, None, Some(value)));
        }
        Some((old, new, Kind::Array, Kind::Array)) if depth > 0 && old.child_count() == new.child_count() => {
            for (position, (old, new)) in old.elements().zip(new.elements()).enumerate() {
                child(&position.to_string(), Some(old), Some(new));
            }
        }
        _ => changes.push(Change { path: path.to_owned(), before, after }),
    }
}
