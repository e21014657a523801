//! Works out why a request to n8n failed, from the answer or the lack of one.

use std::time::Duration;

use json_view::{Raw, clip};
use reqwest::header::RETRY_AFTER;
use reqwest::{Method, Response};

use super::address::without_secrets;
use super::connection::root_cause;
use super::http::{Http, redirect_of, start_of};
use super::{Address, Error};

impl Http {
    pub(super) async fn refusal(&self, method: &Method, path: &[&str], response: Response) -> Error {
        match (redirect_of(&response), self.address.to_string()) {
            (Some(to), url) if to.origin() == response.url().origin() => {
                return Error::NotN8n { url, answer: format!("with a redirect to {}", without_secrets(&to)) };
            }
            (Some(to), url) => return Error::Redirect { url, to: without_secrets(&to) },
            (None, _) => {}
        }
        let status = response.status();
        let retry_after = response
            .headers()
            .get(RETRY_AFTER)
            .and_then(|value| value.to_str().ok()?.parse().ok())
            .map(Duration::from_secs);
        let body = start_of(response).await;
        let said =
            Raw::parse(&body).ok().and_then(|json| json.get("message").text()).map(|message| self.cleaned(&message));
        match (status.as_u16(), said) {
            (404, _) => Error::NotFound,
            (401, Some(_)) => Error::Unauthorized,
            (403, Some(message)) => {
                let reason = if message.to_lowercase().contains("licen") {
                    "this instance's licence does not include that feature".into()
                } else {
                    format!("the API key lacks the scope {}, or its owner lacks that right", scope(method, path))
                };
                Error::Forbidden { request: format!("{method} /{}", clip(&path.join("/"), 100)), message, reason }
            }
            (status @ (401 | 403 | 407), None) => self.not_n8n(status, &body),
            (code, said) => {
                let message = said
                    .or_else(|| self.page_title(&body))
                    .unwrap_or_else(|| status.canonical_reason().unwrap_or("no reason given").into());
                Error::Status { status: code, message, retry_after }
            }
        }
    }

    pub(super) fn not_n8n(&self, status: u16, body: &str) -> Error {
        let answer = match self.page_title(body) {
            Some(title) => format!("{status} with the web page \"{title}\""),
            None if body.trim_start().starts_with('<') => format!("{status} with a web page"),
            None => status.to_string(),
        };
        Error::NotN8n { url: self.address.to_string(), answer }
    }

    fn page_title(&self, body: &str) -> Option<String> {
        Some(self.cleaned(body.split_once("<title>")?.1.split_once('<')?.0.trim()))
    }

    /// A server's words, short and without secrets. Some servers repeat the headers that they were sent.
    fn cleaned(&self, text: &str) -> String {
        clip(&self.own_secrets().text(text), 600).into_owned()
    }

    pub(super) fn failure(&self, server: &Address, error: &reqwest::Error) -> Error {
        let (url, cause) = (server.to_string(), root_cause(error));
        let is_tls = server.is_secure()
            && ["certificate", "corrupt message", "handshake", "alert"].iter().any(|word| cause.contains(word));
        match (error.is_connect(), error.is_timeout()) {
            (true, _) if cause.contains("CaUsedAsEndEntity") => Error::Settings(format!(
                "the certificate of {url} calls itself a CA, which a server's may not; make it again with `openssl req -x509 … -addext basicConstraints=CA:FALSE`, and set N8N_CA_FILE to it"
            )),
            (true, _) if is_tls => Error::Tls { url, cause },
            (true, true) => Error::Unreachable { url, cause: "the connection timed out".into() },
            (true, false) => Error::Unreachable { url, cause },
            (false, true) => Error::Timeout { url, seconds: self.timeout.as_secs() },
            (false, false) => Error::Interrupted(cause),
        }
    }
}

/// The scope that n8n asks of a key for this request.
fn scope(method: &Method, path: &[&str]) -> String {
    let resource = path.first().map_or("", |plural| plural.trim_end_matches('s')).replace("data-table", "dataTable");
    let action = match (method.as_str(), path) {
        ("GET", ["workflows", _, "tags"]) => return "workflowTags:list".into(),
        (_, ["workflows", _, "tags"]) => return "workflowTags:update".into(),
        ("POST", [.., "publish"]) => "activate",
        ("POST", [.., "unpublish"]) => "deactivate",
        ("GET", [_]) => "list",
        ("GET", _) => "read",
        ("POST", [_]) => "create",
        ("POST", [.., "archive" | "unarchive"]) | ("DELETE", _) => "delete",
        ("POST", [.., action]) => action,
        _ => "update",
    };
    format!("{resource}:{action}")
}
