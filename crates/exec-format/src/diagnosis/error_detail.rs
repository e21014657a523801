//! An error as plain data.

use n8n_model::Request;

/// What an error says about its cause, with secrets hidden and nothing shortened.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ErrorDetail {
    /// The cause in a few words, as a summary gives it.
    pub headline: String,
    /// The error's own message, unless that is one of n8n's stock phrases.
    pub message: Option<String>,
    /// What it adds to that.
    pub description: Option<String>,
    /// The HTTP status that a service answered with.
    pub http_status: Option<u16>,
    /// A system's code for a request that got no answer, such as `ECONNREFUSED`.
    pub system_code: Option<String>,
    /// The request that failed.
    pub request: Option<Request>,
    /// The body of the answer: JSON, or the text of anything else.
    pub response: Option<String>,
    /// The line of a Code node that failed.
    pub line: Option<Line>,
    /// The expressions that may have failed.
    pub expressions: Vec<String>,
}

/// A line of a program.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Line {
    /// Its number, from 1.
    pub number: usize,
    /// Its code.
    pub code: String,
}
