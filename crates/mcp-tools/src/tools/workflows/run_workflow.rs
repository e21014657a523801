//! `run_workflow`

use std::sync::PoisonError;
use std::time::Duration;

use json_view::clip;
use n8n_api::ExecutionMeta;
use n8n_api::client::WebhookAnswer;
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
        let call = webhook_call(&workflow.id, live, self.node_name.as_deref(), self.input.unwrap_or_default())?;
        let published = *context.writes.last_publish.lock().unwrap_or_else(PoisonError::into_inner);
        sleep_until(published.map_or_else(Instant::now, |time| time + PUBLISH_DELAY)).await;
        let (latest, _) =
            context.client().page(&["executions"], &vec![("limit", "1".into())], ExecutionMeta::read).await?;

        context.progress.say(format!("Running {}", workflow.name));
        let answer = call_when_registered(&context, live, &call).await?;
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
                        webhook_status: answer.ok().map(|answer| answer.status),
                        ..Ran::default()
                    },
                )
                .await
            }
            (None, Ok(answer)) if answer.is_from_elsewhere() => Err(Failure::new(format!(
                "nothing ran: n8n serves no webhooks at {}, where it answered {} with a page of its own; set N8N_WEBHOOK_URL to the base of the production URL that a Webhook node shows",
                answer.base, answer.status
            ))),
            (None, Ok(WebhookAnswer { status, body, .. })) => {
                let settings = workflow.root().get("settings");
                let is_unsaved = settings.field_text("saveDataSuccessExecution") == "none";
                let found = format!("The webhook answered {status}, and no execution of this call was found");
                // A workflow may answer 404 on purpose, and then have succeeded.
                let may_be_own_answer =
                    is_unsaved && status < 500 && live.stored().enabled_nodes().any(|node| node.sets_webhook_status());
                if !(200..300).contains(&status) && !may_be_own_answer {
                    return Err(Failure::new(format!("{found}: {}", said(&body))));
                }
                let why = if is_unsaved {
                    "as the workflow does not save its successes"
                } else {
                    "so it is not known whether the workflow ran; n8n may be set not to save it"
                };
                context.reply(format!("{found}, {why}"), json!({"webhookStatus": status, "response": said(&body)}))
            }
            (None, Err(error)) => Err(Failure::from(error).and("no execution of this call was found")),
        }
    }
}
