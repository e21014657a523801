//! `/mcp`, for a caller who has been let in.

use std::sync::Arc;
use std::time::Duration;

use axum::Extension;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::response::Response;
use http_body_util::BodyExt;
use rmcp::ServerHandler;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::guard::{Guard, json, later, refusal};
use super::keep_alive::kept_alive;
use super::sessions::{Owner, SESSION_HEADER, Sessions};
use super::{HttpSettings, fan_out, priming};
use crate::auth::Caller;
use crate::message::{self, Incoming, Message, STATELESS_REVISION};
use crate::{Access, MESSAGE_LIMIT};

const BODY_TIME: Duration = Duration::from_secs(60);

/// What serves the callers with one kind of access.
struct Service<H> {
    handler: H,
    http: StreamableHttpService<H, LocalSessionManager>,
}

pub(super) struct Endpoint<H> {
    full: Service<H>,
    read_only: Service<H>,
    guard: Arc<Guard>,
    sessions: Sessions,
    calls: Arc<Semaphore>,
    max_calls: usize,
}

impl<H: ServerHandler + Clone> Endpoint<H> {
    pub(super) fn new(
        handler: impl Fn(Access) -> H,
        settings: &HttpSettings,
        guard: Arc<Guard>,
        closed: CancellationToken,
    ) -> Self {
        let sessions = Sessions::new(settings);
        // Host and Origin were checked further out, where it also covers the answers that rmcp does not make.
        let config = StreamableHttpServerConfig::default().disable_allowed_hosts().disable_allowed_origins();
        let config = config.with_max_request_body_bytes(MESSAGE_LIMIT).with_cancellation_token(closed);
        let [full, read_only] = [Access::Full, Access::ReadOnly].map(handler).map(|handler| Service {
            handler: handler.clone(),
            http: StreamableHttpService::new(move || Ok(handler.clone()), sessions.manager.clone(), config.clone()),
        });
        Self {
            full,
            read_only,
            guard,
            sessions,
            calls: Arc::new(Semaphore::new(settings.max_calls)),
            max_calls: settings.max_calls,
        }
    }

    /// Ends when no call is in flight.
    pub(super) async fn drained(&self) {
        drop(self.calls.acquire_many(u32::try_from(self.max_calls).unwrap_or(u32::MAX)).await);
    }

    async fn pass(&self, caller: &Caller, request: Request) -> Response {
        let service = if caller.access == Access::Full { &self.full } else { &self.read_only };
        service.http.handle(request).await.map(Body::new)
    }

    fn needs_full_access(&self, tool: &str) -> bool {
        self.read_only.handler.get_tool(tool).is_none() && self.full.handler.get_tool(tool).is_some()
    }

    /// Opens a session, within the limit on those.
    async fn initialize(&self, caller: &Caller, parts: Parts, message: Message) -> Response {
        let revision = message.head.asked_revision().to_owned();
        let owner = Owner { caller: caller.clone(), revision: revision.clone() };
        let Some(response) = self.sessions.open(owner, self.send(caller, parts, message)).await else {
            let why = "there are too many sessions; end one with DELETE, or wait for one to expire";
            return later(30, refusal(StatusCode::SERVICE_UNAVAILABLE, why));
        };
        priming::suited_to(&revision, response)
    }

