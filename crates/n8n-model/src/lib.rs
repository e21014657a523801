//! What n8n is: its workflows, executions, expressions and node types. It does no I/O.
//!
//! An [`Execution`] is an index into n8n's reply, not a tree: items stay as text until somebody shows them. Reading is
//! tolerant, so an unknown field, status or type never makes an execution unreadable. The index is not redacted;
//! a [`Reader`] gives its runs and items through a redactor.

mod execution;
pub mod expression;
pub mod node_types;
mod span;
mod template;
mod workflow;

pub use execution::{
    Branch, Branches, Execution, ExecutionMeta, Item, ItemAddress, Mode, NodeError, NodeRun, NodeRuns, Pair, PerBranch,
    ReadError, Reader, Request, Run, Source, Status, from_editor_reply, id_order,
};
pub use span::Span;
pub use template::{Template, TemplateHit, TemplatePage};
pub use workflow::{Alias, COPY_NAME_START, CopyMark, Graph, Link, MAIN, Node, Workflow, aliases, edits, reach};
