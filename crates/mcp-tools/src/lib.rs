//! The MCP tools of n8n-mcp.
//!
//! A call flows one way: [`Server`] → registry (coerce and check the arguments) → tool → `n8n-ops` → a pure formatter →
//! response builder. No tool can skip the first or the last step.

mod arguments;
mod call;
mod completions;
mod context;
mod orchestration;
mod paging;
mod prompts;
mod protocol;
mod registry;
mod resources;
mod response;
mod schema;
mod server;
mod tools;

pub use orchestration::Orchestrator;
pub use registry::Toolset;
pub use response::Response;
use response::ToolError;
pub use server::{Options, Server};
