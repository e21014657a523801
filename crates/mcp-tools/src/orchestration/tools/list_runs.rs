//! `list_runs`

use super::prelude::*;

#[derive(Deserialize, JsonSchema)]
pub(super) struct ListRuns {
    workflow_name: Option<String>,
    /// RUNNING, SUSPENDED, COMPLETED, FAILED or CANCELLED
    status: Option<String>,
    limit: Option<u32>,
    cursor: Option<String>,
}

impl Tool<Context> for ListRuns {
    const NAME: &'static str = "list_runs";
    const DESCRIPTION: &'static str = "Runs, the newest first.";
    const TOOLSET: Toolset = Toolset::Orchestrator;
    const ACCESS: Access = Access::Read;

    async fn run(self, Context { engine, budget }: Context) -> Result<Response, ToolError> {
        let status = self.status.as_ref().map(|word| serde_json::from_value(word.trim().to_uppercase().into()));
        let status = status.transpose().map_err(|error| format!("status: {error}"))?;
        let limit = self.limit.unwrap_or(20).clamp(1, 100);
        let rows = engine.runs(self.workflow_name.clone(), status, self.cursor, limit + 1).await?;
        let again = Call::new(Self::NAME)
            .with("workflow_name", self.workflow_name)
            .with("status", self.status)
            .with("limit", self.limit);
        let reply = most_rows(rows.len().min(limit as usize), Budget::new(2500).min(budget), |count| {
            let shown = rows.get(..count).unwrap_or_default();
            let more = shown
                .last()
                .filter(|_| count < rows.len())
                .map(|last| again.clone().with("cursor", last.instance_id.as_str()));
            json!({"runs": shown, "guidance": Vec::from_iter(more)})
        });
        Ok(Response::bare(&reply, budget))
    }
}
