//! Chooses the executions to rehearse on.

use std::sync::Arc;

use exec_format::Execution;
use futures::StreamExt;
use n8n_api::client::ExecutionFilter;
use n8n_api::{ExecutionMeta, Status, Workflow, id_order};

use super::RehearsalRequest;
use crate::{Instance, OpsError};

/// How many of the latest failures, and of the latest successes, are looked at.
const CANDIDATES: usize = 100;
/// The most that the executions of one rehearsal may take together.
const MOST_BYTES: usize = 256 << 20;

/// An execution's id, and the execution or why it cannot be had.
pub(super) type Chosen = (String, Result<Arc<Execution>, OpsError>);

/// The executions that `request` asks for, the newest first.
pub(super) async fn choose(
    instance: &Instance,
    workflow: &Workflow,
    request: &RehearsalRequest,
) -> Result<Vec<Chosen>, OpsError> {
    let mut chosen = Vec::new();
    if let Some(reference) = &request.execution {
        let execution = instance.loader.execution(&instance.execution_id(reference)?, &instance.progress).await?;
        let meta = execution.meta();
        if meta.workflow_id != workflow.id {
            return Err(format!(
                "execution {} is of the workflow {}, not of {}",
                meta.id, meta.workflow_id, workflow.id
            )
            .into());
        }
        chosen.push((meta.id.clone(), Ok(execution)));
    }
    if request.recent.is_none() && (request.input.is_some() || !chosen.is_empty()) {
        return Ok(chosen);
    }
    let latest = async |status| {
        let filter = ExecutionFilter { statuses: vec![status], ..ExecutionFilter::of_workflow(&workflow.id) };
        instance.client().newest_executions(filter, CANDIDATES).await.map(|page| page.rows)
    };
    let (failed, good) = tokio::try_join!(latest(Status::Error), latest(Status::Success))?;
    let mut rows = some_of([failed, good], request.recent);
    rows.retain(|row| chosen.iter().all(|(id, _)| *id != row.id));
    rows.truncate(request.recent.unwrap_or(1).saturating_sub(chosen.len()));
    let load = |row: ExecutionMeta| async move { (row.id.clone(), instance.loader.listed(&row).await) };
    let (mut loading, mut bytes) = (futures::stream::iter(rows).map(load).buffered(4), 0);
    while let Some((id, loaded)) = loading.next().await {
        bytes += loaded.as_ref().map_or(0, |execution| execution.size());
        let loaded = match loaded {
            Ok(_) if bytes > MOST_BYTES => {
                Err(OpsError::new(format!("the executions of one rehearsal may take {} MB together", MOST_BYTES >> 20)))
            }
            Err(error) if error.is_transient() => return Err(error.into()),
            loaded => loaded.map_err(|error| OpsError::of_execution(&id, error)),
        };
        chosen.push((id, loaded));
    }
    Ok(chosen)
}

/// The latest `count` of both kinds, with at least a quarter of each if there are so many. Without a count, the latest
/// failure, or else the latest success. Tests and retries count only where there is nothing else.
fn some_of([mut failed, mut good]: [Vec<ExecutionMeta>; 2], count: Option<usize>) -> Vec<ExecutionMeta> {
    if failed.iter().chain(&good).any(ExecutionMeta::is_production) {
        [&mut failed, &mut good].into_iter().for_each(|rows| rows.retain(ExecutionMeta::is_production));
    }
    let Some(count) = count else { return failed.into_iter().chain(good).take(1).collect() };
    let share = if count == 1 { 0 } else { count.div_ceil(4) };
    let ranked = [failed, good].into_iter().flat_map(|rows| rows.into_iter().enumerate());
    let mut ranked: Vec<(usize, ExecutionMeta)> = ranked.collect();
    ranked.sort_by(|(at, one), (other_at, other)| {
        (*at >= share).cmp(&(*other_at >= share)).then(id_order(&other.id).cmp(&id_order(&one.id)))
    });
    let mut rows: Vec<ExecutionMeta> = ranked.into_iter().take(count).map(|(_, row)| row).collect();
    rows.sort_by(|one, other| id_order(&other.id).cmp(&id_order(&one.id)));
    rows
}
