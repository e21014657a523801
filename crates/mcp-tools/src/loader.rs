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
        self.load(id, None, CALLERS, progress).await.map_err(|error| missing_execution(id, error))
    }

    /// The execution of a row that was listed a moment ago, which is all the check that it needs.
    pub(crate) async fn listed(&self, row: &ExecutionMeta) -> Result<Arc<Execution>, Error> {
        self.load(&row.id, Some(row), CALLERS, &Progress::default()).await
    }

    fn load<'a>(
        &'a self,
        id: &'a str,
        row: Option<&'a ExecutionMeta>,
        callers: usize,
        progress: &'a Progress,
    ) -> BoxFuture<'a, Result<Arc<Execution>, Error>> {
        async move {
            if callers == CALLERS {
                self.turns.wait_if_large(id).await;
            }
            if let Some(held) = self.held.get(id) {
                let now = match row {
                    Some(row) => Ok(row.clone()),
                    None => self.client.execution_meta(id).await,
                };
                match now {
                    Ok(now) if now.has_ended() && now.is_same_state(held.meta()) => return Ok(held),
                    Err(error) if error != Error::NotFound => return Err(error),
                    _ => self.held.remove(id),
                }
            }
            // Another call may be waiting for the download that asks for a caller, so that one must not wait itself.
            let (may_be_large, borrowed) = if callers < CALLERS { (true, None) } else { self.turns.borrow() };
            let limit = if !may_be_large {
                SMALL
            } else if row.is_some() {
                LARGEST_LISTED
            } else {
                u64::MAX
            };
            let execution = match self.held.shared(id, self.download(id, limit, callers, progress)).await {
                Err(TOO_LARGE_OUT_OF_TURN) if !may_be_large => {
                    self.turns.found_large(id, None).await;
                    return self.load(id, row, callers, progress).await;
                }
                execution => execution?,
            };
            if execution.size() as u64 > SMALL {
                self.turns.found_large(id, borrowed).await;
            }

            Ok(execution)
        }
        .boxed()
    }

    async fn download(
        &self,
        id: &str,
        max_bytes: u64,
        callers: usize,
        progress: &Progress,
    ) -> Result<Arc<Execution>, Error> {
        progress.say(format!("Downloading execution {id}"));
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
            .filter(|caller| callers > 0 && redaction == Redaction::On && id_order(caller) < id_order(id));
        if let Some(caller) = caller.map(String::from) {
            let secrets =
                async { self.load(&caller, None, callers - 1, progress).await.map(|caller| caller.redactor().clone()) };
            match self.secrets_of_callers.try_get_with_by_ref(&caller, secrets).await.map_err(Arc::unwrap_or_clone) {
                Ok(secrets) => execution.hide_also(&secrets),
                Err(Error::NotFound | Error::Forbidden { .. } | Error::TooLarge { .. }) => {}
                // After a passing fault, the execution would be shown and held with those secrets in it.
                Err(error) => return Err(error),
            }
        }
        Ok(Arc::new(execution))
    }

    async fn answer(&self, need: &Need, progress: &Progress) -> Result<Answer, Error> {
        Ok(match need {
            Need::Execution(id) => Answer::Execution(self.load(id, None, CALLERS, progress).await?),
            Need::Workflow(id) => Answer::Workflow(self.client.workflow(id).await?.into()),
            Need::WorkflowVersion { id, version_id } => {
                Answer::Workflow(self.client.workflow_version(id, version_id).await?.into())
            }
            Need::Failures { workflow_id, since, until } => {
                let filter = ExecutionFilter {
                    workflow_id: workflow_id.clone(),
                    since: Some(*since),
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
