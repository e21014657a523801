//! Writes an excerpt as JSON at a chosen size. What is left out is marked `…[+N]`, and its place is noted.

use std::borrow::Cow;
use std::fmt::Write;

use serde_json::value::RawValue;

use crate::pointer::pointer_to;
use crate::{Budget, Excerpt, Kind, Position};

/// How much of a value is shown.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limits {
    /// Characters of each string.
    pub chars: usize,
    /// Elements of each array.
    pub elements: usize,
    /// Keys of each object.
    pub keys: usize,
    /// Levels of nesting.
    pub depth: usize,
    /// Once this much is written, nothing more is opened.
    pub bytes: usize,
}

impl Limits {
    /// From generous to meagre.
    pub const LADDER: [Limits; 7] = [
        Self::new(1500, 20, 100, 12),
        Self::new(500, 8, 60, 8),
        Self::new(200, 4, 40, 6),
        Self::new(100, 3, 25, 4),
        Self::new(60, 2, 16, 3),
        Self::new(40, 1, 10, 2),
        Self::new(24, 1, 5, 1),
    ];

    /// Next to nothing: a container is only named.
    pub const FOLDED: Limits = Self::new(16, 0, 0, 0);

    /// Limits by their first four fields.
    pub const fn new(chars: usize, elements: usize, keys: usize, depth: usize) -> Self {
        Self { chars, elements, keys, depth, bytes: 40_000 }
    }

    /// Everything, if it is no more than `bytes`. Depth stays below what JSON parsers refuse.
    pub const fn whole(bytes: usize) -> Self {
        Self { chars: bytes, elements: usize::MAX, keys: usize::MAX, depth: 48, bytes }
    }
}

/// JSON that is redacted and may be shortened. Key order and numbers are as they were stored.
#[derive(Debug, Clone)]
pub struct Shown {
    json: Box<RawValue>,
    /// The first few places where something was left out.
    cuts: Vec<Position>,
}

/// With more cuts than this, one call for the whole value is cheaper than a call for each.
const CUTS_WORTH_LISTING: usize = 2;

impl Shown {
    /// The JSON text.
    pub fn json(&self) -> &str {
        self.json.get()
    }

    /// Whether nothing was left out.
    pub fn is_whole(&self) -> bool {
        self.cuts.is_empty()
    }

    /// Where to read what was left out, given that the value itself is at `pointer`.
    pub fn rest(&self, pointer: &str) -> Vec<Position> {
        if self.cuts.len() > CUTS_WORTH_LISTING {
            return vec![Position::of(pointer)];
        }
        self.cuts.iter().map(|cut| Position { path: format!("{pointer}{}", cut.path), ..cut.clone() }).collect()
    }

    pub(crate) fn from_json(json: String) -> Self {
        Self { json: RawValue::from_string(json).unwrap_or_default(), cuts: Vec::new() }
    }
}

impl serde::Serialize for Shown {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.json.serialize(serializer)
    }
}

impl Excerpt<'_> {
    /// The value within `limits`.
    pub fn show(&self, limits: Limits) -> Shown {
        let mut writer = Writer { limits, json: String::new(), cuts: Vec::new() };
        writer.value(self, &Path::Top, limits.depth);
        Shown { cuts: writer.cuts, ..Shown::from_json(writer.json) }
    }

    /// Whether [`Excerpt::show`] with `limits` gets as far as the value below `keys`.
    pub fn shows(&self, keys: &[String], limits: Limits) -> bool {
        let mut value = self.clone();
        for key in keys {
            let child = if value.kind() == Kind::Object {
                value.entries().take(limits.keys).find(|(other, _)| other == key).map(|(_, child)| child)
            } else {
                key.parse().ok().and_then(|index| value.elements().take(limits.elements).nth(index))
            };
            let Some(child) = child else { return false };
            value = child;
        }
        keys.len() <= limits.depth
    }

    /// The most of the value that costs no more than `tokens`, and what it costs.
    pub fn show_within(&self, tokens: usize) -> (Shown, usize) {
        let budget = Budget::new(tokens);
        let bytes = tokens.saturating_mul(4);
        let priced = |limits: Limits| {
            let shown = self.show(Limits { bytes, ..limits });
            let cost = if shown.json().len() > bytes { usize::MAX } else { budget.cost(shown.json()) };
            (shown, cost)
        };
        let mut levels = std::iter::once(Limits::whole(bytes)).chain(Limits::LADDER).map(priced);
        levels.find(|(_, cost)| *cost <= tokens).unwrap_or_else(|| {
            let folded = self.show(Limits::FOLDED);
            let cost = budget.cost(folded.json());
            (folded, cost)
        })
    }
}

