//! The tester page and its bridge. The page talks to this process over a WebSocket, and this process is the MCP client.

mod bridge;
mod connection;
mod site;
mod target;
mod tokens;

pub use site::Tester;
pub use target::{Budgets, Target};
