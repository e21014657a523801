//! Collects the secrets of a document, so that they are also hidden where nothing marks them as secret.

use std::collections::BTreeSet;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::Redactor;
use super::keys::looks_random;
use crate::{Kind, Raw};

/// Shorter text occurs by chance, and hiding it would damage ordinary values.
const SHORTEST: usize = 8;
const LONGEST: usize = 8192;
/// How much of one value is read.
const BYTES_READ: usize = 1 << 20;
/// What JavaScript's `encodeURIComponent` escapes.
pub const URL_COMPONENT: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~')
    .remove(b'!')
    .remove(b'*')
    .remove(b'\'')
    .remove(b'(')
    .remove(b')');

/// Text that is known to be secret.
#[derive(Debug, Clone, Default)]
pub struct Literals(BTreeSet<String>);

impl Literals {
    pub(super) const NONE: Self = Self(BTreeSet::new());

    /// Adds the secrets of eight or more characters that the rules find in the first megabyte of `raw`.
    pub fn collect(&mut self, raw: Raw) {
        let rules = Redactor::default();
        let mut left = BYTES_READ;
        rules.view(raw).visit_leaves(&mut |_, leaf| {
            let stored = leaf.raw.json();
            if stored.len() > left {
                return true;
            }
            left -= stored.len();
            match leaf.kind() {
                Kind::Number if leaf.is_hidden_number() => self.add(stored),
                Kind::String if stored.len() >= SHORTEST => {
                    let text = leaf.raw.text().unwrap_or_default();
                    for span in rules.spans(&text, leaf.secrecy) {
                        self.add_with_parts(text.get(span).unwrap_or_default());
                    }
                }
                _ => {}
            }
            left > 64
        });
    }

    /// Adds one secret, along with the forms that it takes in a URL and in JSON.
    pub fn add(&mut self, secret: &str) {
        if secret.chars().count() < SHORTEST
            || secret.len() > LONGEST
            || secret.contains("**")
            || secret.contains("redacted")
        {
            return;
        }
        let quoted = serde_json::to_string(secret).unwrap_or_default();
        let forms = [
            secret.to_owned(),
            utf8_percent_encode(secret, URL_COMPONENT).to_string(),
            percent_decode_str(secret).decode_utf8_lossy().into_owned(),
            quoted.get(1..quoted.len().saturating_sub(1)).unwrap_or_default().to_owned(),
        ];
        self.0.extend(forms.into_iter().filter(|form| form.len() >= SHORTEST));
    }

    /// `Bearer abc` and `sid=abc; theme=dark` hold secrets that travel on their own.
    fn add_with_parts(&mut self, secret: &str) {
        let secret = secret.trim().trim_start_matches('=');
        self.add(secret);
        for word in secret.split([' ', ';', ',', '\n']) {
            let value = word.split_once(['=', ':']).map(|(_, value)| value).filter(|value| value.len() >= SHORTEST);
            let part = value.unwrap_or(word).trim_matches('"');
            let follows_scheme =
                secret.strip_suffix(word).is_some_and(|head| matches!(head, "Bearer " | "Basic " | "Token "));
            if follows_scheme || looks_random(part, SHORTEST) {
                self.add(part);
            }
        }
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.0.extend(other.0.iter().cloned());
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    pub(super) fn contains(&self, text: &str) -> bool {
        self.0.contains(text)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
