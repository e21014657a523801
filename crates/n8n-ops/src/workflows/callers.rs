//! Who depends on a workflow. A change to one that is not published itself may still reach production through them.

use std::collections::{HashMap, HashSet};

use json_view::{clip, pattern};
use n8n_api::Workflow;
use n8n_api::client::WorkflowFilter;
use n8n_api::node_types::CalledWorkflow;

use crate::Instance;
use crate::OpsError;

/// A workflow that starts others.
struct Caller {
    id: String,
    name: String,
    is_published: bool,
    called: HashSet<String>,
}

/// The names of the published workflows that call `id` or report their errors to it, if there are any.
pub(crate) async fn published_callers(instance: &Instance, id: &str) -> Result<Option<String>, OpsError> {
    let unknown = |error| OpsError::from(error).and("so it is not known which workflows call this one");
    // Without drafts a sub-workflow runs unpublished, so production can reach this one through any other.
    let has_drafts = instance.client().has_drafts().await.map_err(unknown)?;
    let filter = WorkflowFilter { active: has_drafts.then_some(true), ..WorkflowFilter::default() };
    let rows =
        instance.client().map_workflows(&filter, |workflow| read_caller(instance, workflow)).await.map_err(unknown)?;
    let mut callers_of: HashMap<&str, Vec<&Caller>> = HashMap::new();
    for caller in &rows {
        caller.called.iter().for_each(|called| callers_of.entry(called).or_default().push(caller));
    }
    let (mut pending, mut seen, mut names) = (vec![id], HashSet::from([id]), Vec::new());
    while let Some(called) = pending.pop() {
        for caller in callers_of.get(called).into_iter().flatten().filter(|caller| seen.insert(&caller.id)) {
            if caller.is_published {
                names.push(caller.name.as_str());
            } else {
                pending.push(&caller.id);
            }
        }
    }
    Ok((!names.is_empty()).then(|| clip(&instance.redactor().text(&names.join(", ")), 300).into_owned()))
}

fn read_caller(instance: &Instance, workflow: Workflow) -> Option<Caller> {
    if !pattern!(r#""(?:workflowId|workflowJson|errorWorkflow)""#).is_match(workflow.root().json()) {
        return None;
    }
    let saved = instance.document(workflow);
    let version = saved.running_version();
    let running = version.stored();
    let mut called = HashSet::from([saved.stored().root().get("settings").field_text("errorWorkflow")]);
    let mut computes_an_id = false;
    for workflow in running.enabled_nodes().filter_map(|node| node.called_workflow()) {
        match workflow {
            CalledWorkflow::Stored(id) => drop(called.insert(id)),
            CalledWorkflow::Computed => computes_an_id = true,
            CalledWorkflow::Itself => {}
        }
    }
    // An expression can pick any id that is written somewhere in the workflow.
    if computes_an_id {
        let parameters = running
            .enabled_nodes()
            .filter(|config| !config.node.is_note())
            .map(|config| running.raw(config.node.parameters).json());
        let words = parameters.flat_map(|json| pattern!(r"(?-u:\b)[A-Za-z0-9_-]{16,36}(?-u:\b)").find_iter(json));
        called.extend(words.map(|word| word.as_str().to_owned()));
    }
    let Workflow { id, name, active, .. } = saved.stored();
    Some(Caller { id: id.clone(), name: name.clone(), is_published: *active, called })
}
