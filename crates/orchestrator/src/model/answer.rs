//! Reads a model's choice. Servers do not always hold a model to the schema, so it may stand among thoughts and prose.

use json_view::clip;
use serde_json::Value;

use super::labels::Labels;
use crate::definition::Target;
use crate::{Object, Status};

const THINKING_STARTS: [&str; 7] =
    ["<think>", "<thinking>", "<thought>", "<seed:think>", "[THINK]", "◁think▷", "<|channel|>analysis"];
const THINKING_ENDS: [&str; 7] =
    ["</think>", "</thinking>", "</thought>", "</seed:think>", "[/THINK]", "◁/think▷", "<|channel|>final"];
const NEXT_STEP: &str = "next_step_name";

/// What a model chose.
pub(crate) struct Choice<'d> {
    pub(crate) target: Target<'d>,
    pub(crate) status: Option<Status>,
    pub(crate) updates: Object,
    pub(crate) reason: Option<String>,
}

/// The choice in `text`, or why it holds none.
pub(super) fn choice<'d>(text: &str, labels: &Labels<'d>) -> Result<Choice<'d>, String> {
    let objects = objects_after_thinking(text);
    let mut answers = objects.iter().filter_map(|object| Some((object.get(NEXT_STEP)?.as_str()?, object)));
    let Some((name, answer)) = answers.next_back() else {
        return Err(format!("it has no JSON object with a {NEXT_STEP} after its thinking"));
    };
    // Thinking may come with no mark at all, and then nothing tells a draft from the answer.
    if answers.any(|(other, _)| other != name) {
        return Err("it holds several answers that name different steps".into());
    }
    let updates = answer.get("updated_context").and_then(Value::as_array).into_iter().flatten();
    Ok(Choice {
        target: labels.target(name)?,
        status: answer.get("status_suggestion").and_then(|status| serde_json::from_value(status.clone()).ok()),
        updates: updates.filter_map(update).collect(),
        reason: answer.get("reasoning").and_then(Value::as_str).map(|reason| clip(reason, 2000).into()),
    })
}

/// The JSON objects in `text` that are no part of its thinking. Many chat templates write the opening mark themselves,
/// so all that stands before a closing mark is thinking. A mark inside a JSON string is only text.
fn objects_after_thinking(text: &str) -> Vec<Value> {
    let (mut objects, mut is_thinking, mut rest) = (Vec::new(), false, text);
    while let Some(first) = rest.chars().next() {
        let mut length = first.len_utf8();
        if first == '{' {
            let mut values = serde_json::Deserializer::from_str(rest).into_iter::<Value>();
            if let Some(Ok(object)) = values.next() {
                length = values.byte_offset();
                if !is_thinking {
                    objects.push(object);
                }
            }
        } else if THINKING_STARTS.iter().any(|mark| rest.starts_with(mark)) {
            is_thinking = true;
        } else if THINKING_ENDS.iter().any(|mark| rest.starts_with(mark)) {
            is_thinking = false;
            objects.clear();
        }
        rest = rest.get(length..).unwrap_or_default();
    }
    objects
}

/// One entry of `updated_context`, whose value is JSON inside a string, or plain text.
fn update(entry: &Value) -> Option<(String, Value)> {
    let value = entry.get("value")?;
    let typed = value.as_str().and_then(|text| text.parse::<Value>().ok());
    // Reading 1.10 as a number would change it.
    let typed = typed.filter(|typed| !typed.is_number() || value.as_str() == Some(&typed.to_string()));
    Some((entry.get("key")?.as_str()?.to_owned(), typed.unwrap_or_else(|| value.clone())))
}
