//! JSON Pointers (RFC 6901), with one addition: `~#3` is an object's entry at position 3, for a key that cannot be
//! written out because it is huge or holds a secret.

use std::borrow::Cow;

const POSITION: &str = "~#";

/// The pointer to `key` inside the value at `parent`.
pub fn child_pointer(parent: &str, key: &str) -> String {
    format!("{parent}/{}", key.replace('~', "~0").replace('/', "~1"))
}

/// A pointer's keys, unescaped. The leading slash may be left out.
pub fn pointer_tokens(pointer: &str) -> impl Iterator<Item = Cow<'_, str>> {
    let tokens = pointer.strip_prefix('/').unwrap_or(pointer).split('/').filter(move |_| !pointer.is_empty());
    tokens.map(|token| {
        if token.contains('~') { Cow::Owned(token.replace("~1", "/").replace("~0", "~")) } else { Cow::Borrowed(token) }
    })
}

/// The pointer to a child: by its key where that is practical, else by its position.
pub(crate) fn pointer_to(parent: &str, key: Option<&str>, position: usize) -> String {
    match key {
        None => format!("{parent}/{position}"),
        Some(key) if key.is_empty() || key.len() > 120 || key.contains(crate::REDACTED) || key.contains('\u{FFFD}') => {
            format!("{parent}/{POSITION}{position}")
        }
        Some(key) => child_pointer(parent, key),
    }
}

pub(crate) fn position_in(token: &str) -> Option<usize> {
    token.strip_prefix(POSITION)?.parse().ok()
}
