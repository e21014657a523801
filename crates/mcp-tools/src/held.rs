//! The executions that are kept in memory; the one used longest ago goes first. `moka`, which the other caches use,
//! frees what it evicts only some time later, which is too late for values this large.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use exec_format::Execution;
use tokio::sync::OnceCell;

/// An execution, or the place for one that is being downloaded.
type Slot = Arc<OnceCell<Arc<Execution>>>;

pub(crate) struct Held {
    bytes: u64,
    /// Each with when it was last used.
    slots: Mutex<HashMap<String, (Instant, Slot)>>,
}

impl Held {
    pub(crate) fn new(bytes: u64) -> Self {
        Self { bytes, slots: Mutex::default() }
    }

    fn slots(&self) -> MutexGuard<'_, HashMap<String, (Instant, Slot)>> {
        self.slots.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn get(&self, id: &str) -> Option<Arc<Execution>> {
        let mut slots = self.slots();
        let (used, slot) = slots.get_mut(id)?;
        *used = Instant::now();
        slot.get().cloned()
    }

    pub(crate) fn remove(&self, id: &str) {
        self.slots().remove(id);
    }

    pub(crate) async fn get_or_download<E>(
        &self,
        id: &str,
        download: impl Future<Output = Result<Arc<Execution>, E>>,
    ) -> Result<Arc<Execution>, E> {
        let slot = self.slots().entry(id.into()).or_insert_with(|| (Instant::now(), Slot::default())).1.clone();
        let execution = slot.get_or_try_init(|| download).await.cloned();
        drop(slot);
        self.get(id);
        self.make_room();
        execution
    }

    fn make_room(&self) {
        let weight = |slot: &Slot| slot.get().map_or(0, |execution| execution.size() as u64 + (16 << 10));
        let mut slots = self.slots();
        // An empty slot that nobody waits on is that of a download that failed, and one too large would push out all others.
        slots.retain(
            |_, (_, slot)| if slot.initialized() { weight(slot) <= self.bytes } else { Arc::strong_count(slot) > 1 },
        );
        let mut total: u64 = slots.values().map(|(_, slot)| weight(slot)).sum();
        while total > self.bytes {
            let filled = slots.iter().filter(|(_, (_, slot))| slot.initialized());
            let oldest = filled.min_by_key(|(_, (used, _))| *used).map(|(id, _)| id.clone());
            let Some((_, slot)) = oldest.and_then(|id| slots.remove(&id)) else { break };
            total = total.saturating_sub(weight(&slot));
        }
    }
}
