//! What a value's neighbours say about it: `{"name": "X-Api-Key", "value": …}` and `["Authorization", …]`.

use super::Secrecy;
use crate::{Kind, Raw, View};

/// Judges the children of one object or array.
pub(crate) struct Siblings<'a> {
    parent: Raw<'a>,
    inherited: Secrecy,
    /// What the object's name field says. Looked up once, and only if it has a value field.
    named: Option<Secrecy>,
    previous: Raw<'a>,
}

impl<'a> Siblings<'a> {
    pub(crate) fn of(parent: View<'a>) -> Self {
        Self { parent: parent.raw, inherited: parent.secrecy, named: None, previous: Raw::default() }
    }

    pub(crate) fn secrecy_of_entry(&mut self, key: &str, value: Raw) -> Secrecy {
        let is_value = ends_with(key, "value") || key == "val";
        let parent = self.parent;
        let named = if is_value && key != "leftValue" {
            *self.named.get_or_insert_with(|| named(parent))
        } else {
            Secrecy::None
        };
        let own = match Secrecy::of_key(key) {
            // Here `key` names the pair, as in {"key": "region", "value": …}.
            Secrecy::IfRandom if key == "key" && value.json().len() < 22 => Secrecy::None,
            own => own,
        };
        let describes =
            matches!(key, "id" | "type" | "token_type" | "name" | "scope" | "expires_in" | "expires_at" | "lc");
        own.max(named).max(if describes { Secrecy::None } else { self.inherited.inside_object() })
    }

    pub(crate) fn secrecy_of_element(&mut self, value: Raw<'a>) -> Secrecy {
        let previous = std::mem::replace(&mut self.previous, value);
        let is_pair = value.kind() == Kind::String && previous.json().len() < 80;
        // A list of field names has the same shape, so the value must not read as one.
        let named = previous.text().filter(|_| is_pair).map_or(Secrecy::None, |name| Secrecy::of_key(&name));
        self.inherited.max(named.min(Secrecy::UnlessWords))
    }
}

fn named(object: Raw) -> Secrecy {
    let is_name = |key: &str| {
        (ends_with(key, "name") && key != "cachedResultName")
            || ends_with(key, "key")
            || matches!(key, "field" | "fieldId" | "header" | "label" | "column")
    };
    let of_entry = |(key, value): (std::borrow::Cow<str>, Raw)| {
        let text = value.text().filter(|_| value.json().len() < 300)?;
        if key == "leftValue" {
            // A condition that compares a secret field holds the secret on its other side.
            let field = text.trim_end_matches(['}', ' ', ']', '\'', '"']).rsplit(['.', '\'', '"']).next()?;
            return Some(Secrecy::of_key(field));
        }
        is_name(&key).then(|| Secrecy::of_key(&text))
    };
    object.entries().filter_map(of_entry).max().unwrap_or(Secrecy::None)
}

fn ends_with(key: &str, ending: &str) -> bool {
    key.len().checked_sub(ending.len()).and_then(|at| key.get(at..)).is_some_and(|end| end.eq_ignore_ascii_case(ending))
}
