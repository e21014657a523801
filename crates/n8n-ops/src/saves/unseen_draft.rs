//! A draft that differs from what production runs, or last ran, may hold somebody else's unfinished work.

use n8n_api::client::{Error, ExecutionFilter};
use workflow_edit::Document;

use crate::Instance;
use crate::OpsError;

/// How many of a workflow's latest executions are searched for one of production.
const EXECUTIONS: usize = 500;

/// Refuses to publish such a draft. Its id, given in `argument`, would show that it was seen.
pub(super) async fn refuse_unseen_draft(
    instance: &Instance,
    current: &Document,
    argument: &str,
) -> Result<(), OpsError> {
    let draft_id = current.stored().version_id.as_deref().unwrap_or_default();
    let way_on = format!("publishing would ship that; if it should, pass {argument} \"{draft_id}\"");
    if current.stored().active {
        let diff = current.live_version().map(|live| live.diff(current)).unwrap_or_default();
        if diff.is_empty() {
            return Ok(());
        }
        let message =
            format!("nothing was changed: the saved draft differs from the live version as in data.diff, and {way_on}");
        return Err(OpsError::new(message).with_diff(diff));
    }
    let Some(last_live) = last_live_version(instance, current).await?.filter(|id| id != draft_id) else {
        return Ok(());
    };
    // If n8n has pruned that version, it is still known to be another.
    let diff = instance.version(current, &last_live).await.ok().map(|version| version.diff(current));
    if diff.as_ref().is_some_and(Vec::is_empty) {
        return Ok(());
    }
    let message = format!(
        "nothing was changed: the saved draft differs from version {last_live}, which production ran last, and {way_on}; set_workflow_active with that other version puts it back as it was"
    );
    Err(OpsError::new(message).with_diff(diff.unwrap_or_default()))
}

/// n8n forgets which version was live once a workflow is unpublished. Our own unpublishing and its executions tell.
async fn last_live_version(instance: &Instance, current: &Document) -> Result<Option<String>, OpsError> {
    let id = &current.stored().id;
    if !instance.client().has_drafts().await? {
        return Ok(None);
    }
    if let Some(version_id) = instance.writes.unpublished_version(id) {
        return Ok(Some(version_id));
    }
    let filter = ExecutionFilter::of_workflow(id);
    let search = async {
        let mut listing = instance.client().executions(filter, None).await?;
        for _ in 0..EXECUTIONS {
            let Some(row) = listing.next().await? else { break };
            if row.is_production() {
                let listed = row.workflow_version_id.clone();
                return Ok(if listed.is_some() {
                    listed
                } else {
                    instance.client().execution_meta(&row.id).await?.workflow_version_id
                });
            }
        }
        Ok(None)
    };
    match search.await {
        Err(Error::Forbidden { .. } | Error::NotFound) => Ok(None),
        found => found.map_err(|error| {
            OpsError::from(error).and("so it is not known which version was live, and nothing was changed")
        }),
    }
}
