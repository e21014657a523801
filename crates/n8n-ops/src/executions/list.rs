//! Lists executions, with the names of their workflows.

use std::collections::{BTreeSet, HashMap};

use futures::StreamExt;
use n8n_api::client::{Error, ExecutionFilter, ListCursor, ListedExecution};
use n8n_api::{ExecutionMeta, Status, id_order};

use crate::{Instance, OpsError};

const NAMES_AT_ONCE: usize = 8;

/// Some executions, newest first.
pub struct ExecutionList {
    /// The executions.
    pub rows: Vec<ExecutionRow>,
    /// Where the list goes on, if it does.
    pub next: Option<ListCursor>,
    /// Why some workflow's name could not be read.
    pub name_error: Option<Error>,
    /// Whether waiting executions were asked for, and this n8n does not list them.
    pub lacks_waiting: bool,
    /// How many older executions are known to be running.
    pub running_ahead: usize,
}

/// One execution of a list.
pub struct ExecutionRow {
    /// Its id, status and times.
    pub meta: ExecutionMeta,
    /// Its workflow's name, with secrets hidden.
    pub workflow_name: Option<String>,
    /// Where the list goes on after it.
    pub cursor: ListCursor,
}

/// Up to `limit` of the executions that pass `filter`, from `cursor` on.
pub async fn list(
    instance: &Instance,
    filter: ExecutionFilter,
    cursor: Option<&str>,
    limit: usize,
) -> Result<ExecutionList, OpsError> {
    let wants_waiting = filter.statuses.is_empty() || filter.statuses.contains(&Status::Waiting);
    let filter = instance.without_copies(filter).await;
    let mut listing = instance.client().executions(filter.clone(), cursor).await?;
    let mut page = listing.take(limit).await?;
    if filter.statuses == [Status::New] && page.next.is_none() {
        page.rows.extend(unlisted_queue(instance, &filter, cursor).await?);
        page.rows.sort_by(|a, b| id_order(&b.meta.id).cmp(&id_order(&a.meta.id)));
        if page.rows.len() > limit {
            page.rows.truncate(limit);
            page.next = page.rows.last().map(|last| last.cursor.clone());
        }
    }
    let (names, name_error) =
        workflow_names(instance, page.rows.iter().map(|row| row.meta.workflow_id.clone()).collect()).await;
    let named = |ListedExecution { meta, cursor }| ExecutionRow {
        workflow_name: names.get(&meta.workflow_id).cloned(),
        meta,
        cursor,
    };
    Ok(ExecutionList {
        rows: page.rows.into_iter().map(named).collect(),
        next: page.next,
        name_error,
        lacks_waiting: wants_waiting && listing.omits_waiting(),
        running_ahead: listing.running_ahead(),
    })
}

/// The newest `limit` executions of any workflow.
pub async fn recent(instance: &Instance, limit: usize) -> Result<Vec<ExecutionMeta>, OpsError> {
    let filter = instance.without_copies(ExecutionFilter::default()).await;
    Ok(instance.client().newest_executions(filter, limit).await?.rows)
}

/// The queued executions that n8n has and does not list.
async fn unlisted_queue(
    instance: &Instance,
    filter: &ExecutionFilter,
    cursor: Option<&str>,
) -> Result<Vec<ListedExecution>, Error> {
    let passed = ListCursor::parse(cursor, 1)?.position.unwrap_or(u64::MAX);
    let mut queued = Vec::new();
    for meta in instance.client().unlisted_executions(0).await? {
        let position = meta.id.parse().ok();
        let is_asked_for = filter.workflow_id.as_ref().is_none_or(|id| *id == meta.workflow_id)
            && !filter.without_workflows.contains(&meta.workflow_id);
        if meta.status == Status::New && is_asked_for && position < Some(passed) {
            queued.push(ListedExecution { meta, cursor: ListCursor { position, pages: Vec::new() } });
        }
    }
    Ok(queued)
}

/// n8n's rows have no names. Gives those that can be read by their ids, and an error if some cannot.
async fn workflow_names(instance: &Instance, ids: BTreeSet<String>) -> (HashMap<String, String>, Option<Error>) {
    let read = |id: String| async move { instance.client().workflow(&id).await };
    let mut workflows = futures::stream::iter(ids).map(read).buffer_unordered(NAMES_AT_ONCE);
    let (mut names, mut first_error, redactor) = (HashMap::new(), None, instance.redactor());
    while let Some(workflow) = workflows.next().await {
        match workflow {
            Ok(workflow) => drop(names.insert(workflow.id.clone(), redactor.text(&workflow.name).into_owned())),
            Err(Error::NotFound) => {}
            Err(error) => drop(first_error.get_or_insert(error)),
        }
    }
    (names, first_error)
}
