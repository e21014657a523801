//! What is known about node types: what each does to the world, what it calls, and how it is started.
//!
//! An API key cannot read n8n's node descriptions, so these are tables of facts. Each answer errs on the safe side for
//! a node that is not in them.

mod calls;
mod effects;
mod failures;
mod shape;
mod triggers;

use json_view::Raw;

pub use self::calls::CalledWorkflow;
pub use self::effects::Effect;
pub use self::failures::OnFailure;
pub use self::shape::{may_have_several_outputs, only_version};
pub use self::triggers::{Schedule, ScheduleNumber};
use crate::Node;

const CORE_PACKAGE: &str = "n8n-nodes-base.";
const AI_PACKAGE: &str = "@n8n/n8n-nodes-langchain.";

/// A node together with its parameters, which decide much of what it does.
#[derive(Debug, Clone, Copy)]
pub struct NodeConfig<'a> {
    /// The node.
    pub node: &'a Node,
    parameters: Raw<'a>,
}

/// A node type, by the package that it comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Type<'a> {
    Core(&'a str),
    Ai(&'a str),
    Community,
}

impl<'a> Type<'a> {
    fn of(node_type: &'a str) -> Self {
        if let Some(name) = node_type.strip_prefix(CORE_PACKAGE) {
            // n8n derives `slackTool` from `slack`, and it does the same.
            Self::Core(name.strip_suffix("Tool").unwrap_or(name))
        } else if let Some(name) = node_type.strip_prefix(AI_PACKAGE) {
            Self::Ai(name)
        } else {
            Self::Community
        }
    }
}

impl<'a> NodeConfig<'a> {
    /// `node`, whose spans point into `document`.
    pub fn new(node: &'a Node, document: &'a str) -> Self {
        Self { node, parameters: node.parameters.of(document) }
    }

    fn node_type(self) -> Type<'a> {
        Type::of(&self.node.node_type)
    }

    /// A parameter as text; empty if it is not set.
    fn text(self, key: &str) -> String {
        self.parameters.field_text(key)
    }
}

/// `node_type` without the name of n8n's own packages. A community node keeps its package.
pub fn short_type(node_type: &str) -> &str {
    [CORE_PACKAGE, AI_PACKAGE].iter().find_map(|package| node_type.strip_prefix(package)).unwrap_or(node_type)
}

/// Whether `name` is one of the words of `table`.
fn is_in(table: &str, name: &str) -> bool {
    table.split(' ').any(|listed| listed == name)
}
