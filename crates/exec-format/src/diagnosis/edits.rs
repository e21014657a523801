//! Whether a node has been edited since it ran.

use n8n_model::edits::edits;

use crate::case::Gap;
use crate::{Answer, Case, Need};
use n8n_model::{NodeRuns, Reader, Workflow};

#[derive(Clone, Copy)]
pub(crate) enum Edited {
    /// Known from stored versions.
    Node(bool),
    /// Without versions, only that the workflow was saved after the run.
    WorkflowSaved,
}

/// The workflow inside an execution has defaults filled in and so always differs; only stored versions can be compared.
pub(crate) fn edited_since(case: &Case, node: NodeRuns) -> Result<Option<Edited>, Gap> {
    let meta = node.reader.meta();
    let Some(current) = workflow(case, Need::Workflow(meta.workflow_id.clone()))? else { return Ok(None) };
    let ran = version_that_ran(case, node.reader)?.filter(|_| node.reader.stored.version_id().is_some());
    let Some(ran) = ran else {
        let was_saved_since = meta.started_at.is_some() && current.updated_at > meta.started_at;
        return Ok(was_saved_since.then_some(Edited::WorkflowSaved));
    };
    if std::ptr::eq(ran, current) {
        return Ok(Some(Edited::Node(false)));
    }
    let redactor = node.reader.redactor;
    let edits = edits(ran.version(redactor), current.version(redactor));
    // A name with a secret in it is an alias in the execution.
    let is_this_node = |name: &str| redactor.text(name) == node.name;
    let is_edited =
        edits.iter().any(|edit| !edit.is_cosmetic && edit.node.into_iter().chain(edit.former_name).any(is_this_node));
    Ok(Some(Edited::Node(is_edited)))
}

/// The stored version of the workflow that `reader` ran, if n8n still has it.
pub(super) fn version_that_ran<'a>(case: &'a Case, reader: Reader) -> Result<Option<&'a Workflow>, Gap> {
    let (meta, id) = (reader.meta(), reader.meta().workflow_id.clone());
    let Some(current) = workflow(case, Need::Workflow(id.clone()))? else { return Ok(None) };
    match reader.stored.version_id() {
        Some(version_id) if current.version_id.as_deref() == Some(version_id) => Ok(Some(current)),
        Some(version_id) => workflow(case, Need::WorkflowVersion { id, version_id: version_id.to_owned() }),
        None => {
            Ok(Some(current).filter(|current| current.updated_at.is_some() && current.updated_at < meta.started_at))
        }
    }
}

/// `None` if n8n does not have it.
fn workflow(case: &Case, need: Need) -> Result<Option<&Workflow>, Gap> {
    match case.answer_to(need) {
        Ok(Answer::Workflow(workflow)) => Ok(Some(workflow)),
        Ok(_) | Err(Gap::Unavailable(..)) => Ok(None),
        Err(gap) => Err(gap),
    }
}
