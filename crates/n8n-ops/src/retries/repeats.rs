//! What a retry would repeat, and the refusal that says so.

use std::collections::HashSet;

use exec_format::plural;
use exec_format::retry::Act;
use indexmap::{IndexMap, IndexSet};
use json_view::{Call, clip};
use n8n_api::{ExecutionMeta, Status, id_order};

use super::OTHER_MACHINES;
use super::family::Unread;
use crate::OpsError;

const MOST_LISTED: usize = 6;

#[derive(Default)]
pub(super) struct Repeats {
    done: IndexMap<NodeKey, Done>,
    /// A retry holds copies of the runs before it, which must count once.
    counted: HashSet<(String, Act)>,
    /// The nodes that may have acted in executions that cannot be read.
    assumed: IndexMap<Unread, Vec<String>>,
    /// The retries of the execution that was asked about, or of the same job.
    retries: Vec<ExecutionMeta>,
}

#[derive(PartialEq, Eq, Hash)]
struct NodeKey {
    name: String,
    sub_workflow: Option<String>,
    is_certain: bool,
}

#[derive(Default)]
struct Done {
    items: usize,
    execution_ids: IndexSet<String>,
}

impl Repeats {
    pub(super) fn add(&mut self, execution: &ExecutionMeta, sub_workflow: Option<&str>, acts: Vec<Act>) {
        if sub_workflow.is_none() && execution.retry_of.is_some() {
            self.retries.push(execution.clone());
        }
        let started = execution.started_at.map(|start| start.as_millisecond());
        for act in acts {
            let is_inherited = execution.retry_of.is_some() && act.start_time < started;
            let is_new = self.counted.insert((execution.workflow_id.clone(), act.clone()));
            if is_inherited && !is_new {
                continue;
            }
            let key = NodeKey {
                name: act.node_name,
                sub_workflow: sub_workflow.map(String::from),
                is_certain: act.is_certain,
            };
            let done = self.done.entry(key).or_default();
            done.items += act.items;
            done.execution_ids.insert(execution.id.clone());
        }
    }

    pub(super) fn assume(&mut self, why: Unread, nodes: Vec<String>) {
        if !nodes.is_empty() {
            self.assumed.insert(why, nodes);
        }
    }

    /// The refusal to do the job of the execution `id` again, if anything would be repeated. It starts with `verdict`.
    pub(super) fn refusal(&self, verdict: &str, id: &str) -> Option<OpsError> {
        let done = self.done.iter().map(|(node, done)| describe_done(node, done));
        let reasons: Vec<String> =
            done.chain(self.assumed.iter().map(|(why, nodes)| describe_assumed(why, nodes))).collect();
        if reasons.is_empty() {
            return None;
        }
        let mut error = OpsError::new(format!("{verdict}, as it would act again: {}", listed(&reasons, "; ")));
        let latest = self
            .retries
            .iter()
            .filter(|retry| id_order(&retry.id) > id_order(id))
            .max_by_key(|retry| id_order(&retry.id));
        let success = self.retries.iter().find(|retry| retry.status == Status::Success);
        if let Some(success) = success {
            error = error.and(format!("execution {} has already done the job with success", success.id));
        } else if let Some(latest) = latest.filter(|latest| latest.has_failed()) {
            error = error.and(format!(
                "the latest retry is execution {}, and retrying that goes on from where it failed",
                latest.id
            ));
        }
        if self.assumed.keys().any(|why| matches!(why, Unread::NotSaved { .. })) {
            error = error.and(OTHER_MACHINES);
        }
        if let Some(retry) = success.or(latest) {
            error = error.suggesting(Call::new("get_execution").with("id", retry.id.as_str()));
        }
        Some(error.and("pass repeatItems only if that may be done twice"))
    }
}

fn describe_done(node: &NodeKey, done: &Done) -> String {
    let place =
        node.sub_workflow.as_ref().map(|name| format!(" of the sub-workflow {}", clip(name, 80))).unwrap_or_default();
    let verb = if node.is_certain { "acted" } else { "may have acted" };
    let ids = Vec::from_iter(done.execution_ids.iter().cloned());
    let executions = if ids.len() == 1 { "execution" } else { "executions" };
    format!(
        "{}{place} {verb} on {} in {executions} {}",
        clip(&node.name, 80),
        plural(done.items, "item"),
        listed(&ids, ", ")
    )
}

fn describe_assumed(why: &Unread, nodes: &[String]) -> String {
    let nodes = clip(&listed(nodes, ", "), 300).into_owned();
    let place = match why {
        Unread::NotSaved { id, status } => {
            format!("execution {id}, a retry that ended with {status} and that n8n did not keep")
        }
        Unread::Unanswered { of } => format!("a retry of execution {of} that was sent from here and never answered"),
        Unread::Live { of } => format!("a run_workflow with live on execution {of}"),
        Unread::NoData { id, status } => {
            format!("execution {id}, whose status is {status} and whose data does not tell")
        }
        Unread::CallersOtherTry { caller_id } => format!(
            "another try of its caller, execution {caller_id}, which has Retry On Fail and which n8n did not keep"
        ),
        Unread::Unsearched { of } => {
            format!("a retry of execution {of}, after which too many executions came to search them all")
        }
        Unread::Children { node_name, parent_id, count } => format!(
            "{} that {} started in execution {parent_id}, which could not be read",
            plural(*count, "sub-execution"),
            clip(node_name, 80)
        ),
    };
    format!("{nodes} may have acted in {place}")
}

fn listed(entries: &[String], separator: &str) -> String {
    let shown = entries.get(..MOST_LISTED).unwrap_or(entries).join(separator);
    match entries.len().saturating_sub(MOST_LISTED) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}
