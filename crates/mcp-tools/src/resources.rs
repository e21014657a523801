//! Workflows, executions and nodes as resources. Each is the reply of the tool that reads it.

use n8n_api::client::{ExecutionFilter, ListCursor};
use n8n_ops::workflows::WorkflowQuery;
use n8n_ops::{Instance, OpsError, Progress, executions, workflows};
use percent_encoding::percent_decode_str;
use rmcp::ErrorData;
use rmcp::model::{ListResourcesResult, ReadResourceResult, Resource, ResourceContents, ResourceTemplate};
use serde_json::json;

use crate::Server;

const JSON: &str = "application/json";
const EXECUTIONS: usize = 20;
const WORKFLOWS_A_PAGE: usize = 50;
const NAME_CHARS: usize = 200;

pub(crate) struct Template {
    pub(crate) uri: &'static str,
    name: &'static str,
    description: &'static str,
    /// The tool that reads it.
    pub(crate) tool: &'static str,
}

pub(crate) const WORKFLOW_URI: &str = "n8n://workflows/{id}";
pub(crate) const TEMPLATES: [Template; 3] = [
    Template { uri: WORKFLOW_URI, name: "workflow", description: "A workflow's outline", tool: "get_workflow" },
    Template {
        uri: "n8n://executions/{id}",
        name: "execution",
        description: "An execution's summary and root cause",
        tool: "get_execution",
    },
    Template {
        uri: "n8n://executions/{id}/nodes/{nodeName}",
        name: "execution-node",
        description: "One node of an execution: parameters, error, input and output",
        tool: "get_execution_by_node",
    },
];

pub(crate) fn templates(server: &Server) -> Vec<ResourceTemplate> {
    let offered = TEMPLATES.iter().filter(|template| server.offers(template.tool));
    offered
        .map(|template| {
            ResourceTemplate::new(template.uri, template.name)
                .with_description(template.description)
                .with_mime_type(JSON)
        })
        .collect()
}

/// The first page has the latest executions. The others are those of the workflow list, and have its cursors.
pub(crate) async fn list(
    server: &Server,
    cursor: Option<String>,
    progress: &Progress,
) -> Result<ListResourcesResult, ErrorData> {
    let instance = server.context(progress.clone()).instance;
    let page = if cursor.is_none() && server.offers("list_executions") {
        let next_cursor = server.offers("list_workflows").then(|| ListCursor::in_page(0, None).to_string());
        latest_executions(&instance).await.map(|page| ListResourcesResult { next_cursor, ..page })
    } else if server.offers("list_workflows") {
        workflow_page(&instance, cursor.as_deref()).await
    } else {
        Ok(ListResourcesResult::default())
    };
    page.map_err(|error| {
        if error.is_outage {
            ErrorData::internal_error(error.message, None)
        } else {
            ErrorData::invalid_params(error.message, None)
        }
    })
}

async fn latest_executions(instance: &Instance) -> Result<ListResourcesResult, OpsError> {
    let rows = executions::list(instance, ExecutionFilter::default(), None, EXECUTIONS).await?.rows;
    let listed = rows.iter().map(|row| {
        let (id, workflow) = (&row.meta.id, row.workflow_name.as_deref().unwrap_or_default());
        resource(format!("n8n://executions/{id}"), &format!("Execution {id} of {workflow} ({})", row.meta.status))
    });
    Ok(ListResourcesResult::with_all_items(listed.collect()))
}

async fn workflow_page(instance: &Instance, cursor: Option<&str>) -> Result<ListResourcesResult, OpsError> {
    let page = workflows::list(instance, &WorkflowQuery::default(), cursor, WORKFLOWS_A_PAGE).await?;
    let next = page.rows.get(WORKFLOWS_A_PAGE).map(|row| &row.cursor).or(page.next.as_ref());
    let shown = page.rows.iter().take(WORKFLOWS_A_PAGE).map(|row| &row.workflow);
    let listed = shown.map(|workflow| resource(format!("n8n://workflows/{}", workflow.id), &workflow.name));
    Ok(ListResourcesResult {
        next_cursor: next.map(ListCursor::to_string),
        ..ListResourcesResult::with_all_items(listed.collect())
    })
}

fn resource(uri: String, name: &str) -> Resource {
    Resource::new(uri, json_view::clip(name, NAME_CHARS)).with_mime_type(JSON)
}

pub(crate) async fn read(server: &Server, uri: String, progress: &Progress) -> Result<ReadResourceResult, ErrorData> {
    let decoded = |part: &str| percent_decode_str(part).decode_utf8_lossy().into_owned();
    let parts: Vec<&str> =
        uri.strip_prefix("n8n://").filter(|_| uri.len() < 2000).unwrap_or_default().splitn(4, '/').collect();
    let missing = |why: String| ErrorData::resource_not_found(why, None);
    let text = match parts.as_slice() {
        ["workflows", id] => server.read("get_workflow", json!({"id": decoded(id)}), progress, missing).await,
        ["executions", id] => server.read("get_execution", json!({"id": decoded(id)}), progress, missing).await,
        ["executions", id, "nodes", name] if !name.is_empty() => {
            server
                .read("get_execution_by_node", json!({"id": decoded(id), "nodeName": decoded(name)}), progress, missing)
                .await
        }
        _ => Err(missing(format!("a resource here is one of {}", TEMPLATES.map(|template| template.uri).join(", ")))),
    };
    let text = text.map_err(|error| ErrorData { data: Some(json!({"uri": json_view::clip(&uri, 2000)})), ..error })?;
    Ok(ReadResourceResult::new(vec![ResourceContents::text(text, uri).with_mime_type(JSON)]))
}
