//! `retry_execution`

use crate::retrying::{RetryRequest, retry};
use crate::tools::prelude::*;
use crate::writing::summary_of_run;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct RetryExecution {
    id: String,
    /// Run the saved draft, to try a fix; else the workflow as it ran then
    use_draft: Option<bool>,
    /// Accept acting again on items that already went through
    repeat_items: Option<bool>,
}

impl Tool for RetryExecution {
    const NAME: &'static str = "retry_execution";
    const DESCRIPTION: &'static str =
        "Runs a failed execution again from its failed node, with real effects, and summarises the result.";
    const TOOLSET: Toolset = Toolset::Executions;
    const ACCESS: Access = Access::Run;

    async fn run(self, context: Context) -> Result<Response, Failure> {
        let request = RetryRequest {
            id: context.execution_id(&self.id)?,
            use_draft: self.use_draft == Some(true),
            repeat_items: self.repeat_items == Some(true),
        };
        let (execution, ran) = retry(&context, &request).await?;
        summary_of_run(&context, execution, ran).await
    }
}
