//! `trace_item`

use exec_format::{Depth, TraceQuery};
use n8n_ops::executions;

use super::Side;
use crate::tools::prelude::*;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct TraceItem {
    /// Execution id or URL
    id: String,
    node_name: String,
    item_index: usize,
    run_index: Option<usize>,
    /// Default output, or input if the node failed
    side: Option<Side>,
    branch: Option<usize>,
}

impl Tool for TraceItem {
    const NAME: &'static str = "trace_item";
    const DESCRIPTION: &'static str = "Follows one item back to the trigger, with the fields that each node added, changed and removed. Shows where a bad value came from.";
    const TOOLSET: Toolset = Toolset::Executions;
    const ACCESS: Access = Access::Read;

    async fn run(self, context: Context) -> Result<Response, ToolError> {
        let Self { id, node_name, item_index, run_index, side, branch } = self;
        let case = executions::case(&context.instance, &id, Depth::Cause).await?;
        let query = TraceQuery { node_name, item_index, run_index, side: side.map(Into::into), branch };
        context.respond(move |budget| case.trace(&query, budget)).await
    }
}
