//! Calls to an instance's production webhooks, which may live on another host than its API.

use reqwest::header::{ACCESS_CONTROL_ALLOW_METHODS, CONTENT_TYPE, ORIGIN, USER_AGENT};
use reqwest::{Method, RequestBuilder};

use super::http::{Http, start_of};
use super::{Backend, Client, Error, recording_is_fixed};

/// A Webhook node with Ignore Bots refuses a caller whose name does not start like a browser's.
const AGENT: &str = concat!("Mozilla/5.0 (X11; Linux x86_64) n8n-mcp/", env!("CARGO_PKG_VERSION"));

/// A request to a webhook.
#[derive(Debug, Clone)]
pub struct WebhookCall {
    /// The HTTP method.
    pub method: Method,
    /// The segments of its path, below the base of production webhooks.
    pub path: Vec<String>,
    /// The query.
    pub query: Vec<(String, String)>,
    /// A header by which the execution can be recognised.
    pub header: (&'static str, String),
    /// The JSON body.
    pub body: Option<String>,
    /// Whether the node has Ignore Bots switched on.
    pub ignores_bots: bool,
}

/// What a webhook answered.
#[derive(Debug, Clone)]
pub struct WebhookAnswer {
    /// The HTTP status.
    pub status: u16,
    /// The start of the body.
    pub body: String,
    /// The base that was called.
    pub base: String,
}

impl WebhookAnswer {
    /// Whether n8n says that it has no such webhook, as it also does for a moment after a publish.
    pub fn is_not_registered(&self) -> bool {
        // The second is what it says when the webhook appears between two of its own look-ups.
        let says_so = json_view::pattern!(r"requested webhook .* not registered|This webhook is not registered for");
        self.status == 404 && says_so.is_match(&self.body)
    }

    /// Whether it comes from a part of n8n that serves no webhooks: the editor's page, or its server's own 404.
    pub fn is_from_elsewhere(&self) -> bool {
        let is_editor =
            ["name=\"n8n:config:", "<title>n8n.io", "window.BASE_PATH"].iter().any(|sign| self.body.contains(sign));
        is_editor || (self.status == 404 && self.body.contains("<pre>Cannot "))
    }
}

impl Client {
    /// Calls one of the instance's own webhooks, once and without the API key.
    pub async fn call_webhook(&self, call: &WebhookCall) -> Result<WebhookAnswer, Error> {
        match self.backend()? {
            Backend::Http(http) => http.call_webhook(call).await,
            Backend::Recorded(_) => Err(recording_is_fixed()),
        }
    }

    /// Whether n8n says that it does not serve that webhook yet. It answers a browser's preflight itself, so asking runs
    /// nothing.
    pub async fn denies_webhook(&self, call: &WebhookCall) -> bool {
        let Ok(Backend::Http(http)) = self.backend() else { return false };
        let Ok(request) = http.webhook_request(Method::OPTIONS, call) else { return false };
        let origin = http.webhooks.url().origin().ascii_serialization();
        let Ok(response) = request.header(ORIGIN, origin).send().await else { return false };
        let methods = response.headers().get(ACCESS_CONTROL_ALLOW_METHODS).and_then(|methods| methods.to_str().ok());
        methods.is_some_and(|methods| methods.starts_with("OPTIONS") && !methods.contains(call.method.as_str()))
    }
}

impl Http {
    fn webhook_request(&self, method: Method, call: &WebhookCall) -> Result<RequestBuilder, Error> {
        let url = self.webhooks.join(call.path.iter().map(String::as_str));
        // The extra headers are for the proxy in front of the API, and must reach no other host.
        if url.origin() == self.address.url().origin() {
            self.request(method, url)
        } else {
            Ok(self.webhook_client()?.request(method, url))
        }
    }

    async fn call_webhook(&self, call: &WebhookCall) -> Result<WebhookAnswer, Error> {
        let mut request = self.webhook_request(call.method.clone(), call)?;
        request = request.query(&call.query).header(call.header.0, &call.header.1);
        if call.ignores_bots {
            request = request.header(USER_AGENT, AGENT);
        }
        if let Some(body) = &call.body {
            request = request.header(CONTENT_TYPE, "application/json").body(body.clone());
        }
        let response = request.send().await.map_err(|error| self.failure(&self.webhooks, &error))?;
        let (status, base) = (response.status().as_u16(), self.webhooks.to_string());
        Ok(WebhookAnswer { status, base, body: start_of(response).await })
    }
}
