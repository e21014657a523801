//! Secrets that follow their name in text: `password = "…"`, `?api_key=…`, `Cookie: …`, `<secret>…</secret>`, a line of
//! YAML or of a mail, and the key that an error message repeats.

use std::ops::Range;

use super::code::{is_code, is_variable};
use super::{Found, captured};
use crate::pattern;
use crate::redact::values::{is_about_the_field, is_placeholder, is_plain_word, looks_random, looks_secret};
use crate::redact::{Secrecy, fragments};

/// How much of the text after a name is read.
const LONGEST: usize = 8192;

pub(super) fn find(text: &str, found: &mut Vec<Found>) {
    let mut from = 0;
    while let Some(fragment) = fragments::next_name(text, from) {
        from = fragment.end;
        let Some(label) = fragments::word_around(text, fragment).and_then(|word| Label::at(text, word)) else {
            continue;
        };
        from = label.end;
        if let Some(Found { place, spreads }) =
            label.value().or_else(|| label.value_further_on()).or_else(|| label.password_after_words())
        {
            from += place.end;
            found.push(Found { place: label.end + place.start..label.end + place.end, spreads });
        }
    }
    if text.contains(" is ") {
        let before_name = pattern!(
            r#"([A-Za-z0-9_+/=.~-]{12,})["'`]? is (?:not a valid|an invalid) (?:[A-Za-z]+ )?(?:key|token|password|secret)"#
        );
        found.extend(
            captured(before_name, text)
                .filter(|word| looks_secret(word.as_str(), 12))
                .map(|word| Found::from(word.range())),
        );
    }
}

/// A name in a text.
struct Label<'t> {
    before: &'t str,
    name: &'t str,
    rest: &'t str,
    /// Where it ends in the text.
    end: usize,
    secrecy: Secrecy,
    is_in_query: bool,
}

impl<'t> Label<'t> {
    fn at(text: &'t str, mut word: Range<usize>) -> Option<Self> {
        // In "recovery codes" and "seed phrase", the name goes on.
        if let Some(more) = pattern!(r"^ (?i-u:codes?|phrase|api|secreta)(?-u:\b)").find(text.get(word.end..)?) {
            word.end += more.end();
        }
        let (before, name, rest) = (text.get(..word.start)?, text.get(word.clone())?, text.get(word.end..)?);
        let is_in_query = before.ends_with(['?', '&']) || before.ends_with("&amp;");
        let secrecy = if is_in_query { Secrecy::of_query_key(name) } else { secrecy_after(before, name) };
        let rest = rest.get(..rest.floor_char_boundary(LONGEST))?;
        // The first branch of `ok ? 'Pass' : 'Fail'` is no name.
        let is_name = secrecy != Secrecy::None && !before.ends_with("? '") && !before.ends_with("? \"");
        is_name.then_some(Self { before, name, rest, end: word.end, secrecy, is_in_query })
    }

