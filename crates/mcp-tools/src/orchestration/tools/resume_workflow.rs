//! `resume_workflow`

use super::advance_workflow::AdvanceWorkflow;
use super::prelude::*;

#[derive(Deserialize, JsonSchema)]
pub(super) struct ResumeWorkflow {
    /// The step that you take yourself to be at
    assumed_current_step_name: String,
    #[serde(flatten)]
    advance: AdvanceWorkflow,
}

impl Tool<Context> for ResumeWorkflow {
    const NAME: &'static str = "resume_workflow";
    const DESCRIPTION: &'static str =
        "Like advance_workflow, after a break in which you may have lost track of the run's step.";
    const TOOLSET: Toolset = Toolset::Orchestrator;
    const ACCESS: Access = Access::Create;

    async fn run(self, Context { engine, budget }: Context) -> Result<Response, ToolError> {
        self.advance.submit(Some(self.assumed_current_step_name), &engine, budget).await
    }
}
