//! Makes new inputs from real ones.

use fastrand::Rng;
use serde_json::{Value, json};

const SNIPPETS: [&str; 36] = [
    "\"",
    "'",
    "\\",
    "\\u",
    "\\ud83d",
    "{{",
    "}}",
    "{",
    "[",
    "]",
    ")",
    "=",
    ":",
    "\n",
    "\r",
    "\u{feff}",
    "é",
    "İ",
    "𝒳",
    "…",
    "://",
    "@",
    "password=",
    "Bearer ",
    "[redacted]",
    "$('",
    "$json.",
    "$node[\"",
    "/~",
    "-1",
    "1e999",
    "```",
    "{{file:",
    "- [",
    "](",
    "<!--",
];

/// `text` with a few pieces cut, repeated or put in.
pub fn text(text: &str, random: &mut Rng) -> String {
    let mut text = text.to_owned();
    for _ in 0..random.usize(1..5) {
        let start = text.floor_char_boundary(random.usize(..=text.len()));
        let end = text.floor_char_boundary(start + random.usize(..24));
        match random.u8(..4) {
            0 => text.replace_range(start..end, ""),
            1 => text.replace_range(start..end, &text.get(start..end).unwrap_or_default().repeat(random.usize(2..20))),
            _ => text.insert_str(start, SNIPPETS[random.usize(..SNIPPETS.len())]),
        }
    }
    text
}

/// Some place in `value`, deep ones more often.
pub fn somewhere<'v>(value: &'v mut Value, random: &mut Rng) -> &'v mut Value {
    let count = value.as_array().map_or(0, Vec::len) + value.as_object().map_or(0, serde_json::Map::len);
    if count == 0 || random.u8(..12) == 0 {
        return value;
    }
    let at = random.usize(..count);
    match value.as_object().and_then(|object| object.keys().nth(at).cloned()) {
        Some(key) => somewhere(&mut value[key], random),
        None => somewhere(&mut value[at], random),
    }
}

/// Changes a few values into others of any type.
pub fn json(value: &mut Value, random: &mut Rng) {
    for _ in 0..random.usize(1..8) {
        let other = somewhere(value, random).clone();
        let place = somewhere(value, random);
        let odd = [
            Value::Null,
            json!([]),
            json!({}),
            json!(-1),
            json!(1),
            json!(u64::MAX),
            json!(i64::MAX),
            json!(u32::MAX),
            json!(0.5),
            json!(""),
            json!([null]),
        ];
        *place = match (random.u8(..3), place.as_str()) {
            (0, Some(old)) => text(old, random).into(),
            (1, _) => other,
            _ => random.choice(odd).unwrap_or_default(),
        };
    }
}
