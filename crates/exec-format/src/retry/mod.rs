//! What a retry would run, and which of that has been done before.
//!
//! n8n starts a retry at the failed node with all of its input, and keeps the runs before it. So a [`RestartPoint`]
//! says which runs a retry would make, and [`RestartPoint::work_in`] finds those same runs in any execution that did
//! the same job. Finding those executions takes requests, and is for the caller.

mod draft;
mod gone_out;
mod work;

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;
use n8n_model::node_types::{Effect, NodeConfig};
use n8n_model::{Graph, MAIN, NodeRun, Reader, Status, reach};

pub use self::draft::{DraftObstacle, draft_obstacle, is_within, unreached_edits};
pub use self::work::{Act, SubWorkflowCall, Work, items_acted_on};
use crate::Execution;

/// Where a retry takes up the work. The default is the very beginning, as for a sub-workflow that starts over.
#[derive(Debug, Clone, Default)]
pub struct RestartPoint {
    /// For each node, how many of its runs the retry keeps.
    kept_runs: HashMap<String, usize>,
    /// The names and the ids of the nodes that the retry can reach. `None` stands for all.
    reachable: Option<HashSet<String>>,
    is_one_node: bool,
    /// The fingerprint of the one item that is worked on. `None` stands for all.
    only_item: Option<u64>,
}

impl RestartPoint {
    /// Where a retry of `failed` begins. `graph` is the workflow that it would run.
    pub fn of(failed: &Execution, graph: &Graph) -> Self {
        let reader = failed.reader();
        let starts = restarted_nodes(reader);
        // n8n starts a crashed execution over.
        if reader.meta().status == Status::Crashed || starts.is_empty() {
            return Self::default();
        }
        let mut kept_runs: HashMap<String, usize> =
            reader.executed().map(|node| (node.name.to_owned(), node.run_count())).collect();
        let mut redone: Vec<NodeRun> = Vec::from_iter(reader.failed_run());
        while let Some(run) = redone.pop() {
            let Some(kept) = kept_runs.get_mut(run.node.name).filter(|kept| **kept > run.index) else { continue };
            *kept = run.index;
            if !run.node.config().is_some_and(NodeConfig::keeps_tool_results) {
                redone.extend(run.sub_runs());
            }
        }
        // A draft may have moved a node that had finished behind the failed one.
        let was_ahead = reachable_from(reader.graph(), &starts);
        kept_runs.retain(|name, _| was_ahead.contains(name.as_str()));
        let nodes = reachable_from(graph, &starts).into_iter().filter_map(|name| graph.node(name));
        let enabled = nodes.filter(|node| !node.disabled);
        let reachable = enabled.flat_map(|node| node.id.iter().chain([&node.name]).cloned()).collect();
        Self { kept_runs, reachable: Some(reachable), ..Self::default() }
    }

    /// Where only the node `name` of `execution` acts again: from its run `run_index` on, or on one item of that run.
    pub fn of_node(execution: &Execution, name: &str, run_index: usize, only_item: Option<usize>) -> Self {
        let node = execution.reader().node(name);
        let id = node.and_then(|node| node.definition?.id.clone());
        let item = only_item.and_then(|index| node?.run(run_index)?.main_input()?.1.get(index));
        Self {
            kept_runs: HashMap::from([(name.to_owned(), run_index)]),
            reachable: Some(id.into_iter().chain([name.to_owned()]).collect()),
            is_one_node: true,
            only_item: item.map(|item| item.json().fingerprint()),
        }
    }

    /// The nodes of `execution`'s workflow that act and lie at or after this point. An execution that cannot be read
    /// may have run any of them.
    pub fn acting_nodes(&self, execution: &Execution) -> Vec<String> {
        let acting = execution.enabled_nodes().filter(|config| acts_in_a_retry(*config) && self.reaches(config.node));
        acting.map(|config| config.node.name.clone()).collect()
    }

    /// Whether it may do again what the node `name` did for the same job. A node of another draft may do the same as any.
    pub fn may_repeat(&self, name: &str) -> bool {
        !self.is_one_node || self.reachable.as_ref().is_none_or(|known| known.contains(name))
    }

    fn reaches(&self, node: &n8n_model::Node) -> bool {
        self.reachable.as_ref().is_none_or(|known| node.id.iter().chain([&node.name]).any(|key| known.contains(key)))
    }

    fn would_make(&self, run: NodeRun) -> bool {
        let kept = self.kept_runs.get(run.node.name).copied().unwrap_or(0);
        run.index >= kept
            && run.node.definition.map_or(self.reachable.is_none() || run.has_failed(), |node| self.reaches(node))
    }
}

/// Whether running a node again has an effect. A retry has no caller who could be answered twice.
pub fn acts_in_a_retry(node: NodeConfig) -> bool {
    node.effect() == Effect::Acts && !node.only_answers_caller()
}

/// The nodes that a retry starts with: the failed one, and those of other branches that were due.
fn restarted_nodes(reader: Reader) -> IndexSet<String> {
    let due = reader.stored.raw(reader.stored.pending).elements().map(|entry| entry.get("node").field_text("name"));
    let failed = reader.failed_run().map(|run| run.node.name.to_owned());
    failed.into_iter().chain(due).filter(|name| !name.is_empty()).collect()
}

fn reachable_from<'g>(graph: &'g Graph, starts: &'g IndexSet<String>) -> IndexSet<&'g str> {
    // After a tool, its agent goes on.
    let firsts = reach(starts.iter().map(String::as_str), |name| {
        graph.links_from(name).filter(|link| link.kind != MAIN).map(|link| link.to.as_str())
    });
    graph.with_sub_nodes(graph.downstream(firsts, None))
}
