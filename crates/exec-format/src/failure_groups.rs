//! Many failures, grouped by workflow, node and cause.

use std::collections::{BTreeSet, HashSet};

use indexmap::IndexMap;
use jiff::Timestamp;
use n8n_model::{Status, id_order};
use serde::Serialize;
use serde_with::skip_serializing_none;

use crate::Case;
use crate::diagnosis::Cause;
use crate::words::{normalised, time};

/// What one failed execution comes down to. It is small, so a scan need not keep the execution.
#[derive(Debug, Clone)]
pub struct FailureRecord {
    id: String,
    workflow_name: String,
    /// When it ended. One that waited may have started long before.
    failed_at: Option<Timestamp>,
    /// When the execution that holds the cause ended.
    cause_failed_at: Option<Timestamp>,
    is_retry: bool,
    /// The executions from this one down to the cause.
    chain: Vec<String>,
    /// The workflow that holds the cause.
    cause_workflow_id: String,
    cause_workflow_name: String,
    node_name: Option<String>,
    headline: String,
}

impl Case {
    /// The first cause of the execution's failure, if it failed.
    pub fn failure_record(&self) -> Option<FailureRecord> {
        let (reader, meta) = (self.reader(), self.reader().meta());
        let cause = Cause::of_execution(self, reader)?;
        let root = cause.root();
        let headline = crate::diagnosis::missing_data(root.reader)
            .filter(|_| !root.is_recorded())
            .unwrap_or_else(|| root.error.headline());
        Some(FailureRecord {
            id: meta.id.clone(),
            workflow_name: reader.stored.workflow_name.clone(),
            failed_at: meta.ended_at(),
            cause_failed_at: root.reader.meta().ended_at(),
            is_retry: meta.retry_of.is_some(),
            cause_workflow_id: root.reader.meta().workflow_id.clone(),
            cause_workflow_name: root.reader.stored.workflow_name.clone(),
            node_name: root.node_name().map(String::from),
            headline: if meta.status == Status::Crashed { format!("crashed: {headline}") } else { headline },
            chain: cause.chain,
        })
    }
}

/// The failures that share a workflow, a node and a cause.
#[skip_serializing_none]
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct FailureGroup {
    /// The workflow that holds the cause.
    pub workflow_id: String,
    /// Its name.
    pub workflow_name: String,
    /// The node.
    pub node_name: Option<String>,
    /// The cause. Where the failures word it differently, `#` stands for ids, numbers and times.
    pub cause: String,
    /// How often it happened. A retry, and a caller that failed with its sub-workflow, do not count again.
    pub count: usize,
    /// How many retries failed the same way.
    pub retries: Option<usize>,
    /// The workflows that failed because they called this one.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub callers: BTreeSet<String>,
    /// When the first one failed.
    pub first_seen: Option<String>,
    /// When the last one failed.
    pub last_seen: Option<String>,
    /// The last one.
    pub example_id: String,
    /// When the workflow that holds the cause last failed of it.
    #[serde(skip)]
    pub last_failed_at: Option<Timestamp>,
    /// Whether production has run that workflow with success since. For the caller to fill in: it takes a request.
    pub succeeded_since: Option<bool>,
}

/// Groups failures.
#[derive(Debug, Clone, Default)]
pub struct FailureGroups(IndexMap<GroupKey, Vec<FailureRecord>>);

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
struct GroupKey {
    workflow_id: String,
    node_name: Option<String>,
    /// The cause, without what varies.
    pattern: String,
}

impl FailureGroups {
    /// Adds one failure.
    pub fn add(&mut self, record: FailureRecord) {
        let key = GroupKey {
            workflow_id: record.cause_workflow_id.clone(),
            node_name: record.node_name.clone(),
            pattern: normalised(&record.headline),
        };
        self.0.entry(key).or_default().push(record);
    }

    /// The groups, the largest first.
    pub fn finish(self) -> Vec<FailureGroup> {
        let mut groups: Vec<_> = self.0.into_iter().filter_map(|(key, records)| group(key.pattern, &records)).collect();
        groups.sort_by(|a, b| (b.count, id_order(&b.example_id)).cmp(&(a.count, id_order(&a.example_id))));
        groups
    }
}

fn group(pattern: String, records: &[FailureRecord]) -> Option<FailureGroup> {
    // An execution that stands below another in a chain is the same incident.
    let called: HashSet<&String> = records.iter().flat_map(|record| record.chain.iter().skip(1)).collect();
    let incidents: Vec<&FailureRecord> = records.iter().filter(|record| !called.contains(&record.id)).collect();
    let retries = incidents.iter().filter(|incident| incident.is_retry).count();
    let last = incidents.iter().max_by_key(|incident| (incident.failed_at, id_order(&incident.id)))?;
    let times = || incidents.iter().filter_map(|incident| incident.failed_at);
    Some(FailureGroup {
        workflow_id: last.cause_workflow_id.clone(),
        workflow_name: last.cause_workflow_name.clone(),
        node_name: last.node_name.clone(),
        cause: if records.iter().all(|record| record.headline == last.headline) {
            last.headline.clone()
        } else {
            pattern
        },
        count: (incidents.len() - retries).max(1),
        retries: (retries > 0).then_some(retries),
        callers: records
            .iter()
            .filter(|record| record.chain.len() > 1)
            .map(|record| record.workflow_name.clone())
            .take(20)
            .collect(),
        first_seen: times().min().map(time),
        last_seen: times().max().map(time),
        example_id: last.id.clone(),
        last_failed_at: records.iter().filter_map(|record| record.cause_failed_at).max(),
        succeeded_since: None,
    })
}
