//! The part that a node plays in the flow of items.

use super::{NodeConfig, NodeType, Type};

/// The kinds of node that reading, diagnosing or editing a workflow has to tell apart.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Role {
    /// It is only text on the canvas.
    Note,
    /// It starts an execution when its URL is called.
    Webhook,
    /// It starts an execution when another has failed.
    ErrorTrigger,
    /// It starts an execution in some other way.
    Trigger,
    /// It hands its items out in batches, one run after another.
    Loop,
    /// It passes on some of its items, and stores the others as an output that leads nowhere.
    Filter,
    /// It sends each item to the output whose rule fits, and drops an item that fits none.
    Router,
    /// It runs its author's code on its items.
    Program,
    /// It sends an HTTP request for each item.
    Request,
    /// It runs another workflow on its items.
    SubWorkflow,
    /// It pauses the execution.
    Pause,
    /// Any other.
    #[default]
    Other,
}

impl Role {
    pub(crate) fn is_trigger(self) -> bool {
        matches!(self, Self::Webhook | Self::ErrorTrigger | Self::Trigger)
    }
}

impl NodeType<'_> {
    /// The part that it plays.
    pub fn role(self) -> Role {
        match self.classified() {
            Type::Core("stickyNote") => Role::Note,
            Type::Core("webhook") => Role::Webhook,
            Type::Core("errorTrigger") => Role::ErrorTrigger,
            Type::Core("cron" | "interval" | "emailReadImap" | "start") => Role::Trigger,
            Type::Core("splitInBatches") => Role::Loop,
            Type::Core("filter") => Role::Filter,
            Type::Core("switch") => Role::Router,
            Type::Core("code" | "function") | Type::Ai("code") => Role::Program,
            Type::Core("httpRequest") => Role::Request,
            Type::Core("executeWorkflow") => Role::SubWorkflow,
            Type::Core("wait") => Role::Pause,
            // Every package names its triggers so.
            _ if self.name().contains("Trigger") || self.name().contains("trigger") => Role::Trigger,
            Type::Community if self.name() == "webhook" => Role::Trigger,
            _ => Role::Other,
        }
    }

    /// Whether it starts executions.
    pub fn is_trigger(self) -> bool {
        self.role().is_trigger()
    }

    /// Whether its parameter `key` is something that it sends, as opposed to where it sends it.
    pub fn is_payload(self, key: &str) -> bool {
        self.role() == Role::Request && matches!(key, "jsonBody" | "body" | "bodyParameters")
    }

    /// The type that has taken the place of one which n8n has removed.
    pub fn successor(self) -> Option<NodeType<'static>> {
        (self.classified() == Type::Core("start")).then_some(NodeType("n8n-nodes-base.manualTrigger"))
    }
}

impl NodeConfig<'_> {
    /// Whether n8n may only have assumed which input item each output came from, by position: it cannot see what code
    /// does to the order of items.
    pub fn pairs_by_position(self) -> bool {
        self.node.role() == Role::Program && self.text("mode") != "runOnceForEachItem"
    }

    /// Whether it is a router that sends each item to one output at most, so that the others were dropped.
    pub fn routes_to_one_output(self) -> bool {
        self.node.role() == Role::Router && self.parameters.get("options").get("allMatchingOutputs").is_null()
    }

    /// Whether it takes an answer such as 404 for a result.
    pub fn ignores_http_status(self) -> bool {
        self.parameters.get("options").get("response").get("response").get("neverError").is_true()
    }
}
