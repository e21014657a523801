//! Wording that several reports share.

use jiff::Timestamp;
use json_view::{Excerpt, Limits, View, clip, pattern};
use n8n_model::{NodeRuns, Status};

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

/// A value in a sentence.
pub(crate) fn brief(value: View) -> String {
    Excerpt::from(value).show(Limits::new(50, 1, 3, 1)).json().to_owned()
}

/// `a`, `a and b`, `a, b and c`.
pub fn listed<S: AsRef<str>>(parts: impl IntoIterator<Item = S>) -> String {
    let mut parts: Vec<String> = parts.into_iter().map(|part| part.as_ref().to_owned()).collect();
    let last = parts.pop().unwrap_or_default();
    if parts.is_empty() { last } else { format!("{} and {last}", parts.join(", ")) }
}

pub(crate) fn status_of(node: NodeRuns<'_>) -> &str {
    node.status().map_or("notReached", Status::name)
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
/// A status or an error code stays, since another one is another fault.
pub fn normalised(message: &str) -> String {
    let message = pattern!(r"(got|value:?|type:) '[^']*'").replace_all(message, "$1 '#'");
    let code_or_varying = pattern!(
        r#"(?x) (?<code> ^[1-5][0-9]{2}\x20
            | (?-u:\b)(?i-u: status(?:[\x20_]?code)? | http(?:/[0-9.]+)?(?:\x20?code)? | error | responded\x20with | returned ) ["':=\x20(]{0,4} [1-5][0-9]{2} (?-u:\b)
            | (?-u:\b)[45][0-9]{2}\x20(?:Bad|Unauthorized|Payment|Forbidden|Not|Method|Conflict|Gone|Unprocessable|Too|Internal|Service|Gateway)(?-u:\b)
            | (?-u:\b)(?i-u: (?:error|exit)[\x20_]?code | errno | sqlstate ) ["':=\x20\[]{0,4} -?[0-9][0-9A-Z]{0,5} (?-u:\b)
            | (?-u:\b)ORA-[0-9]{5} )
          | [A-Za-z0-9._+-]+@[A-Za-z0-9.-]+ | [A-Za-z0-9_:.+-]*[0-9](?:[A-Za-z0-9_:.+-]*[A-Za-z0-9])?"#
    );
    let kept = |found: &regex::Captures| found.name("code").map_or("#", |code| code.as_str()).to_owned();
    code_or_varying.replace_all(&message, kept).into_owned()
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
