//! stdio and Streamable HTTP around any rmcp handler. It knows nothing of n8n.
//!
//! rmcp speaks every revision of the protocol. This adds what it leaves out: batches, an answer to invalid JSON,
//! authentication, sessions that belong to their caller, limits, and a shutdown that lets calls finish.

mod auth;
mod http;
mod message;
mod stdio;

use std::time::Duration;

pub use auth::{Access, Authentication, Grant, Provider};
pub use http::{AllowedNames, HttpServer, HttpSettings};
pub use stdio::{serve_lines, serve_stdio};

/// The most messages in one batch.
pub const BATCH_LIMIT: usize = 50;
/// The most bytes in one message or batch. n8n takes no larger workflow by default.
pub const MESSAGE_LIMIT: usize = 16 << 20;
/// The most requests in flight, unless the settings say otherwise.
pub const CALL_LIMIT: usize = 256;
/// How long a shutdown waits for the calls in flight.
const DRAIN_TIME: Duration = Duration::from_secs(30);

/// Ends when the program is asked to stop, by Ctrl-C or SIGTERM. The handler is in place once this returns.
pub fn stop_signal() -> impl Future<Output = ()> {
    #[cfg(unix)]
    let terminate = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate()).ok();
    async move {
        #[cfg(unix)]
        if let Some(mut terminate) = terminate {
            return tokio::select! { _ = terminate.recv() => {}, _ = tokio::signal::ctrl_c() => {} };
        }
        let _ = tokio::signal::ctrl_c().await;
    }
}
