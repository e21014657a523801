//! `get_execution_by_node`

use exec_format::{Depth, NodeQuery};
use json_view::Position;
use n8n_ops::executions;

use super::Side;
use crate::tools::prelude::*;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct GetExecutionByNode {
    /// Execution id or URL
    id: String,
    node_name: Option<String>,
    /// Loop pass
    run_index: Option<usize>,
    /// Only this side's items
    side: Option<Side>,
    /// Which input or output
    branch: Option<usize>,
    /// First item; with path, first key or element
    offset: Option<usize>,
    limit: Option<usize>,
    /// Page only up to this item
    end: Option<usize>,
    /// Only these item fields, e.g. customer.email
    fields: Option<Vec<String>>,
    /// JSON Pointer to one value: /output/items/7/body, /parameters/jsCode, /error. Without nodeName, into the raw execution
    path: Option<String>,
    /// Pages the text at path
    char_offset: Option<usize>,
}

impl Tool for GetExecutionByNode {
    const NAME: &'static str = "get_execution_by_node";
    const DESCRIPTION: &'static str = "One node of an execution: parameters, error, input and output items, and an AI agent's turns. \
        Opens on the failing node, run and item unless told otherwise.";
    const TOOLSET: Toolset = Toolset::Executions;
    const ACCESS: Access = Access::Read;

    async fn run(self, context: Context) -> Result<Response, ToolError> {
        let Self { id, node_name, run_index, side, branch, offset, limit, end, fields, path, char_offset } = self;
        if path.is_none() && char_offset.is_some_and(|offset| offset > 0) {
            return Err(ToolError::new("charOffset needs the path of a string, such as /output/items/0/body"));
        }
        let case = executions::case(&context.instance, &id, Depth::Cause).await?;
        let query = NodeQuery {
            node_name,
            run_index,
            side: side.map(Into::into),
            branch,
            offset,
            limit,
            end,
            fields: fields.unwrap_or_default(),
        };
        match path.map(|path| Position::new(&path, offset, char_offset)) {
            Some(from) => context.respond(move |budget| case.value(&query, &from, budget)).await,
            None => context.respond(move |budget| case.node(&query, budget)).await,
        }
    }
}
