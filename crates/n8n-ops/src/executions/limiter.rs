//! Calls on large executions take turns. That bounds memory however many clients there are, and leaves room for the
//! calls on small ones, which never wait.

use std::sync::Arc;

use moka::future::Cache;
use tokio::sync::{OnceCell, OwnedSemaphorePermit, Semaphore};

/// An execution of more bytes is large.
pub(super) const SMALL: u64 = 2 << 20;
const AT_ONCE: usize = 4;

/// The limiter, as one call sees it. A call needs one turn however many executions it reads, and keeps it until it ends.
#[derive(Clone)]
pub(super) struct LargeExecutionLimiter {
    free: Arc<Semaphore>,
    /// The ids of the executions that are known to be large.
    large: Cache<String, ()>,
    own: Arc<OnceCell<OwnedSemaphorePermit>>,
}

/// Whether a download may turn out large.
pub(super) enum Turn {
    /// Its call has a turn.
    Own,
    /// One was free, and is given back if the execution is small.
    Borrowed(OwnedSemaphorePermit),
    None,
}

impl LargeExecutionLimiter {
    pub(super) fn new() -> Self {
        Self { free: Arc::new(Semaphore::new(AT_ONCE)), large: Cache::new(10_000), own: Arc::default() }
    }

    pub(super) fn for_call(&self) -> Self {
        Self { own: Arc::default(), ..self.clone() }
    }

    pub(super) async fn wait_if_large(&self, id: &str) {
        if self.large.contains_key(id) {
            let _ = self.own.get_or_try_init(|| self.free.clone().acquire_owned()).await;
        }
    }

    /// The turn that a download can have without waiting.
    pub(super) fn try_turn(&self) -> Turn {
        if self.own.initialized() {
            return Turn::Own;
        }
        self.free.clone().try_acquire_owned().map_or(Turn::None, Turn::Borrowed)
    }

    /// Remembers that `id` is large, and lets this call keep a borrowed turn.
    pub(super) async fn found_large(&self, id: &str, turn: Turn) {
        self.large.insert(id.into(), ()).await;
        if let Turn::Borrowed(permit) = turn {
            drop(self.own.set(permit));
        }
    }
}
