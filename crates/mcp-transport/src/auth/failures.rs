//! Counts failed log-ins by address.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

const MOST_FAILURES: u32 = 20;
const WINDOW: Duration = Duration::from_secs(60);
const MOST_ADDRESSES: usize = 10_000;

/// Only guesses are ever refused for this. Behind a proxy all callers share one address, and a stranger must
/// not be able to lock the others out.
#[derive(Default)]
pub(crate) struct FailedLogins(Mutex<HashMap<IpAddr, (Instant, u32)>>);

impl FailedLogins {
    /// Counts one failure. Past the limit, gives how long the address should wait.
    pub(crate) fn count(&self, address: IpAddr) -> Option<Duration> {
        let mut counts = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if counts.len() >= MOST_ADDRESSES {
            counts.clear();
        }
        let entry = counts.entry(address).or_insert((Instant::now(), 0));
        if entry.0.elapsed() >= WINDOW {
            *entry = (Instant::now(), 0);
        }
        entry.1 = entry.1.saturating_add(1);
        (entry.1 > MOST_FAILURES).then(|| WINDOW.saturating_sub(entry.0.elapsed()))
    }
}
