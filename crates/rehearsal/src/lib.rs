//! Builds a harmless copy of a workflow and its tape, and reads what the copy did. It does no I/O.
//!
//! In a copy, pure nodes run on n8n's own engine. Every other node has a *stand-in*, which works out the request that the
//! node would send, and takes the answer from the *tape*: the answers of a recorded execution, posted to the copy's webhook.
//!
//! | Pass | Copy | Gives |
//! |---|---|---|
//! | Normalise | [`Version::parameters_copy`] | The draft's parameters as n8n reads them, with defaults and without stale ones |
//! | Baseline | A [`Plan`] of the workflow that ran | The requests that it sent, which n8n does not record, and whether it replays |
//! | Draft | A [`Plan`] of the draft | The requests that it would send, each answered if the baseline had one like it |
//!
//! An [`Outcome`] compares the last two.

mod answers;
mod cast;
mod changes;
mod code;
mod copy;
mod doubts;
mod edits;
mod evaluation;
mod live;
mod outcome;
mod recording;
mod regression;
mod reliability;
mod replay;
mod report;
mod requests;
mod secrets;
mod tape;
mod version;

pub use self::copy::Plan;
pub use self::edits::Edits;
pub use self::evaluation::{Evaluation, Question, Values};
pub use self::live::{Live, LiveStart};
pub use self::outcome::{Outcome, Verdict};
pub use self::recording::Recording;
pub use self::regression::{Group, Regression};
pub use self::replay::Replay;
pub use self::report::Report;
pub use self::secrets::Secrets;
pub use self::tape::Given;
pub use self::version::Version;

/// Why something cannot be rehearsed.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Obstacle(String);

impl From<String> for Obstacle {
    fn from(message: String) -> Self {
        Self(message)
    }
}

/// A JSON object, with its keys in order.
pub type Object = serde_json::Map<String, serde_json::Value>;

/// `text` as a string of JSON, which is also one of JavaScript. Its braces cannot end an expression.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string().replace('{', "\\u007b").replace('}', "\\u007d")
}

/// Sets a field of `target`, if that is an object.
fn set(target: &mut serde_json::Value, key: &str, value: impl Into<serde_json::Value>) {
    if let Some(object) = target.as_object_mut() {
        object.insert(key.to_owned(), value.into());
    }
}

/// A JSON array of `elements`, each of which is JSON.
fn array_of<S: AsRef<str>>(elements: impl IntoIterator<Item = S>) -> String {
    let mut json = String::from("[");
    for element in elements {
        json.extend([if json.len() > 1 { "," } else { "" }, element.as_ref()]);
    }
    json + "]"
}

fn no_such_node(name: &str, graph: &n8n_model::Graph) -> Obstacle {
    let names = graph.nodes().iter().filter(|node| !node.is_note()).map(|node| node.name.as_str());
    format!("there is no node \"{}\"; {}", json_view::clip(name, 100), json_view::did_you_mean(name, names)).into()
}
