//! Archiving and deleting a workflow that production does not use.

use json_view::{Call, clip, pattern};
use n8n_api::client::Error;

use super::Locked;
use crate::workflows::published_callers;
use crate::{Instance, OpsError};

/// Archives the workflow `id`, or deletes it and its executions `for_good`, and gives its name. It takes nothing but an
/// id, so that nothing is guessed.
pub async fn delete(instance: &Instance, id: &str, for_good: bool) -> Result<String, OpsError> {
    let client = instance.client();
    if !pattern!("^[A-Za-z0-9_-]+$").is_match(id) || matches!(client.workflow(id).await, Err(Error::NotFound)) {
        let message =
            format!("no workflow has the id \"{}\"; a delete takes only an id, not a name or URL", clip(id, 100));
        return Err(OpsError::new(message).suggesting(Call::new("list_workflows")));
    }
    let locked = Locked::read(instance, id).await?;
    let stored = locked.workflow.stored();
    let name = &stored.name;
    if stored.active {
        return Err(
            format!("{name} is published, so it was not deleted; unpublish it first with set_workflow_active").into()
        );
    }
    if let Some(callers) = published_callers(instance, id).await? {
        return Err(
            format!("{name} was not deleted, as production calls it, from {callers}; change those first").into()
        );
    }
    if for_good {
        client.delete_workflow(id).await.map_err(OpsError::of_write)?;
    } else if !stored.archived {
        match client.archive_workflow(id).await {
            Err(error) if error.is_unsupported() => {
                return Err(OpsError::new(format!(
                    "this n8n's API cannot archive, and deleting {name} also deletes all its executions; nothing was done. Pass permanent if that is meant"
                )));
            }
            outcome => outcome.map_err(OpsError::of_write)?,
        }
    }
    Ok(name.clone())
}
