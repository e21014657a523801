//! `delete_execution`

use n8n_ops::executions;
use serde_json::json;

use crate::tools::prelude::*;

#[derive(Deserialize, JsonSchema)]
pub(super) struct DeleteExecution {
    id: String,
}

impl Tool for DeleteExecution {
    const NAME: &'static str = "delete_execution";
    const DESCRIPTION: &'static str = "Deletes an execution for good. Takes its id only.";
    const TOOLSET: Toolset = Toolset::Executions;
    const ACCESS: Access = Access::Change;

    async fn run(self, context: Context) -> Result<Response, ToolError> {
        let id = self.id.trim();
        executions::delete(&context.instance, id).await?;
        context.reply(format!("Deleted execution {id}"), json!({"id": id}))
    }
}
