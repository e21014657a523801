//! Finds the earlier execution that another is best compared with.

use std::sync::Arc;

use exec_format::{Execution, got_further};
use json_view::Call;
use n8n_api::client::{Error, ExecutionFilter};
use n8n_api::{ExecutionMeta, Status, id_order};

use crate::{Instance, OpsError};

/// How many earlier executions are listed, and how many of them downloaded.
const MOST_LISTED: usize = 500;
const MOST_DOWNLOADS: usize = 12;
/// Of those downloads, how many may go to runs that did not succeed.
const MOST_UNSUCCESSFUL: usize = 4;
const MOST_BYTES: usize = 256 << 20;

/// An execution to compare with.
pub enum Baseline {
    /// The last earlier one that got further.
    GotFurther(Arc<Execution>),
    /// The one before, since none got further.
    Previous {
        /// That execution.
        execution: Arc<Execution>,
        /// How many were read.
        candidates: usize,
    },
}

/// The baseline for `execution`.
pub async fn find_baseline(instance: &Instance, execution: &Execution) -> Result<Baseline, OpsError> {
    let meta = execution.meta();
    let (mut previous, mut read, mut bytes) = (None, 0, 0);
    for row in candidates(instance, meta).await? {
        instance.progress.say(format!("Looking for a baseline: execution {}", row.id));
        let candidate = match instance.loader.listed(&row).await {
            Err(Error::NotFound | Error::TooLarge { .. }) => continue,
            candidate => candidate?,
        };
        if got_further(&candidate, execution) {
            return Ok(Baseline::GotFurther(candidate));
        }
        (read, bytes) = (read + 1, bytes + candidate.size());
        if previous.is_none() && candidate.missing_data().is_none() {
            previous = Some(candidate);
        }
        if bytes >= MOST_BYTES {
            break;
        }
    }
    let Some(previous) = previous else {
        let (name, id) = (execution.workflow_name(), &meta.id);
        let error =
            OpsError::new(format!("{name} has no earlier execution with data to compare {id} with; give baselineId"));
        return Err(error.suggesting(Call::new("list_executions").with("workflowId", meta.workflow_id.as_str())));
    };
    Ok(Baseline::Previous { execution: previous, candidates: read })
}

/// The earlier executions that are worth a download, newest first.
async fn candidates(instance: &Instance, later: &ExecutionMeta) -> Result<Vec<ExecutionMeta>, Error> {
    let filter = ExecutionFilter { until: later.started_at, ..ExecutionFilter::of_workflow(&later.workflow_id) };
    let (mut chosen, mut unsuccessful) = (Vec::new(), 0);
    for row in instance.client().newest_executions(filter, MOST_LISTED).await?.rows {
        if !row.has_ended() || id_order(&row.id) >= id_order(&later.id) {
            continue;
        }
        unsuccessful += usize::from(row.status != Status::Success);
        if row.status == Status::Success || unsuccessful <= MOST_UNSUCCESSFUL {
            chosen.push(row);
        }
    }
    chosen.truncate(MOST_DOWNLOADS);
    Ok(chosen)
}
