//! An execution that a rehearsal takes its start and its answers from.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use exec_format::Execution;
use n8n_model::{MAIN, NodeRun, NodeRuns, Reader, Status, reach};

use crate::answers::{Answer, RunAnswers, answers_of};
use crate::{Obstacle, Secrets};

/// A finished execution with its data.
pub struct Recording {
    execution: Arc<Execution>,
    secrets: Arc<Secrets>,
    /// The node that it began with.
    pub(crate) trigger: String,
    answers: HashMap<String, OnceLock<Vec<RunAnswers>>>,
}

impl Recording {
    /// Refuses an execution that has no end, or no items.
    pub fn new(execution: Arc<Execution>, secrets: Arc<Secrets>) -> Result<Self, Obstacle> {
        let (reader, id) = (execution.reader(), &execution.meta().id);
        if !matches!(reader.meta().status, Status::Success | Status::Error) {
            let status = &reader.meta().status;
            return Err(format!(
                "execution {id} has the status {status}, and only one that succeeded or failed can be replayed"
            )
            .into());
        }
        if let Some(why) = execution.missing_data() {
            return Err(format!("execution {id} cannot be replayed, as {why}").into());
        }
        let is_start =
            |node: &NodeRuns| node.definition.is_some_and(|node| node.is_trigger()) && node.output_total() > 0;
        let trigger = reader.executed().find(is_start).map(|node| node.name.to_owned());
        let trigger =
            trigger.ok_or_else(|| format!("execution {id} cannot be replayed, as it has no items of a trigger"))?;
        let answers = reader.graph().nodes().iter().map(|node| (node.name.clone(), OnceLock::new())).collect();
        Ok(Self { execution, secrets, trigger, answers })
    }

    /// The execution.
    pub fn execution(&self) -> &Arc<Execution> {
        &self.execution
    }

    /// The workflow that it ran.
    pub fn version(&self) -> Result<crate::Version, Obstacle> {
        let workflow = self.reader().stored.root().get("workflowData");
        crate::Version::new(&self.reader().meta().workflow_id, workflow, &self.secrets)
    }

    /// Whether its copy of the workflow has the parameters as n8n read them. That of a manual run or a retry has not.
    pub fn is_normalised(&self) -> bool {
        matches!(self.reader().meta().mode, n8n_model::Mode::Webhook | n8n_model::Mode::Trigger)
    }

    pub(crate) fn reader(&self) -> Reader<'_> {
        self.execution.reader()
    }

    pub(crate) fn has_failed(&self) -> bool {
        self.reader().meta().has_failed()
    }

    /// What the node `name` answered in each of its runs.
    pub(crate) fn answers(&self, name: &str) -> &[RunAnswers] {
        let read = || self.reader().node(name).map(|node| answers_of(self, node, &self.secrets)).unwrap_or_default();
        self.answers.get(name).map_or(&[], |answers| answers.get_or_init(read))
    }

    /// The run that ended it, and the node that it failed at. Those differ if it failed in an agent's tool.
    pub(crate) fn failure(&self) -> Option<(NodeRun<'_>, &str)> {
        let (run, graph) = (self.reader().failed_run()?, self.reader().graph());
        let served = |name| graph.links_from(name).filter(|link| link.kind != MAIN).map(|link| link.to.as_str());
        Some((run, reach([run.node.name], served).into_iter().find(|name| !graph.is_sub_node(name))?))
    }

    /// Why its trigger should not have started. As it did, this n8n does not mind.
    pub(crate) fn refusal_to_start(&self) -> Option<&'static str> {
        self.reader().node(&self.trigger)?.config()?.refusal_to_start(self.reader().graph())
    }

    /// The error that the node `name` went on after, for one input item of one run.
    pub(crate) fn swallowed_error(&self, name: &str, run_index: usize, item_index: usize) -> Option<&str> {
        let Answer::Items(items) = self.answers(name).get(run_index)?.answers.get(item_index)? else { return None };
        items.iter().find_map(|item| item.error.as_deref())
    }

    /// The nodes that gave pinned items instead of running.
    pub(crate) fn pinned_nodes(&self) -> impl Iterator<Item = String> {
        let reader = self.reader();
        let uses_pins = reader.meta().mode.is_test() || reader.meta().retry_of.is_some();
        reader.stored.raw(reader.stored.pin_data).entries().filter(move |_| uses_pins).map(|(name, _)| name.into())
    }

    /// The time in milliseconds that the clock shows to the node `name`. All get that of the start, so that moving an
    /// expression to another node changes nothing, but for those that ran after a long wait.
    pub(crate) fn time_at(&self, name: &str) -> Option<i64> {
        const LONG_WAIT: i64 = 60_000;
        let first_start = |name| self.reader().node(name)?.run(0)?.stored.start_time;
        let start = first_start(self.trigger.as_str())?;
        Some(first_start(name).filter(|own| own - start > LONG_WAIT).unwrap_or(start))
    }
}
