//! Rules about what a node's parameters say.

use std::collections::HashSet;

use indexmap::IndexSet;
use json_view::{REDACTED, View, closest, did_you_mean, pattern};
use n8n_model::Node;
use n8n_model::expression::{Analysis, Language, analyse, holds_workflow};

use super::{Flow, Problem, Severity, identity};
use crate::Document;

/// One value among a node's parameters.
struct Parameter<'p> {
    node: &'p Node,
    pointer: &'p str,
    key: &'p str,
    value: View<'p>,
    text: &'p str,
}

pub(super) fn problems<'g>(document: &Document, flow: &Flow<'g>, node: &'g Node) -> Vec<Problem> {
    let mut problems: Vec<Problem> = Vec::new();
    let program = document.workflow.config(node).program();
    document.view(node.parameters).visit_leaves(&mut |pointer, value| {
        let Some(text) = value.scalar() else { return true };
        let key = pointer.rsplit('/').next().unwrap_or_default();
        let parameter = Parameter { node, pointer, key, value, text: &text };
        problems.extend(literal_secret(&parameter));
        match Language::of_parameter(key, &text) {
            Some(language) => {
                let analysis = analyse(&text, language);
                problems.extend(bad_references(flow, &parameter, language, &analysis));
                // A Code node keeps the program of the language that it does not use, and `code` may be any text.
                let is_its_program = key != "code" && program.is_some_and(|program| program.key == key);
                if text.starts_with('=') || is_its_program {
                    problems.extend(syntax_error(&parameter, &analysis));
                }
            }
            None => problems.extend(missing_equals(flow, &parameter)),
        }
        true
    });
    let mut seen = HashSet::new();
    problems.retain(|problem| seen.insert((problem.rule, problem.identity.clone())));
    problems
}

fn literal_secret(Parameter { node, pointer, value, text, .. }: &Parameter) -> Option<Problem> {
    let is_real = |(piece, is_hidden): &(String, bool)| *is_hidden && !is_placeholder(piece);
    if !text.contains(REDACTED) || !value.stored_pieces().iter().any(is_real) {
        return None;
    }
    let message =
        format!("has a secret written into /parameters{pointer}, where every execution stores it; use a credential");
    Some(Problem::new(Severity::Warning, "literalSecret", Some(node), pointer, message))
}

fn missing_equals(flow: &Flow, Parameter { node, pointer, key, text, .. }: &Parameter) -> Option<Problem> {
    let is_n8ns = |name: &String| {
        pattern!(r"^\$(?:json|input|node|now|today|env|vars|execution|workflow|fromAI|binary|$)").is_match(name)
    };
    if holds_workflow(key) || !text.contains("}}") || !analyse(text, Language::Template).globals.iter().any(is_n8ns) {
        return None;
    }
    // Instructions for a model may speak of expressions.
    let is_prose = matches!(*key, "systemMessage" | "description" | "toolDescription");
    let severity = if is_prose { Severity::Warning } else { flow.severity(node) };
    let message = format!("has {{{{ }}}} in /parameters{pointer} without the leading =, so it is used as plain text");
    Some(Problem::new(severity, "missingEquals", Some(node), pointer, message))
}

/// It is a warning, since n8n's parser forgives a little more than ours.
fn syntax_error(Parameter { node, pointer, text, .. }: &Parameter, analysis: &Analysis) -> Option<Problem> {
    // What stands in a secret's place may be the error.
    let error = analysis.syntax_error.as_ref().filter(|_| !text.contains(REDACTED))?;
    let message = format!("has a syntax error in /parameters{pointer}, line {}: {}", error.line, error.message);
    Some(Problem::new(Severity::Warning, "syntaxError", Some(node), pointer, message))
}

/// The nodes that some code reads, and that do not exist or cannot have run.
fn bad_references(
    flow: &Flow,
    Parameter { node, pointer, .. }: &Parameter,
    language: Language,
    analysis: &Analysis,
) -> Vec<Problem> {
    // In a program that was only scanned, `$` may be a variable of its own.
    let is_doubtful = analysis.expects_missing_nodes() || (language == Language::JavaScript && analysis.is_approximate);
    let mut problems = Vec::new();
    for name in analysis.node_references().map(|name| &name.text) {
        match flow.graph.node(name) {
            None => {
                let near = closest(name, flow.working().map(|node| &node.name));
                let hint = if near.is_empty() { String::new() } else { format!("; {}", did_you_mean(name, near)) };
                let message = format!("reads the node \"{name}\" in /parameters{pointer}, and there is none{hint}");
                let severity = if is_doubtful { Severity::Warning } else { flow.severity(node) };
                problems.push(Problem::new(severity, "unknownNode", Some(node), name, message));
            }
            Some(other) if !is_doubtful => {
                let Some(why) = cannot_have_run(flow, node, other) else { continue };
                let message = format!("reads \"{name}\" in /parameters{pointer}, which {why}");
                let severity = flow.severity(node);
                problems.push(Problem::new(severity, "nodeCannotHaveRun", Some(node), identity(other), message));
            }
            Some(_) => {}
        }
    }
    problems
}

fn cannot_have_run<'g>(flow: &Flow<'g>, node: &'g Node, other: &'g Node) -> Option<&'static str> {
    if other.name == node.name || flow.graph.is_sub_node(&other.name) || !flow.is_reachable(&node.name) {
        return None;
    }
    let hosts = flow.hosts(&node.name);
    let shares_a_trigger = flow
        .reached
        .iter()
        .any(|reached| reached.contains(other.name.as_str()) && hosts.iter().any(|host| reached.contains(host)));
    if !shares_a_trigger {
        return Some("never runs in the same execution");
    }
    // It runs too late if every way to it leads through this node, and none leads back.
    let triggers =
        || flow.graph.nodes().iter().filter(|node| node.is_trigger() && !node.disabled).map(|node| node.name.as_str());
    let is_later = |host: &&str| {
        let is_met_first = |reached: &IndexSet<&str>| {
            reached.get_index_of(other.name.as_str()).is_some_and(|at| Some(at) < reached.get_index_of(host))
        };
        // The first test settles nearly every case, without a walk through the graph.
        !flow.reached.iter().any(is_met_first)
            && !flow.graph.downstream([other.name.as_str()], None).contains(host)
            && !flow.graph.downstream(triggers(), Some(host)).contains(other.name.as_str())
    };
    hosts.iter().all(is_later).then_some("runs only after it")
}

/// Text such as `YOUR_API_KEY` or `<token>`.
fn is_placeholder(secret: &str) -> bool {
    secret.len() < 8
        || pattern!(
            r"(?i)your|xxx|here|replace|insert|example|placeholder|redacted|[<\[{]|^=?(?:bearer |basic )?[a-z _-]+$"
        )
        .is_match(secret)
}
