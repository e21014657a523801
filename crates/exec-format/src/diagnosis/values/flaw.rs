//! What can be seen to be wrong with a value, alone or beside the same field of other items.

use std::collections::HashMap;

use json_view::{Kind, Raw, View, pattern};

use super::Value;

/// Only a text of this size is looked at as a whole: a longer one is a document, which may say anything.
const LONGEST_TEXT: usize = 20_000;

/// The sorts of value that a node or a service tells apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Sort {
    Absent,
    Null,
    Empty,
    /// Text that holds what a failed conversion leaves.
    Garbled,
    /// One word or number with white space around it.
    Padded,
    Number,
    NumberAsText,
    Date,
    Url,
    JsonText,
    Email,
    Text,
    Boolean,
    List,
    Object,
}

impl Sort {
    pub(crate) fn of(value: Option<View>) -> Self {
        let Some(value) = value else { return Self::Absent };
        match (value.kind(), value.size()) {
            (Kind::String | Kind::Array | Kind::Object, 2) => Self::Empty,
            (Kind::String, LONGEST_TEXT..) => Self::Text,
            (Kind::String, _) => Self::of_text(&value.text().unwrap_or_default()),
            (Kind::Number, _) => Self::Number,
            (Kind::Boolean, _) => Self::Boolean,
            (Kind::Array, _) => Self::List,
            (Kind::Object, _) => Self::Object,
            (Kind::Null, _) => Self::Null,
        }
    }

    fn of_text(text: &str) -> Self {
        let is_word = |text: &str| !text.contains(char::is_whitespace);
        match text.trim() {
            "" => Self::Empty,
            _ if Self::garble_in(text).is_some() => Self::Garbled,
            word if word.len() < text.len() && is_word(word) => Self::Padded,
            text if text.parse::<f64>().is_ok_and(f64::is_finite) => Self::NumberAsText,
            text if pattern!("^[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4}").is_match(text) => Self::Date,
            text if text.starts_with("http") && text.contains("://") => Self::Url,
            text if text.starts_with(['{', '[']) && Raw::parse(text).is_ok() => Self::JsonText,
            text if text.contains('@') && is_word(text) => Self::Email,
            _ => Self::Text,
        }
    }

    /// What a failed conversion has left in `text`.
    pub(crate) fn garble_in(text: &str) -> Option<&str> {
        Some(Self::garble().find(text)?.as_str())
    }

    pub(crate) fn garble() -> &'static regex::Regex {
        pattern!(
            r"(?x-u) \[object\x20Object\] | \b(?:undefined|NaN)\b | Invalid\x20Date(?:Time)? | \{\{\x20*\$
              # A time in seconds that was read as milliseconds, or none at all, perhaps with some days added.
              | \b1970-0[1-4]-[0-3][0-9] | 1969-12-31
              # Minutes in place of the month.
              | \b20[0-9]{2}-(?:1[3-9]|[2-5][0-9])-(?:[0-2][0-9]|3[01])(?:T|\b)
              # Amounts that were joined as texts, where they should have been added to 0.
              | \b0[0-9]+\.[0-9]{3,}\.[0-9]{2}"
        )
    }

    /// What `garble`, which [`Sort::garble_in`] gave, is. `None` where it says that itself.
    pub(crate) fn garble_in_words(garble: &str) -> Option<&'static str> {
        match garble.get(..2)? {
            "19" => Some("a date at the start of Unix time"),
            "20" => Some("a date whose month does not exist"),
            _ => garble.starts_with('0').then_some("numbers that were joined as texts and not added"),
        }
    }

    /// Whether it is no value at all.
    pub(crate) fn is_void(self) -> bool {
        matches!(self, Self::Absent | Self::Null | Self::Empty)
    }

    pub(crate) fn in_words(self) -> &'static str {
        match self {
            Self::Absent => "missing",
            Self::Null => "null",
            Self::Empty => "empty",
            Self::Garbled => "garbled text",
            Self::Padded => "text with a stray space",
            Self::Number => "a number",
            Self::NumberAsText => "a plain number in a text",
            Self::Date => "a date",
            Self::Url => "a URL",
            Self::JsonText => "JSON text",
            Self::Email => "an e-mail address",
            Self::Text => "other text",
            Self::Boolean => "a boolean",
            Self::List => "a list",
            Self::Object => "an object",
        }
    }
}

/// What is wrong with a value, and how many items share that.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Flaw {
    pub(crate) sort: Sort,
    /// The sort that most items have, if that is another.
    pub(crate) usual: Option<Sort>,
    pub(crate) affected: usize,
    /// How many were compared.
    pub(crate) of: usize,
}

impl Flaw {
    pub(crate) fn of(value: &Value) -> Option<Self> {
        let sort = Sort::of(value.view);
        let mut counts: HashMap<Sort, usize> = HashMap::new();
        let mut has_itself = false;
        for peer in value.peers() {
            has_itself |= peer.place.is_same(value.place) && peer.path == value.path;
            *counts.entry(Sort::of(peer.view)).or_default() += 1;
        }
        *counts.entry(sort).or_default() += usize::from(!has_itself);
        let of = counts.values().sum();
        // Items without a value say nothing about what a value should be like.
        counts.retain(|other, _| *other == sort || !other.is_void());
        let (affected, filled) = (counts.remove(&sort).unwrap_or(1), counts.values().sum::<usize>());
        // Of two, the odd one is the one that is less like a value of some kind.
        let outweighs = |(other, count): &(Sort, usize)| {
            count * 3 >= (affected + filled) * 2 || (affected + filled == 2 && sort.is_vaguer_than(*other))
        };
        let usual = counts.into_iter().find(outweighs).map(|(usual, _)| usual).filter(|_| !value.is_of_any_sort());
        let is_flawed = sort.is_void() || matches!(sort, Sort::Garbled | Sort::Padded) || usual.is_some();
        is_flawed.then_some(Self { sort, usual, affected, of })
    }

    /// Whether some items are free of it.
    pub(crate) fn is_partial(self) -> bool {
        self.affected < self.of
    }

    /// Whether the value is of a sort that cannot stand in for the usual one. Free text may look like anything.
    pub(crate) fn is_misfit(self) -> bool {
        let is_container = |sort| matches!(sort, Sort::List | Sort::Object);
        self.usual.filter(|_| !self.sort.is_void()).is_some_and(|usual| {
            is_container(usual) != is_container(self.sort)
                || (self.sort == Sort::Text && matches!(usual, Sort::Number | Sort::Date | Sort::Email | Sort::Boolean))
        })
    }
}

impl Sort {
    fn is_vaguer_than(self, other: Self) -> bool {
        let rank = |sort| match sort {
            Self::Object => 0,
            Self::Text => 1,
            _ => 2,
        };
        rank(self) < rank(other)
    }
}
