//! `get_workflow_connections`

use crate::paging::Paging;
use exec_format::plural;
use serde_json::json;

use crate::tools::prelude::*;

#[derive(Deserialize, JsonSchema)]
pub(super) struct GetWorkflowConnections {
    id: String,
    offset: Option<usize>,
}

impl Tool for GetWorkflowConnections {
    const NAME: &'static str = "get_workflow_connections";
    const DESCRIPTION: &'static str =
        "Every link of a workflow, as From[output] -> To[input] (0 is left out) or Tool -ai_tool-> Agent.";
    const TOOLSET: Toolset = Toolset::Workflows;
    const ACCESS: Access = Access::Read;

    async fn run(self, context: Context) -> Result<Response, ToolError> {
        let document = context.instance.workflow(&self.id).await?;
        let (workflow, links) = (document.stored(), document.links());
        let head = Reply::new(
            format!("{} has {}", workflow.name, plural(links.len(), "connection")),
            json!({"id": workflow.id, "versionId": workflow.version_id}),
        );
        let again = Call::new(Self::NAME).with("id", workflow.id.as_str());
        Paging { key: "connections", rows: &links, offset: self.offset, again: Some(&again), other_calls: &[] }
            .respond(&head, context.budget)
    }
}
