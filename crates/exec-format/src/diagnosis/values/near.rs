//! The fields that an item has in place of one that it lacks.

use json_view::{Kind, View, pattern};
use n8n_model::expression::FILES;

use super::Value;

const MOST_KEYS: usize = 500;
/// How many levels down a field is looked for.
const DEEPEST: usize = 4;

/// How a field that exists stands to one that does not, the closest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Relation {
    /// `lineItems` for `line_items`.
    Restyled,
    /// `email` for `emial`.
    Misspelt,
    /// `body.orders` for `orders`.
    Moved,
    /// `leads.0.email` for `email`.
    InList,
    /// `work_email` for `email`. That may well be another thing.
    Related,
}

pub(crate) struct Near {
    pub(crate) relation: Relation,
    pub(crate) path: Vec<String>,
}

impl Near {
    pub(crate) fn key(&self) -> &str {
        self.path.last().map_or("", String::as_str)
    }
}

/// The fields of the item that may have been meant by `absent`, the closest first.
pub(crate) fn near_fields(absent: &Value) -> Vec<Near> {
    let Some((wanted, above)) = absent.path.split_last() else { return Vec::new() };
    let mut near = Vec::new();
    for key in absent.holder().into_iter().flat_map(View::keys).take(MOST_KEYS) {
        // Any other file is a candidate for a missing one.
        let relation = relation(wanted, &key).or((above == [FILES]).then_some(Relation::Related));
        near.extend(relation.map(|relation| Near { relation, path: [above, &[key.into()]].concat() }));
    }
    if !absent.is_file() {
        // With a level too many, it is the last key that stands elsewhere.
        let names: Vec<&String> = std::iter::once(wanted).chain(absent.rest.last()).collect();
        // Inside a list, it is looked for in its own element.
        let start =
            absent.path.iter().rposition(|key| key.parse::<usize>().is_ok()).filter(|at| at + 1 < absent.path.len());
        let record = Value::at(absent.place, absent.path.get(..start.map_or(0, |at| at + 1)).unwrap_or_default());
        let mut found = Vec::new();
        record.view.into_iter().for_each(|view| elsewhere(view, &mut Vec::new(), &names, &mut found));
        near.extend(found.into_iter().map(|found| Near { path: [&record.path[..], &found.path].concat(), ..found }));
    }
    near.retain(|near| near.path != absent.path);
    near.sort_by_key(|near| (near.relation, near.path.len()));
    near.truncate(3);
    near
}

fn relation(wanted: &str, key: &str) -> Option<Relation> {
    let (own, other) = (words(wanted), words(key));
    let contains =
        |long: &[String], short: &[String]| !short.is_empty() && short.iter().all(|word| long.contains(word));
    let has_same_letters = own.concat() == other.concat();
    if has_same_letters && (own == other || own.len() != other.len()) {
        Some(Relation::Restyled)
    } else if has_same_letters || is_slip(&own.concat(), &other.concat()) {
        Some(Relation::Misspelt)
    } else {
        (contains(&own, &other) || contains(&other, &own)).then_some(Relation::Related)
    }
}

/// Whether one slip of the finger makes one of the two from the other. Another digit, or another letter in a short
/// word, makes another name: `line1` and `line2`, `date` and `data`.
pub(crate) fn is_slip(one: &str, other: &str) -> bool {
    let sorted = |text: &str| {
        let mut letters: Vec<char> = text.chars().collect();
        letters.sort_unstable();
        letters
    };
    let digits = |text: &str| text.chars().filter(char::is_ascii_digit).collect::<String>();
    let longer = one.len().max(other.len());
    (4..100).contains(&longer)
        && one.len().abs_diff(other.len()) <= 4
        && digits(one) == digits(other)
        && strsim::damerau_levenshtein(one, other) == 1
        && (longer > 6 || one.len() != other.len() || sorted(one) == sorted(other))
}

/// `lineItems`, `line_items` and `Line items` are all `line` and `items`.
pub(crate) fn words(name: &str) -> Vec<String> {
    all_words(&json_view::clip(name, 100))
}

/// The same of a text of any length.
pub(crate) fn all_words(text: &str) -> Vec<String> {
    let parted = pattern!(r"([a-z0-9])([A-Z])").replace_all(text, "$1 $2").to_lowercase();
    parted.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty()).map(String::from).collect()
}

/// Adds the places below `value` that have one of `names`. A list's first element stands for all.
fn elsewhere(value: View, path: &mut Vec<String>, names: &[&String], near: &mut Vec<Near>) {
    let first = value.elements().take(1).map(|element| ("0".into(), element));
    // A webhook's headers have many common names, and are hardly ever meant.
    for (key, child) in value.entries().take(MOST_KEYS).filter(|(key, _)| key != "headers").chain(first) {
        path.push(key.into());
        if value.kind() == Kind::Object && names.iter().any(|name| path.last() == Some(name)) {
            let relation = if path.iter().any(|key| key == "0") { Relation::InList } else { Relation::Moved };
            near.push(Near { relation, path: path.clone() });
        } else if path.len() < DEEPEST && near.len() < MOST_KEYS {
            elsewhere(child, path, names, near);
        }
        path.pop();
    }
}

/// The convention that a name is written in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Style {
    Snake,
    Camel,
    Capital,
    /// One small word, which fits the first two.
    Plain,
}

impl Style {
    pub(crate) fn of(name: &str) -> Self {
        if name.starts_with(char::is_uppercase) {
            Self::Capital
        } else if name.contains('_') {
            Self::Snake
        } else if name.contains(char::is_uppercase) {
            Self::Camel
        } else {
            Self::Plain
        }
    }

    /// Whether a name in this style stands out among `others`.
    pub(crate) fn is_foreign_among(self, others: &[Self]) -> bool {
        match self {
            _ if others.contains(&self) || others.is_empty() => false,
            Self::Plain => others.iter().all(|other| *other == Self::Capital),
            Self::Capital => true,
            Self::Snake | Self::Camel => others.iter().any(|other| *other != Self::Plain),
        }
    }
}
