//! Retrying a failed execution, so that nothing acts twice unless the caller asked for that.

mod family;
mod guard;
mod live;
mod record;
mod repeats;
mod rows;

use std::sync::Arc;

use exec_format::Execution;
use exec_format::retry::{DraftObstacle, RestartPoint, draft_obstacle, unreached_edits};
use json_view::{Call, clip};
use n8n_api::ExecutionMeta;
use workflow_edit::Document;

use self::family::Family;
pub(crate) use self::live::LiveGuard;
use self::record::{Attempt, Record};
use crate::Instance;
use crate::OpsError;
use crate::blocking;

/// What the record on disk cannot do.
pub const OTHER_MACHINES: &str = "only this machine remembers such a retry, so one from another machine cannot be seen";

/// What the caller asks for.
#[derive(Debug, Clone, Default)]
pub struct RetryRequest {
    /// The failed execution's id or URL.
    pub execution: String,
    /// Whether to run the workflow as it is saved now, and not as it was then.
    pub use_draft: bool,
    /// Whether a node may act again on what it has done.
    pub repeat_items: bool,
}

/// A retry that has run.
pub struct Retry {
    /// The new execution.
    pub execution: Arc<Execution>,
    /// Whether n8n has kept it.
    pub is_saved: bool,
    /// Which workflow it ran.
    pub version: RetriedVersion,
    /// That version's id, where it is known.
    pub version_id: Option<String>,
    /// The edited nodes that it did not get to.
    pub edited_but_not_reached: Vec<String>,
}

/// Which workflow a retry ran.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum RetriedVersion {
    /// The one that this execution ran.
    AsIn(String),
    /// The one saved last, while production runs another.
    Draft,
    /// The one saved last.
    Saved,
}

/// Retries an execution, unless that would repeat something or prove nothing.
pub async fn retry(instance: &Instance, request: &RetryRequest) -> Result<Retry, OpsError> {
    let id = &instance.execution_id(&request.execution)?;
    let failed = instance.loader.execution(id, &instance.progress).await?;
    if !failed.meta().has_failed() {
        return Err(OpsError::new(format!(
            "execution {id} has the status {}, and only a failed one can be retried; run_workflow starts a new one",
            failed.meta().status
        )));
    }
    let record = Record::open(instance.options.state_directory.as_deref())?;
    let mut family = Family::new(instance, &record);
    // From here to n8n's answer, no other call of any process on this machine retries anything in this family.
    let _lock = record.lock(family.founder(&failed).await?.meta(), id)?;

    let draft = if request.use_draft { Some(instance.read_again(&failed.meta().workflow_id).await?) } else { None };
    if let Some(draft) = &draft {
        refuse_untried_draft(instance, &family, &failed, draft).await?;
    }
    if !request.repeat_items {
        instance.progress.say("Checking what a retry would repeat".into());
        let graph = draft.as_ref().map_or(failed.graph(), |draft| &draft.stored().graph);
        let point = RestartPoint::of(&failed, graph);
        let repeats = guard::repeats(&mut family, &failed, point).await;
        let repeats = repeats.map_err(|error| error.and("not retried, as it is not known what that would repeat"))?;
        if let Some(refusal) = repeats.refusal("not retried", id) {
            return Err(refusal.suggesting(rehearsal_of(failed.meta())));
        }
    }

    instance.progress.say(format!("Retrying execution {id}"));
    let answered = send(instance, &record, failed.meta(), request.use_draft).await?;
    let mut retry = as_stored(instance, answered, &failed).await?;
    if let Some(draft) = &draft {
        retry.version = if draft.has_waiting_draft() { RetriedVersion::Draft } else { RetriedVersion::Saved };
        retry.version_id.clone_from(&draft.stored().version_id);
        retry.edited_but_not_reached = unreached_edits(&failed, &retry.execution);
    }
    Ok(retry)
}

async fn refuse_untried_draft(
    instance: &Instance,
    family: &Family<'_>,
    failed: &Arc<Execution>,
    draft: &Document,
) -> Result<(), OpsError> {
    let version = stored_version(instance, family, failed).await?;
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
            "a retry starts at \"{start}\" with the recorded input, so it would have real effects and not try the edit to {}; rehearse_workflow tries it with nothing sent",
            clip(&edited.join(", "), 200)
        ),
    };
    Err(OpsError::new(format!("not retried: {why}")).suggesting(rehearsal_of(failed.meta())))
}

/// The call that tries the draft on `failed` from its start, and sends nothing.
fn rehearsal_of(failed: &ExecutionMeta) -> Call {
    Call::new("rehearse_workflow").with("id", failed.workflow_id.as_str()).with("executionId", failed.id.as_str())
}

/// The stored version that `failed` ran. A retry names none, but may have run the same as the first execution.
async fn stored_version(
    instance: &Instance,
    family: &Family<'_>,
    failed: &Arc<Execution>,
) -> Result<Option<Document>, OpsError> {
    let first = family.first_attempt(failed).await?;
    let Some(version_id) = first.version_id().filter(|_| first.ran_same_workflow(failed)) else { return Ok(None) };
    match instance.client().workflow_version(&failed.meta().workflow_id, version_id).await {
        Err(error) if error.is_transient() => Err(error.into()),
        found => Ok(found.ok().map(|version| instance.document(version))),
    }
}

/// Asks n8n for the retry, once, and gives its answer. The attempt is on disk before the request leaves.
async fn send(
    instance: &Instance,
    record: &Record,
    failed: &ExecutionMeta,
    use_draft: bool,
) -> Result<n8n_api::Execution, OpsError> {
    record.add(failed, &Attempt::Sent)?;
    let answer = instance.client().retry_execution(&failed.id, use_draft).await;
    // If the outcome cannot be written, the attempt stays one that may have run, which errs on the safe side.
    match answer {
        Ok(retry) => {
            drop(record.add(failed, &Attempt::Ran { id: retry.meta.id.clone(), status: retry.meta.status.clone() }));
            Ok(retry)
        }
        // n8n answers only when the run has ended, so it may well be running.
        Err(error) if error.may_have_been_taken() => Err(OpsError::from(error)
            .and("the retry may have started all the same, so look for it instead of retrying again")
            .suggesting(Call::new("list_executions").with("workflowId", failed.workflow_id.as_str()))),
        Err(error) => {
            drop(record.add(failed, &Attempt::Refused));
            Err(if error.is_unsupported() {
                OpsError::new("this n8n's API cannot retry executions")
            } else {
                error.into()
            })
        }
    }
}

/// The retry of `failed` as n8n stored it. Where such runs are not saved, its answer is all there is.
async fn as_stored(instance: &Instance, answered: n8n_api::Execution, failed: &Execution) -> Result<Retry, OpsError> {
    let retry = |execution, is_saved| Retry {
        execution,
        is_saved,
        version: RetriedVersion::AsIn(failed.meta().id.clone()),
        version_id: failed.version_id().map(String::from),
        edited_but_not_reached: Vec::new(),
    };
    let is_saved = match instance.loader.find(&answered.meta.id).await {
        Ok(Some(stored)) if stored.meta().status == answered.meta.status => return Ok(retry(stored, true)),
        Ok(_) => false,
        Err(_) => true,
    };
    let redaction = instance.redaction();
    let mut execution = blocking(move || Execution::new(answered, redaction)).await?;
    execution.hide_also(failed.redactor());
    Ok(retry(Arc::new(execution), is_saved))
}
