//! Each tool is declared once. Its listing, its checks and its dispatch all come from that declaration.

use std::sync::{Arc, OnceLock};

use futures::FutureExt;
use futures::future::BoxFuture;
use json_view::{Budget, clip, did_you_mean};
use rmcp::ErrorData;
use rmcp::model::ToolAnnotations;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::context::Context;
use crate::schema::{Object, input_schema};
use crate::{Response, ToolError, arguments};

/// A tool. The type holds its arguments, and its fields' doc comments are what the agent reads about them.
/// `C` is what its server gives it for a call.
pub(crate) trait Tool<C = Context>: DeserializeOwned + JsonSchema + Send + 'static {
    const NAME: &'static str;
    const DESCRIPTION: &'static str;
    const TOOLSET: Toolset;
    const ACCESS: Access;
    /// The size of a reply, unless `maxTokens` says otherwise.
    const BUDGET: Budget = Budget::new(2500);
    /// Whether it can put a workflow into production, where that reaches the outside world.
    const PUBLISHES: bool = false;

    fn run(self, context: C) -> impl Future<Output = Result<Response, ToolError>> + Send;
}

/// A group of tools that can be switched off together.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Toolset {
    Executions,
    Workflows,
    Samples,
    /// These have a server of their own.
    Orchestrator,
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
    /// Makes a temporary copy that has no effect. It can be cancelled, and the copy is removed all the same.
    Rehearse,
    /// Runs a workflow, which may do anything anywhere. It is one request and then a wait, which can be cancelled.
    Run,
}

impl Access {
    fn annotations(self) -> ToolAnnotations {
        match self {
            Self::Read => ToolAnnotations::new().read_only(true),
            Self::Create | Self::Rehearse => ToolAnnotations::new().read_only(false).destructive(false),
            Self::Change | Self::Run => ToolAnnotations::new().read_only(false).destructive(true),
        }
    }
}

/// The argument by which a read raises its budget.
pub(crate) const MAX_TOKENS: &str = "maxTokens";

/// A tool, with its argument type erased.
pub(crate) struct Entry<C = Context> {
    pub(crate) name: &'static str,
    pub(crate) toolset: Toolset,
    pub(crate) access: Access,
    publishes: bool,
    description: &'static str,
    pub(crate) budget: Budget,
    make_schema: fn() -> Object,
    schema: OnceLock<Arc<Object>>,
    /// Takes what [`Entry::checked`] gives.
    pub(crate) run: fn(Object, C) -> BoxFuture<'static, Result<Response, ToolError>>,
}

impl<C: Send + 'static> Entry<C> {
    pub(crate) fn of<T: Tool<C>>() -> Self {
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
            publishes: T::PUBLISHES,
            description: T::DESCRIPTION,
            budget: T::BUDGET,
            make_schema: input_schema::<T>,
            schema: OnceLock::new(),
            run,
        }
    }

    /// `arguments` with each value of its declared type.
    pub(crate) fn checked(&self, arguments: Object) -> Result<Object, ToolError> {
        Ok(arguments::coerced(arguments, self.schema()).map_err(|problem| format!("{}: {problem}", self.name))?)
    }

    pub(crate) fn listing(&self) -> rmcp::model::Tool {
        let is_open = self.access == Access::Run || self.publishes || self.toolset == Toolset::Samples;
        rmcp::model::Tool::new(self.name, self.description, self.schema().clone())
            .with_annotations(self.access.annotations().open_world(is_open))
    }

    fn schema(&self) -> &Arc<Object> {
        self.schema.get_or_init(|| {
            let mut schema = (self.make_schema)();
            let is_sized = self.access == Access::Read && self.toolset != Toolset::Orchestrator;
            if let Some(properties) = schema.get_mut("properties").and_then(Value::as_object_mut).filter(|_| is_sized) {
                properties.insert(MAX_TOKENS.into(), json!({"type": "integer"}));
            }
            Arc::new(schema)
        })
    }
}

/// A server's tools, as one kind of caller sees them.
#[derive(Clone)]
pub(crate) struct Registry<C = Context> {
    pub(crate) all: Arc<[Entry<C>]>,
    pub(crate) read_only: bool,
}

impl<C: Send + 'static> Registry<C> {
    /// The same tools for a caller who may change nothing.
    pub(crate) fn for_readers(&self) -> Self {
        Self { all: self.all.clone(), read_only: true }
    }

    pub(crate) fn offered(&self) -> impl Iterator<Item = &Entry<C>> {
        self.all.iter().filter(|tool| tool.access == Access::Read || !self.read_only)
    }

    pub(crate) fn find(&self, name: &str) -> Option<&Entry<C>> {
        self.offered().find(|tool| tool.name == name)
    }

    /// The error for a name that [`Registry::find`] does not find.
    pub(crate) fn no_such(&self, name: &str) -> ErrorData {
        let offered = self.offered().map(|tool| tool.name);
        let message = if self.all.iter().any(|tool| tool.name == name) {
            format!("{name} is not offered, as this access is read-only")
        } else {
            format!("there is no tool \"{}\"; {}", clip(name, 60), did_you_mean(name, offered))
        };
        ErrorData::invalid_params(message, None)
    }
}
