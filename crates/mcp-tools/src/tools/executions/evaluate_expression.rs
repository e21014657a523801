//! `evaluate_expression`

use n8n_ops::rehearsals::evaluate;
use rehearsal::Question;

use crate::tools::prelude::*;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct EvaluateExpression {
    /// Execution id or URL
    id: String,
    node_name: String,
    expression: String,
    run_index: Option<usize>,
    item_index: Option<usize>,
}

impl Tool for EvaluateExpression {
    const NAME: &'static str = "evaluate_expression";
    const DESCRIPTION: &'static str = "What an n8n expression yields on a node's input in an execution: one item's value, or the distinct values with counts.";
    const TOOLSET: Toolset = Toolset::Executions;
    const ACCESS: Access = Access::Rehearse;

    async fn run(self, context: Context) -> Result<Response, ToolError> {
        let Self { id, node_name, expression, run_index, item_index } = self;
        let question = Question { node_name, expression, run_index, item_index };
        Ok(Response::new(&evaluate(&context.instance, &id, question, context.budget).await?, context.budget))
    }
}
