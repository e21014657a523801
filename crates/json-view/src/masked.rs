//! Writes a whole value with something of the caller's choice in place of each secret.

use crate::{Kind, View};

/// What is nested deeper is written as one text.
const DEEPEST: usize = 100;

impl View<'_> {
    /// Its JSON, with what `mask` gives for each secret in place of that. A secret number must be given a number.
    pub fn masked(self, mask: &impl Fn(&str) -> String) -> String {
        let mut json = String::with_capacity(self.size());
        self.write_masked(&mut json, mask, DEEPEST);
        json
    }

    fn write_masked(self, json: &mut String, mask: &impl Fn(&str) -> String, depth: usize) {
        match self.kind() {
            Kind::Object if depth > 0 => {
                json.push('{');
                for (at, ((key, _), child)) in self.raw.entries().zip(self.children()).enumerate() {
                    let is_secret = self.redactor.hide_in_key(key.clone()) != key;
                    let key = if is_secret { mask(&key) } else { key.into_owned() };
                    json.extend([if at > 0 { "," } else { "" }, &quoted(key), ":"]);
                    child.write_masked(json, mask, depth - 1);
                }
                json.push('}');
            }
            Kind::Array if depth > 0 => {
                json.push('[');
                for (at, element) in self.elements().enumerate() {
                    json.push_str(if at > 0 { "," } else { "" });
                    element.write_masked(json, mask, depth - 1);
                }
                json.push(']');
            }
            Kind::Object | Kind::Array => json.push_str(&quoted(self.flat_text().into())),
            Kind::Number if self.is_hidden_number() => json.push_str(&mask(self.raw.json())),
            Kind::String => {
                let pieces = self.stored_pieces();
                // As it is stored, it keeps a half of a surrogate pair.
                if pieces.len() == 1 {
                    return json.push_str(self.raw.json());
                }
                let masked = pieces.into_iter().map(|(piece, is_hidden)| if is_hidden { mask(&piece) } else { piece });
                json.push_str(&quoted(masked.collect()));
            }
            Kind::Number | Kind::Boolean | Kind::Null => json.push_str(self.raw.json()),
        }
    }
}

fn quoted(text: String) -> String {
    serde_json::Value::from(text).to_string()
}
