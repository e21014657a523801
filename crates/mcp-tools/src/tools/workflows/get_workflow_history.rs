//! `get_workflow_history`

use exec_format::plural;
use json_view::Raw;
use n8n_api::client::Error;
use serde_json::json;
use workflow_edit::paged;

use crate::tools::prelude::*;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct GetWorkflowHistory {
    id: String,
    version_id: Option<String>,
    offset: Option<usize>,
}

#[skip_serializing_none]
#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
struct Version {
    version_id: String,
    created_at: String,
    authors: Option<String>,
    name: Option<String>,
    current: Option<bool>,
    live: Option<bool>,
}

impl Tool for GetWorkflowHistory {
    const NAME: &'static str = "get_workflow_history";
    const DESCRIPTION: &'static str =
        "A workflow's versions, or with versionId what changed from that one to the current.";
    const TOOLSET: Toolset = Toolset::Workflows;
    const ACCESS: Access = Access::Read;

    async fn run(self, context: Context) -> Result<Response, Failure> {
        let current = context.document(context.workflow(&self.id).await?);
        let (workflow, offset) = (current.stored(), self.offset.unwrap_or(0));
        let again = Call::new(Self::NAME).with("id", workflow.id.as_str()).with("versionId", self.version_id.clone());
        let head = json!({"id": workflow.id, "currentVersionId": workflow.version_id});
        if let Some(version_id) = &self.version_id {
            let diff = context.version(&current, version_id).await?.diff(&current);
            let reply =
                Reply::new(format!("{} from that version to the current one", plural(diff.len(), "change")), head);
            return context
                .respond(move |budget| paged(&reply, ("diff", &diff), offset, (Some(&again), &[]), budget))
                .await;
        }
        let read = |row: Raw| {
            let version_id = row.field_text("versionId");
            let is = |known: &Option<String>| (known.as_ref() == Some(&version_id)).then_some(true);
            let text = |key| current.redactor().view(row).get(key).text().map(String::from);
            Version {
                current: is(&workflow.version_id),
                live: is(&workflow.active_version_id),
                created_at: row.field_text("createdAt"),
                authors: text("authors"),
                name: text("name"),
                version_id,
            }
        };
        let versions = match context.client().all(&["workflows", &workflow.id, "history"], &Vec::new(), read).await {
            Err(Error::NotFound | Error::Status { status: 400 | 405, .. }) => {
                let current = workflow.version_id.as_deref().unwrap_or("unknown");
                return Err(Failure::new(format!(
                    "this n8n's API cannot list versions; one whose id you know can still be given as versionId. The current one is {current}"
                )));
            }
            versions => versions?,
        };
        let reply = Reply::new(format!("{} has {}", workflow.name, plural(versions.len(), "stored version")), head);
        context.respond(move |budget| paged(&reply, ("versions", &versions), offset, (Some(&again), &[]), budget)).await
    }
}
