//! `get_workflow_status`

use super::prelude::*;

#[derive(Deserialize, JsonSchema)]
pub(super) struct GetWorkflowStatus {
    instance_id: String,
    /// JSON Pointer to one part of the reply, e.g. /context/notes
    path: Option<String>,
    offset: Option<usize>,
    #[serde(rename = "charOffset")]
    char_offset: Option<usize>,
}

impl Tool<Context> for GetWorkflowStatus {
    const NAME: &'static str = "get_workflow_status";
    const DESCRIPTION: &'static str = "Where a run stands, with its context and its current step's instructions.";
    const TOOLSET: Toolset = Toolset::Orchestrator;
    const ACCESS: Access = Access::Read;

    async fn run(self, Context { engine, budget }: Context) -> Result<Response, ToolError> {
        let run = engine.run(&self.instance_id).await?;
        let mut status = json!(run.row);
        let more = [("next_step".into(), next_step(&engine, &run)), ("context".into(), run.context.clone().into())];
        status.as_object_mut().into_iter().for_each(|fields| fields.extend(more.clone()));
        match self.path {
            Some(path) => {
                value_at(&status, &Position::new(&path, self.offset, self.char_offset), &status_call(&run), budget)
            }
            None => Ok(fitted(
                status,
                &[("/context", "/context"), ("/next_step", "/next_step")],
                &status_call(&run),
                budget,
            )),
        }
    }
}
