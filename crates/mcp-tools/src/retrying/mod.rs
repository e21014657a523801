//! Retrying a failed execution, so that nothing acts twice unless the caller asked for that.

mod family;
mod guard;
mod record;
mod repeats;
mod rows;

use std::sync::Arc;

use exec_format::Execution;
use exec_format::retry::{DraftObstacle, RestartPoint, draft_obstacle, unreached_edits};
use json_view::{Call, clip};
use n8n_api::ExecutionMeta;
use n8n_api::client::Error;
use serde_json::json;
use workflow_edit::Document;

use self::family::Family;
use self::record::{Attempt, Record};
use crate::Failure;
use crate::context::{Context, blocking};
use crate::writing::Ran;

/// What the record on disk cannot do.
const OTHER_MACHINES: &str = "only this machine remembers such a retry, so one from another machine cannot be seen";

/// What the caller asked for.
pub(crate) struct RetryRequest {
    pub(crate) id: String,
    pub(crate) use_draft: bool,
    pub(crate) repeat_items: bool,
}

/// Retries an execution, and gives the new one with what it ran.
pub(crate) async fn retry(context: &Context, request: &RetryRequest) -> Result<(Arc<Execution>, Ran), Failure> {
    let id = &request.id;
    let failed = context.loader.execution(id, &context.progress).await?;
    if !failed.meta().has_failed() {
        return Err(Failure::new(format!(
            "execution {id} has the status {}, and only a failed one can be retried; run_workflow starts a new one",
            failed.meta().status
        )));
    }
    let record = Record::open(context.options.state_directory.as_deref())?;
    let mut family = Family::new(context, &record);
    // From here to n8n's answer, no other call of any process on this machine retries anything in this family.
    let _lock = record.lock(family.founder(&failed).await?.meta(), id)?;

    let draft = if request.use_draft { Some(context.read_again(&failed.meta().workflow_id).await?) } else { None };
    if let Some(draft) = &draft {
        refuse_untried_draft(context, &family, &failed, draft).await?;
    }
    if !request.repeat_items {
        context.progress.say("Checking what a retry would repeat".into());
        let graph = draft.as_ref().map_or(failed.graph(), |draft| &draft.stored().graph);
        let point = RestartPoint::of(&failed, graph);
        let repeats = guard::repeats(&mut family, &failed, point).await;
        let repeats =
            repeats.map_err(|failure| failure.and("not retried, as it is not known what that would repeat"))?;
        if let Some(refusal) = repeats.refusal(id) {
            return Err(refusal);
        }
    }

    context.progress.say(format!("Retrying execution {id}"));
    let answered = send(context, &record, failed.meta(), request.use_draft).await?;
    let (retry, is_saved) = as_stored(context, answered, &failed).await?;
    let mut ran = match &draft {
        Some(draft) => Ran {
            version: if draft.live_version().is_some() { "the draft, which is not live" } else { "the saved workflow" }
                .into(),
            version_id: draft.stored().version_id.clone(),
            edited_but_not_reached: unreached_edits(&failed, &retry),
            ..Ran::default()
        },
        None => Ran {
            version: format!("the workflow as it was in execution {id}"),
            version_id: failed.version_id().map(String::from),
            ..Ran::default()
        },
    };
    ran.not_saved = (!is_saved).then(|| format!("n8n did not keep it; {OTHER_MACHINES}"));
    Ok((retry, ran))
}

async fn refuse_untried_draft(
    context: &Context,
    family: &Family<'_>,
    failed: &Arc<Execution>,
    draft: &Document,
) -> Result<(), Failure> {
    let version = stored_version(context, family, failed).await?;
    let id = &failed.meta().id;
    let why = match draft_obstacle(failed, version.as_ref().map(Document::stored), draft.stored()) {
        None => return Ok(()),
        Some(DraftObstacle::Renamed { from, to }) => format!(
            "\"{from}\" of execution {id} is now called \"{to}\", and n8n finds a run's data by name; rename it back for the retry, or start a new execution"
        ),
        Some(DraftObstacle::Deleted(name)) => format!(
            "a retry starts at \"{name}\", which the draft no longer has; put it back disabled, or start a new execution"
        ),
        Some(DraftObstacle::NoEditAhead { start, edited }) if edited.is_empty() => format!(
            "a retry starts at \"{start}\", and the draft has no edit there or after it; to run it again as it was, leave out useDraft"
        ),
        Some(DraftObstacle::NoEditAhead { start, edited }) => format!(
            "a retry starts at \"{start}\" with the recorded input, so it would have real effects and not try the edit to {}; that takes a new execution",
            clip(&edited.join(", "), 200)
        ),
    };
    Err(Failure::new(format!("not retried: {why}")))
}

/// The stored version that `failed` ran. A retry names none, but may have run the same as the first execution.
async fn stored_version(
    context: &Context,
    family: &Family<'_>,
    failed: &Arc<Execution>,
) -> Result<Option<Document>, Failure> {
    let first = family.first_attempt(failed).await?;
    let Some(version_id) = first.version_id().filter(|_| first.ran_same_workflow(failed)) else { return Ok(None) };
    match context.client().workflow_version(&failed.meta().workflow_id, version_id).await {
        Err(error) if error.is_transient() => Err(error.into()),
        found => Ok(found.ok().map(|version| context.document(version))),
    }
}

/// Asks n8n for the retry, once, and gives its answer. The attempt is on disk before the request leaves.
async fn send(
    context: &Context,
    record: &Record,
    failed: &ExecutionMeta,
    use_draft: bool,
) -> Result<n8n_api::Execution, Failure> {
    record.add(failed, &Attempt::Sent)?;
    let answer = context.client().post(&["executions", &failed.id, "retry"], json!({"loadWorkflow": use_draft})).await;
    let answer = match answer {
        Ok(body) => blocking(move || n8n_api::Execution::read(body))
            .await?
            .map_err(|error| Error::Unreadable(error.to_string())),
        Err(error) => Err(error),
    };
    // If the outcome cannot be written, the attempt stays one that may have run, which errs on the safe side.
    match answer {
        Ok(retry) => {
            drop(record.add(failed, &Attempt::Ran { id: retry.meta.id.clone(), status: retry.meta.status.clone() }));
            Ok(retry)
        }
        // n8n answers only when the run has ended, so it may well be running.
        Err(error) if error.may_have_been_taken() => Err(Failure::from(error)
            .and("the retry may have started all the same, so look for it instead of retrying again")
            .suggesting(Call::new("list_executions").with("workflowId", failed.workflow_id.as_str()))),
        Err(error) => {
            drop(record.add(failed, &Attempt::Refused));
            Err(if error.is_unsupported() {
                Failure::new("this n8n's API cannot retry executions")
            } else {
                error.into()
            })
        }
    }
}

/// The retry as n8n stored it, and whether it did. Where such runs are not saved, its answer is all there is.
async fn as_stored(
    context: &Context,
    answered: n8n_api::Execution,
    failed: &Execution,
) -> Result<(Arc<Execution>, bool), Failure> {
    let id = answered.meta.id.clone();
    let is_saved = match context.loader.find(&id).await {
        Ok(Some(stored)) if stored.meta().status == answered.meta.status => return Ok((stored, true)),
        Ok(_) => false,
        Err(_) => true,
    };
    let redaction = context.options.redaction;
    let mut retry = blocking(move || Execution::new(answered, redaction)).await?;
    retry.hide_also(failed.redactor());
    Ok((Arc::new(retry), is_saved))
}
