//! Keeps the node groups on the canvas in the shape that n8n insists on: one piece, with one way in and one way out.

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;
use json_view::clip;
use n8n_model::{Graph, Link, MAIN, reach};
use serde_json::Value;

use crate::definition::{name_of, text_of};
use crate::{Definition, EditError};

/// Takes removed nodes out of their groups, and puts a node that now lies inside a group into it. An edit that breaks
/// a group in another way is refused, as n8n would refuse it. Gives a note for each node that joined, and each group that went.
pub(crate) fn keep_whole(edited: &mut Definition, stored: Option<&Definition>) -> Result<Vec<String>, EditError> {
    if edited.node_groups.as_ref().is_none_or(Vec::is_empty) {
        return Ok(Vec::new());
    }
    let graph = edited.graph();
    // A node that was removed and added again under its name, or that a file gave another id, stays in its group.
    let former = stored.iter().flat_map(|stored| &stored.nodes);
    let former = former.filter_map(|node| Some((text_of(node, "id"), graph.node(name_of(node))?.name.as_str())));
    let present = graph.nodes().iter().filter_map(|node| Some((node.id.as_deref()?, node.name.as_str())));
    let names: HashMap<&str, &str> = former.chain(present).collect();
    let groups = edited.node_groups.get_or_insert_default();
    let mut grouped: HashSet<&str> = groups.iter().flat_map(|group| members(group, &names)).collect();
    let mut notes = Vec::new();
    for gone in groups.extract_if(.., |group| members(group, &names).is_empty()) {
        let title = gone.get("name").and_then(Value::as_str).unwrap_or_default();
        notes.push(format!("the node group \"{}\" has no nodes left, and is removed", clip(title, 100)));
    }
    for group in groups.iter_mut().filter_map(Value::as_object_mut) {
        let title = clip(text_of(group, "name"), 100).into_owned();
        let mut inside = members(&Value::from(group.clone()), &names);
        if fault(&graph, &inside).is_some() {
            for name in enclosed(&graph, &inside).into_iter().filter(|name| grouped.insert(name)) {
                notes.push(format!("{name} is now in the node group \"{title}\""));
                inside.insert(name);
            }
        }
        if let Some(fault) = fault(&graph, &inside) {
            let way_out = if stored.is_some() { "change the group in n8n's editor first" } else { "mend nodeGroups" };
            return Err(format!("n8n would refuse this, as the node group \"{title}\" would {fault}; {way_out}").into());
        }
        group.insert("nodeIds".into(), inside.iter().filter_map(|name| graph.node(name)?.id.clone()).collect());
    }
    Ok(notes)
}

/// The names of a group's nodes that still exist.
fn members<'g>(group: &Value, names: &HashMap<&str, &'g str>) -> IndexSet<&'g str> {
    let ids = group.get("nodeIds").and_then(Value::as_array).into_iter().flatten();
    ids.filter_map(|id| names.get(id.as_str()?).copied()).collect()
}

/// The nodes outside a group that belong in it: those on a way from one member to another, those that branch off inside
/// it and end there, and the sub-nodes of all these.
fn enclosed<'g>(graph: &'g Graph, inside: &IndexSet<&'g str>) -> Vec<&'g str> {
    let mut whole = inside.clone();
    let has_next_inside = |name: &str| graph.links_from(name).any(|link| inside.contains(link.to.as_str()));
    let leaving = inside.iter().flat_map(|name| graph.links_from(name)).filter(|link| link.kind == MAIN);
    for link in leaving.filter(|link| !inside.contains(link.to.as_str())) {
        let branch = reach([link.to.as_str()], |name| {
            let next = graph.links_from(name).map(|link| link.to.as_str());
            next.filter(|next| !inside.contains(next))
        });
        let is_fed_from_inside = |name: &&str| {
            let mut feeders = graph.links_to(name).filter(|link| link.kind == MAIN).map(|link| link.from.as_str());
            feeders.all(|feeder| inside.contains(feeder) || branch.contains(feeder))
        };
        let comes_back = branch.iter().any(|name| has_next_inside(name));
        if (comes_back || has_next_inside(&link.from)) && branch.iter().all(is_fed_from_inside) {
            whole.extend(branch);
        }
    }
    graph.with_sub_nodes(whole).into_iter().filter(|name| !inside.contains(name)).collect()
}

/// What n8n would have against a group of these nodes.
fn fault(graph: &Graph, members: &IndexSet<&str>) -> Option<String> {
    let inside: IndexSet<&str> =
        members.iter().copied().filter(|name| graph.node(name).is_some_and(|node| !node.is_note())).collect();
    let first = *inside.first()?;
    if let Some(trigger) = inside.iter().find(|name| graph.node(name).is_some_and(|node| node.is_trigger())) {
        return Some(format!("hold the trigger \"{trigger}\""));
    }
    let is_inside = |name: &String| inside.contains(name.as_str());
    let (inner, crossing): (Vec<&Link>, Vec<&Link>) = graph
        .links()
        .iter()
        .filter(|link| (is_inside(&link.from) || is_inside(&link.to)) && link.from != link.to)
        .partition(|link| is_inside(&link.from) && is_inside(&link.to));
    if let Some(link) = crossing.iter().find(|link| link.kind != MAIN) {
        return Some(format!("be crossed by the connection {link}"));
    }
    let flow = || inner.iter().filter(|link| link.kind == MAIN);
    let entries: IndexSet<&str> =
        crossing.iter().map(|link| link.to.as_str()).filter(|to| inside.contains(to)).collect();
    let exits: IndexSet<&str> =
        crossing.iter().map(|link| link.from.as_str()).filter(|from| inside.contains(from)).collect();
    let fed: HashSet<&str> = flow().map(|link| link.to.as_str()).collect();
    let feeding: HashSet<&str> = flow().map(|link| link.from.as_str()).collect();
    for (ends, linked_inside, verb) in [(&entries, &fed, "entered"), (&exits, &feeding, "left")] {
        let is_closed_loop = linked_inside.len() == inside.len();
        match ends.first() {
            Some(_) if ends.len() > 1 => return Some(format!("be {verb} at more than one node")),
            Some(end) if linked_inside.contains(end) && !is_closed_loop => {
                return Some(format!("be {verb} in its middle, at \"{end}\""));
            }
            _ => {}
        }
    }
    let has_way_through =
        entries.first().zip(exits.first()).is_none_or(|(entry, exit)| graph.downstream([*entry], None).contains(exit));
    let piece = reach([first], |name| {
        let ends = graph.links_from(name).map(|link| &link.to).chain(graph.links_to(name).map(|link| &link.from));
        ends.filter(|end| is_inside(end)).map(String::as_str)
    });
    (!has_way_through || piece.len() < inside.len()).then(|| "fall into parts that are not connected".into())
}
