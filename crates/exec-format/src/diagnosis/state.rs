//! What an execution that did not fail was doing, and why its data may be missing.

use super::Fault;
use crate::reader::{NodeRun, Reader};
use crate::words::{duration, time};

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
    let setting = if meta.status == "success" { "saveDataSuccessExecution" } else { "saveDataErrorExecution" };
    let why = match meta.status.as_str() {
        _ if !stored.has_data => "the reply has no data: it was fetched without includeData=true, or n8n pruned it",
        "running" => "n8n saves node data when the run ends, unless the workflow saves its progress",
        "new" => "it has not started",
        "crashed" => "n8n stopped before it saved any node data",
        "canceled" => "it was canceled before n8n saved any node data",
        _ if reader.view(stored.settings).get(setting).text().as_deref() == Some("none") => {
            "the workflow is set not to save the data of such runs"
        }
        _ if stored.error.is_some() => "it failed before any node ran",
        _ => "n8n holds no node data for it: it was not saved, or was pruned",
    };
    Some(why.into())
}

/// What a canceled, waiting or running execution was doing, and the node that it was at.
pub(crate) fn unfinished(reader: Reader<'_>) -> Option<(String, Option<&str>)> {
    let meta = reader.meta();
    match meta.status.as_str() {
        "success" | "error" | "crashed" => None,
        "waiting" => {
            let node = reader.last_node();
            let resume = node.and_then(|node| node.parameters().get("resume").text());
            let awaited = match resume.as_deref() {
                Some("webhook") => " for a call to its resume URL",
                Some("form") => " for its form to be sent",
                _ if node.is_some_and(|node| node.short_type() == "executeWorkflow") => " for its sub-workflow",
                _ => "",
            };
            let until = meta.wait_till.filter(|until| until.as_second() < FOR_EVER_SECONDS);
            let until = until.map_or_else(|| ", with no time limit".into(), |until| format!(" until {}", time(until)));
            Some((
                format!("Waiting at {}{awaited}{until}", node.map_or("an unknown node", |node| node.name)),
                node.map(|node| node.name),
            ))
        }
        "canceled" => {
            let limit = reader
                .view(reader.stored.settings)
                .get("executionTimeout")
                .number::<i64>()
                .filter(|seconds| *seconds > 0);
            let how = match (limit, meta.duration()) {
                (Some(seconds), Some(ran)) if ran >= seconds.saturating_mul(1000) => {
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
            Some((format!("Canceled{how}{at}"), next))
        }
        "running" => Some((
            format!(
                "Still running{}",
                reader.last_node().map(|last| format!("; {} was the last to finish", last.name)).unwrap_or_default()
            ),
            None,
        )),
        "new" => Some(("Queued, and not started yet".into(), None)),
        other => Some((format!("n8n gives its status as \"{other}\""), None)),
    }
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

/// The failure that an error workflow was started for: the execution's id, and a sentence on it.
pub(crate) fn reported_failure(reader: Reader) -> Option<(Option<String>, String)> {
    let trigger = reader.executed().find(|node| node.short_type() == "errorTrigger")?;
    let report = trigger.run(0)?.output(0).get(0)?.json();
    let execution = report.get("execution");
    let error = execution.get("error").present().or_else(|| report.at("/trigger/error").present())?;
    let id = execution.get("id").scalar().map(String::from);
    let which = id.as_ref().map_or_else(|| "the trigger".into(), |id| format!("execution {id}"));
    let at = execution.get("lastNodeExecuted").text().map(|name| format!(" at {name}")).unwrap_or_default();
    let workflow = report.at("/workflow/name").text().unwrap_or("a workflow".into());
    Some((
        id,
        format!(
            "it reports that {which} of {workflow} failed{at}: {}",
            Fault::read(error, reader.redactor, None).headline()
        ),
    ))
}
