//! Rules about nodes and the links between them.

use std::collections::HashSet;

use n8n_model::Node;
use n8n_model::expression::{Language, analyse, expressions};
use n8n_model::node_types::NodeConfig;

use super::Severity::{Error, Warning};
use super::{Flow, Problem, identity};
use crate::Document;

/// n8n keeps nodes and their runs in plain objects, by name.
const RESERVED_NAMES: [&str; 13] = [
    "constructor",
    "prototype",
    "__proto__",
    "toString",
    "toLocaleString",
    "valueOf",
    "hasOwnProperty",
    "isPrototypeOf",
    "propertyIsEnumerable",
    "__defineGetter__",
    "__defineSetter__",
    "__lookupGetter__",
    "__lookupSetter__",
];

pub(super) fn problems(document: &Document, flow: &Flow) -> Vec<Problem> {
    let graph = flow.graph;
    let (mut problems, mut names) = (Vec::new(), HashSet::new());
    for node in graph.nodes().iter().filter(|node| !names.insert(&node.name)) {
        problems.push(Problem::new(Error, "duplicateName", Some(node), "", "is the name of more than one node".into()));
    }
    problems.extend(graph.nodes().iter().filter_map(|node| unusable_name(document, node)));
    for link in graph.links() {
        let (from, to) = (graph.node(&link.from), graph.node(&link.to));
        if from.is_none() || to.is_none() {
            let missing = if from.is_none() { &link.from } else { &link.to };
            let about = format!("{missing} {}", from.or(to).map_or(link.to.as_str(), identity));
            problems.push(Problem::new(
                Error,
                "connectionToNothing",
                None,
                &about,
                format!("the connection {link} names \"{missing}\", which is no node"),
            ));
        }
    }
    if flow.reached.is_empty() {
        problems.push(Problem::new(
            Warning,
            "noTrigger",
            None,
            "",
            "the workflow has no enabled trigger, so nothing can start it".into(),
        ));
    }
    for node in flow.working() {
        // Of a chain that nothing reaches, its first node says it all.
        let is_first =
            graph.links_to(&node.name).all(|link| link.kind != n8n_model::MAIN) && !graph.is_sub_node(&node.name);
        let is_in_circle = || {
            graph
                .links_to(&node.name)
                .all(|link| graph.downstream([node.name.as_str()], None).contains(link.from.as_str()))
                && !graph.is_sub_node(&node.name)
        };
        if !flow.reached.is_empty() && !flow.is_reachable(&node.name) && (is_first || is_in_circle()) {
            let after = graph
                .downstream([node.name.as_str()], None)
                .into_iter()
                .filter(|name| *name != node.name && !flow.is_reachable(name))
                .count();
            let others = if after > 0 { format!(", and neither can {after} after it") } else { String::new() };
            problems.push(Problem::new(
                Warning,
                "unreachable",
                Some(node),
                "",
                format!("cannot be reached from a trigger{others}"),
            ));
        }
        problems.extend(missing_model(flow, node));
        problems.extend(open_loop(flow, node));
        problems.extend(absent_output(flow, document.workflow.config(node)));
    }
    problems
}

fn unusable_name(document: &Document, node: &Node) -> Option<Problem> {
    let (severity, why) = if RESERVED_NAMES.iter().any(|name| name.eq_ignore_ascii_case(&node.name)) {
        (Error, "is a name that JavaScript reserves; n8n's editor refuses it, and it can break the run")
    } else if node.name.contains("}}") {
        let reads_it = |other: &Node| {
            let mut found = expressions(document.view(other.parameters)).into_iter();
            found.any(|expression| {
                analyse(&expression.text, Language::Template).node_references().any(|name| name.text == node.name)
            })
        };
        let is_read = document.workflow.graph.nodes().iter().any(reads_it);
        (if is_read { Error } else { Warning }, "has }} in its name, which ends any expression that reads the node")
    } else {
        return None;
    };
    Some(Problem::new(severity, "unusableName", Some(node), &format!("{severity:?} {}", node.name), why.into()))
}

fn missing_model<'g>(flow: &Flow<'g>, node: &'g Node) -> Option<Problem> {
    let needs_one = node.node_type().needs_model();
    let has_one = flow.graph.links_to(&node.name).any(|link| {
        link.kind == "ai_languageModel" && flow.graph.node(&link.from).is_some_and(|model| !model.disabled)
    });
    (needs_one && !has_one).then(|| {
        Problem::new(
            flow.severity(node),
            "noModel",
            Some(node),
            "",
            "has no chat model connected to it as ai_languageModel".into(),
        )
    })
}

fn open_loop(flow: &Flow, node: &Node) -> Option<Problem> {
    let output = node.loop_output()?;
    let message =
        format!("is a loop, but nothing leads from its output {output} back to it, so only the first batch is handled");
    (!flow.graph.loop_body(node).contains(node.name.as_str()))
        .then(|| Problem::new(Warning, "loopNeverReturns", Some(node), "", message))
}

fn absent_output(flow: &Flow, config: NodeConfig) -> Option<Problem> {
    let (node, outputs) = (config.node, config.output_count()?);
    let link = flow.graph.links_from(&node.name).find(|link| link.output >= outputs)?;
    let message = format!("has no output {}, so \"{}\" gets nothing from it; indexes start at 0", link.output, link.to);
    Some(Problem::new(Warning, "noSuchOutput", Some(node), "", message))
}
