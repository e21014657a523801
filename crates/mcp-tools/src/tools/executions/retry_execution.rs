//! `retry_execution`

use exec_format::{Depth, renamed_since, unreached_edits};
use n8n_api::client::{Error, ExecutionFilter};
use n8n_api::{ExecutionMeta, id_order};
use serde_json::json;

use crate::tools::prelude::*;
use crate::writing::{Ran, summary_of_run};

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
        let id = context.execution_id(&self.id)?;
        let case = context.loader.case(&id, Depth::Cause, &context.progress).await?;
        let (original, use_draft) = (case.execution().clone(), self.use_draft == Some(true));
        let meta = original.meta();
        if !meta.has_failed() {
            return Err(Failure::new(format!(
                "execution {id} has the status {}, and only a failed one can be retried; run_workflow starts a new one",
                meta.status
            )));
        }
        if let Some(repeated) = case.repeated_by_retry().filter(|_| self.repeat_items != Some(true)) {
            return Err(Failure::new(format!("not retried: {repeated}; pass repeatItems if that is acceptable")));
        }
        let draft = match use_draft {
            true => Some(context.read_again(&meta.workflow_id).await?),
            false => None,
        };
        if let Some((old, new)) = draft.as_ref().and_then(|draft| renamed_since(&original, &draft.stored().graph)) {
            return Err(Failure::new(format!(
                "not retried: \"{old}\" ran in execution {id} and is now called \"{new}\", and n8n finds a run's data by name; rename it back for the retry, or start a new execution"
            )));
        }
        let earlier = retries(&context, meta).await.unwrap_or_default();

        context.progress.say(format!("Retrying execution {id}"));
        let answer = context.client().post(&["executions", &id, "retry"], json!({"loadWorkflow": use_draft})).await;
        let new_id = match answer.and_then(|body| ExecutionMeta::answered(&body)) {
            Ok(retry) => retry.id,
            Err(error) if error.is_unsupported() => {
                return Err(Failure::new("this n8n's API cannot retry executions"));
            }
            // n8n answers only when the run has ended, so it may well be running.
            Err(error) if error.may_have_been_taken() => {
                let started = retries(&context, meta)
                    .await
                    .unwrap_or_default()
                    .into_iter()
                    .filter(|retry| !earlier.contains(retry));
                let ids = Some(started.collect::<Vec<_>>().join(", ")).filter(|ids| !ids.is_empty());
                let state = ids.map_or_else(
                    || "no new retry of it is listed".into(),
                    |ids| format!("a retry of it did start, as execution {ids}: read that instead of retrying again"),
                );
                return Err(Failure::from(error)
                    .and(state)
                    .suggesting(Call::new("list_executions").with("workflowId", meta.workflow_id.as_str())));
            }
            Err(error) => return Err(error.into()),
        };
        let retry = context
            .loader
            .execution(&new_id, &context.progress)
            .await
            .map_err(|failure| failure.and(format!("the retry did run, as execution {new_id}")))?;
        let ran = match &draft {
            Some(draft) => Ran {
                version: if draft.live_version().is_some() {
                    "the draft, which is not live"
                } else {
                    "the saved workflow"
                }
                .into(),
                version_id: draft.stored().version_id.clone(),
                edited_but_not_reached: unreached_edits(&original, &retry),
                ..Ran::default()
            },
            None => Ran {
                version: format!("the workflow as it was in execution {id}"),
                version_id: original.version_id().map(String::from),
                ..Ran::default()
            },
        };
        summary_of_run(&context, retry, ran).await
    }
}

/// The ids of the latest retries of an execution.
async fn retries(context: &Context, of: &ExecutionMeta) -> Result<Vec<String>, Error> {
    let filter = ExecutionFilter { workflow_id: Some(of.workflow_id.clone()), ..ExecutionFilter::default() };
    let (rows, _) = context.client().executions(filter, None).await?.take(90).await?;
    Ok(rows
        .into_iter()
        .map(|(row, _)| row)
        .filter(|row| row.retry_of.as_ref() == Some(&of.id) && id_order(&row.id) > id_order(&of.id))
        .map(|row| row.id)
        .collect())
}
