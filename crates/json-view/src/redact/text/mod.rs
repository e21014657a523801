//! Finds secrets inside one string. Each kind of place has a file of its own.

mod code;
mod commands;
mod embedded;
mod labelled;
mod shapes;
mod structured;
mod tables;
pub(super) mod urls;

use std::ops::Range;

use super::values::{is_about_the_field, is_placeholder, looks_secret};
use super::{Secrecy, fragments};
use crate::{Regex, pattern};

/// A secret in a text.
pub(super) struct Found {
    pub(super) place: Range<usize>,
    /// Whether it is so certain that its copies are hidden too.
    pub(super) spreads: bool,
}

impl From<Range<usize>> for Found {
    fn from(place: Range<usize>) -> Self {
        Self { place, spreads: true }
    }
}

/// The secrets in `text`, which stands under a name of that `secrecy`. They may overlap.
pub(super) fn find(text: &str, secrecy: Secrecy) -> Vec<Found> {
    let mut found = Vec::new();
    if secrecy != Secrecy::None && text.contains("{{") && text.contains("}}") {
        embedded::in_template(text, secrecy, &mut found);
    } else if secrecy >= Secrecy::Nested && is_about_the_field(text) {
        // A complaint may quote what it is about.
        let words = pattern!(r#"[^\s'"`]{7,}[^\s'"`.,:;]"#).find_iter(text);
        found.extend(words.filter(|word| looks_secret(word.as_str(), 8)).map(|word| Found::from(word.range())));
    } else if secrecy.covers_text(text) {
        found.push(Found { place: 0..text.len(), spreads: secrecy != Secrecy::Nested || looks_secret(text, 8) });
    }
    if text.len() < 6 {
        return found;
    }
    shapes::find(text, &mut found);
    found.extend(commands::proxy_password(text));
    if fragments::next(text.as_bytes(), 0..text.len()).is_none() {
        return found;
    }
    urls::find(text, &mut found);
    commands::find(text, &mut found);
    found.extend(one_time_codes(text));
    if fragments::next_name(text, 0).is_some() {
        labelled::find(text, &mut found);
        embedded::in_json(text, &mut found);
        tables::find(text, &mut found);
        structured::find(text, &mut found);
    }
    found
}

/// The digits of a code to log in with, as a text message or a mail gives them.
fn one_time_codes(text: &str) -> impl Iterator<Item = Found> {
    let codes = pattern!(
        r"(?xi-u) \b(?: verification | security | log-?in | sign[-\x20]?in | one[-\x20]time | authentication | sms | 2fa | your )
                  \x20code(?: \x20is:? | : )\x20 ([0-9]{3}[-\x20][0-9]{3} | [0-9]{4,8})\b
                | \b([0-9]{4,8}) \x20is\x20your\x20(?:[a-z]+\x20)?(?: verification | security | log-?in | authentication )\x20code"
    );
    text.contains(" code").then(|| captured(codes, text)).into_iter().flatten().map(|code| code.range().into())
}

/// For each match of `places`, the one group that takes part in it, unless that is a placeholder.
fn captured<'t>(places: &'static Regex, text: &'t str) -> impl Iterator<Item = regex::Match<'t>> {
    let groups = places.captures_iter(text).filter_map(|groups| groups.iter().skip(1).flatten().next());
    groups.filter(|found| !is_placeholder(found.as_str()))
}
