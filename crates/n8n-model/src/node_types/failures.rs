//! What a node that acts may have done by the time that it fails. n8n stores no output of a failed run.

use json_view::pattern;

use super::{NodeConfig, Type, is_in};

/// How a node works through its items, and so which of them may have gone out when one fails.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OnFailure {
    /// It uses one transaction, which is rolled back.
    RollsBack,
    /// It takes them in turn, and stops at the one that fails.
    Stops,
    /// It builds and sends each request without waiting for an answer. So it stops at an item that makes no request,
    /// while a bad answer comes when all have gone out.
    SendsAhead,
    /// It may have sent every other item, as n8n's declarative nodes and those that write in bulk do.
    MaySendAll,
    /// It runs somebody's own code, which may have acted on any item, the failing one too.
    Unknown,
}

const ONE_AT_A_TIME: &str = "discord emailSend github gmail jira mailgun slack stripe telegram trello twilio";

impl NodeConfig<'_> {
    /// Which of its items may have gone out when it fails.
    pub fn on_failure(self) -> OnFailure {
        let batching = self.parameters.get("options").field_text("queryBatching");
        let is_current_database = self.node.type_version >= 2.0;
        // A query may end the transaction itself, and so may a procedure.
        let commits = pattern!(r"(?i)\bcommit\b|(?:^=?|;)\s*(?:end|begin|start\s+transaction|call|do)\b")
            .is_match(&self.text("query"));
        match self.node_type() {
            // PostgreSQL runs the statements of one message in one transaction.
            Type::Core("postgres") if is_current_database && !commits => match batching.as_str() {
                "" | "single" | "transaction" => OnFailure::RollsBack,
                "independently" => OnFailure::Stops,
                _ => OnFailure::MaySendAll,
            },
            Type::Core("mySql") if is_current_database && !commits && batching == "transaction" => OnFailure::RollsBack,
            Type::Core("postgres" | "mySql") if commits => OnFailure::Unknown,
            Type::Core("httpRequest") => OnFailure::SendsAhead,
            Type::Core("code" | "function" | "functionItem" | "executeCommand" | "ssh")
            | Type::Ai("code" | "toolCode")
            | Type::Community => OnFailure::Unknown,
            Type::Core(name) if is_in(ONE_AT_A_TIME, name) => OnFailure::Stops,
            Type::Core(_) | Type::Ai(_) => OnFailure::MaySendAll,
        }
    }

    /// Whether all its requests go to one server at the same moment, so that if the first cannot connect, none can.
    pub fn sends_to_one_server_at_once(self) -> bool {
        let has_fixed_host = pattern!(r"^=?[a-z]+://[^/?{}]+(?:[/?]|$)").is_match(&self.text("url"));
        self.node_type() == Type::Core("httpRequest")
            && has_fixed_host
            && self.parameters.get("options").get("batching").is_null()
    }

    /// Whether all its requests log in with the same stored credential, and with nothing from the item.
    pub fn logs_in_alike(self) -> bool {
        let has_own_headers =
            ["headerParameters", "jsonHeaders"].iter().any(|key| self.parameters.get(key).json().contains("{{"));
        !matches!(self.text("authentication").as_str(), "" | "none") && !has_own_headers
    }

    /// Whether it can put its execution to sleep.
    pub fn may_wait(self) -> bool {
        matches!(self.node_type(), Type::Core("wait" | "form") | Type::Ai("chat"))
            || self.text("operation") == "sendAndWait"
    }

    /// How long one of its requests has to take before it is given up, in milliseconds, if it sets that.
    pub fn request_timeout(self) -> Option<i64> {
        self.parameters.get("options").get("timeout").number()
    }

    /// Whether a retry of this node goes on after the calls that its tools had answered. From version 3 on, n8n's
    /// engine runs an agent's tools and keeps their results.
    pub fn keeps_tool_results(self) -> bool {
        self.node_type() == Type::Ai("agent") && self.node.type_version >= 3.0
    }

    /// Whether the messages of its errors are written by the workflow's author, and not by n8n.
    pub fn raises_authors_errors(self) -> bool {
        matches!(
            self.node_type(),
            Type::Core("stopAndError" | "code" | "function" | "functionItem") | Type::Ai("code" | "toolCode")
        )
    }
}
