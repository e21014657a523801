//! What a node needs beside its parameters: a model, a credential, a webhook, or something else on its instance.

use super::{NodeType, Type, is_in};

const NEED_MODEL: &str = "agent agentTool chainLlm chainRetrievalQa chainSummarization informationExtractor \
    sentimentAnalysis textClassifier toolVectorStore";
const TRIGGERS_WITHOUT_WEBHOOK: &str = "cron emailReadImap errorTrigger executeWorkflowTrigger interval manualTrigger \
    n8nTrigger scheduleTrigger start workflowTrigger";

/// Something on an instance that a parameter names by its id.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reference {
    /// A workflow.
    Workflow,
    /// A data table.
    DataTable,
}

impl NodeType<'_> {
    /// Whether it cannot run without a chat model.
    pub fn needs_model(self) -> bool {
        matches!(self.classified(), Type::Ai(name) if is_in(NEED_MODEL, name))
    }

    /// Whether it asks a model's provider, and so cannot run without a credential.
    pub fn needs_providers_credential(self) -> bool {
        matches!(self.classified(), Type::Ai(name) if name.starts_with("lmChat") || name.starts_with("embeddings"))
    }

    /// Whether n8n may serve a URL for it, and so needs its `webhookId`. `operation` is its parameter of that name.
    pub fn needs_webhook_id(self, operation: &str) -> bool {
        match self.classified() {
            Type::Core("wait" | "form") => true,
            Type::Core(name) if is_in(TRIGGERS_WITHOUT_WEBHOOK, name) => false,
            _ => self.is_trigger() || operation == "sendAndWait",
        }
    }

    /// Whether its author chooses the path of its URL, so that two copies of it would claim the same.
    pub fn has_chosen_path(self) -> bool {
        matches!(self.classified(), Type::Core("webhook" | "formTrigger") | Type::Ai("mcpTrigger"))
    }

    /// What its parameter `key` names on its own instance.
    pub fn reference_in(self, key: &str) -> Option<Reference> {
        match key {
            "workflowId" if self.calls_workflow() || self.classified() == Type::Core("n8n") => {
                Some(Reference::Workflow)
            }
            "dataTableId" => Some(Reference::DataTable),
            _ => None,
        }
    }
}
