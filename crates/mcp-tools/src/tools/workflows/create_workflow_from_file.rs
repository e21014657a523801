//! `create_workflow_from_file`

use crate::tools::saved::created_message;
use n8n_ops::saves::create_from_file;

use crate::tools::prelude::*;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct CreateWorkflowFromFile {
    file_path: String,
}

impl Tool for CreateWorkflowFromFile {
    const NAME: &'static str = "create_workflow_from_file";
    const DESCRIPTION: &'static str =
        "Creates an unpublished workflow from a JSON file: an editor export, a clipboard copy or an API reply.";
    const TOOLSET: Toolset = Toolset::Workflows;
    const ACCESS: Access = Access::Create;

    async fn run(self, context: Context) -> Result<Response, ToolError> {
        let created = create_from_file(&context.instance, self.file_path).await?;
        context.reply(created_message(&created), created)
    }
}
