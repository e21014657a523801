//! The marks that stand for secrets during an edit.
//!
//! An agent sees every secret as `[redacted]`. Inside an edit each has a mark of its own, which goes wherever its entry
//! goes. A mark holds a random part that is new for each document, so a caller cannot write one.

use std::borrow::Cow;

use indexmap::IndexSet;
use json_view::{REDACTED, Raw, Redactor, View, pattern};
use serde_json::Value;

/// What a mark stands for.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Secret {
    pub(super) text: String,
    pub(super) is_number: bool,
    /// The place of its node in the stored list.
    pub(super) node: usize,
    /// What stood before it, by [`lead`].
    pub(super) lead: String,
}

/// The marks of one document. Equal secrets in equal places share one.
pub(super) struct Marks<'d> {
    pub(super) nonce: &'d str,
    pub(super) redactor: &'d Redactor,
    pub(super) secrets: IndexSet<Secret>,
}

impl Marks<'_> {
    /// `stored` with a mark for each secret that `view`, its view, hides. `serde_json` has read it, so its depth is bounded.
    pub(super) fn marked(&mut self, stored: &Value, view: View, node: usize) -> Value {
        match stored {
            Value::Object(object) => {
                let mut marked = crate::Object::new();
                for ((key, stored), (shown_key, view)) in object.iter().zip(view.entries()) {
                    let key = if shown_key == *key { key.clone() } else { self.marked_key(key, node) };
                    marked.insert(key, self.marked(stored, view, node));
                }
                marked.into()
            }
            Value::Array(array) => {
                array.iter().zip(view.elements()).map(|(stored, view)| self.marked(stored, view, node)).collect()
            }
            Value::Number(number) if view.scalar().is_some_and(|shown| shown == REDACTED) => {
                self.mark(Secret { text: number.to_string(), is_number: true, node, lead: String::new() }).into()
            }
            Value::String(_) => self.marked_text(view, node).into(),
            other => other.clone(),
        }
    }

    /// The secret that `mark` stands for, if it is one of this document's.
    pub(super) fn secret(&self, mark: &str) -> Option<&Secret> {
        let number = mark.strip_prefix("[redacted:")?.strip_prefix(self.nonce)?.trim_matches([':', ']']);
        self.secrets.get_index(number.parse().ok()?)
    }

    fn marked_key(&mut self, key: &str, node: usize) -> String {
        let (json, redactor) = (Value::from(key).to_string(), self.redactor);
        self.marked_text(redactor.view(Raw::parse(&json).unwrap_or_default()), node)
    }

    fn marked_text(&mut self, view: View, node: usize) -> String {
        let mut marked = String::new();
        let mut add = |marked: &mut String, lead: String, text: &str| {
            marked.push_str(&self.mark(Secret { text: text.to_owned(), is_number: false, node, lead }));
        };
        let mut before = String::new();
        for (piece, is_hidden) in view.stored_pieces() {
            if is_hidden {
                add(&mut marked, lead(&before), &piece);
                continue;
            }
            // Text that really says [redacted] stands for itself.
            for (at, part) in piece.split(REDACTED).enumerate() {
                if at > 0 {
                    add(&mut marked, lead(&before), REDACTED);
                }
                marked.push_str(part);
                before = part.to_owned();
            }
        }
        marked
    }

    fn mark(&mut self, secret: Secret) -> String {
        format!("[redacted:{}:{}]", self.nonce, self.secrets.insert_full(secret).0)
    }
}

/// Matches a mark, and `[redacted]` as a caller writes it.
pub(super) fn any_mark() -> &'static json_view::Regex {
    pattern!(r"\[redacted(?::[0-9a-f]{32}:[0-9]+)?\]")
}

/// `text` as an agent sees it.
pub(crate) fn shown(text: &str) -> Cow<'_, str> {
    any_mark().replace_all(text, REDACTED)
}

/// The last word of `before` with the signs after it, such as `token='`.
pub(super) fn lead(before: &str) -> String {
    let end = before.get(before.floor_char_boundary(before.len().saturating_sub(200))..).unwrap_or_default();
    let found = pattern!(r"[A-Za-z0-9_-]*[^A-Za-z0-9_]*$").find(end);
    found.map_or("", |found| found.as_str()).replace(char::is_whitespace, "")
}

/// A text, cut at its marks. There is one part more than there are marks.
pub(super) struct Pieces<'t> {
    pub(super) parts: Vec<&'t str>,
    pub(super) marks: Vec<&'t str>,
}

impl<'t> Pieces<'t> {
    pub(super) fn of(text: &'t str) -> Self {
        let marks = any_mark().find_iter(text).map(|mark| mark.as_str()).collect();
        Self { parts: any_mark().split(text).collect(), marks }
    }

    pub(super) fn joined(&self) -> String {
        let marks = self.marks.iter().copied().chain([""]);
        self.parts.iter().zip(marks).flat_map(|(part, mark)| [*part, mark]).collect()
    }
}
