//! What is known about node types: the role of each in a workflow, what it does to the world, what it calls, and how it
//! is started. No other module names a node type.
//!
//! An API key cannot read n8n's node descriptions, so these are tables of facts. Each answer errs on the safe side for
//! a node that is not in them.

mod calls;
mod conditions;
mod copies;
mod effects;
mod exchanges;
mod failures;
mod items;
mod needs;
mod programs;
mod roles;
mod shape;
mod triggers;

use json_view::{Raw, View};

pub use self::calls::CalledWorkflow;
pub use self::conditions::Condition;
pub use self::copies::MadeValue;
pub use self::effects::Effect;
pub use self::failures::OnFailure;
pub use self::items::{Join, Making, NamedField};
pub use self::needs::Reference;
pub use self::programs::Program;
pub use self::roles::Role;
pub use self::triggers::{Schedule, ScheduleNumber};
use crate::Node;

const CORE_PACKAGE: &str = "n8n-nodes-base.";
const AI_PACKAGE: &str = "@n8n/n8n-nodes-langchain.";

/// The ways to write a type, for a message.
pub const TYPE_EXAMPLES: &str = "slack, n8n-nodes-base.slack or @n8n/n8n-nodes-langchain.agent";

/// The type of a node, such as `n8n-nodes-base.httpRequest`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct NodeType<'a>(pub &'a str);

/// A node together with its parameters, which decide much of what it does.
#[derive(Debug, Clone, Copy)]
pub struct NodeConfig<'a> {
    /// The node.
    pub node: &'a Node,
    parameters: Raw<'a>,
}

/// A node's parameters as they may be shown, for the answers that quote them.
#[derive(Debug, Clone, Copy)]
pub struct NodeSettings<'a> {
    /// Its type.
    pub node_type: NodeType<'a>,
    /// Its parameters, with their secrets hidden.
    pub parameters: View<'a>,
}

/// A node type, by the package that it comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Type<'a> {
    Core(&'a str),
    Ai(&'a str),
    Community,
}

impl<'a> NodeType<'a> {
    /// The full types that `name` would have in n8n's own packages.
    pub fn official_candidates(name: &str) -> [String; 2] {
        [CORE_PACKAGE, AI_PACKAGE].map(|package| format!("{package}{name}"))
    }

    /// The type in full. Other tools write n8n's own packages without their start, as in `nodes-base.slack`.
    pub fn expanded(self) -> String {
        let Some((package, name)) = self.0.split_once('.') else { return self.0.to_owned() };
        match package.trim_start_matches("n8n-") {
            "nodes-base" => format!("{CORE_PACKAGE}{name}"),
            "nodes-langchain" => format!("{AI_PACKAGE}{name}"),
            _ => self.0.to_owned(),
        }
    }

    /// The type as it is shown: without the name of n8n's own packages. A community node keeps its package.
    pub fn short(self) -> &'a str {
        [CORE_PACKAGE, AI_PACKAGE].iter().find_map(|package| self.0.strip_prefix(package)).unwrap_or(self.0)
    }

    /// Its name inside its package.
    pub fn name(self) -> &'a str {
        self.0.rsplit('.').next().unwrap_or_default()
    }

    /// Whether it comes with n8n.
    pub fn is_official(self) -> bool {
        self.classified() != Type::Community
    }

    fn classified(self) -> Type<'a> {
        if let Some(name) = self.0.strip_prefix(CORE_PACKAGE) {
            // n8n derives `slackTool` from `slack`, and it does the same.
            Type::Core(name.strip_suffix("Tool").unwrap_or(name))
        } else if let Some(name) = self.0.strip_prefix(AI_PACKAGE) {
            Type::Ai(name)
        } else {
            Type::Community
        }
    }
}

impl<'a> NodeConfig<'a> {
    /// `node`, whose spans point into `document`.
    pub fn new(node: &'a Node, document: &'a str) -> Self {
        Self { node, parameters: node.parameters.of(document) }
    }

    fn node_type(self) -> Type<'a> {
        self.node.node_type().classified()
    }

    /// A parameter as text; empty if it is not set.
    fn text(self, key: &str) -> String {
        self.parameters.field_text(key)
    }
}

/// Whether `name` is one of the words of `table`.
fn is_in(table: &str, name: &str) -> bool {
    table.split(' ').any(|listed| listed == name)
}
