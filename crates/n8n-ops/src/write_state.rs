//! What one process remembers about its own writes.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use tokio::sync::OwnedMutexGuard;
use tokio::time::Instant;

use crate::in_use::InUse;

#[derive(Default)]
pub(crate) struct WriteState {
    locks: InUse<tokio::sync::Mutex<()>>,
    memory: Mutex<Memory>,
}

#[derive(Default)]
struct Memory {
    last_publish: Option<Instant>,
    /// For each workflow that was unpublished from here, the version that was live.
    unpublished: HashMap<String, String>,
}

impl WriteState {
    /// Waits for our other writes to the workflow `id`, and holds up those that come later.
    pub(crate) async fn lock(&self, id: &str) -> OwnedMutexGuard<()> {
        self.locks.get(id).lock_owned().await
    }

    pub(crate) fn note_published(&self, id: &str) {
        let mut memory = self.memory();
        memory.unpublished.remove(id);
        memory.last_publish = Some(Instant::now());
    }

    pub(crate) fn note_unpublished(&self, id: &str, version_id: &str) {
        self.memory().unpublished.insert(id.to_owned(), version_id.to_owned());
    }

    /// When any workflow was last published from here.
    pub(crate) fn last_publish(&self) -> Option<Instant> {
        self.memory().last_publish
    }

    /// The version that was live when the workflow `id` was unpublished from here.
    pub(crate) fn unpublished_version(&self, id: &str) -> Option<String> {
        self.memory().unpublished.get(id).cloned()
    }

    fn memory(&self) -> MutexGuard<'_, Memory> {
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
