//! `stop_execution`

use serde_json::json;

use crate::loader::missing_execution;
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

    async fn run(self, context: Context) -> Result<Response, Failure> {
        let id = context.execution_id(&self.id)?;
        let status = async || context.client().execution_meta(&id).await.map_err(|error| missing_execution(&id, error));
        let before = status().await?;
        if before.has_ended() {
            return Err(Failure::new(format!("execution {id} has already ended, with the status {}", before.status)));
        }
        let outcome = context.client().post(&["executions", &id, "stop"], json!({})).await;
        let now = status().await?;
        match outcome {
            Err(error) if error.is_unsupported() => Err(Failure::new(format!(
                "this n8n's API cannot stop executions, and {id} is still {}; stop it in the editor",
                now.status
            ))),
            Err(error) => Err(Failure::from(error).and(format!("its status is now {}", now.status))),
            Ok(_) => context.reply(
                format!("Stopped execution {id}; its status is {}", now.status),
                json!({"id": id, "status": now.status}),
            ),
        }
    }
}
