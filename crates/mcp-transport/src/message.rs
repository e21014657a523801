//! Looks at what a client sent before rmcp does: whether it is JSON, and whether it is a batch.

use std::collections::HashSet;

use rmcp::model::ClientJsonRpcMessage;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::BATCH_LIMIT;

pub(crate) const PARSE_ERROR: i32 = -32700;
pub(crate) const INVALID_REQUEST: i32 = -32600;
pub(crate) const INVALID_PARAMS: i32 = -32602;
pub(crate) const INTERNAL_ERROR: i32 = -32603;
/// In the range that JSON-RPC leaves to servers.
pub(crate) const BUSY: i32 = -32000;
/// The first revision without sessions. It has no batches either.
pub(crate) const STATELESS_REVISION: &str = "2026-07-28";

/// The parts of a message that a transport cares about.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Head {
    pub(crate) id: Option<Value>,
    pub(crate) method: Option<String>,
    params: Option<Box<Params>>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Params {
    #[serde(rename = "_meta")]
    meta: Value,
    #[serde(rename = "requestId")]
    request_id: Option<Value>,
    #[serde(rename = "protocolVersion")]
    revision: Value,
    name: Value,
}

impl Head {
    pub(crate) fn of(text: &str) -> Self {
        Some(text)
            .filter(|text| text.starts_with('{'))
            .and_then(|text| serde_json::from_str(text).ok())
            .unwrap_or_default()
    }

    /// The id, if the message is a request.
    pub(crate) fn request_id(&self) -> Option<&Value> {
        self.id.as_ref().filter(|_| self.method.is_some())
    }

    /// The id, if the message answers a request.
    pub(crate) fn answered_id(&self) -> Option<&Value> {
        self.id.as_ref().filter(|_| self.method.is_none())
    }

    /// Whether it is a request that makes the server work. A subscription only stays open.
    pub(crate) fn is_call(&self) -> bool {
        self.request_id().is_some() && !self.is("initialize") && !self.is("subscriptions/listen") && !self.is("ping")
    }

    pub(crate) fn is(&self, method: &str) -> bool {
        self.method.as_deref() == Some(method)
    }

    pub(crate) fn cancelled_id(&self) -> Option<&Value> {
        self.params.as_ref().filter(|_| self.is("notifications/cancelled"))?.request_id.as_ref()
    }

    pub(crate) fn called_tool(&self) -> Option<&str> {
        self.params.as_ref().filter(|_| self.is("tools/call"))?.name.as_str()
    }

    /// The revision that an `initialize` asks for.
    pub(crate) fn asked_revision(&self) -> &str {
        self.params.as_ref().and_then(|params| params.revision.as_str()).unwrap_or_default()
    }

    pub(crate) fn wants_progress(&self) -> bool {
        self.meta("progressToken").is_some()
    }

    fn is_stateless(&self) -> bool {
        self.meta("io.modelcontextprotocol/protocolVersion")
            .and_then(Value::as_str)
            .is_some_and(|revision| revision >= STATELESS_REVISION)
    }

    fn meta(&self, key: &str) -> Option<&Value> {
        self.params.as_ref()?.meta.get(key)
    }
}

/// One message that rmcp can take.
pub(crate) struct Message {
    pub(crate) head: Head,
    pub(crate) text: String,
}

pub(crate) enum Incoming {
    One(Message),
    /// Each member, or the error that answers it.
    Batch(Vec<Result<Message, String>>),
}

/// The message or batch in `bytes`, or the error that answers them.
pub(crate) fn read(bytes: &[u8]) -> Result<Incoming, String> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let json: &RawValue =
        serde_json::from_slice(bytes).map_err(|cause| error(None, PARSE_ERROR, &format!("invalid JSON: {cause}")))?;
    if !json.get().starts_with('[') {
        return checked(json).map(Incoming::One);
    }
    let members: Vec<&RawValue> = serde_json::from_str(json.get()).unwrap_or_default();
    if members.is_empty() || members.len() > BATCH_LIMIT {
        return Err(error(
            None,
            INVALID_REQUEST,
            &format!("a batch must hold 1 to {BATCH_LIMIT} messages, not {}", members.len()),
        ));
    }
    let mut ids = HashSet::new();
    let member = |json| {
        let message = checked(json)?;
        match message.head.request_id() {
            _ if message.head.is("initialize") => {
                Err(error(message.head.id.as_ref(), INVALID_REQUEST, "initialize cannot be part of a batch"))
            }
            Some(id) if !ids.insert(id.to_string()) => {
                Err(error(None, INVALID_REQUEST, "two requests of the batch have the same id"))
            }
            _ => Ok(message),
        }
    };
    let members: Vec<_> = members.into_iter().map(member).collect();
    if members.iter().flatten().any(|message| message.head.is_stateless()) {
        Err(no_batches())
    } else {
        Ok(Incoming::Batch(members))
    }
}

/// rmcp's own answer to a message of the wrong shape has no id, so a client could not tell which one it meant.
fn checked(json: &RawValue) -> Result<Message, String> {
    let head = Head::of(json.get());
    match serde_json::from_str::<ClientJsonRpcMessage>(json.get()) {
        Ok(ClientJsonRpcMessage::Notification(_)) if head.id.is_some() => {
            Err(error(None, INVALID_REQUEST, "an id must be a string or an integer"))
        }
        Ok(_) => Ok(Message { head, text: json.get().to_owned() }),
        Err(cause) => {
            let why = match cause.to_string() {
                _ if cause.is_data() => "not a JSON-RPC 2.0 message".into(),
                cause if cause.starts_with("recursion limit") => "the message is nested more than 128 deep".into(),
                cause => format!("the message cannot be read: {cause}"),
            };
            Err(error(head.id.as_ref(), INVALID_REQUEST, &why))
        }
    }
}

pub(crate) fn no_batches() -> String {
    error(None, INVALID_REQUEST, &format!("revision {STATELESS_REVISION} has no batches"))
}

pub(crate) fn busy(id: Option<&Value>, limit: usize) -> String {
    error(id, BUSY, &format!("{limit} calls are in flight, which is the limit; try again in a moment"))
}

/// MCP's schema takes only a string or an integer as an id, so where JSON-RPC would have `null`, there is none.
pub(crate) fn error(id: Option<&Value>, code: i32, message: &str) -> String {
    let error = json!({"code": code, "message": message});
    match id {
        Some(id) if id.is_string() || id.is_i64() || id.is_u64() => json!({"jsonrpc": "2.0", "id": id, "error": error}),
        _ => json!({"jsonrpc": "2.0", "error": error}),
    }
    .to_string()
}

pub(crate) fn array(members: &[String]) -> String {
    format!("[{}]", members.join(","))
}
