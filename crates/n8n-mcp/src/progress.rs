//! A command's progress, on a terminal.

use std::time::Duration;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use n8n_ops::{OpsError, Progress};

/// Quicker work shows no progress bar.
const BAR_DELAY: Duration = Duration::from_millis(400);

/// Runs `work`, and shows on standard error what it reports to `progress`.
pub async fn with_bar<T>(progress: &Progress, work: impl Future<Output = Result<T, OpsError>>) -> Result<T> {
    let (bar, steps) = (ProgressBar::no_length(), progress.watch());
    let draw = async {
        tokio::time::sleep(BAR_DELAY).await;
        loop {
            let step = steps.borrow().clone();
            let template = match step.bytes {
                Some((_, Some(_))) => "{msg} {bar:30} {bytes} of {total_bytes}",
                Some(_) => "{spinner} {msg} {bytes}",
                None => "{spinner} {msg} {elapsed}",
            };
            bar.set_style(ProgressStyle::with_template(template)?);
            let (bytes, total) = step.bytes.unwrap_or_default();
            bar.set_length(total.unwrap_or(bytes));
            bar.set_position(bytes);
            bar.set_message(step.message);
            bar.tick();
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    };
    let outcome = tokio::select! {
        outcome = work => outcome.map_err(Into::into),
        failed = draw => failed,
    };
    bar.finish_and_clear();
    outcome
}
