//! Calls on large executions take turns. That bounds memory however many clients there are, and leaves room for the
//! calls on small ones, which never wait.

use std::sync::Arc;

use moka::future::Cache;
use tokio::sync::{OnceCell, OwnedSemaphorePermit, Semaphore};

/// An execution of more bytes is large.
pub(crate) const SMALL: u64 = 2 << 20;
const AT_ONCE: usize = 4;

/// The turns, as one call sees them. It needs one however many executions it reads, and keeps it until it ends.
#[derive(Clone)]
pub(crate) struct Turns {
    free: Arc<Semaphore>,
    /// The ids of the executions that are known to be large.
    large: Cache<String, ()>,
    own: Arc<OnceCell<OwnedSemaphorePermit>>,
}

impl Turns {
    pub(crate) fn new() -> Self {
        Self { free: Arc::new(Semaphore::new(AT_ONCE)), large: Cache::new(10_000), own: Arc::default() }
    }

    pub(crate) fn for_call(&self) -> Self {
        Self { own: Arc::default(), ..self.clone() }
    }

    pub(crate) async fn wait_if_large(&self, id: &str) {
        if self.large.contains_key(id) {
            let _ = self.own.get_or_try_init(|| self.free.clone().acquire_owned()).await;
        }
    }

    /// Whether a download may turn out large, with the turn that was borrowed for it if this call has none.
    pub(crate) fn borrow(&self) -> (bool, Option<OwnedSemaphorePermit>) {
        let borrowed = (!self.own.initialized()).then(|| self.free.clone().try_acquire_owned().ok()).flatten();
        (self.own.initialized() || borrowed.is_some(), borrowed)
    }

    pub(crate) async fn found_large(&self, id: &str, borrowed: Option<OwnedSemaphorePermit>) {
        self.large.insert(id.into(), ()).await;
        borrowed.into_iter().for_each(|turn| drop(self.own.set(turn)));
    }
}
