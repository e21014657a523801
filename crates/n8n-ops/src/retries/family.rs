//! Finds an execution's relatives: its retries and theirs, its caller, and its children.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use exec_format::Execution;
use exec_format::retry::SubWorkflowCall;
use n8n_api::client::{Error, ExecutionFilter};
use n8n_api::node_types::NodeConfig;
use n8n_api::{ExecutionMeta, Mode, Status, id_order};

use super::record::{Attempt, Record, Retried};
use super::rows::{RowSearch, Rows};
use crate::Instance;
use crate::OpsError;

/// How many relatives are downloaded for one retry. What the others did is assumed.
const MOST_DOWNLOADS: usize = 200;
const MOST_BYTES: usize = 256 << 20;

/// An execution that did, or tried, the same job as another.
#[derive(Clone)]
pub(super) enum Relative {
    Read(Arc<Execution>),
    /// It cannot be read, so it may have done all of the job.
    Unread(Unread),
}

/// Why it is not known what a relative did.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum Unread {
    /// A retry that ended with this status, and that n8n did not keep.
    NotSaved { id: String, status: Status },
    /// A retry that was sent from here, and never answered.
    Unanswered { of: String },
    /// An execution whose data is missing, or not complete yet.
    NoData { id: String, status: Status },
    /// Another try of a caller that tries again by itself, and that n8n did not keep.
    CallersOtherTry { caller_id: String },
    /// More executions have followed than can be searched.
    Unsearched { of: String },
    /// A rehearsal of this execution in which some nodes acted for real.
    Live { of: String },
    /// Executions that a node started, and that n8n does not have or that were not downloaded.
    Children { node_name: String, parent_id: String, count: usize },
}

/// A retry that is known to have been made.
struct KnownRetry {
    id: String,
    status: Status,
}

/// The executions that one run of a node started.
pub(super) struct Children {
    pub(super) read: Vec<Arc<Execution>>,
    /// How many more there were.
    pub(super) missing: usize,
}

/// The search for one execution's relatives.
pub(super) struct Family<'a> {
    pub(super) instance: &'a Instance,
    pub(super) record: &'a Record,
    downloads: usize,
    bytes: usize,
    rows: RowSearch<'a>,
}

impl<'a> Family<'a> {
    pub(super) fn new(instance: &'a Instance, record: &'a Record) -> Self {
        Self { instance, record, downloads: 0, bytes: 0, rows: RowSearch::new(instance.client()) }
    }

    /// The oldest execution that n8n still has, going up through retries and callers.
    pub(super) async fn founder(&self, execution: &Arc<Execution>) -> Result<Arc<Execution>, OpsError> {
        let mut oldest = self.first_attempt(execution).await?;
        while let Some(caller) = self.caller(&oldest).await? {
            oldest = self.first_attempt(&caller).await?;
        }
        Ok(oldest)
    }

    /// The execution that `execution` is a retry of, at any remove; or itself.
    pub(super) async fn first_attempt(&self, execution: &Arc<Execution>) -> Result<Arc<Execution>, OpsError> {
        let mut first = execution.clone();
        while let Some(earlier) = self.older(first.meta().retry_of.as_deref(), &first).await? {
            first = earlier;
        }
        Ok(first)
    }

    /// The execution that started `first_attempt` as its sub-workflow.
    pub(super) async fn caller(&self, first_attempt: &Execution) -> Result<Option<Arc<Execution>>, OpsError> {
        // An error workflow names the failure that it reports in the same place.
        let caller = first_attempt.parent_id().filter(|_| first_attempt.meta().mode != Mode::ErrorWorkflow);
        self.older(caller, first_attempt).await
    }

    /// `first` and every retry that comes from it.
    pub(super) async fn attempts(&mut self, first: Arc<Execution>) -> Result<Vec<Relative>, OpsError> {
        let meta = first.meta().clone();
        let mut found = vec![Relative::Read(first.clone())];
        if meta.status == Status::Success && meta.retry_of.is_none() {
            return Ok(found);
        }
        // Without the execution that it retries, there is no telling when its kin began.
        let since = meta.started_at.filter(|_| meta.retry_of.is_none());
        let mut later = self.rows.of_workflow(&meta.workflow_id, since).await?;
        if first.enabled_nodes().any(|node| node.may_wait() || node.called_workflow().is_some()) {
            let unlisted = self.rows.unlisted_after(&meta).await?;
            later.is_complete &= unlisted.is_complete || !first.enabled_nodes().any(NodeConfig::may_wait);
            later.rows.extend(unlisted.rows);
        }
        later.rows.extend(self.rows.queued_after(&meta).await?);
        let mut pending = self.retries_of(&Retried::from(&meta), &later.rows, &mut found)?;
        // A retry of an execution that is gone still holds the first run.
        let ids: HashSet<&String> = later.rows.iter().map(|row| &row.id).collect();
        let may_be_kin = |gone: &String| meta.retry_of.is_some() || id_order(gone) > id_order(&meta.id);
        for row in
            later.rows.iter().filter(|row| row.retry_of.as_ref().is_some_and(|of| !ids.contains(of) && may_be_kin(of)))
        {
            if row.id != meta.id && self.download(&row.id).await?.is_none_or(|retry| retry.has_same_beginning(&first)) {
                pending.push(KnownRetry { id: row.id.clone(), status: row.status.clone() });
            }
        }
        self.follow_retries(&meta.id, pending, &later, &mut found).await?;
        Ok(found)
    }

