//! The two wire formats. They are spoken directly, since why an answer was withheld and how long to wait are in the
//! raw bodies, which client libraries hide.

use std::time::Duration;

use reqwest::RequestBuilder;
use secrecy::ExposeSecret;
use serde_json::{Value, json};

use super::prompt::ROLE;
use super::{Model, Setback};
use crate::definition::folded;

/// How a model is spoken to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Api {
    /// Gemini's `generateContent`, at a base such as `https://generativelanguage.googleapis.com`.
    Gemini,
    /// OpenAI's chat completions, at a base such as `http://127.0.0.1:8080/v1`.
    OpenAi,
}

impl Api {
    pub(super) fn request(self, model: &Model, prompt: &str, schema: &Value) -> RequestBuilder {
        let (base, key) = (model.base.as_str(), model.key.as_ref().map(ExposeSecret::expose_secret));
        match self {
            Self::Gemini => {
                let (base, name) = (base.trim_end_matches("/v1beta"), model.name.trim_start_matches("models/"));
                let request = model.client.post(format!("{base}/v1beta/models/{name}:generateContent"));
                request.header("x-goog-api-key", key.unwrap_or_default()).json(&json!({
                    "systemInstruction": {"parts": [{"text": ROLE}]},
                    "contents": [{"role": "user", "parts": [{"text": prompt}]}],
                    "generationConfig": {"responseMimeType": "application/json", "responseJsonSchema": schema},
                }))
            }
            Self::OpenAi => {
                let request =
                    model.client.post(format!("{}/chat/completions", base.trim_end_matches("/chat/completions")));
                key.into_iter().fold(request, RequestBuilder::bearer_auth).json(&json!({
                    "model": model.name,
                    "messages": [{"role": "system", "content": ROLE}, {"role": "user", "content": prompt}],
                    "response_format": {"type": "json_schema", "json_schema": {"name": "decision", "strict": true, "schema": schema}},
                }))
            }
        }
    }

    /// How much of the prompt the model read, where a server may cut it without saying so.
    pub(super) fn tokens_read(self, body: &Value) -> Option<usize> {
        match self {
            Self::Gemini => None,
            Self::OpenAi => count(body.pointer("/usage/prompt_tokens")?),
        }
    }

    /// The text of a complete answer.
    pub(super) fn text(self, body: &Value) -> Result<String, String> {
        let at = |pointer| body.pointer(pointer).and_then(Value::as_str).filter(|text| !text.is_empty());
        let (blocked, end, text) = match self {
            Self::Gemini => {
                let parts = body.pointer("/candidates/0/content/parts").and_then(Value::as_array).into_iter().flatten();
                let said = parts.filter(|part| part.get("thought") != Some(&Value::Bool(true)));
                let text: String = said.filter_map(|part| part.get("text")?.as_str()).collect();
                (at("/promptFeedback/blockReason"), at("/candidates/0/finishReason"), text)
            }
            Self::OpenAi => (
                at("/choices/0/message/refusal"),
                at("/choices/0/finish_reason"),
                body.pointer("/choices/0/message/content").map(content_text).unwrap_or_default(),
            ),
        };
        match (blocked, end) {
            (Some(why), _) => Err(format!("blocked the request ({why})")),
            (_, Some("STOP" | "stop") | None) if text.is_empty() => Err("gave no answer".into()),
            (_, Some("STOP" | "stop") | None) => Ok(text),
            (_, Some(why @ ("MAX_TOKENS" | "CONTINUATION" | "length"))) => Err(format!("was cut short ({why})")),
            (_, Some(why)) => Err(format!("withheld its answer ({why})")),
        }
    }
}

fn count(value: &Value) -> Option<usize> {
    value.as_u64()?.try_into().ok()
}

/// A message's content is a string, or a list of parts of which some are thinking.
fn content_text(content: &Value) -> String {
    let Some(parts) = content.as_array() else { return content.as_str().unwrap_or_default().to_owned() };
    let said = parts.iter().filter(|part| part.get("type").is_some_and(|kind| kind == "text"));
    said.filter_map(|part| part.get("text")?.as_str()).collect()
}

/// Why a request was refused, and whether asking again can help.
pub(super) fn refusal(head: &http::response::Parts, body: &Value) -> Setback {
    // Gemini's OpenAI endpoint puts its error inside an array.
    let error = body.pointer("/error").or(body.pointer("/0/error")).unwrap_or(&Value::Null);
    if let Some(limit) = error.get("n_ctx").and_then(count) {
        return Setback::TooLong(limit);
    }
    let message = error.get("message").unwrap_or(error).as_str().unwrap_or("no reason given");
    let why = format!("answered {}: {message}", head.status.as_u16());
    let is_final = head.headers.get("x-should-retry").is_some_and(|value| value == "false");
    if is_final || is_spent_quota(error) || !matches!(head.status.as_u16(), 408 | 429 | 500..) {
        return Setback::Lasting(why);
    }
    let details = error.get("details").and_then(Value::as_array).into_iter().flatten();
    let in_body = details.filter_map(|detail| detail.get("retryDelay")?.as_str()?.strip_suffix('s')).next();
    let asked = in_body.or_else(|| head.headers.get("retry-after")?.to_str().ok());
    match asked.and_then(|seconds| Duration::try_from_secs_f64(seconds.parse().ok()?).ok()) {
        Some(wait) => Setback::Passing { why: format!("{why} (it asks for a wait of {} s)", wait.as_secs()), wait },
        None => why.into(),
    }
}

/// Spent credit or a daily quota comes as a 429 too, and does not clear within the delay that comes with it.
fn is_spent_quota(error: &Value) -> bool {
    let words = folded(&error.to_string());
    ["insufficientquota", "perday"].iter().any(|sign| words.contains(sign))
}
