//! Finds an execution's relatives: its retries and theirs, its caller, and its children.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use exec_format::Execution;
use exec_format::retry::SubWorkflowCall;
use jiff::Timestamp;
use n8n_api::client::{Error, ExecutionFilter};
use n8n_api::{ExecutionMeta, id_order};

use super::record::{Attempt, Record};
use crate::Failure;
use crate::context::Context;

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
    NotSaved { id: String, status: String },
    /// A retry that was sent from here, and never answered.
    Unanswered { of: String },
    /// An execution whose data is missing, or not complete yet.
    NoData { id: String, status: String },
    /// More executions have followed than can be searched.
    Unsearched { of: String },
    /// Executions that a node started, and that n8n does not have or that were not downloaded.
    Children { node_name: String, parent_id: String, count: usize },
}

/// The executions that one run of a node started.
pub(super) struct Children {
    pub(super) read: Vec<Arc<Execution>>,
    /// How many more there were.
    pub(super) missing: usize,
}

/// Some rows of n8n's list, and whether they are all that were asked for.
#[derive(Clone)]
struct Rows {
    rows: Arc<[ExecutionMeta]>,
    is_complete: bool,
}

/// The search for one execution's relatives.
pub(super) struct Family<'a> {
    pub(super) context: &'a Context,
    record: &'a Record,
    downloads: usize,
    bytes: usize,
    /// For each workflow, its executions from some time on.
    listed: HashMap<String, (Option<Timestamp>, Rows)>,
}

impl<'a> Family<'a> {
    pub(super) fn new(context: &'a Context, record: &'a Record) -> Self {
        Self { context, record, downloads: 0, bytes: 0, listed: HashMap::new() }
    }

    /// The oldest execution that n8n still has, going up through retries and callers.
    pub(super) async fn founder(&self, execution: &Arc<Execution>) -> Result<Arc<Execution>, Failure> {
        let mut oldest = self.first_attempt(execution).await?;
        while let Some(caller) = self.caller(&oldest).await? {
            oldest = self.first_attempt(&caller).await?;
        }
        Ok(oldest)
    }

    /// The execution that `execution` is a retry of, at any remove; or itself.
    pub(super) async fn first_attempt(&self, execution: &Arc<Execution>) -> Result<Arc<Execution>, Failure> {
        let mut first = execution.clone();
        while let Some(earlier) = self.older(first.meta().retry_of.as_deref(), &first).await? {
            first = earlier;
        }
        Ok(first)
    }

    /// The execution that started `first_attempt` as its sub-workflow.
    pub(super) async fn caller(&self, first_attempt: &Execution) -> Result<Option<Arc<Execution>>, Failure> {
        // An error workflow names the failure that it reports in the same place.
        let caller = first_attempt.parent_id().filter(|_| first_attempt.meta().mode != "error");
        self.older(caller, first_attempt).await
    }

    /// `first` and every retry that comes from it.
    pub(super) async fn attempts(&mut self, first: Arc<Execution>) -> Result<Vec<Relative>, Failure> {
        let meta = first.meta().clone();
        let mut found = vec![Relative::Read(first)];
        if meta.status == "success" && meta.retry_of.is_none() {
            return Ok(found);
        }
        let later = self.later_executions(&meta).await?;
        if !later.is_complete {
            found.push(Relative::Unread(Unread::Unsearched { of: meta.id.clone() }));
        }
        let mut seen = HashSet::from([meta.id.clone()]);
        // If the execution that `first` retries is gone, its other retries are still its kin.
        let siblings = later.rows.iter().filter(|row| meta.retry_of.is_some() && row.retry_of == meta.retry_of);
        let mut pending: Vec<(String, String)> = siblings.map(|row| (row.id.clone(), row.status.clone())).collect();
        let mut parent = Some(meta);
        loop {
            if let Some(parent) = parent.take() {
                pending.extend(self.retries_of(&parent, &later.rows, &mut found)?);
            }
            let Some((id, status)) = pending.pop() else { return Ok(found) };
            if !seen.insert(id.clone()) {
                continue;
            }
            let is_listed = later.rows.iter().any(|row| row.id == id);
            found.push(match self.download(&id).await? {
                Some(retry) => {
                    parent = Some(retry.meta().clone());
                    Relative::Read(retry)
                }
                None if is_listed => Relative::Unread(Unread::NoData { id, status }),
                None => Relative::Unread(Unread::NotSaved { id, status }),
            });
        }
    }

