//! Editing without seeing secrets: an edit works on a workflow with marks in their place, and they are put back afterwards.
//!
//! A secret goes back only into the entry that it came from, and only if the node still talks to the same hosts.
//! Otherwise an edit could give it to another entry, send it to a stranger, or move it to where it would be shown.

mod destinations;
mod in_text;
mod in_values;
mod marks;

use std::collections::HashSet;

use json_view::{REDACTED, Raw, Redactor, child_pointer, clip, pattern};
use serde_json::Value;

use self::destinations::destinations;
pub(crate) use self::in_text::replaced;
pub(crate) use self::in_values::{carry_into_object, carry_marks, is_same_entry};
pub(crate) use self::marks::shown;
use self::marks::{Marks, Pieces, Secret, lead};
use crate::definition::name_of;
use crate::{Definition, Document, EditError, Object};

/// Shorter secrets occur in other text by chance.
const TELLING_LENGTH: usize = 6;
/// The keys of a node that can hold secrets.
const MARKED_KEYS: [&str; 2] = ["parameters", "notes"];

impl Document {
    /// The definition to be edited, with a mark in place of each secret.
    pub fn editable(&self) -> Result<Definition, EditError> {
        Ok(self.with_marks()?.0)
    }

    /// Turns `edited`, which began as [`Document::editable`], into what is to be stored.
    pub fn restore_secrets(&self, edited: &mut Definition) -> Result<(), EditError> {
        let (stored, (marked, marks)) = (Definition::read(self.workflow.root())?, self.with_marks()?);
        let (counterpart, mut restored, mut sources) = (stored.counterparts(), Vec::new(), HashSet::new());
        for node in &mut edited.nodes {
            let old = counterpart(node).map(|(_, old)| old);
            let mut restorer = Restorer::new(Some(&marks), name_of(node), old);
            restorer.node(node)?;
            let Some(source) = restorer.secrets.first().map(|secret| secret.node) else { continue };
            if !sources.insert(source) {
                return Err(format!(
                    "\"{}\" and another node would both get the secrets of one stored node; give a copy the real values, or use a credential",
                    restorer.name
                )
                .into());
            }
            self.refuse_new_destination(stored.nodes.get(source), node)?;
            restored.extend(restorer.secrets.iter().map(|secret| (restorer.name.clone(), secret.text.as_str())));
        }
        Restorer::new(None, "", Some(&stored.settings)).unmarked("/settings", &edited.settings)?;
        self.restore_names(edited);
        if restored.is_empty() {
            return Ok(());
        }
        // What made a value a secret may have been edited away, such as the name beside it.
        let visible =
            |definition: &Definition| shown(&serde_json::to_string(&definition.nodes).unwrap_or_default()).into_owned();
        let (before, after) = (visible(&marked), visible(&Document::of(edited, &Redactor::default())?.editable()?));
        let is_exposed = |secret: &str| {
            let written = Value::from(secret).to_string();
            let written = written.trim_matches('"');
            after.matches(written).count() > before.matches(written).count()
                && (secret.len() >= TELLING_LENGTH || after.contains(&format!("\"{written}\"")))
        };
        match restored.into_iter().find(|(_, secret)| is_exposed(secret)) {
            Some((node, _)) => Err(format!("after this edit nothing would mark the secret in \"{node}\" as one, and it would be shown; give a new value for it").into()),
            None => Ok(()),
        }
    }

    fn with_marks(&self) -> Result<(Definition, Marks<'_>), EditError> {
        let mut definition = Definition::read(self.workflow.root())?;
        let mut marks = Marks { nonce: &self.nonce, redactor: &self.redactor, secrets: Default::default() };
        for (at, node) in definition.nodes.iter_mut().enumerate() {
            // Written anew, the node has its keys once and in the order of the tree that is walked beside its view.
            let json = serde_json::to_string(node).unwrap_or_default();
            let view = self.redactor.view(Raw::parse(&json).unwrap_or_default());
            for (key, value) in node.iter_mut().filter(|(key, _)| MARKED_KEYS.contains(&key.as_str())) {
                *value = marks.marked(value, view.get(key), at);
            }
        }
        Ok((definition, marks))
    }

