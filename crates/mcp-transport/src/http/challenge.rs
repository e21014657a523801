//! The `WWW-Authenticate` header of RFC 6750 and RFC 9728, from which an OAuth client learns what to do next.

use axum::http::{HeaderValue, header};
use axum::response::Response;

pub(super) const INVALID_TOKEN: &str = "invalid_token";
pub(super) const INSUFFICIENT_SCOPE: &str = "insufficient_scope";

pub(super) struct Challenge<'a> {
    /// The error's code. A request with no token gets none.
    pub(super) error: Option<&'static str>,
    pub(super) description: &'a str,
    pub(super) metadata_url: Option<String>,
    /// The scopes to ask for.
    pub(super) scopes: Vec<&'a str>,
}

impl Challenge<'_> {
    pub(super) fn added_to(self, mut response: Response) -> Response {
        let mut parameters = Vec::new();
        if let Some(code) = self.error {
            parameters.extend([parameter("error", code), parameter("error_description", self.description)]);
        }
        if let Some(url) = &self.metadata_url {
            parameters.push(parameter("resource_metadata", url));
        }
        if !self.scopes.is_empty() {
            parameters.push(parameter("scope", &self.scopes.join(" ")));
        }
        if let Ok(value) = HeaderValue::from_str(format!("Bearer {}", parameters.join(", ")).trim_end()) {
            response.headers_mut().insert(header::WWW_AUTHENTICATE, value);
        }
        response
    }
}

/// A value may hold only printable ASCII, without `"` and `\`. A description can quote a token's claims.
fn parameter(name: &str, value: &str) -> String {
    let is_forbidden = |character: char| !matches!(character, ' '..='~') || matches!(character, '"' | '\\');
    format!("{name}=\"{}\"", value.replace(is_forbidden, "?"))
}
