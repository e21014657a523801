//! The workflows that can be started: the user's, and the built-in ones. Files are read on each use, so none is stale.

use std::collections::BTreeSet;
use std::path::PathBuf;

use include_dir::{Dir, include_dir};
use json_view::{clip, did_you_mean};

use crate::definition::Files;
use crate::{Definition, DefinitionError, Error};

static BUILT_IN: Dir = include_dir!("$CARGO_MANIFEST_DIR/workflows");

/// The built-in workflows, and those in a directory, which win over them.
#[derive(Debug, Clone, Default)]
pub struct Library {
    /// The user's definitions directory. It need not exist yet.
    pub directory: Option<PathBuf>,
}

impl Library {
    /// The names of the user's workflows: each directory with an index or steps. Others may hold shared includes.
    pub fn own_names(&self) -> BTreeSet<String> {
        let entries = self.directory.iter().flat_map(std::fs::read_dir).flatten().flatten();
        let workflows =
            entries.filter(|entry| ["index.md", "steps"].iter().any(|part| entry.path().join(part).exists()));
        workflows.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect()
    }

    /// Every workflow by name, or what is wrong with it.
    pub fn all(&self) -> Vec<(String, Result<Definition, DefinitionError>)> {
        let own = self.own_names();
        with_built_in(&own).into_iter().map(|name| (name.clone(), self.load(&name, own.contains(&name)))).collect()
    }

    /// One workflow.
    pub fn get(&self, name: &str) -> Result<Definition, Error> {
        let name = name.trim();
        Ok(self.load(name, self.is_own(name)?).map_err(|fault| format!("the workflow {name} is broken: {fault}"))?)
    }

    /// Whether `name` is the user's or built in; an error if it is neither.
    pub(crate) fn is_own(&self, name: &str) -> Result<bool, Error> {
        let own = self.own_names();
        let names = with_built_in(&own);
        if names.contains(name) {
            Ok(own.contains(name))
        } else {
            Err(format!("there is no workflow \"{}\"; {}", clip(name, 80), did_you_mean(name, &names)).into())
        }
    }

    fn load(&self, name: &str, is_own: bool) -> Result<Definition, DefinitionError> {
        let files = match self.directory.as_ref().filter(|_| is_own) {
            Some(directory) => Files::Disk(directory.canonicalize().unwrap_or_else(|_| directory.clone())),
            None => Files::Embedded(&BUILT_IN),
        };
        Definition::load(&files, name)
    }
}

fn with_built_in(own: &BTreeSet<String>) -> BTreeSet<String> {
    BUILT_IN
        .dirs()
        .map(|directory| directory.path().to_string_lossy().into_owned())
        .chain(own.iter().cloned())
        .collect()
}
