//! Finds secrets inside one string: token shapes, URLs, assignments in code and prose, and JSON within it.

use std::ops::Range;

use super::keys::{NAME_PARTS, looks_random};
use super::{REDACTED, Redactor, Secrecy};
use crate::{Kind, Raw, View, pattern};

type Spans = Vec<Range<usize>>;

/// Tokens that their issuers made recognisable.
const SHAPES: &str = r"(?x-u)
    \b(?: eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*
        | sk-[\w-]{20,} | [sr]k_(?:live|test)_\w{10,} | whsec_\w{16,}
        | gh[pousr]_\w{20,} | github_pat_\w{20,} | glpat-[\w-]{16,}
        | xox[a-z]-[\w-]{10,} | xapp-[\w-]{10,}
        | A[KS]IA[A-Z0-9]{16}\b | AIza[\w-]{30,} | ya29\.[\w.-]{20,} | GOCSPX-[\w-]{16,}
        | SG\.[\w-]{16,}\.[\w-]{16,} | xkeysib-[\w-]{20,} | pat[A-Za-z0-9]{14}\.[a-f0-9]{40,} | pat-[a-z]{2}\d-[a-f0-9-]{30,}
        | (?:hf|npm|gsk|r8|ntn|secret|shpat|shpss|shpca|sbp|dop_v1|lin_api|apify_api|n8n_api)_[A-Za-z0-9]{28,}
        | (?:pplx|xai|tvly|fc|key)-[A-Za-z0-9]{28,} )
    | \d{8,10}:AA[\w-]{30,}";

/// Places where a secret stands whatever it looks like. The one group that takes part in a match is the secret.
const PLACES: &str = r#"(?x)
      ://[^\s/:@"'<>]*:([^\s/"'<>]+)@
    | ://([A-Za-z0-9_-]{16,})@
    | hooks\.slack\.com/(?:services|workflows|triggers)/([A-Za-z0-9/]{20,})
    | discord(?:app)?\.com/api/webhooks/[0-9]+/([A-Za-z0-9_-]{20,})
    | \ (?:-u|--user)\ +["']?[^\s:"']+:([^\s"']+)
    | createHmac\(\s*["'][A-Za-z0-9-]+["']\s*,\s*["'`]([^"'`]+)["'`]
    | (?:Buffer\.from|btoa)\(\s*["'`][^\s:"'`]+:([^\s"'`]+)["'`]
    | (?:PASSWORD|IDENTIFIED\ BY)\ +'([^']+)'
    | -----BEGIN[A-Z\ ]*PRIVATE\ KEY[A-Z\ ]*-----((?s:.)*?)(?:-----END|$)"#;

pub(super) fn find(text: &str, secrecy: Secrecy, spans: &mut Spans) {
    if secrecy != Secrecy::None && text.contains("{{") && text.contains("}}") {
        in_template(text, secrecy, spans);
    } else if secrecy.covers_text(text) {
        return spans.push(0..text.len());
    }
    if text.len() < 6 {
        return;
    }
    spans.extend(pattern!(SHAPES).find_iter(text).filter(|found| !is_slug(found.as_str())).map(|found| found.range()));
    if text.contains(['@', '-', '(', '\'']) || text.contains(".com/") {
        let places = pattern!(PLACES).captures_iter(text).filter_map(|groups| groups.iter().skip(1).flatten().next());
        spans.extend(places.filter(|found| !is_placeholder(found.as_str())).map(|found| found.range()));
    }
    if pattern!(NAME_PARTS).is_match(text) {
        after_names(text, spans);
        in_json(text, spans);
    }
    if text.contains(' ') {
        let schemes = pattern!(r"(?-u:\b)(?:[Bb]earer|Basic|Token) +([A-Za-z0-9._~+/=-]{8,})").captures_iter(text);
        let is_credential = |word: &str| {
            word.ends_with('=') || (looks_random(word, 8) && !pattern!("^[A-Z][a-z]+[0-9]+$").is_match(word))
        };
        let credentials = schemes.filter_map(|groups| groups.get(1));
        spans.extend(credentials.filter(|found| is_credential(found.as_str())).map(|found| found.range()));
    }
    if text.contains('?') {
        let short_names = pattern!(r"[?&](?:code|appid)=([A-Za-z0-9%._~+/=-]{16,})").captures_iter(text);
        spans.extend(
            short_names
                .filter_map(|groups| groups.get(1))
                .filter(|found| looks_random(found.as_str(), 16))
                .map(|found| found.range()),
        );
    }
}

/// Words joined by hyphens, such as the SKU `sk-blue-shirt-large-2026`.
fn is_slug(text: &str) -> bool {
    text.starts_with("sk-")
        && text
            .split('-')
            .all(|word| word.len() < 12 && (word.bytes().all(|byte| byte.is_ascii_lowercase()) || word.len() <= 4))
}

