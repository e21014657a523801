//! Finds what a question names, and says why it has no answer where it has none.

use json_view::{PathError, clip, did_you_mean};
use n8n_model::{NodeRun, NodeRuns, Reader};

use crate::Side;
use crate::words::plural;

/// A question that the execution cannot answer. Its message says why, and what could be asked instead.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say it")]
pub enum QueryError {
    #[error("execution {execution_id} has no node \"{}\"; {}", clip(name, 100), did_you_mean(name, existing))]
    NoSuchNode { execution_id: String, name: String, existing: Vec<String> },
    #[error("{node_name} did not run in execution {execution_id}")]
    NotRun { execution_id: String, node_name: String },
    #[error("{node_name} has {}, so runIndex goes from 0 to {}", plural(*runs, "run"), runs - 1)]
    NoSuchRun { node_name: String, runs: usize },
    #[error(
        "{node_name} has {}, with {item_counts:?} items, so there is no branch {branch}; indexes start at 0",
        plural(item_counts.len(), side.name())
    )]
    NoSuchBranch { node_name: String, side: Side, branch: usize, item_counts: Vec<usize> },
    #[error(
        "no item {} in the {} of {node_name}, which has {}; indexes start at 0",
        clip(index, 40), side.name(), plural(*total, "item")
    )]
    NoSuchItem { node_name: String, side: Side, index: String, total: usize },
    #[error("{0}")]
    NoSuchValue(String),
    #[error("offset {offset} is past the end: {node_name} has {} there; indexes start at 0", plural(*total, "item"))]
    PastLastItem { node_name: String, offset: usize, total: usize },
    #[error("nodeOffset {offset} is past the end: the workflow has {}", plural(*total, "node"))]
    PastLastNode { offset: usize, total: usize },
    #[error("offset {offset} is past the end: there are {}", plural(*total, "difference"))]
    PastLastDifference { offset: usize, total: usize },
    #[error("execution {execution_id} has no node data: {why}; give nodeName to see a node's parameters")]
    NoNodeData { execution_id: String, why: String },
    #[error("execution {execution_id} has no items to trace: {why}")]
    NothingToTrace { execution_id: String, why: String },
    #[error("execution {execution_id} has no data to compare: {why}")]
    NothingToCompare { execution_id: String, why: String },
    #[error("{node_name} is a sub-node, whose input its AI node made up; trace that node's input")]
    InputOfSubNode { node_name: String },
    #[error("text must have 1 to {most_bytes} bytes; give a value such as an order number")]
    UnsearchableText { most_bytes: usize },
}

impl From<PathError> for QueryError {
    fn from(error: PathError) -> Self {
        Self::NoSuchValue(error.to_string())
    }
}

pub(crate) fn named_node<'a>(reader: Reader<'a>, name: &str) -> Result<NodeRuns<'a>, QueryError> {
    reader.node(name).ok_or_else(|| QueryError::NoSuchNode {
        execution_id: reader.meta().id.clone(),
        name: name.to_owned(),
        existing: reader.executed().map(|node| node.name).chain(reader.not_reached()).map(String::from).collect(),
    })
}

/// The run that a caller asked for, else the default one.
pub(crate) fn chosen_run(node: NodeRuns<'_>, index: Option<usize>) -> Result<NodeRun<'_>, QueryError> {
    let run = match index {
        Some(index) => node.run(index),
        None => node.default_run(),
    };
    let node_name = node.name.to_owned();
    match (run, node.run_count()) {
        (Some(run), _) => Ok(run),
        (None, 0) => Err(QueryError::NotRun { execution_id: node.reader.meta().id.clone(), node_name }),
        (None, runs) => Err(QueryError::NoSuchRun { node_name, runs }),
    }
}
