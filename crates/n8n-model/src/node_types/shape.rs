//! The versions and outputs of node types, as far as they are known without their descriptions.

use super::{NodeConfig, NodeType, Role, Type, is_in};
use crate::Node;

const CORE_WITH_ONE_VERSION: &str =
    "aggregate errorTrigger limit manualTrigger markdown noOp renameKeys sort splitOut stickyNote stopAndError xml";
const CORE_WITH_ONE_OUTPUT: &str =
    "aggregate code executeWorkflow filter httpRequest limit merge noOp set sort splitOut wait";
const CORE_WITH_BRANCHES: &str = "compareDatasets dynamicCredentialCheck evaluation if splitInBatches switch";
const AI_WITH_BRANCHES: &str = "code guardrails sentimentAnalysis textClassifier";

impl NodeType<'_> {
    /// Its version, if it has had only one.
    pub fn only_version(self) -> Option<u32> {
        matches!(self.classified(), Type::Core(name) if is_in(CORE_WITH_ONE_VERSION, name)).then_some(1)
    }

    /// Whether it can have more than one output for items, apart from that for errors. `is_on` says whether one of its
    /// parameters is switched on.
    pub fn may_have_several_outputs(self, is_on: impl Fn(&str) -> bool) -> bool {
        match self.classified() {
            Type::Core("webhook") => is_on("multipleMethods"),
            Type::Core("respondToWebhook") => is_on("enableResponseOutput"),
            Type::Core(name) => is_in(CORE_WITH_BRANCHES, name),
            Type::Ai(name) => is_in(AI_WITH_BRANCHES, name),
            Type::Community => true,
        }
    }
}

impl Node {
    /// For a loop, the output that leads into it.
    pub fn loop_output(&self) -> Option<usize> {
        (self.role() == Role::Loop).then_some(usize::from(self.type_version >= 3.0))
    }

    /// For a filter, the output that holds what it dropped, though nothing can connect there.
    pub fn discard_output(&self) -> Option<usize> {
        (self.role() == Role::Filter && !self.has_error_output).then_some(1)
    }
}

impl NodeConfig<'_> {
    /// How many outputs it has, with that for errors. It is known only for the core nodes that are used most.
    pub fn output_count(self) -> Option<usize> {
        let version = self.node.type_version;
        let own = match self.node_type() {
            Type::Core("if") => 2,
            Type::Core("splitInBatches") => 1 + usize::from(version >= 2.0),
            Type::Core("switch") if version >= 3.0 && matches!(self.text("mode").as_str(), "" | "rules") => {
                let has_fallback = self.parameters.get("options").field_text("fallbackOutput") == "extra";
                self.parameters.get("rules").get("values").elements().count().max(1) + usize::from(has_fallback)
            }
            Type::Core(name) if is_in(CORE_WITH_ONE_OUTPUT, name) => 1,
            _ => return None,
        };
        Some(own + usize::from(self.node.has_error_output))
    }
}