    /// Hands one message to rmcp, within the limit on calls.
    async fn send(&self, caller: &Caller, mut parts: Parts, Message { head, text }: Message) -> Response {
        if caller.access == Access::ReadOnly
            && let Some(tool) = head.called_tool()
            && self.needs_full_access(tool)
        {
            return self.guard.refuse_write(caller, head.id.as_ref(), tool);
        }
        let permit = match head.is_call().then(|| self.calls.clone().try_acquire_owned()).transpose() {
            Ok(permit) => Arc::new(permit),
            Err(_) => {
                return later(1, json(StatusCode::TOO_MANY_REQUESTS, message::busy(head.id.as_ref(), self.max_calls)));
            }
        };
        // rmcp hands the request's parts to the handler, so the call counts until both it and its answer have ended.
        parts.extensions.insert(permit.clone());
        if let Some(subject) = &caller.subject {
            // At this level it is shown with every line that is.
            parts.extensions.insert(tracing::error_span!("caller", sub = ?subject));
        }
        parts.headers.insert(header::ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        parts.headers.remove(header::CONTENT_LENGTH);
        let response = self.pass(caller, Request::from_parts(parts, text.into())).await;
        response.map(|body| {
            Body::new(body.map_frame(move |frame| {
                let _held = &permit;
                frame
            }))
        })
    }
}

pub(super) async fn handle<H: ServerHandler + Clone>(
    State(endpoint): State<Arc<Endpoint<H>>>,
    Extension(caller): Extension<Caller>,
    request: Request,
) -> Response {
    let (mut parts, body) = request.into_parts();
    let is_stateless = parts
        .headers
        .get("mcp-protocol-version")
        .is_some_and(|revision| revision.as_bytes() >= STATELESS_REVISION.as_bytes());
    if is_stateless {
        parts.headers.remove(SESSION_HEADER);
    }
    let mut revision = None;
    if let Some(id) = parts.headers.get(SESSION_HEADER) {
        revision = endpoint.sessions.revision(id.to_str().unwrap_or_default(), &caller).await;
        // Somebody else's session looks like one that does not exist.
        if revision.is_none() {
            return refusal(StatusCode::NOT_FOUND, "there is no such session; initialize a new one");
        }
    }
    let response = match parts.method {
        Method::POST => post(endpoint, caller, parts, body, is_stateless).await,
        _ => endpoint.pass(&caller, Request::from_parts(parts, Body::empty())).await,
    };
    match revision {
        Some(revision) => priming::suited_to(&revision, response),
        None => response,
    }
}

async fn post<H: ServerHandler + Clone>(
    endpoint: Arc<Endpoint<H>>,
    caller: Caller,
    parts: Parts,
    body: Body,
    is_stateless: bool,
) -> Response {
    let too_large =
        || refusal(StatusCode::PAYLOAD_TOO_LARGE, &format!("a request may have at most {} MB", MESSAGE_LIMIT >> 20));
    let header = |name| parts.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    if header(header::CONTENT_LENGTH).parse().is_ok_and(|length: usize| length > MESSAGE_LIMIT) {
        return too_large();
    }
    let bytes = match tokio::time::timeout(BODY_TIME, axum::body::to_bytes(body, MESSAGE_LIMIT)).await {
        Ok(Ok(bytes)) => bytes,
        Ok(Err(_)) => return too_large(),
        Err(_) => return refusal(StatusCode::REQUEST_TIMEOUT, "the request's body did not arrive in time"),
    };
    let takes_events = header(header::ACCEPT).contains("text/event-stream");
    match message::read(&bytes) {
        Err(error) => json(StatusCode::BAD_REQUEST, error),
        Ok(Incoming::One(message)) if is_stateless && takes_events => {
            kept_alive(async move { endpoint.send(&caller, parts, message).await }).await
        }
        Ok(Incoming::One(message)) => {
            let response = if message.head.is("initialize") {
                endpoint.initialize(&caller, parts, message).await
            } else {
                endpoint.send(&caller, parts, message).await
            };
            if takes_events { response } else { fan_out::as_json(response).await }
        }
        Ok(Incoming::Batch(_)) if is_stateless => json(StatusCode::BAD_REQUEST, message::no_batches()),
        Ok(Incoming::Batch(_)) if !parts.headers.contains_key(SESSION_HEADER) => {
            refusal(StatusCode::BAD_REQUEST, "a batch needs a session; initialize first")
        }
        Ok(Incoming::Batch(members)) => {
            let as_events = takes_events && members.iter().flatten().any(|message| message.head.wants_progress());
            let mut answers = Vec::new();
            // In order, so that a cancellation finds the request before it. Each returns as soon as its stream is open.
            for member in members {
                answers.push(match member {
                    Ok(message) => {
                        Ok((message.head.request_id().cloned(), endpoint.send(&caller, parts.clone(), message).await))
                    }
                    Err(error) => Err(error),
                });
            }
            fan_out::joined(answers, as_events).await
        }
    }
}
