//! Who depends on a workflow. A change to one that is not published itself may still reach production through them.

use json_view::Raw;
use n8n_api::Workflow;
use workflow_edit::{Document, Subject};

use crate::Failure;
use crate::context::Context;

/// The names of the published workflows that call `id` or report their errors to it, if there are any.
pub(crate) async fn published_callers(context: &Context, id: &str) -> Result<Option<String>, Failure> {
    let calls = |document: &Document| {
        let live = document.live_version();
        let checks = live.as_ref().unwrap_or(document).checks();
        checks.iter().any(|check| matches!(&check.subject, Subject::Workflow(called) if called == id))
            || document.stored().root().get("settings").field_text("errorWorkflow") == id
    };
    let name_if_caller = |row: Raw| {
        let workflow = Workflow::read(Some(row.json()).filter(|json| json.contains(id))?.to_owned()).ok()?;
        let document = Some(context.document(workflow)).filter(|document| document.stored().id != id)?;
        calls(&document).then(|| document.stored().name.clone())
    };
    let rows = context.client().all(&["workflows"], &vec![("active", "true".into())], name_if_caller).await;
    let rows = rows.map_err(|error| Failure::from(error).and("so it is not known which workflows call this one"))?;
    let names: Vec<String> = rows.into_iter().flatten().collect();
    Ok((!names.is_empty()).then(|| json_view::clip(&names.join(", "), 300).into_owned()))
}
