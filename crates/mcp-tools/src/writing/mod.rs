//! The sequences of requests that change a workflow, shared by the tools that write.

mod callers;
mod checks;
mod create;
mod files;
mod own_run;
mod publish;
mod reach;
mod renames;
mod runs;
mod settings;
mod tags;
mod unseen_draft;
mod update;
mod validation;
mod webhook;

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

pub(crate) use callers::published_callers;
pub(crate) use checks::failed_checks;
pub(crate) use create::{NewWorkflow, Strictness, create};
pub(crate) use files::{WorkflowFile, read_workflow_file};
pub(crate) use own_run::OwnRun;
pub(crate) use publish::{publish, unconfirmed_triggers, unpublish};
pub(crate) use renames::refuse_lost_state;
pub(crate) use runs::{Ran, summary_of_run};
use tokio::sync::OwnedMutexGuard;
use tokio::time::Instant;
use tokio_util::task::TaskTracker;
pub(crate) use unseen_draft::refuse_unseen_draft;
pub(crate) use update::{Change, Terms, update};
pub(crate) use webhook::{call_when_registered, webhook_call};
use workflow_edit::Document;

use crate::Failure;
use crate::context::Context;
use crate::in_use::InUse;

/// What this server's writes share.
#[derive(Default)]
pub(crate) struct Writes {
    pub(crate) tasks: TaskTracker,
    locks: InUse<tokio::sync::Mutex<()>>,
    /// When a workflow was last published. n8n 2.x goes on running the old version for a moment.
    pub(crate) last_publish: Mutex<Option<Instant>>,
    /// For each workflow that this server unpublished, the version that was live.
    unpublished: Mutex<HashMap<String, String>>,
}

impl Writes {
    fn unpublished_version(&self, id: &str) -> Option<String> {
        self.unpublished().get(id).cloned()
    }

    fn unpublished(&self) -> MutexGuard<'_, HashMap<String, String>> {
        self.unpublished.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Context {
    /// The workflow that `text` names, read under a lock that our other writes to it wait for. n8n has no conflict
    /// check, so of two edits made at once, one would be lost.
    pub(crate) async fn locked_workflow(&self, text: &str) -> Result<(Document, OwnedMutexGuard<()>), Failure> {
        let id = self.workflow(text).await?.id;
        let guard = self.writes.locks.get(&id).lock_owned().await;
        Ok((self.read_again(&id).await?, guard))
    }

    pub(crate) async fn read_again(&self, id: &str) -> Result<Document, Failure> {
        Ok(self.document(self.client().workflow(id).await?))
    }
}
