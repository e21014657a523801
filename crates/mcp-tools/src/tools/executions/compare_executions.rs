//! `compare_executions`

use exec_format::{Budget, compare};
use n8n_ops::executions::{Baseline, find_baseline, load};

use crate::tools::prelude::*;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct CompareExecutions {
    /// Execution id or URL
    id: String,
    /// Default: the last earlier run that got further
    baseline_id: Option<String>,
    offset: Option<usize>,
}

impl Tool for CompareExecutions {
    const NAME: &'static str = "compare_executions";
    const DESCRIPTION: &'static str = "Why it worked before and not now: changes in the workflow, the trigger's data, item counts, field names and types, and the first node that diverges.";
    const TOOLSET: Toolset = Toolset::Executions;
    const ACCESS: Access = Access::Read;

    async fn run(self, context: Context) -> Result<Response, ToolError> {
        let execution = load(&context.instance, &self.id).await?;
        let (baseline, caveat) = match &self.baseline_id {
            Some(id) => (load(&context.instance, id).await?, String::new()),
            None => match find_baseline(&context.instance, &execution).await? {
                Baseline::GotFurther(baseline) => (baseline, String::new()),
                Baseline::Previous { execution, candidates } => (
                    execution,
                    format!(
                        " (none of the {candidates} earlier runs read got further, so the baseline is the one before)"
                    ),
                ),
            },
        };
        let format = move |budget: Budget| {
            let room = Budget::new(budget.tokens() - caveat.len().min(budget.tokens()) / 2);
            compare(&execution, &baseline, self.offset.unwrap_or(0), room)
                .map(|reply| Reply { message: reply.message + &caveat, ..reply })
        };
        context.respond(format).await
    }
}
