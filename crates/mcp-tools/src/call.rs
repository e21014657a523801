//! One call of an n8n tool: its budget, and for a write, its log line and its protection from being cancelled.

use futures::FutureExt;
use json_view::Budget;
use serde_json::Value;
use tokio_util::task::TaskTracker;
use tracing::Instrument;

use crate::context::Context;
use crate::registry::{Access, Entry, MAX_TOKENS};
use crate::schema::Object;
use crate::{Response, ToolError};

/// Checks the arguments, sets the budget and runs `tool`. `context.budget` comes in as the ceiling.
pub(crate) async fn call(tool: &Entry, arguments: Object, mut context: Context, writes: &TaskTracker) -> Response {
    let mut arguments = match tool.checked(arguments) {
        Ok(arguments) => arguments,
        Err(error) => return error.into_response(tool.budget.min(context.budget)),
    };
    let asked =
        arguments.shift_remove(MAX_TOKENS).as_ref().and_then(Value::as_u64).and_then(|tokens| tokens.try_into().ok());
    let budget = asked.map_or(tool.budget, Budget::new).min(context.budget);
    context.budget = budget;
    let id = ["id", "sampleId"].into_iter().find_map(|key| arguments.get(key)?.as_str());
    let id = json_view::clip(id.unwrap_or_default(), 100).into_owned();
    let run =
        (tool.run)(arguments, context).map(move |result| result.unwrap_or_else(|error| error.into_response(budget)));
    match tool.access {
        Access::Read => run.await,
        Access::Rehearse | Access::Run => logged(tool.name, id, run).await,
        // A task of its own goes on when the call is cancelled, so a sequence of writes never stops half-way.
        Access::Create | Access::Change => writes
            .spawn(logged(tool.name, id, run).in_current_span())
            .await
            .unwrap_or_else(|error| ToolError::new(format!("internal error: {error}")).into_response(budget)),
    }
}

async fn logged(tool: &'static str, id: String, write: impl Future<Output = Response>) -> Response {
    let mut log = WriteLog { tool, id, outcome: None };
    let response = write.await;
    log.outcome = Some(if response.is_error() { Err(response.outcome.clone()) } else { Ok(response.outcome.clone()) });
    response
}

/// Logs a write when it ends, also by being cancelled.
struct WriteLog {
    tool: &'static str,
    id: String,
    /// Its message, as an error if it failed.
    outcome: Option<Result<String, String>>,
}

impl Drop for WriteLog {
    fn drop(&mut self) {
        let Self { tool, id, outcome } = self;
        match outcome {
            Some(Ok(said)) => tracing::info!(tool, ?id, outcome = "done", ?said, "write"),
            Some(Err(said)) => tracing::error!(tool, ?id, outcome = "failed", ?said, "write"),
            None => tracing::info!(tool, ?id, outcome = "no longer waited for", "write"),
        }
    }
}
