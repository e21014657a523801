//! What a key's name says about its value.

use super::values::{looks_like_token, looks_random, says_it_is_absent};
use super::{fragments, languages};

/// How likely it is, going by names alone, that a value is a secret.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Secrecy {
    #[default]
    None,
    /// Names such as `key` and `signature`: hidden if the value looks like a token.
    IfToken,
    /// Names such as `auth` and `apiKeyStaging`: hidden unless the value reads as ordinary words.
    UnlessWords,
    /// Anything inside an object such as `secrets`: hidden there, and elsewhere only if it looks like a secret.
    Nested,
    /// Names such as `token`: any text is hidden, while a small number is a count.
    Text,
    /// Names such as `password`: hidden whatever the value.
    Always,
}

/// Whether a setting called `name`, such as an environment variable, holds a secret.
pub fn names_secret(name: &str) -> bool {
    Secrecy::of_key(name) != Secrecy::None
}

impl Secrecy {
    pub(crate) fn of_key(key: &str) -> Self {
        if key.len() > 80 || fragments::next_name(key, 0).is_none() {
            return Self::None;
        }
        let mut words = words(key);
        while words.len() > 1 && words.last().is_some_and(|word| is_filler(word)) {
            words.pop();
        }
        if words.len() > 1 && words.first().is_some_and(|word| is_in(QUESTIONS, word)) {
            return Self::None;
        }
        let last = words.len().saturating_sub(1);
        let of_word = |at: usize| {
            let before = at.checked_sub(1).and_then(|before| words.get(before));
            words.get(at).map_or(Self::None, |word| of_word(before.map_or("", String::as_str), word))
        };
        match of_word(last) {
            Self::None if words.last().is_some_and(|word| is_in(DESCRIBING, word)) => Self::None,
            Self::None if (0..last).any(|at| of_word(at) >= Self::Text) => {
                languages::secrecy(&words).max(Self::UnlessWords)
            }
            Self::None => languages::secrecy(&words),
            secrecy => secrecy,
        }
    }

    /// In a URL's query a few more names are secret.
    pub(crate) fn of_query_key(key: &str) -> Self {
        let is = |names: &[&str]| names.iter().any(|name| key.eq_ignore_ascii_case(name));
        if is(&["signature", "sig", "x-amz-signature", "x-goog-signature"]) {
            Self::Text
        } else if is(&["key"]) {
            Self::UnlessWords
        } else {
            Self::of_key(key)
        }
    }

    /// What holds for the value of `key` in an object under such a name. It has a name of its own, so less is certain.
    pub(crate) fn inside_object(self, key: &str) -> Self {
        let inherited = match self {
            Self::Always | Self::Nested => Self::Nested,
            Self::Text => Self::UnlessWords,
            _ => return Self::None,
        };
        let describes_it = |word: &String| is_in(DESCRIBING, word) || is_in(DESCRIBING_INSIDE, word);
        let may_be_secret_too = |word: &String| matches!(word.as_str(), "url" | "uri" | "path" | "file" | "details");
        match words(key).last() {
            Some(word) if describes_it(word) && !(inherited == Self::Nested && may_be_secret_too(word)) => Self::None,
            _ => inherited,
        }
    }

    pub(crate) fn covers_text(self, text: &str) -> bool {
        match self {
            Self::None => false,
            _ if says_it_is_absent(text) => false,
            // The symbol of a currency.
            Self::Text if text.len() <= 5 && text.bytes().all(|byte| byte.is_ascii_uppercase()) => false,
            // A title, such as that of a ticket or a biscuit.
            Self::Text
                if crate::pattern!("^[A-Z][a-z]{2,}(?: [A-Za-z][a-z]+)+$").is_match(text) && !has_scheme(text) =>
            {
                false
            }
            Self::IfToken => looks_like_token(text),
            Self::UnlessWords => {
                let is_login = text.len() >= 8 && text.contains(':') && !text.contains([' ', '/']);
                looks_random(text, 8) || (is_login && !text.starts_with(|letter: char| letter.is_ascii_digit()))
            }
            Self::Nested | Self::Text | Self::Always => !text.trim().is_empty(),
        }
    }

    pub(crate) fn covers_number(self, digits: &str) -> bool {
        match self {
            Self::Always => true,
            Self::Text => digits.len() >= 8,
            Self::Nested => digits.len() >= 4,
            _ => false,
        }
    }
}

/// First words that make a name ask about a secret.
const QUESTIONS: &str = "has is needs requires use";
/// Last words that make a name say something about a secret without holding it.
const DESCRIBING: &str = "usage count type name id ids url uri endpoint at expires expiry expiration limit length size \
    estimate field path file method mode required enabled valid status error message hint policy policies date time in used \
    prefix label description notice scope scopes budget cost price address symbol source location details ref check";