    /// The executions that `call` of `parent` started.
    pub(super) async fn children(&mut self, parent: &Execution, call: &SubWorkflowCall) -> Result<Children, Failure> {
        let mut candidates = call.linked_ids.clone();
        // A call made once per item keeps no links when it fails, and one that tried again only the last.
        if (candidates.len() < call.count || call.tries_again) && call.started_at.is_some() {
            let filter = ExecutionFilter {
                workflow_id: call.workflow_id.clone(),
                started_since: call.started_at,
                until: call.ended_at,
                ..ExecutionFilter::default()
            };
            let listed = self.list(filter).await?;
            let may_be_child = |row: &&ExecutionMeta| {
                matches!(row.mode.as_str(), "integrated" | "manual")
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
        Ok(Children { missing: call.count.saturating_sub(read.len()), read })
    }

    /// The id and status of each direct retry of `parent`, by n8n's list and by our record. One that was never
    /// answered, and that the list does not account for, goes into `found`.
    fn retries_of(
        &self,
        parent: &ExecutionMeta,
        later: &[ExecutionMeta],
        found: &mut Vec<Relative>,
    ) -> Result<Vec<(String, String)>, Failure> {
        let listed = later.iter().filter(|row| row.retry_of.as_ref() == Some(&parent.id));
        let mut retries: HashMap<String, String> = listed.map(|row| (row.id.clone(), row.status.clone())).collect();
        retries.extend(parent.retry_success_id.clone().map(|id| (id, "success".to_owned())));
        let attempts = self.record.attempts(parent)?;
        for attempt in &attempts {
            if let Attempt::Ran { id, status } = attempt {
                retries.entry(id.clone()).or_insert(status.clone());
            }
        }
        if attempts.len() > retries.len() {
            found.push(Relative::Unread(Unread::Unanswered { of: parent.id.clone() }));
        }
        let mut retries = Vec::from_iter(retries);
        retries.sort_by(|(a, _), (b, _)| id_order(b).cmp(&id_order(a)));
        Ok(retries)
    }

    async fn later_executions(&mut self, of: &ExecutionMeta) -> Result<Rows, Failure> {
        // Without the execution that it retries, there is no telling when its kin began.
        let since = of.started_at.filter(|_| of.retry_of.is_none());
        if let Some((_, rows)) = self.listed.get(&of.workflow_id).filter(|(from, _)| *from <= since) {
            return Ok(rows.clone());
        }
        let workflow_id = Some(of.workflow_id.clone());
        let rows =
            self.list(ExecutionFilter { workflow_id, started_since: since, ..ExecutionFilter::default() }).await?;
        self.listed.insert(of.workflow_id.clone(), (since, rows.clone()));
        Ok(rows)
    }

    async fn list(&self, filter: ExecutionFilter) -> Result<Rows, Failure> {
        let (rows, more) = self.context.client().executions(filter, None).await?.take(usize::MAX).await?;
        Ok(Rows { rows: rows.into_iter().map(|(row, _)| row).collect(), is_complete: more.is_none() })
    }

    /// The execution `id`, if it came before `than`. Ids only fall on the way up, so no walk goes round in a circle.
    async fn older(&self, id: Option<&str>, than: &Execution) -> Result<Option<Arc<Execution>>, Failure> {
        match id.filter(|id| id_order(id) < id_order(&than.meta().id)) {
            Some(id) => Ok(self.context.loader.find(id).await?),
            None => Ok(None),
        }
    }

    /// An execution, unless n8n does not have it or enough have been downloaded.
    async fn download(&mut self, id: &str) -> Result<Option<Arc<Execution>>, Failure> {
        if self.downloads >= MOST_DOWNLOADS || self.bytes >= MOST_BYTES {
            return Ok(None);
        }
        let found = match self.context.loader.find(id).await {
            Err(Error::TooLarge { .. }) => None,
            found => found?,
        };
        self.downloads += 1;
        self.bytes += found.as_ref().map_or(0, |execution| execution.size());
        Ok(found)
    }
}
