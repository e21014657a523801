//! Expressions that read a field which is not there.

use n8n_model::expression::{FieldRead, expressions};

use super::{Finding, FindingKind};
use crate::shape::missing_in;
use n8n_model::NodeRuns;

const MOST_EXISTING: usize = 15;

pub(super) fn missing_fields(node: NodeRuns) -> Vec<Finding> {
    // In a sub-node, $json is the input of the node that it serves; a disabled node evaluates nothing.
    if node.is_sub_node() || node.definition.is_none_or(|node| node.disabled) || node.reader.stored.is_emptied_by_policy
    {
        return Vec::new();
    }
    let parameters = node.parameters();
    let mut reads: Vec<FieldRead> = Vec::new();
    for read in expressions(parameters).iter().flat_map(|expression| expression.reads(parameters)) {
        if !read.is_guarded && !reads.contains(&read) {
            reads.push(read);
        }
    }
    let mut found: Vec<Finding> = reads.iter().filter_map(|read| missing(node, read)).collect();
    found.dedup_by(|a, b| a.detail == b.detail);
    found
}

fn missing(node: NodeRuns, read: &FieldRead) -> Option<Finding> {
    let (missing, whose) = match &read.node {
        None => (
            missing_in(node.runs().flat_map(|run| run.inputs()).flat_map(|branch| branch.items()), &read.path)?,
            "input item".into(),
        ),
        Some(other) => {
            let items = node.reader.node(other)?.runs().flat_map(|run| run.outputs()).flat_map(|branch| branch.items());
            (missing_in(items, &read.path)?, format!("item of {other}"))
        }
    };
    let mut existing = missing.existing;
    if existing.len() > MOST_EXISTING {
        let more = existing.split_off(MOST_EXISTING).len();
        existing.push(format!("…[+{more} keys]"));
    }
    let finding =
        Finding::new(FindingKind::MissingField, node, format!("reads {}, which no {whose} has", missing.field));
    Some(Finding { existing_fields: Some(existing), ..finding })
}
