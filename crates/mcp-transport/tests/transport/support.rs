use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use futures::StreamExt;
use futures::stream::BoxStream;
use mcp_transport::{Access, Authentication, HttpServer, HttpSettings};
use rmcp::model::*;
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

pub const TOKEN: &str = "the-shared-token";
pub const STEP: Duration = Duration::from_millis(10);

/// Its one tool takes `steps`, reports each, and answers with the caller's access.
#[derive(Clone)]
pub struct Counter {
    pub access: Access,
    pub cancelled: Arc<AtomicUsize>,
    /// Calls with `meet` wait here for each other, and so end only if they run at the same time.
    meeting: Arc<tokio::sync::Barrier>,
}

impl Counter {
    pub fn new() -> Self {
        Self { access: Access::Full, cancelled: Arc::default(), meeting: Arc::new(tokio::sync::Barrier::new(2)) }
    }

    pub async fn sees_a_cancellation(&self) {
        eventually(async || self.cancelled.load(Ordering::SeqCst) > 0).await;
    }
}

impl ServerHandler for Counter {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
    }

    /// Any name counts, but only `reset` is declared as a tool that a reader lacks.
    fn get_tool(&self, name: &str) -> Option<Tool> {
        let is_offered = name == "count" || (name == "reset" && self.access == Access::Full);
        is_offered.then(|| Tool::new(name.to_owned(), "", JsonObject::new()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let arguments = Value::from(request.arguments.unwrap_or_default());
        if arguments["meet"] == true {
            self.meeting.wait().await;
        }
        for step in 1..=arguments["steps"].as_u64().ok_or_else(|| ErrorData::invalid_params("no steps", None))? {
            if let Some(token) = context.meta.get_progress_token() {
                let _ = context.peer.notify_progress(ProgressNotificationParam::new(token, step as f64)).await;
            }
            if context.ct.run_until_cancelled(tokio::time::sleep(STEP)).await.is_none() {
                self.cancelled.fetch_add(1, Ordering::SeqCst);
                break;
            }
        }
        Ok(CallToolResult::success(vec![ContentBlock::text(format!("{:?}", self.access))]).into())
    }
}

pub async fn eventually(holds: impl AsyncFn() -> bool) {
    for _ in 0..1000 {
        if holds().await {
            return;
        }
        tokio::time::sleep(STEP).await;
    }
    panic!("it never came true");
}

pub fn initialize(revision: &str) -> Value {
    json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": {"protocolVersion": revision, "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}})
}

pub fn notification(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "method": format!("notifications/{method}"), "params": params})
}

pub fn count(id: u32, steps: u32) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": {"name": "count", "arguments": {"steps": steps}}})
}

pub fn reset(id: u32) -> Value {
    let mut call = count(id, 0);
    call["params"]["name"] = "reset".into();
    call
}

pub fn with_progress(mut call: Value) -> Value {
    call["params"]["_meta"]["progressToken"] = call["id"].clone();
    call
}

pub fn stateless(mut call: Value) -> Value {
    call["params"]["_meta"]["io.modelcontextprotocol/protocolVersion"] = "2026-07-28".into();
    call["params"]["_meta"]["io.modelcontextprotocol/clientCapabilities"] = json!({});
    call
}

/// Two calls that end only together, one that fails, one that is no message, a notification and an `initialize`.
pub fn mixed_batch() -> Value {
    let meeting = |id| {
        let mut call = count(id, 0);
        call["params"]["arguments"]["meet"] = true.into();
        call
    };
    let mut failing = count(3, 0);
    failing["params"]["arguments"] = json!({});
    json!([meeting(1), meeting(2), failing, {"id": 4}, notification("initialized", json!({})), initialize("2025-03-26"), 7])
}

#[track_caller]
pub fn assert_answers_mixed_batch(answers: &Value) {
    let mut brief: Vec<String> = answers
        .as_array()
        .unwrap()
        .iter()
        .map(|answer| format!("{} {}", answer["id"], answer["error"]["code"]))
        .collect();
    brief.sort();
    assert_eq!(brief, ["0 -32600", "1 null", "2 null", "3 -32602", "4 -32600", "null -32600"]);
}

pub struct Running {
    pub url: String,
    pub counter: Counter,
    pub stop: CancellationToken,
    pub ended: tokio::task::JoinHandle<std::io::Result<()>>,
    pub client: reqwest::Client,
}

pub fn shared_token() -> HttpSettings {
    HttpSettings::new(Authentication::Bearer { token: Some(TOKEN.into()), provider: None })
}

impl Running {
    pub async fn start(settings: HttpSettings) -> Self {
        let (server, counter, stop) =
            (HttpServer::bind(settings).await.unwrap(), Counter::new(), CancellationToken::new());
        let (url, handler) = (format!("http://{}", server.address().unwrap()), counter.clone());
        let ended = tokio::spawn(
            server.serve(move |access| Counter { access, ..handler.clone() }, stop.clone().cancelled_owned()),
        );
        Self {
            url,
            counter,
            stop,
            ended,
            client: reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap(),
        }
    }

    pub fn request(&self, method: reqwest::Method, token: &str) -> reqwest::RequestBuilder {
        self.client
            .request(method, format!("{}/mcp", self.url))
            .bearer_auth(token)
            .header("accept", "application/json, text/event-stream")
    }

    pub fn post(&self, token: &str, body: &Value) -> reqwest::RequestBuilder {
        self.request(reqwest::Method::POST, token).json(body)
    }

    pub fn post_stateless(&self, token: &str, call: Value) -> reqwest::RequestBuilder {
        let name = call["params"]["name"].as_str().unwrap().to_owned();
        self.post(token, &stateless(call))
            .header("mcp-protocol-version", "2026-07-28")
            .header("mcp-method", "tools/call")
            .header("mcp-name", name)
    }

    pub async fn session(&self, token: &str, revision: &str) -> String {
        let response = self.post(token, &initialize(revision)).send().await.unwrap();
        let id = response.headers()["mcp-session-id"].to_str().unwrap().to_owned();
        assert_eq!(answer(response).await["result"]["protocolVersion"], revision);
        assert_eq!(self.post_in(&id, token, &notification("initialized", json!({}))).await.status(), 202);
        id
    }

    pub async fn post_in(&self, session: &str, token: &str, body: &Value) -> reqwest::Response {
        self.post(token, body).header("mcp-session-id", session).send().await.unwrap()
    }
}

/// Each message of a stream, with its event's id.
pub fn events(response: reqwest::Response) -> BoxStream<'static, (Option<String>, Value)> {
    let events = sse_stream::SseStream::new(reqwest::Body::from(response));
    events.filter_map(async |event| event.ok().and_then(|event| Some((event.id, event.data?.parse().ok()?)))).boxed()
}

/// The response in an answer of either form.
pub async fn answer(response: reqwest::Response) -> Value {
    match response.headers()["content-type"] == "application/json" {
        true => response.json().await.unwrap(),
        false => {
            events(response)
                .filter(|(_, message)| std::future::ready(message["method"].is_null()))
                .next()
                .await
                .unwrap()
                .1
        }
    }
}
