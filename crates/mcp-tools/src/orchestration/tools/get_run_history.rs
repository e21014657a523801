//! `get_run_history`

use super::prelude::*;

#[derive(Deserialize, JsonSchema)]
pub(super) struct GetRunHistory {
    instance_id: String,
    /// The first turn to show
    from_turn: Option<u32>,
    /// JSON Pointer into that turn, e.g. /report/result
    path: Option<String>,
    offset: Option<usize>,
    #[serde(rename = "charOffset")]
    char_offset: Option<usize>,
}

/// More do not fit one reply.
const MOST_TURNS: u32 = 50;

impl Tool<Context> for GetRunHistory {
    const NAME: &'static str = "get_run_history";
    const DESCRIPTION: &'static str = "A run's turns, oldest first: each report, the step chosen, by whom and why.";
    const TOOLSET: Toolset = Toolset::Orchestrator;
    const ACCESS: Access = Access::Read;

    async fn run(self, Context { engine, budget }: Context) -> Result<Response, ToolError> {
        let (run, from) = (engine.run(&self.instance_id).await?, self.from_turn.unwrap_or(0));
        let turns = engine.history(&run, from..from.saturating_add(MOST_TURNS)).await?;
        let call =
            |turn: u32| Call::new(Self::NAME).with("instance_id", run.row.instance_id.as_str()).with("from_turn", turn);
        if let Some(path) = self.path {
            let turn =
                turns.first().ok_or_else(|| format!("the run has no turn {from}; it has made {}", run.row.turn))?;
            return value_at(&json!(turn), &Position::new(&path, self.offset, self.char_offset), &call(from), budget);
        }
        let budget = Budget::new(2500).min(budget);
        let reply = most_rows(turns.len(), budget, |count| {
            let shown = turns.get(..count).unwrap_or_default();
            let more = shown.last().map(|last| last.turn + 1).filter(|next| *next < run.row.turn).map(call);
            json!({"status": run.row.status, "total": run.row.turn, "history": shown, "guidance": Vec::from_iter(more)})
        });
        Ok(fitted(
            reply,
            &[
                ("/history/0/report", "/report"),
                ("/history/0/context_updates", "/context_updates"),
                ("/history/0/model_updates", "/model_updates"),
            ],
            &call(from),
            budget,
        ))
    }
}
