//! `get_workflow`

use crate::paging::Paging;
use exec_format::{Shown, plural, time};
use json_view::{Excerpt, Limits, Position, value_reply};
use workflow_edit::Document;

use crate::tools::prelude::*;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct GetWorkflow {
    /// Workflow id, name or URL
    id: String,
    node_name: Option<String>,
    version_id: Option<String>,
    /// JSON Pointer into the node, e.g. /parameters/jsCode, or without nodeName into the workflow
    path: Option<String>,
    offset: Option<usize>,
    char_offset: Option<usize>,
}

#[skip_serializing_none]
#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
struct Head {
    id: String,
    name: String,
    active: bool,
    archived: Option<bool>,
    version_id: Option<String>,
    /// Only where it is another than `version_id`.
    active_version_id: Option<String>,
    updated_at: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tags: Vec<String>,
    settings: Option<Shown>,
}

impl Tool for GetWorkflow {
    const NAME: &'static str = "get_workflow";
    const DESCRIPTION: &'static str = "A workflow's outline as last saved, or with nodeName one node in full.";
    const TOOLSET: Toolset = Toolset::Workflows;
    const ACCESS: Access = Access::Read;

    async fn run(self, context: Context) -> Result<Response, ToolError> {
        let current = context.instance.workflow(&self.id).await?;
        let version = match &self.version_id {
            Some(version_id) => Some(context.instance.version(&current, version_id).await?),
            None => None,
        };
        let (document, budget) = (version.as_ref().unwrap_or(&current), context.budget);
        let call = Call::new(Self::NAME)
            .with("id", current.stored().id.as_str())
            .with("versionId", self.version_id)
            .with("nodeName", self.node_name.clone());
        if let Some(path) = self.path {
            let from = Position::new(&path, self.offset, self.char_offset);
            let value = document.excerpt(self.node_name.as_deref())?.at("", &from.path)?;
            return Ok(Response::new(&value_reply(&value, &from, &call, budget)?, budget));
        }
        if let Some(name) = &self.node_name {
            return Ok(Response::new(&document.node_reply(name, &call, budget)?, budget));
        }
        Paging { key: "nodes", rows: &document.rows(), offset: self.offset, again: Some(&call), other_calls: &[] }
            .respond(&head(&current, document), budget)
    }
}

fn head(current: &Document, shown: &Document) -> Reply<Head> {
    let (workflow, version_id) = (current.stored(), &shown.stored().version_id);
    let other_live =
        workflow.active_version_id.clone().filter(|live| workflow.active && Some(live) != version_id.as_ref());
    let state = match (workflow.archived, workflow.active, &other_live) {
        (true, ..) => "archived",
        (_, true, Some(_)) if *version_id == workflow.version_id => {
            "this is a draft, and production runs another version"
        }
        (_, true, Some(_)) => "this is an old version",
        (_, true, None) => "published",
        (_, false, _) => "not published",
    };
    let working = shown.stored().graph.nodes().iter().filter(|node| !node.is_note()).count();
    let head = Head {
        id: workflow.id.clone(),
        name: workflow.name.clone(),
        active: workflow.active,
        archived: workflow.archived.then_some(true),
        version_id: version_id.clone(),
        active_version_id: other_live.clone(),
        updated_at: shown.stored().updated_at.map(time),
        tags: workflow.tags(),
        settings: shown
            .root()
            .get("settings")
            .present()
            .map(|settings| Excerpt::from(settings).show(Limits::new(100, 3, 20, 2))),
    };
    Reply::new(format!("{}: {}, {state}", workflow.name, plural(working, "node")), head)
}
