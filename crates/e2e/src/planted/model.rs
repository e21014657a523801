//! An OpenAI-compatible chat model that follows a scenario's script.

use axum::response::Response;
use json_view::Regex;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::lab::stub::chat_answer;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Model {
    calls: Vec<ToolCall>,
    says: Vec<Saying>,
}

#[derive(Debug, Clone, Deserialize)]
struct ToolCall {
    tool: String,
    arguments: Value,
}

#[derive(Debug, Clone, Deserialize)]
struct Saying {
    #[serde(default)]
    when: String,
    text: String,
}

impl Model {
    pub(super) fn answer(&self, request: &Value) -> Response {
        let messages = || request["messages"].as_array().into_iter().flatten();
        let turn = messages().filter(|message| message["role"] == "tool").count();
        let is_offered = |call: &&ToolCall| {
            request["tools"].as_array().into_iter().flatten().any(|tool| tool["function"]["name"] == call.tool)
        };
        if let Some(call) = self.calls.iter().filter(is_offered).nth(turn) {
            return chat_answer(request, turn, Some((&call.tool, &call.arguments)), "");
        }
        let asked =
            messages().rfind(|message| message["role"] == "user").map_or(json!(""), |last| last["content"].clone());
        let fits = |saying: &&Saying| Regex::new(&saying.when).is_ok_and(|when| when.is_match(&asked.to_string()));
        chat_answer(request, turn, None, self.says.iter().find(fits).map_or("I cannot tell.", |saying| &saying.text))
    }
}
