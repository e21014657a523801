//! What the operator chose, and what a tool is given for one call.

use std::sync::Arc;

use exec_format::Redaction;
use json_view::{Budget, Reply};
use n8n_api::client::{Address, Client};
use serde::Serialize;

use crate::{Failure, Loader, Progress, Response};

/// A group of tools that can be switched off together.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Toolset {
    Executions,
    Workflows,
    Samples,
}

/// The operator's choices.
#[derive(Debug, Clone)]
pub struct Options {
    /// The most that any reply may hold.
    pub ceiling: Budget,
    /// Whether secrets are hidden.
    pub redaction: Redaction,
    /// Where people open the editor, if that is not the API's address.
    pub editor: Option<Address>,
    /// How many bytes of finished executions are held in memory.
    pub cache_bytes: u64,
    /// Whether the tools that change anything are left out.
    pub read_only: bool,
    /// Which tools exist.
    pub toolsets: Vec<Toolset>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            ceiling: Budget::for_client(25_000),
            redaction: Redaction::On,
            editor: None,
            cache_bytes: 512 << 20,
            read_only: false,
            toolsets: vec![Toolset::Executions, Toolset::Workflows, Toolset::Samples],
        }
    }
}

/// One call of one tool.
#[derive(Clone)]
pub(crate) struct Context {
    pub(crate) loader: Loader,
    pub(crate) options: Arc<Options>,
    pub(crate) progress: Progress,
    /// The size of this call's reply.
    pub(crate) budget: Budget,
}

impl Context {
    pub(crate) fn client(&self) -> &Client {
        self.loader.client()
    }

    /// Runs a formatter on a thread of its own, so that a large execution holds up no other call.
    pub(crate) async fn respond<T: Serialize, E: Into<Failure>>(
        &self,
        format: impl FnOnce(Budget) -> Result<Reply<T>, E> + Send + 'static,
    ) -> Result<Response, Failure> {
        let budget = self.budget;
        blocking(move || format(budget).map(|reply| Response::new(&reply, budget)).map_err(Into::into)).await?
    }
}

pub(crate) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, Failure> {
    tokio::task::spawn_blocking(work).await.map_err(|error| Failure::new(format!("internal error: {error}")))
}
