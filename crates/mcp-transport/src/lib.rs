//! stdio and Streamable HTTP around any rmcp handler. It knows nothing of n8n.

mod http;
mod stdio;

pub use http::{HttpServer, HttpSettings};
pub use stdio::serve_stdio;
