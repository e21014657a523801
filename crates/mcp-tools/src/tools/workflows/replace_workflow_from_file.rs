//! `replace_workflow_from_file`

use crate::tools::saved::respond_to_save;
use n8n_ops::saves::{SaveOptions, replace_from_file};

use crate::tools::prelude::*;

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

    async fn run(self, context: Context) -> Result<Response, ToolError> {
        let options =
            SaveOptions { base_version_id: self.base_version_id, publish: self.publish == Some(true), dry_run: false };
        respond_to_save(&context, replace_from_file(&context.instance, &self.id, self.file_path, &options).await?)
    }
}
