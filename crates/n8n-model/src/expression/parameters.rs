//! Which of a node's parameters n8n runs.

use json_view::{View, pattern};

use super::{FieldRead, Language, analyse};

/// The parameters whose `{{ }}` n8n evaluates even without a leading `=`.
const TEMPLATES: [&str; 9] = [
    "query",
    "sqlQuery",
    "queryReplacement",
    "html",
    "jsonOutput",
    "jsonQuery",
    "customCss",
    "customFilter",
    "searchText",
];

impl Language {
    /// How n8n runs `text`, which stands in the parameter `key`. `None` if it takes the text as it is.
    pub fn of_parameter(key: &str, text: &str) -> Option<Self> {
        match key {
            _ if text.starts_with('=') => Some(Self::Template),
            "pythonCode" => Some(Self::Python),
            "jsCode" | "functionCode" | "code" => Some(Self::JavaScript),
            _ if TEMPLATES.contains(&key) && text.contains("{{") => Some(Self::Template),
            _ => None,
        }
    }
}

/// Whether `key` is a parameter that holds a whole workflow, whose expressions are its own.
pub fn holds_workflow(key: &str) -> bool {
    matches!(key, "workflowJson" | "workflowObject")
}

/// One string parameter that is an expression.
#[derive(Debug, Clone)]
pub struct Expression {
    /// The JSON Pointer to it, below the parameters.
    pub pointer: String,
    /// Its text, with the leading `=`.
    pub text: String,
}

/// Every expression in `parameters`.
pub fn expressions(parameters: View) -> Vec<Expression> {
    let mut found = Vec::new();
    if parameters.may_match(pattern!(r"\{\{")) {
        parameters.visit_leaves(&mut |pointer, value| {
            let text = value.text().filter(|text| text.starts_with('=') && text.contains("{{"));
            found.extend(text.map(|text| Expression { pointer: pointer.to_owned(), text: text.into() }));
            true
        });
    }
    found
}

impl Expression {
    /// The item fields that it reads. `parameters` are those that it was found in.
    pub fn reads(&self, parameters: View) -> Vec<FieldRead> {
        let asks_presence = self.asks_presence(parameters);
        let analysis = analyse(&self.text, Language::Template);
        analysis.field_reads().map(|read| FieldRead { is_guarded: read.is_guarded || asks_presence, ..read }).collect()
    }

    /// A condition such as "exists" or "is true" is there to ask whether the field is present.
    pub fn asks_presence(&self, parameters: View) -> bool {
        let Some((parent, _)) = self.pointer.rsplit_once('/') else { return false };
        let condition = parameters.at(parent);
        let operation = condition.at("/operator/operation").text().or_else(|| condition.get("operation").text());
        operation.is_some_and(|name| pattern!("(?i)exists|empty|^true$|^false$").is_match(&name))
    }
}
