//! The execution list, the same on every n8n.
//!
//! n8n filters by one status at a time, lists running executions only when asked, and on 1.x knows no
//! dates. So a listing merges several of n8n's lists by id, and applies every filter again itself.

use std::collections::VecDeque;

use jiff::Timestamp;

use super::{ApiPage, Client, Error, ListCursor, ListFeatures, Page};
use crate::{ExecutionMeta, Status, id_order};

/// Which executions to list.
#[derive(Debug, Clone, Default)]
pub struct ExecutionFilter {
    /// Only those of this workflow.
    pub workflow_id: Option<String>,
    /// None of these workflows.
    pub without_workflows: Vec<String>,
    /// Only those with one of these statuses; all if there are none.
    pub statuses: Vec<Status>,
    /// Only those that ended at or after this time, or started then and have not ended. n8n cannot filter by that,
    /// and an execution may wait for months, so this reads the list to its end.
    pub since: Option<Timestamp>,
    /// Only those started at or after this time.
    pub started_since: Option<Timestamp>,
    /// Only those started at or before this time.
    pub until: Option<Timestamp>,
}

impl ExecutionFilter {
    /// The executions that ended in an error or a crash.
    pub fn failed() -> Self {
        Self { statuses: vec![Status::Error, Status::Crashed], ..Self::default() }
    }

    /// The executions of one workflow.
    pub fn of_workflow(id: &str) -> Self {
        Self { workflow_id: Some(id.to_owned()), ..Self::default() }
    }
}

/// A row of a listing.
#[derive(Debug, Clone)]
pub struct ListedExecution {
    /// The execution.
    pub meta: ExecutionMeta,
    /// Where the list goes on after it.
    pub cursor: ListCursor,
}

const PAGE_ROWS: usize = 100;
/// For a listing that is read far, the most that n8n gives.
const LONG_PAGE_ROWS: usize = 250;
/// How many of n8n's pages one listing reads before it stops and leaves the rest to its cursor.
const MOST_PAGES: usize = 50;

/// Executions from new to old.
pub struct Listing {
    client: Client,
    filter: ExecutionFilter,
    features: ListFeatures,
    lists: Vec<List>,
    /// The id of the last execution passed.
    after: Option<String>,
    pages: usize,
}

/// One of n8n's own lists.
#[derive(Default)]
struct List {
    status: Option<Status>,
    rows: VecDeque<ExecutionMeta>,
    /// n8n's cursor for the page that `rows` came from, or will come from.
    page: Option<String>,
    next_page: Option<String>,
    is_started: bool,
}

impl List {
    fn needs_page(&self) -> bool {
        self.rows.is_empty() && (!self.is_started || self.next_page.is_some())
    }
}

impl Listing {
    pub(super) fn new(
        client: Client,
        filter: ExecutionFilter,
        features: ListFeatures,
        cursor: Option<&str>,
    ) -> Result<Self, Error> {
        let mut statuses: Vec<Option<Status>> = filter
            .statuses
            .iter()
            .map(|status| match status {
                Status::Crashed if !features.every_status => Some(Status::Error),
                Status::New | Status::Unknown if !features.every_status => None,
                status => Some(status.clone()),
            })
            .collect();
        statuses.dedup();
        if statuses.is_empty() {
            statuses = vec![None, Some(Status::Running)];
            // A queued execution has no start yet, so n8n's date filters drop it from the first list.
            if features.dates && filter.started_since.or(filter.until).is_some() {
                statuses.push(Some(Status::New));
            }
        }
        let cursor = ListCursor::parse(cursor, statuses.len())?;
        let list = |(at, status)| List { status, page: cursor.page(at), ..List::default() };
        let lists = statuses.into_iter().enumerate().map(list).collect();
        Ok(Self { client, filter, features, lists, after: cursor.position.map(|id| id.to_string()), pages: 0 })
    }