    /// The secret that comes straight after the name, with its place in the rest.
    fn value(&self) -> Option<Found> {
        let link = pattern!(
            r#"(?x)^(?: \\*["'`]\s*,\s*\\*["'`]?value\\*["'`]?\s*:\s*
                  | \\*["'`]\s*,\s*
                  | (?:</[a-z]+>|\*\*)*\x20?[:：] (?:\s*(?:</?[a-z]+(?:\x20[^<>]*)?/?>|&nbsp;)|\*\*\x20)+ \s*
                  | (?:\\*["'`]\]?|\*\*)?[\ \t]*(?::\ ?str(?:ing)?\ ?=|=>|:=|={1,3}|:|：|%3[Dd])[\ \t]*
                  | (?:\]|%5[Dd])(?:=|%3[Dd]) | \)=\(
                  | > | \ + )"#
        );
        let link = link.find(self.rest)?.as_str();
        let value = self.rest.get(link.len()..)?;
        let escapes = value.bytes().take_while(|byte| *byte == b'\\').count();
        let quote = value.get(..=escapes).filter(|quote| quote.ends_with(['"', '\'', '`']));
        let is_argument = link.trim_end().ends_with(',');
        let secrecy = if is_argument { self.secrecy.min(Secrecy::UnlessWords) } else { self.secrecy };
        let found = match quote {
            _ if link == ">" => {
                Found::from(0..value.split('<').next().filter(|_| self.before.ends_with(['<', ':']))?.len())
            }
            _ if link.trim().is_empty() && !self.name.starts_with("--") => return None,
            Some(quote) => Found::from(quote.len()..quote.len() + quoted(value.get(quote.len()..)?, quote)?.len()),
            // In `item.token = token2;` the value is a variable.
            None if is_argument || (self.before.ends_with('.') && link.ends_with("= ")) => return None,
            None => self.unquoted(link, value)?,
        };
        let secret = value.get(found.place.clone())?;
        let is_secret = !is_placeholder(secret) && secrecy.covers_text(secret) && !is_about_the_field(secret);
        is_secret.then(|| Found { place: link.len() + found.place.start..link.len() + found.place.end, ..found })
    }

    /// A value without quotes. Code and prose stand in the same places.
    fn unquoted(&self, link: &str, value: &str) -> Option<Found> {
        // A quote in the middle of a word is a part of it.
        let line_end = pattern!(r#"[\n\r\\]|["'`](?:[^A-Za-z0-9]|$)"#).find(value);
        let line = value.get(..line_end.map_or(value.len(), |end| end.start()))?;
        if self.name.to_ascii_lowercase().ends_with("cookie") && link.contains(':') {
            return line.contains('=').then(|| Found::from(0..line.len()));
        }
        if self.name.to_ascii_lowercase().ends_with("codes") {
            return pattern!(r"^(?:[\s,]*[A-Za-z0-9-]*[0-9][A-Za-z0-9-]*)+")
                .find(value)
                .map(|codes| Found::from(codes.range()));
        }
        let is_setting = link == "=" || self.name.starts_with("--");
        // A connection string puts a password with a semicolon in braces, and one with a space in nothing.
        if link == "=" && self.before.trim_end().ends_with(';') {
            let whole = pattern!(r"^\{([^{}]+)\}(?:;|$)|^([^;{}()=]+ [^;{}()=]+);").captures(line);
            if let Some(password) = whole.and_then(|groups| groups.iter().skip(1).flatten().next()) {
                return Some(password.range().into());
            }
        }
        let start =
            pattern!(r"^(?i-u:bearer|basic|token|bot|apikey|digest) +").find(value).map_or(0, |scheme| scheme.end());
        let word = self.word(line.get(start..)?);
        let (place, after) = (start..start + word.len(), value.get(start + word.len()..)?);
        if self.is_in_query {
            return (!word.starts_with('{') && !is_variable(word)).then(|| place.into());
        }
        let is_count =
            self.secrecy != Secrecy::Always && word.len() < 8 && word.bytes().all(|byte| byte.is_ascii_digit());
        // "Get your API key: https://…" says where to find one.
        let is_link = !is_setting && (word.starts_with("https://") || word.starts_with("http://"));
        if is_code(word, is_setting) || is_count || is_link {
            return None;
        }
        if is_setting
            || (!is_plain_word(word) && word.len() >= 4 && word.contains(|letter: char| letter.is_ascii_alphanumeric()))
        {
            return Some(place.into());
        }
        if let Some(words) = self.passphrase(link, value) {
            return Some(Found { place: 0..words.len(), spreads: true });
        }
        // A plain word is a password if its line says nothing else. It may still be an ordinary one.
        let ends_line = pattern!(r"^[ \t]*(?:$|\r?\n[ \t]*(?:$|[^ \t})\]])|<|\\[rn]| #)").is_match(after);
        let is_complaint =
            pattern!(r"(?i-u)\b(?:(?:invalid|wrong|incorrect|missing|bad|forgot|using) |(?:error|failed|unexpected|could not|cannot|unable)\b[\w ]*)$").is_match(lead(self.before));
        let is_ordinary = pattern!(
            "(?i-u)^(?:yes|no|none|nil|string|text|number|boolean|optional|hidden|same|unchanged|changed|updated|reset|empty|wrong|unknown|enabled|disabled|valid|failed|success|error)$"
        );
        let is_long_enough = word.chars().count() >= if self.secrecy == Secrecy::Always { 4 } else { 8 };
        let is_password = link.contains([':', '：']) && self.secrecy >= Secrecy::Text && is_long_enough && ends_line;
        (is_password && !is_complaint && !is_ordinary.is_match(word) && Secrecy::of_key(word) == Secrecy::None)
            .then_some(Found { place, spreads: word.len() >= 12 })
    }

    /// The few small words that fill the line after "Password:", unless they are a sentence.
    fn passphrase<'v>(&self, link: &str, value: &'v str) -> Option<&'v str> {
        let words = pattern!(r"^((?:[a-z]{3,} ){2,7}[a-z0-9]{2,}) *(?:$|[\r\n<])").captures(value)?.get(1)?.as_str();
        let is_sentence = pattern!(
            r"(?-u)\b(?:the|your|you|our|see|use|will|was|has|not|and|for|from|with|same|ask|sent|set|enter|here|below|this|that|can|leave|der|die|das|wird|les|des|una|por)\b"
        );
        // "The secret: …" starts a saying.
        let is_password = self.secrecy == Secrecy::Always && !self.name.to_ascii_lowercase().contains("secret");
        (is_password && link.contains(':') && !is_sentence.is_match(words)).then_some(words)
    }

