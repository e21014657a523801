//! Looks for relatives in n8n's list of executions, and for those that the list does not show.

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;
use n8n_api::client::{Client, Error, ExecutionFilter};
use n8n_api::{ExecutionMeta, Status};

/// How many ids that are in no list are asked for one by one.
const MOST_PROBES: usize = 1000;
/// How many ids after the newest listed one are asked for too.
const IDS_AHEAD: u64 = 20;

/// Some rows of n8n's list, and whether they are all that were asked for.
#[derive(Clone)]
pub(super) struct Rows {
    pub(super) rows: Vec<ExecutionMeta>,
    pub(super) is_complete: bool,
}

pub(super) struct RowSearch<'a> {
    client: &'a Client,
    /// For each workflow, its executions from some time on.
    listed: HashMap<String, Listed>,
    /// The executions that wait in the queue, once they have been asked for.
    queued: Option<Vec<ExecutionMeta>>,
}

struct Listed {
    since: Option<Timestamp>,
    rows: Rows,
}

impl<'a> RowSearch<'a> {
    pub(super) fn new(client: &'a Client) -> Self {
        Self { client, listed: HashMap::new(), queued: None }
    }

    pub(super) async fn matching(&self, filter: ExecutionFilter) -> Result<Rows, Error> {
        let page = self.client.newest_executions(filter, usize::MAX).await?;
        Ok(Rows { rows: page.rows, is_complete: page.next.is_none() })
    }

    /// A workflow's executions from `since` on, and perhaps earlier ones.
    pub(super) async fn of_workflow(&mut self, id: &str, since: Option<Timestamp>) -> Result<Rows, Error> {
        if let Some(listed) = self.listed.get(id).filter(|listed| listed.since <= since) {
            return Ok(listed.rows.clone());
        }
        let filter = ExecutionFilter { started_since: since, ..ExecutionFilter::of_workflow(id) };
        let rows = self.matching(filter).await?;
        self.listed.insert(id.into(), Listed { since, rows: rows.clone() });
        Ok(rows)
    }

    /// The executions of `first`'s workflow that wait in the queue, which n8n does not list.
    pub(super) async fn queued_after(&mut self, first: &ExecutionMeta) -> Result<Vec<ExecutionMeta>, Error> {
        if self.queued.is_none() {
            self.queued = Some(self.client.unlisted_executions(0).await?);
        }
        let is_its_own = |row: &&ExecutionMeta| row.status == Status::New && row.workflow_id == first.workflow_id;
        Ok(self.queued.iter().flatten().filter(is_its_own).cloned().collect())
    }

    /// The executions of `first`'s workflow after it that n8n has and does not list, as 1.x does with waiting ones.
    /// Ids are counted up, so they are among those that the list leaves out.
    pub(super) async fn unlisted_after(&self, first: &ExecutionMeta) -> Result<Rows, Error> {
        if self.client.list_features().await?.every_status {
            return Ok(Rows { rows: Vec::new(), is_complete: true });
        }
        let all =
            self.matching(ExecutionFilter { started_since: first.started_at, ..ExecutionFilter::default() }).await?;
        let (listed, start) = (ids(&all.rows), number(first));
        let end = listed.iter().max().map_or(start, |newest| start.max(*newest)).saturating_add(IDS_AHEAD);
        let mut gaps = (start.saturating_add(1)..=end).rev().filter(|id| !listed.contains(id));
        let probed: Vec<u64> = gaps.by_ref().take(MOST_PROBES).collect();
        let mut rows = self.client.executions_by_id(probed).await?;
        rows.retain(|row| row.workflow_id == first.workflow_id);
        Ok(Rows { rows, is_complete: all.is_complete && gaps.next().is_none() })
    }

    /// How many executions n8n made and no longer lists, between a call of `parent` that began at `start` and `last`.
    pub(super) async fn gone_between(
        &self,
        parent: &ExecutionMeta,
        start: Option<Timestamp>,
        last: &ExecutionMeta,
    ) -> Result<usize, Error> {
        let filter =
            ExecutionFilter { started_since: parent.started_at, until: last.started_at, ..ExecutionFilter::default() };
        let all = self.matching(filter).await?;
        let earlier = all.rows.iter().filter(|row| row.started_at.is_some() && row.started_at < start);
        let after = earlier.map(number).filter(|id| *id < number(last)).max().unwrap_or(0).max(number(parent));
        let between = after.saturating_add(1)..number(last);
        let listed = ids(&all.rows).into_iter().filter(|id| between.contains(id)).count();
        Ok(usize::try_from(between.end.saturating_sub(between.start)).unwrap_or(usize::MAX) - listed)
    }
}

fn number(execution: &ExecutionMeta) -> u64 {
    execution.id.parse().unwrap_or(0)
}

fn ids(rows: &[ExecutionMeta]) -> HashSet<u64> {
    rows.iter().map(number).collect()
}
