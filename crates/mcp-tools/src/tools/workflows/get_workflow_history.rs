//! `get_workflow_history`

use crate::paging::Paging;
use exec_format::plural;
use n8n_api::client::ListedVersion;
use n8n_ops::workflows::history;
use serde_json::json;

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

    async fn run(self, context: Context) -> Result<Response, ToolError> {
        let current = context.instance.workflow(&self.id).await?;
        let (workflow, offset) = (current.stored(), self.offset);
        let again = Call::new(Self::NAME).with("id", workflow.id.as_str()).with("versionId", self.version_id.clone());
        let ids = json!({"id": workflow.id, "currentVersionId": workflow.version_id});
        if let Some(version_id) = &self.version_id {
            let diff = context.instance.version(&current, version_id).await?.diff(&current);
            let head =
                Reply::new(format!("{} from that version to the current one", plural(diff.len(), "change")), ids);
            return Paging { key: "diff", rows: &diff, offset, again: Some(&again), other_calls: &[] }
                .respond(&head, context.budget);
        }
        let row = |ListedVersion { version_id, created_at, authors, name }| {
            let is = |known: &Option<String>| (known.as_ref() == Some(&version_id)).then_some(true);
            Version {
                current: is(&workflow.version_id),
                live: is(&workflow.active_version_id),
                created_at,
                authors,
                name,
                version_id,
            }
        };
        let versions: Vec<Version> = history(&context.instance, &current).await?.into_iter().map(row).collect();
        let head = Reply::new(format!("{} has {}", workflow.name, plural(versions.len(), "stored version")), ids);
        Paging { key: "versions", rows: &versions, offset, again: Some(&again), other_calls: &[] }
            .respond(&head, context.budget)
    }
}
