//! The calls that open a part of an execution, for a reply's guidance.

use json_view::Call;
use n8n_model::{NodeRun, NodeRuns, Reader};

/// A call of `tool` on the execution.
pub(crate) fn on_execution(reader: Reader, tool: &'static str) -> Call {
    Call::new(tool).with("id", reader.meta().id.as_str())
}

pub(crate) fn open_node(node: NodeRuns) -> Call {
    on_execution(node.reader, "get_execution_by_node").with("nodeName", node.name)
}

pub(crate) fn open_run(run: NodeRun) -> Call {
    open_node(run.node).with("runIndex", run.index_if_several())
}
