//! Each tool is declared once. Its listing, its checks and its dispatch all come from that declaration.

use std::sync::{Arc, OnceLock};

use futures::FutureExt;
use futures::future::BoxFuture;
use json_view::Budget;
use rmcp::model::ToolAnnotations;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::context::Context;
use crate::schema::{Object, input_schema};
use crate::{Failure, Response, Toolset, arguments};

/// A tool. The type holds its arguments, and its fields' doc comments are what the agent reads about them.
pub(crate) trait Tool: DeserializeOwned + JsonSchema + Send + 'static {
    const NAME: &'static str;
    const DESCRIPTION: &'static str;
    const TOOLSET: Toolset;
    const ACCESS: Access;
    /// The size of a reply, unless `maxTokens` says otherwise.
    const BUDGET: Budget = Budget::new(2500);

    fn run(self, context: Context) -> impl Future<Output = Result<Response, Failure>> + Send;
}

/// What a tool can do to the instance. It decides the annotations, and whether `--read-only` removes the tool.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    /// Changes nothing.
    Read,
    /// Adds something, and changes nothing that exists.
    Create,
    /// Changes or removes something.
    Change,
    /// Runs a workflow, which may do anything anywhere. It is one request and then a wait, which can be cancelled.
    Run,
}

impl Access {
    pub(crate) fn annotations(self) -> ToolAnnotations {
        match self {
            Self::Read => ToolAnnotations::new().read_only(true),
            Self::Create => ToolAnnotations::new().read_only(false).destructive(false),
            Self::Change | Self::Run => ToolAnnotations::new().read_only(false).destructive(true),
        }
    }
}

const MAX_TOKENS: &str = "maxTokens";

/// A tool, with its argument type erased.
pub(crate) struct Entry {
    pub(crate) name: &'static str,
    pub(crate) toolset: Toolset,
    pub(crate) access: Access,
    description: &'static str,
    pub(crate) budget: Budget,
    make_schema: fn() -> Object,
    schema: OnceLock<Arc<Object>>,
    run: fn(Object, Context) -> BoxFuture<'static, Result<Response, Failure>>,
}

impl Entry {
    pub(crate) fn of<T: Tool>() -> Self {
        let run = |arguments: Object, context| {
            async move {
                serde_json::from_value::<T>(arguments.into()).map_err(|error| error.to_string())?.run(context).await
            }
            .boxed()
        };
        Self {
            name: T::NAME,
            toolset: T::TOOLSET,
            access: T::ACCESS,
            description: T::DESCRIPTION,
            budget: T::BUDGET,
            make_schema: input_schema::<T>,
            schema: OnceLock::new(),
            run,
        }
    }

    pub(crate) fn listing(&self) -> rmcp::model::Tool {
        let is_open = self.access == Access::Run || self.toolset == Toolset::Samples;
        rmcp::model::Tool::new(self.name, self.description, self.schema().clone())
            .with_annotations(self.access.annotations().open_world(is_open))
    }

    /// Checks the arguments, sets the budget and runs the tool. `context.budget` comes in as the ceiling.
    pub(crate) async fn call(&self, arguments: Object, mut context: Context) -> Response {
        let ceiling = context.budget;
        let mut arguments = match arguments::coerced(arguments, self.schema()) {
            Ok(arguments) => arguments,
            Err(problem) => {
                return Failure::new(format!("{}: {problem}", self.name)).into_response(self.budget.min(ceiling));
            }
        };
        let asked = arguments
            .shift_remove(MAX_TOKENS)
            .as_ref()
            .and_then(Value::as_u64)
            .and_then(|tokens| tokens.try_into().ok());
        context.budget = asked.map_or(self.budget, Budget::new).min(ceiling);
        let budget = context.budget;
        let ids = ["id", "sampleId"]
            .into_iter()
            .find_map(|key| arguments.get(key)?.as_str())
            .map(|id| json_view::clip(id, 100).into_owned());
        let (tool, access, tasks) = (self.name, self.access, context.writes.tasks.clone());
        let run = (self.run)(arguments, context)
            .map(move |result| result.unwrap_or_else(|failure| failure.into_response(budget)));
        if access == Access::Read {
            return run.await;
        }
        let logged = async move {
            let mut log = WriteLog { tool, id: ids.unwrap_or_default(), outcome: None };
            let response = run.await;
            log.outcome = Some((response.is_error(), response.outcome.clone()));
            response
        };
        match access {
            Access::Read | Access::Run => logged.await,
            // A task of its own goes on when the call is cancelled, so a sequence of writes never stops half-way.
            Access::Create | Access::Change => tasks
                .spawn(logged)
                .await
                .unwrap_or_else(|error| Failure::new(format!("internal error: {error}")).into_response(budget)),
        }
    }

    fn schema(&self) -> &Arc<Object> {
        self.schema.get_or_init(|| {
            let mut schema = (self.make_schema)();
            if let Some(properties) =
                schema.get_mut("properties").and_then(Value::as_object_mut).filter(|_| self.access == Access::Read)
            {
                properties.insert(MAX_TOKENS.into(), json!({"type": "integer"}));
            }
            Arc::new(schema)
        })
    }
}

/// Logs a write when it ends, also by being cancelled.
struct WriteLog {
    tool: &'static str,
    id: String,
    /// Whether it failed, and its message.
    outcome: Option<(bool, String)>,
}

impl Drop for WriteLog {
    fn drop(&mut self) {
        let Self { tool, id, outcome } = self;
        match outcome {
            Some((false, said)) => tracing::info!(tool, ?id, outcome = "done", ?said, "write"),
            Some((true, said)) => tracing::error!(tool, ?id, outcome = "failed", ?said, "write"),
            None => tracing::info!(tool, ?id, outcome = "no longer waited for", "write"),
        }
    }
}
