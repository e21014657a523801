//! Secrets in a URL: the password before the host, a token in the path, and one in the query under a name that says little.

use std::ops::Range;

use super::Found;
use crate::pattern;
use crate::redact::values::{is_placeholder, looks_random, looks_secret};

const LONGEST: usize = 4096;
/// Segments of a path after which a token stands.
#[rustfmt::skip]
const BEFORE_TOKEN: [&str; 24] = [
    "token", "tokens", "key", "apikey", "secret", "auth", "login", "signin", "magic", "magiclink", "loginlink", "verify",
    "verifyemail", "confirm", "confirmemail", "confirmation", "activate", "activation", "invite", "invitation",
    "acceptinvite", "hook", "hooks", "incoming",
];
const VAGUE_QUERY_NAMES: [&str; 7] = ["code", "appid", "ticket", "oobcode", "zak", "otl", "tk"];

pub(super) fn find(text: &str, found: &mut Vec<Found>) {
    let mut from = 0;
    for (mark, _) in text.match_indices("://") {
        // A URL inside another's query is looked at once more, but no text is read again and again.
        let url = after_mark(text, mark, if mark < from { 300 } else { LONGEST });
        from = from.max(mark + url.len());
        let is_web = text
            .get(..mark)
            .is_some_and(|scheme| ["http", "https", "ws", "wss"].iter().any(|web| scheme.ends_with(web)));
        let start = mark + "://".len();
        found.extend(
            in_url(url, is_web)
                .into_iter()
                .map(|Found { place, spreads }| Found { place: start + place.start..start + place.end, spreads }),
        );
    }
}

/// Whether the URL whose `://` is at `mark` has such a secret.
pub(in crate::redact) fn holds_secret(text: &str, mark: usize) -> bool {
    !in_url(after_mark(text, mark, LONGEST), false).is_empty()
}

fn after_mark(text: &str, mark: usize, most: usize) -> &str {
    let rest = text.get(mark + "://".len()..).unwrap_or_default();
    let ends = |byte: u8| byte <= b' ' || matches!(byte, b'"' | b'\'' | b'<' | b'>' | b'`' | b'\\');
    let end = rest.bytes().take(most).position(ends).unwrap_or(most);
    rest.get(..rest.floor_char_boundary(end)).unwrap_or_default()
}

/// `url` starts after its `://`.
fn in_url(url: &str, is_web: bool) -> Vec<Found> {
    let login = login(url, is_web);
    let host_start = login.as_ref().map_or(0, |login| login.place.end + 1);
    let rest = url.get(host_start..).unwrap_or_default();
    let (address, query) = rest.split_once('?').unwrap_or((rest, ""));
    let mut places = in_path(address);
    let mut at = address.len() + 1;
    for pair in query.split(['&', '#']) {
        if let Some((name, value)) = pair.split_once('=')
            && VAGUE_QUERY_NAMES.iter().any(|vague| vague.eq_ignore_ascii_case(name.trim_start_matches("amp;")))
            && looks_secret(value, 16)
        {
            places.push(at + name.len() + 1..at + pair.len());
        }
        at += pair.len() + 1;
    }
    let after_login = places.into_iter().map(|place| Found::from(host_start + place.start..host_start + place.end));
    let is_real = |found: &Found| url.get(found.place.clone()).is_some_and(|secret| !is_placeholder(secret));
    login.into_iter().chain(after_login).filter(is_real).collect()
}

