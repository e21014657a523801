//! The tools that read, retry and remove executions.

mod compare_executions;
mod delete_execution;
mod evaluate_expression;
mod get_execution;
mod get_execution_by_node;
mod list_executions;
mod retry_execution;
mod search_executions;
mod stop_execution;
mod summarize_failures;
mod trace_item;

use n8n_api::client::ExecutionFilter;

use super::prelude::*;
use crate::registry::Entry;

pub(super) fn all() -> Vec<Entry> {
    vec![
        Entry::of::<list_executions::ListExecutions>(),
        Entry::of::<get_execution::GetExecution>(),
        Entry::of::<get_execution_by_node::GetExecutionByNode>(),
        Entry::of::<search_executions::SearchExecutions>(),
        Entry::of::<trace_item::TraceItem>(),
        Entry::of::<compare_executions::CompareExecutions>(),
        Entry::of::<summarize_failures::SummarizeFailures>(),
        Entry::of::<evaluate_expression::EvaluateExpression>(),
        Entry::of::<retry_execution::RetryExecution>(),
        Entry::of::<stop_execution::StopExecution>(),
        Entry::of::<delete_execution::DeleteExecution>(),
    ]
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Side {
    Input,
    Output,
}

impl From<Side> for exec_format::Side {
    fn from(side: Side) -> Self {
        match side {
            Side::Input => Self::Input,
            Side::Output => Self::Output,
        }
    }
}

/// The filter of a list or scan. A span becomes a time in it.
async fn filter_of(
    context: &Context,
    workflow: Option<&str>,
    since: Option<&str>,
) -> Result<ExecutionFilter, ToolError> {
    let (since, workflow_id) = (n8n_ops::since(since)?, context.instance.workflow_filter(workflow).await?);
    Ok(ExecutionFilter { workflow_id, since, ..ExecutionFilter::default() })
}

/// The call of `tool` that has `filter` again, so that every page has the same start.
fn call_with(tool: &'static str, filter: &ExecutionFilter) -> Call {
    Call::new(tool).with("workflowId", filter.workflow_id.clone()).with("since", filter.since.map(exec_format::time))
}
