//! Fetches what a diagnosis asks for.

use std::sync::Arc;

use exec_format::{Answer, Case, Depth, Execution, Need};
use futures::future::join_all;
use n8n_api::client::{Error, ExecutionFilter};

use super::Loader;
use crate::{OpsError, Progress, blocking};

/// How many failures of a sub-workflow are considered as the child of one call.
const CANDIDATES: usize = 250;

pub(super) async fn complete(
    loader: &Loader,
    execution: Arc<Execution>,
    depth: Depth,
    progress: &Progress,
) -> Result<Case, OpsError> {
    let mut case = Case::new(execution);
    loop {
        let needs;
        (needs, case) = blocking(move || (case.needs(depth), case)).await?;
        if needs.is_empty() {
            return Ok(case);
        }
        let answers = join_all(needs.iter().map(|need| answer(loader, need, progress))).await;
        for (need, answer) in needs.into_iter().zip(answers) {
            let answer = match answer {
                Ok(answer) => answer,
                Err(Error::NotFound) => Answer::Unavailable("it was deleted, pruned or not saved".into()),
                Err(error) => Answer::Unavailable(error.to_string()),
            };
            case.provide(need, answer);
        }
    }
}

async fn answer(loader: &Loader, need: &Need, progress: &Progress) -> Result<Answer, Error> {
    let client = loader.client();
    Ok(match need {
        Need::Execution(id) => Answer::Execution(loader.load(id, None, progress).await?),
        Need::Workflow(id) => Answer::Workflow(client.workflow(id).await?.into()),
        Need::WorkflowVersion { id, version_id } => {
            Answer::Workflow(client.workflow_version(id, version_id).await?.into())
        }
        Need::Failures { workflow_id, since, until } => {
            let filter = ExecutionFilter {
                workflow_id: workflow_id.clone(),
                started_since: Some(*since),
                until: Some(*until),
                ..ExecutionFilter::failed()
            };
            let failures = client.newest_executions(filter, CANDIDATES).await?;
            if failures.rows.is_empty() && failures.next.is_some() {
                Answer::Unavailable("too many executions have failed since".into())
            } else {
                Answer::List(failures.rows)
            }
        }
    })
}
