//! `cancel_run`

use super::prelude::*;

#[derive(Deserialize, JsonSchema)]
pub(super) struct CancelRun {
    instance_id: String,
    reason: Option<String>,
}

impl Tool<Context> for CancelRun {
    const NAME: &'static str = "cancel_run";
    const DESCRIPTION: &'static str = "Ends a run for good. Its history stays.";
    const TOOLSET: Toolset = Toolset::Orchestrator;
    const ACCESS: Access = Access::Change;

    async fn run(self, Context { engine, budget }: Context) -> Result<Response, ToolError> {
        let reason = self.reason.map(|reason| json_view::clip(&reason, 2000).into());
        Ok(Response::bare(&engine.cancel(&self.instance_id, reason).await?.row, budget))
    }
}
