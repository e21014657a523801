//! What n8n keeps under a node's name, when an edit gives the node another.

use workflow_edit::{Document, Object, Renamed};

use crate::OpsError;

/// The nodes that `after` renames and whose state has to move with them. Refuses a rename that would lose something.
pub(super) fn renames_with_state(
    before: &Document,
    after: &Document,
    is_in_use: bool,
) -> Result<Vec<Renamed>, OpsError> {
    let mut renamed = before.renamed_nodes(before, after);
    if let Some(Renamed { from, .. }) = renamed.iter().find(|node| node.is_in_url && is_in_use) {
        return Err(OpsError::new(format!(
            "nothing was saved: \"{from}\" has no webhookId, so its name is part of its URL, and a rename would cut off its callers; unpublish the workflow first if that is meant"
        )));
    }
    renamed.retain(|node| node.has_state);
    match renamed.first() {
        // Production would go on writing to the old name, and its state would be rewound by what we send.
        Some(Renamed { from, .. }) if is_in_use => Err(OpsError::new(format!(
            "nothing was saved: n8n keeps what \"{from}\" remembers between executions under its name, so a rename would reset it; the state can move with it while production does not use the workflow, so unpublish it, rename the node and publish again"
        ))),
        _ => Ok(renamed),
    }
}

/// The static data to send with those renames. `now` was read just before the write.
pub(super) fn moved_state(now: &Document, renamed: &[Renamed]) -> Result<Option<Object>, OpsError> {
    Ok(if renamed.is_empty() { None } else { Some(now.moved_state(renamed)?) })
}

/// Refuses to put `version` into production if a node that has state there is called otherwise in it.
pub(super) fn refuse_lost_state(current: &Document, version: &Document) -> Result<(), OpsError> {
    let renamed = current.renamed_nodes(&current.running_version(), version);
    let Some(Renamed { from, to, .. }) = renamed.into_iter().find(|node| node.has_state && current.stored().active)
    else {
        return Ok(());
    };
    let way_on = if current.has_waiting_draft() {
        format!("first rename it back to \"{from}\" in the draft")
    } else {
        "unpublish the workflow, and use update_workflow with restoreVersion and publish, which moves the state".into()
    };
    Err(OpsError::new(format!(
        "nothing was changed: \"{from}\" is called \"{to}\" in that version, and would start without what it remembers between executions; {way_on}"
    )))
}

/// Pinned data is kept by node name too, and is never sent.
pub(super) fn pinned_data_left(before: &Document, after: &Document) -> Vec<String> {
    let gone = before.stored().graph.nodes().iter().filter(|node| after.stored().graph.node(&node.name).is_none());
    let pinned = before.root().get("pinData");
    let left = gone.filter(|node| pinned.field(&node.name).is_some()).take(5);
    left.map(|node| format!("the pinned data of \"{}\" stays under that name", node.name)).collect()
}
