//! An answer that came with a success status, and says itself that the request failed.

use json_view::{Kind, View, pattern};
use n8n_model::Item;

use super::error::words_of;
use crate::words::sentence;

/// A service's refusal is short. This spares a search through every large answer.
const LARGEST: usize = 20_000;
/// A record that is about a failure, such as a failed build, has an id or many fields. A refusal has neither.
const MOST_FIELDS: usize = 8;

/// What `item` says went wrong, if it is a refusal.
pub(super) fn refusal_in(item: Item) -> Option<String> {
    let quick = pattern!(
        r#"(?i)"(?:ok|success|succeeded)": *false|"(?:errors?|error_?(?:message|code)|fault)"|: *"(?:error|fail|nok)"#
    );
    if item.0.size() > LARGEST || !item.0.may_match(quick) {
        return None;
    }
    // With the full response, the answer is under `body`, and a tool's is under `response`.
    let json = item.json();
    let of_tool = json.at("/response/0").present().filter(|_| json.child_count() == 1);
    let answer = json.field("body").filter(|_| json.field("statusCode").is_some()).or(of_tool).unwrap_or(json);
    let (mut says_failed, mut says_worked, mut names_error, mut is_record) = (None, false, false, false);
    for (at, (key, value)) in answer.entries().enumerate() {
        let word = value.scalar().unwrap_or_default().to_lowercase();
        match (key.to_lowercase().replace('_', "").as_str(), word.as_str()) {
            ("ok" | "success" | "succeeded", "false") => says_failed = Some(format!("{key} is false")),
            ("status" | "result" | "stat", "error" | "fail" | "failed" | "failure" | "nok") => {
                says_failed = Some(format!("{key} is {word}"));
            }
            ("ok" | "success" | "succeeded", "true") | ("status" | "result", "ok" | "success") => says_worked = true,
            ("error" | "errors" | "errormessage" | "errorcode" | "fault", _) => names_error |= says_something(value),
            ("id" | "uuid", _) => is_record |= !value.is_null(),
            _ => is_record |= at >= MOST_FIELDS,
        }
    }
    if is_record || says_worked || (says_failed.is_none() && !names_error) {
        return None;
    }
    // A status may be that of something which was asked about. A refusal explains itself, or says little else.
    let words = words_of(answer, 4);
    if words.is_none() && !names_error && answer.child_count() > 2 {
        return None;
    }
    Some(sentence(&words.or(says_failed).unwrap_or_else(|| answer.flat_text().into())))
}

/// A number may count errors, and says nothing by itself.
fn says_something(error: View) -> bool {
    match error.kind() {
        Kind::String => !matches!(error.text().unwrap_or_default().to_lowercase().as_str(), "" | "0" | "none" | "ok"),
        Kind::Object | Kind::Array => error.child_count() > 0,
        Kind::Boolean => error.is_true(),
        Kind::Null | Kind::Number => false,
    }
}
