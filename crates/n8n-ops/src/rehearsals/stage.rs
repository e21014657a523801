//! The copies of one call. It checks that they can be removed before it makes any, and sees them gone before it returns.

use std::sync::{Mutex, PoisonError};

use futures::future::join_all;
use jiff::Timestamp;
use n8n_api::CopyMark;
use tokio::task::JoinHandle;

use super::copy::Copy;
use super::life::remove;
use crate::{Instance, OpsError};

pub(super) struct Stage<'s> {
    pub(super) instance: &'s Instance,
    /// Each ends when its copy is gone, with a note if it could not be removed.
    lives: Mutex<Vec<JoinHandle<Option<String>>>>,
}

impl<'s> Stage<'s> {
    pub(super) async fn new(instance: &'s Instance) -> Result<Self, OpsError> {
        let may_remove = instance.client().check_may_remove_workflows().await;
        may_remove.map_err(|error| {
            OpsError::from(error).and("nothing was rehearsed, as a copy could not be removed again")
        })?;
        Ok(Self { instance, lives: Mutex::default() })
    }

    /// Runs `work`, which opens copies here, and gives what it gave with a note on each copy that is left.
    pub(super) async fn run<T>(
        &self,
        work: impl Future<Output = Result<T, OpsError>>,
    ) -> Result<(T, Vec<String>), OpsError> {
        let (outcome, ()) = tokio::join!(work, sweep(self.instance));
        let lives = std::mem::take(&mut *self.lives.lock().unwrap_or_else(PoisonError::into_inner));
        let left: Vec<String> = join_all(lives).await.into_iter().flatten().flatten().collect();
        match outcome {
            Ok(done) => Ok((done, left)),
            Err(error) => Err(left.into_iter().fold(error, OpsError::and)),
        }
    }

    /// Publishes the copy that `workflow` writes for a new mark. It is removed when it is dropped.
    pub(super) async fn open(&self, workflow: impl FnOnce(&CopyMark) -> String) -> Result<Copy, OpsError> {
        let expiry =
            Timestamp::now().checked_add(self.instance.options.copy_lifetime).map_err(|error| error.to_string())?;
        let mark = CopyMark::new(&uuid::Uuid::new_v4().simple().to_string(), expiry);
        let (opening, life) = Copy::open(self.instance, workflow(&mark), mark);
        self.lives.lock().unwrap_or_else(PoisonError::into_inner).push(life);
        opening.await
    }
}

/// Removes the expired copies that a killed process has left. What fails here is tried again by the next rehearsal.
async fn sweep(instance: &Instance) {
    let copies = instance.client().rehearsal_copies().await.unwrap_or_default();
    for (id, _) in copies.into_iter().filter(|(_, mark)| mark.expiry < Timestamp::now()) {
        // A task of its own is not cut off between unpublishing and deleting.
        let own = instance.detached();
        drop(instance.rehearsals.copies.spawn(async move { remove(&own, &id).await }).await);
    }
}
