//! `replace_workflow_from_file`

use workflow_edit::NEWER_SETTINGS;

use crate::tools::prelude::*;
use crate::writing::{Change, Terms, WorkflowFile, read_workflow_file, update};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct ReplaceWorkflowFromFile {
    id: String,
    file_path: String,
    base_version_id: Option<String>,
    publish: Option<bool>,
}

impl Tool for ReplaceWorkflowFromFile {
    const NAME: &'static str = "replace_workflow_from_file";
    const DESCRIPTION: &'static str =
        "Replaces a workflow's content with a JSON file's, by the rules of update_workflow.";
    const TOOLSET: Toolset = Toolset::Workflows;
    const ACCESS: Access = Access::Change;
    const PUBLISHES: bool = true;

    async fn run(self, context: Context) -> Result<Response, Failure> {
        let WorkflowFile { definition: mut file, mut notes, .. } = read_workflow_file(&context, self.file_path).await?;
        let (before, _lock) = context.locked_workflow(&self.id).await?;
        let mut edited = before.editable()?;
        // 1.x has no node groups, and refuses the settings that came with them.
        if edited.node_groups.is_none() {
            notes.extend(
                NEWER_SETTINGS
                    .into_iter()
                    .filter(|key| file.settings.shift_remove(*key).is_some())
                    .map(|key| format!("left out the setting {key}, which this n8n does not have")),
            );
        } else if file.node_groups.is_some() {
            edited.node_groups = file.node_groups;
        }
        if !file.name.trim().is_empty() {
            edited.name = file.name;
        }
        edited.replace_nodes_from_file(file.nodes);
        edited.replace_connections(file.connections)?;
        edited.merge_settings(file.settings)?;
        before.restore_secrets(&mut edited)?;
        let terms =
            Terms { base_version_id: self.base_version_id, publish: self.publish == Some(true), dry_run: false };
        update(&context, &before, Change { edited, tags: None, notes }, &terms).await
    }
}
