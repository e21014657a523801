//! MCP on standard input and output.

use rmcp::{ServerHandler, ServiceExt};

/// Serves `handler` until the client closes standard input.
pub async fn serve_stdio(handler: impl ServerHandler) -> std::io::Result<()> {
    let service = handler.serve(rmcp::transport::stdio()).await.map_err(std::io::Error::other)?;
    service.waiting().await.map(drop).map_err(std::io::Error::other)
}
