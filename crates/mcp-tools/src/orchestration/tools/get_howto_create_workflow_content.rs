//! `get_howto_create_workflow_content`

use super::prelude::*;

#[derive(Deserialize, JsonSchema)]
pub(super) struct GetHowtoCreateWorkflowContent {}

impl Tool<Context> for GetHowtoCreateWorkflowContent {
    const NAME: &'static str = "get_howto_create_workflow_content";
    const DESCRIPTION: &'static str = "How to write a workflow, in Markdown.";
    const TOOLSET: Toolset = Toolset::Orchestrator;
    const ACCESS: Access = Access::Read;

    async fn run(self, Context { budget, .. }: Context) -> Result<Response, ToolError> {
        Ok(Response::prose(orchestrator::AUTHORING_GUIDE, budget))
    }
}
