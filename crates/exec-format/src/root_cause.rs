//! A failure as plain data, for a program: nothing is shortened, and nothing is written for an agent.

use json_view::{Limits, Shown};

use crate::diagnosis::{Cause, FailedRun};
use crate::{Case, ErrorDetail, shown_item};

/// Where an execution first went wrong. Secrets are hidden.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct RootCause {
    /// The node at which it went wrong. It may be in a sub-workflow, or be an AI node's model or tool.
    pub failed: FailedNode,
    /// The node of this execution that failed because of that one, if it is another.
    pub surfaced_at: Option<FailedNode>,
    /// Why a failure in a sub-workflow was not followed. [`Case::needs`] says what to fetch.
    pub not_followed: Option<String>,
}

/// One node's failure.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct FailedNode {
    /// The execution that it ran in.
    pub execution_id: String,
    /// Its name. Absent if the workflow failed as a whole, or n8n saved no runs.
    pub node_name: Option<String>,
    /// Its full type.
    pub node_type: Option<String>,
    /// Which of its runs failed.
    pub run_index: Option<usize>,
    /// What the error says.
    pub error: ErrorDetail,
    /// The input item that it failed on, where that can be told.
    pub item: Option<FailingItem>,
}

/// The input item that a node failed on.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct FailingItem {
    /// Its place in the node's input.
    pub index: usize,
    /// How it was found, if n8n did not name it.
    pub inferred: Option<String>,
    /// Its whole `json`, with any files described under `$binary`. Only what is nested more than 48 deep is left out.
    pub data: Shown,
}

impl Case {
    /// Where the execution first went wrong, if it failed.
    pub fn root_cause(&self) -> Option<RootCause> {
        let cause = Cause::of_execution(self, self.reader())?;
        Some(RootCause {
            failed: FailedNode::of(cause.root()),
            surfaced_at: cause.deepest.is_some().then(|| FailedNode::of(&cause.surface)),
            not_followed: cause.not_followed,
        })
    }
}

impl FailedNode {
    fn of(failed: &FailedRun) -> Self {
        let item = failed.item.zip(failed.item_index()).map(|(item, index)| FailingItem {
            index,
            inferred: failed.inferred.clone(),
            data: shown_item::whole(item).show(Limits::whole(usize::MAX)),
        });
        Self {
            execution_id: failed.reader.meta().id.clone(),
            node_name: failed.node_name().map(String::from),
            node_type: failed.run.and_then(|run| run.node.definition).map(|node| node.type_name.clone()),
            run_index: failed.run.map(|run| run.index),
            error: failed.error.detail(),
            item,
        }
    }
}

/// The input item that the failed `run` failed on, where that can be told.
pub fn failing_item(run: n8n_model::NodeRun) -> Option<FailingItem> {
    FailedNode::of(&FailedRun::of(run)).item
}
