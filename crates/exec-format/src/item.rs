//! One item of a node's input or output.

use json_view::{Excerpt, Kind, View, pointer_tokens};
use n8n_model::Source;

/// An item as stored: `{"json", "binary", "pairedItem"}`.
#[derive(Clone, Copy)]
pub(crate) struct Item<'a>(pub(crate) View<'a>);

/// An input item that an output item was made from.
pub(crate) struct Pair {
    pub(crate) input: usize,
    pub(crate) item: usize,
    /// Set where the item came in during an earlier run, as in a loop.
    pub(crate) source: Option<Source>,
}

impl<'a> Item<'a> {
    pub(crate) fn json(self) -> View<'a> {
        self.0.get("json")
    }

    /// The item's `json`, with its files described under `$binary`.
    pub(crate) fn excerpt(self) -> Excerpt<'a> {
        let (mut json, mut files) = (None, Vec::new());
        for (key, value) in self.0.entries() {
            match &*key {
                "json" => json = Some(value),
                "binary" => files.extend(value.entries().map(|(name, file)| (name, described(file)))),
                _ => {}
            }
        }
        let json = Excerpt::from(json.unwrap_or(self.0));
        match files.is_empty() {
            true => json,
            false => Excerpt::object(json.entries().chain([("$binary".into(), Excerpt::object(files))])),
        }
    }

    /// The same without a webhook call's headers, which are long and rarely the cause.
    pub(crate) fn without_headers(self) -> Excerpt<'a> {
        let whole = self.excerpt();
        if self.json().field("webhookUrl").is_none() {
            return whole;
        }
        let folded = |headers: &Excerpt| Excerpt::text(format!("…[+{} keys]", headers.child_count()));
        Excerpt::object(whole.entries().map(|(key, value)| {
            if key == "headers" && value.child_count() > 0 { (key, folded(&value)) } else { (key, value) }
        }))
    }

    /// Only `fields` of the item, each a key, a dotted path or a JSON Pointer. Their nesting is kept.
    pub(crate) fn projected(self, fields: &[String]) -> Excerpt<'a> {
        let whole = self.excerpt();
        let path = |field: &String| match field {
            _ if whole.entries().any(|(key, _)| key == **field) => vec![field.clone()],
            _ if field.starts_with('/') => pointer_tokens(field).map(String::from).collect(),
            _ => field.split(['.', '[', ']']).filter(|key| !key.is_empty()).map(String::from).collect(),
        };
        let paths: Vec<Vec<String>> = fields.iter().map(path).collect();
        project(&whole, &paths.iter().map(Vec::as_slice).collect::<Vec<_>>())
            .unwrap_or_else(|| Excerpt::object::<&str>([]))
    }

    /// The input items that n8n says this one was made from.
    pub(crate) fn pairs(self) -> Vec<Pair> {
        let pair = |view: View| {
            let overwrite = view.get("sourceOverwrite");
            let index = |key| overwrite.get(key).number().unwrap_or(0);
            let source = overwrite.get("previousNode").text().map(|node| Source {
                node: node.into(),
                output: index("previousNodeOutput"),
                run: index("previousNodeRun"),
            });
            Some(Pair {
                item: view.number().or_else(|| view.get("item").number())?,
                input: view.get("input").number().unwrap_or(0),
                source,
            })
        };
        let paired = self.0.get("pairedItem");
        match paired.kind() {
            Kind::Array => paired.elements().filter_map(pair).collect(),
            _ => Vec::from_iter(pair(paired)),
        }
    }

    /// The error that a node which continues on error left in the item.
    pub(crate) fn error(self) -> Option<View<'a>> {
        if !self.0.may_match(json_view::pattern!(r#""error""#)) {
            return None;
        }
        let says_something = |error: &View| matches!(error.kind(), Kind::String | Kind::Object) && error.size() > 2;
        [self.0.get("error"), self.json().get("error")].into_iter().find(says_something)
    }
}

/// 1.x keeps a file's bytes in `data`; everything else about it is small.
fn described(file: View<'_>) -> Excerpt<'_> {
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
