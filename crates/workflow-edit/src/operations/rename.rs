//! Renames a node, along with everything that refers to it by name.

use n8n_model::expression::{is_code, node_references};
use serde_json::Value;

use crate::definition::name_of;
use crate::{Definition, EditError};

impl Definition {
    pub(super) fn rename(&mut self, old: &str, new: &str) -> Result<(), EditError> {
        if new.trim().is_empty() || (old != new && self.nodes.iter().any(|node| name_of(node) == new)) {
            return Err(format!("the name \"{}\" is empty or taken", json_view::clip(new, 100)).into());
        }
        self.node_mut(old)?.insert("name".into(), new.into());
        let renamed = |(from, kinds)| (if from == old { new.to_owned() } else { from }, kinds);
        // What a deleted node of the new name left behind must not become this one's.
        self.connections = std::mem::take(&mut self.connections)
            .into_iter()
            .filter(|(from, _)| from != new || old == new)
            .map(renamed)
            .collect();
        self.redirect_links(old, new);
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
        Value::String(text) if (text.contains(old) || text.contains('\\')) && is_code(key, text) => {
            for reference in node_references(text).into_iter().rev().filter(|reference| reference.name == old) {
                let quoted = |quote| escaped(new, quote);
                let written = reference.quote.map_or_else(|| format!("[\"{}\"]", quoted('"')), quoted);
                text.replace_range(reference.place, &written);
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
