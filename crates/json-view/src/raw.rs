//! Finds values in JSON text without building a tree.
//!
//! `serde_json` checks the text once. After that, stepping over a value needs only its brackets and quotes, can stop
//! early, and takes what a tree refuses: lone surrogates and nesting of any depth.

use std::borrow::Cow;
use std::ops::Range;

use serde::de::{Deserializer as _, Visitor};
use serde_json::value::RawValue;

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
        serde_json::Deserializer::from_str(self.0).deserialize_bytes(LossyText).ok().map(Cow::Owned)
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

struct LossyText;

impl Visitor<'_> for LossyText {
    type Value = String;

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("a string")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<String, E> {
        let mut text = String::with_capacity(bytes.len());
        for chunk in bytes.utf8_chunks() {
            text.push_str(chunk.valid());
            // A surrogate arrives as three invalid bytes, of which this is the first.
            if chunk.invalid().first() == Some(&0xED) {
                text.push(char::REPLACEMENT_CHARACTER);
            }
        }
        Ok(text)
    }
}

/// Walks JSON text from front to back, so that a nested document is indexed in one pass.
///
/// On text that is not JSON it still ends, and finds nothing of use.
#[derive(Debug, Clone)]
pub struct Cursor<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Cursor<'a> {
    /// A cursor before the value that `text` holds.
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0 }
    }

    /// The type of the next value.
    pub fn kind(&mut self) -> Kind {
        match self.peek() {
            Some(b'{') => Kind::Object,
            Some(b'[') => Kind::Array,
            Some(b'"') => Kind::String,
            Some(b't' | b'f') => Kind::Boolean,
            Some(b'n') | None => Kind::Null,
            Some(_) => Kind::Number,
        }
    }

    /// Calls `each` before every value of the next object, and gives the object's place. A value that `each` does not
    /// read is stepped over, as is anything that is not an object.
    pub fn object(&mut self, mut each: impl FnMut(Cow<'a, str>, &mut Self)) -> Range<usize> {
        self.container(b'{', |cursor| {
            let key = cursor.key();
            cursor.read_or_skip(|cursor| each(key, cursor));
        })
    }

    /// Like [`Cursor::object`], for the elements of an array.
    pub fn array(&mut self, mut each: impl FnMut(&mut Self)) -> Range<usize> {
        self.container(b'[', |cursor| cursor.read_or_skip(&mut each))
    }

    /// Reads the next value.
    pub fn value(&mut self) -> Raw<'a> {
        Raw::at(self.text, self.skip())
    }

    /// Steps over the next value and gives its place.
    pub fn skip(&mut self) -> Range<usize> {
        let first = self.peek();
        let (bytes, start) = (self.text.as_bytes(), self.at);
        self.at = match first {
            Some(b'"') => string_end(bytes, start + 1),
            Some(b'{' | b'[') => container_end(bytes, start + 1),
            _ => {
                let rest = bytes.get(start + 1..).unwrap_or_default();
                start + 1 + rest.iter().take_while(|byte| !matches!(byte, b',' | b']' | b'}' | ..=b' ')).count()
            }
        };
        start..self.at
    }

    fn container(&mut self, open: u8, mut member: impl FnMut(&mut Self)) -> Range<usize> {
        if !self.enter(open) {
            return self.skip();
        }
        let start = self.at - 1;
        while self.has_next() {
            member(self);
        }
        start..self.at
    }

    fn read_or_skip(&mut self, read: impl FnOnce(&mut Self)) {
        self.peek();
        let before = self.at;
        read(self);
        if self.at == before {
            self.skip();
        }
    }

    fn peek(&mut self) -> Option<u8> {
        loop {
            match self.text.as_bytes().get(self.at) {
                Some(..=b' ') => self.at += 1,
                other => return other.copied(),
            }
        }
    }

    fn enter(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    fn has_next(&mut self) -> bool {
        self.enter(b',');
        self.peek().is_some() && !self.enter(b'}') && !self.enter(b']')
    }

    fn key(&mut self) -> Cow<'a, str> {
        let key = self.value().text().unwrap_or_default();
        self.enter(b':');
        key
    }
}

fn string_end(bytes: &[u8], mut at: usize) -> usize {
    while let Some(quote) = next_quote(bytes, at) {
        at = quote + 1;
        let before = bytes.get(..quote).unwrap_or_default();
        if before.iter().rev().take_while(|byte| **byte == b'\\').count() % 2 == 0 {
            return at;
        }
        // A string with one escaped quote is often JSON or HTML, with thousands more.
        while bytes.get(at - 2..).and_then(<[u8]>::first_chunk).is_some_and(has_only_escaped_quotes) {
            at += BLOCK;
        }
    }
    bytes.len()
}

const BLOCK: usize = 32;

/// Whether each quote of a block follows exactly one backslash. It comes with the two bytes before it, and is looked
/// at without a branch, so that the compiler uses vector instructions.
fn has_only_escaped_quotes(block: &[u8; BLOCK + 2]) -> bool {
    let may_end = |[second, first, byte]: &[u8; 3]| (*byte == b'"') & ((*first != b'\\') | (*second == b'\\'));
    !block.array_windows().fold(false, |any, bytes| any | may_end(bytes))
}

/// Looks at eight bytes at a time. Quotes stand so close together that a vector search costs more to start than it saves.
fn next_quote(bytes: &[u8], at: usize) -> Option<usize> {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    let (words, rest) = bytes.get(at..)?.as_chunks();
    let in_words = words.iter().enumerate().find_map(|(index, word)| {
        let zero_at_quotes = u64::from_le_bytes(*word) ^ (ONES * u64::from(b'"'));
        let marks = zero_at_quotes.wrapping_sub(ONES) & !zero_at_quotes & (ONES << 7);
        (marks != 0).then(|| index * 8 + marks.trailing_zeros() as usize / 8)
    });
    Some(at + in_words.or_else(|| Some(words.len() * 8 + rest.iter().position(|byte| *byte == b'"')?))?)
}

fn container_end(bytes: &[u8], mut at: usize) -> usize {
    let mut depth = 1_usize;
    while let Some(byte) = bytes.get(at) {
        at += 1;
        match byte {
            b'"' => at = string_end(bytes, at),
            b'{' | b'[' => depth += 1,
            b'}' | b']' if depth == 1 => break,
            b'}' | b']' => depth -= 1,
            _ => {}
        }
    }
    at
}
