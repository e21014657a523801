//! Takes arguments as clients really send them, going by the tool's schema.

use json_view::{clip, did_you_mean};
use serde_json::Value;
use workflow_edit::list_in_object;

use crate::schema::Object;

/// Keys that n8n's own MCP client adds to every call.
const CLIENT_KEYS: [&str; 4] = ["toolCallId", "sessionId", "action", "chatInput"];

/// Text that means exactly what it says, even when it is empty.
const LITERALS: [&str; 2] = ["value", "find"];

/// `arguments` with each value of its declared type, or what is wrong with them.
pub(crate) fn coerced(arguments: Object, schema: &Object) -> Result<Object, String> {
    let empty = Object::new();
    let properties = schema.get("properties").and_then(Value::as_object).unwrap_or(&empty);
    let mut taken = Object::new();
    for (name, value) in arguments {
        let is_blank = !LITERALS.contains(&name.as_str()) && value.as_str().is_some_and(|text| text.trim().is_empty());
        let is_absent = value.is_null() || is_blank;
        match properties.get(&name) {
            _ if is_absent => {}
            Some(property) => taken.extend(coerce(&name, value, property)?.map(|value| (name, value))),
            None if CLIENT_KEYS.contains(&name.as_str()) => {}
            // Ignoring it would answer another question than the one asked.
            None => {
                return Err(format!(
                    "there is no argument \"{}\"; {}",
                    clip(&name, 60),
                    near_argument(&name, properties)
                ));
            }
        }
    }
    let required = schema.get("required").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str);
    match required.filter(|name| !taken.contains_key(*name)).collect::<Vec<_>>() {
        missing if missing.is_empty() => Ok(taken),
        missing => Err(format!("missing argument: {}", missing.join(", "))),
    }
}

/// In an edit operation `value` is never coerced: what arrives there as a number or an object stays one. And `valueJson`
/// may arrive as the JSON itself.
fn literal_values(mut operation: Object) -> Object {
    let is_json = |value: &Value| !value.is_string() && !value.is_null();
    let given = ["valueJson", "value"].into_iter().find(|key| operation.get(*key).is_some_and(is_json));
    if let Some(json) = given
        .filter(|key| *key == "valueJson" || operation.get("valueJson").is_none_or(Value::is_null))
        .and_then(|key| operation.shift_remove(key))
    {
        operation.insert("valueJson".into(), json.to_string().into());
    }
    operation
}

fn near_argument(name: &str, properties: &Object) -> String {
    if name.to_lowercase().ends_with("id")
        && properties.contains_key("id")
        && json_view::closest(name, properties.keys()).is_empty()
    {
        "did you mean \"id\"?".into()
    } else {
        did_you_mean(name, properties.keys())
    }
}

fn coerce(name: &str, value: Value, property: &Value) -> Result<Option<Value>, String> {
    let kind = property.get("type").and_then(Value::as_str).unwrap_or_default();
    let wrong = |value: &Value, wanted: &str| {
        let given = json_view::Redactor::default().text(&value.to_string()).into_owned();
        Err(format!("{name} must be {wanted}, not {}", clip(&given, 80)))
    };
    let value = match value {
        Value::String(text) if kind != "string" => match serde_json::from_str(&text) {
            Ok(Value::Null) => return Ok(None),
            Ok(parsed) => parsed,
            Err(error) if text.trim_start().starts_with(['{', '[']) => {
                return Err(format!("{name} is not valid JSON: {error}"));
            }
            Err(_) => Value::String(text),
        },
        other => other,
    };
    let choices = property.get("enum").and_then(Value::as_array);
    Ok(Some(match (kind, value) {
        ("string", Value::String(text)) => match choices {
            None => text.into(),
            Some(choices) => {
                let mut names = choices.iter().filter_map(Value::as_str);
                let chosen = names.clone().find(|choice| choice.eq_ignore_ascii_case(text.trim()));
                let all = || names.by_ref().collect::<Vec<_>>().join(", ");
                chosen
                    .ok_or_else(all)
                    .map_err(|all| format!("{name} must be one of {all}, not \"{}\"", clip(&text, 60)))?
                    .into()
            }
        },
        ("string", Value::Number(number)) if choices.is_none() => number
            .as_f64()
            .filter(|_| number.is_f64())
            .map_or_else(|| number.to_string(), |float| float.to_string())
            .into(),
        ("string", value) => return wrong(&value, "a string"),
        ("integer", value) => match value.as_f64().filter(|number| *number >= 0.0 && number.fract() == 0.0) {
            Some(number) => (number as u32).into(),
            None => return wrong(&value, "a whole number from 0 up"),
        },
        ("boolean", Value::Bool(flag)) => flag.into(),
        ("boolean", Value::String(text)) if ["true", "false"].contains(&text.trim().to_lowercase().as_str()) => {
            text.trim().eq_ignore_ascii_case("true").into()
        }
        ("boolean", value) => return wrong(&value, "true or false"),
        ("array", value) => {
            let item = property.get("items").unwrap_or(&Value::Null);
            let elements = match value {
                Value::Array(elements) => elements,
                Value::Object(object) => list_in_object(&object).unwrap_or_else(|| vec![object.into()]),
                Value::String(text) => text.split(',').map(|part| part.trim().into()).collect(),
                single => vec![single],
            };
            let each =
                elements.into_iter().enumerate().map(|(at, element)| coerce(&format!("{name}[{at}]"), element, item));
            each.filter_map(Result::transpose).collect::<Result<Value, _>>()?
        }
        (_, Value::Object(object)) => {
            match property.as_object().filter(|schema| !schema.contains_key("additionalProperties")) {
                Some(schema) => {
                    coerced(literal_values(object), schema).map_err(|problem| format!("{name}: {problem}"))?.into()
                }
                None => object.into(),
            }
        }
        (_, value) => return wrong(&value, "an object"),
    }))
}
