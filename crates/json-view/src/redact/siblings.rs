//! What a value's neighbours say about it: `{"name": "X-Api-Key", "value": …}`, `["Authorization", …]`, and the header
//! above a table's column.

use super::Secrecy;
use super::values::{looks_random, looks_secret};
use crate::{Kind, Raw, View};

/// A sheet may have a title above its header.
const HEADER_WITHIN_ROWS: usize = 5;

/// The keys, beside those that end in "name" or "key", whose value says what the object's other value is.
const NAMING_KEYS: [&str; 11] =
    ["field", "fieldId", "header", "label", "column", "title", "setting", "question", "param", "parameter", "variable"];

/// What is known about a value from its place.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Context {
    pub(crate) secrecy: Secrecy,
    /// For a table or one of its rows, a bit for each column that holds secrets.
    secret_columns: u128,
}

/// Judges the children of one object or array.
pub(crate) struct Siblings<'a> {
    parent: Raw<'a>,
    inherited: Secrecy,
    secret_columns: u128,
    /// What the object's name field says. Looked up once, and only if it has a value field.
    named: Option<Secrecy>,
    previous: Raw<'a>,
    position: usize,
}

impl<'a> Siblings<'a> {
    pub(crate) fn of(parent: View<'a>) -> Self {
        let Context { secrecy, secret_columns } = parent.context;
        Self {
            parent: parent.raw,
            inherited: secrecy,
            secret_columns,
            named: None,
            previous: Raw::default(),
            position: 0,
        }
    }

    pub(crate) fn of_entry(&mut self, key: &str, value: Raw) -> Context {
        let parent = self.parent;
        let is_value =
            (ends_with(key, "value") || matches!(key, "val" | "answer" | "Answer" | "input")) && !is_left_side(key);
        let named = if is_value { *self.named.get_or_insert_with(|| named(parent)) } else { Secrecy::None };
        let has_any = |names: &[&str]| parent.entries().any(|(key, _)| names.iter().any(|name| ends_with(&key, name)));
        let own = match Secrecy::of_key(key) {
            // Here `key` names a pair, a field or a stored file.
            Secrecy::IfToken
                if key.eq_ignore_ascii_case("key") && has_any(&["value", "size", "etag", "bucket", "field_type"]) =>
            {
                Secrecy::None
            }
            // In an address it is a postal code.
            Secrecy::Text if key.eq_ignore_ascii_case("pin") && has_any(&["city", "district"]) => Secrecy::None,
            Secrecy::None if matches!(key, "data" | "stringData") && is_kubernetes_secret(parent, value) => {
                Secrecy::Always
            }
            own => own,
        };
        let is_table = matches!(key, "rows" | "data" | "values") && first_element(value).kind() == Kind::Array;
        let header = || ["columns", "headers", "fields"].into_iter().map(|key| secret_columns(parent.get(key))).max();
        Context {
            secrecy: own.max(named).max(self.inherited.inside_object(key)),
            secret_columns: if is_table { header().unwrap_or(0) } else { 0 },
        }
    }

    pub(crate) fn of_element(&mut self, value: Raw<'a>) -> Context {
        let previous = std::mem::replace(&mut self.previous, value);
        let position = self.position;
        self.position += 1;
        if value.kind() == Kind::Array {
            if self.secret_columns == 0 && position <= HEADER_WITHIN_ROWS {
                self.secret_columns = secret_columns(previous);
            }
            return Context { secrecy: self.inherited, secret_columns: self.secret_columns };
        }
        let is_in_secret_column = position < 128 && (self.secret_columns >> position) & 1 == 1;
        let own = if is_in_secret_column { Secrecy::Always } else { after_name(previous, value) };
        Context { secrecy: self.inherited.max(own), secret_columns: 0 }
    }
}

