//! `start_workflow`

use super::prelude::*;

#[derive(Deserialize, JsonSchema)]
pub(super) struct StartWorkflow {
    workflow_name: String,
    context: Option<Object>,
}

impl Tool<Context> for StartWorkflow {
    const NAME: &'static str = "start_workflow";
    const DESCRIPTION: &'static str = "Starts a run, and gives its first step.";
    const TOOLSET: Toolset = Toolset::Orchestrator;
    const ACCESS: Access = Access::Create;

    async fn run(self, Context { engine, budget }: Context) -> Result<Response, ToolError> {
        let run = engine.start(&self.workflow_name, self.context.unwrap_or_default()).await?;
        Ok(step_result(&engine, &run, None, budget))
    }
}