/// The password in `user:password@host`, or the token in `token@host`. People leave any sign in a password unescaped.
fn login(url: &str, is_web: bool) -> Option<Found> {
    let last_at = url.rfind('@')?;
    let user = url.split([':', '/', '?', '#']).next()?;
    let Some(after_user) = url.get(user.len()..last_at).and_then(|rest| rest.strip_prefix(':')) else {
        let (token, _) = user.split_once('@')?;
        return pattern!("^[A-Za-z0-9_-]{16,}$").is_match(token).then(|| Found::from(0..token.len()));
    };
    // In `host:8080/users/a@b.com` that is a port, and in `[::1]` a part of the host.
    let has_port =
        pattern!("^[0-9]{1,5}(?:[/?#,;]|$)").is_match(after_user) && after_user.contains(['/', '?', '#', ',', ';']);
    if (has_port && (is_web || user.contains('.') || user == "localhost")) || user.starts_with('[') {
        return None;
    }
    // A web address may hold an e-mail address further on.
    let before_host = pattern!(r"@(?:[A-Za-z0-9-]+\.)+[A-Za-z]{2,}(?::[0-9]+)?[/?#]|@[A-Za-z0-9.-]+:[0-9]+[/?#]");
    let start = user.len() + 1;
    let end = before_host.find_at(url, start).filter(|_| is_web).map_or(last_at, |host| host.start());
    Some(Found { place: start..end, spreads: url.get(start..end) != Some(user) })
}

/// The tokens in `host/path`.
fn in_path(address: &str) -> Vec<Range<usize>> {
    let address = address.trim_end_matches(['.', ',', ')', ';']);
    let mut segments = address.split(['/', '#']);
    let host = segments.next().unwrap_or_default();
    if address.len() < host.len() + 8 {
        return Vec::new();
    }
    // Whoever knows the address of such a webhook may post to it.
    let is_webhook = host.starts_with("hook.")
        || host.starts_with("hooks.")
        || host.ends_with(".webhook.office.com")
        || (address.contains("/api/webhooks/") && host.contains("discord"))
        || address.contains("/IncomingWebhook/");
    let (mut places, mut at) = (Vec::new(), host.len() + 1);
    let (mut previous, mut before_that) = ("", "");
    for segment in segments {
        let is_token = if is_webhook {
            // Zapier's has only a few characters, after the account's number.
            looks_secret(segment, 16) || (before_that == "catch" && segment.len() >= 5)
        } else {
            segment.len() >= 12 && follows_marker(previous, before_that) && looks_secret(segment, 12)
        };
        let is_slack_token = host == "hooks.slack.com"
            && segment.len() >= 20
            && segment.bytes().all(|byte| byte.is_ascii_alphanumeric());
        let is_private_feed = segment.strip_prefix("private-").is_some_and(|token| looks_secret(token, 16));
        // After an API's version comes the name of a resource, or a UUID for a tenant. Some put the key there.
        let follows_version = segment.len() >= 20
            && pattern!("^v[0-9]{1,2}$").is_match(previous)
            && !pattern!("^[0-9a-fA-F]{8}-[0-9a-fA-F-]{27}$|[.{]").is_match(segment)
            && looks_secret(segment, 20);
        if is_token
            || follows_version
            || is_slack_token
            || is_private_feed
            || (previous == "key" && looks_random(segment, 16))
        {
            places.push(at..at + segment.len());
        }
        at += segment.len() + 1;
        (before_that, previous) = (previous, segment);
    }
    places
}

fn follows_marker(previous: &str, before_that: &str) -> bool {
    let letters =
        |segment: &str| segment.chars().filter(char::is_ascii_alphabetic).collect::<String>().to_ascii_lowercase();
    let is_about_password =
        |word: &str| word.starts_with("reset") || word.ends_with("reset") || word.contains("password");
    let (marker, earlier) = (letters(previous), letters(before_that));
    // The user's id may stand between: in a reset link, in the webhooks of Bitrix24, and in Rocket.Chat's.
    let skips_id = is_about_password(&earlier)
        || matches!(earlier.as_str(), "hooks" | "activate" | "verify")
        || (earlier == "rest" && previous.bytes().all(|byte| byte.is_ascii_digit()));
    BEFORE_TOKEN.contains(&marker.as_str()) || is_about_password(&marker) || skips_id
}
