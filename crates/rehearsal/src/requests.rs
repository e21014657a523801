//! The request that a node would send for one item, and its plain form for people.

use serde_json::Value;

use crate::Object;
use crate::cast::SET_UP;

/// Switches that only say which other parameter counts, and what the editor remembers for itself.
const NOISE: [&str; 17] = [
    "__rl",
    "attemptToConvertTypes",
    "cachedResultName",
    "cachedResultUrl",
    "contentType",
    "convertFieldsToString",
    "curlImport",
    "mappingMode",
    "parameterType",
    "provideSslCertificates",
    "schema",
    "sendBody",
    "sendHeaders",
    "sendQuery",
    "specifyBody",
    "specifyHeaders",
    "specifyQuery",
];

/// How a request was answered.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum How {
    /// As the same request was in the recording.
    Recorded,
    /// As a request like it was.
    Assumed,
    /// By the caller's mock.
    Mock,
    /// Not at all, and nothing depends on it.
    Unneeded,
    /// Not at all.
    None,
    /// With the recorded failure.
    Fails,
    /// It could not be made, as one of its expressions fails.
    Error,
    /// The node hands its items on whatever it sends.
    Passed,
    /// It was sent.
    Live,
}

impl How {
    /// The word that Pick has for it.
    pub(crate) fn named(name: &str) -> Self {
        match name {
            "recorded" => Self::Recorded,
            "assumed" => Self::Assumed,
            "mock" => Self::Mock,
            "unneeded" => Self::Unneeded,
            "fails" => Self::Fails,
            "error" => Self::Error,
            _ => Self::None,
        }
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Request {
    pub(crate) run_index: usize,
    pub(crate) item_index: usize,
    /// The node's parameters with their expressions resolved, as JSON.
    pub(crate) text: String,
    /// The error of an expression, in place of those.
    pub(crate) error: Option<String>,
    pub(crate) how: How,
    /// The run and the item of the recording that answered it.
    pub(crate) from: Option<(usize, usize)>,
}

impl Request {
    /// Without what is empty, with lists of names and values as objects, and with JSON texts read. So two ways to write
    /// one request are alike, and a difference has the name of its field.
    pub(crate) fn comparable(&self) -> Value {
        let Ok(Value::Object(parameters)) = serde_json::from_str(&self.text) else { return self.text.as_str().into() };
        parameters_of(parameters).into()
    }

    /// The same without the node's set-up.
    pub(crate) fn plain(&self) -> Value {
        let mut plain = self.comparable();
        plain.as_object_mut().into_iter().for_each(|request| drop(request.shift_remove(SET_UP)));
        plain
    }
}

fn parameters_of(parameters: Object) -> Object {
    let mut plain = Object::new();
    for (key, value) in parameters.into_iter().filter(|(key, _)| !NOISE.contains(&key.as_str())) {
        let value = simplified(value);
        let is_unset = value == ""
            || value == "none"
            || value.as_object().is_some_and(Object::is_empty)
            || value.as_array().is_some_and(Vec::is_empty);
        // A body is the same one whether it is written as JSON or as a list.
        let key = match key.as_str() {
            "jsonBody" | "bodyParameters" => "body".into(),
            "jsonQuery" | "queryParameters" => "query".into(),
            "jsonHeaders" | "headerParameters" => "headers".into(),
            _ => key,
        };
        plain.extend((!is_unset).then_some((key, value)));
    }
    plain
}

/// One parameter. What the user's data holds is left as it is.
fn simplified(value: Value) -> Value {
    match value {
        Value::String(text) if text.trim_start().starts_with(['{', '[']) => {
            serde_json::from_str(&text).unwrap_or(text.into())
        }
        Value::Object(mut object) if object.contains_key("__rl") => object.shift_remove("value").unwrap_or_default(),
        Value::Object(mut object) if object.contains_key("mappingMode") => {
            let matching = object.shift_remove("matchingColumns").filter(|columns| columns.get(0).is_some());
            let mut columns =
                object.shift_remove("value").and_then(|columns| columns.as_object().cloned()).unwrap_or_default();
            columns.extend(matching.map(|matching| ("matchingColumns".into(), matching)));
            columns.into()
        }
        Value::Object(object) => named_values(&object).unwrap_or(object).into(),
        other => other,
    }
}

/// `{"parameters": [{"name": "a", "value": 1}]}` as `{"a": 1}`, if its names differ.
fn named_values(object: &Object) -> Option<Object> {
    let list = object.values().next().filter(|_| object.len() == 1)?.as_array()?;
    let entry = |entry: &Value| {
        let is_plain = entry.as_object()?.keys().all(|key| matches!(key.as_str(), "name" | "value" | "parameterType"));
        Some((entry["name"].as_str()?.to_owned(), if is_plain { entry["value"].clone() } else { entry.clone() }))
    };
    list.iter().map(entry).collect::<Option<Object>>().filter(|named| named.len() == list.len())
}
