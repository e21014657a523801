//! An execution as the editor gets it, from `GET /rest/executions/ID`.
//!
//! Its `data` is one string in the format of the library `flatted`: a list of values, in which every string inside an
//! object or a list is the place of another value. So a value that occurs twice is stored once.

use json_view::{Cursor, Kind, Raw};

use crate::ReadError;

/// The public API's reply for the same execution, if `body` is the editor's. It may take up to `max_bytes`.
pub fn from_editor_reply(body: &str, max_bytes: usize) -> Option<Result<String, ReadError>> {
    // The public reply has an object there, and must not be read twice to find that out.
    if !json_view::pattern!(r#""data"\s*:\s*"\[\{"#).is_match(body) {
        return None;
    }
    let root = Raw::parse(body).ok()?;
    let execution = [root, root.get("data")].into_iter().find(|value| value.get("data").kind() == Kind::String)?;
    let flat = execution.get("data").text()?;
    let values: Vec<Raw> = Raw::parse(&flat).ok()?.elements().collect();
    let mut public = String::from("{");
    for (key, value) in execution.entries().filter(|(key, _)| key != "data") {
        public.extend([&quoted(&key), ":", value.json(), ","]);
    }
    public.push_str("\"data\":");
    Some(expand(&values, max_bytes, &mut public).map(|()| public + "}"))
}

/// What is still to be written.
enum Step<'v> {
    Text(String),
    Reference(Raw<'v>),
    Leave(usize),
}

/// Writes the first of `values` out in full. There is no recursion, since items may be nested to any depth.
fn expand(values: &[Raw], max_bytes: usize, json: &mut String) -> Result<(), ReadError> {
    let mut is_open = vec![false; values.len()];
    let mut steps = vec![Step::Reference(Cursor::new("\"0\"").value())];
    while let Some(step) = steps.pop() {
        match step {
            Step::Text(text) => json.push_str(&text),
            Step::Leave(place) => is_open.get_mut(place).into_iter().for_each(|open| *open = false),
            Step::Reference(value) if value.kind() != Kind::String => json.push_str(value.json()),
            Step::Reference(reference) => {
                let place = reference.text().and_then(|text| text.parse::<usize>().ok());
                let found = place.and_then(|place| Some((place, *values.get(place)?, is_open.get_mut(place)?)));
                let (place, value, open) =
                    found.ok_or(ReadError::Other("a damaged reply of the editor's internal API"))?;
                if *open {
                    json.push_str("\"[Circular]\"");
                } else {
                    *open = true;
                    steps.push(Step::Leave(place));
                    steps.extend(parts(value).into_iter().rev());
                }
            }
        }
        if json.len() > max_bytes {
            return Err(ReadError::Other(
                "a reply of the editor's internal API that unpacks to more than the size limit",
            ));
        }
    }
    Ok(())
}

fn parts(value: Raw<'_>) -> Vec<Step<'_>> {
    let comma = |at: usize| if at == 0 { "" } else { "," };
    let mut parts = Vec::new();
    match value.kind() {
        Kind::Object => {
            parts.push(Step::Text("{".into()));
            for (at, (key, child)) in value.entries().enumerate() {
                parts.extend([Step::Text(format!("{}{}:", comma(at), quoted(&key))), Step::Reference(child)]);
            }
            parts.push(Step::Text("}".into()));
        }
        Kind::Array => {
            parts.push(Step::Text("[".into()));
            for (at, child) in value.elements().enumerate() {
                parts.extend([Step::Text(comma(at).into()), Step::Reference(child)]);
            }
            parts.push(Step::Text("]".into()));
        }
        _ => parts.push(Step::Text(value.json().into())),
    }
    parts
}

fn quoted(key: &str) -> String {
    serde_json::Value::from(key).to_string()
}
