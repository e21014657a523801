//! Tells code that says where a value comes from, from the value itself.

use crate::pattern;
use crate::redact::Secrecy;
use crate::redact::values::looks_random;

/// `$PASSWORD`, `$json.pw`, `$1` or `%PASSWORD%`, and not a password that starts with a dollar.
pub(super) fn is_variable(word: &str) -> bool {
    pattern!(r"^\$(?:[{(]|[0-9]{1,2}$|[A-Z_][A-Z0-9_]*$|[A-Za-z_]+[0-9]?(?:$|[.(\[?:]))|^%[A-Za-z_]+%$|^%s$")
        .is_match(word)
}

/// Whether `word` says where a value comes from. In a setting such as `password=Summer.Time`, a dot alone does not.
pub(super) fn is_code(word: &str, is_setting: bool) -> bool {
    let chain =
        pattern!(r"^([A-Za-z_][A-Za-z0-9_$]*)(?:\??\.([A-Za-z_$][A-Za-z_$]*[0-9]?))*([(\[].*)?$").captures(word);
    let is_chain = chain.is_some_and(|parts| {
        let (root, last, call) = (parts.get(1).map_or("", |root| root.as_str()), parts.get(2), parts.get(3));
        let is_telling = pattern!("^(?:process|os|self|this|env|config|settings|args|req|item|data|input)$")
            .is_match(root)
            || last.is_some_and(|last| Secrecy::of_key(last.as_str()) != Secrecy::None);
        (call.is_some() && !looks_random(root, 6))
            || (last.is_some() && (is_telling || !(is_setting || root.starts_with(char::is_uppercase))))
    });
    is_chain
        || is_variable(word)
        || word.starts_with(['{', '[', '(', '='])
        || pattern!("^:[a-z_]+$").is_match(word)
        || pattern!(r"^/(?:[a-z.][a-z0-9._-]*(?:/|$)|[\^\[(\\])").is_match(word)
        || matches!(word, "null" | "undefined" | "true" | "false" | "None" | "await" | "new")
}
