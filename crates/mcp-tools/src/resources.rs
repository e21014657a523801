//! Workflows, executions and nodes as resources. Each is the reply of the tool that reads it.

use percent_encoding::percent_decode_str;
use rmcp::ErrorData;
use rmcp::model::{ListResourcesResult, ReadResourceResult, Resource, ResourceContents, ResourceTemplate};
use serde_json::{Value, json};

use crate::{Progress, Server};

const JSON: &str = "application/json";
pub(crate) const WORKFLOW_TEMPLATE: &str = "n8n://workflows/{id}";
/// Each template's URI, name, description and tool.
pub(crate) const TEMPLATES: [(&str, &str, &str, &str); 3] = [
    (WORKFLOW_TEMPLATE, "workflow", "A workflow's outline", "get_workflow"),
    ("n8n://executions/{id}", "execution", "An execution's summary and root cause", "get_execution"),
    (
        "n8n://executions/{id}/nodes/{nodeName}",
        "execution-node",
        "One node of an execution: parameters, error, input and output",
        "get_execution_by_node",
    ),
];
/// The list is the latest executions and then every workflow. The cursor of its second page is this.
const WORKFLOWS: &str = "workflows:";

pub(crate) fn templates(server: &Server) -> Vec<ResourceTemplate> {
    let offered = TEMPLATES.into_iter().filter(|(.., tool)| server.offers(tool));
    offered
        .map(|(uri, name, description, _)| {
            ResourceTemplate::new(uri, name).with_description(description).with_mime_type(JSON)
        })
        .collect()
}

pub(crate) async fn list(
    server: &Server,
    cursor: Option<String>,
    progress: &Progress,
) -> Result<ListResourcesResult, ErrorData> {
    let invalid = |why: String| ErrorData::invalid_params(why, None);
    let start = (!server.offers("list_executions")).then(|| WORKFLOWS.to_owned());
    let (tool, list, inner) = match cursor.or(start) {
        None => ("list_executions", "executions", None),
        Some(_) if !server.offers("list_workflows") => return Ok(ListResourcesResult::default()),
        Some(cursor) => (
            "list_workflows",
            "workflows",
            Some(
                cursor
                    .strip_prefix(WORKFLOWS)
                    .ok_or_else(|| invalid("that is no cursor of this list".into()))?
                    .to_owned(),
            ),
        ),
    };
    let reply: Value =
        server.read(tool, json!({"cursor": inner}), progress, invalid).await?.parse().unwrap_or_default();
    let resource = |row: &Value| {
        let text = |key| row.get(key).and_then(Value::as_str).unwrap_or_default();
        let name = if inner.is_some() {
            text("name").to_owned()
        } else {
            format!("Execution {} of {} ({})", text("id"), text("workflowName"), text("status"))
        };
        Resource::new(format!("n8n://{list}/{}", text("id")), name).with_mime_type(JSON)
    };
    let rows = reply.pointer(&format!("/data/{list}")).and_then(Value::as_array).into_iter().flatten();
    let mut page = ListResourcesResult::with_all_items(rows.map(resource).collect());
    page.next_cursor = match inner {
        None => server.offers("list_workflows").then(|| WORKFLOWS.into()),
        Some(_) => reply.pointer("/data/nextCursor").and_then(Value::as_str).map(|next| format!("{WORKFLOWS}{next}")),
    };
    Ok(page)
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
        _ => Err(missing(format!("a resource here is one of {}", TEMPLATES.map(|(uri, ..)| uri).join(", ")))),
    };
    let text = text.map_err(|error| ErrorData { data: Some(json!({"uri": json_view::clip(&uri, 2000)})), ..error })?;
    Ok(ReadResourceResult::new(vec![ResourceContents::text(text, uri).with_mime_type(JSON)]))
}
