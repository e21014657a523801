//! The response builder. Every reply leaves through it, so none can pass its budget.

use json_view::{Budget, Call, Excerpt, Limits, Reply, Shown, clip};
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
pub struct Failure {
    message: String,
    data: FailureData,
    is_outage: bool,
}

#[derive(Debug, Clone, Default, Serialize)]
struct FailureData {
    /// The changes that a refusal is about.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    diff: Vec<Shown>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    guidance: Vec<Call>,
}

impl Failure {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), data: FailureData::default(), is_outage: false }
    }

    /// The failure of a write that nothing reads back.
    pub(crate) fn of_write(error: n8n_api::client::Error) -> Self {
        match error.may_have_been_taken() {
            true => Self::from(error).and("n8n may have done it all the same"),
            false => error.into(),
        }
    }

    /// The failure with a call that may help.
    pub(crate) fn suggesting(mut self, call: Call) -> Self {
        self.data.guidance.push(call);
        self
    }

    pub(crate) fn is_outage(&self) -> bool {
        self.is_outage
    }

    pub(crate) fn with_diff(mut self, diff: Vec<Shown>) -> Self {
        self.data.diff = diff;
        self
    }

    /// The failure with `more` said after it.
    pub(crate) fn and(mut self, more: impl std::fmt::Display) -> Self {
        self.message = format!("{}; {more}", self.message.trim_end_matches('.'));
        self
    }

    pub(crate) fn into_response(self, budget: Budget) -> Response {
        Response {
            is_outage: self.is_outage,
            ..Response::new(&Reply { success: false, message: self.message, data: self.data }, budget)
        }
    }
}

impl std::fmt::Display for Failure {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}

macro_rules! failure_from {
    ($($error:ty),*) => {$(
        impl From<$error> for Failure {
            fn from(error: $error) -> Self {
                Self::new(error.to_string())
            }
        }
    )*};
}

impl From<n8n_api::client::Error> for Failure {
    fn from(error: n8n_api::client::Error) -> Self {
        use n8n_api::client::Error::{Cursor, NotFound};
        Self { is_outage: !matches!(error, NotFound | Cursor(_)), ..Self::new(error.to_string()) }
    }
}

impl From<n8n_api::client::CatalogueError> for Failure {
    fn from(error: n8n_api::client::CatalogueError) -> Self {
        Self { is_outage: true, ..Self::new(error.to_string()) }
    }
}

failure_from!(exec_format::QueryError, json_view::PathError, workflow_edit::EditError, orchestrator::Error, String);
