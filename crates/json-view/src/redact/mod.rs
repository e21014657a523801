//! Decides what is a secret: by the key above it, by the text around it, or because it was seen as one elsewhere.

mod collect;
mod fragments;
mod hints;
mod keys;
mod languages;
mod literals;
mod siblings;
mod text;
mod values;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

pub use self::hints::Hints;
pub(crate) use self::keys::Secrecy;
pub use self::keys::names_secret;
use self::literals::LiteralFinder;
pub use self::literals::{Literals, URL_COMPONENT};
pub(crate) use self::siblings::{Context, Siblings};
pub use self::values::looks_like_token;
use crate::{Excerpt, Raw, View};

/// What stands in place of a secret.
pub const REDACTED: &str = "[redacted]";

/// The rules that find secrets, plus the literals known to be secret in some documents. Clones share those.
#[derive(Debug, Clone, Default)]
pub struct Redactor {
    off: bool,
    finders: Vec<Arc<LiteralFinder>>,
}

impl Redactor {
    /// A redactor that also hides `literals` wherever they stand.
    pub fn new(literals: Literals) -> Self {
        Self { off: false, finders: Vec::from_iter(LiteralFinder::of(literals).map(Arc::new)) }
    }

    /// A redactor that hides nothing.
    pub const fn off() -> Self {
        Self { off: true, finders: Vec::new() }
    }

    /// Whether it hides nothing.
    pub fn is_off(&self) -> bool {
        self.off
    }

    /// A redactor that hides what either does.
    #[must_use]
    pub fn joined(&self, other: &Redactor) -> Self {
        let mut joined = self.clone();
        for finder in other.finders.iter().filter(|_| !self.off) {
            if !joined.finders.iter().any(|own| Arc::ptr_eq(own, finder) || own == finder) {
                joined.finders.push(finder.clone());
            }
        }
        joined
    }

    /// About how many bytes of memory its literals take.
    pub fn memory(&self) -> usize {
        self.finders.iter().map(|finder| finder.memory()).sum()
    }

    /// The view of `raw` through this redactor.
    pub fn view<'a>(&'a self, raw: Raw<'a>) -> View<'a> {
        View { raw, redactor: self, context: Context::default() }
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
        if self.off {
            return Vec::new();
        }
        let mut spans: Vec<_> = text::find(text, secrecy).into_iter().map(|found| found.place).collect();
        self.finders.iter().for_each(|finder| finder.find(text, &mut spans));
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
        self.finders.iter().for_each(|finder| finder.find(&key, &mut spans));
        replaced(key, &merged(spans))
    }

    pub(crate) fn hides_number(&self, digits: &str, secrecy: Secrecy) -> bool {
        !self.off && (secrecy.covers_number(digits) || self.finders.iter().any(|finder| finder.contains(digits)))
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
