//! `validate_workflow`

use exec_format::plural;
use workflow_edit::{Document, Object, Severity, import, paged};

use crate::tools::prelude::*;
use crate::writing::failed_checks;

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

    async fn run(self, context: Context) -> Result<Response, Failure> {
        let (document, id) = match (&self.id, self.workflow) {
            (Some(id), None) => context
                .workflow(id)
                .await
                .map(|workflow| (workflow.id.clone(), workflow))
                .map(|(id, workflow)| (context.document(workflow), Some(id)))?,
            (None, Some(workflow)) => {
                let imported = import(&serde_json::Value::from(workflow).to_string())
                    .map_err(|error| format!("workflow cannot be read: {error}"))?;
                (Document::of(&imported.definition, &context.redactor())?, None)
            }
            _ => return Err(Failure::new("give either id or workflow")),
        };
        let (outside, not_checked) = failed_checks(&context, id.as_deref(), document.checks()).await;
        let problems = [document.problems(), outside].concat();
        let errors = problems.iter().filter(|problem| problem.severity == Severity::Error).count();
        let warnings = problems.len() - errors;
        let message = problems.first().map_or_else(
            || format!("No problems found{}", if not_checked.is_empty() { "" } else { " in what could be checked" }),
            |first| format!("{} and {}; first: {first}", plural(errors, "error"), plural(warnings, "warning")),
        );
        let reply = Reply::new(message, Head { valid: errors == 0, errors, warnings, not_checked });
        let again = id.map(|id| Call::new(Self::NAME).with("id", id));
        context
            .respond(move |budget| {
                paged(&reply, ("problems", &problems), self.offset.unwrap_or(0), (again.as_ref(), &[]), budget)
            })
            .await
    }
}
