//! The edits between two versions of a workflow, whether stored or inside an execution.

use std::collections::{HashMap, HashSet};

use json_view::{Change, Excerpt, Kind, Redactor, View, diff};

use crate::{Graph, Link, Node, Span};

/// One side of a comparison.
#[derive(Clone, Copy)]
pub struct Version<'a> {
    /// Its nodes and links.
    pub graph: &'a Graph,
    /// The text that their spans point into.
    pub document: &'a str,
    /// Its settings. They are compared only if both sides have them.
    pub settings: Option<Span>,
    /// Hides the secrets of both sides.
    pub redactor: &'a Redactor,
}

/// One difference.
#[derive(Clone)]
pub struct Edit<'a> {
    /// The node that was added, removed or changed.
    pub node: Option<&'a str>,
    /// Its name before, if that changed.
    pub former_name: Option<&'a str>,
    /// Whether it concerns only the canvas, and no run.
    pub is_cosmetic: bool,
    /// The edit as it is shown.
    pub excerpt: Excerpt<'a>,
}

impl<'a> Version<'a> {
    fn view(self, span: Span) -> View<'a> {
        self.redactor.view(span.of(self.document))
    }
}

/// What turns `before` into `after`: nodes, then links, then settings.
pub fn edits<'a>(before: Version<'a>, after: Version<'a>) -> Vec<Edit<'a>> {
    let old_by_id: HashMap<&str, &Node> =
        before.graph.nodes().iter().filter_map(|node| Some((node.id.as_deref()?, node))).collect();
    let mut new_names: HashMap<&str, &str> = HashMap::new();
    let mut edits = Vec::new();
    let plain = |node: Option<&'a Node>, key, value| Edit {
        node: node.map(|node| node.name.as_str()),
        former_name: None,
        is_cosmetic: node.is_some_and(Node::is_note),
        excerpt: Excerpt::fields([("nodeName", node.map(|node| Excerpt::text(&node.name))), (key, Some(value))]),
    };
    for node in after.graph.nodes() {
        let by_id = node
            .id
            .as_deref()
            .and_then(|id| old_by_id.get(id).copied())
            .filter(|old| !new_names.contains_key(old.name.as_str()));
        let by_name = before.graph.node(&node.name);
        let is_renamed = |old: &&Node| {
            by_name.is_none_or(|namesake| namesake.id != node.id)
                && after.graph.node(&old.name).is_none_or(|other| other.id != old.id)
        };
        let Some(old) = by_id.filter(is_renamed).or(by_name) else {
            edits.push(plain(Some(node), "added", Excerpt::text(node.node_type().short())));
            continue;
        };
        new_names.insert(&old.name, &node.name);
        edits.extend(node_edit(old, node, diff(before.view(old.span), after.view(node.span))));
    }
    let removed = before.graph.nodes().iter().filter(|node| !new_names.contains_key(node.name.as_str()));
    edits.extend(removed.map(|node| plain(Some(node), "removed", Excerpt::text(node.node_type().short()))));

    let renamed = |name: &String| new_names.get(name.as_str()).map_or_else(|| name.clone(), |new| new.to_string());
    let old_links: Vec<Link> = before
        .graph
        .links()
        .iter()
        .map(|link| Link { from: renamed(&link.from), to: renamed(&link.to), ..link.clone() })
        .collect();
    for (key, has, lacks) in
        [("connected", after.graph.links(), &old_links[..]), ("disconnected", &old_links[..], after.graph.links())]
    {
        let lacks: HashSet<&Link> = lacks.iter().collect();
        edits.extend(
            has.iter()
                .filter(|link| !lacks.contains(link))
                .map(|link| plain(None, key, Excerpt::text(link.to_string()))),
        );
    }
    let settings = before.settings.zip(after.settings).map(|(old, new)| (before.view(old), after.view(new)));
    let is_empty = |view: View| view.kind() != Kind::Object || view.child_count() == 0;
    let changes = settings
        .filter(|(old, new)| !is_empty(*old) || !is_empty(*new))
        .map(|(old, new)| diff(old, new))
        .unwrap_or_default();
    edits.extend(by_path(&changes).map(|changes| plain(None, "settings", changes)));
    edits
}

fn node_edit<'a>(old: &'a Node, new: &'a Node, mut changes: Vec<Change<'a>>) -> Option<Edit<'a>> {
    let is_moved = changes.iter().any(|change| change.path.starts_with("/position"));
    changes.retain(|change| !change.path.starts_with("/position") && change.path != "/id" && change.path != "/name");
    let former_name = (old.name != new.name).then_some(old.name.as_str());
    let excerpt = Excerpt::fields([
        ("nodeName", Some(Excerpt::text(&new.name))),
        ("renamedFrom", former_name.map(Excerpt::text)),
        ("changed", by_path(&changes).or_else(|| is_moved.then(|| Excerpt::text("its position")))),
    ]);
    let is_cosmetic =
        new.is_note() || (former_name.is_none() && changes.iter().all(|change| change.path.starts_with("/notes")));
    (excerpt.child_count() > 1).then_some(Edit { node: Some(&new.name), former_name, is_cosmetic, excerpt })
}

fn by_path<'a>(changes: &[Change<'a>]) -> Option<Excerpt<'a>> {
    (!changes.is_empty()).then(|| Excerpt::object(changes.iter().map(|change| (change.path.clone(), change.excerpt()))))
}
