//! Running a draft on recorded data, in a temporary copy that sends nothing. The crate `rehearsal` builds the copies and
//! reads their runs; this module gets them on and off the instance.

mod baselines;
mod copy;
mod evaluate;
mod life;
mod live;
mod passes;
mod recordings;
mod stage;
mod waiting;

use std::sync::Arc;

use exec_format::{Case, Depth, Execution, plural};
use json_view::pattern;
use n8n_api::client::ExecutionFilter;
use rehearsal::Outcome;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use workflow_edit::{Definition, Document, Object, Operation, Problem, Severity};

pub use self::evaluate::evaluate;
pub use self::live::{LiveRequest, run_live};
use self::passes::Production;
use self::stage::Stage;
use crate::executions::{ExecutionCache, investigate};
use crate::saves::{EditRequest, edited, replaced};
use crate::{Instance, OpsError};

/// The most executions that one call rehearses.
pub const MOST_RECENT: usize = 50;
/// How much memory the rehearsals take that can still be opened.
const KEPT_BYTES: u64 = 64 << 20;

/// What the calls of one process share about rehearsals.
pub(crate) struct Rehearsals {
    /// The life of each copy, from its creation to its removal.
    copies: TaskTracker,
    shutdown: CancellationToken,
    /// Held during each write of a copy.
    writing: tokio::sync::Mutex<()>,
    kept: ExecutionCache,
}

/// What to rehearse.
#[derive(Debug, Default)]
pub struct RehearsalRequest {
    /// The workflow's id, name or URL.
    pub workflow: String,
    /// By default the latest failure, else the latest run.
    pub execution: Option<String>,
    /// What the trigger gets, in place of a recorded run's items.
    pub input: Option<Object>,
    /// Edits that are not saved.
    pub operations: Vec<Operation>,
    /// A whole workflow that takes the place of the saved draft.
    pub file: Option<Definition>,
    /// For a node's name, the items that it answers where nothing is recorded.
    pub mocks: Object,
    /// How many of the latest executions to rehearse.
    pub recent: Option<usize>,
}

/// What came of a rehearsal.
pub struct Rehearsed {
    /// One for each execution, the newest first.
    pub outcomes: Vec<Outcome>,
    /// If there is just one, its rehearsed run with all that a diagnosis needs.
    pub case: Option<Case>,
    /// What else the caller should know, such as a copy that could not be removed.
    pub notes: Vec<String>,
}

impl Default for Rehearsals {
    fn default() -> Self {
        Self {
            copies: TaskTracker::new(),
            shutdown: CancellationToken::new(),
            writing: tokio::sync::Mutex::default(),
            kept: ExecutionCache::new(KEPT_BYTES),
        }
    }
}

impl Rehearsals {
    /// The rehearsed run with that id.
    pub(crate) fn kept(&self, id: &str) -> Result<Arc<Execution>, OpsError> {
        self.kept.get(id).ok_or_else(|| {
            OpsError::new(format!(
                "rehearsal {id} is not here: one is kept only for a while, by the process that ran it; call rehearse_workflow again"
            ))
        })
    }
}

pub(crate) fn is_rehearsal_id(text: &str) -> bool {
    pattern!("^r[0-9a-f]{8}$").is_match(text)
}

fn new_id() -> String {
    format!("r{:.8}", uuid::Uuid::new_v4().simple().to_string())
}

impl Instance {
    /// Ends every rehearsal, and waits until its copies are removed. The program should not end before.
    pub async fn finish_rehearsals(&self) {
        self.rehearsals.shutdown.cancel();
        self.rehearsals.copies.close();
        self.rehearsals.copies.wait().await;
    }

    /// The same for a task that outlasts its call, and so must not hold that call's turn with large executions.
    fn detached(&self) -> Self {
        self.for_call(crate::Progress::default())
    }

    /// `filter` without the executions of copies. A key that may not list workflows cannot tell which those are.
    pub(crate) async fn without_copies(&self, filter: ExecutionFilter) -> ExecutionFilter {
        if filter.workflow_id.is_some() {
            return filter;
        }
        let copies = self.client().rehearsal_copies().await.unwrap_or_default();
        ExecutionFilter { without_workflows: copies.into_iter().map(|(id, _)| id).collect(), ..filter }
    }
}

/// Rehearses the draft of a workflow. No copy is left when this returns, unless a note or the error says so.
pub async fn rehearse(instance: &Instance, mut request: RehearsalRequest) -> Result<Rehearsed, OpsError> {
    if request.recent.is_some_and(|count| count > MOST_RECENT) {
        return Err(format!("recent may be at most {MOST_RECENT}").into());
    }
    if request.recent.is_some() && request.input.is_some() {
        return Err(OpsError::new("recent replays recorded runs, so it takes no input; give one of the two"));
    }
    let saved = instance.workflow(&request.workflow).await?;
    let draft = draft_of(instance, &saved, std::mem::take(&mut request.operations), request.file.take()).await?;
    let chosen = recordings::choose(instance, saved.stored(), &request).await?;
    if chosen.is_empty() && request.recent.is_some() {
        return Err(
            format!("{} has no finished execution; leave out recent, and give input", saved.stored().name).into()
        );
    }
    let production = Production::new(saved.stored(), &draft, chosen, (request.input.as_ref(), &request.mocks), false)?;
    let stage = Stage::new(instance).await?;
    let (outcomes, notes) = stage.run(production.rehearse(&stage)).await?;
    finished(instance, outcomes, notes).await
}

/// Keeps the rehearsed runs, so that they can be opened.
async fn finished(instance: &Instance, outcomes: Vec<Outcome>, notes: Vec<String>) -> Result<Rehearsed, OpsError> {
    // The first of each kind is the one that a reply names, so it is the last to be dropped.
    outcomes
        .iter()
        .rev()
        .filter_map(Outcome::execution)
        .for_each(|run| instance.rehearsals.kept.keep(&run.meta().id, run));
    let case = match &outcomes[..] {
        [only] if let Some(run) = only.execution() => Some(investigate(instance, run.clone(), Depth::Cause).await?),
        _ => None,
    };
    Ok(Rehearsed { outcomes, case, notes })
}

/// The saved workflow, or `file` in its place, after `operations`. It is refused for the errors that a save would be.
async fn draft_of(
    instance: &Instance,
    saved: &Document,
    operations: Vec<Operation>,
    file: Option<Definition>,
) -> Result<Document, OpsError> {
    if operations.is_empty() && file.is_none() {
        return Ok(saved.clone());
    }
    let mut definition = match file {
        Some(file) => replaced(saved, file, &mut Vec::new())?,
        None => edited(instance, saved, EditRequest { operations, ..EditRequest::default() }).await?,
    };
    definition.complete(Some(&saved.as_stored()?))?;
    let draft = Document::of(&definition, saved.redactor())?;
    let problems = draft.problems_since(Some(saved)).into_iter().filter(|problem| problem.severity == Severity::Error);
    let errors: Vec<String> = problems.map(|problem| Problem::to_string(&problem)).collect();
    if !errors.is_empty() {
        let listed = errors.get(..5).unwrap_or(&errors).join("; ");
        return Err(format!(
            "nothing was rehearsed, as the edit brings in {}: {listed}",
            plural(errors.len(), "error")
        )
        .into());
    }
    Ok(draft)
}
