//! Writes folded runs in the form of n8n's reply for an execution, so that everything which reads one reads a rehearsal.

use exec_format::time;
use indexmap::IndexMap;
use n8n_model::{Item, Link, MAIN, Pair, Source};
use serde_json::{Value, json};

use super::End;
use super::fold::{Folded, Folding};
use crate::array_of;
use crate::copy::connections;
use crate::live::limit_name;
use crate::requests::Request;

use crate::set;

/// What a failed run has in place of its outputs, as JSON.
pub(super) struct Failure {
    pub(super) error: String,
    /// It links to a sub-execution that failed.
    pub(super) metadata: Option<String>,
}

pub(super) fn execution(
    id: &str,
    folding: &Folding,
    end: &End,
    failure: Option<Failure>,
    requests: &IndexMap<String, Vec<Request>>,
) -> String {
    let mut runs: IndexMap<&str, Vec<String>> = IndexMap::new();
    for (at, folded) in folding.runs.iter().enumerate() {
        let outcome = match &failure {
            _ if *end == End::Finished || at + 1 < folding.runs.len() => outputs(folding, folded),
            Some(Failure { error, metadata }) => {
                format!(
                    r#""executionStatus":"error","error":{error},"metadata":{}"#,
                    metadata.as_deref().unwrap_or("null")
                )
            }
            None => r#""executionStatus":"canceled""#.into(),
        };
        let first = folded.first.stored;
        let sources = first.sources.iter().map(|source| source.as_ref().and_then(|source| folding.source(source)));
        let sources: Vec<Value> = sources.map(|source| source.as_ref().map(source_json).unwrap_or_default()).collect();
        let sources = if sources.iter().all(Value::is_null) { Vec::new() } else { sources };
        // Only a real request takes a time that means anything.
        let millis = first.execution_time.filter(|_| folded.acts()).unwrap_or(0);
        let head =
            json!({"startTime": first.start_time, "executionIndex": at, "executionTime": millis, "source": sources});
        runs.entry(folded.owner).or_default().push(with_members(&head, &outcome));
    }
    let (meta, version) = (folding.reader.meta(), &folding.plan.version);
    let status = match end {
        End::Finished => "success",
        End::Failed { .. } => "error",
        End::Stopped(_) => "canceled",
    };
    let head = json!({"id": id, "status": status, "mode": "rehearsal", "workflowId": version.workflow().id,
        "startedAt": meta.started_at.map(time), "stoppedAt": meta.stopped_at.map(time), "workflowData": workflow(folding)});
    let last = json!({"lastNodeExecuted": folding.runs.last().map(|run| run.owner)});
    let error = failure.map_or("null".into(), |failure| failure.error);
    let result = with_members(&last, &format!(r#""error":{error},"runData":{}"#, object_of(runs)));
    let requests =
        requests.iter().map(|(name, all)| (name.as_str(), all.iter().map(|one| one.plain().to_string()).collect()));
    with_members(&head, &format!(r#""data":{{"resultData":{result}}},"requests":{}"#, object_of(requests)))
}

/// The workflow, with the limit before each live node.
fn workflow(folding: &Folding) -> Value {
    let (version, mut workflow) = (&folding.plan.version, folding.plan.version.definition().clone());
    let Some(live) = &folding.plan.live else { return workflow };
    let limited = |link: &Link| Link {
        to: if link.kind == MAIN && live.has(&link.to) { limit_name(&link.to) } else { link.to.clone() },
        ..link.clone()
    };
    let mut links: Vec<Link> = version.graph().links().iter().map(limited).collect();
    for name in live.names() {
        let limit = json!({"name": limit_name(name), "type": "n8n-nodes-base.noOp", "parameters": {}});
        workflow.get_mut("nodes").and_then(Value::as_array_mut).into_iter().for_each(|nodes| nodes.push(limit.clone()));
        links.extend([0, 1].map(|output| Link {
            from: limit_name(name),
            output,
            kind: MAIN.into(),
            to: name.into(),
            input: 0,
        }));
    }
    set(&mut workflow, "connections", connections(&links));
    workflow
}

/// The members of a run that finished.
fn outputs(folding: &Folding, folded: &Folded) -> String {
    let (stored, mut outputs) = (folding.reader.stored, vec![Vec::new()]);
    for run in &folded.last {
        outputs.resize(outputs.len().max(run.stored.outputs.len()), Vec::new());
        for (items, spans) in outputs.iter_mut().zip(&run.stored.outputs) {
            for span in spans {
                let pairs = folding.pairs(folded, *run, Item(folding.reader.view(*span)));
                let members = stored.raw(*span).entries().filter(|(key, _)| key != "pairedItem");
                let members: Vec<String> =
                    members.map(|(key, value)| format!("{}:{}", Value::from(key), value.json())).collect();
                items.push(with_members(&json!({"pairedItem": pairs_json(&pairs)}), &members.join(",")));
            }
        }
    }
    let own = Some(folded.first.stored).filter(|_| folded.is_own_run());
    let [error, hints] = [own.and_then(|run| run.error), own.map(|run| run.hints)]
        .map(|span| stored.raw(span.unwrap_or_default()).json());
    let main = array_of(outputs.into_iter().map(array_of));
    format!(r#""executionStatus":"success","error":{error},"hints":{hints},"data":{{"main":{main}}}"#)
}

fn pairs_json(pairs: &[Pair]) -> Value {
    let written = |pair: &Pair| {
        let mut json = json!({"item": pair.item, "input": pair.input});
        pair.source.iter().for_each(|source| set(&mut json, "sourceOverwrite", source_json(source)));
        json
    };
    if let [only] = pairs { written(only) } else { pairs.iter().map(written).collect() }
}

fn source_json(source: &Source) -> Value {
    json!({"previousNode": source.node.as_str(), "previousNodeOutput": source.output, "previousNodeRun": source.run})
}

/// The object `head` with `members`, which are JSON already, before its own.
fn with_members(head: &Value, members: &str) -> String {
    let comma = if members.is_empty() { "" } else { "," };
    format!("{{{members}{comma}{}", head.to_string().get(1..).unwrap_or("}"))
}

fn object_of<'k>(lists: impl IntoIterator<Item = (&'k str, Vec<String>)>) -> String {
    let members: Vec<String> =
        lists.into_iter().map(|(key, list)| format!("{}:{}", Value::from(key), array_of(list))).collect();
    format!("{{{}}}", members.join(","))
}
