//! `stop_execution`

use n8n_ops::executions;
use serde_json::json;

use crate::tools::prelude::*;

#[derive(Deserialize, JsonSchema)]
pub(super) struct StopExecution {
    id: String,
}

impl Tool for StopExecution {
    const NAME: &'static str = "stop_execution";
    const DESCRIPTION: &'static str = "Stops a running or waiting execution.";
    const TOOLSET: Toolset = Toolset::Executions;
    const ACCESS: Access = Access::Change;

    async fn run(self, context: Context) -> Result<Response, ToolError> {
        let now = executions::stop(&context.instance, &self.id).await?;
        let message = format!("Stopped execution {}; its status is {}", now.id, now.status);
        context.reply(message, json!({"id": now.id, "status": now.status.name()}))
    }
}
