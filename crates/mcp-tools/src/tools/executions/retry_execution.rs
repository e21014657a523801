//! `retry_execution`

use crate::tools::ran::{Ran, summary_of_run};
use n8n_ops::retries::{OTHER_MACHINES, RetriedVersion, RetryRequest, retry};

use crate::tools::prelude::*;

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

    async fn run(self, context: Context) -> Result<Response, ToolError> {
        let request = RetryRequest {
            execution: self.id,
            use_draft: self.use_draft == Some(true),
            repeat_items: self.repeat_items == Some(true),
        };
        let retry = retry(&context.instance, &request).await?;
        let ran = Ran {
            version: match retry.version {
                RetriedVersion::AsIn(id) => format!("the workflow as it was in execution {id}"),
                RetriedVersion::Draft => "the draft, which is not live".into(),
                RetriedVersion::Saved => "the saved workflow".into(),
            },
            version_id: retry.version_id,
            edited_but_not_reached: retry.edited_but_not_reached,
            webhook_status: None,
            not_saved: (!retry.is_saved).then(|| format!("n8n did not keep it; {OTHER_MACHINES}")),
        };
        summary_of_run(&context, retry.execution, ran).await
    }
}
