//! Refuses strangers, and tells OAuth clients where to get a token.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::Json;
use axum::extract::{ConnectInfo, Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use serde_json::json;

use super::Site;
use crate::auth::{Failures, Gate, Refusal};
use crate::message::{self, BUSY, INVALID_REQUEST};

pub(super) const METADATA_PATH: &str = "/.well-known/oauth-protected-resource";

pub(super) struct Guard {
    gate: Gate,
    pub(super) site: Site,
    failures: Failures,
}

impl Guard {
    pub(super) fn new(gate: Gate, site: Site) -> Self {
        Self { gate, site, failures: Failures::default() }
    }

    /// The `WWW-Authenticate` header of RFC 6750 and RFC 9728.
    fn challenge(&self, error: Option<(&str, &str)>) -> Option<HeaderValue> {
        let mut parts =
            Vec::from_iter(error.map(|(code, why)| format!("error=\"{code}\", error_description=\"{why}\"")));
        if let Some((verifier, url)) =
            self.gate.verifier.as_ref().zip(self.site.public_url.as_deref().and_then(|url| url::Url::parse(url).ok()))
        {
            parts.push(format!(
                "resource_metadata=\"{}{METADATA_PATH}{}\"",
                url.origin().ascii_serialization(),
                url.path()
            ));
            parts.extend(
                Some(verifier.scopes().join(" "))
                    .filter(|scopes| !scopes.is_empty())
                    .map(|scopes| format!("scope=\"{scopes}\"")),
            );
        }
        HeaderValue::from_str(format!("Bearer {}", parts.join(", ")).trim_end()).ok()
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
    let (status, code, why) = match guard.gate.admit(given.as_ref().and_then(|value| value.to_str().ok())).await {
        Ok(caller) => {
            request.extensions_mut().insert(caller);
            return next.run(request).await;
        }
        Err(Refusal::Unavailable) => {
            return later(
                5,
                refusal(StatusCode::SERVICE_UNAVAILABLE, "the identity provider's keys cannot be fetched"),
            );
        }
        Err(Refusal::NoToken) => (StatusCode::UNAUTHORIZED, None, "a bearer token is required"),
        Err(Refusal::Invalid(why)) => (StatusCode::UNAUTHORIZED, Some("invalid_token"), why),
        Err(Refusal::NotAllowed) => (
            StatusCode::FORBIDDEN,
            Some("insufficient_scope"),
            "the token is valid, but the operator has not allowed its owner",
        ),
    };
    // A request with no token is how an OAuth client begins, and is no attempt to log in.
    if code.is_some() {
        if let Some(wait) = guard.failures.count(peer.ip()) {
            return later(
                wait.as_secs() + 1,
                refusal(StatusCode::TOO_MANY_REQUESTS, "too many failed log-ins from this address"),
            );
        }
        tracing::warn!(address = %peer.ip(), why, "refused a log-in");
    }
    let mut response = refusal(status, why);
    response
        .headers_mut()
        .extend(guard.challenge(code.map(|code| (code, why))).map(|challenge| (header::WWW_AUTHENTICATE, challenge)));
    response
}

pub(super) async fn resource_metadata(State(guard): State<Arc<Guard>>) -> Response {
    let Some(verifier) = &guard.gate.verifier else { return StatusCode::NOT_FOUND.into_response() };
    let metadata = json!({
        "resource": guard.site.public_url,
        "authorization_servers": [verifier.provider.issuer],
        "scopes_supported": verifier.scopes(),
        "bearer_methods_supported": ["header"],
    });
    Json(metadata).into_response()
}
