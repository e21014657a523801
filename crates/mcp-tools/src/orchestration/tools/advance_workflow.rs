//! `advance_workflow`

use orchestrator::{Report, Submission};

use super::prelude::*;

#[derive(Deserialize, JsonSchema)]
pub(super) struct AdvanceWorkflow {
    instance_id: String,
    /// step_id (the current step's name), status, result, and optionally message, details, error. Where the step came with guidance, also next_step
    report: Object,
    /// Keys to set in the context
    context_updates: Option<Object>,
    /// The turn of the reply that this answers; it makes a repeated call harmless
    turn: Option<u32>,
}

impl AdvanceWorkflow {
    pub(super) async fn submit(
        mut self,
        assumed_step: Option<String>,
        engine: &Engine,
        budget: Budget,
    ) -> Result<Response, ToolError> {
        // Agents put these inside the report too.
        let misplaced = self.report.shift_remove("context_updates").and_then(|updates| updates.as_object().cloned());
        let inner = self.report.shift_remove("turn");
        let turn = self.turn.or_else(|| inner?.to_string().trim_matches('"').parse().ok());
        let report: Report = serde_json::from_value(self.report.into())
            .map_err(|error| format!("report needs step_id, and may have next_step, each a step's name: {error}"))?;
        let context_updates = misplaced.into_iter().chain(self.context_updates).flatten().collect();
        let answer = engine
            .advance(Submission { instance_id: self.instance_id, report, context_updates, turn, assumed_step })
            .await?;
        Ok(step_result(engine, &answer.run, answer.note, budget))
    }
}

impl Tool<Context> for AdvanceWorkflow {
    const NAME: &'static str = "advance_workflow";
    const DESCRIPTION: &'static str = "Reports on the current step, and gives the next.";
    const TOOLSET: Toolset = Toolset::Orchestrator;
    const ACCESS: Access = Access::Create;

    async fn run(self, Context { engine, budget }: Context) -> Result<Response, ToolError> {
        self.submit(None, &engine, budget).await
    }
}
