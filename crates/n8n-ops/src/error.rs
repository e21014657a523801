//! Why an operation was refused or failed.

use json_view::{Call, Shown};
use n8n_api::client::{CatalogueError, Error};

/// What went wrong, on which value, what state that left, and what to try.
#[derive(Debug, Clone)]
pub struct OpsError {
    /// All of that in words.
    pub message: String,
    /// The changes that a refusal is about.
    pub diff: Vec<Shown>,
    /// Operations that may help.
    pub suggestions: Vec<Call>,
    /// Whether a service gave no answer, as opposed to the question having none.
    pub is_outage: bool,
}

impl OpsError {
    /// An error that says only `message`.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), diff: Vec::new(), suggestions: Vec::new(), is_outage: false }
    }

    /// The error of a write that nothing reads back.
    pub(crate) fn of_write(error: Error) -> Self {
        if error.may_have_been_taken() {
            Self::from(error).and("n8n may have done it all the same")
        } else {
            error.into()
        }
    }

    /// `error`, with a 404 for the execution `id` put into words.
    pub(crate) fn of_execution(id: &str, error: Error) -> Self {
        if error != Error::NotFound {
            return error.into();
        }
        let why = "it was deleted or pruned, its workflow does not save such runs, or this API key may not see it";
        Self::new(format!("n8n has no execution {id}: {why}")).suggesting(Call::new("list_executions"))
    }

    pub(crate) fn suggesting(mut self, call: Call) -> Self {
        self.suggestions.push(call);
        self
    }

    pub(crate) fn with_diff(self, diff: Vec<Shown>) -> Self {
        Self { diff, ..self }
    }

    /// The error with `more` said after it.
    pub(crate) fn and(self, more: impl std::fmt::Display) -> Self {
        Self { message: format!("{}; {more}", self.message.trim_end_matches('.')), ..self }
    }
}

impl std::fmt::Display for OpsError {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for OpsError {}

impl From<Error> for OpsError {
    fn from(error: Error) -> Self {
        Self { is_outage: !matches!(error, Error::NotFound | Error::Cursor(_)), ..Self::new(error.to_string()) }
    }
}

impl From<CatalogueError> for OpsError {
    fn from(error: CatalogueError) -> Self {
        Self { is_outage: true, ..Self::new(error.to_string()) }
    }
}

impl From<workflow_edit::EditError> for OpsError {
    fn from(error: workflow_edit::EditError) -> Self {
        Self::new(error.to_string())
    }
}

impl From<rehearsal::Obstacle> for OpsError {
    fn from(obstacle: rehearsal::Obstacle) -> Self {
        Self::new(obstacle.to_string())
    }
}

impl From<String> for OpsError {
    fn from(message: String) -> Self {
        Self::new(message)
    }
}