/// More such words, for the keys inside an object with a telling name.
const DESCRIBING_INSIDE: &str = "lc channel environment env region provider version state attempts created updated kind \
    algorithm digits period ttl result reason strength";
/// Words before `token` that make it a place in a list or a unit of text.
const OPEN_TOKENS: &str = "page next continuation sync cursor paging pagination delta max min total prompt completion \
    input output per stop eos bos pad first last";
const SECRET_KEYS: &str = "api access secret private signing encryption license licence subscription master auth app \
    application service account consumer client functions shared admin role ssh hmac webhook security stream activation \
    recovery";
/// Words before `key` that make it the id of a thing.
const OPEN_KEYS: &str = "idempotency session output input memory public partition primary cache dedup dedupe deduplication sort \
    foreign object row issue project destination source group unique lookup s3 file publishable customer order item \
    product contact subscriber record entity entry document invoice event message thread ticket task job field column \
    table parent external business natural surrogate composite correlation routing resource definition template \
    campaign category variant sku location store date day match join image asset blob storage bucket folder \
    translation meta attribute property flag feature workflow step node form question option registrant";
const OPEN_PASSES: &str = "boarding day season first second gate bus ski guest event";

fn has_scheme(text: &str) -> bool {
    ["Bearer ", "Basic ", "Token ", "Bot "].iter().any(|scheme| text.starts_with(scheme))
}

pub(super) fn is_in(table: &str, word: &str) -> bool {
    table.split(' ').any(|listed| listed == word)
}

fn of_word(before: &str, word: &str) -> Secrecy {
    let follows = |words: &str| is_in(words, before);
    let ends = |endings: &[&str]| endings.iter().any(|ending| word.ends_with(ending));
    match word {
        "pwd" | "otp" | "totp" | "cvv" | "cvc" | "mnemonic" | "secrets" | "passwords" => Secrecy::Always,
        "code" | "codes" if follows("recovery backup scratch otp totp") => Secrecy::Always,
        "phrase" if follows("recovery seed secret pass") => Secrecy::Always,
        "authorization" | "authorisation" | "cookie" | "cookies" | "jwt" | "bearer" | "apikeys" | "pin" | "pw"
        | "psk" => Secrecy::Text,
        "pass" if before.is_empty() || follows("db smtp user admin mail ftp auth") => Secrecy::Text,
        "pass" if follows(OPEN_PASSES) => Secrecy::None,
        "token" | "tokens" if follows(OPEN_TOKENS) => Secrecy::None,
        "key" | "keys" if follows(SECRET_KEYS) => Secrecy::Text,
        "key" if follows(OPEN_KEYS) => Secrecy::None,
        "key" | "signature" | "sig" | "hmac" | "pat" => Secrecy::IfToken,
        "credential" if before == "extends" => Secrecy::None,
        "auth" | "credential" | "credentials" | "creds" | "tokens" | "pass" => Secrecy::UnlessWords,
        _ if ends(&["password", "passwd", "passphrase", "passcode", "secret"]) => Secrecy::Always,
        _ if ends(&["pagetoken", "nexttoken", "synctoken"]) => Secrecy::None,
        _ if ends(&["token", "apikey", "accesskey", "secretkey", "privatekey", "authkey", "appkey", "sessid"]) => {
            Secrecy::Text
        }
        _ => Secrecy::None,
    }
}

fn is_filler(word: &str) -> bool {
    matches!(word, "value" | "string" | "hash" | "confirm" | "confirmation" | "header" | "plain" | "raw" | "text")
        || word.bytes().all(|byte| byte.is_ascii_digit())
}

/// The lower-case words of `camelCase`, `snake_case`, `Kebab-Case` and `APIKey2`.
pub(super) fn words(key: &str) -> Vec<String> {
    let mut words: Vec<String> = Vec::new();
    let mut previous = ' ';
    let mut letters = key.chars().peekable();
    while let Some(letter) = letters.next() {
        let starts_word = !previous.is_alphanumeric()
            || (letter.is_uppercase()
                && (!previous.is_uppercase() || letters.peek().is_some_and(|next| next.is_lowercase())))
            || (letter.is_ascii_digit() && previous.is_alphabetic() && words.last().is_some_and(|word| word.len() > 1));
        match words.last_mut() {
            _ if !letter.is_alphanumeric() => {}
            Some(word) if !starts_word => word.extend(letter.to_lowercase()),
            _ => words.push(letter.to_lowercase().collect()),
        }
        previous = letter;
    }
    words
}
