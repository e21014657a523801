//! Secrets in a template, and in JSON that stands inside a string.

use super::Found;
use crate::redact::values::{is_about_the_field, looks_random, looks_secret};
use crate::redact::{Redactor, Secrecy};
use crate::{Kind, Raw, View, pattern};

/// A template under a secret name says where the secret comes from, which is worth seeing. Only literals in it go.
pub(super) fn in_template(text: &str, secrecy: Secrecy, found: &mut Vec<Found>) {
    let mut outside = Vec::new();
    let mut from = 0;
    for code in pattern!(r"(?s)\{\{.*?\}\}").find_iter(text) {
        outside.push(from..code.start());
        from = code.end();
        for groups in
            pattern!(r#"((?:\$\w*\(|[(\[])\s*)?(?:'([^']*)'|"([^"]*)"|`([^`]*)`)"#).captures_iter(code.as_str())
        {
            let Some(literal) = groups.iter().skip(2).flatten().next() else { continue };
            let is_whole = code.as_str().trim_matches(['{', '}', ' ']).len() == literal.len() + 2;
            // A template's own `$` functions take names. In other brackets, only a short text is one.
            let is_name = groups.get(1).is_some_and(|opening| opening.as_str().starts_with('$') || literal.len() < 20);
            let is_secret = !is_name && looks_random(literal.as_str(), 8);
            if is_secret || (is_whole && secrecy.covers_text(literal.as_str())) {
                found.push(Found::from(code.start() + literal.start()..code.start() + literal.end()));
            }
        }
    }
    outside.push(from..text.len());
    for part in outside {
        let words = pattern!(r"[^\s=;:][^\s;:]{7,}").find_iter(text.get(part.clone()).unwrap_or_default());
        let secret = words.filter(|word| looks_random(word.as_str(), 8));
        found.extend(secret.map(|word| Found::from(part.start + word.start()..part.start + word.end())));
    }
}

/// JSON inside a string has keys and pairs like any other.
pub(super) fn in_json(text: &str, found: &mut Vec<Found>) {
    let json = text.strip_prefix('=').unwrap_or(text).trim_start();
    let Some(raw) = json.starts_with(['{', '[']).then(|| Raw::parse(json).ok()).flatten() else { return };
    let rules = Redactor::default();
    rules.view(raw).visit_leaves(&mut |_, leaf: View| {
        let (stored, secrecy) = (leaf.raw.json(), leaf.context.secrecy);
        let start = stored.as_ptr().addr() - text.as_ptr().addr();
        match (leaf.kind(), leaf.raw.text()) {
            (Kind::Number, _) if leaf.is_hidden_number() => {
                found.push(Found { place: start..start + stored.len(), spreads: secrecy != Secrecy::Nested });
            }
            (_, Some(inner)) if !inner.contains("{{") && secrecy.covers_text(&inner) && !is_about_the_field(&inner) => {
                let spreads = secrecy != Secrecy::Nested || looks_secret(&inner, 8);
                found.push(Found { place: start + 1..start + stored.len() - 1, spreads });
            }
            _ => {}
        }
        true
    });
}
