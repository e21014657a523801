//! Loading, listing, searching, stopping and deleting executions.

mod baseline;
mod cache;
mod case;
mod failures;
mod limiter;
mod list;
mod loader;
mod related_secrets;
mod scan;
mod search;
mod successes;

use std::sync::Arc;

use exec_format::{Case, Depth, Execution};
use n8n_api::ExecutionMeta;
use n8n_api::client::Error;

pub use self::baseline::{Baseline, find_baseline};
pub(crate) use self::cache::ExecutionCache;
pub use self::failures::{Failures, failures};
pub use self::list::{ExecutionList, ExecutionRow, list, recent};
pub(crate) use self::loader::Loader;
pub use self::scan::{Coverage, Scan};
pub use self::search::{search, search_one};
use crate::{Instance, OpsError};

/// The execution that `reference` names, as it is now, or the rehearsal with that id.
pub async fn load(instance: &Instance, reference: &str) -> Result<Arc<Execution>, OpsError> {
    if crate::rehearsals::is_rehearsal_id(reference.trim()) {
        return instance.rehearsals.kept(reference.trim());
    }
    instance.loader.execution(&instance.execution_id(reference)?, &instance.progress).await
}

/// The same, with everything that a report of `depth` needs.
pub async fn case(instance: &Instance, reference: &str, depth: Depth) -> Result<Case, OpsError> {
    investigate(instance, load(instance, reference).await?, depth).await
}

/// `execution`, with everything that a report of `depth` needs.
pub async fn investigate(instance: &Instance, execution: Arc<Execution>, depth: Depth) -> Result<Case, OpsError> {
    case::complete(&instance.loader, execution, depth, &instance.progress).await
}

/// Stops an execution, and gives what n8n says about it then.
pub async fn stop(instance: &Instance, reference: &str) -> Result<ExecutionMeta, OpsError> {
    let id = instance.execution_id(reference)?;
    let read = async || instance.client().execution_meta(&id).await.map_err(|error| OpsError::of_execution(&id, error));
    let before = read().await?;
    if before.has_ended() {
        return Err(OpsError::new(format!("execution {id} has already ended, with the status {}", before.status)));
    }
    let outcome = instance.client().stop_execution(&id).await;
    let now = read().await?;
    match outcome {
        Ok(()) => Ok(now),
        Err(error) if error.is_unsupported() => Err(OpsError::new(format!(
            "this n8n's API cannot stop executions, and {id} is still {}; stop it in the editor",
            now.status
        ))),
        Err(error) => Err(OpsError::from(error).and(format!("its status is now {}", now.status))),
    }
}

/// Deletes an execution for good. It takes nothing but an id, so that nothing is guessed.
pub async fn delete(instance: &Instance, id: &str) -> Result<(), OpsError> {
    if id.parse::<u64>().is_err() {
        let given = json_view::clip(id, 100);
        return Err(OpsError::new(format!("a delete takes only an id, such as 17, not \"{given}\"")));
    }
    match instance.client().delete_execution(id).await {
        Err(Error::NotFound) => Err(OpsError::of_execution(id, Error::NotFound)),
        outcome => outcome.map_err(OpsError::of_write),
    }
}