    /// The next execution. After `None`, [`Listing::has_more`] says whether the list ended or the page limit was met.
    pub async fn next(&mut self) -> Result<Option<ExecutionMeta>, Error> {
        loop {
            while let Some(at) = self.lists.iter().position(List::needs_page) {
                if self.pages >= MOST_PAGES {
                    return Ok(None);
                }
                self.read_page(at).await?;
            }
            let filled = self.lists.iter_mut().filter(|list| !list.rows.is_empty());
            let newest = filled.max_by(|a, b| {
                a.rows.front().map(|row| id_order(&row.id)).cmp(&b.rows.front().map(|row| id_order(&row.id)))
            });
            let Some(row) = newest.and_then(|list| list.rows.pop_front()) else { return Ok(None) };
            if self.after.as_ref().is_none_or(|after| id_order(&row.id) < id_order(after)) {
                self.after = Some(row.id.clone());
                if self.passes(&row) {
                    return Ok(Some(row));
                }
            }
        }
    }

    /// Up to `limit` executions.
    pub async fn take(&mut self, limit: usize) -> Result<Page<ListedExecution>, Error> {
        let mut rows: Vec<ListedExecution> = Vec::new();
        while let Some(meta) = self.next().await? {
            if rows.len() == limit {
                let next = rows.last().map(|last| last.cursor.clone());
                return Ok(Page { rows, next });
            }
            rows.push(ListedExecution { meta, cursor: self.cursor() });
        }
        Ok(Page { rows, next: self.has_more().then(|| self.cursor()) })
    }

    /// Whether n8n has executions that were not passed yet.
    pub fn has_more(&self) -> bool {
        self.lists.iter().any(|list| !list.rows.is_empty() || list.needs_page())
    }

    /// Whether this n8n leaves waiting executions out of its lists.
    pub fn omits_waiting(&self) -> bool {
        !self.features.every_status
    }

    /// The running executions that were not passed yet, as far as they have been read.
    pub fn running_ahead(&self) -> usize {
        let running = self.lists.iter().filter(|list| list.status == Some(Status::Running));
        running.flat_map(|list| &list.rows).filter(|row| self.passes(row)).count()
    }

    fn cursor(&self) -> ListCursor {
        let position = self.after.as_ref().and_then(|id| id.parse().ok());
        let mut pages: Vec<_> = self.lists.iter().map(|list| list.page.clone()).collect();
        while pages.pop_if(|page| page.is_none()).is_some() {}
        ListCursor { position, pages }
    }

    fn passes(&self, row: &ExecutionMeta) -> bool {
        let ExecutionFilter { statuses, since, started_since, until, .. } = &self.filter;
        (statuses.is_empty() || statuses.contains(&row.status))
            && !self.filter.without_workflows.contains(&row.workflow_id)
            && row.ended_at().zip(*since).is_none_or(|(end, since)| end >= since)
            && row.started_at.is_none_or(|start| {
                started_since.is_none_or(|since| start >= since) && until.is_none_or(|until| start <= until)
            })
    }

    async fn read_page(&mut self, at: usize) -> Result<(), Error> {
        let Some(list) = self.lists.get_mut(at) else { return Ok(()) };
        if list.is_started {
            list.page = list.next_page.take();
        }
        let takes_dates = self.features.dates && list.status != Some(Status::New);
        let date = |time: Option<Timestamp>| time.filter(|_| takes_dates).map(|time| format!("{time:.3}"));
        let is_read_far = self.filter.since.or(self.filter.started_since).is_some();
        let rows = if is_read_far { LONG_PAGE_ROWS } else { PAGE_ROWS };
        let query = super::query([
            ("limit", Some(rows.to_string())),
            ("workflowId", self.filter.workflow_id.clone()),
            ("status", list.status.as_ref().map(Status::to_string)),
            ("startedAfter", date(self.filter.started_since)),
            ("startedBefore", date(self.filter.until)),
            ("cursor", list.page.clone()),
        ]);
        let ApiPage { rows, next: next_page } =
            match self.client.page(&["executions"], &query, ExecutionMeta::read).await {
                // Early 1.x versions do not know this status, and list running executions nowhere.
                Err(Error::Status { status: 400, .. }) if at > 0 && list.page.is_none() => {
                    ApiPage { rows: Vec::new(), next: None }
                }
                page => page?,
            };
        let is_past_since = rows
            .last()
            .and_then(|row| row.started_at)
            .zip(self.filter.started_since)
            .is_some_and(|(start, since)| start < since);
        (list.rows, list.next_page, list.is_started) = (rows.into(), next_page.filter(|_| !is_past_since), true);
        self.pages += 1;
        Ok(())
    }
}