/// `text`, or its head and tail around a mark if it has more than `chars` characters.
pub fn clip(text: &str, chars: usize) -> Cow<'_, str> {
    // A mark is about as long as this, so cutting less would save nothing.
    const MARK: usize = 16;
    let total = if text.len() <= chars.saturating_add(MARK) { 0 } else { text.chars().count() };
    if total <= chars.saturating_add(MARK) {
        return Cow::Borrowed(text);
    }
    let head: String = text.chars().take(chars - chars / 4).collect();
    let tail_start = text.char_indices().rev().take(chars / 4).last().map_or(text.len(), |(at, _)| at);
    Cow::Owned(format!("{head}…[+{} chars]…{}", total - chars, text.get(tail_start..).unwrap_or_default()))
}

/// The bytes `start..end` of `text`, widened to whole characters, with `…` at each end that was cut.
pub fn part_of(text: &str, start: usize, end: usize) -> String {
    let (start, end) = (text.floor_char_boundary(start), text.ceil_char_boundary(end));
    let dots = |is_cut: bool| if is_cut { "…" } else { "" };
    format!("{}{}{}", dots(start > 0), text.get(start..end).unwrap_or_default(), dots(end < text.len()))
}

/// The way to a value, turned into a pointer only where something is cut.
enum Path<'p> {
    Top,
    Child(&'p Path<'p>, Option<&'p str>, usize),
}

impl Path<'_> {
    fn pointer(&self) -> String {
        match self {
            Self::Top => String::new(),
            Self::Child(parent, key, position) => pointer_to(&parent.pointer(), *key, *position),
        }
    }
}

struct Writer {
    limits: Limits,
    json: String,
    cuts: Vec<Position>,
}

impl Writer {
    fn value(&mut self, value: &Excerpt, path: &Path, depth: usize) {
        match value.kind() {
            Kind::Object | Kind::Array => self.container(value, path, depth),
            // Many parsers refuse a number that no float can hold, so that is shown as text.
            Kind::Number if value.scalar().len() <= 400 && value.scalar().parse().is_ok_and(f64::is_finite) => {
                self.json.push_str(value.scalar())
            }
            Kind::String | Kind::Number => {
                let text = clip(value.scalar(), self.limits.chars);
                if matches!(text, Cow::Owned(_)) {
                    self.cut(path, 0);
                }
                self.json.push_str(&quoted(&text));
            }
            Kind::Null | Kind::Boolean => self.json.push_str(value.scalar()),
        }
    }

    fn container(&mut self, value: &Excerpt, path: &Path, depth: usize) {
        let is_object = value.kind() == Kind::Object;
        let (open, close, unit, most) =
            if is_object { ('{', '}', "keys", self.limits.keys) } else { ('[', ']', "items", self.limits.elements) };
        self.json.push(open);
        for position in 0.. {
            let Some((key, child)) = value.child(position) else { break };
            if position > 0 {
                self.json.push(',');
            }
            if depth == 0 || position >= most || self.json.len() > self.limits.bytes {
                let label = if is_object { "\"…\":" } else { "" };
                let _ = write!(self.json, "{label}\"…[+{} {unit}]\"", value.child_count() - position);
                self.cut(path, position);
                break;
            }
            if let Some(key) = &key {
                self.json.push_str(&shown_key(key));
            }
            self.value(&child, &Path::Child(path, key.as_deref(), position), depth - 1);
        }
        self.json.push(close);
    }

    fn cut(&mut self, path: &Path, offset: usize) {
        if self.cuts.len() <= CUTS_WORTH_LISTING {
            self.cuts.push(Position { path: path.pointer(), offset, char_offset: 0 });
        }
    }
}

/// A key and its colon.
pub(crate) fn shown_key(key: &str) -> String {
    quoted(&clip(key, 200)) + ":"
}

pub(crate) fn quoted(text: &str) -> String {
    serde_json::to_string(text).unwrap_or_default()
}
