//! What n8n says about an execution without its data.

use jiff::Timestamp;
use json_view::Raw;

use super::{Mode, Status};

/// A row of the execution list, and the head of a full execution.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ExecutionMeta {
    /// The execution's id.
    pub id: String,
    /// The id of the workflow that ran.
    pub workflow_id: String,
    /// How far it got.
    pub status: Status,
    /// How it was started.
    pub mode: Mode,
    /// When it started.
    pub started_at: Option<Timestamp>,
    /// When it ended or began to wait.
    pub stopped_at: Option<Timestamp>,
    /// When a waiting execution goes on by itself.
    pub wait_till: Option<Timestamp>,
    /// The execution that this one retries.
    pub retry_of: Option<String>,
    /// The retry of this one that succeeded.
    pub retry_success_id: Option<String>,
    /// The stored size, on 2.x. The reply is about half as large again.
    pub stored_bytes: Option<u64>,
    /// The version of the workflow that ran, on 2.x.
    pub workflow_version_id: Option<String>,
    finished: bool,
}

impl ExecutionMeta {
    /// Reads a list row or a reply without data.
    pub fn read(raw: Raw) -> Self {
        let mut meta = Self::default();
        raw.entries().for_each(|(key, value)| meta.set(&key, value));
        meta.complete()
    }

    pub(crate) fn set(&mut self, key: &str, value: Raw) {
        let text = || value.scalar().map(String::from);
        let time = || value.text().and_then(|text| text.parse().ok());
        match key {
            "id" => self.id = text().unwrap_or_default(),
            "workflowId" => self.workflow_id = text().unwrap_or_default(),
            "status" => self.status = Status::named(&value.text().unwrap_or_default()),
            "mode" => self.mode = Mode::named(&value.text().unwrap_or_default()),
            "startedAt" => self.started_at = time(),
            "stoppedAt" => self.stopped_at = time(),
            "waitTill" => self.wait_till = time(),
            "retryOf" => self.retry_of = text(),
            "retrySuccessId" => self.retry_success_id = text(),
            "jsonSizeBytes" => self.stored_bytes = value.number(),
            "workflowVersionId" => self.workflow_version_id = text(),
            "finished" => self.finished = value.is_true(),
            _ => {}
        }
    }

    /// Early 1.x versions send no status, only what it follows from.
    pub(crate) fn complete(mut self) -> Self {
        if self.status == Status::Unknown {
            if self.finished {
                self.status = Status::Success;
            } else if self.wait_till.is_some() {
                self.status = Status::Waiting;
            } else if self.stopped_at.is_some() {
                self.status = Status::Error;
            }
        }
        self
    }

    /// Whether its data will not change any more.
    pub fn has_ended(&self) -> bool {
        matches!(self.status, Status::Success | Status::Canceled) || self.has_failed()
    }

    /// Whether it ended in an error or a crash.
    pub fn has_failed(&self) -> bool {
        self.status.is_failure()
    }

    /// When it ended or began to wait, or else when it started.
    pub fn ended_at(&self) -> Option<Timestamp> {
        self.stopped_at.or(self.started_at)
    }

    /// Whether it is a run of the published workflow, and no test or retry.
    pub fn is_production(&self) -> bool {
        !self.mode.is_test() && !matches!(self.mode, Mode::Retry | Mode::CommandLine)
    }

    /// Milliseconds from start to stop.
    pub fn duration(&self) -> Option<i64> {
        Some(self.stopped_at?.as_millisecond() - self.started_at?.as_millisecond())
    }

    /// Whether `other` describes the same state of the same execution. Only fields that every kind of reply has count.
    pub fn is_same_state(&self, other: &Self) -> bool {
        let state = |meta: &Self| (meta.started_at, meta.stopped_at, meta.wait_till);
        (&self.id, &self.workflow_id, &self.status, &self.retry_success_id, state(self))
            == (&other.id, &other.workflow_id, &other.status, &other.retry_success_id, state(other))
            && self.stored_bytes.zip(other.stored_bytes).is_none_or(|(ours, theirs)| ours == theirs)
    }
}

/// A key that sorts execution ids from old to new.
pub fn id_order(id: &str) -> (usize, &str) {
    (id.len(), id)
}
