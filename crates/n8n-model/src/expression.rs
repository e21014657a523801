//! What the `{{ }}` expressions and the code in a node's parameters read.

use json_view::{View, pattern};

/// A chain of property accesses, such as `$('Orders').item.json.customer['e-mail']`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FieldRead {
    /// The node whose output is read; `None` for the node's own input.
    pub node: Option<String>,
    /// The keys below the item's `json`, without a method call at the end.
    pub path: Vec<String>,
    /// Whether the expression provides for the field being absent.
    pub is_guarded: bool,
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
        // A condition such as "exists" or "is true" is there to ask whether the field is present.
        let condition = self.pointer.rsplit_once('/').map(|(parent, _)| parameters.at(parent));
        let operation = condition.and_then(|condition| {
            condition.at("/operator/operation").text().or_else(|| condition.get("operation").text())
        });
        let asks_presence = operation.is_some_and(|name| pattern!("(?i)exists|empty|^true$|^false$").is_match(&name));
        let guard = pattern!(r"\?|\|\||&&|\$if|typeof |undefined|null|Empty\(|!\s*\$|try\s*\{|Boolean\(");
        let blocks = pattern!(r"(?s)\{\{(.*?)\}\}").find_iter(&self.text).map(|block| block.as_str());
        blocks.flat_map(|code| item_reads(code, asks_presence || guard.is_match(code))).collect()
    }
}

/// The reads in `code` that plainly start at an item.
pub fn item_reads(code: &str, is_guarded: bool) -> Vec<FieldRead> {
    let roots = pattern!(
        r#"(?x) \$json(?-u:\b) | (?:^|[^.])_json(?-u:\b) | \$input\.(?:item|first\(\)|last\(\))\.json(?-u:\b)
          | \$\(\s*(?:'([^'\\]+)'|"([^"\\]+)")\s*\)\.(?:item|first\(\)|last\(\))\.json(?-u:\b)
          | \$node\[\s*(?:'([^'\\]+)'|"([^"\\]+)")\s*\]\.json(?-u:\b)"#
    );
    let read = |groups: regex::Captures| {
        let path = accesses(code.get(groups.get(0)?.end()..)?);
        let node = groups.iter().skip(1).flatten().next().map(|name| name.as_str().to_owned());
        (!path.is_empty()).then_some(FieldRead { node, path, is_guarded })
    };
    roots.captures_iter(code).filter_map(read).collect()
}

/// Every chain of accesses in `code`, each with the variable that it starts at.
pub fn access_chains(code: &str) -> Vec<Vec<String>> {
    let starts = pattern!(r"(?:^|[^.A-Za-z0-9_$])([A-Za-z_$][A-Za-z0-9_$]*)")
        .captures_iter(code)
        .filter_map(|groups| groups.get(1));
    let chain = |start: regex::Match| {
        std::iter::once(start.as_str().to_owned())
            .chain(accesses(code.get(start.end()..).unwrap_or_default()))
            .collect()
    };
    starts.map(chain).collect()
}

/// The keys of `.a?.b['c'][0]` at the start of `code`.
fn accesses(mut code: &str) -> Vec<String> {
    let mut keys = Vec::new();
    loop {
        let after_dot = code.strip_prefix("?.").or_else(|| code.strip_prefix('.'));
        let bracket =
            pattern!(r#"^\[\s*(?:'([^'\\]*)'|"([^"\\]*)"|([0-9]+))\s*\]"#).captures(after_dot.unwrap_or(code));
        let (key, rest) = match (bracket, after_dot) {
            (Some(groups), _) => (
                groups.iter().skip(1).flatten().next().map(|key| key.as_str()),
                after_dot.unwrap_or(code).get(groups.get_match().end()..),
            ),
            (None, Some(rest)) => {
                let end = rest
                    .find(|letter: char| !letter.is_alphanumeric() && !matches!(letter, '_' | '$'))
                    .unwrap_or(rest.len());
                (rest.get(..end).filter(|key| !key.is_empty()), rest.get(end..).filter(|rest| !rest.starts_with('(')))
            }
            (None, None) => (None, None),
        };
        let Some((key, rest)) = key.zip(rest) else { return keys };
        keys.push(key.to_owned());
        code = rest;
    }
}

/// A node that some code names, as in `$('Orders')`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct NodeReference {
    /// The node's name.
    pub name: String,
    /// Where it is written: inside its quotes, or from the dot on in `$node.Orders`.
    pub place: std::ops::Range<usize>,
    /// The quote around it, if any.
    pub quote: Option<char>,
}

/// Whether n8n evaluates the `{{ }}` in the parameter `key` even without a leading `=`, as it does for SQL and HTML.
pub fn is_template(key: &str) -> bool {
    matches!(
        key,
        "query"
            | "sqlQuery"
            | "queryReplacement"
            | "html"
            | "jsonOutput"
            | "jsonQuery"
            | "customCss"
            | "customFilter"
            | "searchText"
    )
}

/// Whether `key` is a parameter that holds a whole workflow, whose expressions are its own.
pub fn is_workflow(key: &str) -> bool {
    matches!(key, "workflowJson" | "workflowObject")
}

/// Whether `key` is a parameter that holds a program.
pub fn is_program(key: &str) -> bool {
    matches!(key, "jsCode" | "pythonCode" | "functionCode" | "code")
}

/// Whether n8n runs any of `text`, which stands in the parameter `key`.
pub fn is_code(key: &str, text: &str) -> bool {
    is_program(key) || text.starts_with('=') || (is_template(key) && text.contains("{{"))
}

/// The nodes that `code` names, in order.
pub fn node_references(code: &str) -> Vec<NodeReference> {
    let references = pattern!(
        r#"(?x) (?: \$items\( | (?:\$|(?-u:\b)_) (?: \( | node\[ ) ) \s* (?: '((?:[^'\\\n]|\\.)*)' | "((?:[^"\\\n]|\\.)*)" | `((?:[^`\\$\n]|\\.)*)` ) \s* [,)\]]
          | \$node(\.[A-Za-z_][A-Za-z0-9_]*)"#
    );
    let reference = |groups: regex::Captures| {
        let (written, quote) = groups
            .iter()
            .skip(1)
            .zip([Some('\''), Some('"'), Some('`'), None])
            .find_map(|(group, quote)| Some((group?, quote)))?;
        let unescaped = || {
            let as_json = format!(
                "\"{}\"",
                written.as_str().replace("\\'", "'").replace("\\`", "`").replace("\\\"", "\"").replace('"', "\\\"")
            );
            serde_json::from_str(&as_json).unwrap_or_else(|_| written.as_str().replace('\\', ""))
        };
        let name = if quote.is_some() { unescaped() } else { written.as_str().trim_start_matches('.').to_owned() };
        Some(NodeReference { name, place: written.range(), quote })
    };
    references.captures_iter(code).filter_map(reference).collect()
}
