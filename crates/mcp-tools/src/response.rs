//! The response builder. Every reply leaves through it, so none can pass its budget.

use json_view::{Budget, Call, Excerpt, Limits, Reply, Shown, clip};
use n8n_ops::OpsError;
use serde::Serialize;

/// A reply as the client gets it: minified JSON within the call's budget.
#[derive(Debug, Clone)]
pub struct Response {
    text: String,
    is_error: bool,
    /// Whether n8n gave no answer, as opposed to the question having none.
    pub(crate) is_outage: bool,
    /// The start of the message, for the log.
    pub(crate) outcome: String,
}

impl Response {
    pub(crate) fn new<T: Serialize>(reply: &Reply<T>, budget: Budget) -> Self {
        Self {
            text: reply.to_json_within(budget),
            is_error: !reply.success,
            is_outage: false,
            outcome: clip(&reply.message, 300).into(),
        }
    }

    /// A reply with no envelope, as the orchestrator gives them.
    pub(crate) fn bare(reply: &impl Serialize, budget: Budget) -> Self {
        let whole = serde_json::to_string(reply).unwrap_or_default();
        let excerpt = Excerpt::json(&whole);
        let shrunk = Limits::LADDER.into_iter().map(|limits| excerpt.show(limits).json().to_owned());
        Self::of_first(std::iter::once(whole.clone()).chain(shrunk), budget)
    }

    /// A reply that is text and not JSON.
    pub(crate) fn prose(text: &str, budget: Budget) -> Self {
        Self::of_first(
            [usize::MAX, budget.tokens() * 2, budget.tokens() / 5].map(|chars| clip(text, chars).into()),
            budget,
        )
    }

    fn of_first(texts: impl IntoIterator<Item = String>, budget: Budget) -> Self {
        let text = texts.into_iter().find(|text| budget.fits(text)).unwrap_or_else(|| "{}".into());
        Self { text, is_error: false, is_outage: false, outcome: String::new() }
    }

    pub(crate) fn failed(self) -> Self {
        Self { is_error: true, ..self }
    }

    /// The JSON text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Whether the call failed.
    pub fn is_error(&self) -> bool {
        self.is_error
    }
}

/// Why a call failed: what, on which value, and what to try.
#[derive(Debug, Clone)]
pub(crate) struct ToolError(OpsError);

#[derive(Serialize)]
struct ErrorData {
    /// The changes that a refusal is about.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    diff: Vec<Shown>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    guidance: Vec<Call>,
}

impl ToolError {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self(OpsError::new(message))
    }

    pub(crate) fn into_response(self, budget: Budget) -> Response {
        let OpsError { message, diff, suggestions, is_outage } = self.0;
        let reply = Reply { success: false, message, data: ErrorData { diff, guidance: suggestions } };
        Response { is_outage, ..Response::new(&reply, budget) }
    }
}

impl std::fmt::Display for ToolError {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.0.fmt(formatter)
    }
}

impl From<OpsError> for ToolError {
    fn from(error: OpsError) -> Self {
        Self(error)
    }
}

macro_rules! tool_error_from {
    ($($error:ty),*) => {$(
        impl From<$error> for ToolError {
            fn from(error: $error) -> Self {
                Self::new(error.to_string())
            }
        }
    )*};
}

tool_error_from!(exec_format::QueryError, json_view::PathError, workflow_edit::EditError, orchestrator::Error, String);
