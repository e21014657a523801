//! `delete_workflow`

use n8n_ops::saves::delete;
use serde_json::json;

use crate::tools::prelude::*;

#[derive(Deserialize, JsonSchema)]
pub(super) struct DeleteWorkflow {
    id: String,
    /// Delete it and its executions for good
    permanent: Option<bool>,
}

impl Tool for DeleteWorkflow {
    const NAME: &'static str = "delete_workflow";
    const DESCRIPTION: &'static str = "Archives an unpublished workflow. Takes its id only.";
    const TOOLSET: Toolset = Toolset::Workflows;
    const ACCESS: Access = Access::Change;

    async fn run(self, context: Context) -> Result<Response, ToolError> {
        let (id, for_good) = (self.id.trim(), self.permanent == Some(true));
        let name = delete(&context.instance, id, for_good).await?;
        if for_good {
            context.reply(format!("Deleted {name} and its executions for good"), json!({"id": id, "deleted": true}))
        } else {
            context.reply(
                format!("Archived {name}; set_workflow_active brings it back"),
                json!({"id": id, "archived": true}),
            )
        }
    }
}
