//! Reads many executions, within bounds, and says what it did not read.

use std::sync::Arc;
use std::time::Duration;

use exec_format::{Execution, plural};
use futures::StreamExt;
use n8n_api::client::{Error, ExecutionFilter, ListCursor, ListedExecution, Page};
use serde::Serialize;
use serde_with::skip_serializing_none;
use tokio::time::{Instant, timeout_at};

use crate::Instance;
use crate::OpsError;

const MOST_EXECUTIONS: usize = 100;
const MOST_BYTES: usize = 256 << 20;
const MOST_TIME: Duration = Duration::from_secs(25);
const DOWNLOADS_AT_ONCE: usize = 4;
const SKIPS_LISTED: usize = 10;

/// What a scan found.
pub struct Scan<T> {
    /// For each execution from new to old: what was found, or why it was skipped, and the cursor after it.
    steps: Vec<Step<T>>,
    /// The cursor after the last step, if more executions follow.
    cursor: Option<ListCursor>,
    omits_waiting: bool,
}

struct Step<T> {
    id: String,
    started_at: Option<jiff::Timestamp>,
    outcome: Result<Option<T>, String>,
    cursor: ListCursor,
}

/// How far a scan got.
#[skip_serializing_none]
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Coverage {
    /// How many executions were read.
    pub scanned: usize,
    /// When the oldest one started.
    back_to: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    not_scanned: Vec<String>,
    /// Where the older ones begin.
    pub next_cursor: Option<String>,
    #[serde(skip)]
    skipped: usize,
}

impl Coverage {
    /// The end of the message: what the answer does not cover.
    pub fn caveat(&self) -> String {
        let skipped = (self.skipped > 0).then(|| format!("; {} could not be scanned", plural(self.skipped, "other")));
        skipped.into_iter().chain(self.next_cursor.as_ref().map(|_| "; older ones were not scanned".into())).collect()
    }
}

impl<T> Scan<T> {
    /// What was found, from new to old.
    pub fn found(&self) -> impl Iterator<Item = &T> {
        self.steps.iter().filter_map(|step| step.outcome.as_ref().ok()?.as_ref())
    }

    /// Why the first execution that was skipped could not be read.
    pub fn first_skip(&self) -> Option<&String> {
        self.steps.iter().find_map(|step| step.outcome.as_ref().err())
    }

    /// The coverage of a reply that shows only the first `shown` results, so that its cursor leads to the others.
    pub fn coverage(&self, shown: usize) -> Coverage {
        let mut results = self.steps.iter().enumerate().filter(|(_, step)| matches!(step.outcome, Ok(Some(_))));
        let cut = results.nth(shown).map(|(at, _)| at);
        let steps = self.steps.get(..cut.unwrap_or(self.steps.len())).unwrap_or_default();
        let skipped: Vec<String> = steps
            .iter()
            .filter_map(|step| Some(format!("{}: {}", step.id, json_view::clip(step.outcome.as_ref().err()?, 120))))
            .collect();
        let more =
            skipped.len().checked_sub(SKIPS_LISTED).filter(|more| *more > 0).map(|more| format!("…[+{more} more]"));
        let waiting = self.omits_waiting.then(|| "waiting executions, which this n8n does not list".into());
        let next = if cut.is_some() { steps.last().map(|step| &step.cursor) } else { self.cursor.as_ref() };
        Coverage {
            scanned: steps.len() - skipped.len(),
            back_to: steps.last().and_then(|step| step.started_at).map(exec_format::time),
            skipped: skipped.len(),
            not_scanned: skipped.into_iter().take(SKIPS_LISTED).chain(more).chain(waiting).collect(),
            next_cursor: next.map(ListCursor::to_string),
        }
    }
}

/// Runs `examine` on the most recent executions that pass `filter`. It answers with what it found, or with why it
/// cannot tell. The scan ends early once `enough` results were found.
pub(super) async fn scan<T, F: Future<Output = Result<Option<T>, String>>>(
    instance: &Instance,
    filter: ExecutionFilter,
    cursor: Option<&str>,
    enough: usize,
    examine: impl Fn(Arc<Execution>) -> F,
) -> Result<Scan<T>, OpsError> {
    let deadline = Instant::now() + MOST_TIME;
    let wants_waiting = filter.statuses.is_empty();
    let mut listing = instance.client().executions(instance.without_copies(filter).await, cursor).await?;
    let Page { rows, next: after_last } = listing.take(MOST_EXECUTIONS).await?;
    let total = rows.len();
    let examine = &examine;
    let read = |row: n8n_api::ExecutionMeta| async move {
        match instance.loader.listed(&row).await {
            Ok(execution) => Ok((execution.size(), examine(execution).await)),
            Err(error @ (Error::Unauthorized | Error::Forbidden { .. })) => Err(error),
            Err(Error::TooLarge { megabytes }) => {
                Ok(((megabytes as usize) << 20, Err(format!("over {megabytes} MB; ask for it by id"))))
            }
            Err(Error::NotFound) => Ok((0, Err("deleted meanwhile".into()))),
            Err(error) => Ok((0, Err(error.to_string()))),
        }
    };
    let metas: Vec<_> = rows.iter().map(|row| row.meta.clone()).collect();
    let mut outcomes = futures::stream::iter(metas).map(read).buffered(DOWNLOADS_AT_ONCE);
    let (mut steps, mut bytes, mut results) = (Vec::new(), 0, 0);
    for ListedExecution { meta: row, cursor } in rows {
        instance.progress.say(format!("Scanned {} of {total} executions", steps.len()));
        let (size, outcome) = match timeout_at(deadline, outcomes.next()).await {
            Ok(Some(read)) => read?,
            // The cursor has to move, or the next call would meet the same slow execution.
            Err(_) if steps.is_empty() => (MOST_BYTES, Err("too slow for a scan; ask for it by id".into())),
            _ => break,
        };
        bytes += size;
        results += usize::from(matches!(outcome, Ok(Some(_))));
        steps.push(Step { id: row.id, started_at: row.started_at, outcome, cursor });
        if bytes >= MOST_BYTES || results >= enough {
            break;
        }
    }
    let cursor = if steps.len() < total { steps.last().map(|step| step.cursor.clone()) } else { after_last };
    Ok(Scan { steps, cursor, omits_waiting: wants_waiting && listing.omits_waiting() })
}
