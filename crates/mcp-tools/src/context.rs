//! What a tool is given for one call.

use json_view::{Budget, Reply};
use n8n_ops::{Instance, blocking};
use serde::Serialize;

use crate::{Response, ToolError};

/// One call of one tool.
#[derive(Clone)]
pub(crate) struct Context {
    pub(crate) instance: Instance,
    /// The size of this call's reply.
    pub(crate) budget: Budget,
}

impl Context {
    /// A reply that is small by nature.
    pub(crate) fn reply(&self, message: impl Into<String>, data: impl Serialize) -> Result<Response, ToolError> {
        Ok(Response::new(&Reply::new(message, data), self.budget))
    }

    /// Runs a formatter on a thread of its own, so that a large execution holds up no other call.
    pub(crate) async fn respond<T: Serialize, E: Into<ToolError>>(
        &self,
        format: impl FnOnce(Budget) -> Result<Reply<T>, E> + Send + 'static,
    ) -> Result<Response, ToolError> {
        let budget = self.budget;
        blocking(move || format(budget).map(|reply| Response::new(&reply, budget)).map_err(Into::into)).await?
    }

    /// The reply with as many of `rows` rows as fit. `page` makes the reply that has so many.
    pub(crate) async fn respond_with_most<T: Serialize>(
        &self,
        rows: usize,
        page: impl Fn(usize) -> Reply<T> + Send + 'static,
    ) -> Result<Response, ToolError> {
        self.respond(move |budget| Ok::<_, ToolError>(budget.largest(1, rows, page))).await
    }
}