    /// The retries of the execution that started `child`, which n8n no longer has.
    pub(super) async fn attempts_of_lost_caller(&mut self, child: &Execution) -> Result<Vec<Relative>, OpsError> {
        let mut found = Vec::new();
        let Some((id, workflow_id)) = child.parent_id().zip(child.parent_workflow_id()) else { return Ok(found) };
        let later = self.rows.of_workflow(workflow_id, child.meta().started_at).await?;
        let lost = Retried { id, workflow_id, started_at: None, success_id: None };
        let pending = self.retries_of(&lost, &later.rows, &mut found)?;
        self.follow_retries(id, pending, &later, &mut found).await?;
        Ok(found)
    }

    /// Adds the `pending` retries of the execution `first_id` to `found`, and then theirs.
    async fn follow_retries(
        &mut self,
        first_id: &str,
        mut pending: Vec<KnownRetry>,
        later: &Rows,
        found: &mut Vec<Relative>,
    ) -> Result<(), OpsError> {
        if !later.is_complete {
            found.push(Relative::Unread(Unread::Unsearched { of: first_id.to_owned() }));
        }
        let mut seen = HashSet::from([first_id.to_owned()]);
        while let Some(KnownRetry { id, status }) = pending.pop() {
            if !seen.insert(id.clone()) {
                continue;
            }
            let relative = match self.download(&id).await? {
                Some(retry) => {
                    pending.extend(self.retries_of(&Retried::from(retry.meta()), &later.rows, found)?);
                    Relative::Read(retry)
                }
                None if later.rows.iter().any(|row| row.id == id) => Relative::Unread(Unread::NoData { id, status }),
                None => Relative::Unread(Unread::NotSaved { id, status }),
            };
            found.push(relative);
        }
        Ok(())
    }

    /// The executions that `call` of `parent` started.
    pub(super) async fn children(&mut self, parent: &Execution, call: &SubWorkflowCall) -> Result<Children, OpsError> {
        let mut candidates = call.linked_ids.clone();
        // A call made once per item keeps no links when it fails, and one that tried again only the last.
        if (candidates.len() < call.count || call.tries_again) && call.started_at.is_some() {
            let filter = ExecutionFilter {
                workflow_id: call.workflow_id.clone(),
                started_since: call.started_at,
                until: call.ended_at,
                ..ExecutionFilter::default()
            };
            let listed = self.rows.matching(filter).await?;
            let may_be_child = |row: &&ExecutionMeta| {
                matches!(row.mode, Mode::SubWorkflow | Mode::Manual)
                    && row.id != parent.meta().id
                    && !call.linked_ids.contains(&row.id)
            };
            candidates.extend(listed.rows.iter().rev().filter(may_be_child).map(|row| row.id.clone()));
        }
        let mut read = Vec::new();
        for id in candidates {
            let is_linked = call.linked_ids.contains(&id);
            let child = self.download(&id).await?;
            read.extend(child.filter(|child| is_linked || child.parent_id() == Some(&parent.meta().id)));
        }
        let mut missing = call.count.saturating_sub(read.len());
        // The call stopped at the child that failed. Its item tells how many came before, and so do the ids in between.
        if let Some(last) = read.last().filter(|last| missing > 0 && call.has_failed && last.meta().has_failed()) {
            let by_item =
                parent.item_given_to(call, last).map_or(missing, |item| (item + 1).saturating_sub(read.len()));
            let is_whole = !call.tries_again && self.downloads < MOST_DOWNLOADS && self.bytes < MOST_BYTES;
            if is_whole {
                missing = missing.min(by_item);
            }
            if is_whole && missing > 0 {
                missing = missing.min(self.rows.gone_between(parent.meta(), call.started_at, last.meta()).await?);
            }
        }
        Ok(Children { missing, read })
    }

    /// Each direct retry of `parent`, by n8n's list and by our record. One that was never
    /// answered, and that the list does not account for, goes into `found`.
    fn retries_of(
        &self,
        parent: &Retried,
        later: &[ExecutionMeta],
        found: &mut Vec<Relative>,
    ) -> Result<Vec<KnownRetry>, OpsError> {
        let listed = later.iter().filter(|row| row.retry_of.as_deref() == Some(parent.id));
        let mut retries: HashMap<String, Status> = listed.map(|row| (row.id.clone(), row.status.clone())).collect();
        retries.extend(parent.success_id.map(|id| (id.to_owned(), Status::Success)));
        let attempts = self.record.attempts(parent)?;
        for attempt in &attempts {
            if let Attempt::Ran { id, status } = attempt {
                retries.entry(id.clone()).or_insert(status.clone());
            }
        }
        if attempts.len() > retries.len() {
            found.push(Relative::Unread(Unread::Unanswered { of: parent.id.to_owned() }));
        }
        let mut retries = Vec::from_iter(retries.into_iter().map(|(id, status)| KnownRetry { id, status }));
        retries.sort_by(|a, b| id_order(&b.id).cmp(&id_order(&a.id)));
        Ok(retries)
    }

    /// The execution `id`, if it came before `than`. Ids only fall on the way up, so no walk goes round in a circle.
    async fn older(&self, id: Option<&str>, than: &Execution) -> Result<Option<Arc<Execution>>, OpsError> {
        match id.filter(|id| id_order(id) < id_order(&than.meta().id)) {
            Some(id) => Ok(self.instance.loader.find(id).await?),
            None => Ok(None),
        }
    }

    /// An execution, unless n8n does not have it or enough have been downloaded.
    async fn download(&mut self, id: &str) -> Result<Option<Arc<Execution>>, OpsError> {
        if self.downloads >= MOST_DOWNLOADS || self.bytes >= MOST_BYTES {
            return Ok(None);
        }
        let found = match self.instance.loader.find(id).await {
            Err(Error::TooLarge { .. }) => None,
            found => found?,
        };
        self.downloads += 1;
        self.bytes += found.as_ref().map_or(0, |execution| execution.size());
        Ok(found)
    }
}
