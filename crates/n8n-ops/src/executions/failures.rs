//! What has been failing, grouped by cause.

use std::collections::{BTreeSet, HashMap};

use exec_format::{Depth, FailureGroup, FailureGroups, FailureRecord};
use futures::StreamExt;
use n8n_api::client::ExecutionFilter;

use super::scan::{Scan, scan};
use super::successes::Successes;
use crate::{Instance, OpsError, Progress, blocking};

/// Some recent failures.
pub struct Failures {
    /// Their groups, the largest first.
    pub groups: Vec<FailureGroup>,
    /// Which executions were read for them.
    pub scan: Scan<FailureRecord>,
}

/// The recent failures among the executions that pass `filter`, whatever its statuses.
pub async fn failures(
    instance: &Instance,
    filter: ExecutionFilter,
    cursor: Option<&str>,
) -> Result<Failures, OpsError> {
    let filter = ExecutionFilter { statuses: ExecutionFilter::failed().statuses, ..filter };
    let examine = |execution| async move {
        let case = super::case::complete(&instance.loader, execution, Depth::Cause, &Progress::default()).await;
        let case = case.map_err(|error| error.message)?;
        blocking(move || case.failure_record()).await.map_err(|error| error.message)
    };
    let scan = scan(instance, filter, cursor, usize::MAX, examine).await?;
    let mut groups = FailureGroups::default();
    scan.found().cloned().for_each(|record| groups.add(record));
    let mut groups = groups.finish();
    note_successes(instance, &mut groups).await;
    Ok(Failures { groups, scan })
}

/// Fills in whether each group's workflow has succeeded in production since. It stays unknown where n8n cannot tell.
async fn note_successes(instance: &Instance, groups: &mut [FailureGroup]) {
    let read = |id: String| async move { Some((id.clone(), Successes::of(instance, id).await?)) };
    let workflows: BTreeSet<String> = groups.iter().map(|group| group.workflow_id.clone()).collect();
    let found: Vec<_> = futures::stream::iter(workflows).map(read).buffer_unordered(8).collect().await;
    let successes: HashMap<_, _> = found.into_iter().flatten().collect();
    let mut answers = Vec::new();
    for group in groups.iter() {
        let known = successes.get(&group.workflow_id).zip(group.last_failed_at);
        answers.push(async move {
            let (successes, failed_at) = known?;
            successes.any_since(instance, failed_at, group.node_name.as_deref()).await
        });
    }
    let answers: Vec<Option<bool>> = futures::stream::iter(answers).buffered(4).collect().await;
    groups.iter_mut().zip(answers).for_each(|(group, answer)| group.succeeded_since = answer);
}
