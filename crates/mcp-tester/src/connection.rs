//! An MCP client whose every message is copied to the page.

use std::error::Error;
use std::time::Duration;

use rmcp::model::{CancelledNotificationParam, ClientRequest, ProtocolVersion};
use rmcp::service::{
    ClientLifecycleMode, ClientServiceExt, PeerRequestOptions, RunningService, RxJsonRpcMessage, TxJsonRpcMessage,
};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{IntoTransport, StreamableHttpClientTransport, Transport};
use rmcp::{Peer, RoleClient, ServiceError};
use serde_json::{Value, json};
use tokio::sync::mpsc::UnboundedSender;
use tokio_util::sync::CancellationToken;

use crate::Target;

const CONNECT_TIME: Duration = Duration::from_secs(20);

/// One of our own servers by name, or any other by URL.
#[derive(serde::Deserialize)]
pub(crate) struct Destination {
    target: Option<String>,
    #[serde(default)]
    url: String,
    #[serde(default)]
    token: String,
}

/// The way to the page. A server may repeat its bearer token, so that is taken out of everything.
#[derive(Clone)]
pub(crate) struct Outbox {
    sender: UnboundedSender<String>,
    bearer: String,
}

impl Outbox {
    pub(crate) fn new(sender: UnboundedSender<String>) -> Self {
        Self { sender, bearer: String::new() }
    }

    pub(crate) fn send(&self, mut event: Value) {
        fn hide(value: &mut Value, secret: &str) {
            match value {
                Value::String(text) if text.contains(secret) => *text = text.replace(secret, json_view::REDACTED),
                Value::Array(all) => all.iter_mut().for_each(|child| hide(child, secret)),
                Value::Object(all) => {
                    all.values_mut().for_each(|child| hide(child, secret));
                    let hidden = |(key, child): (String, Value)| (key.replace(secret, json_view::REDACTED), child);
                    *all = std::mem::take(all).into_iter().map(hidden).collect();
                }
                _ => {}
            }
        }
        // The page acts on results, and a token such as "test" is part of ordinary names.
        let shortest = |key: &str| if key == "result" { 12 } else { 1 };
        for key in ["message", "result", "error"].into_iter().filter(|key| self.bearer.len() >= shortest(key)) {
            event.get_mut(key).into_iter().for_each(|part| hide(part, &self.bearer));
        }
        // The page may have gone.
        let _ = self.sender.send(event.to_string());
    }

    fn log(&self, direction: &str, message: &impl serde::Serialize) {
        let at = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64() * 1000.0;
        self.send(json!({"type": "message", "direction": direction, "message": message, "at": at}));
    }

    /// `is_lost` says that the server is gone, as opposed to having refused.
    pub(crate) fn fail(&self, id: u64, why: &str, is_lost: bool) {
        self.send(json!({"type": "answer", "id": id, "error": why, "isLost": is_lost}));
    }
}

struct Logged<T>(T, Outbox);

impl<T: Transport<RoleClient>> Transport<RoleClient> for Logged<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        message: TxJsonRpcMessage<RoleClient>,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        self.1.log("sent", &message);
        self.0.send(message)
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<RoleClient>> {
        let message = self.0.receive().await?;
        self.1.log("received", &message);
        Some(message)
    }

    fn close(&mut self) -> impl Future<Output = Result<(), T::Error>> + Send {
        self.0.close()
    }
}

/// Dropping it ends the session.
pub(crate) struct Connection {
    client: RunningService<RoleClient, ()>,
    outbox: Outbox,
}

impl Connection {
    pub(crate) fn open(
        to: Destination,
        targets: &[Target],
        mut outbox: Outbox,
    ) -> impl Future<Output = Result<Self, String>> + use<> {
        let own = targets.iter().find(|target| to.target.as_deref() == Some(target.name)).map(|target| (target.open)());
        async move {
            if let Some(stream) = own {
                return Self::start(stream?, ClientLifecycleMode::Initialize, outbox).await;
            }
            let url = reqwest::Url::parse(to.url.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
            let url = url.ok_or("The address must be a URL such as http://127.0.0.1:3000/mcp")?;
            outbox.bearer = to.token.trim().trim_start_matches("Bearer ").into();
            let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str());
            config.auth_header = Some(outbox.bearer.clone()).filter(|token| !token.is_empty());
            // A redirect would take the token along.
            let mut http = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
            if url.scheme() == "http" {
                http = http.no_proxy().tls_certs_only([]);
            }
            let transport =
                StreamableHttpClientTransport::with_client(http.build().map_err(|error| explained(&error))?, config);
            let newest = ClientLifecycleMode::Auto {
                preferred_versions: vec![ProtocolVersion::V_2026_07_28],
                legacy_version: None,
            };
            Self::start(transport, newest, outbox).await
        }
    }

