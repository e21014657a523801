//! `rehearse_workflow`

use n8n_ops::rehearsals::{RehearsalRequest, rehearse};
use workflow_edit::{Object, Operation};

use crate::tools::prelude::*;
use crate::tools::rehearsed::respond_to_rehearsal;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct RehearseWorkflow {
    id: String,
    /// Default: latest failure, else latest run
    execution_id: Option<String>,
    /// The trigger's item or webhook body, instead
    input: Option<Object>,
    /// As in update_workflow; not saved
    operations: Option<Vec<Object>>,
    /// {nodeName: [items]} for requests with no recorded answer
    mocks: Option<Object>,
    /// Regression test on this many runs, up to 50
    recent: Option<usize>,
}

impl Tool for RehearseWorkflow {
    const NAME: &'static str = "rehearse_workflow";
    const DESCRIPTION: &'static str = "Proves a fix with nothing sent: runs the draft plus operations on a recorded execution, \
        answering services from the recording. Gives a verdict and what would be sent.";
    const TOOLSET: Toolset = Toolset::Workflows;
    const ACCESS: Access = Access::Rehearse;
    const BUDGET: json_view::Budget = exec_format::SUMMARY_BUDGET;

    async fn run(self, context: Context) -> Result<Response, ToolError> {
        let request = RehearsalRequest {
            // Some clients fill in every optional argument with an empty value.
            input: self.input.filter(|input| !input.is_empty()),
            recent: self.recent.filter(|count| *count > 0),
            workflow: self.id,
            execution: self.execution_id,
            operations: operations_of(self.operations.unwrap_or_default())?,
            file: None,
            mocks: self.mocks.unwrap_or_default(),
        };
        let is_regression = request.recent.is_some();
        respond_to_rehearsal(&context, rehearse(&context.instance, request).await?, is_regression).await
    }
}

/// Their schema would be a tenth of the tool list, and `update_workflow` has it there already. They are checked by it all the same.
fn operations_of(operations: Vec<Object>) -> Result<Vec<Operation>, ToolError> {
    #[derive(Deserialize, JsonSchema)]
    struct Listed {
        #[serde(default)]
        operations: Option<Vec<Operation>>,
    }
    let arguments = Object::from_iter([("operations".to_owned(), operations.into())]);
    let checked = crate::arguments::coerced(arguments, &crate::schema::input_schema::<Listed>());
    let listed =
        checked.and_then(|checked| serde_json::from_value::<Listed>(checked.into()).map_err(|error| error.to_string()));
    Ok(listed.map_err(|problem| format!("{}: {problem}", RehearseWorkflow::NAME))?.operations.unwrap_or_default())
}
