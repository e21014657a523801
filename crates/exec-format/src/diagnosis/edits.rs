//! Whether a node has been edited since it ran.

use n8n_model::edits::edits;

use crate::reader::NodeRuns;
use crate::{Answer, Case, Need};

#[derive(Clone, Copy)]
pub(crate) enum Edited {
    /// Known from stored versions.
    Node(bool),
    /// Without versions, only that the workflow was saved after the run.
    WorkflowSaved,
}

/// The workflow inside an execution has defaults filled in and so always differs; only stored versions can be compared.
pub(crate) fn edited_since(case: &Case, node: NodeRuns) -> Option<Edited> {
    let (stored, meta) = (node.reader.stored, node.reader.meta());
    let workflow = |need| match case.ask(need) {
        Ok(Answer::Workflow(workflow)) => Some(&**workflow),
        _ => None,
    };
    let current = workflow(Need::Workflow(meta.workflow_id.clone()))?;
    let version_id = stored.version_id();
    if version_id.is_some() && version_id == current.version_id.as_deref() {
        return Some(Edited::Node(false));
    }
    let Some(ran) = version_id.and_then(|version_id| {
        workflow(Need::WorkflowVersion { id: meta.workflow_id.clone(), version_id: version_id.to_owned() })
    }) else {
        return (current.updated_at? > meta.started_at?).then_some(Edited::WorkflowSaved);
    };
    let redactor = node.reader.redactor;
    let edits = edits(ran.version(redactor), current.version(redactor));
    // A name with a secret in it is an alias in the execution.
    let is_this_node = |name: &str| redactor.text(name) == node.name;
    Some(Edited::Node(
        edits.iter().any(|edit| !edit.is_cosmetic && edit.node.into_iter().chain(edit.former_name).any(is_this_node)),
    ))
}
