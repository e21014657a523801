//! What n8n is: its workflows, executions, expressions and node types. It does no I/O.
//!
//! An [`Execution`] is an index into n8n's reply, not a tree: items stay as text until somebody shows them. Reading is
//! tolerant, so an unknown field, status or type never makes an execution unreadable. Nothing here is redacted.

mod execution;
pub mod expression;
pub mod node_types;
mod span;
mod template;
mod workflow;

pub use execution::{Branches, Execution, ExecutionMeta, ReadError, Run, Source, from_editor_reply, id_order};
pub use node_types::short_type;
pub use span::Span;
pub use template::{Template, TemplateHit, TemplatePage};
pub use workflow::{Alias, Graph, Link, MAIN, Node, Workflow, aliases, edits};
