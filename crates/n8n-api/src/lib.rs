//! n8n's JSON as types and, behind the feature `client`, clients for an instance and the template catalogue.
//!
//! An [`Execution`] is an index into n8n's reply, not a tree: items stay as text until somebody shows them. Reading is
//! tolerant, so an unknown field, status or type never makes an execution unreadable. Nothing here is redacted.

#[cfg(feature = "client")]
pub mod client;
pub mod edits;
mod execution;
pub mod expression;
mod graph;
mod meta;
mod run;
mod span;
mod template;
mod workflow;

pub use execution::{Execution, ReadError};
pub use graph::{Graph, Link, MAIN, Node, short_type};
pub use meta::{ExecutionMeta, id_order};
pub use run::{Branches, Run, Source};
pub use span::Span;
pub use template::{Template, TemplateHit, TemplatePage};
pub use workflow::Workflow;
