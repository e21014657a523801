//! The fields that one node's items lost, gained or changed the type of between two executions.

use json_view::{Kind, View};

use crate::shape::{Shape, add_shape};
use n8n_model::node_types::Role;
use n8n_model::{NodeRun, NodeRuns};

/// The fields of a node are those of its first items.
const SAMPLE_ITEMS: usize = 500;

fn sample(node: NodeRuns<'_>) -> impl Iterator<Item = View<'_>> {
    node.runs().flat_map(NodeRun::outputs).flat_map(|branch| branch.items()).take(SAMPLE_ITEMS).map(|item| item.json())
}

pub(super) fn field_changes(before: NodeRuns, after: NodeRuns) -> Vec<String> {
    if sample(before).count() == sample(after).count()
        && sample(before).zip(sample(after)).all(|(old, new)| old.is_same(new))
    {
        return Vec::new();
    }
    let [old, new] = [before, after].map(|node| {
        let mut shape = Shape::new();
        sample(node).for_each(|json| add_shape(&mut shape, "", json, 4));
        // Which headers a webhook gets depends on the way that the call took.
        shape.retain(|path, _| node.role() != Role::Webhook || !path.starts_with("headers."));
        shape
    });
    if sample(before).next().is_none() || sample(after).next().is_none() {
        return Vec::new();
    }
    let parent = |path: &str| path.rsplit_once('.').map_or("", |(parent, _)| parent).to_owned();
    // A field inside a new or lost one, or inside a list that was empty, is no news of its own.
    let only_in = |has: &Shape, lacks: &Shape| -> Vec<String> {
        let is_news = |path: &&String| {
            !lacks.contains_key(*path)
                && !path.ends_with("[]")
                && !path.starts_with("headers.")
                && (!path.contains('.') || lacks.get(&parent(path)).is_some_and(|kinds| kinds.contains(&Kind::Object)))
        };
        has.keys().filter(is_news).take(100).cloned().collect()
    };
    let (lost, mut gained) = (only_in(&old, &new), only_in(&new, &old));
    let values = |node: NodeRuns, path: &str| -> Vec<String> {
        sample(node).take(20).filter_map(|json| Some(json.descend(path.split('.'))?.flat_text().into())).collect()
    };
    let mut changes = Vec::new();
    for path in &lost {
        let is_alike = |other: &String| old.get(path) == new.get(other);
        let known = values(before, path);
        let same_values = gained
            .iter()
            .position(|other| is_alike(other) && values(after, other).iter().any(|value| known.contains(value)));
        let only_candidate = || {
            gained.iter().position(|other| {
                lost.len() == 1 && gained.len() == 1 && is_alike(other) && parent(other) == parent(path)
            })
        };
        changes.push(match same_values.or_else(only_candidate) {
            Some(at) => format!("field {path} became {}", gained.remove(at)),
            None => format!("field {path} is gone"),
        });
    }
    changes.extend(gained.iter().map(|path| format!("field {path} is new")));
    let named = |kinds: &std::collections::BTreeSet<Kind>| {
        kinds.iter().map(|kind| format!("{kind:?}").to_lowercase()).collect::<Vec<_>>().join(" or ")
    };
    let retyped =
        old.iter().filter_map(|(path, was)| Some((path, was, new.get(path).filter(|is| !is.is_subset(was))?)));
    changes.extend(retyped.map(|(path, was, is)| format!("field {path} was {} and is {}", named(was), named(is))));
    changes
}
