//! Repeats a read while that may help. A write is never repeated.

use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};

const FIRST_WAIT: Duration = Duration::from_millis(150);
/// A server that asks for a longer wait is not waited for.
const LONGEST_WAIT: Duration = Duration::from_secs(10);

/// A failure that says whether to ask again.
pub(super) trait ReadFailure: std::fmt::Display {
    fn is_worth_repeating(&self) -> bool;

    /// How long the server asked to be left alone.
    fn asked_wait(&self) -> Option<Duration> {
        None
    }
}

/// Runs `read`, and up to `most_repeats` times again, with longer waits each time.
pub(super) async fn repeated<T, E: ReadFailure, F: Future<Output = Result<T, E>>>(
    most_repeats: usize,
    read: impl FnMut() -> F,
) -> Result<T, E> {
    read.retry(ExponentialBuilder::new().with_min_delay(FIRST_WAIT).with_max_times(most_repeats).with_jitter())
        .when(E::is_worth_repeating)
        .adjust(|failure, wait| match failure.asked_wait() {
            Some(asked) if asked > LONGEST_WAIT => None,
            Some(asked) => wait.map(|wait| wait.max(asked)),
            None => wait,
        })
        .notify(|failure, wait| tracing::debug!(?wait, error = ?failure.to_string(), "repeating a read"))
        .await
}
