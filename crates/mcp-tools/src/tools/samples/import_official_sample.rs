//! `import_official_sample`

use std::collections::BTreeSet;

use workflow_edit::{Adopted, Problem, adopt};

use crate::tools::prelude::*;
use crate::writing::{NewWorkflow, Strictness, create};

/// The longest name that n8n takes.
const NAME_CHARS: usize = 128;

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

    async fn run(self, context: Context) -> Result<Response, Failure> {
        let template = context.samples.named(&self.sample_id).await?;
        let (id, source_url) = (template.hit.id, template.url());
        if template.is_hollow {
            return Err(format!(
                "sample {id} is paid: the catalogue gives its nodes without their parameters, so it could do nothing; get it at {source_url}"
            )
            .into());
        }
        let Adopted { mut definition, notes } =
            adopt(template.workflow.root()).map_err(|error| format!("sample {id} cannot be imported: {error}"))?;
        let title =
            Some(template.hit.title.chars().take(NAME_CHARS).collect::<String>()).filter(|title| !title.is_empty());
        definition.name = self.workflow_name.or(title).unwrap_or_else(|| format!("Sample {id}"));
        let active = self.active.unwrap_or(false);
        let new = NewWorkflow { definition, tags: Vec::new(), active, strictness: Strictness::Imported, notes };
        let created = create(&context, new).await?;
        let (credential_types, redactor) = (template.credential_types(), context.redactor());
        let needs = match credential_types.len() {
            0 => String::new(),
            count => format!(", and needs {}", exec_format::plural(count, "credential")),
        };
        context.reply(
            created.message() + &needs,
            Data {
                guidance: [Call::new("get_workflow").with("id", created.id.as_str())],
                workflow_id: created.id,
                name: created.name,
                active: created.active,
                credential_types,
                setup: created.notes.iter().map(|note| redactor.text(note).into_owned()).collect(),
                warnings: created.warnings,
                author: template.author.clone(),
                source_url,
            },
        )
    }
}
