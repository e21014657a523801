//! `create_workflow_from_file`

use crate::tools::prelude::*;
use crate::writing::{NewWorkflow, Strictness, WorkflowFile, create, read_workflow_file};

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

    async fn run(self, context: Context) -> Result<Response, Failure> {
        let WorkflowFile { mut definition, stem, is_export, notes } =
            read_workflow_file(&context, self.file_path).await?;
        definition.refuse_placeholders()?;
        // A clipboard copy has no name.
        if definition.name.trim().is_empty() {
            definition.name = stem;
        }
        // An export without this setting is of a workflow that runs in the order of n8n before 1.0.
        if !is_export {
            definition.settings.entry("executionOrder").or_insert("v1".into());
        }
        let created = create(
            &context,
            NewWorkflow { definition, tags: Vec::new(), active: false, strictness: Strictness::Imported, notes },
        )
        .await?;
        context.reply(created.message(), created)
    }
}
