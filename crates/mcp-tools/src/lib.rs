//! The MCP tools of n8n-mcp.
//!
//! A call flows one way: [`Server`] → registry (coerce and check the arguments) → tool → [`Loader`] → a pure
//! formatter → response builder. No tool can skip the first or the last step.

mod arguments;
mod call;
mod completions;
mod context;
mod held;
mod in_use;
mod loader;
mod orchestration;
mod progress;
mod prompts;
mod protocol;
mod references;
mod registry;
mod resources;
mod response;
mod retrying;
mod samples;
mod scan;
mod schema;
mod server;
mod successes;
mod tools;
mod turns;
mod writing;

pub use context::{Options, Toolset};
pub use loader::Loader;
pub use orchestration::Orchestrator;
pub use progress::{Progress, Step};
pub use references::execution_id;
pub use response::{Failure, Response};
pub use server::Server;
