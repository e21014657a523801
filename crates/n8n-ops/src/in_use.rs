//! Values that calls share by an id, for as long as one of them holds it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

#[derive(Default)]
pub(crate) struct InUse<T>(Mutex<HashMap<String, Weak<T>>>);

impl<T: Default> InUse<T> {
    /// The value that another call holds for `id`, or else a new one.
    pub(crate) fn get(&self, id: &str) -> Arc<T> {
        let mut values = self.values();
        values.retain(|_, value| value.strong_count() > 0);
        let value = values.get(id).and_then(Weak::upgrade).unwrap_or_default();
        values.insert(id.into(), Arc::downgrade(&value));
        value
    }

    /// Lets the next call for `id` start anew.
    pub(crate) fn forget(&self, id: &str) {
        self.values().remove(id);
    }

    fn values(&self) -> MutexGuard<'_, HashMap<String, Weak<T>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
