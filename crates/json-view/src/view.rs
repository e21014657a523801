//! Raw JSON with every secret replaced before it can be selected, searched, sliced or compared.

use std::borrow::Cow;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use crate::redact::{Context, Siblings};
use crate::{Kind, REDACTED, Raw, Redactor};

/// A JSON value as it may be shown. It remembers what the keys above it say about it, so a value is as hidden when
/// asked for directly as inside its parent. An absent value reads as null.
#[derive(Debug, Clone, Copy)]
pub struct View<'a> {
    pub(crate) raw: Raw<'a>,
    pub(crate) redactor: &'a Redactor,
    pub(crate) context: Context,
}

impl<'a> View<'a> {
    /// The stored value's type. A hidden number is still a number here, though it is written as text.
    pub fn kind(self) -> Kind {
        self.raw.kind()
    }

    /// Whether the value is null or absent.
    pub fn is_null(self) -> bool {
        self.raw.is_null()
    }

    /// Whether the value is `true`.
    pub fn is_true(self) -> bool {
        self.raw.is_true()
    }

    /// The view, unless it is null or absent.
    pub fn present(self) -> Option<Self> {
        (!self.is_null()).then_some(self)
    }

    /// The size of the stored value in bytes.
    pub fn size(self) -> usize {
        self.raw.json().len()
    }

    /// Whether both are stored alike, byte for byte.
    pub fn is_same(self, other: View) -> bool {
        self.raw == other.raw
    }

    /// A number that is the same for values which are stored alike. It is for comparing many, and is never shown.
    pub fn fingerprint(self) -> u64 {
        BuildHasherDefault::<DefaultHasher>::default().hash_one(self.raw.json())
    }

