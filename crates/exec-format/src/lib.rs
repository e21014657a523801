//! Small, true, secret-free reports on n8n executions.
//!
//! Give it the body of `GET /api/v1/executions/ID?includeData=true`, and it names the cause of a failure in a few
//! hundred tokens, then shows any node, item or value within a [`Budget`] of tokens. It does no I/O. Indexes start at 0.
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
//! let failed = case.root_cause().ok_or("it did not fail")?.failed;
//! assert_eq!((failed.node_name.as_deref(), failed.error.message.as_deref()), (Some("Charge"), Some("card declined")));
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
//! | Which node failed, with which error, on which item? | [`Case::root_cause`], as data and with nothing left out |
//! | What happened, and why? | [`Case::summary`], [`Case::summary_text`] |
//! | What did one node get and give? | [`Case::node`], [`Case::node_text`], [`Case::value`] |
//! | Where did this item come from? | [`Case::trace`] |
//! | What became of this value? | [`Search`] |
//! | What is different from last time? | [`compare`] |
//! | What keeps failing? | [`FailureGroups`] |
//!
//! A [`RootCause`] is for a program, and is there for any execution that ended in an error or a crash. A [`Summary`]
//! says the same and more for an agent, shortened to its budget.
//!
//! A cause may lie in a sub-workflow. [`Case::needs`] says what else to fetch, and [`Case::provide`] takes it. Without
//! that, both say what they could not follow.

mod calls;
mod case;
mod compare;
mod diagnosis;
mod execution;
mod failure_groups;
mod lineage;
mod node;
mod query;
pub mod retry;
mod root_cause;
mod search;
mod secrets;
mod shape;
mod shown_item;
mod summary;
mod terminal;
mod trace;
mod words;

pub use case::{Answer, Case, Depth, Need};
pub use compare::{Comparison, compare, got_further};
pub use diagnosis::{ErrorDetail, Failure, Finding, FindingKind, Line, Origin, Repeats, Severity, SharedWith};
pub use execution::{Execution, Redaction};
pub use failure_groups::{FailureGroup, FailureGroups, FailureRecord};
pub use jiff::Timestamp;
pub use json_view::{Budget, Call, Position, Redactor, Reply, Shown, ValuePage};
/// The model of n8n that an execution is read into.
pub use n8n_model as model;
pub use n8n_model::{ExecutionMeta, Graph, Mode, ReadError, Request, Status, Workflow};
pub use node::{Items, NodeDetail, NodeQuery, Side};
pub use query::QueryError;
pub use root_cause::{FailedNode, FailingItem, RootCause, failing_item};
pub use search::{Occurrence, Search};
pub use shape::{MissingField, missing_field};
pub use summary::{NodeRow, Statistics, Summary};
pub use terminal::printable;
pub use trace::{Trace, TraceQuery, dotted};
pub use words::{listed, normalised, plural, time};

/// The default size of a summary.
pub const SUMMARY_BUDGET: Budget = Budget::new(1000);
