//! The one place that fetches executions, for the tools and for `explain`.
//!
//! Replies must never be stale, yet a follow-up call should not download again. So finished executions are held in
//! memory, and each use first asks n8n for the execution's metadata, which is quick at any size.

use std::sync::{Arc, Once};

use exec_format::{Answer, Case, Depth, Execution, Need, Redaction};
use futures::FutureExt;
use futures::future::{BoxFuture, join_all};
use json_view::{Call, Redactor};
use moka::future::Cache;
use n8n_api::client::{Client, Download, Error, ExecutionFilter};
use n8n_api::{ExecutionMeta, id_order};

use crate::context::blocking;
use crate::held::Held;
use crate::turns::{SMALL, Turns};
use crate::{Failure, Options, Progress};

/// How many callers above an execution are read for their secrets.
const CALLERS: usize = 4;
const REMEMBERED_CALLERS: u64 = 1000;
/// How many failures of a sub-workflow are considered as the child of one call.
const CANDIDATES: usize = 250;
/// A scan leaves a larger execution to a call of its own.
const LARGEST_LISTED: u64 = 96 << 20;
const TOO_LARGE_OUT_OF_TURN: Error = Error::TooLarge { megabytes: SMALL >> 20 };

/// How much one download may bring in.
#[derive(Clone, Copy)]
struct Limits {
    max_bytes: u64,
    /// Whether the call may work on large executions now.
    has_turn: bool,
    /// How many more callers are read for their secrets.
    callers: usize,
}

/// Fetches executions and what their diagnosis needs. Clones share their memory.
#[derive(Clone)]
pub struct Loader {
    client: Client,
    redaction: Redaction,
    turns: Turns,
    held: Arc<Held>,
    /// A secret stays one, so these need no check.
    secrets_of_callers: Cache<String, Redactor>,
}

impl Loader {
    /// A loader for `client`'s instance.
    pub fn new(client: Client, options: &Options) -> Self {
        let held = Arc::new(Held::new(options.cache_bytes));
        Self {
            client,
            redaction: options.redaction,
            turns: Turns::new(),
            held,
            secrets_of_callers: Cache::new(REMEMBERED_CALLERS),
        }
    }

    pub(crate) fn for_call(&self) -> Self {
        Self { turns: self.turns.for_call(), ..self.clone() }
    }

    /// The instance.
    pub fn client(&self) -> &Client {
        &self.client
    }

    /// Starts the tokenizer and the redactor, so that they are ready when n8n has answered.
    pub fn warm_up() {
        static STARTED: Once = Once::new();
        STARTED.call_once(|| drop(std::thread::Builder::new().spawn(json_view::warm_up)));
    }

    /// An execution, with everything that a report of `depth` needs.
    pub async fn case(&self, id: &str, depth: Depth, progress: &Progress) -> Result<Case, Failure> {
        self.investigate(self.execution(id, progress).await?, depth, progress).await
    }

    pub(crate) async fn investigate(
        &self,
        execution: Arc<Execution>,
        depth: Depth,
        progress: &Progress,
    ) -> Result<Case, Failure> {
        let mut case = Case::new(execution);
        loop {
            let needs;
            (needs, case) = blocking(move || (case.needs(depth), case)).await?;
            if needs.is_empty() {
                return Ok(case);
            }
            let answers = join_all(needs.iter().map(|need| self.answer(need, progress))).await;
            for (need, answer) in needs.into_iter().zip(answers) {
                let answer = answer.unwrap_or_else(|error| match error {
                    Error::NotFound => Answer::Unavailable("it was deleted, pruned or not saved".into()),
                    other => Answer::Unavailable(other.to_string()),
                });
                case.provide(need, answer);
            }
        }
    }

    /// An execution as it is now.
    pub(crate) async fn execution(&self, id: &str, progress: &Progress) -> Result<Arc<Execution>, Failure> {
        self.load(id, None, progress).await.map_err(|error| missing_execution(id, error))
    }

    /// The same, where it is no fault if n8n does not have it.
    pub(crate) async fn find(&self, id: &str) -> Result<Option<Arc<Execution>>, Error> {
        match self.load(id, None, &Progress::default()).await {
            Err(Error::NotFound) => Ok(None),
            found => found.map(Some),
        }
    }

    /// The execution of a row that was listed a moment ago, which is all the check that it needs.
    pub(crate) async fn listed(&self, row: &ExecutionMeta) -> Result<Arc<Execution>, Error> {
        self.load(&row.id, Some(row), &Progress::default()).await
    }

    async fn load(&self, id: &str, row: Option<&ExecutionMeta>, progress: &Progress) -> Result<Arc<Execution>, Error> {
        loop {
            self.turns.wait_if_large(id).await;
            if let Some(held) = self.held_and_current(id, row).await? {
                return Ok(held);
            }
            let (has_turn, borrowed) = self.turns.borrow();
            let max_bytes = match (has_turn, row) {
                (false, _) => SMALL,
                (true, Some(_)) => LARGEST_LISTED,
                (true, None) => u64::MAX,
            };
            let limits = Limits { max_bytes, has_turn, callers: CALLERS };
            match self.held.shared(id, self.download(id, limits, progress)).await {
                // It, or a caller whose secrets it needs, is large. No download waits for a turn, since calls that
                // have one may be waiting for that download.
                Err(TOO_LARGE_OUT_OF_TURN) if !has_turn => self.turns.found_large(id, None).await,
                Ok(execution) if execution.size() as u64 > SMALL => {
                    self.turns.found_large(id, borrowed).await;
                    return Ok(execution);
                }
                outcome => return outcome,
            }
        }
    }

