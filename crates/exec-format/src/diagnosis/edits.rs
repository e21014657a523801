//! Whether a node has been edited since it ran.

use json_view::diff;
use n8n_api::Workflow;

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
    let ran_published = !matches!(meta.mode.as_str(), "manual" | "retry");
    let version_id =
        meta.workflow_version_id.as_ref().or(stored.published_version_id.as_ref().filter(|_| ran_published));
    if version_id.is_some() && version_id == current.version_id.as_ref() {
        return Some(Edited::Node(false));
    }
    let Some(ran) = version_id.and_then(|version_id| {
        workflow(Need::WorkflowVersion { id: meta.workflow_id.clone(), version_id: version_id.clone() })
    }) else {
        return (current.updated_at? > meta.started_at?).then_some(Edited::WorkflowSaved);
    };
    let view = |workflow: &'_ Workflow| workflow.graph.node(node.name).map(|found| found.span);
    let Some((before, after)) = view(ran).zip(view(current)) else { return Some(Edited::Node(true)) };
    let changes = diff(node.reader.redactor.view(ran.raw(before)), node.reader.redactor.view(current.raw(after)));
    Some(Edited::Node(
        changes.iter().any(|change| !change.path.starts_with("/position") && !change.path.starts_with("/notes")),
    ))
}