    /// A string's text.
    pub fn text(self) -> Option<Cow<'a, str>> {
        self.raw.text().map(|text| self.redactor.hide(text, self.context.secrecy))
    }

    /// A string's text, or a number or boolean as it was written.
    pub fn scalar(self) -> Option<Cow<'a, str>> {
        match self.kind() {
            Kind::Number if self.is_hidden_number() => Some(Cow::Borrowed(REDACTED)),
            Kind::Number | Kind::Boolean => self.raw.scalar(),
            _ => self.text(),
        }
    }

    /// A number, if it is one of type `T` and no secret.
    pub fn number<T: std::str::FromStr>(self) -> Option<T> {
        self.raw.number().filter(|_| !self.is_hidden_number())
    }

    /// A string as stored, cut into pieces, each with whether it is hidden. This is for putting secrets back into text
    /// that was edited in its redacted form: the hidden pieces must never be shown.
    pub fn stored_pieces(self) -> Vec<(String, bool)> {
        let text = self.raw.text().unwrap_or_default();
        let (mut pieces, mut from) = (Vec::new(), 0);
        let piece =
            |range: std::ops::Range<usize>, is_hidden| (text.get(range).unwrap_or_default().to_owned(), is_hidden);
        for span in self.redactor.spans(&text, self.context.secrecy) {
            pieces.extend([piece(from..span.start, false), piece(span.clone(), true)]);
            from = span.end;
        }
        pieces.push(piece(from..text.len(), false));
        pieces
    }

    /// An object's keys and values in their order.
    pub fn entries(self) -> impl Iterator<Item = (Cow<'a, str>, View<'a>)> {
        let mut siblings = Siblings::of(self);
        self.raw.entries().map(move |(key, raw)| {
            let context = siblings.of_entry(&key, raw);
            (self.redactor.hide_in_key(key), Self { raw, context, ..self })
        })
    }

    /// An object's values, for a walk that shows no key.
    pub(crate) fn children(self) -> impl Iterator<Item = View<'a>> {
        let mut siblings = Siblings::of(self);
        self.raw.entries().map(move |(key, raw)| Self { raw, context: siblings.of_entry(&key, raw), ..self })
    }

    /// An object's keys in their order.
    pub fn keys(self) -> impl Iterator<Item = Cow<'a, str>> {
        self.raw.entries().map(move |(key, _)| self.redactor.hide_in_key(key))
    }

    /// An array's elements.
    pub fn elements(self) -> impl Iterator<Item = View<'a>> {
        let mut siblings = Siblings::of(self);
        self.raw.elements().map(move |raw| Self { raw, context: siblings.of_element(raw), ..self })
    }

    /// The value under `key`, if the object has that key.
    pub fn field(self, key: &str) -> Option<View<'a>> {
        let (key, raw) = self.raw.entries().find(|(name, _)| name == key)?;
        // Answering for a key that holds a secret would confirm a guess at it.
        let is_visible = matches!(self.redactor.hide_in_key(Cow::Borrowed(&key)), Cow::Borrowed(_));
        is_visible.then(|| Self { raw, context: Siblings::of(self).of_entry(&key, raw), ..self })
    }

    /// The value under `key`, or null.
    pub fn get(self, key: &str) -> View<'a> {
        self.field(key).unwrap_or(Self { raw: Raw::default(), ..self })
    }

    /// The value at the end of `keys`, each a key or an index, if there is one.
    pub fn descend<K: AsRef<str>>(self, keys: impl IntoIterator<Item = K>) -> Option<View<'a>> {
        keys.into_iter().try_fold(self, |view, key| match view.kind() {
            Kind::Array => view.elements().nth(key.as_ref().parse().ok()?),
            _ => view.field(key.as_ref()),
        })
    }

    /// The value at a JSON Pointer, or null.
    pub fn at(self, pointer: &str) -> View<'a> {
        self.descend(crate::pointer_tokens(pointer)).unwrap_or(Self { raw: Raw::default(), ..self })
    }

    /// How many keys or elements the value has.
    pub fn child_count(self) -> usize {
        self.raw.entries().count() + self.raw.elements().count()
    }

    /// Calls `visit` with the pointer to each string, number and boolean and the value there, until it answers `false`.
    /// Below 64 levels a whole subtree counts as one value, whose [`View::flat_text`] is its JSON.
    pub fn visit_leaves(self, visit: &mut impl FnMut(&str, View<'a>) -> bool) -> bool {
        self.visit_below(&mut String::new(), 64, visit)
    }

    /// [`View::scalar`], or else the value's JSON with whatever looks like a secret in text replaced.
    pub fn flat_text(self) -> Cow<'a, str> {
        self.scalar().unwrap_or_else(|| self.redactor.hide(Cow::Borrowed(self.raw.json()), self.context.secrecy))
    }

    /// Whether the stored text passes `test`. A quick way to rule a value out; a match must be confirmed on the view.
    pub fn may_match(self, test: &regex::Regex) -> bool {
        test.is_match(self.raw.json())
    }

    /// The same for a plain text.
    pub fn may_contain(self, text: &str) -> bool {
        self.raw.json().contains(text)
    }

    fn visit_below(self, path: &mut String, depth: usize, visit: &mut impl FnMut(&str, View<'a>) -> bool) -> bool {
        let length = path.len();
        let mut child = |path: &mut String, key: &str, view: View<'a>| {
            path.push_str(&crate::child_pointer("", key));
            let go_on = view.visit_below(path, depth - 1, visit);
            path.truncate(length);
            go_on
        };
        match self.kind() {
            Kind::Null => true,
            Kind::Object if depth > 0 => self.entries().all(|(key, view)| child(path, &key, view)),
            Kind::Array if depth > 0 => {
                self.elements().zip(0..).all(|(view, n): (_, usize)| child(path, &n.to_string(), view))
            }
            _ => visit(path, self),
        }
    }

    pub(crate) fn is_hidden_number(self) -> bool {
        self.redactor.hides_number(self.raw.json(), self.context.secrecy)
    }
}
