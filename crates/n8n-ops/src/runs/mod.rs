//! Starting a published workflow through its webhook, which is the only way that n8n's API has.

mod own_run;
mod webhook;

use std::sync::Arc;
use std::time::Duration;

use exec_format::Execution;
use json_view::clip;
use n8n_api::client::WebhookAnswer;
use workflow_edit::{Document, Object};

use self::own_run::OwnRun;
use self::webhook::{call_when_registered, webhook_call};
use crate::{Instance, OpsError};

/// n8n 2.x serves the old version for a moment after a publish.
const PUBLISH_DELAY: Duration = Duration::from_millis(1500);

/// What came of calling a webhook.
pub enum WebhookOutcome {
    /// The execution that the call started.
    Found {
        /// That execution, once it has ended or has run for two minutes.
        execution: Arc<Execution>,
        /// Which version it ran.
        version: RanVersion,
        /// That version's id.
        version_id: Option<String>,
        /// The status of the webhook's answer, if one came.
        webhook_status: Option<u16>,
    },
    /// The webhook answered as if the workflow ran, and n8n has no execution of it.
    NotFound {
        /// The status of that answer.
        webhook_status: u16,
        /// The start of its body, with secrets hidden.
        response: String,
        /// Whether the workflow is set not to save its successes.
        is_unsaved: bool,
    },
}

/// Which version of a workflow ran.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RanVersion {
    /// The published one, which is also the one saved last.
    Published,
    /// The published one, while a draft waits.
    PublishedBesideDraft,
    /// Another, as n8n had not switched yet.
    Other,
}

/// Calls the only Webhook node of the workflow that `reference` names, or the one called `node_name`, and waits.
pub async fn run(
    instance: &Instance,
    reference: &str,
    node_name: Option<&str>,
    input: Object,
) -> Result<WebhookOutcome, OpsError> {
    let current = instance.workflow(reference).await?;
    let workflow = current.stored();
    if !workflow.active {
        return Err(OpsError::new(format!(
            "{} is not published, and n8n's API can start a workflow only through a published webhook",
            workflow.name
        )));
    }
    let live = &current.running_version();
    let call = webhook_call(&workflow.id, live, node_name, input)?;
    if let Some(published) = instance.writes.last_publish() {
        tokio::time::sleep_until(published + PUBLISH_DELAY).await;
    }
    let mut own_run = OwnRun::before_call(instance, &workflow.id, &call.header.1).await?;

    instance.progress.say(format!("Running {}", workflow.name));
    let answer = call_when_registered(instance, live, &call).await?;
    let found = own_run.until_ended().await;
    let Some(execution) = found.map_err(|error| error.and("the webhook was called, so do not simply call it again"))?
    else {
        let answer = answer.map_err(|error| OpsError::from(error).and("no execution of this call was found"))?;
        return without_execution(&current, live, answer);
    };
    let version_id = execution.version_id().map(String::from).or_else(|| workflow.active_version_id.clone());
    let version = if version_id != workflow.active_version_id {
        RanVersion::Other
    } else if current.has_waiting_draft() {
        RanVersion::PublishedBesideDraft
    } else {
        RanVersion::Published
    };
    Ok(WebhookOutcome::Found {
        execution,
        version,
        version_id,
        webhook_status: answer.ok().map(|answer| answer.status),
    })
}

/// What the webhook's `answer` says, where it is all that there is.
fn without_execution(current: &Document, live: &Document, answer: WebhookAnswer) -> Result<WebhookOutcome, OpsError> {
    let status = answer.status;
    if answer.is_from_elsewhere() {
        return Err(OpsError::new(format!(
            "nothing ran: n8n serves no webhooks at {}, where it answered {status} with a page of its own; set N8N_WEBHOOK_URL to the base of the production URL that a Webhook node shows",
            answer.base
        )));
    }
    let response = clip(&current.redactor().text(&answer.body), 300).into_owned();
    let is_unsaved = current.stored().root().get("settings").field_text("saveDataSuccessExecution") == "none";
    // A workflow may answer 404 on purpose, and then have succeeded.
    let may_be_own_answer =
        is_unsaved && status < 500 && live.stored().enabled_nodes().any(|node| node.sets_webhook_status());
    if !(200..300).contains(&status) && !may_be_own_answer {
        return Err(
            format!("The webhook answered {status}, and no execution of this call was found: {response}").into()
        );
    }
    Ok(WebhookOutcome::NotFound { webhook_status: status, response, is_unsaved })
}
