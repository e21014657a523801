//! What a copy cannot try, though it runs: an edit to the trigger, and a computation on a secret.

use json_view::pattern;
use regex::Regex;
use serde_json::Value;

use crate::cast::Part;
use crate::{Edits, Given, Plan, Recording, Replay};

/// The operators of a condition that give the same on a secret and on its surrogate.
const BLIND_OPERATORS: [&str; 6] = ["equals", "notEquals", "exists", "notExists", "empty", "notEmpty"];

impl Plan {
    /// Why `draft`, a pass of this plan, may not be what n8n would really do.
    pub(crate) fn doubt(&self, draft: &Replay, past: Option<(&Recording, &Edits)>, given: &Given) -> Option<String> {
        // The baseline has shown that the other nodes do with the surrogates what they did with the secrets.
        let past = past.filter(|_| given.input.is_none());
        let mut untried =
            draft.reader().executed().filter(|node| past.is_none_or(|(_, edits)| edits.is_edited(node.name)));
        untried
            .find_map(|node| self.computation_on_secret(node.name, draft))
            .or_else(|| self.other_trigger(draft, past.filter(|_| !given.is_real)?))
    }

    fn other_trigger(&self, draft: &Replay, (recording, edits): (&Recording, &Edits)) -> Option<String> {
        let started = draft
            .reader()
            .executed()
            .find_map(|node| self.version.graph().node(node.name).filter(|node| node.is_trigger()))?;
        let name = &started.name;
        if edits.old_name(name) != Some(&recording.trigger) {
            return Some(format!(
                "the run began with the trigger {}, whose items {name} may not give",
                recording.trigger
            ));
        }
        // When a schedule fires has no bearing on what follows.
        (edits.triggers.contains(name) && self.version.config(started).schedule().is_empty())
            .then(|| format!("the edit to the trigger {name} cannot be tried on recorded items"))
    }

    /// That the pure node `name` looks into a secret of `pass`, where it does.
    pub(crate) fn computation_on_secret(&self, name: &str, pass: &Replay) -> Option<String> {
        let Part::Runs(node) = &self.roles.get(name)?.part else { return None };
        let field = pass.secret_fields.iter().find(|field| looks_into(&node["parameters"], field))?;
        Some(format!("{name} computes on {field}, a secret whose real value never enters a copy"))
    }
}

/// Whether the expressions, code or conditions in `parameters` do more with `field` than to pass it on or test it for equality.
pub(crate) fn looks_into(parameters: &Value, field: &str) -> bool {
    let field = regex::escape(field);
    let used = format!(
        r#"[.'"]{field}\b['"\]]*\s*(?:\??\.\s*[a-zA-Z]|\[|[<>*%]|[/-] )|\b(?:Number|parse\w*|btoa|atob|test|exec|from|update)\([^()]*[.'"]{field}\b"#
    );
    match (Regex::new(&used), Regex::new(&format!(r#"[.'"]{field}\b"#))) {
        (Ok(used), Ok(named)) => has_use(parameters, &used, &named),
        _ => false,
    }
}

fn has_use(value: &Value, used: &Regex, named: &Regex) -> bool {
    match value {
        // The list of secret fields has names such as `key`, which plain text may have too.
        Value::String(text) => pattern!(r"\$\w|\bjson\b").is_match(text) && used.is_match(text),
        Value::Array(elements) => elements.iter().any(|element| has_use(element, used, named)),
        Value::Object(object) => {
            let operator = value.pointer("/operator/operation").and_then(Value::as_str);
            let is_tested = operator.is_some_and(|operator| !BLIND_OPERATORS.contains(&operator))
                && ["leftValue", "rightValue"]
                    .iter()
                    .any(|side| value[side].as_str().is_some_and(|side| named.is_match(side)));
            is_tested || object.values().any(|child| has_use(child, used, named))
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::looks_into;

    #[test]
    fn looking_into_a_secret_is_told_from_passing_it_on() {
        let condition =
            |operation: &str| json!([{"leftValue": "={{ $json.token }}", "operator": {"operation": operation}}]);
        for parameters in [
            json!("={{ $json.body.token.length >= 8 }}"),
            json!("={{ $json['token']?.startsWith('live_') }}"),
            json!("={{ $json.token[0] }}"),
            json!({"jsCode": "return /^a/.test(item.json.token)"}),
            condition("startsWith"),
        ] {
            assert!(looks_into(&parameters, "token"), "{parameters}");
        }
        for parameters in [
            json!("=Bearer {{ $json.token }}"),
            json!("={{ $json.token === $json.other.token ? 1 : $json.tokens.length }}"),
            json!({"jsCode": "if (item.json.token) return {token: item.json.token}"}),
            json!("The 'token'. Keep it safe"),
            condition("equals"),
        ] {
            assert!(!looks_into(&parameters, "token"), "{parameters}");
        }
    }
}
