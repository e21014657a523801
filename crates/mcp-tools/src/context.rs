//! What the operator chose, and what a tool is given for one call.

use std::sync::Arc;
use std::time::Duration;

use exec_format::Redaction;
use json_view::{Budget, Redactor, Reply};
use n8n_api::client::{Address, Catalogue, Client, HttpCatalogue};
use serde::Serialize;
use workflow_edit::Document;

use crate::samples::Samples;
use crate::writing::Writes;
use crate::{Failure, Loader, Progress, Response};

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
    /// The directory that the file tools may read in.
    pub files: Option<std::path::PathBuf>,
    /// Where the record of retries is kept. Without it, nothing is retried.
    pub state_directory: Option<std::path::PathBuf>,
    /// Where samples come from.
    pub catalogue: Arc<dyn Catalogue>,
    /// How long its answers are kept.
    pub sample_lifetime: Duration,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            ceiling: Budget::for_client(25_000),
            redaction: Redaction::On,
            editor: None,
            cache_bytes: 512 << 20,
            read_only: false,
            files: None,
            state_directory: None,
            catalogue: Arc::new(HttpCatalogue::new(None, None)),
            sample_lifetime: Duration::from_secs(24 * 60 * 60),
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
    pub(crate) samples: Arc<Samples>,
    pub(crate) writes: Arc<Writes>,
    /// The size of this call's reply.
    pub(crate) budget: Budget,
}

impl Context {
    pub(crate) fn client(&self) -> &Client {
        self.loader.client()
    }

    /// A reply that is small by nature.
    pub(crate) fn reply(&self, message: impl Into<String>, data: impl Serialize) -> Result<Response, Failure> {
        Ok(Response::new(&Reply::new(message, data), self.budget))
    }

    /// What every workflow's redactor starts from.
    pub(crate) fn redactor(&self) -> Redactor {
        if self.options.redaction == Redaction::On { self.client().own_secrets() } else { Redactor::off() }
    }

    pub(crate) fn document(&self, workflow: n8n_api::Workflow) -> Document {
        Document::new(workflow, &self.redactor())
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
