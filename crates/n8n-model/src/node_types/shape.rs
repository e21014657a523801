//! The versions and outputs of node types, as far as they are known without their descriptions.

use super::{Type, is_in};

const CORE_WITH_ONE_VERSION: &str =
    "aggregate errorTrigger limit manualTrigger markdown noOp renameKeys sort splitOut stickyNote stopAndError xml";
const CORE_WITH_BRANCHES: &str = "compareDatasets dynamicCredentialCheck evaluation if splitInBatches switch";
const AI_WITH_BRANCHES: &str = "code guardrails sentimentAnalysis textClassifier";

/// The version of a type that has had only one.
pub fn only_version(node_type: &str) -> Option<u32> {
    matches!(Type::of(node_type), Type::Core(name) if is_in(CORE_WITH_ONE_VERSION, name)).then_some(1)
}

/// Whether a node can have more than one output for items, apart from that for errors. `is_on` says whether one of
/// its parameters is switched on.
pub fn may_have_several_outputs(node_type: &str, is_on: impl Fn(&str) -> bool) -> bool {
    match Type::of(node_type) {
        Type::Core("webhook") => is_on("multipleMethods"),
        Type::Core("respondToWebhook") => is_on("enableResponseOutput"),
        Type::Core(name) => is_in(CORE_WITH_BRANCHES, name),
        Type::Ai(name) => is_in(AI_WITH_BRANCHES, name),
        Type::Community => true,
    }
}
