//! The first reply: what happened and why, in a few hundred tokens.

mod report;

use json_view::Call;
use serde::Serialize;
use serde_with::skip_serializing_none;

pub(crate) use self::report::Report;
use crate::words::status_of;
use crate::{Failure, Finding};
use n8n_model::Status;
use n8n_model::{NodeRun, NodeRuns};

/// An execution in brief.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    /// The execution's id.
    pub id: String,
    /// Its workflow's id.
    pub workflow_id: String,
    /// Its workflow's name when it ran.
    pub workflow_name: String,
    /// n8n's status.
    pub status: String,
    /// How it was started.
    pub mode: String,
    /// When it started.
    pub started_at: Option<String>,
    /// How long it took, in milliseconds.
    pub duration: Option<i64>,
    /// The execution that called it.
    pub parent_id: Option<String>,
    /// The failed execution that this error workflow reports.
    pub reports_id: Option<String>,
    /// The execution that it retries.
    pub retry_of: Option<String>,
    /// Its retry that succeeded.
    pub retry_success_id: Option<String>,
    /// Why there are no items to show.
    pub data_missing: Option<String>,
    /// Counts over the whole execution.
    pub statistics: Statistics,
    /// Where this page starts among the nodes, when it does not hold them all.
    pub node_offset: Option<usize>,
    /// The nodes that ran, in order.
    pub available_nodes: Vec<NodeRow>,
    /// The nodes that did not.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub not_reached: Vec<String>,
    /// How many nodes of either kind are on other pages.
    pub nodes_omitted: Option<usize>,
    /// The failure, if it failed.
    pub failure: Option<Failure>,
    /// Problems that did not fail it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<Finding>,
    /// How many more findings there are. Each is also in its node's own reply.
    pub findings_omitted: Option<usize>,
    /// Calls that lead on.
    pub guidance: Vec<Call>,
}

/// Counts over a whole execution. Notes on the canvas are no nodes.
#[derive(Debug, Clone, Copy, Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[allow(missing_docs)]
pub struct Statistics {
    pub total_nodes: usize,
    pub executed_nodes: usize,
    pub successful_nodes: usize,
    pub failed_nodes: usize,
    /// The items that all nodes put out.
    pub total_items_processed: usize,
}

/// One node that ran.
#[skip_serializing_none]
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NodeRow {
    /// Its name.
    pub node_name: String,
    /// Its type, without the name of n8n's own packages.
    pub node_type: String,
    /// `error` if any run failed, else the status of the last.
    pub status: String,
    /// How often it ran, if more than once.
    pub runs: Option<usize>,
    /// The items that it put out, over all runs and outputs. Absent where none are stored.
    pub items: Option<usize>,
    /// Those of each output, if it has several.
    pub branches: Option<Vec<usize>>,
    /// The items that a Filter dropped, or that matched no rule of a Switch.
    pub dropped: Option<usize>,
    /// True if it is switched off, and only passed its input on.
    pub disabled: Option<bool>,
}

impl NodeRow {
    pub(crate) fn of(node: NodeRuns) -> Self {
        let counts = node.output_counts();
        let is_known =
            !counts.is_empty() || node.runs().all(|run| run.stored.status == Status::Success && !run.is_recovered());
        Self {
            node_name: node.name.to_owned(),
            node_type: node.short_type().to_owned(),
            status: status_of(node).to_owned(),
            runs: Some(node.run_count()).filter(|runs| *runs > 1),
            items: is_known.then(|| counts.iter().sum()),
            dropped: Some(node.runs().map(dropped).sum()).filter(|dropped| *dropped > 0),
            branches: (counts.len() > 1).then_some(counts),
            disabled: node.definition.is_some_and(|node| node.disabled).then_some(true),
        }
    }
}

fn dropped(run: NodeRun) -> usize {
    if !run.has_failed() && run.node.config().is_some_and(|config| config.routes_to_one_output()) {
        run.input_count().saturating_sub(run.output_total())
    } else {
        run.dropped()
    }
}
