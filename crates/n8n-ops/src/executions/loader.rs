//! The one place that fetches executions.
//!
//! Replies must never be stale, yet a follow-up call should not download again. So finished executions are held in
//! memory, and each use first asks n8n for the execution's metadata, which is quick at any size.

use std::sync::Arc;

use exec_format::{Execution, Redaction};
use json_view::Redactor;
use moka::future::Cache;
use n8n_api::ExecutionMeta;
use n8n_api::client::{Client, Download, Error};

use super::cache::ExecutionCache;
use super::limiter::{LargeExecutionLimiter, SMALL, Turn};
use crate::{OpsError, Progress, blocking};

/// How many callers above an execution are read for their secrets.
const CALLERS: usize = 4;
const REMEMBERED_CALLERS: u64 = 1000;
/// A scan leaves a larger execution to a call of its own.
const LARGEST_LISTED: u64 = 96 << 20;
const TOO_LARGE_OUT_OF_TURN: Error = Error::TooLarge { megabytes: SMALL >> 20 };

/// How much one download may bring in.
#[derive(Clone, Copy)]
pub(super) struct Allowance {
    pub(super) max_bytes: u64,
    /// Whether the call may work on large executions now.
    pub(super) has_turn: bool,
    /// How many more callers are read for their secrets.
    pub(super) callers: usize,
}

/// Fetches executions. Clones share their memory.
#[derive(Clone)]
pub(crate) struct Loader {
    client: Client,
    redaction: Redaction,
    limiter: LargeExecutionLimiter,
    pub(super) cache: Arc<ExecutionCache>,
    /// A secret stays one, so these need no check.
    pub(super) secrets_of_callers: Cache<String, Redactor>,
}

impl Loader {
    pub(crate) fn new(client: Client, redaction: Redaction, cache_bytes: u64) -> Self {
        Self {
            client,
            redaction,
            limiter: LargeExecutionLimiter::new(),
            cache: Arc::new(ExecutionCache::new(cache_bytes)),
            secrets_of_callers: Cache::new(REMEMBERED_CALLERS),
        }
    }

    pub(crate) fn for_call(&self) -> Self {
        Self { limiter: self.limiter.for_call(), ..self.clone() }
    }

    pub(crate) fn client(&self) -> &Client {
        &self.client
    }

    /// An execution as it is now.
    pub(crate) async fn execution(&self, id: &str, progress: &Progress) -> Result<Arc<Execution>, OpsError> {
        self.load(id, None, progress).await.map_err(|error| OpsError::of_execution(id, error))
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

    pub(super) async fn load(
        &self,
        id: &str,
        row: Option<&ExecutionMeta>,
        progress: &Progress,
    ) -> Result<Arc<Execution>, Error> {
        loop {
            self.limiter.wait_if_large(id).await;
            if let Some(cached) = self.cached_and_current(id, row).await? {
                return Ok(cached);
            }
            let turn = self.limiter.try_turn();
            let has_turn = !matches!(turn, Turn::None);
            let max_bytes = if !has_turn {
                SMALL
            } else if row.is_some() {
                LARGEST_LISTED
            } else {
                u64::MAX
            };
            let allowance = Allowance { max_bytes, has_turn, callers: CALLERS };
            match self.cache.shared(id, self.download(id, allowance, progress)).await {
                // It, or a relative whose secrets it needs, is large. No download waits for a turn, since calls that
                // have one may be waiting for that download. So this call waits, and starts again.
                Err(TOO_LARGE_OUT_OF_TURN) if !has_turn => self.limiter.found_large(id, turn).await,
                Ok(execution) if execution.size() as u64 > SMALL => {
                    self.limiter.found_large(id, turn).await;
                    return Ok(execution);
                }
                outcome => return outcome,
            }
        }
    }

    /// The execution from memory, if n8n says that it has not changed. `row` is what n8n said a moment ago.
    async fn cached_and_current(&self, id: &str, row: Option<&ExecutionMeta>) -> Result<Option<Arc<Execution>>, Error> {
        let Some(cached) = self.cache.get(id) else { return Ok(None) };
        let now = match row {
            Some(row) => Ok(row.clone()),
            None => self.client.execution_meta(id).await,
        };
        match now {
            Ok(now) if now.has_ended() && now.is_same_state(cached.meta()) => Ok(Some(cached)),
            Ok(_) | Err(Error::NotFound) => {
                self.cache.remove(id);
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }

    /// An execution with its own secrets hidden, and those of its relatives.
    pub(super) async fn download(
        &self,
        id: &str,
        allowance: Allowance,
        progress: &Progress,
    ) -> Result<Arc<Execution>, Error> {
        let mut execution = self.download_alone(id, allowance.max_bytes, progress).await?;
        execution.hide_also(&self.client.own_secrets());
        if self.redaction == Redaction::On {
            execution = self.hide_secrets_of_relatives(execution, allowance, progress).await?;
        }
        Ok(Arc::new(execution))
    }

    pub(super) async fn download_alone(
        &self,
        id: &str,
        max_bytes: u64,
        progress: &Progress,
    ) -> Result<Execution, Error> {
        progress.say(format!("Downloading execution {id}"));
        let watch = Download { on_bytes: &|bytes, total| progress.downloaded(bytes, total), max_bytes };
        let stored = self.client.execution(id, watch).await?;
        if stored.is_withheld && max_bytes < u64::MAX {
            return Err(Error::TooLarge { megabytes: max_bytes >> 20 });
        }
        let redaction = self.redaction;
        blocking(move || Execution::new(stored, redaction)).await.map_err(|error| Error::Unreadable(error.to_string()))
    }
}