/// A template under a secret name says where the secret comes from, which is worth seeing. Only literals in it go.
fn in_template(text: &str, secrecy: Secrecy, spans: &mut Spans) {
    let mut outside = Vec::new();
    let mut from = 0;
    for code in pattern!(r"(?s)\{\{.*?\}\}").find_iter(text) {
        outside.push(from..code.start());
        from = code.end();
        for groups in pattern!(r#"([(\[]\s*)?(?:'([^']*)'|"([^"]*)"|`([^`]*)`)"#).captures_iter(code.as_str()) {
            let Some(literal) = groups.iter().skip(2).flatten().next() else { continue };
            // In brackets it is the name of a node or a field, unless it looks like no name.
            let is_whole = code.as_str().trim_matches(['{', '}', ' ']).len() == literal.len() + 2;
            let is_name = groups.get(1).is_some() && (literal.len() < 20 || code.as_str().contains("$fromAI"));
            let is_secret = !is_name && looks_random(literal.as_str(), 8);
            if is_secret || (is_whole && secrecy.covers_text(literal.as_str())) {
                spans.push(code.start() + literal.start()..code.start() + literal.end());
            }
        }
    }
    outside.push(from..text.len());
    for part in outside {
        let words = pattern!(r"[^\s=;:][^\s;:]{7,}").find_iter(text.get(part.clone()).unwrap_or_default());
        let secret = words.filter(|word| looks_random(word.as_str(), 8));
        spans.extend(secret.map(|word| part.start + word.start()..part.start + word.end()));
    }
}

/// JSON inside a string has keys and pairs like any other.
fn in_json(text: &str, spans: &mut Spans) {
    let json = text.strip_prefix('=').unwrap_or(text).trim_start();
    let Some(raw) = json.starts_with(['{', '[']).then(|| Raw::parse(json).ok()).flatten() else { return };
    let rules = Redactor::default();
    rules.view(raw).visit_leaves(&mut |_, leaf: View| {
        let stored = leaf.raw.json();
        let start = stored.as_ptr().addr() - text.as_ptr().addr();
        match (leaf.kind(), leaf.raw.text()) {
            (Kind::Number, _) if leaf.is_hidden_number() => spans.push(start..start + stored.len()),
            (_, Some(inner)) if !inner.contains("{{") && leaf.secrecy.covers_text(&inner) => {
                spans.push(start + 1..start + stored.len() - 1);
            }
            _ => {}
        }
        true
    });
}

/// `password = "…"`, `"token": "…"`, `?api_key=…`, `Cookie: …`, `<secret>…</secret>` and the like.
fn after_names(text: &str, spans: &mut Spans) {
    let is_name = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
    let mut from = 0;
    while let Some(found) = pattern!(NAME_PARTS).find_at(text, from) {
        let (head, tail) = text.as_bytes().split_at(found.start());
        let start = head.len() - head.iter().rev().take(81).take_while(|byte| is_name(byte)).count();
        let end = head.len() + tail.iter().take_while(|byte| is_name(byte)).count();
        from = end;
        let (Some(before), Some(name), Some(rest)) = (text.get(..start), text.get(start..end), text.get(end..)) else {
            continue;
        };
        if let Some(value) = value_after(before, name, rest).or_else(|| literal_near(before, name, rest)) {
            from += value.end;
            spans.push(end + value.start..end + value.end);
        }
    }
}

