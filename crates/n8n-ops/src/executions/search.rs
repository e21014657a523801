//! Looks for a value in executions.

use std::sync::Arc;

use exec_format::{Depth, Execution, Occurrence, Search};
use n8n_api::client::ExecutionFilter;

use super::scan::{Scan, scan};
use crate::{Instance, OpsError, Progress, blocking};

/// Searches the recent executions that pass `filter`, until `enough` of them have the text.
pub async fn search(
    instance: &Instance,
    text: &Search,
    filter: ExecutionFilter,
    cursor: Option<&str>,
    enough: usize,
) -> Result<Scan<Occurrence>, OpsError> {
    scan(instance, filter, cursor, enough, |execution| examine(instance, text, execution)).await
}

/// Searches the execution `id`.
pub async fn search_one(instance: &Instance, text: &Search, id: &str) -> Result<Option<Occurrence>, OpsError> {
    let found = examine(instance, text, super::load(instance, id).await?).await;
    Ok(found.map_err(|why| format!("execution {id} cannot be searched: {why}"))?)
}

/// "Not found" is true only of an execution whose items are there.
async fn examine(instance: &Instance, text: &Search, execution: Arc<Execution>) -> Result<Option<Occurrence>, String> {
    let found = look(instance, text, execution.clone()).await.map_err(|error| error.message)?;
    match execution.missing_data() {
        Some(why) if found.is_none() => Err(why),
        _ => Ok(found),
    }
}

async fn look(instance: &Instance, text: &Search, execution: Arc<Execution>) -> Result<Option<Occurrence>, OpsError> {
    let (quick, thorough, searched) = (text.clone(), text.clone(), execution.clone());
    if !blocking(move || quick.may_be_in(&searched)).await? {
        return Ok(None);
    }
    let case = super::case::complete(&instance.loader, execution, Depth::Cause, &Progress::default()).await?;
    blocking(move || thorough.in_case(&case)).await
}
