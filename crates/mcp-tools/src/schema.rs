//! Input schemas in the subset that every client takes: one `type` a property, no `$ref`, union, `format` or boolean schema.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

pub(crate) type Object = Map<String, Value>;

/// The schema of a tool's arguments.
pub(crate) fn input_schema<T: JsonSchema>() -> Object {
    let settings = SchemaSettings::draft2020_12().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let mut schema = portable(settings.into_generator().root_schema_for::<T>().as_value());
    schema.shift_remove("description");
    schema
}

/// Keeps only what is portable. An optional value is simply one that is not required.
fn portable(schema: &Value) -> Object {
    let keyword = |name| schema.get(name);
    let without_null = |list: &Value| {
        list.as_array()
            .map(|list| list.iter().filter(|entry| !entry.is_null() && **entry != "null").cloned().collect::<Vec<_>>())
    };
    let kind = keyword("type")
        .and_then(|kind| without_null(kind).map_or(Some(kind.clone()), |kinds| kinds.into_iter().next()))
        .unwrap_or("object".into());
    let mut kept = Object::from_iter([("type".to_owned(), kind.clone())]);
    kept.extend(
        keyword("description")
            .and_then(Value::as_str)
            .map(|text| ("description".into(), text.replace('\n', " ").into())),
    );
    kept.extend(keyword("enum").and_then(without_null).map(|values| ("enum".into(), values.into())));
    if kind == "array" {
        kept.insert("items".into(), portable(keyword("items").unwrap_or(&Value::Null)).into());
    }
    if kind == "object" {
        let properties = keyword("properties").and_then(Value::as_object).into_iter().flatten();
        kept.insert(
            "properties".into(),
            properties.map(|(name, property)| (name.clone(), Value::from(portable(property)))).collect(),
        );
        kept.extend(keyword("required").map(|required| ("required".into(), required.clone())));
        kept.extend(keyword("properties").is_none().then(|| ("additionalProperties".into(), json!(true))));
    }
    kept
}
