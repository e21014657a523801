//! `set_workflow_active`

use crate::tools::saved::unconfirmed;
use n8n_ops::saves::{Activation, ActivationChange, set_active};

use crate::tools::prelude::*;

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

    async fn run(self, context: Context) -> Result<Response, ToolError> {
        let now = set_active(&context.instance, &self.id, self.active, self.version_id.as_deref()).await?;
        let done = match now.change {
            ActivationChange::None if now.active => "was already published at that version",
            ActivationChange::None => "is not published",
            ActivationChange::PublishedLatest => "is published as it was saved last",
            ActivationChange::PublishedVersion => {
                "is published at that version, with today's settings, as versions hold none"
            }
            ActivationChange::Unpublished => "is unpublished",
        };
        let mut message = format!("{} {done}", now.name);
        if now.was_archived {
            message += ", and no longer archived";
        }
        if let Some(names) = &now.broken_callers {
            message += &format!("; CALLS TO IT NOW FAIL in {names}");
        }
        message += &unconfirmed(&now.unconfirmed_triggers);
        if now.previous_version_id.is_some() {
            message += "; to go back, publish previousVersionId";
        }
        let Activation { id, active, active_version_id, previous_version_id, .. } = now;
        context.reply(message, Data { id, active, active_version_id, previous_version_id })
    }
}
