//! Walks an agent through procedures written in Markdown, with state that survives. It knows neither n8n nor MCP.
//!
//! A [`Library`] holds [`Definition`]s. An [`Engine`] starts a [`Run`] of one, and on each [`Submission`] asks a [`Model`]
//! or the agent itself for the next step, and records the [`Turn`] in the [`Store`].

mod definition;
mod engine;
mod library;
mod limits;
mod model;
mod run;
mod store;

pub use definition::{Definition, DefinitionError, Step};
pub use engine::{Answer, Engine, Submission};
pub use library::Library;
pub use model::{Api, Model};
pub use run::{Object, Report, Run, RunRow, Status, Turn};
pub use store::Store;

/// How to write a workflow, in Markdown.
pub const AUTHORING_GUIDE: &str = include_str!("../authoring.md");

/// A call that was refused or failed, and changed nothing. The message names the cause.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

impl From<String> for Error {
    fn from(message: String) -> Self {
        Self(message)
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        Self(format!("the database failed: {error}"))
    }
}
