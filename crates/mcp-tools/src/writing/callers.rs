//! Who depends on a workflow. A change to one that is not published itself may still reach production through them.

use std::collections::{HashMap, HashSet};

use json_view::{Raw, clip, pattern};
use n8n_api::Workflow;
use n8n_api::node_types::CalledWorkflow;

use crate::Failure;
use crate::context::Context;

/// A workflow that starts others.
struct Caller {
    id: String,
    name: String,
    is_published: bool,
    called: HashSet<String>,
}

/// The names of the published workflows that call `id` or report their errors to it, if there are any.
pub(crate) async fn published_callers(context: &Context, id: &str) -> Result<Option<String>, Failure> {
    let unknown = |error| Failure::from(error).and("so it is not known which workflows call this one");
    // Without drafts a sub-workflow runs unpublished, so production can reach this one through any other.
    let mut filter = vec![("excludePinnedData", "true".to_owned())];
    if context.client().has_drafts().await.map_err(unknown)? {
        filter.push(("active", "true".into()));
    }
    let rows = context.client().all(&["workflows"], &filter, |row| read_caller(context, row)).await.map_err(unknown)?;
    let mut callers_of: HashMap<&str, Vec<&Caller>> = HashMap::new();
    for caller in rows.iter().flatten() {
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
    Ok((!names.is_empty()).then(|| clip(&context.redactor().text(&names.join(", ")), 300).into_owned()))
}

fn read_caller(context: &Context, row: Raw) -> Option<Caller> {
    if !pattern!(r#""(?:workflowId|workflowJson|errorWorkflow)""#).is_match(row.json()) {
        return None;
    }
    let saved = context.document(Workflow::read(row.json().to_owned()).ok()?);
    let live = saved.live_version();
    let running = live.as_ref().unwrap_or(&saved).stored();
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