    fn refuse_new_destination(&self, old: Option<&Object>, new: &Object) -> Result<(), EditError> {
        let known = old.map(destinations).unwrap_or_default();
        let elsewhere = match destinations(new).into_iter().find(|host| !known.contains(host)) {
            Some(host) => self.redactor.text(&host).into_owned(),
            None if old.and_then(|old| old.get("type")) != new.get("type") => "another type of node".into(),
            None => return Ok(()),
        };
        Err(format!(
            "\"{}\" holds a secret, which is kept only while its destination is unchanged, and this edit adds {}; give the secret again, or use a credential",
            name_of(new),
            clip(&elsewhere, 100)
        )
        .into())
    }
}

impl Definition {
    /// Refuses `[redacted]` and marks of omission in a new workflow, where they can stand for nothing.
    pub fn refuse_placeholders(&self) -> Result<(), EditError> {
        self.nodes.iter().try_for_each(|node| Restorer::new(None, name_of(node), None).unmarked("", node))
    }
}

/// Puts the secrets back into one node.
struct Restorer<'m> {
    marks: Option<&'m Marks<'m>>,
    name: String,
    /// The stored node. What it held already is no placeholder of ours.
    old: Option<&'m Object>,
    /// What was put back.
    secrets: Vec<&'m Secret>,
}

impl<'m> Restorer<'m> {
    fn new(marks: Option<&'m Marks<'m>>, name: &str, old: Option<&'m Object>) -> Self {
        Self { marks, name: name.to_owned(), old, secrets: Vec::new() }
    }

    fn node(&mut self, node: &mut Object) -> Result<(), EditError> {
        for (key, value) in node {
            let is_as_stored = self.old.and_then(|old| old.get(key)) == Some(value);
            if !is_as_stored {
                self.value(&child_pointer("", key), value)?;
            }
        }
        Ok(())
    }

    /// Checks an object that has no marks.
    fn unmarked(&mut self, pointer: &str, object: &Object) -> Result<(), EditError> {
        let old = self.old;
        let mut changed = object.iter().filter(|(key, value)| old.and_then(|old| old.get(*key)) != Some(value));
        changed.try_for_each(|(key, value)| self.value(&child_pointer(pointer, key), &mut value.clone()))
    }

    fn value(&mut self, pointer: &str, value: &mut Value) -> Result<(), EditError> {
        match value {
            Value::Object(object) => {
                for (key, mut child) in std::mem::take(object) {
                    self.value(&child_pointer(pointer, &shown(&key)), &mut child)?;
                    object.insert(self.text(pointer, &key)?, child);
                }
            }
            Value::Array(array) => {
                for (at, element) in array.iter_mut().enumerate() {
                    self.value(&format!("{pointer}/{at}"), element)?;
                }
            }
            Value::String(text) => {
                let is_number = self.marks.and_then(|marks| marks.secret(text)).is_some_and(|secret| secret.is_number);
                let restored = self.text(pointer, text)?;
                *value = if is_number { restored.parse().unwrap_or_default() } else { restored.into() };
            }
            _ => {}
        }
        Ok(())
    }

    fn text(&mut self, pointer: &str, text: &str) -> Result<String, EditError> {
        self.refuse_omission(pointer, text)?;
        let mut pieces = Pieces::of(text);
        for (before, mark) in pieces.parts.iter().zip(&mut pieces.marks) {
            let secret = self.marks.and_then(|marks| marks.secret(mark));
            let Some(secret) = secret.filter(|secret| secret.text == REDACTED || secret.lead == lead(before)) else {
                return Err(format!(
                    "{} holds {REDACTED}, which stands for a secret only in the node, parameter and place where it was read, and only where no other secret could be meant; change just the part that you mean with operations, or give the real value",
                    self.place(pointer)
                )
                .into());
            };
            if secret.text != REDACTED {
                self.secrets.push(secret);
            }
            *mark = &secret.text;
        }
        Ok(pieces.joined())
    }

    /// Saving a shortened value would lose the rest of it.
    fn refuse_omission(&self, pointer: &str, text: &str) -> Result<(), EditError> {
        let was_stored = |mark: &str| serde_json::to_string(&self.old).is_ok_and(|old| old.contains(mark));
        match pattern!(r"…\[\+[0-9]+ (?:chars|items|keys)\]").find_iter(text).find(|mark| !was_stored(mark.as_str()))
        {
            Some(mark) => Err(format!(
                "{} holds {}, so it is a shortened copy; change only the part that you mean, with operations",
                self.place(pointer),
                mark.as_str()
            )
            .into()),
            None => Ok(()),
        }
    }

    fn place(&self, pointer: &str) -> String {
        if self.name.is_empty() {
            clip(pointer, 200).into()
        } else {
            format!("{} of \"{}\"", clip(pointer, 200), self.name)
        }
    }
}
