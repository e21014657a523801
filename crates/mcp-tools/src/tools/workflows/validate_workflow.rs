//! `validate_workflow`

use crate::paging::Paging;
use exec_format::plural;
use n8n_ops::workflows::{Validation, validate};
use workflow_edit::{Document, Object, Severity, import};

use crate::tools::prelude::*;

#[derive(Deserialize, JsonSchema)]
pub(super) struct ValidateWorkflow {
    id: Option<String>,
    /// Instead of id: {nodes, connections}
    workflow: Option<Object>,
    offset: Option<usize>,
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
struct Head {
    valid: bool,
    errors: usize,
    warnings: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    not_checked: Vec<String>,
}

impl Tool for ValidateWorkflow {
    const NAME: &'static str = "validate_workflow";
    const DESCRIPTION: &'static str = "Finds broken links and references, unreachable nodes, missing credentials, literal secrets, and fields that the latest execution lacked.";
    const TOOLSET: Toolset = Toolset::Workflows;
    const ACCESS: Access = Access::Read;

    async fn run(self, context: Context) -> Result<Response, ToolError> {
        let (document, again) = match (&self.id, self.workflow) {
            (Some(reference), None) => {
                let stored = context.instance.workflow(reference).await?;
                let again = Call::new(Self::NAME).with("id", stored.stored().id.as_str());
                (stored, Some(again))
            }
            (None, Some(workflow)) => {
                let imported = import(&serde_json::Value::from(workflow).to_string())
                    .map_err(|error| format!("workflow cannot be read: {error}"))?;
                (Document::of(&imported.definition, &context.instance.redactor())?, None)
            }
            _ => return Err(ToolError::new("give either id or workflow")),
        };
        let Validation { problems, not_checked } = validate(&context.instance, &document).await;
        let errors = problems.iter().filter(|problem| problem.severity == Severity::Error).count();
        let warnings = problems.len() - errors;
        let message = match problems.first() {
            Some(first) => format!("{} and {}; first: {first}", plural(errors, "error"), plural(warnings, "warning")),
            None if not_checked.is_empty() => "No problems found".into(),
            None => "No problems found in what could be checked".into(),
        };
        let head = Reply::new(message, Head { valid: errors == 0, errors, warnings, not_checked });
        Paging { key: "problems", rows: &problems, offset: self.offset, again: again.as_ref(), other_calls: &[] }
            .respond(&head, context.budget)
    }
}
