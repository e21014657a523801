//! The response builder. Every reply leaves through it, so none can pass its budget.

use json_view::{Budget, Call, Reply};
use serde::Serialize;

/// A reply as the client gets it: minified JSON within the call's budget.
#[derive(Debug, Clone)]
pub struct Response {
    text: String,
    is_error: bool,
}

impl Response {
    pub(crate) fn new<T: Serialize>(reply: &Reply<T>, budget: Budget) -> Self {
        Self { text: reply.to_json_within(budget), is_error: !reply.success }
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
    guidance: Vec<Call>,
}

#[derive(Serialize)]
struct FailureData {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    guidance: Vec<Call>,
}

impl Failure {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), guidance: Vec::new() }
    }

    /// The failure with a call that may help.
    pub(crate) fn suggesting(mut self, call: Call) -> Self {
        self.guidance.push(call);
        self
    }

    pub(crate) fn into_response(self, budget: Budget) -> Response {
        Response::new(
            &Reply { success: false, message: self.message, data: FailureData { guidance: self.guidance } },
            budget,
        )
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

failure_from!(n8n_api::client::Error, exec_format::QueryError, json_view::PathError, String);
