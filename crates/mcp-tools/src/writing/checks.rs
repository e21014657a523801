//! Looks up what a workflow expects of its instance.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use exec_format::{Execution, missing_field};
use futures::StreamExt;
use n8n_api::client::{Error, ExecutionFilter};
use workflow_edit::{Check, Problem, Subject};

use crate::context::{Context, blocking};

/// A save does not wait longer than this for the latest execution.
const PATIENCE: Duration = Duration::from_secs(10);

/// A workflow that another calls or reports to.
enum Named {
    Missing,
    /// An n8n with drafts runs only what is published.
    Unpublished,
    Runs {
        has_error_trigger: bool,
    },
}

/// The problems among `checks`, and what could not be checked.
pub(crate) async fn failed_checks(
    context: &Context,
    workflow_id: Option<&str>,
    checks: Vec<Check>,
) -> (Vec<Problem>, Vec<String>) {
    let asks = |test: fn(&Subject) -> bool| checks.iter().any(|check| test(&check.subject));
    let credentials = async {
        asks(|subject| matches!(subject, Subject::Credential { id: Some(_), .. })).then_some(())?;
        Some(
            context
                .client()
                .all(&["credentials"], &Vec::new(), |row| row.field_text("id"))
                .await
                .map(HashSet::<String>::from_iter),
        )
    };
    let execution = async {
        let workflow_id = workflow_id.filter(|_| asks(|subject| matches!(subject, Subject::Field { .. })))?;
        Some(tokio::time::timeout(PATIENCE, latest_real_execution(context, workflow_id)).await.ok().flatten())
    };
    let (credentials, execution, workflows) = tokio::join!(credentials, execution, named_workflows(context, &checks));

    let unchecked = [
        workflows
            .values()
            .any(Result::is_err)
            .then_some("the workflows that it calls or reports to, as some could not be read"),
        credentials
            .as_ref()
            .is_some_and(Result::is_err)
            .then_some("credential ids, which this n8n or API key cannot list"),
        execution
            .as_ref()
            .is_some_and(Option::is_none)
            .then_some("the fields that expressions read, for want of a real execution"),
    ];
    let mut unchecked: Vec<String> = unchecked.into_iter().flatten().map(String::from).collect();
    let workflow_id = workflow_id.map(String::from);
    let missing = move |check: &Check| match &check.subject {
        Subject::Credential { kind, id: None } => Some(format!("needs a credential for {kind}, and has none")),
        Subject::Credential { kind, id: Some(id) } => {
            let known = credentials.as_ref()?.as_ref().ok()?;
            (!known.contains(id))
                .then(|| format!("uses the {kind} credential {id}, which is not among those that this API key can see"))
        }
        Subject::Workflow(id) if id.is_empty() => Some("names no sub-workflow to call".into()),
        Subject::Workflow(id) => match workflows.get(id)?.as_ref().ok()? {
            Named::Missing => Some(format!("calls the workflow {id}, which does not exist or is archived")),
            Named::Unpublished if Some(id.as_str()) != workflow_id.as_deref() => {
                Some(format!("calls the workflow {id}, which is not published, so production cannot run it"))
            }
            Named::Unpublished | Named::Runs { .. } => None,
        },
        Subject::ErrorWorkflow(id) => {
            let why = match workflows.get(id)?.as_ref().ok()? {
                Named::Missing => "does not exist or is archived",
                Named::Unpublished if Some(id.as_str()) == workflow_id.as_deref() => return None,
                Named::Unpublished => "is not published",
                Named::Runs { has_error_trigger: true } => return None,
                Named::Runs { has_error_trigger: false } => "has no Error Trigger",
            };
            Some(format!("its error workflow {id} {why}, so no failure is reported"))
        }
        Subject::Field { sources, path } => {
            let execution = execution.as_ref()?.as_ref()?;
            let each: Option<Vec<_>> =
                sources.iter().map(|(name, output)| missing_field(execution, name, *output, path)).collect();
            let (missing, (source, _)) = each?.into_iter().zip(sources).next()?;
            let existing: Vec<_> = missing.existing.into_iter().take(12).collect();
            Some(format!(
                "reads {}, which no item of {source} had in execution {}; they had {}",
                missing.field,
                execution.meta().id,
                existing.join(", ")
            ))
        }
    };
    // Looking for a field reads every item of an execution.
    let problems =
        blocking(move || checks.iter().filter_map(|check| Some(check.failed(missing(check)?))).collect()).await;
    unchecked.extend(problems.as_ref().err().map(|failure| format!("what it expects of the instance: {failure}")));
    (problems.unwrap_or_default(), unchecked)
}

/// Each workflow that `checks` name, or the error that reading it gave.
async fn named_workflows(context: &Context, checks: &[Check]) -> HashMap<String, Result<Named, Error>> {
    let id_of = |check: &Check| match &check.subject {
        Subject::Workflow(id) | Subject::ErrorWorkflow(id) if !id.is_empty() => Some(id.clone()),
        _ => None,
    };
    let read = |id: String| async move { (id.clone(), named_workflow(context, &id).await) };
    let ids: BTreeSet<String> = checks.iter().filter_map(id_of).collect();
    futures::stream::iter(ids).map(read).buffer_unordered(8).collect().await
}

async fn named_workflow(context: &Context, id: &str) -> Result<Named, Error> {
    let saved = match context.client().workflow(id).await {
        Err(Error::NotFound) => return Ok(Named::Missing),
        Ok(workflow) if workflow.archived => return Ok(Named::Missing),
        found => context.document(found?),
    };
    if !saved.stored().active && context.client().has_drafts().await? {
        return Ok(Named::Unpublished);
    }
    let live = saved.live_version();
    let has_error_trigger =
        live.as_ref().unwrap_or(&saved).stored().enabled_nodes().any(|node| node.is_error_trigger());
    Ok(Named::Runs { has_error_trigger })
}

/// A manual run may have used pinned data.
async fn latest_real_execution(context: &Context, workflow_id: &str) -> Option<Arc<Execution>> {
    let filter = ExecutionFilter { workflow_id: Some(workflow_id.to_owned()), ..ExecutionFilter::default() };
    let (rows, _) = context.client().executions(filter, None).await.ok()?.take(50).await.ok()?;
    let (row, _) = rows.into_iter().find(|(row, _)| {
        matches!(row.status.as_str(), "success" | "error") && !matches!(row.mode.as_str(), "manual" | "evaluation")
    })?;
    context.loader.listed(&row).await.ok().filter(|execution| execution.missing_data().is_none())
}
