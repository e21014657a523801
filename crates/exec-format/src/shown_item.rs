//! How an item is shown.

use json_view::{Excerpt, Kind, View, pointer_tokens};
use n8n_model::Item;
use n8n_model::expression::FILES;

/// The item's `json`, with its files described under `$binary`.
pub(crate) fn whole(item: Item<'_>) -> Excerpt<'_> {
    let (mut json, mut files) = (None, Vec::new());
    for (key, value) in item.0.entries() {
        match &*key {
            "json" => json = Some(value),
            "binary" => files.extend(value.entries().map(|(name, file)| (name, described(file)))),
            _ => {}
        }
    }
    let json = Excerpt::from(json.unwrap_or(item.0));
    if files.is_empty() {
        return json;
    }
    Excerpt::object(json.entries().chain([(FILES.into(), Excerpt::object(files))]))
}

/// The same without a webhook call's headers, which are long and rarely the cause.
pub(crate) fn without_headers(item: Item<'_>) -> Excerpt<'_> {
    if item.json().field("webhookUrl").is_none() {
        return whole(item);
    }
    let folded = |headers: &Excerpt| Excerpt::text(format!("…[+{} keys]", headers.child_count()));
    Excerpt::object(whole(item).entries().map(|(key, value)| {
        if key == "headers" && value.child_count() > 0 { (key, folded(&value)) } else { (key, value) }
    }))
}

/// Only `fields` of the item, each a key, a dotted path or a JSON Pointer. Their nesting is kept.
pub(crate) fn projected<'a>(item: Item<'a>, fields: &[String]) -> Excerpt<'a> {
    let whole = whole(item);
    let path = |field: &String| match field {
        _ if whole.entries().any(|(key, _)| key == **field) => vec![field.clone()],
        _ if field.starts_with('/') => pointer_tokens(field).map(String::from).collect(),
        _ => field.split(['.', '[', ']']).filter(|key| !key.is_empty()).map(String::from).collect(),
    };
    let paths: Vec<Vec<String>> = fields.iter().map(path).collect();
    project(&whole, &paths.iter().map(Vec::as_slice).collect::<Vec<_>>()).unwrap_or_else(|| Excerpt::object::<&str>([]))
}

/// The files that `item` has and `other` does not, each by its path.
pub(crate) fn files_beyond<'a>(item: Item<'a>, other: Item) -> Vec<(String, Excerpt<'a>)> {
    let files = item.0.get("binary").entries().filter(|(name, _)| other.0.get("binary").field(name).is_none());
    files.map(|(name, file)| (format!("{FILES}.{name}"), described(file))).collect()
}

/// 1.x keeps a file's bytes in `data`; everything else about it is small.
pub(crate) fn described(file: View<'_>) -> Excerpt<'_> {
    let facts = file.entries().filter(|(key, _)| matches!(&**key, "fileName" | "mimeType" | "fileSize" | "bytes"));
    Excerpt::object(facts.map(|(key, value)| (key, value.into())))
}

fn project<'a>(value: &Excerpt<'a>, paths: &[&[String]]) -> Option<Excerpt<'a>> {
    if paths.iter().any(|path| path.is_empty()) {
        return Some(value.clone());
    }
    let below = |key: &str| -> Vec<&[String]> {
        paths
            .iter()
            .filter_map(|path| path.split_first())
            .filter(|(first, _)| *first == key)
            .map(|(_, rest)| rest)
            .collect()
    };
    let by_index = paths.iter().all(|path| path.first().is_some_and(|key| key.parse::<usize>().is_ok()));
    let picked: Vec<_> = match value.kind() {
        _ if paths.is_empty() => return None,
        Kind::Array if by_index => value
            .elements()
            .enumerate()
            .filter_map(|(at, element)| Some((at.to_string().into(), project(&element, &below(&at.to_string()))?)))
            .collect(),
        // `lines.sku` is the SKU of every line.
        Kind::Array => {
            return Some(Excerpt::array(
                value.elements().map(|element| project(&element, paths).unwrap_or_else(|| Excerpt::object::<&str>([]))),
            ));
        }
        _ => {
            value.entries().filter_map(|(key, child)| project(&child, &below(&key)).map(|child| (key, child))).collect()
        }
    };
    (!picked.is_empty()).then(|| Excerpt::object(picked))
}
