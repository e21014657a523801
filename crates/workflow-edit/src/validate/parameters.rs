//! Rules about what a node's parameters say.

use indexmap::IndexSet;
use json_view::{REDACTED, did_you_mean, pattern};
use n8n_model::Node;
use n8n_model::expression::{is_code, is_program, is_template, is_workflow, node_references};

use super::{Flow, Problem, Severity, identity};
use crate::Document;

pub(super) fn problems<'g>(document: &Document, flow: &Flow<'g>, node: &'g Node) -> Vec<Problem> {
    let mut problems: Vec<Problem> = Vec::new();
    let mut report = |severity, rule, about: &str, message| {
        let problem = Problem::new(severity, rule, Some(node), about, message);
        if !problems.iter().any(|other| (other.rule, &other.identity) == (rule, &problem.identity)) {
            problems.push(problem);
        }
    };
    document.view(node.parameters).visit_leaves(&mut |pointer, value| {
        let (Some(text), key) = (value.scalar(), pointer.rsplit('/').next().unwrap_or_default()) else { return true };
        if text.contains(REDACTED)
            && value.stored_pieces().iter().any(|(piece, is_hidden)| *is_hidden && !is_placeholder(piece))
        {
            report(
                Severity::Warning,
                "literalSecret",
                pointer,
                format!(
                    "has a secret written into /parameters{pointer}, where every execution stores it; use a credential"
                ),
            );
        }
        let looks_like_expression = || {
            pattern!(r"\{\{[^}]*\$(?:json|input|node|now|today|env|vars|execution|workflow|fromAI|binary|\()")
                .is_match(&text)
        };
        if !text.starts_with('=')
            && !is_program(key)
            && !is_template(key)
            && !is_workflow(key)
            && looks_like_expression()
        {
            // Instructions for a model may speak of expressions.
            let is_prose = matches!(key, "systemMessage" | "description" | "toolDescription");
            report(
                if is_prose { Severity::Warning } else { flow.severity(node) },
                "missingEquals",
                pointer,
                format!("has {{{{ }}}} in /parameters{pointer} without the leading =, so it is used as plain text"),
            );
        }
        if !is_code(key, &text) {
            return true;
        }
        let code = evaluated(key, &text);
        let is_guarded = pattern!(r"isExecuted|try\s*[{:]").is_match(&code);
        for reference in node_references(&code) {
            // With these libraries, `$(…)` selects HTML.
            if is_program(key) && (code.contains("cheerio") || code.contains("jQuery")) {
                break;
            }
            let severity = if is_guarded { Severity::Warning } else { flow.severity(node) };
            match flow.graph.node(&reference.name) {
                None => {
                    let hint = did_you_mean(&reference.name, flow.working().map(|node| &node.name));
                    let hint = if hint.starts_with("did") { format!("; {hint}") } else { String::new() };
                    report(
                        severity,
                        "unknownNode",
                        &reference.name,
                        format!(
                            "reads the node \"{}\" in /parameters{pointer}, and there is none{hint}",
                            reference.name
                        ),
                    );
                }
                Some(other) if !is_guarded => {
                    if let Some(why) = cannot_have_run(flow, node, other) {
                        report(
                            severity,
                            "nodeCannotHaveRun",
                            identity(other),
                            format!("reads \"{}\" in /parameters{pointer}, which {why}", other.name),
                        );
                    }
                }
                Some(_) => {}
            }
        }
        true
    });
    problems
}

/// What of `text` is run: a program without its comments, or the inside of a template's braces.
fn evaluated(key: &str, text: &str) -> String {
    match is_program(key) && !text.starts_with('=') {
        true => pattern!(r"(?m)/\*(?s:.*?)\*/|(?:^|[ \t;])(?://|# ).*$").replace_all(text, "").into_owned(),
        false => pattern!(r"(?s)\{\{.*?\}\}").find_iter(text).map(|block| block.as_str()).collect(),
    }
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
