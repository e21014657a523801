//! The finished executions that are kept in memory; the one used longest ago goes first. `moka`, which the other
//! caches use, frees what it evicts only some time later, which is too late for values this large.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use exec_format::Execution;
use lru::LruCache;
use n8n_api::client::Error;
use tokio::sync::OnceCell;

use crate::in_use::InUse;

/// What an execution takes beside its text and index.
const OVERHEAD: u64 = 4 << 10;

type Outcome = Result<Arc<Execution>, Error>;

pub(crate) struct ExecutionCache {
    capacity: u64,
    state: Mutex<State>,
    downloads: InUse<OnceCell<Outcome>>,
}

struct State {
    kept: LruCache<String, Kept>,
    bytes: u64,
}

struct Kept {
    execution: Arc<Execution>,
    bytes: u64,
}

impl ExecutionCache {
    pub(crate) fn new(capacity: u64) -> Self {
        Self {
            capacity,
            state: Mutex::new(State { kept: LruCache::unbounded(), bytes: 0 }),
            downloads: InUse::default(),
        }
    }

    pub(crate) fn get(&self, id: &str) -> Option<Arc<Execution>> {
        self.state().kept.get(id).map(|kept| kept.execution.clone())
    }

    pub(crate) fn remove(&self, id: &str) {
        let mut state = self.state();
        state.bytes -= state.kept.pop(id).map_or(0, |kept| kept.bytes);
    }

    /// Runs `download` and keeps what it brings. Calls that want the same execution at once share one, and its error.
    pub(crate) async fn shared(&self, id: &str, download: impl Future<Output = Outcome>) -> Outcome {
        let download = async || match download.await {
            // The next call may have a higher limit.
            Err(error @ Error::TooLarge { .. }) => Err(error),
            outcome => {
                outcome.iter().for_each(|execution| self.keep(id, execution));
                // A call that comes later must not be given this one unchecked.
                self.downloads.forget(id);
                Ok(outcome)
            }
        };
        self.downloads.get(id).get_or_try_init(download).await?.clone()
    }

    pub(crate) fn keep(&self, id: &str, execution: &Arc<Execution>) {
        let bytes = execution.memory() as u64 + OVERHEAD;
        if !execution.meta().has_ended() || bytes > self.capacity {
            return;
        }
        let mut state = self.state();
        state.bytes += bytes;
        state.bytes -= state
            .kept
            .put(id.into(), Kept { execution: execution.clone(), bytes })
            .map_or(0, |replaced| replaced.bytes);
        while state.bytes > self.capacity
            && let Some((_, oldest)) = state.kept.pop_lru()
        {
            state.bytes -= oldest.bytes;
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
