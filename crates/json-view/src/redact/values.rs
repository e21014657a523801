//! What a value looks like: random, a token, a name, or a complaint about a secret that is not there.

use super::keys::{is_in, words};
use crate::pattern;

/// Whether `text` is one word of at least `length` bytes that nobody would type as a name: letters mixed with digits,
/// or with capitals at random. File names, addresses and the names of things in a program are not.
pub(super) fn looks_random(text: &str, length: usize) -> bool {
    if text.len() < length || text.contains(char::is_whitespace) || text.contains("://") {
        return false;
    }
    let count = |test: fn(&u8) -> bool| text.bytes().filter(test).count();
    let (digits, letters, capitals) =
        (count(u8::is_ascii_digit), count(u8::is_ascii_alphabetic), count(u8::is_ascii_uppercase));
    let is_file = text
        .rsplit_once('.')
        .is_some_and(|(_, end)| (2..=4).contains(&end.len()) && end.bytes().all(|b| b.is_ascii_lowercase()));
    let has_random_case = text.len() >= 16 && capitals * 4 >= letters && capitals * 4 <= letters * 3;
    let is_time = || pattern!(r"^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:.+-]+Z?$").is_match(text);
    let is_camel_case = || pattern!("^[a-z]{3,}(?:[A-Z]{1,2}[a-z]{2,}[0-9]?){2,}$").is_match(text);
    !is_file && letters > 0 && (digits > 0 || has_random_case) && !is_time() && !is_camel_case()
}

/// Whether `text` looks random and is not made of words and numbers, as `C-2026-00012345` and `invoices/2026/INV-1` are.
pub(super) fn looks_secret(text: &str, length: usize) -> bool {
    let is_readable = |part: &str| part.len() <= 3 || pattern!("^(?:[A-Z]?[a-z]+|[A-Z]+)?[0-9]*$").is_match(part);
    let is_path = || pattern!(r"(?:^|/)(?:[a-z][a-z_-]{3,}|20[0-9]{2})/").is_match(text);
    let is_slug = || text.contains(['-', '_', '.', '/', ':']) && text.split(['-', '_', '.', '/', ':']).all(is_readable);
    looks_random(text, length) && !is_slug() && !is_path()
}

/// Whether `text` looks like a key that a machine made.
pub fn looks_like_token(text: &str) -> bool {
    looks_secret(text, 16)
}

/// Whether `text` is a single word of letters, as in ordinary prose.
pub(super) fn is_plain_word(text: &str) -> bool {
    text.chars().all(|letter| letter.is_alphabetic() || letter == '_') && !looks_random(text, 16)
}

/// Whether `text` stands in a secret's place because there is none: a broken expression's result, a word such as
/// "required", or the public address of a coin.
pub(super) fn says_it_is_absent(text: &str) -> bool {
    let absent = pattern!(
        r"^0x[0-9a-fA-F]{40}$|^=?(?:(?:Bearer|Basic|Token) ?)?(?:undefined|null|\[object Object\])?$|^(?i-u:required|missing|invalid|expired|revoked|incorrect|n/a|passed|failed|unauthori[sz]ed|forbidden)$"
    );
    text.len() < 60 && (absent.is_match(text) || is_outcome_code(text))
}

/// Whether `text` is a code such as `invalid_grant`, `PASSWORD_TOO_WEAK`, `AccessDenied` or `ETIMEDOUT`.
fn is_outcome_code(text: &str) -> bool {
    const OUTCOMES: &str = "denied error exceeded exception expired failed invalid mismatch missing not pending required \
        revoked timeout too unauthorized validation weak";
    let is_code = pattern!(r"^(?:[a-z]+(?:[_.][a-z]+)+|[A-Z]+(?:_[A-Z]+)+|(?:[A-Z][a-z]+){2,})$").is_match(text);
    let names_outcome = || words(text).iter().any(|word| is_in(OUTCOMES, word));
    (is_code && names_outcome()) || pattern!("^E(?:CONN|TIMED|NOT|ACCES|HOST|AI_)[A-Z]*$").is_match(text)
}

/// Whether `text` is a phrase about a field, such as an API's complaint, and not a passphrase.
pub(super) fn is_about_the_field(text: &str) -> bool {
    let complaint = pattern!(
        r"(?x-u) (?i: \b(?: expired | invalid | required | missing | incorrect | revoked | malformed | unauthori[sz]ed | blank
              | characters | obligatoire | invalide | requerid[oa] | obligatori[oa] | erforderlich | abgelaufen
              | mindestens | zeichen | au\x20moins | doit | debe | deve | caracteres | caratteri | almeno | tekens | minimaal
              | (?:must|should|cannot|can't|may\x20not)\x20(?:be|not|contain|have|include|match)
              | too\x20(?:short|long|weak|common|similar|simple) | at\x20least | is\x20(?:empty|wrong|weak)
              | not\x20(?:be|match|valid|found|provided|set|allowed|correct|strong) | doesn't\x20match )\b )
          | ^(?:The|This|Your)\x20(?:[a-z_]+\x20)?(?:field|password|token|key|secret|value)\x20"
    );
    let other_scripts = ["obrigatóri", "inválid", "ngültig", "еверн", "бязательн", "истек"];
    // A wallet's twelve words may hold any of these.
    let is_word_list =
        || text.split(' ').count() >= 12 && text.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b' ');
    text.len() < 400
        && text.trim().contains(' ')
        && (complaint.is_match(text) || other_scripts.iter().any(|part| text.contains(part)))
        && !is_word_list()
}

/// Whether `text` only says where a secret will come from, or that one was here.
pub(super) fn is_placeholder(text: &str) -> bool {
    text.contains("{{")
        || text.contains("${")
        || text.starts_with("[redacted")
        || text.starts_with("**")
        || text.contains("****")
}
