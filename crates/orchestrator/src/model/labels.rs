//! The names by which a model knows the steps. OpenAI's strict mode refuses an enum whose values need escaping in JSON.

use crate::Definition;
use crate::definition::Target;

pub(super) struct Labels<'d> {
    definition: &'d Definition,
    entries: Vec<Entry<'d>>,
}

struct Entry<'d> {
    name: &'d str,
    label: String,
}

fn unescaped(character: char) -> char {
    match character {
        '"' => '\'',
        '\\' => '/',
        _ if character.is_control() => ' ',
        _ => character,
    }
}

impl<'d> Labels<'d> {
    pub(super) fn new(definition: &'d Definition) -> Self {
        let (names, mut entries) = (definition.choices(), Vec::<Entry>::new());
        for &name in &names {
            let plain: String = name.chars().map(unescaped).collect();
            let (mut label, mut number) = (plain.clone(), 1);
            while label != name && (names.contains(&&*label) || entries.iter().any(|entry| entry.label == label)) {
                number += 1;
                label = format!("{plain} ({number})");
            }
            entries.push(Entry { name, label });
        }
        Self { definition, entries }
    }

    pub(super) fn all(&self) -> Vec<&str> {
        self.entries.iter().map(|entry| entry.label.as_str()).collect()
    }

    /// The label of the step `name`.
    pub(super) fn of<'a>(&'a self, name: &'a str) -> &'a str {
        self.entries.iter().find(|entry| entry.name == name).map_or(name, |entry| &entry.label)
    }

    /// What a label means, or a name that is spelled loosely.
    pub(super) fn target(&self, said: &str) -> Result<Target<'d>, String> {
        let labelled = self.entries.iter().find(|entry| entry.label == said);
        self.definition.target(labelled.map_or(said, |entry| entry.name))
    }
}
