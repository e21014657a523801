//! `run_workflow`

use crate::tools::ran::{Ran, summary_of_run};
use crate::tools::rehearsed::respond_to_rehearsal;
use n8n_ops::rehearsals::{LiveRequest, run_live};
use n8n_ops::runs::{RanVersion, WebhookOutcome, run};
use serde_json::json;
use workflow_edit::Object;

use crate::tools::prelude::*;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct RunWorkflow {
    id: String,
    /// The JSON body, or the query of a GET
    input: Option<Object>,
    /// Which Webhook node, if several
    node_name: Option<String>,
    /// Instead, rehearse the draft with only these nodes acting for real
    live: Option<Vec<String>>,
    /// With live: the run to take the rest from
    execution_id: Option<String>,
    /// With live: items per node, default 1, the failing one first
    limit: Option<usize>,
    repeat_items: Option<bool>,
}

impl Tool for RunWorkflow {
    const NAME: &'static str = "run_workflow";
    const DESCRIPTION: &'static str =
        "Calls a published workflow's webhook, with real effects, waits, and summarises that execution.";
    const TOOLSET: Toolset = Toolset::Workflows;
    const ACCESS: Access = Access::Run;

    async fn run(self, context: Context) -> Result<Response, ToolError> {
        if let Some(nodes) = self.live.filter(|nodes| !nodes.is_empty()) {
            let request = LiveRequest {
                input: self.input.filter(|input| !input.is_empty()),
                workflow: self.id,
                execution: self.execution_id,
                nodes,
                limit: self.limit.filter(|limit| *limit > 0).unwrap_or(1),
                repeat_items: self.repeat_items == Some(true),
            };
            return respond_to_rehearsal(&context, run_live(&context.instance, request).await?, false).await;
        }
        // Without live, the whole workflow would run, which is more than such a caller asks for.
        if self.execution_id.is_some() || self.limit.is_some_and(|limit| limit > 0) {
            return Err(ToolError::new(
                "nothing ran: executionId and limit need live, the names of the nodes that may act",
            ));
        }
        match run(&context.instance, &self.id, self.node_name.as_deref(), self.input.unwrap_or_default()).await? {
            WebhookOutcome::Found { execution, version, version_id, webhook_status } => {
                let version = match version {
                    RanVersion::Published => "the published version",
                    RanVersion::PublishedBesideDraft => "the published version, not the draft",
                    RanVersion::Other => "another version than the one published; n8n may not have switched yet",
                };
                let ran = Ran { version: version.into(), version_id, webhook_status, ..Ran::default() };
                summary_of_run(&context, execution, ran).await
            }
            WebhookOutcome::NotFound { webhook_status, response, is_unsaved } => {
                let why = if is_unsaved {
                    "as the workflow does not save its successes"
                } else {
                    "so it is not known whether the workflow ran; n8n may be set not to save it"
                };
                let message =
                    format!("The webhook answered {webhook_status}, and no execution of this call was found, {why}");
                context.reply(message, json!({"webhookStatus": webhook_status, "response": response}))
            }
        }
    }
}