/// The place in `rest` of the secret that `name` introduces.
fn value_after(before: &str, name: &str, rest: &str) -> Option<Range<usize>> {
    if !rest.starts_with(['\\', '"', '\'', '`', ' ', '\t', ':', '=', '>', '%']) {
        return None;
    }
    // The first branch of `ok ? 'Pass' : 'Fail'` is no name.
    if before.ends_with("? '") || before.ends_with("? \"") {
        return None;
    }
    let in_query = before.ends_with(['?', '&']) || before.ends_with("&amp;");
    let secrecy = if in_query { Secrecy::of_query_key(name) } else { Secrecy::of_key(name) };
    if secrecy == Secrecy::None {
        return None;
    }
    let link = pattern!(
        r#"(?x)^(?: \\*["'`]\s*,\s*\\*["'`]?value\\*["'`]?\s*:\s*
                  | \\*["'`]\s*,\s*
                  | (?:\\*["'`]\]?)?[\ \t]*(?::\ ?str(?:ing)?\ ?=|=>|:=|={1,3}|:|%3[Dd])[\ \t]*
                  | > | \ + )"#
    );
    let link = link.find(rest)?.as_str();
    let value = rest.get(link.len()..)?;
    let escapes = value.bytes().take_while(|byte| *byte == b'\\').count();
    let quote = value.get(..=escapes).filter(|quote| quote.ends_with(['"', '\'', '`']));
    let is_argument = link.trim_end().ends_with(',');
    let (start, secret, secrecy) = match quote {
        _ if link == ">" => (0, value.split('<').next().filter(|_| before.ends_with(['<', ':']))?, secrecy),
        _ if link.trim().is_empty() && !name.starts_with("--") => return None,
        Some(quote) => {
            let secrecy = if is_argument { secrecy.min(Secrecy::UnlessWords) } else { secrecy };
            (quote.len(), quoted(value.get(quote.len()..)?, quote)?, secrecy)
        }
        // In `item.token = token2;` the value is a variable.
        None if is_argument || (before.ends_with('.') && link.ends_with("= ")) => return None,
        None => bare(name, link, value, in_query, secrecy)?,
    };
    let is_secret = !is_placeholder(secret) && secrecy.covers_text(secret);
    is_secret.then(|| link.len() + start..link.len() + start + secret.len())
}

/// A random-looking literal later in the same statement, as in `apiKey = env.KEY || '…'` or ``**API key:** `…` ``.
fn literal_near(before: &str, name: &str, rest: &str) -> Option<Range<usize>> {
    let near = pattern!(
        r#"^(?: is:? +|[*_]*:[*_]+ +|[^,;{}\n]{0,60}?(?:\n[ \t]*)?["'`])([A-Za-z0-9_+/=.!@#%-]{12,200})(?:["'`\s]|$)"#
    );
    let found = near.captures(rest.get(..rest.floor_char_boundary(300))?)?.get(1)?;
    let word_before =
        before.strip_suffix(' ').and_then(|words| words.rsplit(|letter: char| !letter.is_ascii_alphabetic()).next());
    let secrecy =
        Secrecy::of_key(name).max(word_before.map_or(Secrecy::None, |word| Secrecy::of_key(&format!("{word} {name}"))));
    // In brackets it is the name of a node or a field.
    let is_name = rest.get(..found.start().saturating_sub(1)).is_some_and(|lead| lead.ends_with(['(', '[']));
    (secrecy >= Secrecy::Text && !is_name && looks_random(found.as_str(), 12)).then(|| found.range())
}

/// The text up to the closing `quote`, or to the end of the line where a message was cut short.
fn quoted<'t>(text: &'t str, quote: &str) -> Option<&'t str> {
    let line = text.get(..text.floor_char_boundary(8192))?.split('\n').next()?;
    let mut closings = line.match_indices(quote).filter_map(|(at, _)| line.get(..at));
    let inner = closings.find(|inner| !inner.ends_with('\\')).unwrap_or(line);
    // In "token=" + value, the quote ends a string instead of starting one.
    (!inner.trim_start().starts_with(['+', ',', ')', ';']) || looks_random(inner, 16)).then_some(inner)
}

/// An unquoted value: where it starts, its text, and how sure we are. Code and prose stand in the same places.
fn bare<'t>(
    name: &str,
    link: &str,
    value: &'t str,
    in_query: bool,
    secrecy: Secrecy,
) -> Option<(usize, &'t str, Secrecy)> {
    let value = value.get(..value.floor_char_boundary(8192))?;
    if name.to_ascii_lowercase().ends_with("cookie") && link.contains(':') {
        let cookies = value.split(['\n', '\r', '"', '\'', '\\']).next().filter(|line| line.contains('='))?;
        return Some((0, cookies, secrecy));
    }
    let start =
        pattern!(r"^(?i-u:bearer|basic|token|bot|apikey|digest) +").find(value).map_or(0, |scheme| scheme.end());
    let ends = |c: char| {
        c.is_whitespace() || matches!(c, '&' | '"' | '\'' | '`' | '\\' | '<' | ';' | ',') || (in_query && c == '#')
    };
    let word = value.get(start..)?.split(ends).next()?.trim_end_matches([')', ']', '}', '.']);
    let is_code = word.starts_with(['{', '[', '(', '$', '/', '='])
        || pattern!(r"^[A-Za-z_][A-Za-z0-9_$]*(?:\??\.[A-Za-z_$][A-Za-z_$]*[0-9]?)*(?:[(\[].*)?$").is_match(word)
            && word.contains(['.', '(', '['])
        || matches!(word, "null" | "undefined" | "true" | "false" | "None" | "await" | "new");
    let is_plain_word = word.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_') && !looks_random(word, 16);
    let is_count = secrecy != Secrecy::Always && word.len() < 8 && word.bytes().all(|byte| byte.is_ascii_digit());
    let is_setting = link == "=" || name.starts_with("--");
    let is_secret = (in_query && !word.starts_with(['{', '$']))
        || (!is_code && !is_count && (is_setting || (!is_plain_word && word.len() >= 4 && word.is_ascii())));
    is_secret.then_some((start, word, secrecy))
}

/// Whether `text` only says where a secret will come from, or that one was here.
fn is_placeholder(text: &str) -> bool {
    text.contains("{{")
        || text.contains("${")
        || text.starts_with(REDACTED.trim_end_matches(']'))
        || text.starts_with("**")
}
