//! `cancel_run`

use super::prelude::*;

#[derive(Deserialize, JsonSchema)]
pub(super) struct CancelRun {
    instance_id: String,
    reason: Option<String>,
}

impl Tool for CancelRun {
    const NAME: &'static str = "cancel_run";
    const DESCRIPTION: &'static str = "Ends a run for good. Its history stays.";
    const ACCESS: Access = Access::Change;

    async fn run(self, engine: Engine, budget: Budget) -> Result<Response, Failure> {
        let reason = self.reason.map(|reason| json_view::clip(&reason, 2000).into());
        Ok(Response::bare(&engine.cancel(&self.instance_id, reason).await?.row, budget))
    }
}
