//! The endpoints for executions.

use std::collections::{BTreeSet, HashSet};
use std::sync::{MutexGuard, PoisonError};
use std::time::Duration;

use bytestring::ByteString;
use futures::{StreamExt, TryStreamExt};
use jiff::Timestamp;
use json_view::Raw;
use serde_json::json;

use super::{ApiPage, Client, Download, Error, ExecutionFilter, Listing, Method, Page, Query, query};
use crate::{Execution, ExecutionMeta, Status};

/// The waits before an execution that is only half saved is read again.
const SAVE_PAUSES: [Duration; 3] = [Duration::from_millis(50), Duration::from_millis(250), Duration::from_secs(1)];
/// How many ids are asked for after the newest that is known. Those of runs that n8n did not save are skipped so.
const IDS_AHEAD: usize = 16;
/// How far a queue is followed.
const MOST_AHEAD: usize = 1000;
const RECENT_ROWS: usize = 100;

impl Client {
    /// An execution without its data, which is quick at any size.
    pub async fn execution_meta(&self, id: &str) -> Result<ExecutionMeta, Error> {
        let body = self.get(&["executions", id], &Query::new()).await?;
        let meta = ExecutionMeta::read(Raw::parse(&body).map_err(Error::unreadable)?);
        // A proxy may answer with JSON of its own.
        if meta.id.is_empty() { Err(Error::unreadable("it is no execution")) } else { Ok(meta) }
    }

    /// An execution with its data. One that n8n withholds as too large is asked for again if it is under our own limit.
    pub async fn execution(&self, id: &str, watch: Download<'_>) -> Result<Execution, Error> {
        let mut query = vec![("includeData", "true".to_owned())];
        let mut first = self.indexed(id, &query, watch).await?;
        // n8n 1.x stores an execution's last status a moment before its data.
        for pause in SAVE_PAUSES {
            let is_recent = |stop: Timestamp| Timestamp::now().duration_since(stop).as_secs() < 60;
            if !first.is_half_saved() || !first.meta.stopped_at.is_some_and(is_recent) {
                break;
            }
            tokio::time::sleep(pause).await;
            first = self.indexed(id, &query, watch).await?;
        }
        let limit = self.max_bytes().min(watch.max_bytes);
        if !first.is_withheld || first.meta.stored_bytes.unwrap_or(0) >= limit {
            return Ok(first);
        }
        query.push(("ignoreDataSizeLimit", "true".into()));
        match self.indexed(id, &query, watch).await {
            Err(Error::TooLarge { .. }) => Ok(first),
            whole => whole,
        }
    }

    async fn indexed(&self, id: &str, query: &Query, watch: Download<'_>) -> Result<Execution, Error> {
        index(self.download(&["executions", id], query, watch).await?).await
    }

    /// The executions that pass `filter`, newest first, after those that `cursor` has seen.
    pub async fn executions(&self, filter: ExecutionFilter, cursor: Option<&str>) -> Result<Listing, Error> {
        Listing::new(self.clone(), filter, self.list_features().await?, cursor)
    }

    /// The newest `limit` of those.
    pub async fn newest_executions(&self, filter: ExecutionFilter, limit: usize) -> Result<Page<ExecutionMeta>, Error> {
        let page = self.executions(filter, None).await?.take(limit).await?;
        Ok(Page { rows: page.rows.into_iter().map(|row| row.meta).collect(), next: page.next })
    }

    /// The first page of n8n's own list, in one request. It leaves out what is running.
    pub async fn execution_page(
        &self,
        workflow_id: Option<&str>,
        status: Option<Status>,
        limit: usize,
    ) -> Result<ApiPage<ExecutionMeta>, Error> {
        let query = query([
            ("workflowId", workflow_id.map(String::from)),
            ("status", status.map(|status| status.to_string())),
            ("limit", Some(limit.to_string())),
        ]);
        self.page(&["executions"], &query, ExecutionMeta::read).await
    }

    /// Those of `ids` that n8n has and that this key may see.
    pub async fn executions_by_id(&self, ids: Vec<u64>) -> Result<Vec<ExecutionMeta>, Error> {
        let ask = |id: u64| async move {
            match self.execution_meta(&id.to_string()).await {
                Err(Error::NotFound | Error::Forbidden { .. }) => Ok(None),
                found => found.map(Some),
            }
        };
        let found: Vec<_> = futures::stream::iter(ids).map(ask).buffered(8).try_collect().await?;
        Ok(found.into_iter().flatten().collect())
    }

    /// The recent executions after the id `after` that are in no list, oldest first. n8n lists none that it has put
    /// into its queue itself, and 1.x none that waits. Ids are counted up, so they are among those that the list skips.
    pub async fn unlisted_executions(&self, after: u64) -> Result<Vec<ExecutionMeta>, Error> {
        let listed = self.newest_executions(ExecutionFilter::default(), RECENT_ROWS).await?.rows;
        let listed: HashSet<u64> = listed.iter().filter_map(|row| row.id.parse().ok()).collect();
        let newest = listed.iter().copied().fold(after, u64::max);
        let start = after.max(newest.saturating_sub(RECENT_ROWS as u64)).saturating_add(1);
        let deleted = self.deleted_ids().clone();
        let is_open = |id: &u64| !listed.contains(id) && !deleted.contains(id);
        let mut found = self.executions_by_id((start..newest).filter(is_open).collect()).await?;
        let later: Vec<u64> = (newest.saturating_add(1)..u64::MAX).filter(is_open).take(MOST_AHEAD).collect();
        for some in later.chunks(IDS_AHEAD) {
            let ahead = self.executions_by_id(some.to_vec()).await?;
            if ahead.is_empty() {
                break;
            }
            found.extend(ahead);
        }
        Ok(found)
    }

    /// Notes that the execution `id` is about to be deleted, so that [`Client::unlisted_executions`] looks past it.
    pub fn note_deleted_execution(&self, id: &str) {
        let mut deleted = self.deleted_ids();
        deleted.extend(id.parse::<u64>());
        if deleted.len() > MOST_AHEAD {
            deleted.pop_first();
        }
    }

    fn deleted_ids(&self) -> MutexGuard<'_, BTreeSet<u64>> {
        self.0.deleted_ids.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs a failed execution again, and gives the new one once it has ended.
    pub async fn retry_execution(&self, id: &str, with_saved_workflow: bool) -> Result<Execution, Error> {
        index(self.post(&["executions", id, "retry"], json!({"loadWorkflow": with_saved_workflow})).await?.into()).await
    }

    /// Stops an execution that runs or waits.
    pub async fn stop_execution(&self, id: &str) -> Result<(), Error> {
        self.post(&["executions", id, "stop"], json!({})).await.map(drop)
    }

    /// Deletes an execution for good.
    pub async fn delete_execution(&self, id: &str) -> Result<(), Error> {
        self.send(Method::DELETE, &["executions", id], &Query::new(), None).await.map(drop)
    }
}

async fn index(body: ByteString) -> Result<Execution, Error> {
    let read = tokio::task::spawn_blocking(|| Execution::read(body)).await;
    read.map_err(Error::unreadable)?.map_err(Error::unreadable)
}
