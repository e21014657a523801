//! Where in a large document the rules could find a secret, so that they need not read the rest.

use std::collections::HashMap;
use std::ops::Range;

use super::Secrecy;
use super::fragments::{self, Fragment};
use super::text::urls;

/// How far from a name such as `key` its value may stand.
const NEARBY: usize = 300;
const REMEMBERED_WORDS: usize = 10_000;

/// The places in a JSON document at which something marks a secret, or may. A token that is known by its shape alone
/// is not among them: its copies have that shape too.
#[derive(Debug, Clone, Default)]
pub struct Hints(Vec<u32>);

impl Hints {
    /// Searches `document`, which has less than 4 GB.
    pub fn find(document: &str) -> Self {
        let (mut places, mut from) = (Vec::new(), 0);
        let mut known_words: HashMap<&str, Secrecy> = HashMap::new();
        while let Some((place, fragment)) = fragments::next(document.as_bytes(), from..document.len()) {
            from = place.end;
            let is_hint = match fragment {
                Fragment::Name => {
                    // After an escape such as `\n`, a word seems to start a letter early.
                    let word = fragments::word_around(document, place.clone()).and_then(|word| {
                        let is_escaped = document.get(..word.start)?.ends_with('\\') && word.start < place.start;
                        document.get(word.start + usize::from(is_escaped)..word.end)
                    });
                    if known_words.len() > REMEMBERED_WORDS {
                        known_words.clear();
                    }
                    match word.map(|word| *known_words.entry(word).or_insert_with(|| secrecy_of_word(word))) {
                        None | Some(Secrecy::None) => false,
                        Some(Secrecy::IfToken) => may_have_value_nearby(document, place.clone()),
                        Some(_) => true,
                    }
                }
                Fragment::Url => place.len() > "://".len() || urls::holds_secret(document, place.start),
                Fragment::ForeignName | Fragment::Sign => true,
            };
            places.extend(u32::try_from(place.start).ok().filter(|_| is_hint));
        }
        Self(places)
    }

    /// Whether there is one within `place`.
    pub fn any_in(&self, place: Range<usize>) -> bool {
        let first = self.0.partition_point(|hint| (*hint as usize) < place.start);
        self.0.get(first).is_some_and(|hint| (*hint as usize) < place.end)
    }

    /// How many bytes of memory they take.
    pub fn memory(&self) -> usize {
        size_of_val(self.0.as_slice())
    }
}

/// The most that `word` could say as the whole of a name or as a part of one.
fn secrecy_of_word(word: &str) -> Secrecy {
    let starts_a_name =
        ["recovery", "backup", "scratch", "seed", "bearer", "createhmac", "securestring", "convertto-securestring"];
    if starts_a_name.iter().any(|start| word.eq_ignore_ascii_case(start)) {
        Secrecy::Text
    } else {
        Secrecy::of_key(word).max(Secrecy::of_query_key(word).min(Secrecy::IfToken))
    }
}

/// `key` alone is in a great many items. It can mark a secret only after a word such as "API", or beside a long word.
fn may_have_value_nearby(document: &str, name: Range<usize>) -> bool {
    let bytes = document.as_bytes();
    let is_bare_key = bytes.get(..name.start).is_some_and(|before| before.ends_with(b"\""));
    let nearby = bytes.get(name.start.saturating_sub(NEARBY)..bytes.len().min(name.end + NEARBY)).unwrap_or_default();
    let is_token = |word: &[u8]| word.len() >= 16 && str::from_utf8(word).is_ok_and(super::looks_like_token);
    !is_bare_key || nearby.split(|byte| matches!(byte, b'"' | b' ' | b'\\')).any(is_token)
}
