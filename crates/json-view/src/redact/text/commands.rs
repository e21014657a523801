//! Places in command lines, SQL and code where a secret stands without a name.

use super::{Found, captured};
use crate::pattern;
use crate::redact::values::looks_random;

/// Each program has a flag of its own, which means a port or a path to the others. One group takes part in a match.
const AFTER_FLAG: &str = r#"(?x)
    (?-u:\b) (?: (?:mysql[a-z]*|mariadb[a-z-]*|7za?|unrar)\x20(?:[^\n|;&]*?\x20)??-p
               | (?:sshpass|mongo[a-z]*|(?:docker|podman|az|cf|oc|registry)\x20login)\x20(?:[^\n|;&]*?\x20)??-p\x20*
               | (?:redis|valkey)-cli\x20(?:[^\n|;&]*?\x20)??-a\x20+
               | (?:sqlcmd|bcp|mosquitto_[ps]ub|ipmitool|zip|unzip)\x20(?:[^\n|;&]*?\x20)??-P\x20*
               | ldap[a-z]+\x20(?:[^\n|;&]*?\x20)??-w\x20+
               | smbclient\x20(?:[^\n|;&]*?\x20)??-U\x20*[^\s%]+%
               | openssl\x20[^\n|;&]*?\x20pass: )
    (?: '([^'\n]+)' | "([^"\n]+)" | ([^\s'"-][^\s'"]*) )"#;

const IN_CODE: &str = r#"(?x)
      \x20(?:-u|--user)[\x20=]+["']?[^\s:"']+:([^\s"']+)
    | createHmac\(\s*["'][A-Za-z0-9-]+["']\s*,\s*["'`]([^"'`]+)["'`]
    | (?:Buffer\.from|btoa)\(\s*["'`][^\s:"'`]+:([^\s"'`]+)["'`]
    | (?:PASSWORD|IDENTIFIED\ BY)\ +'([^']+)'
    | [A-Za-z0-9_]:(\S+)@tcp\(
    | jdbc:oracle:[a-z]+:[A-Za-z0-9_$]+/([^\s@]+)@
    | ConvertTo-SecureString\x20+(?:-String\x20+)?["']([^"'\n]+)["']
    | echo\x20+["']?[A-Za-z0-9_.-]+:([^\s"']+)["']?\x20*\|\x20*(?:sudo\x20+)?chpasswd
    | net\x20user\x20+\S+\x20+"?([^\s"/*][^\s"]*)"?\x20*(?:/[a-zA-Z]|$|\n)
    | lftp\x20(?:[^\n|;&]*?\x20)??-u\x20*["']?[^\s,]+,([^\s"']+)
    | (?:auth\s*=\s*|BasicAuth)\(\s*["'][^"'\n]+["']\s*,\s*["']([^"'\n]+)["']"#;

pub(super) fn find(text: &str, found: &mut Vec<Found>) {
    let is_variable = |word: &str| pattern!(r"^\$[A-Za-z_]+$|^\$\(").is_match(word);
    if text.contains(" -") {
        let passwords = captured(pattern!(AFTER_FLAG), text).filter(|password| !is_variable(password.as_str()));
        found.extend(passwords.map(|password| Found::from(password.range())));
    }
    if text.contains(['-', '(', '\'', '/', '|']) {
        // `docker run -u 1000:1000` names a user and a group.
        let is_secret = |word: &str| !is_variable(word) && word.parse::<u16>().is_err();
        found.extend(
            captured(pattern!(IN_CODE), text)
                .filter(|secret| is_secret(secret.as_str()))
                .map(|secret| Found::from(secret.range())),
        );
    }
    if text.contains(' ') {
        let after_scheme = captured(pattern!(r"(?-u:\b)(?:[Bb]earer|Basic|Token) +([A-Za-z0-9._~+/=-]{8,})"), text);
        let is_credential = |word: &str| {
            word.ends_with('=') || (looks_random(word, 8) && !pattern!("^[A-Z][a-z]+[0-9]+$").is_match(word))
        };
        found.extend(after_scheme.filter(|word| is_credential(word.as_str())).map(|word| Found::from(word.range())));
    }
}

/// The last part of `host:port:user:password`, as the sellers of proxies write them.
pub(super) fn proxy_password(text: &str) -> Option<Found> {
    if text.len() > 300 || text.bytes().filter(|byte| *byte == b':').count() != 3 {
        return None;
    }
    let password =
        captured(pattern!(r"^[A-Za-z0-9_-]+(?:\.[A-Za-z0-9_-]+)+:[0-9]{2,5}:[A-Za-z][^\s:]*:([^\s:]{6,})$"), text)
            .next()?;
    Some(password.range().into())
}
