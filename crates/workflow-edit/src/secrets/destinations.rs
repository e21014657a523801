//! Where a node sends its secrets.

use std::collections::BTreeSet;

use json_view::pattern;
use n8n_model::expression::{blocks, with_blocks_replaced};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use crate::Object;
use crate::definition::type_of;

/// The hosts that a node's parameters name. Where an expression makes the host, the expression stands for it.
pub(super) fn destinations(node: &Object) -> BTreeSet<String> {
    fn collect(key: &str, value: &Value, hosts: &mut BTreeSet<String>) {
        match value {
            Value::Object(object) => object.iter().for_each(|(key, child)| collect(key, child, hosts)),
            Value::Array(array) => array.iter().for_each(|child| collect(key, child, hosts)),
            Value::String(written) => {
                // The signs in an expression are not the URL's own, and any change to it may be one of the host.
                let text = with_blocks_replaced(written, |code| {
                    format!("{{{}}}", utf8_percent_encode(code, NON_ALPHANUMERIC))
                });
                for url in pattern!(r#"://[^\s/?#'"`\\]*"#).find_iter(&format!("{text} {}", code_in(written))) {
                    hosts.extend(url.as_str().rsplit(['@', '/']).next().map(str::to_lowercase));
                }
                let is_address = pattern!("(?i)(?:url|uri|host|hostname|endpoint|proxy|server|domain)$").is_match(key);
                if is_address && !pattern!("^=?[a-zA-Z]+://").is_match(&text) {
                    hosts.extend(
                        text.trim_start_matches('=')
                            .split(['/', '?'])
                            .next()
                            .filter(|host| !host.is_empty())
                            .map(String::from),
                    );
                }
            }
            _ => {}
        }
    }
    let mut hosts = BTreeSet::new();
    // A URL in the body of a request is data, and not where the request goes.
    let parameters = node.get("parameters").and_then(Value::as_object).into_iter().flatten();
    parameters
        .filter(|(key, _)| !type_of(node).is_payload(key))
        .for_each(|(key, value)| collect(key, value, &mut hosts));
    hosts
}

/// The code of a template's blocks, which may name hosts of its own.
fn code_in(template: &str) -> String {
    Vec::from_iter(blocks(template).filter_map(|block| template.get(block.code))).join(" ")
}
