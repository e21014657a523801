//! The orchestrator as an MCP server of its own. Its arguments and replies are those of the Python
//! `orchestrator-mcp-server`: in snake case, and with no envelope.

mod replies;
mod tools;

use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;
use json_view::{Budget, clip};
use orchestrator::Engine;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, Implementation, ListToolsResult, PaginatedRequestParams,
    ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::protocol::{attended, no_such_tool};
use crate::registry::Access;
use crate::schema::{Object, input_schema};
use crate::{Failure, Progress, Response, arguments};

const INSTRUCTIONS: &str = "Walks you through procedures that outlive a conversation. Call start_workflow, do what \
    next_step.instructions say, and report with advance_workflow, passing the reply's turn, until status is COMPLETED or FAILED. \
    If a step comes with guidance, choose the next step by it and name that in report.next_step. \
    To pick up earlier work: list_runs, then get_workflow_status.";

/// A tool of the orchestrator. The type holds its arguments.
trait Tool: DeserializeOwned + JsonSchema + Send + 'static {
    const NAME: &'static str;
    const DESCRIPTION: &'static str;
    const ACCESS: Access;

    fn run(self, engine: Engine, budget: Budget) -> impl Future<Output = Result<Response, Failure>> + Send;
}

struct Entry {
    listing: rmcp::model::Tool,
    access: Access,
    run: fn(Object, Engine, Budget) -> BoxFuture<'static, Result<Response, Failure>>,
}

impl Entry {
    fn of<T: Tool>() -> Self {
        let run = |arguments: Object, engine, budget| {
            let tool = serde_json::from_value::<T>(arguments.into()).map_err(|error| error.to_string());
            async move { tool?.run(engine, budget).await }.boxed()
        };
        let listing = rmcp::model::Tool::new(T::NAME, T::DESCRIPTION, input_schema::<T>());
        Self { listing: listing.with_annotations(T::ACCESS.annotations().open_world(false)), access: T::ACCESS, run }
    }
}

/// The orchestrator's tools as an MCP server. Clones share everything.
#[derive(Clone)]
pub struct Orchestrator {
    engine: Engine,
    ceiling: Budget,
    tools: Arc<[Entry]>,
    read_only: bool,
}

impl Orchestrator {
    /// A server whose replies keep within `ceiling`.
    pub fn new(engine: Engine, ceiling: Budget) -> Self {
        Self { engine, ceiling, tools: tools::all().into(), read_only: false }
    }

    /// The same server for a caller who may change nothing.
    #[must_use]
    pub fn read_only(&self) -> Self {
        Self { read_only: true, ..self.clone() }
    }

    fn offered(&self) -> impl Iterator<Item = &Entry> {
        self.tools.iter().filter(|tool| tool.access == Access::Read || !self.read_only)
    }

    /// Calls a tool. `None` if there is none of that name.
    pub async fn call(&self, name: &str, arguments: Object) -> Option<Response> {
        let tool = self.offered().find(|tool| tool.listing.name == name)?;
        let outcome = match arguments::coerced(flat(arguments), &tool.listing.input_schema) {
            Ok(arguments) => (tool.run)(arguments, self.engine.clone(), self.ceiling).await,
            Err(problem) => Err(format!("{name}: {problem}").into()),
        };
        let failed =
            |failure: Failure| Response::bare(&json!({"error": clip(&failure.to_string(), 1200)}), self.ceiling);
        Some(outcome.unwrap_or_else(|failure| failed(failure).failed()))
    }
}

/// The original wants all arguments inside `input_data`.
fn flat(mut arguments: Object) -> Object {
    let inner = match arguments.get("input_data") {
        Some(Value::String(text)) => text.parse().unwrap_or_default(),
        other => other.cloned().unwrap_or_default(),
    };
    if let Value::Object(inner) = inner {
        arguments.shift_remove("input_data");
        arguments.extend(inner);
    }
    arguments
}

impl ServerHandler for Orchestrator {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("n8n-mcp-orchestrator", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.offered().map(|tool| tool.listing.clone()).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let call = self.call(&request.name, request.arguments.unwrap_or_default());
        let response = attended(call, (&Progress::default(), "Choosing the next step"), &context).await?;
        let exists = self.tools.iter().any(|tool| tool.listing.name == request.name);
        let names = self.offered().map(|tool| &*tool.listing.name);
        Ok(response.ok_or_else(|| no_such_tool(&request.name, exists, names))?.into())
    }
}
