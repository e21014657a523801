//! `import_official_sample`

use std::collections::BTreeSet;

use crate::tools::saved::created_message;
use n8n_ops::samples::{ImportedSample, import};
use workflow_edit::Problem;

use crate::tools::prelude::*;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct ImportOfficialSample {
    sample_id: String,
    workflow_name: Option<String>,
    active: Option<bool>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Data {
    workflow_id: String,
    name: String,
    active: bool,
    credential_types: BTreeSet<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    setup: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<Problem>,
    #[serde(skip_serializing_if = "Option::is_none")]
    author: Option<String>,
    source_url: String,
    guidance: [Call; 1],
}

impl Tool for ImportOfficialSample {
    const NAME: &'static str = "import_official_sample";
    const DESCRIPTION: &'static str =
        "Creates a workflow from a template, without credentials, and lists what is left to set up.";
    const TOOLSET: Toolset = Toolset::Samples;
    const ACCESS: Access = Access::Create;

    async fn run(self, context: Context) -> Result<Response, ToolError> {
        let ImportedSample { template, created } =
            import(&context.instance, &self.sample_id, self.workflow_name, self.active == Some(true)).await?;
        let credential_types = template.credential_types();
        let needs = match credential_types.len() {
            0 => String::new(),
            count => format!(", and needs {}", exec_format::plural(count, "credential")),
        };
        context.reply(
            created_message(&created) + &needs,
            Data {
                guidance: [Call::new("get_workflow").with("id", created.id.as_str())],
                workflow_id: created.id,
                name: created.name,
                active: created.active,
                credential_types,
                setup: created.notes,
                warnings: created.warnings,
                author: template.author.clone(),
                source_url: template.url(),
            },
        )
    }
}
