//! The reply to a call that made an execution: its summary, and what ran.

use std::sync::Arc;

use exec_format::{Budget, Depth, Execution, SUMMARY_BUDGET, Summary};
use serde::Serialize;
use serde_with::skip_serializing_none;

use crate::context::Context;
use crate::{Response, ToolError};

/// What ran.
#[skip_serializing_none]
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Ran {
    /// Which version, in words.
    pub(crate) version: String,
    pub(crate) version_id: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) edited_but_not_reached: Vec<String>,
    pub(crate) webhook_status: Option<u16>,
    /// What to say of an execution that n8n did not keep.
    #[serde(skip)]
    pub(crate) not_saved: Option<String>,
}

#[derive(Serialize)]
struct Data {
    ran: Ran,
    #[serde(flatten)]
    summary: Summary,
}

pub(crate) async fn summary_of_run(
    context: &Context,
    execution: Arc<Execution>,
    ran: Ran,
) -> Result<Response, ToolError> {
    let case = n8n_ops::executions::investigate(&context.instance, execution, Depth::Cause).await?;
    let format = move |budget: Budget| {
        let mut reply = case.summary(None, SUMMARY_BUDGET.min(Budget::new(budget.tokens() - 180)))?;
        reply.message = format!("Execution {} ran {}. {}", reply.data.id, ran.version, reply.message);
        if let Some(not_saved) = &ran.not_saved {
            reply.message = format!("{}; {not_saved}", reply.message.trim_end_matches('.'));
            reply.data.guidance.clear();
        }
        Ok::<_, ToolError>(reply.map(|summary| Data { ran, summary }))
    };
    context.respond(format).await
}
