//! Other names for the nodes that have a secret in theirs. Everything refers to a node by name, so it needs one that can
//! be shown and asked for.

use std::collections::HashSet;

use json_view::Redactor;

use super::Graph;

/// A name that holds a secret, and what stands for it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Alias {
    /// The name as it is stored.
    pub real: String,
    /// The name with its secret hidden, and with a number after it if another node would be called the same.
    pub shown: String,
}

/// An alias for each node of `graph` in whose name `redactor` hides something.
pub fn aliases(graph: &Graph, redactor: &Redactor) -> Vec<Alias> {
    let (mut aliases, mut taken) = (Vec::new(), HashSet::new());
    for node in graph.nodes() {
        let hidden = redactor.text(&node.name);
        if hidden == node.name {
            continue;
        }
        let mut candidates =
            std::iter::once(hidden.to_string()).chain((2..).map(|count| format!("{hidden} ({count})")));
        let shown = candidates.find(|name| graph.node(name).is_none() && taken.insert(name.clone()));
        aliases.push(Alias { real: node.name.clone(), shown: shown.unwrap_or_default() });
    }
    aliases
}
