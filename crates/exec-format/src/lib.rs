//! Small, true, secret-free reports on n8n executions.
//!
//! Give it the body of `GET /api/v1/executions/ID?includeData=true`, and it names the cause of a failure in a few
//! hundred tokens, then shows any node, item or value within a [`Budget`]. It does no I/O.
//!
//! ```
//! use exec_format::{Budget, Case, Execution, NodeQuery, SUMMARY_BUDGET};
//!
//! let body = r#"{"id": "7", "status": "error", "mode": "webhook", "data": {"resultData": {
//!   "lastNodeExecuted": "Charge",
//!   "runData": {
//!     "Orders": [{"data": {"main": [[{"json": {"id": "A-1"}}, {"json": {"id": "A-2", "apiKey": "k9Xw2mQ7"}}]]}}],
//!     "Charge": [{"source": [{"previousNode": "Orders"}],
//!                 "error": {"message": "card declined", "context": {"itemIndex": 1}}}]}}}}"#;
//! let case = Case::new(Execution::parse(body.to_owned())?);
//!
//! let summary = case.summary(None, SUMMARY_BUDGET)?;
//! assert_eq!(summary.message, "Charge failed on input item 1 of 2: card declined");
//! let item = summary.data.failure.and_then(|failure| failure.input_item);
//! assert_eq!(item.map(|item| item.json().to_owned()).as_deref(), Some(r#"{"id":"A-2","apiKey":"[redacted]"}"#));
//!
//! let query = NodeQuery { node_name: Some("Orders".into()), ..NodeQuery::default() };
//! let node = case.node(&query, Budget::new(2500))?;
//! assert_eq!(node.data.output.map(|output| output.total), Some(2));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | Question | Answer |
//! |---|---|
//! | What happened, and why? | [`Case::summary`], [`Case::summary_text`] |
//! | What did one node get and give? | [`Case::node`], [`Case::node_text`], [`Case::value`] |
//! | Where did this item come from? | [`Case::trace`] |
//! | What became of this value? | [`Search`] |
//! | What is different from last time? | [`compare`] |
//! | What keeps failing? | [`FailureGroups`] |
//!
//! A cause may lie in a sub-workflow. [`Case::needs`] says what else to fetch; without it, the summary says what it
//! could not follow.

mod case;
mod compare;
mod diagnosis;
mod execution;
mod failure_groups;
mod item;
mod node;
mod reader;
pub mod retry;
mod search;
mod secrets;
mod shape;
mod summary;
mod terminal;
mod trace;
mod words;

pub use case::{Answer, Case, Depth, Need};
pub use compare::{Comparison, compare, got_further};
pub use diagnosis::{Failure, Finding, FindingKind, Repeats};
pub use execution::{Execution, Redaction};
pub use failure_groups::{FailureGroup, FailureGroups, Sighting};
pub use json_view::{Budget, Call, Reply, Shown, ValuePage};
pub use n8n_model::ReadError;
pub use node::{Items, NodeDetail, NodeQuery, Side};
pub use search::{Occurrence, Search};
pub use shape::{MissingField, missing_field};
pub use summary::{NodeRow, Statistics, Summary};
pub use terminal::printable;
pub use trace::{Trace, TraceQuery};
pub use words::{plural, time};

/// The default size of a summary.
pub const SUMMARY_BUDGET: Budget = Budget::new(1000);

/// A question that the execution cannot answer. The message says why, and what could be asked instead.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct QueryError(String);

impl From<json_view::PathError> for QueryError {
    fn from(error: json_view::PathError) -> Self {
        Self(error.to_string())
    }
}
