//! `set_workflow_active`

use serde_json::json;

use crate::tools::prelude::*;
use crate::writing::{
    publish, published_callers, refuse_lost_state, refuse_unseen_draft, unconfirmed_triggers, unpublish,
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct SetWorkflowActive {
    id: String,
    active: bool,
    /// The draft to publish, or an old version to roll back to
    version_id: Option<String>,
}

#[skip_serializing_none]
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Data {
    id: String,
    active: bool,
    active_version_id: Option<String>,
    /// The version to roll back to.
    previous_version_id: Option<String>,
}

impl Tool for SetWorkflowActive {
    const NAME: &'static str = "set_workflow_active";
    const DESCRIPTION: &'static str = "Publishes, rolls back or unpublishes a workflow, and takes it out of the archive. Gives the version to roll back to.";
    const TOOLSET: Toolset = Toolset::Workflows;
    const ACCESS: Access = Access::Change;
    const PUBLISHES: bool = true;

    async fn run(self, context: Context) -> Result<Response, Failure> {
        let (mut current, _lock) = context.locked_workflow(&self.id).await?;
        let (id, previous, was_archived) =
            (current.stored().id.clone(), current.stored().active_version_id.clone(), current.stored().archived);
        let version = match self
            .version_id
            .as_deref()
            .map(str::trim)
            .filter(|version_id| self.active && Some(*version_id) != current.stored().version_id.as_deref())
        {
            Some(version_id) => Some(context.version(&current, version_id).await?),
            None => None,
        };
        if self.active && self.version_id.is_none() {
            refuse_unseen_draft(&context, &current, "versionId").await?;
        }
        if self.active {
            refuse_lost_state(&current, version.as_ref().unwrap_or(&current))?;
        }
        if was_archived {
            let unarchived = context.client().post(&["workflows", &id, "unarchive"], json!({})).await;
            unarchived.map_err(|error| {
                format!(
                    "the workflow is archived, and this n8n's API did not take it out ({error}); do that in the editor"
                )
            })?;
            current = context.read_again(&id).await?;
        }
        let wanted = &version.as_ref().unwrap_or(&current).stored().version_id;
        let is_so_already =
            current.stored().active == self.active && (!self.active || *wanted == current.stored().active_version_id);
        let (now, done) = match (is_so_already, self.active) {
            (true, true) => (current, "was already published at that version"),
            (true, false) => (current, "is not published"),
            (false, true) if version.is_some() => (
                publish(&context, &current, version.as_ref()).await?,
                "is published at that version, with today's settings, as versions hold none",
            ),
            (false, true) => (publish(&context, &current, None).await?, "is published as it was saved last"),
            (false, false) => (unpublish(&context, &current).await?, "is unpublished"),
        };
        let unconfirmed =
            if self.active && !is_so_already { unconfirmed_triggers(&context, &now).await } else { String::new() };
        let now = now.stored();
        let previous_version_id = previous.filter(|previous| now.active_version_id.as_ref() != Some(previous));
        // Without drafts, a sub-workflow runs whether it is published or not.
        let breaks = match !now.active && context.client().has_drafts().await.unwrap_or(false) {
            true => published_callers(&context, &id).await.ok().flatten(),
            false => None,
        };
        let breaks = breaks.map(|names| format!("; CALLS TO IT NOW FAIL in {names}")).unwrap_or_default();
        let archive = if was_archived { ", and no longer archived" } else { "" };
        let back = previous_version_id.as_ref().map(|_| "; to go back, publish previousVersionId").unwrap_or_default();
        context.reply(
            format!("{} {done}{archive}{breaks}{unconfirmed}{back}", now.name),
            Data { id, active: now.active, active_version_id: now.active_version_id.clone(), previous_version_id },
        )
    }
}
