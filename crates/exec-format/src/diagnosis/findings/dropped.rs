//! Parameters that the stored workflow has and the run did not. n8n silently drops one that it does not know, or that
//! another parameter hides.

use json_view::{Kind, Raw, View, pattern};
use n8n_model::{Mode, NodeRuns, Reader, Workflow};

use super::{Finding, FindingKind, Severity};
use crate::diagnosis::Inquiry;
use crate::diagnosis::edits::version_that_ran;
use crate::diagnosis::values::words;
use crate::words::listed;

/// The stored version that ran. The editor and a retry may run another than the one that the execution names.
pub(super) fn stored_workflow<'a>(inquiry: &Inquiry<'a>, reader: Reader<'a>) -> Option<&'a Workflow> {
    let mode = &reader.meta().mode;
    if mode.is_test() || *mode == Mode::Retry || reader.stored.runs.is_empty() {
        return None;
    }
    inquiry.noting(version_that_ran(inquiry.case, reader))?
}

pub(super) fn dropped_parameters<'a>(inquiry: &Inquiry<'a>, node: NodeRuns<'a>) -> Option<Finding> {
    let (workflow, ran) = (stored_workflow(inquiry, node.reader)?, node.definition?);
    let stored = workflow.graph.node(node.name).filter(|stored| stored.type_name == ran.type_name)?;
    let (stored, kept) = (workflow.raw(stored.parameters), node.reader.stored.raw(ran.parameters));
    let mut dropped = missing_from(stored, kept);
    dropped.extend(
        missing_from(stored.get("options"), kept.get("options")).into_iter().filter(|_| !kept.get("options").is_null()),
    );
    let names: Vec<String> =
        dropped.iter().take(5).map(|(key, _)| json_view::clip(&node.reader.redactor.text(key), 40).into()).collect();
    let parameters = node.parameters();
    let is_about_the_same = |one: &str, other: &str| {
        words(one).iter().any(|word| {
            !pattern!("^(?:json|parameters?|options|specify|send|type|ui)$").is_match(word)
                && words(other).contains(word)
        })
    };
    // One that another has taken the place of is only left over.
    let is_replaced =
        |key: &str| kept.entries().any(|(other, value)| is_about_the_same(key, &other) && has_content(value));
    let is_problem = dropped.iter().any(|(key, value)| has_content(*value) && !is_replaced(key));
    let is_off = |value: View| value.kind() == Kind::Boolean && !value.is_true();
    let switch = parameters
        .entries()
        .find(|(other, value)| is_off(*value) && names.iter().any(|name| is_about_the_same(name, other)));
    let why = switch.map_or("as unknown or hidden".into(), |(other, _)| format!("as {other} is off"));
    let detail = format!("ran without its {}, which n8n dropped {why}", listed(&names));
    (!names.is_empty())
        .then(|| Finding::new(Severity::problem_if(is_problem), FindingKind::DroppedParameter, node, detail))
}

/// The entries of `stored` that say something, and that `kept` lacks.
fn missing_from<'a>(stored: Raw<'a>, kept: Raw) -> Vec<(std::borrow::Cow<'a, str>, Raw<'a>)> {
    let says_something = |value: &Raw| {
        value.json().contains(|letter: char| letter.is_alphanumeric()) && !matches!(value.json(), "null" | "false")
    };
    let missing = stored.entries().take(200).filter(|(key, _)| !kept.entries().any(|(other, _)| other == *key));
    missing.filter(|(_, value)| says_something(value)).collect()
}

/// Whether it holds something to send or to work with, as opposed to a choice among options.
fn has_content(value: Raw) -> bool {
    match value.kind() {
        Kind::String => value.json().contains([' ', '{', '/']),
        Kind::Object | Kind::Array => pattern!(r#":\s*(?:"[^"]|[0-9])"#).is_match(value.json()),
        _ => false,
    }
}
