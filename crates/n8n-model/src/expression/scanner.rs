//! Finds the chains in code that is not parsed: Python, and JavaScript that is broken or too large.

use std::ops::Range;

use json_view::pattern;

use super::chain::{Chain, Name, Step};
use super::held::{Held, follow};
use super::{Analysis, FieldRead, Language};

/// Adds what the code at `place` in `text` reads.
pub(super) fn scan(text: &str, place: Range<usize>, language: Language, analysis: &mut Analysis) {
    analysis.is_approximate = true;
    // A template literal and an f-string hold code, so only other strings are passed over.
    let (tokens, sigil) = if language == Language::Python {
        let tokens = pattern!(
            r#"(?x) (?<comment> \#.* ) | (?i: r?fr? ) (?<formatted> """(?s:.*?)""" | '''(?s:.*?)''' | "(?:[^"\\\n]|\\.)*" | '(?:[^'\\\n]|\\.)*' )
              | """(?s:.*?)""" | '''(?s:.*?)''' | "(?:[^"\\\n]|\\.)*" | '(?:[^'\\\n]|\\.)*' | \.\w+ | (?<name> \w+ )"#
        );
        (tokens, '_')
    } else {
        let tokens = pattern!(
            r#"(?x) :// | (?<comment> //.* | /\*(?s:.*?)(?:\*/|$) ) | "(?:[^"\\\n]|\\.)*" | '(?:[^'\\\n]|\\.)*'
              | \.\.\. | \.[\w$]+ | (?<name> [\w$]+ )"#
        );
        (tokens, '$')
    };
    let mut pending = vec![place];
    // Python programs take `_` for their own, to translate texts.
    let has_own_sign = language == Language::Python && pattern!(r"(?m) as _$|^ *_ = |def _\(").is_match(text);
    while let Some(place) = pending.pop() {
        let code = text.get(place.clone()).unwrap_or_default();
        for token in tokens.captures_iter(code) {
            let in_text = |part: regex::Match| place.start + part.start()..place.start + part.end();
            if let Some(comment) = token.name("comment") {
                analysis.comments.push(in_text(comment));
            } else if let Some(formatted) = token.name("formatted") {
                let quotes = if formatted.len() >= 6 && formatted.as_str().ends_with("\"\"\"") { 3 } else { 1 };
                pending.push(in_text(formatted).start + quotes..in_text(formatted).end - quotes);
            } else if let Some(name) = token.name("name").filter(|name| !name.as_str().starts_with(char::is_numeric)) {
                analysis.has_try |= name.as_str() == "try";
                analysis.globals.insert(name.as_str().to_owned());
                if !(has_own_sign && name.as_str() == "_") {
                    analysis.chains.push(chain_at(text, in_text(name), sigil));
                }
            }
        }
    }
}

/// The chain that starts with the variable at `root`. Nothing is known about the code around it, so it counts as guarded.
fn chain_at(text: &str, root: Range<usize>, sigil: char) -> Chain {
    let (mut steps, mut end) = (Vec::new(), root.end);
    while let Some((step, step_end)) = step_at(text, end) {
        steps.push(step);
        end = step_end;
    }
    let name = text.get(root.clone()).unwrap_or_default();
    let builtin = name.strip_prefix(sigil).map(String::from);
    let (read, _) = follow(builtin.as_deref().and_then(Held::builtin), &steps, |_| None);
    let read = read.map(|read| FieldRead { is_guarded: true, ..read });
    Chain { root: name.to_owned(), builtin, steps, place: root.start..end, read }
}

/// The step that starts at `start`, and where it ends. After a call with other arguments, nothing more is found.
fn step_at(text: &str, start: usize) -> Option<(Step, usize)> {
    let step = pattern!(
        r#"(?x)^ (?: \??\.(?<key> [\w$]+ )
          | (?:\?\.)? (?<open> [\[(] ) \s* (?: (?<string> '(?:[^'\\\n]|\\.)*' | "(?:[^"\\\n]|\\.)*" | `(?:[^`\\$\n]|\\.)*` ) | (?<index> [0-9]+ ) )? \s* (?<close> [\]),] )? )"#
    );
    let found = step.captures(text.get(start..)?)?;
    let end = start + found.get_match().end();
    let plain = |name: regex::Match| Name { text: name.as_str().to_owned(), place: start..end, quote: None };
    if let Some(key) = found.name("key") {
        return Some((Step::Key(plain(key)), end));
    }
    let literal = found.name("string").map(|string| quoted(string.as_str(), start + string.start()));
    let argument = literal.or(found.name("index").map(plain)).filter(|_| found.name("close").is_some());
    let step = match (found.name("open")?.as_str(), argument) {
        ("(", argument) => Step::Call(argument.filter(|name| name.quote.is_some())),
        (_, Some(name)) => Step::Key(name),
        (_, None) => Step::Computed,
    };
    Some((step, end))
}

/// The name in `string`, which has its quotes and starts at `start`.
fn quoted(string: &str, start: usize) -> Name {
    let written = string.get(1..string.len() - 1).unwrap_or_default();
    let as_json = written.replace("\\'", "'").replace("\\`", "`").replace("\\\"", "\"").replace('"', "\\\"");
    Name {
        text: serde_json::from_str(&format!("\"{as_json}\"")).unwrap_or_else(|_| written.replace('\\', "")),
        place: start + 1..start + string.len() - 1,
        quote: string.chars().next(),
    }
}
