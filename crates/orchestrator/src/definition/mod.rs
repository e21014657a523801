//! A workflow as its Markdown files define it.

mod files;
mod index;
mod sections;

use json_view::{clip, did_you_mean};
use serde::{Deserialize, Serialize};

pub(crate) use self::files::Files;
use self::files::Reader;

/// The step that ends a run well. It needs no file.
pub(crate) const FINISH: &str = "FINISH";
/// The step that ends a run badly.
pub(crate) const FAILED: &str = "FAILED";

/// A workflow with its includes expanded. Runs store it as JSON, so its fields are part of the database's format.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Definition {
    /// Its directory's name.
    pub name: String,
    /// The text of `index.md`.
    pub index: String,
    /// Its steps. A run starts at the first.
    pub steps: Vec<Step>,
}

/// One step.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Step {
    /// The text of its link in the index.
    pub name: String,
    /// The name of its file, without the extension.
    pub file: String,
    /// What stands before the two sections.
    pub goal: String,
    /// How to choose the next step.
    pub guidance: String,
    /// What the agent is to do.
    pub instructions: String,
    /// A marker that stands more than once in the file, of which only the last counts.
    #[serde(skip)]
    repeated_marker: Option<&'static str>,
}

/// What is wrong with a workflow, and where.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, thiserror::Error)]
#[error("{file}:{line}: {cause}")]
pub struct DefinitionError {
    /// The file, relative to the definitions directory.
    pub file: String,
    /// The line, counted from 1.
    pub line: usize,
    /// The cause.
    pub cause: String,
}

/// Where a run goes next.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Target<'d> {
    Step(&'d Step),
    Finish,
    Failed,
}

/// People and models are loose with case, spaces and underscores.
pub(crate) fn folded(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

impl Definition {
    pub(crate) fn load(files: &Files, name: &str) -> Result<Self, DefinitionError> {
        let (mut reader, path) = (Reader::new(files), format!("{name}/index.md"));
        let index = reader.expanded(&path, &|cause| DefinitionError { file: path.clone(), line: 1, cause })?;
        let mut steps: Vec<Step> = Vec::new();
        for link in index::links(&index.text) {
            let path = link.paths.iter().map(|path| files::joined(name, path));
            let found = path.clone().find(|path| files.has(path));
            // In a code block, a link to no file is an example.
            let Some(path) = found.or_else(|| path.clone().next_back().filter(|_| !link.is_in_code)) else { continue };
            let fault = |cause| index.fault(link.offset, cause);
            if steps.iter().any(|step| step.name == link.name) {
                return Err(fault(format!("the step \"{}\" is listed twice", clip(&link.name, 80))));
            }
            steps.push(sections::step(link.name.clone(), &path, &reader.expanded(&path, &fault)?)?);
        }
        if steps.first().is_none_or(|first| first.name == FINISH) {
            return Err(
                index.fault(0, "it lists no step to start at; add one, as in: - [First](steps/first.md)".into())
            );
        }
        Ok(Self { name: name.into(), index: index.text, steps })
    }

    /// The index's first paragraph.
    pub fn description(&self) -> String {
        index::first_paragraph(&self.index)
    }

    /// The step of exactly this name.
    pub fn step(&self, name: &str) -> Option<&Step> {
        self.steps.iter().find(|step| step.name == name)
    }

    /// The names that a run can go to.
    pub fn choices(&self) -> Vec<&str> {
        let ends = [FINISH, FAILED].into_iter().filter(|end| self.step(end).is_none());
        self.steps.iter().map(|step| step.name.as_str()).chain(ends).collect()
    }

    /// What `name` means. Declared names come first, so a step called `Finish` is an ordinary one.
    pub(crate) fn target(&self, name: &str) -> Result<Target<'_>, String> {
        let (name, loose) = (name.trim(), folded(name));
        let only = |matches: &dyn Fn(&str) -> bool| {
            let mut found = self.steps.iter().filter(|step| matches(&step.name) || matches(&step.file));
            found.next().filter(|_| found.next().is_none())
        };
        let is_reserved = matches!(name, FINISH | FAILED);
        match self.step(name).or_else(|| only(&|other| !is_reserved && !loose.is_empty() && folded(other) == loose)) {
            Some(step) if step.name != FINISH => Ok(Target::Step(step)),
            _ if loose == "finish" => Ok(Target::Finish),
            _ if loose == "failed" => Ok(Target::Failed),
            _ => {
                Err(format!("{} has no step \"{}\"; {}", self.name, clip(name, 80), did_you_mean(name, self.choices())))
            }
        }
    }

    /// What may be a mistake, but does not keep the workflow from running.
    pub fn warnings(&self) -> Vec<String> {
        let linked = json_view::pattern!(r"\]\s*\((?:[^):]*/)?([^)/:]+)\.md")
            .captures_iter(&self.index)
            .map(|link| link.extract().1);
        let stray = linked.filter(|[file]| !file.contains('%') && self.steps.iter().all(|step| step.file != *file));
        let stray = stray.map(|[file]| format!("the link to {file}.md is no step, as it does not begin a list item"));
        let repeats = self.steps.iter().filter_map(|step| {
            Some(format!("{}.md repeats \"{}\", and only the last counts", step.file, step.repeated_marker?))
        });
        stray
            .chain(repeats)
            .chain(self.unmentioned().into_iter().map(|name| format!("no guidance names {name}")))
            .collect()
    }

    /// The steps that no other step's guidance names.
    fn unmentioned(&self) -> Vec<&str> {
        let guidance: Vec<String> = self.steps.iter().map(|step| folded(&step.guidance)).collect();
        let is_named = |at: usize, step: &Step| {
            let names = [folded(&step.name), folded(&step.file)];
            guidance.iter().enumerate().any(|(other, text)| other != at && names.iter().any(|name| text.contains(name)))
        };
        let later = self.steps.iter().enumerate().skip(1);
        later.filter(|(at, step)| !is_named(*at, step)).map(|(_, step)| step.name.as_str()).collect()
    }
}
