//! Finds values in JSON text without building a tree.
//!
//! `serde_json` checks the text once. After that, stepping over a value needs only its brackets and quotes, can stop
//! early, and takes what a tree refuses: lone surrogates and nesting of any depth.

use std::borrow::Cow;
use std::ops::Range;

use serde_json::value::RawValue;

use crate::Cursor;
use crate::strings::unescaped;

/// The type of a JSON value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum Kind {
    Null,
    Boolean,
    Number,
    String,
    Array,
    Object,
}

/// The text of one JSON value. Nothing in it is redacted: what is shown goes through [`View`](crate::View).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Raw<'a>(&'a str);

impl Default for Raw<'_> {
    fn default() -> Self {
        Self("null")
    }
}

impl<'a> Raw<'a> {
    /// Checks that `text` is one JSON value.
    pub fn parse(text: &'a str) -> serde_json::Result<Self> {
        serde_json::from_str::<&RawValue>(text).map(Self::from)
    }

    /// The value that [`Cursor::skip`] found at `span` of `document`.
    pub fn at(document: &'a str, span: Range<usize>) -> Self {
        document.get(span).filter(|text| !text.is_empty()).map(Self).unwrap_or_default()
    }

    /// The value as it was written.
    pub fn json(self) -> &'a str {
        self.0
    }

    /// The value's type.
    pub fn kind(self) -> Kind {
        Cursor::new(self.0).kind()
    }

    /// An object's keys and values in their order; nothing for any other type.
    pub fn entries(self) -> impl Iterator<Item = (Cow<'a, str>, Raw<'a>)> {
        let mut cursor = Cursor::new(self.0);
        let is_object = cursor.enter(b'{');
        std::iter::from_fn(move || (is_object && cursor.has_next()).then(|| (cursor.key(), cursor.value()))).fuse()
    }

    /// An array's elements; nothing for any other type.
    pub fn elements(self) -> impl Iterator<Item = Raw<'a>> {
        let mut cursor = Cursor::new(self.0);
        let is_array = cursor.enter(b'[');
        std::iter::from_fn(move || (is_array && cursor.has_next()).then(|| cursor.value())).fuse()
    }

    /// The value under `key`, or null.
    pub fn get(self, key: &str) -> Raw<'a> {
        self.entries().find(|(name, _)| name == key).map(|(_, value)| value).unwrap_or_default()
    }

    /// A string's text. Half of a surrogate pair becomes U+FFFD.
    pub fn text(self) -> Option<Cow<'a, str>> {
        let inner = self.0.strip_prefix('"')?.strip_suffix('"')?;
        if !inner.contains('\\') {
            return Some(Cow::Borrowed(inner));
        }
        unescaped(inner).map(Cow::Owned)
    }

    /// A string's text, or a number or boolean as it was written.
    pub fn scalar(self) -> Option<Cow<'a, str>> {
        match self.kind() {
            Kind::Number | Kind::Boolean => Some(Cow::Borrowed(self.0)),
            _ => self.text(),
        }
    }

    /// The scalar under `key` as text; empty if there is none.
    pub fn field_text(self, key: &str) -> String {
        self.get(key).scalar().unwrap_or_default().into_owned()
    }

    /// A number, if it is one of type `T`.
    pub fn number<T: std::str::FromStr>(self) -> Option<T> {
        // Some tools write every whole number with a point.
        self.0.strip_suffix(".0").unwrap_or(self.0).parse().ok()
    }

    /// Whether this is `true`.
    pub fn is_true(self) -> bool {
        self.0 == "true"
    }

    /// Whether this is null, which also stands for a value that is absent.
    pub fn is_null(self) -> bool {
        self.0 == "null"
    }
}

impl<'a> From<&'a RawValue> for Raw<'a> {
    fn from(value: &'a RawValue) -> Self {
        Self(value.get())
    }
}
