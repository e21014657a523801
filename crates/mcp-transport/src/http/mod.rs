//! MCP over Streamable HTTP. A request passes, in order: Host and Origin, authentication, its session's owner, the limits.

mod challenge;
mod endpoint;
mod fan_out;
mod guard;
mod keep_alive;
mod priming;
mod sessions;
mod site;

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::middleware::from_fn_with_state;
use axum::routing::{any, get};
use axum::serve::ListenerExt;
use rmcp::ServerHandler;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use self::endpoint::Endpoint;
use self::guard::Guard;
pub use self::site::AllowedNames;
use crate::auth::Gate;
use crate::{Access, Authentication, CALL_LIMIT, DRAIN_TIME};

/// Where to listen, whom to let in, and how many.
#[derive(Debug, Clone)]
pub struct HttpSettings {
    /// The address or name to listen on.
    pub host: String,
    /// The port; 0 takes a free one.
    pub port: u16,
    /// Whom to let in.
    pub authentication: Authentication,
    /// The names that the server goes by.
    pub site: AllowedNames,
    /// The most calls in flight.
    pub max_calls: usize,
    /// The most sessions.
    pub max_sessions: usize,
    /// How long an unused session lives.
    pub session_lifetime: Duration,
}

impl HttpSettings {
    /// The defaults, on a free port of loopback.
    pub fn new(authentication: Authentication) -> Self {
        Self {
            host: "127.0.0.1".into(),
            port: 0,
            authentication,
            site: AllowedNames::default(),
            max_calls: CALL_LIMIT,
            max_sessions: 1000,
            session_lifetime: Duration::from_secs(1800),
        }
    }
}

/// A server that is listening and not yet answering.
pub struct HttpServer {
    listener: TcpListener,
    guard: Arc<Guard>,
    settings: HttpSettings,
}

impl HttpServer {
    /// Checks the settings and starts listening.
    pub async fn bind(settings: HttpSettings) -> io::Result<Self> {
        let gate = Gate::new(settings.authentication.clone()).map_err(io::Error::other)?;
        let addresses: Vec<SocketAddr> =
            tokio::net::lookup_host((settings.host.trim_matches(['[', ']']), settings.port)).await?.collect();
        if matches!(settings.authentication, Authentication::None)
            && addresses.iter().any(|address| !address.ip().is_loopback())
        {
            return Err(io::Error::other("serving without authentication is accepted only on loopback"));
        }
        let listener = TcpListener::bind(addresses.as_slice()).await?;
        let guard = Guard::new(
            gate,
            settings.site.clone().listening_at(&settings.host, listener.local_addr()?).map_err(io::Error::other)?,
        );
        Ok(Self { listener, guard: Arc::new(guard), settings })
    }

    /// Where it listens.
    pub fn address(&self) -> io::Result<SocketAddr> {
        self.listener.local_addr()
    }

    /// Serves `/mcp` and `/health` until `stop` ends, and then until the calls in flight have. `handler` gives the
    /// handler for callers with each kind of access. A reader gets 403 for a tool that `get_tool` finds only in the full one.
    pub async fn serve<H: ServerHandler + Clone>(
        self,
        handler: impl Fn(Access) -> H,
        stop: impl Future<Output = ()>,
    ) -> io::Result<()> {
        let (closing, closed) = (CancellationToken::new(), CancellationToken::new());
        let endpoint = Arc::new(Endpoint::new(handler, &self.settings, self.guard.clone(), closed.clone()));
        let metadata = get(guard::resource_metadata).with_state(self.guard.clone());
        let router = Router::new()
            .route(
                "/mcp",
                any(endpoint::handle::<H>)
                    .with_state(endpoint.clone())
                    .layer(from_fn_with_state(self.guard.clone(), guard::authenticate)),
            )
            .route(guard::METADATA_PATH, metadata.clone())
            .route(&format!("{}/{{*resource}}", guard::METADATA_PATH), metadata)
            .layer(self.guard.site.cors())
            .layer(from_fn_with_state(self.guard.clone(), guard::check_site))
            // A load balancer calls this by any name.
            .route("/health", get("ok"));
        let listener = self.listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        let serving = axum::serve(listener, router.into_make_service_with_connect_info::<SocketAddr>())
            .with_graceful_shutdown(closing.clone().cancelled_owned());
        let drain = async {
            stop.await;
            closing.cancel();
            let _ = tokio::time::timeout(DRAIN_TIME, endpoint.drained()).await;
            // What is left are streams that only stay open.
            closed.cancel();
            tokio::time::sleep(Duration::from_secs(1)).await;
        };
        tokio::select! {
            served = serving => served,
            () = drain => Ok(()),
        }
    }
}
