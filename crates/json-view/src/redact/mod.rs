//! Decides what is a secret: by the key above it, by the text around it, or because it was seen as one elsewhere.

mod keys;
mod literals;
mod siblings;
mod text;

use std::borrow::Cow;
use std::ops::Range;

use aho_corasick::{AhoCorasick, MatchKind};

pub(crate) use keys::Secrecy;
pub use literals::{Literals, URL_COMPONENT};
pub(crate) use siblings::Siblings;

use crate::{Excerpt, Raw, View};

/// What stands in place of a secret.
pub const REDACTED: &str = "[redacted]";

/// The rules that find secrets, plus the literals known to be secret in one document.
#[derive(Debug, Clone, Default)]
pub struct Redactor {
    off: bool,
    literals: Literals,
    finder: Option<AhoCorasick>,
}

impl Redactor {
    /// A redactor that also hides `literals` wherever they stand.
    pub fn new(literals: Literals) -> Self {
        let build = || AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(literals.iter()).ok();
        let finder = (!literals.is_empty()).then(build).flatten();
        Self { off: false, literals, finder }
    }

    /// A redactor that hides nothing.
    pub const fn off() -> Self {
        Self { off: true, literals: Literals::NONE, finder: None }
    }

    /// A redactor that hides what either does.
    #[must_use]
    pub fn joined(&self, other: &Redactor) -> Self {
        if self.off || other.literals.iter().all(|literal| self.literals.contains(literal)) {
            return self.clone();
        }
        let mut literals = self.literals.clone();
        literals.merge(&other.literals);
        Self::new(literals)
    }

    /// About how many bytes of memory its literals take.
    pub fn memory(&self) -> usize {
        self.finder.as_ref().map_or(0, AhoCorasick::memory_usage) + self.literals.iter().map(str::len).sum::<usize>()
    }

    /// The view of `raw` through this redactor.
    pub fn view<'a>(&'a self, raw: Raw<'a>) -> View<'a> {
        View { raw, redactor: self, secrecy: Secrecy::None }
    }

    /// The same for JSON that was just written, ready to be shown.
    pub fn excerpt<'a>(&'a self, json: &'a str) -> Excerpt<'a> {
        self.view(Raw::parse(json).unwrap_or_default()).into()
    }

    /// `text` with its secrets replaced.
    pub fn text<'t>(&self, text: &'t str) -> Cow<'t, str> {
        self.hide(Cow::Borrowed(text), Secrecy::None)
    }

    /// Where the secrets in `text` are, in order and without overlap.
    pub(crate) fn spans(&self, text: &str, secrecy: Secrecy) -> Vec<Range<usize>> {
        let mut spans = Vec::new();
        if !self.off {
            text::find(text, secrecy, &mut spans);
            self.find_literals(text, &mut spans);
        }
        merged(spans)
    }

    pub(crate) fn hide<'t>(&self, text: Cow<'t, str>, secrecy: Secrecy) -> Cow<'t, str> {
        let spans = self.spans(&text, secrecy);
        replaced(text, &spans)
    }

    pub(crate) fn hide_in_key<'t>(&self, key: Cow<'t, str>) -> Cow<'t, str> {
        // Keys are many and short, and a secret that rules can recognise is not.
        if key.len() >= 20 {
            return self.hide(key, Secrecy::None);
        }
        let mut spans = Vec::new();
        self.find_literals(&key, &mut spans);
        replaced(key, &spans)
    }

    pub(crate) fn hides_number(&self, digits: &str, secrecy: Secrecy) -> bool {
        !self.off && (secrecy.covers_number(digits) || self.literals.contains(digits))
    }

    fn find_literals(&self, text: &str, spans: &mut Vec<Range<usize>>) {
        if let Some(finder) = self.finder.as_ref().filter(|finder| text.len() >= finder.min_pattern_len()) {
            spans.extend(finder.find_iter(text).map(|found| found.range()));
        }
    }
}

fn merged(mut spans: Vec<Range<usize>>) -> Vec<Range<usize>> {
    spans.retain(|span| !span.is_empty());
    spans.sort_by_key(|span| span.start);
    spans.dedup_by(|next, kept| {
        let touches = next.start <= kept.end;
        if touches {
            kept.end = kept.end.max(next.end);
        }
        touches
    });
    spans
}

fn replaced<'t>(text: Cow<'t, str>, spans: &[Range<usize>]) -> Cow<'t, str> {
    if spans.is_empty() {
        return text;
    }
    let (mut shown, mut from) = (String::with_capacity(text.len()), 0);
    for span in spans {
        shown.extend([text.get(from..span.start).unwrap_or_default(), REDACTED]);
        from = span.end;
    }
    shown.push_str(text.get(from..).unwrap_or_default());
    Cow::Owned(shown)
}
