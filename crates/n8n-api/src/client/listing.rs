//! The execution list, the same on every n8n.
//!
//! n8n filters by one status at a time, lists running and queued executions only when asked, and on 1.x knows no
//! dates. So a listing merges several of n8n's lists by id, and applies every filter again itself.

use std::collections::VecDeque;

use jiff::Timestamp;

use super::{Client, Error, ListFeatures};
use crate::{ExecutionMeta, id_order};

/// Which executions to list.
#[derive(Debug, Clone, Default)]
pub struct ExecutionFilter {
    /// Only those of this workflow.
    pub workflow_id: Option<String>,
    /// Only those with one of these statuses; all if there are none.
    pub statuses: Vec<String>,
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
        Self { statuses: vec!["error".into(), "crashed".into()], ..Self::default() }
    }
}

const PAGE_ROWS: usize = 100;
/// For a listing that is read far, the most that n8n gives.
const LONG_PAGE_ROWS: usize = 250;
/// How many of n8n's pages one listing reads before it stops and leaves the rest to its cursor.
const MOST_PAGES: usize = 50;
const SEPARATOR: &str = "~";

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
    status: Option<String>,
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
        let mut statuses: Vec<Option<&str>> = filter
            .statuses
            .iter()
            .map(|status| match status.as_str() {
                "crashed" if !features.every_status => Some("error"),
                "new" | "unknown" if !features.every_status => None,
                status => Some(status),
            })
            .collect();
        statuses.dedup();
        if statuses.is_empty() {
            statuses = vec![None, Some("running")];
            statuses.extend(features.every_status.then_some(Some("new")));
        }
        let mut lists: Vec<List> =
            statuses.into_iter().map(|status| List { status: status.map(String::from), ..List::default() }).collect();
        let mut parts =
            cursor.unwrap_or_default().split(SEPARATOR).map(|part| (!part.is_empty()).then(|| part.to_owned()));
        let after = parts.next().flatten();
        lists.iter_mut().for_each(|list| list.page = parts.next().flatten());
        if parts.next().is_some() || after.as_ref().is_some_and(|id| !id.bytes().all(|byte| byte.is_ascii_digit())) {
            return Err(Error::Cursor(json_view::clip(cursor.unwrap_or_default(), 60).into()));
        }
        Ok(Self { client, filter, features, lists, after, pages: 0 })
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

    /// Up to `limit` executions, each with the cursor that goes on after it, and whether more follow.
    pub async fn take(&mut self, limit: usize) -> Result<(Vec<(ExecutionMeta, String)>, Option<String>), Error> {
        let mut rows = Vec::new();
        while let Some(row) = self.next().await? {
            if rows.len() == limit {
                let cursor = rows.last().map(|(_, cursor)| String::clone(cursor));
                return Ok((rows, cursor));
            }
            rows.push((row, self.cursor()));
        }
        Ok((rows, self.has_more().then(|| self.cursor())))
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
        let running = self.lists.iter().filter(|list| list.status.as_deref() == Some("running"));
        running.flat_map(|list| &list.rows).filter(|row| self.passes(row)).count()
    }

    fn cursor(&self) -> String {
        let parts = std::iter::once(&self.after).chain(self.lists.iter().map(|list| &list.page));
        parts
            .map(|part| part.as_deref().unwrap_or_default())
            .collect::<Vec<_>>()
            .join(SEPARATOR)
            .trim_end_matches(SEPARATOR)
            .to_owned()
    }

    fn passes(&self, row: &ExecutionMeta) -> bool {
        let ExecutionFilter { statuses, since, started_since, until, .. } = &self.filter;
        (statuses.is_empty() || statuses.contains(&row.status))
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
        // A queued execution has no start yet, so n8n's date filters would drop it.
        let takes_dates = self.features.dates && list.status.as_deref() != Some("new");
        let date = |time: Option<Timestamp>| time.filter(|_| takes_dates).map(|time| format!("{time:.3}"));
        let is_read_far = self.filter.since.or(self.filter.started_since).is_some();
        let rows = if is_read_far { LONG_PAGE_ROWS } else { PAGE_ROWS };
        let query = super::query([
            ("limit", Some(rows.to_string())),
            ("workflowId", self.filter.workflow_id.clone()),
            ("status", list.status.clone()),
            ("startedAfter", date(self.filter.started_since)),
            ("startedBefore", date(self.filter.until)),
            ("cursor", list.page.clone()),
        ]);
        let (rows, next_page) = match self.client.page(&["executions"], &query, ExecutionMeta::read).await {
            // Early 1.x versions do not know this status, and list running executions nowhere.
            Err(Error::Status { status: 400, .. }) if at > 0 && list.page.is_none() => (Vec::new(), None),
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
