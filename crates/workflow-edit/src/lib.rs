//! Outlines, edits, validation and diffs of n8n workflows. It does no I/O.
//!
//! A [`Document`] is a workflow to be read, through a redacting view. A [`Definition`] is one to be changed. An edit
//! starts from [`Document::editable`], in which each secret is a mark, and ends in [`Document::restore_secrets`],
//! which puts each back only into the entry that it came from.

mod adopt;
mod aliases;
mod as_sent;
mod complete;
mod definition;
mod document;
mod file;
mod groups;
mod layout;
mod operations;
mod outline;
mod renamed;
mod secrets;
mod validate;

pub use adopt::{Adopted, adopt};
pub use as_sent::list_in_object;
pub use definition::{DISCARDED_SETTINGS, Definition, NEWER_SETTINGS, Object};
pub use document::Document;
pub use file::{Imported, import};
pub use operations::{Op, Operation};
pub use outline::{NodeReply, Row};
pub use renamed::Renamed;
pub use validate::{Check, FieldSource, Problem, Severity, Subject};

/// A change or a question that is refused. The message names the cause.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct EditError(String);

impl From<String> for EditError {
    fn from(message: String) -> Self {
        Self(message)
    }
}

impl From<json_view::PathError> for EditError {
    fn from(error: json_view::PathError) -> Self {
        Self(error.to_string())
    }
}

fn no_such_node<'n>(name: &str, names: impl IntoIterator<Item = &'n str>) -> EditError {
    EditError(format!("there is no node \"{}\"; {}", json_view::clip(name, 100), json_view::did_you_mean(name, names)))
}
