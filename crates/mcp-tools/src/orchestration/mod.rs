//! The orchestrator as an MCP server of its own. Its arguments and replies are those of the Python
//! `orchestrator-mcp-server`: in snake case, and with no envelope.

mod replies;
mod tools;

use json_view::{Budget, clip};
use orchestrator::Engine;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, Implementation, ListToolsResult, PaginatedRequestParams,
    ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::{Value, json};

use crate::protocol::with_progress;
use crate::registry::{Entry, Registry};
use crate::schema::Object;
use crate::{Response, ToolError};
use n8n_ops::Progress;

const INSTRUCTIONS: &str = "Walks you through procedures that outlive a conversation. Call start_workflow, do what \
    next_step.instructions say, and report with advance_workflow, passing the reply's turn, until status is COMPLETED or FAILED. \
    If a step comes with guidance, choose the next step by it and name that in report.next_step. \
    To pick up earlier work: list_runs, then get_workflow_status.";

/// The orchestrator's tools as an MCP server. Clones share everything.
#[derive(Clone)]
pub struct Orchestrator {
    context: Context,
    tools: Registry<Context>,
}

/// What a tool is given for a call.
#[derive(Clone)]
struct Context {
    engine: Engine,
    budget: Budget,
}

impl Orchestrator {
    /// A server whose replies keep within `ceiling`.
    pub fn new(engine: Engine, ceiling: Budget) -> Self {
        Self {
            context: Context { engine, budget: ceiling },
            tools: Registry { all: tools::all().into(), read_only: false },
        }
    }

    /// The same server for a caller who may change nothing.
    #[must_use]
    pub fn read_only(&self) -> Self {
        Self { tools: self.tools.for_readers(), ..self.clone() }
    }

    /// Calls a tool. `None` if there is none of that name.
    pub async fn call(&self, name: &str, arguments: Object) -> Option<Response> {
        let tool = self.tools.find(name)?;
        let outcome = async { (tool.run)(tool.checked(flat(arguments))?, self.context.clone()).await };
        let failed =
            |error: ToolError| Response::bare(&json!({"error": clip(&error.to_string(), 1200)}), self.context.budget);
        Some(outcome.await.unwrap_or_else(|error| failed(error).failed()))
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
        Ok(ListToolsResult::with_all_items(self.tools.offered().map(Entry::listing).collect()))
    }

    fn get_tool(&self, name: &str) -> Option<rmcp::model::Tool> {
        self.tools.find(name).map(Entry::listing)
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let call = self.call(&request.name, request.arguments.unwrap_or_default());
        let response = with_progress(call, &Progress::default(), "Choosing the next step", &context).await?;
        Ok(response.ok_or_else(|| self.tools.no_such(&request.name))?.into())
    }
}
