//! MCP over Streamable HTTP, behind a bearer token.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use rmcp::ServerHandler;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use secrecy::{ExposeSecret, SecretString};
use subtle::ConstantTimeEq;
use tokio::net::TcpListener;

/// Where to listen, and whom to let in.
#[derive(Debug, Clone)]
pub struct HttpSettings {
    /// The address or name to listen on.
    pub host: String,
    /// The port; 0 takes a free one.
    pub port: u16,
    /// The bearer token that every request must carry.
    pub token: SecretString,
}

/// A server that is listening and not yet answering.
pub struct HttpServer {
    listener: TcpListener,
    token: Arc<SecretString>,
}

impl HttpServer {
    /// Starts listening.
    pub async fn bind(settings: HttpSettings) -> std::io::Result<Self> {
        Ok(Self { listener: TcpListener::bind((settings.host, settings.port)).await?, token: Arc::new(settings.token) })
    }

    /// Where it listens.
    pub fn address(&self) -> std::io::Result<SocketAddr> {
        self.listener.local_addr()
    }

    /// Serves `/mcp` and `/health`.
    pub async fn serve(self, handler: impl ServerHandler + Clone) -> std::io::Result<()> {
        let config = StreamableHttpServerConfig::default().enforce_origin_validation();
        let mcp =
            StreamableHttpService::new(move || Ok(handler.clone()), Arc::new(LocalSessionManager::default()), config);
        let router = Router::new()
            .route_service("/mcp", mcp)
            .route_layer(from_fn_with_state(self.token, authenticate))
            .route("/health", axum::routing::get("ok"));
        axum::serve(self.listener.tap_io(|stream| drop(stream.set_nodelay(true))), router).await
    }
}

async fn authenticate(State(token): State<Arc<SecretString>>, request: Request, next: Next) -> Response {
    let given =
        request.headers().get(header::AUTHORIZATION).and_then(|value| value.as_bytes().strip_prefix(b"Bearer "));
    match given.is_some_and(|given| given.ct_eq(token.expose_secret().as_bytes()).into()) {
        true => next.run(request).await,
        false => (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, "Bearer")], "a valid bearer token is required")
            .into_response(),
    }
}
