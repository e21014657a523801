//! Completions for the arguments of prompts and resource templates.

use n8n_ops::{OpsError, Progress, executions};
use rmcp::model::{CompleteRequestParams, CompleteResult, CompletionInfo, Reference};

use crate::resources::{TEMPLATES, WORKFLOW_URI};
use crate::{Server, prompts};

const MOST_VALUES: usize = 100;
const RECENT_EXECUTIONS: usize = 200;

/// Somebody is typing, so whatever goes wrong gives no suggestions instead of an error.
pub(crate) async fn complete(server: &Server, request: CompleteRequestParams) -> CompleteResult {
    let mut values = candidates(server, &request).await.unwrap_or_default();
    let (total, budget) = (values.len(), server.ceiling);
    values.truncate(MOST_VALUES);
    while !budget.fits(&serde_json::to_string(&values).unwrap_or_default()) {
        values.truncate(values.len() / 2);
    }
    let has_more = values.len() < total;
    CompleteResult::new(CompletionInfo::with_pagination(values, total.try_into().ok(), has_more).unwrap_or_default())
}

async fn candidates(server: &Server, request: &CompleteRequestParams) -> Result<Vec<String>, OpsError> {
    let (name, typed) = (request.argument.name.as_str(), request.argument.value.trim().to_lowercase());
    let (is_known, is_workflow) = match &request.r#ref {
        Reference::Prompt(prompt) => (prompts::takes(server, &prompt.name, name), name == "workflowId"),
        Reference::Resource(template) => {
            let has_it = TEMPLATES.iter().any(|ours| {
                ours.uri == template.uri && ours.uri.contains(&format!("{{{name}}}")) && server.offers(ours.tool)
            });
            (has_it, template.uri == WORKFLOW_URI)
        }
        _ => (false, false),
    };
    let instance = server.context(Progress::default()).instance;
    let holds = |text: &str| text.to_lowercase().contains(&typed);
    Ok(match name {
        _ if !is_known => Vec::new(),
        // Ids, since a name need not be unique, and clients split a prompt's arguments at spaces.
        _ if is_workflow => {
            let workflows = instance.workflows_named(None).await?.into_iter().filter(|row| !row.archived);
            workflows
                .filter(|row| holds(&row.name) || row.id.to_lowercase().starts_with(&typed))
                .map(|row| row.id)
                .collect()
        }
        "id" => {
            let rows = executions::recent(&instance, RECENT_EXECUTIONS).await?;
            rows.into_iter().map(|row| row.id).filter(|id| id.starts_with(&typed)).collect()
        }
        "nodeName" => {
            let Some(id) = request.context.as_ref().and_then(|known| known.get_argument("id")) else {
                return Ok(Vec::new());
            };
            let execution = executions::load(&instance, id).await?;
            execution.executed_nodes().into_iter().filter(|name| holds(name)).map(String::from).collect()
        }
        _ => ["1h", "12h", "24h", "7d"].into_iter().filter(|span| span.starts_with(&typed)).map(String::from).collect(),
    })
}