    async fn start<E: Error + Send + Sync + 'static, A>(
        transport: impl IntoTransport<RoleClient, E, A>,
        lifecycle: ClientLifecycleMode,
        outbox: Outbox,
    ) -> Result<Self, String> {
        let starting = ().serve_with_lifecycle(Logged(transport.into_transport(), outbox.clone()), lifecycle);
        match tokio::time::timeout(CONNECT_TIME, starting).await {
            Ok(Ok(client)) => Ok(Self { client, outbox }),
            Ok(Err(error)) if outbox.bearer.is_empty() => Err(explained(&error)),
            Ok(Err(error)) => Err(explained(&error).replace(&outbox.bearer, json_view::REDACTED)),
            Err(_) => Err(format!("The server did not answer within {} s", CONNECT_TIME.as_secs())),
        }
    }

    /// Tells the page how its command `id` to connect has ended.
    pub(crate) fn announced(outcome: Result<Self, String>, id: u64, outbox: &Outbox) -> Option<Self> {
        let connection = outcome.inspect_err(|why| outbox.fail(id, why, false)).ok()?;
        connection.outbox.send(json!({"type": "answer", "id": id, "result": connection.client.peer_info().as_deref()}));
        Some(connection)
    }

    /// Sends `request`, and answers the page when it has ended. The token cancels it, and is cancelled when it ends.
    pub(crate) fn request(&self, id: u64, request: Value) -> CancellationToken {
        let (peer, outbox, cancel) = (self.client.peer().clone(), self.outbox.clone(), CancellationToken::new());
        let watched = cancel.clone();
        tokio::spawn(async move {
            match serde_json::from_value(request) {
                Err(error) => outbox.fail(id, &format!("That is no MCP request: {error}"), false),
                Ok(request) => match exchange(&peer, id, request, &outbox, &watched).await {
                    Ok(answer) => outbox.send(answer),
                    Err(ServiceError::McpError(error)) => {
                        outbox.fail(id, &format!("{} ({})", error.message, error.code.0), false)
                    }
                    Err(ServiceError::Cancelled { .. }) => outbox.fail(id, "Cancelled", false),
                    Err(error) if error.to_string().contains("HTTP 500") => {
                        outbox.fail(id, "The server answered HTTP 500", false)
                    }
                    Err(error) => outbox.fail(id, &explained(&error), true),
                },
            }
            watched.cancel();
        });
        cancel
    }
}

async fn exchange(
    peer: &Peer<RoleClient>,
    id: u64,
    request: ClientRequest,
    outbox: &Outbox,
    cancel: &CancellationToken,
) -> Result<Value, ServiceError> {
    let start = std::time::Instant::now();
    let handle = peer.send_cancellable_request(request, PeerRequestOptions::no_options()).await?;
    outbox.send(json!({"type": "started", "id": id, "progressToken": handle.progress_token}));
    let request_id = handle.id.clone();
    let Some(result) = cancel.run_until_cancelled(handle.await_response()).await else {
        peer.notify_cancelled(CancelledNotificationParam::new(Some(request_id), None)).await?;
        return Err(ServiceError::Cancelled { reason: None });
    };
    let (millis, result) = (start.elapsed().as_secs_f64() * 1000.0, json!(result?));
    let blocks = ["content", "contents"].into_iter().filter_map(|key| result.get(key)?.as_array()).flatten();
    let tokens: usize = blocks.filter_map(|block| block.get("text")?.as_str()).map(json_view::count_tokens).sum();
    Ok(json!({"type": "answer", "id": id, "result": result, "millis": millis, "tokens": tokens}))
}

/// rmcp's messages name its own types, so the usual causes are put into plain words.
fn explained(error: &(dyn Error + 'static)) -> String {
    let chain: Vec<String> =
        std::iter::successors(Some(error), |error| (*error).source()).map(ToString::to_string).collect();
    let whole = json_view::pattern!(r"Transport \[.*?\] error: ").replace_all(&chain.join(": "), "").into_owned();
    let has = |parts: &[&str]| parts.iter().any(|part| whole.to_lowercase().contains(part));
    match () {
        () if has(&["auth required", "401 unauthorized"]) => {
            "The server refused: it needs a valid bearer token (401)".into()
        }
        () if has(&["insufficient scope", "403 forbidden"]) => "The server refused this token or origin (403)".into(),
        () if has(&["certificate"]) => "The server's TLS certificate is not trusted".into(),
        () if has(&["error sending request"]) => {
            "The server cannot be reached; check the address, and that it is running".into()
        }
        () if has(&["404 not found"]) => "No MCP server answers at that path (404); it often ends in /mcp".into(),
        () => json_view::clip(&whole, 400).into(),
    }
}
