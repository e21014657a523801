//! Text that is known to be secret, and so is hidden also where nothing marks it as such.

use std::collections::HashSet;
use std::ops::Range;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::values::{is_plain_word, looks_random, looks_secret};

/// Shorter text occurs by chance, and hiding it would damage ordinary values.
const SHORTEST: usize = 6;
/// Below this length a literal is hidden only as a whole word, and an ordinary word not at all.
const TELLING: usize = 8;
const LONGEST: usize = 8192;
const LONGEST_PASSWORD: usize = 64;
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
pub struct Literals(HashSet<Box<str>>);

impl Literals {
    /// Adds one secret, along with the forms that it takes in a URL, in JSON and in HTML.
    pub fn add(&mut self, secret: &str) {
        let length = secret.chars().count();
        let is_too_short = length < SHORTEST || (length < TELLING && is_plain_word(secret));
        if is_too_short || secret.len() > LONGEST || secret.contains("**") || secret.contains("redacted") {
            return;
        }
        if !self.0.insert(secret.into())
            || secret.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
        {
            return;
        }
        let (quoted, in_url) =
            (serde_json::Value::from(secret).to_string(), utf8_percent_encode(secret, URL_COMPONENT).to_string());
        // Forms are escaped more strictly, and libraries differ on the star.
        let in_form = in_url.replace('!', "%21").replace('\'', "%27").replace('(', "%28").replace(')', "%29");
        let forms = [
            in_form.replace('*', "%2A").replace("%20", "+"),
            in_form.replace('*', "%2A"),
            in_form.replace('~', "%7E").replace("%20", "+"),
            in_url.replace("%20", "+"),
            in_url,
            // A whole URL keeps its own signs.
            secret.replace(' ', "%20"),
            percent_decode_str(secret).decode_utf8_lossy().into_owned(),
            quoted.get(1..quoted.len() - 1).unwrap_or_default().to_owned(),
            secret.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"),
        ];
        self.0.extend(forms.into_iter().filter(|form| form.len() >= SHORTEST).map(Box::from));
    }

    /// `Bearer abc` and `sid=abc; theme=dark` hold secrets that travel on their own.
    pub(super) fn add_with_parts(&mut self, secret: &str) {
        let secret = secret.trim().trim_start_matches('=');
        self.add(secret);
        for word in secret.split([' ', ';', ',', '\n']) {
            let value = word.split_once(['=', ':']).map(|(_, value)| value).filter(|value| value.len() >= TELLING);
            let part = value.unwrap_or(word).trim_matches('"');
            let follows_scheme =
                secret.strip_suffix(word).is_some_and(|head| matches!(head, "Bearer " | "Basic " | "Token "));
            if follows_scheme || looks_random(part, TELLING) {
                self.add(part);
            }
        }
        // Code that takes a URL apart cuts a password at these.
        if secret.len() <= LONGEST_PASSWORD && !secret.contains("://") {
            secret.split(['@', '#', '/']).filter(|part| looks_secret(part, TELLING)).for_each(|part| self.add(part));
        }
    }
}

/// Finds literals in text. An execution can have a secret in each of a hundred thousand items, and an automaton of them
/// would take thirty times their size, so they are only sorted.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct LiteralFinder {
    sorted: Vec<Box<str>>,
    /// Whether a literal starts with bytes of this hash.
    starts: Vec<bool>,
}

impl LiteralFinder {
    pub(super) fn of(Literals(literals): Literals) -> Option<Self> {
        if literals.is_empty() {
            return None;
        }
        let mut finder = Self {
            starts: vec![false; (literals.len() * 8).next_power_of_two().max(1024)],
            sorted: Vec::from_iter(literals),
        };
        finder.sorted.sort_unstable();
        let slots: Vec<usize> =
            finder.sorted.iter().filter_map(|literal| Some(finder.slot(literal.as_bytes().first_chunk()?))).collect();
        slots.into_iter().for_each(|slot| finder.starts.get_mut(slot).into_iter().for_each(|start| *start = true));
        Some(finder)
    }

    pub(super) fn memory(&self) -> usize {
        self.starts.len() + self.sorted.iter().map(|literal| literal.len() + 24).sum::<usize>()
    }

    pub(super) fn contains(&self, text: &str) -> bool {
        text.len() >= SHORTEST && self.sorted.binary_search_by(|literal| (**literal).cmp(text)).is_ok()
    }

    /// Adds the place of each literal in `text` to `spans`.
    pub(super) fn find(&self, text: &str, spans: &mut Vec<Range<usize>>) {
        if self.is_cut_short(text) {
            return spans.push(0..text.len());
        }
        let bytes = text.as_bytes();
        let is_in_word = |at: Option<usize>| at.and_then(|at| bytes.get(at)).is_some_and(u8::is_ascii_alphanumeric);
        for (at, start) in bytes.array_windows().enumerate() {
            if self.starts.get(self.slot(start)) != Some(&true) {
                continue;
            }
            let Some(length) = self.longest_start_of(bytes.get(at..).unwrap_or_default()) else { continue };
            if length >= TELLING || !(is_in_word(at.checked_sub(1)) || is_in_word(Some(at + length))) {
                match spans.last_mut().filter(|last| (last.start..=last.end).contains(&at)) {
                    Some(last) => last.end = last.end.max(at + length),
                    None => spans.push(at..at + length),
                }
            }
        }
    }

    /// Whether `text` is the first half or more of a literal, and ends inside a word of it. With less, a caller could
    /// guess a secret letter by letter.
    fn is_cut_short(&self, text: &str) -> bool {
        let may_start = |start| self.starts.get(self.slot(start)) == Some(&true);
        if !(TELLING..LONGEST_PASSWORD).contains(&text.len()) || !text.as_bytes().first_chunk().is_some_and(may_start) {
            return false;
        }
        let next = self.sorted.get(self.sorted.partition_point(|literal| **literal < *text));
        let rest = next.and_then(|literal| literal.strip_prefix(text)).unwrap_or_default();
        rest.len() <= text.len() && rest.starts_with(char::is_alphanumeric) && looks_secret(text, TELLING)
    }

    /// The length of the longest literal that `text` starts with.
    fn longest_start_of(&self, mut text: &[u8]) -> Option<usize> {
        while text.len() >= SHORTEST {
            let before = self.sorted.partition_point(|literal| literal.as_bytes() <= text).checked_sub(1)?;
            let literal = self.sorted.get(before)?.as_bytes();
            let shared = literal.iter().zip(text).take_while(|(a, b)| a == b).count();
            if shared == literal.len() {
                return Some(shared);
            }
            // Any shorter literal that fits is a start of this one too.
            text = text.get(..shared)?;
        }
        None
    }

    fn slot(&self, [a, b, c, d, e, f]: &[u8; SHORTEST]) -> usize {
        let hash = u64::from_le_bytes([*a, *b, *c, *d, *e, *f, 0, 0]).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        (hash >> 32) as usize & (self.starts.len() - 1)
    }
}
