//! `get_execution`

use exec_format::{Depth, SUMMARY_BUDGET};
use n8n_ops::executions;

use crate::tools::prelude::*;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct GetExecution {
    /// Execution id or URL
    id: String,
    /// Pages a long node list
    node_offset: Option<usize>,
}

impl Tool for GetExecution {
    const NAME: &'static str = "get_execution";
    const DESCRIPTION: &'static str = "Start here for one n8n execution. Names the root cause: failing node, real error and input item, \
        followed into sub-workflows and AI tools. Also lists nodes with item counts, and finds problems in runs that look fine.";
    const TOOLSET: Toolset = Toolset::Executions;
    const ACCESS: Access = Access::Read;
    const BUDGET: json_view::Budget = SUMMARY_BUDGET;

    async fn run(self, context: Context) -> Result<Response, ToolError> {
        let case = executions::case(&context.instance, &self.id, Depth::Summary).await?;
        context.respond(move |budget| case.summary(self.node_offset, budget)).await
    }
}
