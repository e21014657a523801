//! Collects the secrets of a document that are to be hidden everywhere in it.

use super::text::{self, Found};
use super::values::looks_secret;
use super::{Context, Hints, Literals, Redactor, Secrecy};
use crate::{Kind, Raw, View, pattern};

/// Below this depth a whole subtree is read as one text.
const DEEPEST: usize = 64;

impl Literals {
    /// Adds the secrets that the rules find in `raw`.
    pub fn collect(&mut self, raw: Raw) {
        self.walk(Redactor::default().view(raw), Raw::default(), DEEPEST, &|_| true);
    }

    /// The same for a part of `document`, reading only around its `hints`.
    pub fn collect_hinted(&mut self, raw: Raw, document: &str, hints: &Hints) {
        let has_hint = |raw: Raw| {
            let start = raw.json().as_ptr().addr().wrapping_sub(document.as_ptr().addr());
            hints.any_in(start..start.saturating_add(raw.json().len()))
        };
        self.walk(Redactor::default().view(raw), Raw::default(), DEEPEST, &has_hint);
    }

    fn walk(&mut self, value: View, parent: Raw, depth: usize, has_hint: &dyn Fn(Raw) -> bool) {
        if value.context == Context::default() && !has_hint(value.raw) {
            return;
        }
        let secrecy = value.context.secrecy;
        match value.kind() {
            Kind::Object if depth > 0 => {
                value.children().for_each(|child| self.walk(child, value.raw, depth - 1, has_hint));
            }
            Kind::Array if depth > 0 => {
                value.elements().for_each(|child| self.walk(child, parent, depth - 1, has_hint))
            }
            Kind::Number if value.is_hidden_number() && secrecy != Secrecy::Nested => self.add(value.raw.json()),
            Kind::Null | Kind::Boolean | Kind::Number => {}
            Kind::Object | Kind::Array | Kind::String => {
                let text = value.raw.text().unwrap_or(value.raw.json().into());
                for Found { place, spreads } in text::find(&text, secrecy) {
                    let secret = text.get(place).unwrap_or_default();
                    if spreads && (looks_secret(secret, 16) || !is_users_name(secret, parent)) && !is_stand_in(secret) {
                        self.add_with_parts(secret);
                    }
                }
            }
        }
    }
}

/// Where the password is `postgres` and so is the user, hiding it everywhere would hide much else.
fn is_users_name(secret: &str, object: Raw) -> bool {
    let names_user = |key: &str| pattern!("(?i-u)(?:user|user_?name|login|e?mail|uid)$").is_match(key);
    object.json().len() < 64 << 10
        && object.entries().any(|(key, value)| value.text().is_some_and(|name| name == secret) && names_user(&key))
}

/// A word that people put where a secret belongs, and that other text has too.
fn is_stand_in(secret: &str) -> bool {
    secret.len() < 20
        && pattern!(
            "(?i-u)^(?:pass(?:word|phrase)|(?:access|refresh|auth|api)[ _-]?(?:token|key)|unchanged|disabled|not (?:set|used|needed)|available|optional|generated|encrypted|protected)$"
        )
        .is_match(secret)
}