    /// The execution from memory, if n8n says that it has not changed. `row` is what n8n said a moment ago.
    async fn held_and_current(&self, id: &str, row: Option<&ExecutionMeta>) -> Result<Option<Arc<Execution>>, Error> {
        let Some(held) = self.held.get(id) else { return Ok(None) };
        let now = match row {
            Some(row) => Ok(row.clone()),
            None => self.client.execution_meta(id).await,
        };
        match now {
            Ok(now) if now.has_ended() && now.is_same_state(held.meta()) => Ok(Some(held)),
            Err(error) if error != Error::NotFound => Err(error),
            _ => {
                self.held.remove(id);
                Ok(None)
            }
        }
    }

    async fn download(&self, id: &str, limits: Limits, progress: &Progress) -> Result<Arc<Execution>, Error> {
        progress.say(format!("Downloading execution {id}"));
        let max_bytes = limits.max_bytes;
        let stored = self
            .client
            .execution(id, Download { on_bytes: &|bytes, total| progress.downloaded(bytes, total), max_bytes })
            .await?;
        if stored.is_withheld && max_bytes < u64::MAX {
            return Err(Error::TooLarge { megabytes: max_bytes >> 20 });
        }
        let redaction = self.redaction;
        let mut execution = blocking(move || Execution::new(stored, redaction))
            .await
            .map_err(|failure| Error::Unreadable(failure.to_string()))?;
        execution.hide_also(&self.client.own_secrets());
        // A caller may pass its secret down under a name that gives nothing away. Callers are older, so this ends.
        let caller = execution
            .parent_id()
            .filter(|caller| limits.callers > 0 && redaction == Redaction::On && id_order(caller) < id_order(id));
        if let Some(caller) = caller.map(String::from) {
            match self.secrets_of_caller(&caller, limits, progress).await {
                Ok(secrets) => execution.hide_also(&secrets),
                Err(error @ Error::TooLarge { .. }) if !limits.has_turn => return Err(error),
                Err(Error::NotFound | Error::Forbidden { .. } | Error::TooLarge { .. }) => {}
                // After a passing fault, the execution would be shown and held with those secrets in it.
                Err(error) => return Err(error),
            }
        }
        Ok(Arc::new(execution))
    }

    fn secrets_of_caller<'a>(
        &'a self,
        id: &'a str,
        of_child: Limits,
        progress: &'a Progress,
    ) -> BoxFuture<'a, Result<Redactor, Error>> {
        async move {
            if let Some(secrets) = self.secrets_of_callers.get(id).await {
                return Ok(secrets);
            }
            let max_bytes = if of_child.has_turn { u64::MAX } else { SMALL };
            let limits = Limits { max_bytes, callers: of_child.callers - 1, ..of_child };
            let caller = match self.held.get(id) {
                Some(held) => held,
                None => self.held.shared(id, self.download(id, limits, progress)).await?,
            };
            // A caller that is still running has not shown all of its secrets.
            if caller.meta().has_ended() {
                self.secrets_of_callers.insert(id.to_owned(), caller.redactor().clone()).await;
            }
            Ok(caller.redactor().clone())
        }
        .boxed()
    }

    async fn answer(&self, need: &Need, progress: &Progress) -> Result<Answer, Error> {
        Ok(match need {
            Need::Execution(id) => Answer::Execution(self.load(id, None, progress).await?),
            Need::Workflow(id) => Answer::Workflow(self.client.workflow(id).await?.into()),
            Need::WorkflowVersion { id, version_id } => {
                Answer::Workflow(self.client.workflow_version(id, version_id).await?.into())
            }
            Need::Failures { workflow_id, since, until } => {
                let filter = ExecutionFilter {
                    workflow_id: workflow_id.clone(),
                    started_since: Some(*since),
                    until: Some(*until),
                    ..ExecutionFilter::failed()
                };
                match self.client.executions(filter, None).await?.take(CANDIDATES).await? {
                    (rows, Some(_)) if rows.is_empty() => {
                        Answer::Unavailable("too many executions have failed since".into())
                    }
                    (rows, _) => Answer::List(rows.into_iter().map(|(row, _)| row).collect()),
                }
            }
        })
    }
}

/// `error`, with a 404 put into words.
pub(crate) fn missing_execution(id: &str, error: Error) -> Failure {
    if error != Error::NotFound {
        return error.into();
    }
    let why = "it was deleted or pruned, its workflow does not save such runs, or this API key may not see it";
    Failure::new(format!("n8n has no execution {id}: {why}")).suggesting(Call::new("list_executions"))
}
