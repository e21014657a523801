//! What an execution did to the world from a restart point on.

use jiff::Timestamp;
use n8n_model::Mode;
use n8n_model::node_types::CalledWorkflow;

use super::gone_out::{has_gone_out, items_gone_out, started_calls};
use super::{RestartPoint, acts_in_a_retry};
use crate::Execution;
use crate::diagnosis::linked_children;
use n8n_model::{NodeRun, Reader};

/// The runs of an execution that had an effect.
#[derive(Debug, Clone, Default)]
pub struct Work {
    /// Those that acted themselves.
    pub acts: Vec<Act>,
    /// Those that started other executions.
    pub calls: Vec<SubWorkflowCall>,
}

/// One run of a node that acts.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Act {
    /// The node.
    pub node_name: String,
    /// Which of its runs. With the next field, it tells a run that a retry inherited from a new one.
    pub run_index: usize,
    /// When the run started, in milliseconds since 1970.
    pub start_time: Option<i64>,
    /// How many items it acted on, at most.
    pub items: usize,
    /// Whether it is known to have acted on them. Of a failed run, n8n stores too little to tell.
    pub is_certain: bool,
}

/// One run of a node that calls a sub-workflow.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct SubWorkflowCall {
    /// The node.
    pub node_name: String,
    /// Which of its runs.
    pub run_index: usize,
    /// The workflow that it called, unless that is worked out as it runs.
    pub workflow_id: Option<String>,
    /// How many executions it started, at most. It is more if the node tried again.
    pub count: usize,
    /// Those of them that n8n links to the run.
    pub linked_ids: Vec<String>,
    /// Whether each item had an execution of its own.
    pub is_per_item: bool,
    /// Whether the run failed, and so stopped at a sub-execution that failed.
    pub has_failed: bool,
    /// Whether the node tries again when the sub-workflow fails.
    pub tries_again: bool,
    /// When the run started.
    pub started_at: Option<Timestamp>,
    /// When it ended.
    pub ended_at: Option<Timestamp>,
}

impl RestartPoint {
    /// What `execution` did that a retry from this point would do too. `None` if its data does not tell.
    pub fn work_in(&self, execution: &Execution) -> Option<Work> {
        let reader = execution.reader();
        let is_whole = reader.meta().status.is_own_end()
            && (!reader.stored.runs.is_empty() || reader.stored.error.is_some())
            && !reader.stored.is_withheld;
        if !is_whole {
            return None;
        }
        let mut work = Work::default();
        for node in reader.executed().filter(|node| node.config().is_none_or(acts_in_a_retry)) {
            let called = node.config().and_then(|config| config.called_workflow());
            for run in node.runs().filter(|run| self.would_make(*run) && really_ran(reader, *run)) {
                match &called {
                    Some(called) => work.calls.push(call(run, called)),
                    None => work.acts.push(self.only_item.map_or_else(|| act(run), |item| act_on(run, item))),
                }
            }
        }
        work.acts.retain(|act| act.items > 0);
        work.calls.retain(|call| call.count > 0);
        Some(work)
    }
}

impl Execution {
    /// Whether both were started with the same items.
    pub fn has_same_input(&self, other: &Execution) -> bool {
        self.input() == other.input()
    }

    /// Whether both began with the very same run, so that they are attempts at one job.
    pub fn has_same_beginning(&self, other: &Execution) -> bool {
        let start = |execution: &Execution| execution.first_run().and_then(|run| run.stored.start_time);
        start(self).is_some() && start(self) == start(other)
    }

    /// The last of the items of `call`, a call of this execution, that is what `child` was started with.
    pub fn item_given_to(&self, call: &SubWorkflowCall, child: &Execution) -> Option<usize> {
        let run = self.reader().node(&call.node_name)?.run(call.run_index)?;
        let source = run.source(0)?;
        let items = self.reader().run_at(source)?.stored.outputs.get(source.output)?;
        let input = child.input();
        items.iter().rposition(|item| input == [self.stored.raw(*item).get("json").json()])
    }

    fn first_run(&self) -> Option<NodeRun<'_>> {
        self.reader().executed().next()?.run(0)
    }

    fn input(&self) -> Vec<&str> {
        let items = self.first_run().into_iter().flat_map(|run| run.stored.outputs.iter().flatten());
        items.map(|item| self.stored.raw(*item).get("json").json()).collect()
    }
}

/// A pinned node only hands out its pinned items, and an agent's memory is also run just to be read.
fn really_ran(reader: Reader, run: NodeRun) -> bool {
    let is_pinned =
        reader.meta().mode == Mode::Manual && !reader.stored.raw(reader.stored.pin_data).get(run.node.name).is_null();
    let asked = || run.main_input().and_then(|(_, items)| items.get(0)?.json().get("action").text());
    let only_read = run.stored.ai_connection.as_deref() == Some("ai_memory")
        && asked().is_some_and(|action| action == "loadMemoryVariables");
    !is_pinned && !only_read
}

/// How many items the node set out to handle.
pub(super) fn items_given(run: NodeRun) -> usize {
    if run.node.executes_once() { 1 } else { run.input_count().max(1) }
}

fn act(run: NodeRun) -> Act {
    let whole = Act {
        node_name: run.node.name.to_owned(),
        run_index: run.index,
        start_time: run.stored.start_time,
        items: items_given(run),
        is_certain: true,
    };
    if run.has_failed() { Act { items: items_gone_out(run), is_certain: false, ..whole } } else { whole }
}

/// What `run` did to the one item whose data has that `fingerprint`.
fn act_on(run: NodeRun, fingerprint: u64) -> Act {
    let items = run.main_input().into_iter().flat_map(|(_, items)| items.items()).take(items_given(run));
    let mut same = items.enumerate().filter(|(_, item)| item.json().fingerprint() == fingerprint);
    let has_acted = same.any(|(index, _)| !run.has_failed() || has_gone_out(run, index));
    Act { items: usize::from(has_acted), ..act(run) }
}

/// The most items that `run` has acted on.
pub fn items_acted_on(run: NodeRun) -> usize {
    act(run).items
}

fn call(run: NodeRun, called: &CalledWorkflow) -> SubWorkflowCall {
    let is_per_item = run.node.config().is_some_and(|config| config.calls_per_item());
    let planned = if is_per_item { items_given(run) } else { 1 };
    SubWorkflowCall {
        node_name: run.node.name.to_owned(),
        run_index: run.index,
        workflow_id: called.id(&run.node.reader.meta().workflow_id),
        count: if run.has_failed() { started_calls(run, planned) } else { planned },
        linked_ids: linked_children(run),
        is_per_item,
        has_failed: run.has_failed(),
        tries_again: run.node.view().get("retryOnFail").is_true(),
        started_at: run.stored.started_at(),
        ended_at: run.stored.ended_at(),
    }
}
