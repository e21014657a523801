//! `run_workflow`

use std::sync::PoisonError;
use std::time::Duration;

use json_view::clip;
use n8n_api::ExecutionMeta;
use serde_json::json;
use tokio::time::{Instant, sleep_until};
use workflow_edit::Object;

use crate::tools::prelude::*;
use crate::writing::{OwnRun, Ran, call_when_registered, summary_of_run, webhook_call};

/// n8n 2.x serves the old version for a moment after a publish.
const PUBLISH_DELAY: Duration = Duration::from_millis(1500);

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct RunWorkflow {
    id: String,
    /// The JSON body, or the query of a GET
    input: Option<Object>,
    /// Which Webhook node, if several
    node_name: Option<String>,
}

impl Tool for RunWorkflow {
    const NAME: &'static str = "run_workflow";
    const DESCRIPTION: &'static str =
        "Calls a published workflow's webhook, with real effects, waits, and summarises that execution.";
    const TOOLSET: Toolset = Toolset::Workflows;
    const ACCESS: Access = Access::Run;

    async fn run(self, context: Context) -> Result<Response, Failure> {
        let current = context.document(context.workflow(&self.id).await?);
        let (workflow, draft_differs) = (current.stored(), current.live_version());
        if !workflow.active {
            return Err(Failure::new(format!(
                "{} is not published, and n8n's API can start a workflow only through a published webhook",
                workflow.name
            )));
        }
        let live = draft_differs.as_ref().unwrap_or(&current);
        let call = webhook_call(live, self.node_name.as_deref(), self.input.unwrap_or_default())?;
        let published = *context.writes.last_publish.lock().unwrap_or_else(PoisonError::into_inner);
        sleep_until(published.map_or_else(Instant::now, |time| time + PUBLISH_DELAY)).await;
        let (latest, _) =
            context.client().page(&["executions"], &vec![("limit", "1".into())], ExecutionMeta::read).await?;

        context.progress.say(format!("Running {}", workflow.name));
        let answer = call_when_registered(&context, &call).await?;
        let mut search = OwnRun {
            context: &context,
            workflow_id: &workflow.id,
            marker: &call.header.1,
            after: latest.first().map_or("0", |row| &row.id),
            others: Default::default(),
        };
        let found = search
            .until_ended()
            .await
            .map_err(|failure| failure.and("the webhook was called, so do not simply call it again"))?;
        let said = |body: &str| clip(&current.redactor().text(body), 300).into_owned();
        match (found, answer) {
            (Some(execution), Ok((404, _))) => {
                let id = execution.meta().id.as_str();
                Err(Failure::new(format!("the workflow ran as execution {id}, and answered 404"))
                    .suggesting(Call::new("get_execution").with("id", id)))
            }
            (Some(execution), answer) => {
                let version_id =
                    execution.version_id().map(String::from).or_else(|| workflow.active_version_id.clone());
                let version = match (version_id == workflow.active_version_id, &draft_differs) {
                    (false, _) => "another version than the one published; n8n may not have switched yet",
                    (true, Some(_)) => "the published version, not the draft",
                    (true, None) => "the published version",
                };
                summary_of_run(
                    &context,
                    execution,
                    Ran {
                        version: version.into(),
                        version_id,
                        webhook_status: answer.ok().map(|(status, _)| status),
                        ..Ran::default()
                    },
                )
                .await
            }
            (None, Ok((status @ 200..300, body))) => {
                let message = format!(
                    "The webhook answered {status}, but no execution of this call was found; the workflow may be set not to save it"
                );
                context.reply(message, json!({"webhookStatus": status, "response": said(&body)}))
            }
            (None, Ok((status, body))) => Err(Failure::new(format!(
                "the webhook answered {status}, and no execution of this call was found: {}",
                said(&body)
            ))),
            (None, Err(error)) => Err(Failure::from(error).and("no execution of this call was found")),
        }
    }
}
