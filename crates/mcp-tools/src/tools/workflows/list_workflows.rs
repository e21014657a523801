//! `list_workflows`

use exec_format::{plural, time};
use n8n_ops::workflows::{WorkflowQuery, WorkflowRow, list};

use crate::tools::prelude::*;

const DEFAULT_LIMIT: usize = 50;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct ListWorkflows {
    /// Part of the name
    name: Option<String>,
    /// Published or not
    active: Option<bool>,
    /// Has all of these
    tags: Option<Vec<String>>,
    /// Has such a node, e.g. slack
    node_type: Option<String>,
    limit: Option<usize>,
    cursor: Option<String>,
}

#[skip_serializing_none]
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Row {
    id: String,
    name: String,
    active: bool,
    archived: Option<bool>,
    nodes: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tags: Vec<String>,
    updated_at: Option<String>,
}

#[skip_serializing_none]
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Data {
    workflows: Vec<Row>,
    next_cursor: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    guidance: Vec<Call>,
}

impl Tool for ListWorkflows {
    const NAME: &'static str = "list_workflows";
    const DESCRIPTION: &'static str = "Lists n8n workflows.";
    const TOOLSET: Toolset = Toolset::Workflows;
    const ACCESS: Access = Access::Read;

    async fn run(self, context: Context) -> Result<Response, ToolError> {
        let again = Call::new(Self::NAME)
            .with("name", self.name.clone())
            .with("active", self.active)
            .with("tags", self.tags.clone())
            .with("nodeType", self.node_type.clone())
            .with("limit", self.limit);
        let query = WorkflowQuery {
            name: self.name,
            active: self.active,
            tags: self.tags.unwrap_or_default(),
            node_type: self.node_type,
        };
        let limit = self.limit.unwrap_or(DEFAULT_LIMIT).clamp(1, 1000);
        let found = list(&context.instance, &query, self.cursor.as_deref(), limit).await?;
        let most = found.rows.len().min(limit);
        let page = move |count: usize| {
            let next = found.rows.get(count).map(|first_unshown| &first_unshown.cursor).or(found.next.as_ref());
            let next_cursor = next.map(ToString::to_string);
            let guidance = next_cursor.iter().map(|cursor| again.clone().with("cursor", cursor.as_str())).collect();
            let more = if next_cursor.is_some() { "; the list goes on" } else { "" };
            let workflows = found.rows.iter().take(count).map(row).collect();
            Reply::new(format!("{}{more}", plural(count, "workflow")), Data { workflows, next_cursor, guidance })
        };
        context.respond_with_most(most, page).await
    }
}

fn row(WorkflowRow { workflow, .. }: &WorkflowRow) -> Row {
    Row {
        id: workflow.id.clone(),
        name: workflow.name.clone(),
        active: workflow.active,
        archived: workflow.archived.then_some(true),
        nodes: workflow.node_types.len(),
        tags: workflow.tags.clone(),
        updated_at: workflow.updated_at.map(time),
    }
}
