//! Looks up what a workflow expects of its instance.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use exec_format::{Execution, missing_field};
use futures::StreamExt;
use n8n_api::client::{Error, ExecutionFilter};
use n8n_api::node_types::Role;
use workflow_edit::{Check, FieldSource, Subject};

use super::Validation;

use crate::Instance;
use crate::blocking;

/// A save does not wait longer than this for the latest execution.
const TIMEOUT: Duration = Duration::from_secs(10);

/// A workflow that another calls or reports to.
enum Named {
    Missing,
    /// An n8n with drafts runs only what is published.
    Unpublished,
    Runs {
        has_error_trigger: bool,
    },
}

/// What the instance said about the things that some checks name. Each part is `None` if no check asks about it.
struct Facts {
    own_id: Option<String>,
    credential_ids: Option<Result<HashSet<String>, Error>>,
    latest_execution: Option<Option<Arc<Execution>>>,
    workflows: HashMap<String, Result<Named, Error>>,
}

/// The problems among `checks`, which are those of the workflow `own_id` if it is stored.
pub(crate) async fn failed_checks(instance: &Instance, own_id: Option<&str>, checks: Vec<Check>) -> Validation {
    let facts = Facts::look_up(instance, own_id, &checks).await;
    let mut not_checked = facts.gaps();
    // Looking for a field reads every item of an execution.
    let find = move || checks.iter().filter_map(|check| Some(check.failed(facts.against(&check.subject)?))).collect();
    let problems = blocking(find).await.unwrap_or_else(|error| {
        not_checked.push(format!("what it expects of the instance: {error}"));
        Vec::new()
    });
    Validation { problems, not_checked }
}

impl Facts {
    async fn look_up(instance: &Instance, own_id: Option<&str>, checks: &[Check]) -> Self {
        let asks = |test: fn(&Subject) -> bool| checks.iter().any(|check| test(&check.subject));
        let credential_ids = async {
            if !asks(|subject| matches!(subject, Subject::Credential { id: Some(_), .. })) {
                return None;
            }
            Some(instance.client().credential_ids().await.map(HashSet::from_iter))
        };
        let latest_execution = async {
            let id = own_id.filter(|_| asks(|subject| matches!(subject, Subject::Field { .. })))?;
            Some(tokio::time::timeout(TIMEOUT, latest_real_execution(instance, id)).await.ok().flatten())
        };
        let (credential_ids, latest_execution, workflows) =
            tokio::join!(credential_ids, latest_execution, named_workflows(instance, checks));
        Self { own_id: own_id.map(String::from), credential_ids, latest_execution, workflows }
    }

    /// What could not be looked up.
    fn gaps(&self) -> Vec<String> {
        let mut gaps = Vec::new();
        if self.workflows.values().any(Result::is_err) {
            gaps.push("the workflows that it calls or reports to, as some could not be read".into());
        }
        if matches!(self.credential_ids, Some(Err(_))) {
            gaps.push("credential ids, which this n8n or API key cannot list".into());
        }
        if matches!(self.latest_execution, Some(None)) {
            gaps.push("the fields that expressions read, for want of a real execution".into());
        }
        gaps
    }

    /// What is wrong with `subject`, if that is known.
    fn against(&self, subject: &Subject) -> Option<String> {
        let is_itself = |id: &String| self.own_id.as_ref() == Some(id);
        match subject {
            Subject::Credential { kind, id: None } => Some(format!("needs a credential for {kind}, and has none")),
            Subject::Credential { kind, id: Some(id) } => match &self.credential_ids {
                Some(Ok(known)) if !known.contains(id) => {
                    Some(format!("uses the {kind} credential {id}, which is not among those that this API key can see"))
                }
                _ => None,
            },
            Subject::Workflow(id) if id.is_empty() => Some("names no sub-workflow to call".into()),
            Subject::Workflow(id) => match self.workflows.get(id)?.as_ref().ok()? {
                Named::Missing => Some(format!("calls the workflow {id}, which does not exist or is archived")),
                Named::Unpublished if !is_itself(id) => {
                    Some(format!("calls the workflow {id}, which is not published, so production cannot run it"))
                }
                Named::Unpublished | Named::Runs { .. } => None,
            },
            Subject::ErrorWorkflow(id) => {
                let why = match self.workflows.get(id)?.as_ref().ok()? {
                    Named::Missing => "does not exist or is archived",
                    Named::Unpublished if is_itself(id) => return None,
                    Named::Unpublished => "is not published",
                    Named::Runs { has_error_trigger: true } => return None,
                    Named::Runs { has_error_trigger: false } => "has no Error Trigger",
                };
                Some(format!("its error workflow {id} {why}, so no failure is reported"))
            }
            Subject::Field { sources, path } => absent_field(self.latest_execution.as_ref()?.as_ref()?, sources, path),
        }
    }
}

/// What to say if none of `sources` had `path` in `execution`.
fn absent_field(execution: &Execution, sources: &[FieldSource], path: &[String]) -> Option<String> {
    let missing_at = |source: &FieldSource| missing_field(execution, &source.node_name, source.output, path);
    let (first, others) = sources.split_first()?;
    let missing = missing_at(first)?;
    if others.iter().any(|source| missing_at(source).is_none()) {
        return None;
    }
    let existing = Vec::from_iter(missing.existing.into_iter().take(12)).join(", ");
    let (field, source, id) = (missing.field, &first.node_name, &execution.meta().id);
    Some(format!("reads {field}, which no item of {source} had in execution {id}; they had {existing}"))
}

/// Each workflow that `checks` name, or the error that reading it gave.
async fn named_workflows(instance: &Instance, checks: &[Check]) -> HashMap<String, Result<Named, Error>> {
    let id_of = |check: &Check| match &check.subject {
        Subject::Workflow(id) | Subject::ErrorWorkflow(id) if !id.is_empty() => Some(id.clone()),
        _ => None,
    };
    let read = |id: String| async move { (id.clone(), named_workflow(instance, &id).await) };
    let ids: BTreeSet<String> = checks.iter().filter_map(id_of).collect();
    futures::stream::iter(ids).map(read).buffer_unordered(8).collect().await
}

async fn named_workflow(instance: &Instance, id: &str) -> Result<Named, Error> {
    let saved = match instance.client().workflow(id).await {
        Err(Error::NotFound) => return Ok(Named::Missing),
        Ok(workflow) if workflow.archived => return Ok(Named::Missing),
        found => instance.document(found?),
    };
    if !saved.stored().active && instance.client().has_drafts().await? {
        return Ok(Named::Unpublished);
    }
    let has_error_trigger =
        saved.running_version().stored().enabled_nodes().any(|config| config.node.role() == Role::ErrorTrigger);
    Ok(Named::Runs { has_error_trigger })
}

/// A manual run may have used pinned data.
async fn latest_real_execution(instance: &Instance, workflow_id: &str) -> Option<Arc<Execution>> {
    let rows = instance.client().newest_executions(ExecutionFilter::of_workflow(workflow_id), 50).await.ok()?.rows;
    let row = rows.into_iter().find(|row| row.status.is_own_end() && !row.mode.is_test())?;
    instance.loader.listed(&row).await.ok().filter(|execution| execution.missing_data().is_none())
}
