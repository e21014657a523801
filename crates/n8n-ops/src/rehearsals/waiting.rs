//! Asking n8n again until something that it does by itself has happened.

use std::time::Duration;

use tokio::time::{Instant, sleep};

/// How long n8n may take to serve a webhook that was published, to store a run that has answered, and to unpublish.
const LONGEST_WAIT: Duration = Duration::from_secs(15);
const FIRST_PAUSE: Duration = Duration::from_millis(5);
const LONGEST_PAUSE: Duration = Duration::from_millis(250);

/// Pauses that grow, up to [`LONGEST_WAIT`] in all.
pub(super) struct Waiting {
    pause: Duration,
    deadline: Instant,
}

impl Waiting {
    pub(super) fn new() -> Self {
        Self { pause: FIRST_PAUSE, deadline: Instant::now() + LONGEST_WAIT }
    }

    /// Says whether it is worth another try.
    pub(super) async fn pause(&mut self) -> bool {
        sleep(self.pause).await;
        self.pause = (self.pause * 3 / 2).min(LONGEST_PAUSE);
        Instant::now() < self.deadline
    }

    /// Whether it has taken longer than it usually does.
    pub(super) fn is_long(&self) -> bool {
        self.pause == LONGEST_PAUSE
    }
}
