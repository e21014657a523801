//! A workflow or a node with a secret in its name is read and edited under an alias, and saved under its own name again.

use json_view::Redactor;
use n8n_model::{Alias, Workflow, aliases};
use serde_json::Value;

use crate::definition::name_of;
use crate::{Definition, Document};

/// The names that a document shows in place of the stored ones.
#[derive(Debug, Clone, Default)]
pub(crate) struct Aliases {
    nodes: Vec<Alias>,
    workflow: Option<Alias>,
}

/// `workflow` with an alias for each name in which `redactor` hides something.
pub(crate) fn with_aliases(workflow: Workflow, redactor: &Redactor) -> (Workflow, Aliases) {
    let shown = redactor.text(&workflow.name).into_owned();
    let own = (shown != workflow.name).then(|| Alias { real: workflow.name.clone(), shown });
    let found = Aliases { nodes: aliases(&workflow.graph, redactor), workflow: own };
    if found.nodes.is_empty() && found.workflow.is_none() {
        return (workflow, found);
    }
    let rewritten = || {
        let mut definition = Definition::read(workflow.root()).ok()?;
        found.rename(&mut definition, |alias| (&alias.real, &alias.shown));
        let changed = serde_json::to_value(definition).ok()?;
        let member = |(key, value): (std::borrow::Cow<str>, json_view::Raw)| {
            let new = changed.get(&*key).filter(|_| matches!(&*key, "name" | "nodes" | "connections"));
            format!("{}:{}", Value::from(&*key), new.map_or_else(|| value.json().to_owned(), Value::to_string))
        };
        Workflow::read(format!("{{{}}}", workflow.root().entries().map(member).collect::<Vec<_>>().join(","))).ok()
    };
    match rewritten() {
        Some(rewritten) => (rewritten, found),
        None => (workflow, Aliases::default()),
    }
}

impl Aliases {
    /// The stored name of the node that is shown as `name`.
    pub(crate) fn real_name<'n>(&'n self, name: &'n str) -> &'n str {
        self.nodes.iter().find(|alias| alias.shown == name).map_or(name, |alias| &alias.real)
    }

    /// `direction` gives an alias's two names, the present one first.
    fn rename(&self, definition: &mut Definition, direction: impl Fn(&Alias) -> (&String, &String)) {
        if let Some((_, to)) = self.workflow.as_ref().map(&direction).filter(|(from, _)| **from == definition.name) {
            definition.name.clone_from(to);
        }
        for (from, to) in self.nodes.iter().map(direction) {
            let named = definition.nodes.iter_mut().filter(|node| name_of(node) == from);
            named.for_each(|node| drop(node.insert("name".into(), to.as_str().into())));
            definition.rename_in_links(from, to);
        }
    }
}

impl Document {
    /// Gives the workflow and its nodes in `definition` the names under which n8n has them here.
    pub fn restore_names(&self, definition: &mut Definition) {
        self.aliases.rename(definition, |alias| (&alias.shown, &alias.real));
    }

    /// What is stored, with its own names and secrets, to be sent to n8n again.
    pub fn as_stored(&self) -> Result<Definition, crate::EditError> {
        let mut definition = Definition::read(self.workflow.root())?;
        self.restore_names(&mut definition);
        Ok(definition)
    }
}