    /// The word at the start of `line`. A password may hold any sign, so one ends it only where the next setting starts.
    fn word<'l>(&self, line: &'l str) -> &'l str {
        let word = line
            .split(|letter: char| letter.is_whitespace() || "<，。；、".contains(letter))
            .next()
            .unwrap_or_default();
        let end = match self.secrecy {
            Secrecy::Always => {
                pattern!(r"[&;,](?:amp;)?[A-Za-z_][A-Za-z0-9_.\[\]-]*[=:]|&nbsp;|;[A-Z][a-z]+$").find(word)
            }
            _ if self.is_in_query => pattern!("[&;,#]").find(word),
            _ => pattern!("[&;,]").find(word),
        };
        let word = end.and_then(|end| word.get(..end.start())).unwrap_or(word);
        word.trim_end_matches([')', ']', '}', '.', ',', ';', '&'])
    }

    /// A random-looking word a little after the name: `apiKey = env.KEY || '…'`, "Incorrect API key provided: …", or the
    /// next cell of a table.
    fn value_further_on(&self) -> Option<Found> {
        let rest = self.rest.get(..self.rest.floor_char_boundary(400))?;
        let in_code =
            pattern!(r#"^["'`\]]*\s*[=:(][^,;{}\n]{0,60}?(?:\n[ \t]*)?["'`]([A-Za-z0-9_+/=.!@#%-]{12,200})["'`]"#);
        let in_prose = pattern!(
            r#"(?x)^ ["'`]? (?: \x20(?i-u: with|is|was|has|been|now|set|reset|changed|to|provided|given|supplied|specified|used|sent|value|of
                               |invalid|not|valid|found|expired|ist|lautet|es|est ) | \x20é )*
               (?: [\s:：*_"'`(\[] | </?[a-z]+(?:\x20[^<>]*)?/?> | [为是は] )+
               ([!\#-&*-;=?-Z^-_a-z~]{7,}[!\#-&*+\-/-9=?-Z^-_a-z~])"#
        );
        let shortest = if self.secrecy == Secrecy::Always { 8 } else { 12 };
        let is_secret = |word: &regex::Match| {
            // In brackets it is the name of a node or a field.
            let is_name = rest.get(..word.start()).is_some_and(|lead| {
                !lead.ends_with(" (") && lead.trim_end_matches(['"', '\'', '`']).ends_with(['(', '['])
            });
            !is_name && looks_secret(word.as_str(), shortest) && !is_code(word.as_str(), false)
        };
        let word = [in_code, in_prose].into_iter().find_map(|place| captured(place, rest).next().filter(is_secret));
        word.filter(|_| self.secrecy >= Secrecy::Text).map(|word| word.range().into())
    }

    /// A password at the end of a sentence: "The password for your VPN account is: …".
    fn password_after_words(&self) -> Option<Found> {
        if self.secrecy != Secrecy::Always || !self.rest.starts_with(' ') {
            return None;
        }
        let sentence = pattern!(
            r#"(?x)^ ( (?: \x20 [^\s:,;<]+ ){1,6}? ) (?: \x20?[:：] | \x20(?:is|ist|lautet|est|es|é|è) \x20?:? )
               (?: [\s*"'`] | </?[a-z]+(?:\x20[^<>]*)?/?> )+ ([!\#-&*-;=?-Z^-_a-z~]{7,}[!\#-&*+\-/-9=?-Z^-_a-z~])"#
        );
        let groups = sentence.captures(self.rest)?;
        let (between, word) = (groups.get(1)?.as_str(), groups.get(2)?);
        let is_about_something_else =
            pattern!(r"(?i-u)\b(?:failed|error|id|link|url|request|ticket|reference)\b").is_match(between);
        let has = |test: fn(&u8) -> bool| word.as_str().bytes().any(|byte| test(&byte));
        let is_password = looks_secret(word.as_str(), 8) && has(u8::is_ascii_uppercase) && has(u8::is_ascii_lowercase);
        (is_password && !is_about_something_else && !is_code(word.as_str(), false)).then(|| word.range().into())
    }
}

/// The last few words of `before`.
fn lead(before: &str) -> &str {
    before.get(before.floor_char_boundary(before.len().saturating_sub(40))..).unwrap_or_default()
}

/// A name may have several words. "API key" and "mot de passe" are secrets, and "customer key" is none.
fn secrecy_after(before: &str, name: &str) -> Secrecy {
    let alone = Secrecy::of_key(name);
    let needs_more = (alone < Secrecy::Text || name == "pass") && !name.contains(['_', '-']) && before.ends_with(' ');
    if !needs_more {
        return alone;
    }
    let mut words = lead(before).rsplit(|letter: char| !letter.is_alphabetic()).skip(1);
    let (last, earlier) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
    let with_last = Secrecy::of_key(&format!("{last} {name}"));
    match Secrecy::of_key(&format!("{earlier} {last} {name}")) {
        whole if whole.max(with_last) >= Secrecy::Text => whole.max(with_last),
        _ => alone.min(with_last),
    }
}

/// The text up to the closing `quote`, or to the end of the line where a message was cut short.
fn quoted<'t>(text: &'t str, quote: &str) -> Option<&'t str> {
    let line = text.split('\n').next()?;
    let mut closings = line.match_indices(quote).filter_map(|(at, _)| line.get(..at));
    let inner = closings.find(|inner| !inner.ends_with('\\')).unwrap_or(line);
    // In "token=" + value, the quote ends a string instead of starting one.
    let joins_strings = pattern!(r"^\s*(?:[+,);]\s|[+,);]*$|\+[\w$.]+\+?$)|^\s+[+,);]").is_match(inner);
    (!joins_strings || looks_random(inner, 16)).then_some(inner)
}
