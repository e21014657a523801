//! Whether a retry with the saved draft would try the draft's edits.

use std::collections::HashSet;

use indexmap::IndexSet;
use json_view::{Kind, Raw};
use n8n_model::edits::edits;
use n8n_model::{Graph, Link, Node, Workflow};

use super::{reachable_from, restarted_nodes};
use crate::Execution;
use crate::compare::workflow_edits;
use n8n_model::{NodeRuns, Reader};

/// Why a retry with the draft would be in vain.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum DraftObstacle {
    /// A node that ran, or was due to, has another name now. n8n finds a run's data by name.
    Renamed {
        /// Its name in the execution.
        from: String,
        /// Its name in the draft.
        to: String,
    },
    /// A node that the retry would start with is gone.
    Deleted(String),
    /// The retry would meet no edit.
    NoEditAhead {
        /// The node that it would start at.
        start: String,
        /// The edited nodes that it would not run.
        edited: Vec<String>,
    },
}

/// What stands against retrying `failed` with `draft`. `version` is the stored version that it ran, if n8n has that.
pub fn draft_obstacle(failed: &Execution, version: Option<&Workflow>, draft: &Workflow) -> Option<DraftObstacle> {
    let reader = failed.reader();
    let starts = restarted_nodes(reader);
    let used = reader.executed().map(|node| node.name).chain(starts.iter().map(String::as_str));
    for old in used.filter(|name| draft.graph.node(name).is_none()).filter_map(|name| reader.graph().node(name)) {
        if let Some(new) = draft.graph.nodes().iter().find(|new| new.id.is_some() && new.id == old.id) {
            return Some(DraftObstacle::Renamed { from: old.name.clone(), to: new.name.clone() });
        }
    }
    if let Some(gone) = starts.iter().find(|name| draft.graph.node(name).is_none()) {
        return Some(DraftObstacle::Deleted(gone.clone()));
    }

    let ahead = reachable_from(&draft.graph, &starts);
    let edited: Vec<String> = match version {
        Some(version) => {
            let found = edits(version.version(reader.redactor), draft.version(reader.redactor));
            found.into_iter().filter(|edit| !edit.is_cosmetic).filter_map(|edit| edit.node).map(String::from).collect()
        }
        None => {
            let nodes = draft.graph.nodes().iter().filter(|node| !node.is_note() && differs(reader, draft, node));
            nodes.map(|node| node.name.clone()).collect()
        }
    };
    // An execution's nodes have their defaults filled in, so without a stored version a removed parameter cannot be seen.
    let may_have_unseen_edit = version.is_none() && edited.is_empty() && draft.updated_at > reader.meta().started_at;
    let meets_an_edit = edited.iter().any(|name| ahead.contains(name.as_str()))
        || links_around(reader.graph(), &ahead) != links_around(&draft.graph, &ahead)
        || !is_within(draft.root().get("settings"), reader.stored.raw(reader.stored.settings));
    let start = starts.first().filter(|_| !meets_an_edit && !may_have_unseen_edit)?;
    Some(DraftObstacle::NoEditAhead { start: start.clone(), edited })
}

/// The links that decide what happens at and after `nodes`.
fn links_around<'g>(graph: &'g Graph, nodes: &IndexSet<&str>) -> HashSet<&'g Link> {
    let matters = |link: &&Link| {
        nodes.contains(link.from.as_str()) || (link.kind != n8n_model::MAIN && nodes.contains(link.to.as_str()))
    };
    graph.links().iter().filter(matters).collect()
}

/// Whether `node` of `draft` sets anything that it did not have when it ran.
fn differs(ran: Reader, draft: &Workflow, node: &Node) -> bool {
    let Some(old) = ran.graph().node(&node.name) else { return true };
    let old = ran.stored.raw(old.span);
    let mut keys = draft.raw(node.span).entries().filter(|(key, _)| !matches!(&**key, "id" | "position" | "notes"));
    keys.any(|(key, value)| !is_within(value, old.get(&key)))
}

/// Whether `whole` has everything that `part` has.
pub fn is_within(part: Raw, whole: Raw) -> bool {
    let mut pending = vec![(part, whole)];
    while let Some((part, whole)) = pending.pop() {
        match part.kind() {
            Kind::Object => pending.extend(part.entries().map(|(key, value)| (value, whole.get(&key)))),
            Kind::Array if part.elements().count() == whole.elements().count() => {
                pending.extend(part.elements().zip(whole.elements()));
            }
            Kind::Array => return false,
            _ if part.scalar() != whole.scalar() => return false,
            _ => {}
        }
    }
    true
}

impl Execution {
    /// Whether both ran the same workflow, apart from what concerns only the canvas.
    pub fn ran_same_workflow(&self, other: &Execution) -> bool {
        workflow_edits(self.reader(), other.reader()).is_empty()
    }
}

/// The nodes that differ between the workflow that `original` ran and the one that its `retry` ran, and that the retry
/// did not run. Their edits are still untried.
pub fn unreached_edits(original: &Execution, retry: &Execution) -> Vec<String> {
    let (before, after): (Reader, Reader) = (original.reader(), retry.reader());
    let started = retry.meta().started_at.map(|time| time.as_millisecond());
    let ran_again = |node: NodeRuns| node.runs().any(|run| run.stored.start_time >= started);
    let edited = workflow_edits(before, after)
        .into_iter()
        .filter_map(|edit| after.node(edit.node?).filter(|node| node.definition.is_some()));
    edited.filter(|node| !ran_again(*node)).map(|node| node.name.to_owned()).collect()
}