/// A list of field names has the same shape as a name and its value, so the value must not read as one.
fn after_name(name: Raw, value: Raw) -> Secrecy {
    let is_pair = value.kind() == Kind::String && name.json().len() < 80;
    let named = name.text().filter(|_| is_pair).map_or(Secrecy::None, |name| Secrecy::of_key(&name));
    // A scheme such as `Bearer` may come first.
    let is_no_name = |text: &str| looks_secret(text.split_once(' ').map_or(text, |(_, token)| token), 8);
    match named {
        Secrecy::None | Secrecy::IfToken => named,
        _ if value.text().is_some_and(|text| is_no_name(&text)) => Secrecy::Text,
        _ => Secrecy::None,
    }
}

/// The columns of secrets, if `row` is a table's header.
fn secret_columns(row: Raw) -> u128 {
    if row.kind() != Kind::Array || row.json().len() > 16 << 10 {
        return 0;
    }
    let name = |cell: Raw| cell.text().or_else(|| cell.get("name").text()).map(String::from);
    let names: Option<Vec<String>> = row.elements().take(128).map(name).collect();
    header_columns(&names.unwrap_or_default())
}

/// The same for the names of a header.
pub(super) fn header_columns<S: AsRef<str>>(names: &[S]) -> u128 {
    let secret = names.iter().take(128).enumerate().filter(|(_, name)| Secrecy::of_key(name.as_ref()) >= Secrecy::Text);
    let columns = secret.fold(0, |columns, (at, _)| columns | 1 << at);
    // In a list of pairs, the first holds a name and its value.
    let is_pair = matches!(names, [_, value] if columns == 1 && !crate::pattern!("(?i)user|name|mail|login|id$").is_match(value.as_ref()));
    let has_data = || names.iter().any(|name| looks_random(name.as_ref(), 16));
    if columns == 0 || is_pair || has_data() { 0 } else { columns }
}

fn first_element(list: Raw<'_>) -> Raw<'_> {
    // Stepping over an object to learn that it is one could take long.
    let starts_with_list = list.json().strip_prefix('[').is_some_and(|rest| rest.trim_start().starts_with('['));
    list.elements().take(usize::from(starts_with_list)).next().unwrap_or_default()
}

fn is_kubernetes_secret(object: Raw, data: Raw) -> bool {
    data.kind() == Kind::Object && object.json().len() < 1 << 20 && object.get("kind").json() == "\"Secret\""
}

fn named(object: Raw) -> Secrecy {
    let is_name = |key: &str| {
        // A cached name is the label of what was chosen, and not that of the field.
        (ends_with(key, "name") && !key.starts_with("cached"))
            || ends_with(key, "key")
            || NAMING_KEYS.iter().any(|naming| key.eq_ignore_ascii_case(naming))
    };
    let of_entry = |(key, value): (std::borrow::Cow<str>, Raw)| {
        // A validation error gives the way to the field.
        let value = if key == "loc" { value.elements().take(20).last()? } else { value };
        let text = value.text().filter(|_| value.json().len() < 300)?;
        if key == "id" && text.starts_with("https://") && text.contains("/secrets/") {
            return Some(Secrecy::Always);
        }
        if matches!(&*key, "path" | "loc") && !text.contains('/') {
            return Some(Secrecy::of_key(&text));
        }
        if is_left_side(&key) {
            // A condition that compares a secret field holds the secret on its other side.
            let field = text.trim_end_matches(['}', ' ', ']', '\'', '"']).rsplit(['.', '\'', '"']).next()?;
            return Some(Secrecy::of_key(field));
        }
        if key.eq_ignore_ascii_case("type") && matches!(&*text, "SecureString" | "secret" | "password") {
            return Some(Secrecy::Always);
        }
        is_name(&key).then(|| Secrecy::of_key(&text))
    };
    object.entries().filter_map(of_entry).max().unwrap_or(Secrecy::None)
}

/// Whether `key` holds the first of the two things that a condition compares.
fn is_left_side(key: &str) -> bool {
    key.starts_with("left")
}

fn ends_with(key: &str, ending: &str) -> bool {
    key.len().checked_sub(ending.len()).and_then(|at| key.get(at..)).is_some_and(|end| end.eq_ignore_ascii_case(ending))
}
