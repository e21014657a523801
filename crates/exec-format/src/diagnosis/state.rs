//! What an execution that did not fail was doing, and why its data may be missing.

use super::ErrorFacts;
use crate::words::{duration, time};
use n8n_model::node_types::Role;
use n8n_model::{NodeError, Status};
use n8n_model::{NodeRun, Reader};

/// n8n's "for ever" is the year 3000; this is 2900.
const FOR_EVER_SECONDS: i64 = 29_348_006_400;

/// Why the execution has no real items, if so.
pub(crate) fn missing_data(reader: Reader) -> Option<String> {
    let (stored, meta) = (reader.stored, reader.meta());
    if stored.is_withheld {
        let size = meta.stored_bytes.map(|bytes| format!(" ({:.1} MB stored)", bytes as f64 / 1e6)).unwrap_or_default();
        return Some(format!(
            "n8n withheld the data as too large{size}; it is fetched from a live n8n when under N8N_MAX_EXECUTION_MB"
        ));
    }
    if stored.is_emptied_by_policy {
        return Some("n8n's own redaction policy emptied the items".into());
    }
    if reader.executed().any(|node| node.run(0).is_some_and(NodeRun::is_recovered)) {
        return Some("the items were lost in the crash; n8n rebuilt the node list from its log".into());
    }
    if !stored.runs.is_empty() {
        return None;
    }
    let setting = if meta.status == Status::Success { "saveDataSuccessExecution" } else { "saveDataErrorExecution" };
    let why = match meta.status {
        _ if !stored.has_data => "the reply has no data: it was fetched without includeData=true, or n8n pruned it",
        Status::Running => "n8n saves node data when the run ends, unless the workflow saves its progress",
        Status::New => "it has not started",
        Status::Crashed => "n8n stopped before it saved any node data",
        Status::Canceled => "it was canceled before n8n saved any node data",
        _ if reader.view(stored.settings).get(setting).text().as_deref() == Some("none") => {
            "the workflow is set not to save the data of such runs"
        }
        _ if stored.error.is_some() => "it failed before any node ran",
        _ => "n8n holds no node data for it: it was not saved, or was pruned",
    };
    Some(why.into())
}

/// What a canceled, waiting or running execution was doing.
pub(crate) struct Unfinished<'a> {
    pub(crate) sentence: String,
    /// The node that it was at.
    pub(crate) node_name: Option<&'a str>,
}

pub(crate) fn unfinished(reader: Reader<'_>) -> Option<Unfinished<'_>> {
    let sentence = match &reader.meta().status {
        Status::Success | Status::Error | Status::Crashed => return None,
        Status::Waiting => return Some(waiting(reader)),
        Status::Canceled => return Some(canceled(reader)),
        Status::Running => match reader.last_node() {
            Some(last) => format!("Still running; {} was the last to finish", last.name),
            None => "Still running".into(),
        },
        Status::New => "Queued, and not started yet".into(),
        other => format!("n8n gives its status as \"{other}\""),
    };
    Some(Unfinished { sentence, node_name: None })
}

fn waiting(reader: Reader<'_>) -> Unfinished<'_> {
    let node = reader.last_node();
    let resume = node.and_then(|node| node.parameters().get("resume").text());
    let awaited = match resume.as_deref() {
        Some("webhook") => " for a call to its resume URL",
        Some("form") => " for its form to be sent",
        _ if node.is_some_and(|node| node.role() == Role::SubWorkflow) => " for its sub-workflow",
        _ => "",
    };
    let until = match reader.meta().wait_till {
        Some(until) if until.as_second() < FOR_EVER_SECONDS => format!(" until {}", time(until)),
        _ => ", with no time limit".into(),
    };
    let node_name = node.map(|node| node.name);
    Unfinished { sentence: format!("Waiting at {}{awaited}{until}", node_name.unwrap_or("an unknown node")), node_name }
}

fn canceled(reader: Reader<'_>) -> Unfinished<'_> {
    if let Some(last) = reader.last_node().filter(|_| reader.meta().mode.is_rehearsal()) {
        let sentence = format!("The rehearsal stopped at {}, which has no recorded answer", last.name);
        return Unfinished { sentence, node_name: Some(last.name) };
    }
    let limit = reader.view(reader.stored.settings).get("executionTimeout").number::<i64>();
    let how = match (limit, reader.meta().duration()) {
        (Some(seconds), Some(ran)) if seconds > 0 && ran >= seconds.saturating_mul(1000) => {
            format!(" by the workflow's {seconds} s time-out")
        }
        (_, Some(ran)) => format!(" after {}", duration(ran)),
        _ => String::new(),
    };
    let next = next_node(reader);
    let at = match (next, reader.last_node()) {
        (Some(next), Some(last)) => {
            format!(" while {next} was running or due (inferred: {} was the last to finish)", last.name)
        }
        (None, Some(last)) => format!("; {} was the last to run", last.name),
        _ => String::new(),
    };
    Unfinished { sentence: format!("Canceled{how}{at}"), node_name: next }
}

/// The node that the latest items were on their way to. n8n takes a node off its stack before running it, so the
/// stack names it only if the execution stopped between two nodes.
fn next_node(reader: Reader<'_>) -> Option<&str> {
    let runs = reader.runs();
    let fed: std::collections::HashSet<_> = runs
        .iter()
        .flat_map(|run| {
            run.stored.sources.iter().flatten().map(|source| (run.node.name, source.node.as_str(), source.run))
        })
        .collect();
    let due: Vec<_> =
        reader.view(reader.stored.pending).elements().filter_map(|entry| entry.at("/node/name").text()).collect();
    let unfed = runs.iter().rev().flat_map(|run| {
        let targets = run
            .output_counts()
            .into_iter()
            .enumerate()
            .filter(|(_, count)| *count > 0)
            .flat_map(|(output, _)| run.node.targets(output));
        targets.filter(|target| !fed.contains(&(*target, run.node.name, run.index)))
    });
    unfed.min_by_key(|target| due.iter().any(|name| name == target))
}

/// The failure that an error workflow was started for.
pub(crate) struct ReportedFailure {
    /// Absent if a trigger failed.
    pub(crate) execution_id: Option<String>,
    pub(crate) sentence: String,
}

pub(crate) fn reported_failure(reader: Reader) -> Option<ReportedFailure> {
    let trigger = reader.executed().find(|node| node.role() == Role::ErrorTrigger)?;
    let report = trigger.run(0)?.output(0).get(0)?.json();
    let execution = report.get("execution");
    let error = execution.get("error").present().or_else(|| report.at("/trigger/error").present())?;
    let id = execution.get("id").scalar().map(String::from);
    let which = id.as_ref().map_or_else(|| "the trigger".into(), |id| format!("execution {id}"));
    let at = execution.get("lastNodeExecuted").text().map(|name| format!(" at {name}")).unwrap_or_default();
    let workflow = report.at("/workflow/name").text().unwrap_or("a workflow".into());
    let headline = ErrorFacts::read(NodeError(error), reader.redactor, None).headline();
    Some(ReportedFailure {
        execution_id: id,
        sentence: format!("it reports that {which} of {workflow} failed{at}: {headline}"),
    })
}
