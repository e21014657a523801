//! Refuses strangers, and tells OAuth clients where to get a token.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use axum::Json;
use axum::extract::{ConnectInfo, Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use serde_json::{Map, Value, json};

use super::AllowedNames;
use super::challenge::{Challenge, INSUFFICIENT_SCOPE, INVALID_TOKEN};
use crate::auth::{Caller, FailedLogins, Gate, Refusal};
use crate::message::{self, BUSY, INVALID_PARAMS, INVALID_REQUEST};

pub(super) const METADATA_PATH: &str = "/.well-known/oauth-protected-resource";

pub(super) struct Guard {
    gate: Gate,
    pub(super) site: AllowedNames,
    failures: FailedLogins,
}

impl Guard {
    pub(super) fn new(gate: Gate, site: AllowedNames) -> Self {
        Self { gate, site, failures: FailedLogins::default() }
    }

    /// Where OAuth clients learn of the provider, if there is one.
    fn metadata_url(&self) -> Option<String> {
        self.gate.verifier.as_ref()?;
        let url = url::Url::parse(self.site.public_url.as_deref()?).ok()?;
        Some(format!("{}{METADATA_PATH}{}", url.origin().ascii_serialization(), url.path()))
    }

    /// The answer to a request from `address` that is not let in.
    fn refuse(&self, cause: &Refusal, address: IpAddr) -> Response {
        let (status, error, why) = match cause {
            Refusal::Unavailable => {
                let why = "the identity provider's keys cannot be fetched; the server's log says why";
                return later(5, refusal(StatusCode::SERVICE_UNAVAILABLE, why));
            }
            Refusal::NoToken => (StatusCode::UNAUTHORIZED, None, "a bearer token is required"),
            Refusal::Wrong(why) => (StatusCode::UNAUTHORIZED, Some(INVALID_TOKEN), *why),
            Refusal::Unusable(why) => (StatusCode::UNAUTHORIZED, Some(INVALID_TOKEN), why.as_str()),
            Refusal::NoScope(why) => (StatusCode::FORBIDDEN, Some(INSUFFICIENT_SCOPE), why.as_str()),
            Refusal::NotAllowed(_) => (
                StatusCode::FORBIDDEN,
                Some(INSUFFICIENT_SCOPE),
                "the token is valid, but the operator has not allowed its owner",
            ),
        };
        // A request with no token is how an OAuth client begins, and is no attempt to log in.
        if error.is_some() {
            match (self.failures.count(address), cause) {
                (None, Refusal::NotAllowed(owner)) => tracing::warn!(%address, why, ?owner, "refused a log-in"),
                (None, _) => tracing::warn!(%address, why, "refused a log-in"),
                (Some(wait), Refusal::Wrong(_)) => {
                    let why = "too many failed log-ins from this address";
                    return later(wait.as_secs() + 1, refusal(StatusCode::TOO_MANY_REQUESTS, why));
                }
                // A client renews its token only on a challenge, so past the limit only the log is spared.
                (Some(_), _) => {}
            }
        }
        let scopes = self.gate.verifier.as_ref().map(|verifier| verifier.policy.scopes()).unwrap_or_default();
        Challenge { error, description: why, metadata_url: self.metadata_url(), scopes }.added_to(refusal(status, why))
    }

    /// The answer to the request `id`, in which a caller who may only read calls a `tool` that writes.
    pub(super) fn refuse_write(&self, caller: &Caller, id: Option<&Value>, tool: &str) -> Response {
        // Naming a scope sends a client to sign in again, so it is named only where that would help.
        let scopes = match &self.gate.verifier {
            Some(verifier) if caller.lacks_write_scope => verifier.policy.write_scopes(),
            _ => Vec::new(),
        };
        let why = format!("{tool} is not offered, as this access is read-only");
        let response = json(StatusCode::FORBIDDEN, message::error(id, INVALID_PARAMS, &why));
        Challenge { error: Some(INSUFFICIENT_SCOPE), description: &why, metadata_url: self.metadata_url(), scopes }
            .added_to(response)
    }
}

pub(super) fn json(status: StatusCode, body: String) -> Response {
    (status, [(header::CONTENT_TYPE, "application/json")], body).into_response()
}

pub(super) fn refusal(status: StatusCode, why: &str) -> Response {
    json(
        status,
        message::error(
            None,
            if status.is_client_error() && status != StatusCode::TOO_MANY_REQUESTS { INVALID_REQUEST } else { BUSY },
            why,
        ),
    )
}

pub(super) fn later(seconds: u64, mut response: Response) -> Response {
    response.headers_mut().insert(header::RETRY_AFTER, seconds.into());
    response
}

pub(super) async fn check_site(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    match guard.site.objection(&request) {
        Some(why) => refusal(StatusCode::FORBIDDEN, why),
        None => next.run(request).await,
    }
}

pub(super) async fn authenticate(
    State(guard): State<Arc<Guard>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    mut request: Request,
    next: Next,
) -> Response {
    // The handler has no use for the token, so it does not get to see it.
    let given = request.headers_mut().remove(header::AUTHORIZATION);
    match guard.gate.admit(given.as_ref().and_then(|value| value.to_str().ok())).await {
        Ok(caller) => {
            request.extensions_mut().insert(caller);
            next.run(request).await
        }
        Err(cause) => guard.refuse(&cause, peer.ip()),
    }
}

pub(super) async fn resource_metadata(State(guard): State<Arc<Guard>>) -> Response {
    let Some(verifier) = &guard.gate.verifier else { return StatusCode::NOT_FOUND.into_response() };
    let mut metadata = Map::new();
    metadata.insert("resource".into(), json!(guard.site.public_url));
    metadata.insert("authorization_servers".into(), json!([verifier.exact_issuer().await]));
    metadata.insert("bearer_methods_supported".into(), json!(["header"]));
    // RFC 9728 forbids an empty list.
    let scopes = verifier.policy.scopes();
    if !scopes.is_empty() {
        metadata.insert("scopes_supported".into(), json!(scopes));
    }
    Json(metadata).into_response()
}
