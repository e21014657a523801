//! Renames a node, along with everything that refers to it by name.

use json_view::REDACTED;
use n8n_model::expression::{Language, analyse};
use serde_json::Value;

use crate::definition::name_of;
use crate::secrets::shown;
use crate::{Definition, EditError};

impl Definition {
    pub(super) fn rename(&mut self, old: &str, new: &str) -> Result<(), EditError> {
        if new.trim().is_empty() || (old != new && self.nodes.iter().any(|node| name_of(node) == new)) {
            return Err(format!("the name \"{}\" is empty or taken", json_view::clip(new, 100)).into());
        }
        let looks_the_same =
            |name: &str| name != old && (name.starts_with(old) || old.starts_with(name)) && name.contains(REDACTED);
        if old.contains(REDACTED) && self.nodes.iter().map(name_of).any(looks_the_same) {
            return Err("another node's name differs from this one only by a secret, so rename it in n8n's editor"
                .to_owned()
                .into());
        }
        self.node_mut(old)?.insert("name".into(), new.into());
        self.rename_in_links(old, new);
        self.nodes
            .iter_mut()
            .filter_map(|node| node.get_mut("parameters"))
            .for_each(|parameters| follow("", parameters, old, new));
        Ok(())
    }
}

fn follow(key: &str, value: &mut Value, old: &str, new: &str) {
    match value {
        Value::Object(object) => object.iter_mut().for_each(|(key, child)| follow(key, child, old, new)),
        Value::Array(array) => array.iter_mut().for_each(|child| follow(key, child, old, new)),
        // A name is written as it is, or with escapes.
        Value::String(text) if shown(text).contains(old) || text.contains('\\') => {
            let Some(language) = Language::of_parameter(key, text) else { return };
            for name in analyse(text, language).node_references().rev().filter(|name| shown(&name.text) == old) {
                let written = match name.quote {
                    Some(quote) => escaped(new, quote),
                    None => format!("[\"{}\"]", escaped(new, '"')),
                };
                text.replace_range(name.place.clone(), &written);
            }
        }
        _ => {}
    }
}

/// `name` as it is written between two of `quote` in JavaScript.
fn escaped(name: &str, quote: char) -> String {
    let text = name.replace('\\', "\\\\").replace(quote, &format!("\\{quote}"));
    let text = text.replace('\n', "\\n").replace('\r', "\\r");
    if quote == '`' { text.replace("${", "\\u0024{") } else { text }
}
