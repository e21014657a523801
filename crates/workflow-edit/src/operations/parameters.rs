//! Edits inside one node.

use json_view::{clip, did_you_mean, pointer_tokens};
use serde_json::{Value, json};

use crate::definition::NODE_KEYS;
use crate::secrets::{carry_marks, is_same_entry, replaced, shown};
use crate::{EditError, Object};

const DEEPEST: usize = 32;

/// The keys below `parameters`. A path is a pointer into the node, or a pointer or dotted path into its parameters.
fn keys_of(node: &Object, path: &str) -> Result<Vec<String>, EditError> {
    let mut keys: Vec<String> = if path.contains('/') {
        pointer_tokens(path).map(String::from).collect()
    } else {
        path.split(['.', '[', ']']).filter(|key| !key.is_empty()).map(String::from).collect()
    };
    match keys.first() {
        _ if keys.is_empty() || keys.len() > DEEPEST => {
            return Err("path must name a parameter, such as /parameters/url".to_owned().into());
        }
        Some(first) if first == "parameters" => drop(keys.remove(0)),
        Some(first)
            if NODE_KEYS.contains(&first.as_str())
                && node.get("parameters").and_then(|parameters| parameters.get(first)).is_none() =>
        {
            return Err(format!("{first} is a key of the node, for setNodeOption or setCredentials; a parameter of that name is /parameters/{first}").into());
        }
        _ => {}
    }
    Ok(keys)
}

/// The value at `keys`. With `creates`, missing objects on the way are made, and `-` or the length appends to a list.
fn walk<'n>(node: &'n mut Object, keys: &[String], creates: bool) -> Result<&'n mut Value, EditError> {
    let mut value = node.entry("parameters").or_insert(json!({}));
    for (depth, key) in keys.iter().enumerate() {
        let here = keys
            .iter()
            .take(depth)
            .fold("/parameters".to_owned(), |pointer, key| json_view::child_pointer(&pointer, key));
        if value.is_null() && creates {
            *value = if key == "0" || key == "-" { json!([]) } else { json!({}) };
        }
        value = match value {
            Value::Object(object) => {
                if creates || object.contains_key(key) {
                    object.entry(key).or_insert(Value::Null)
                } else {
                    return Err(format!(
                        "no key \"{}\" at {here}; {}",
                        clip(key, 60),
                        did_you_mean(key, object.keys().map(|key| shown(key)))
                    )
                    .into());
                }
            }
            Value::Array(array) => {
                let length = array.len();
                let index = if key == "-" { Some(length) } else { key.parse().ok() };
                array.extend((creates && index == Some(length)).then_some(Value::Null));
                index
                    .and_then(|index| array.get_mut(index))
                    .ok_or_else(|| format!("no element {} at {here}, which has {length}", clip(key, 60)))?
            }
            _ => {
                return Err(format!(
                    "{here} is no object or list, so nothing is inside it; to change part of a text, use replaceText"
                )
                .into());
            }
        };
    }
    Ok(value)
}

pub(super) fn set(node: &mut Object, path: &str, mut value: Value) -> Result<(), EditError> {
    let keys = keys_of(node, path)?;
    if keys.is_empty() && !value.is_object() {
        return Err("/parameters must be an object".to_owned().into());
    }
    let place = walk(node, &keys, true)?;
    let is_list_entry = keys.last().is_some_and(|key| key.parse::<usize>().is_ok());
    if !is_list_entry || is_same_entry(place, &value) {
        carry_marks(place, &mut value);
    }
    *place = value;
    Ok(())
}

pub(super) fn remove(node: &mut Object, path: &str) -> Result<(), EditError> {
    let keys = keys_of(node, path)?;
    walk(node, &keys, false)?;
    let (last, parents) = keys.split_last().ok_or_else(|| "path must name one parameter".to_owned())?;
    match (walk(node, parents, false)?, last.parse::<usize>()) {
        (Value::Object(object), _) => drop(object.shift_remove(last)),
        (Value::Array(array), Ok(index)) if index < array.len() => drop(array.remove(index)),
        _ => {}
    }
    Ok(())
}

pub(super) fn replace_text(node: &mut Object, path: &str, find: &str, with: &str, all: bool) -> Result<(), EditError> {
    let keys = keys_of(node, path)?;
    let Value::String(text) = walk(node, &keys, false)? else {
        return Err(format!("{} is not text", clip(path, 100)).into());
    };
    let visible = shown(text).into_owned();
    match visible.matches(find).count() {
        _ if find.is_empty() => Err("find is empty".to_owned().into()),
        0 => Err(format!(
            "the text to find is not in {}; it must match what get_workflow shows exactly, white space included",
            clip(path, 100)
        )
        .into()),
        count if count > 1 && !all => {
            Err(format!("the text to find occurs {count} times; give more of it, or set all").into())
        }
        _ => {
            let places = visible.match_indices(find).map(|(start, _)| start..start + find.len());
            *text = replaced(text, places, with).ok_or_else(|| {
                "the text to find starts or ends inside [redacted]; give all of it, or none".to_owned()
            })?;
            Ok(())
        }
    }
}

pub(super) fn set_credentials(node: &mut Object, value: Value) -> Result<(), EditError> {
    let wrong = || {
        EditError(
            r#"valueJson must look like {"slackApi":{"id":"…","name":"…"}}, or have null for a type to remove"#.into(),
        )
    };
    let is_reference = |reference: &Value| {
        reference.is_null()
            || reference
                .as_object()
                .is_some_and(|keys| keys.contains_key("id") && keys.keys().all(|key| key == "id" || key == "name"))
    };
    let Value::Object(changes) = value else { return Err(wrong()) };
    if !changes.values().all(is_reference) {
        return Err(wrong());
    }
    let mut credentials = node.get("credentials").and_then(Value::as_object).cloned().unwrap_or_default();
    credentials.extend(changes);
    credentials.retain(|_, reference| !reference.is_null());
    if credentials.is_empty() {
        node.shift_remove("credentials")
    } else {
        node.insert("credentials".into(), credentials.into())
    };
    Ok(())
}

pub(super) fn set_option(node: &mut Object, path: &str, mut value: Value) -> Result<(), EditError> {
    let key = path.trim_start_matches('/');
    let mut typed = Object::from_iter([(key.to_owned(), value)]);
    crate::as_sent::normalise_node(&mut typed);
    value = typed.shift_remove(key).unwrap_or_default();
    let wanted = match key {
        "id" | "name" | "parameters" | "credentials" => {
            return Err(format!("{key} is changed by renameNode, setParameter or setCredentials, and id never").into());
        }
        _ if value.is_null() => None,
        "disabled" | "notesInFlow" | "executeOnce" | "alwaysOutputData" | "retryOnFail" | "continueOnFail" => {
            (!value.is_boolean()).then_some("true or false, in valueJson")
        }
        "typeVersion" | "maxTries" | "waitBetweenTries" => (!value.is_number()).then_some("a number, in valueJson"),
        "onError" => {
            (!["stopWorkflow", "continueRegularOutput", "continueErrorOutput"].iter().any(|choice| value == *choice))
                .then_some("stopWorkflow, continueRegularOutput or continueErrorOutput")
        }
        _ => None,
    };
    if let Some(wanted) = wanted {
        return Err(format!("{key} must be {wanted}").into());
    }
    if let Some(old) = node.get(key) {
        carry_marks(old, &mut value);
    }
    if value.is_null() {
        node.shift_remove(key)
    } else {
        node.insert(key.into(), value)
    };
    Ok(())
}
