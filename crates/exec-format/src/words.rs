//! Wording that several reports share.

use jiff::Timestamp;
use json_view::{clip, pattern};

/// `1 item`, `2 items`.
pub fn plural(count: usize, noun: &str) -> String {
    match (count, noun.ends_with('s')) {
        (1, _) => format!("1 {noun}"),
        (_, true) => format!("{count} {noun}es"),
        (_, false) => format!("{count} {noun}s"),
    }
}

/// A time as n8n writes it.
pub fn time(time: Timestamp) -> String {
    format!("{time:.3}")
}

pub(crate) fn duration(millis: i64) -> String {
    match millis {
        ..1000 => format!("{millis} ms"),
        1000..120_000 => format!("{:.1} s", millis as f64 / 1000.0),
        _ => format!("{} min", millis / 60_000),
    }
}

/// `text` on one line and no longer than a sentence.
pub(crate) fn sentence(text: &str) -> String {
    clip(&clip(text, 2000).split_whitespace().collect::<Vec<_>>().join(" "), 200).into_owned()
}

/// A message without what varies between occurrences of one fault: ids, numbers, times, addresses and quoted data.
pub(crate) fn normalised(message: &str) -> String {
    let (code, rest) = message.split_at(pattern!("^[1-5][0-9]{2} ").find(message).map_or(0, |code| code.end()));
    let rest = pattern!(r"(got|value:?|type:) '[^']*'").replace_all(rest, "$1 '#'");
    let varying = pattern!(r"[A-Za-z0-9._+-]+@[A-Za-z0-9.-]+|[A-Za-z0-9_:.+-]*[0-9](?:[A-Za-z0-9_:.+-]*[A-Za-z0-9])?");
    format!("{code}{}", varying.replace_all(&rest, "#"))
}

/// The words of an HTML page or fragment; other text as it is.
pub(crate) fn without_markup(text: &str) -> String {
    if !pattern!(r"(?i-u)<!doctype html|</(?:html|body|head|title|p|div|h1|li|a|code|pre|strong|b)>|<br ?/?>")
        .is_match(text)
        || text.starts_with("Unexpected token")
    {
        return text.trim().to_owned();
    }
    let markup =
        pattern!(r"(?si)<style.*?(?:</style>|$)|<script.*?(?:</script>|$)|<svg.*?</svg>|<!--.*?-->|<[a-z/!?][^>]*>");
    htmlize::unescape(markup.replace_all(text, " ")).split_whitespace().collect::<Vec<_>>().join(" ")
}
