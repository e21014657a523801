//! Works out what a workflow should become, from operations, whole parts or a file.

use workflow_edit::{Definition, Document, NEWER_SETTINGS, Object, Op, Operation};

use super::Locked;
use super::Saved;
use super::update::{Change, SaveOptions, update};
use crate::workflows::{WorkflowFile, read_workflow_file};
use crate::{Instance, OpsError};

const MOST_OPERATIONS: usize = 1000;

/// The changes to make. The whole parts come first, and then the operations.
#[derive(Debug, Default)]
pub struct EditRequest {
    /// Small changes, in order.
    pub operations: Vec<Operation>,
    /// A new name.
    pub name: Option<String>,
    /// The whole list of nodes. A node keeps the keys that are left out.
    pub nodes: Option<Vec<Object>>,
    /// All connections.
    pub connections: Option<Object>,
    /// The settings to change.
    pub settings: Option<Object>,
    /// The names of all tags.
    pub tags: Option<Vec<String>>,
    /// What to report along with the outcome.
    pub notes: Vec<String>,
}

/// Edits the workflow that `reference` names, all or nothing.
pub async fn edit(
    instance: &Instance,
    reference: &str,
    mut edit: EditRequest,
    options: &SaveOptions,
) -> Result<Saved, OpsError> {
    let locked = Locked::read(instance, reference).await?;
    let (before, tags, notes) = (&locked.workflow, edit.tags.take(), std::mem::take(&mut edit.notes));
    let mut edited = edited(instance, before, edit).await?;
    // The workflow's own name is not part of a version.
    before.restore_names(&mut edited);
    update(instance, before, Change { edited, tags, notes }, options).await
}

/// What `edit` makes of `before`, with its secrets in their places.
pub(crate) async fn edited(instance: &Instance, before: &Document, edit: EditRequest) -> Result<Definition, OpsError> {
    let EditRequest { operations, name, nodes, connections, settings, .. } = edit;
    if operations.len() > MOST_OPERATIONS {
        return Err(format!("{} operations are more than the limit of {MOST_OPERATIONS}", operations.len()).into());
    }
    let mut edited = before.editable()?;
    let restored = restored_version(instance, before, operations.first()).await?;
    if let Some(version) = &restored {
        let Definition { nodes, connections, node_groups, .. } = version.editable()?;
        edited = Definition { nodes, connections, node_groups: node_groups.or(edited.node_groups), ..edited };
    }
    if let Some(name) = name {
        edited.name = name;
    }
    if let Some(nodes) = nodes {
        edited.replace_nodes(nodes, |_| true);
    }
    if let Some(connections) = connections {
        edited.replace_connections(connections)?;
    }
    if let Some(settings) = settings {
        edited.merge_settings(settings)?;
    }
    for (at, operation) in operations.iter().enumerate().skip(usize::from(restored.is_some())) {
        edited.apply(operation).map_err(|error| format!("nothing was saved: operations[{at}] failed: {error}"))?;
    }
    // The secrets of a restored version are its own.
    restored.as_ref().unwrap_or(before).restore_secrets(&mut edited)?;
    Ok(edited)
}

/// The version that the `first` operation goes back to, if it does that.
async fn restored_version(
    instance: &Instance,
    current: &Document,
    first: Option<&Operation>,
) -> Result<Option<Document>, OpsError> {
    let Some(restore) = first.filter(|first| first.op == Op::RestoreVersion) else { return Ok(None) };
    let version_id = restore.version_id.as_deref().ok_or_else(|| OpsError::new("restoreVersion needs versionId"))?;
    instance.version(current, version_id).await.map(Some)
}

/// Replaces the content of the workflow that `reference` names with a file's.
pub async fn replace_from_file(
    instance: &Instance,
    reference: &str,
    path: String,
    options: &SaveOptions,
) -> Result<Saved, OpsError> {
    let WorkflowFile { definition: file, mut notes, .. } = read_workflow_file(instance, path).await?;
    let locked = Locked::read(instance, reference).await?;
    let edited = replaced(&locked.workflow, file, &mut notes)?;
    update(instance, &locked.workflow, Change { edited, tags: None, notes }, options).await
}

/// What `before` is with the content of `file`. Adds a note on each setting that is left out.
pub(crate) fn replaced(
    before: &Document,
    mut file: Definition,
    notes: &mut Vec<String>,
) -> Result<Definition, OpsError> {
    let mut edited = before.editable()?;
    // 1.x has no node groups, and refuses the settings that came with them.
    if edited.node_groups.is_none() {
        for key in NEWER_SETTINGS.into_iter().filter(|key| file.settings.shift_remove(*key).is_some()) {
            notes.push(format!("left out the setting {key}, which this n8n does not have"));
        }
    } else if file.node_groups.is_some() {
        edited.node_groups = file.node_groups;
    }
    if !file.name.trim().is_empty() {
        edited.name = file.name;
    }
    edited.replace_nodes_from_file(file.nodes);
    edited.replace_connections(file.connections)?;
    edited.merge_settings(file.settings)?;
    before.restore_secrets(&mut edited)?;
    Ok(edited)
}
