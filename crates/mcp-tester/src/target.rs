//! A server inside this process that the page can connect to.

use std::collections::BTreeMap;

use rmcp::ServerHandler;
use tokio::io::DuplexStream;

/// The sizes that a server's replies keep to, in tokens.
#[derive(Debug, Clone, serde::Serialize)]
pub struct Budgets {
    /// The most for any reply.
    pub ceiling: usize,
    /// The default of each tool that has a smaller one.
    pub tools: BTreeMap<&'static str, usize>,
}

/// A server to offer.
pub struct Target {
    pub(crate) name: &'static str,
    pub(crate) budgets: Budgets,
    /// Starts a session, and gives the client's end of it.
    pub(crate) open: Box<dyn Fn() -> Result<DuplexStream, String> + Send + Sync>,
}

impl Target {
    /// `handler` is called for each connection, so a server that is never chosen is never set up.
    pub fn new<H: ServerHandler>(
        name: &'static str,
        budgets: Budgets,
        handler: impl Fn() -> Result<H, String> + Send + Sync + 'static,
    ) -> Self {
        let open = move || {
            let (client, server) = tokio::io::duplex(64 << 10);
            let (input, output) = tokio::io::split(server);
            tokio::spawn(mcp_transport::serve_lines(handler()?, input, output, std::future::pending()));
            Ok(client)
        };
        Self { name, budgets, open: Box::new(open) }
    }
}
