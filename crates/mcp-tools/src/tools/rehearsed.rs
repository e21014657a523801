//! The reply to a call that ran a rehearsal.

use n8n_ops::rehearsals::Rehearsed;
use rehearsal::Regression;

use crate::context::Context;
use crate::{Response, ToolError};

pub(crate) async fn respond_to_rehearsal(
    context: &Context,
    rehearsed: Rehearsed,
    is_regression: bool,
) -> Result<Response, ToolError> {
    let Rehearsed { mut outcomes, case, notes } = rehearsed;
    match outcomes.pop_if(|_| !is_regression) {
        Some(only) => {
            context
                .respond(move |budget| {
                    Ok::<_, ToolError>(only.report(case.as_ref(), &notes, budget.min(exec_format::SUMMARY_BUDGET)))
                })
                .await
        }
        None => context.respond(move |budget| Ok::<_, ToolError>(Regression::report(&outcomes, &notes, budget))).await,
    }
}
