//! Where a node sends its secrets.

use std::collections::BTreeSet;

use json_view::pattern;
use serde_json::Value;

use crate::Object;
use crate::definition::text_of;

/// The hosts that a node's parameters name. Where an expression makes the host, the expression stands for it.
pub(super) fn destinations(node: &Object) -> BTreeSet<String> {
    fn collect(key: &str, value: &Value, hosts: &mut BTreeSet<String>) {
        match value {
            Value::Object(object) => object.iter().for_each(|(key, child)| collect(key, child, hosts)),
            Value::Array(array) => array.iter().for_each(|child| collect(key, child, hosts)),
            Value::String(text) => {
                let authorities = pattern!(r#"://((?:\{\{.*?\}\}|[^\s/?#'"`\\])*)"#)
                    .captures_iter(text)
                    .filter_map(|groups| groups.get(1));
                hosts.extend(authorities.filter_map(|found| found.as_str().rsplit('@').next()).map(str::to_lowercase));
                let is_address = pattern!("(?i)(?:url|uri|host|hostname|endpoint|proxy|server|domain)$").is_match(key);
                if is_address && !pattern!("^=?[a-zA-Z]+://").is_match(text) {
                    hosts.extend(
                        pattern!(r"^=?((?:\{\{.*?\}\}|[^/?])+)")
                            .captures(text)
                            .and_then(|groups| groups.get(1))
                            .map(|start| start.as_str().to_owned()),
                    );
                }
            }
            _ => {}
        }
    }
    let mut hosts = BTreeSet::new();
    // A URL in the body of a request is data, and not where the request goes.
    let is_payload = |key: &str| {
        text_of(node, "type").contains(".httpRequest") && matches!(key, "jsonBody" | "body" | "bodyParameters")
    };
    let parameters = node.get("parameters").and_then(Value::as_object).into_iter().flatten();
    parameters.filter(|(key, _)| !is_payload(key)).for_each(|(key, value)| collect(key, value, &mut hosts));
    hosts
}
