//! An indexed execution together with the secrets found in it.

use json_view::Redactor;
use n8n_model::node_types::NodeConfig;
use n8n_model::{ExecutionMeta, ReadError};

use crate::secrets::{secrets_of, with_names_hidden};
use n8n_model::Reader;

/// Whether secrets are hidden.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Redaction {
    /// They are replaced by `[redacted]`.
    #[default]
    On,
    /// They are shown.
    Off,
}

/// An execution that is ready to be asked about.
#[derive(Debug)]
pub struct Execution {
    pub(crate) stored: n8n_model::Execution,
    pub(crate) redactor: Redactor,
}

impl Execution {
    /// Reads the body of `GET /api/v1/executions/ID?includeData=true`, with secrets hidden.
    pub fn parse(body: String) -> Result<Self, ReadError> {
        Ok(Self::new(n8n_model::Execution::read(body)?, Redaction::On))
    }

    /// Takes an execution that is already indexed.
    pub fn new(stored: n8n_model::Execution, redaction: Redaction) -> Self {
        if redaction == Redaction::Off {
            return Self { stored, redactor: Redactor::off() };
        }
        let redactor = Redactor::new(secrets_of(&stored));
        Self { stored: with_names_hidden(stored, &redactor), redactor }
    }

    /// Also hides the secrets of another execution, such as the one that called this.
    pub fn hide_also(&mut self, secrets: &Redactor) {
        self.redactor = self.redactor.joined(secrets);
        self.stored = with_names_hidden(std::mem::take(&mut self.stored), &self.redactor);
    }

    /// What hides this execution's secrets.
    pub fn redactor(&self) -> &Redactor {
        &self.redactor
    }

    /// Its id, status and times.
    pub fn meta(&self) -> &ExecutionMeta {
        &self.stored.meta
    }

    /// The execution that called this one, or that an error workflow reports.
    pub fn parent_id(&self) -> Option<&str> {
        self.stored.parent_id.as_deref()
    }

    /// The workflow of that execution.
    pub fn parent_workflow_id(&self) -> Option<&str> {
        self.stored.parent_workflow_id.as_deref()
    }

    /// Each node of the workflow as it ran that is not switched off.
    pub fn enabled_nodes(&self) -> impl Iterator<Item = NodeConfig<'_>> {
        let nodes = self.stored.graph.nodes().iter().filter(|node| !node.disabled);
        nodes.map(|node| NodeConfig::new(node, self.stored.document()))
    }

    /// The workflow's name when it ran.
    pub fn workflow_name(&self) -> &str {
        &self.stored.workflow_name
    }

    /// The workflow as it ran.
    pub fn graph(&self) -> &n8n_model::Graph {
        &self.stored.graph
    }

    /// The names of the nodes that ran, in the order in which they started.
    pub fn executed_nodes(&self) -> Vec<&str> {
        self.reader().executed().map(|node| node.name).collect()
    }

    /// Why it has no items, if it has none.
    pub fn missing_data(&self) -> Option<String> {
        crate::diagnosis::missing_data(self.reader())
    }

    /// Whether `marker`, which the caller made up and sent to a trigger, arrived in this execution.
    pub fn holds_marker(&self, marker: &str) -> bool {
        self.stored.document().contains(marker)
    }

    /// The version of the workflow that ran, where n8n says.
    pub fn version_id(&self) -> Option<&str> {
        self.stored.version_id()
    }

    /// The size of n8n's reply in bytes.
    pub fn size(&self) -> usize {
        self.stored.size()
    }

    /// About how many bytes of memory it takes.
    pub fn memory(&self) -> usize {
        self.stored.memory() + self.redactor.memory()
    }

    /// Its runs and items, with its secrets hidden.
    pub fn reader(&self) -> Reader<'_> {
        Reader { stored: &self.stored, redactor: &self.redactor }
    }
}
