//! What a copy did, told as an execution of the workflow itself.

mod fold;
mod write;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use exec_format::retry::items_acted_on;
use exec_format::{Execution, Redaction};
use indexmap::IndexMap;
use json_view::{Raw, Redactor};
use n8n_model::{NodeRun, Reader, Status};
use serde_json::{Value, json};

use self::fold::{Folded, Folding};
use crate::copy::TIMEOUT_SECONDS;
use crate::requests::{How, Request};
use crate::{Edits, Obstacle, Plan, Recording, Secrets, set};

/// One pass of a copy.
pub struct Replay {
    /// Its runs under the names of the workflow's own nodes, with no trace of the stand-ins.
    pub(crate) execution: Arc<Execution>,
    pub(crate) end: End,
    /// The requests of each node that has a stand-in, in the order in which they first ran.
    pub(crate) requests: IndexMap<String, Vec<Request>>,
    /// The keys of those, for each run.
    pub(crate) keys: HashMap<String, Vec<RunKeys>>,
    /// The names of the fields that hold a surrogate.
    pub(crate) secret_fields: BTreeSet<String>,
}

/// The hashes of the request and of the input, as n8n worked them out.
pub(crate) struct RunKeys {
    pub(crate) items: Vec<[String; 2]>,
    pub(crate) joint: Option<[String; 2]>,
}

/// How a pass ended.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum End {
    Finished,
    Failed {
        node: String,
        /// Whether the error is taken from the recording, as the node made the same request.
        is_recorded: bool,
    },
    /// At a request with no answer.
    Stopped(String),
}

/// The recording that answered a pass, with its baseline and the edits since unless the pass is that baseline.
pub(crate) type Past<'p> = (&'p Recording, Option<(&'p Replay, &'p Edits)>);

impl Replay {
    /// Its execution, whose id is the one that it was read with.
    pub fn execution(&self) -> &Arc<Execution> {
        &self.execution
    }

    /// The most items that the live node `name` has acted on.
    pub fn items_sent_by(&self, name: &str) -> usize {
        let live = self.requests.get(name).into_iter().flatten().filter(|request| request.how == How::Live);
        let mut runs: Vec<usize> = live.map(|request| request.run_index).collect();
        runs.dedup();
        runs.into_iter().filter_map(|index| self.reader().node(name)?.run(index)).map(items_acted_on).sum()
    }

    pub(crate) fn reader(&self) -> Reader<'_> {
        self.execution.reader()
    }
}

impl Plan {
    /// Reads `ran`, an execution of this plan's copy, and gives it the id `id`. `past` is what its tape was made of.
    pub fn read(
        &self,
        id: &str,
        ran: &n8n_model::Execution,
        past: Option<Past>,
        secrets: &Secrets,
    ) -> Result<Replay, Obstacle> {
        // What it reads is written into an execution that is redacted like any other.
        let open = Redactor::off();
        let mut folding = Folding::new(self, Reader { stored: ran, redactor: &open });
        let (mut requests, mut keys) =
            (IndexMap::<String, Vec<Request>>::new(), HashMap::<String, Vec<RunKeys>>::new());
        let (mut end, mut ending) = (End::Finished, None);
        for (at, run) in folding.runs.iter().enumerate() {
            let own = folding.requests(run);
            if let Some(found) = self.end_at(run, &own, past) {
                (end, ending) = (found.0.clone(), Some((at, found.1)));
            }
            if run.ask.is_some() {
                keys.entry(run.owner.to_owned()).or_default().extend(run.keys());
                requests.entry(run.owner.to_owned()).or_default().extend(own);
            }
            if ending.is_some() {
                break;
            }
        }
        match &ending {
            Some((at, _)) => folding.runs.truncate(at + 1),
            None => refuse_if_cut_short(ran, folding.runs.is_empty())?,
        }
        let body = write::execution(id, &folding, &end, ending.and_then(|(_, error)| error), &requests);
        let secret_fields = secrets.fields_in(&body);
        let stored = n8n_model::Execution::read(body).map_err(|error| error.to_string())?;
        let mut execution = Execution::new(stored, if secrets.is_shown() { Redaction::Off } else { Redaction::On });
        execution.hide_also(&secrets.redactor());
        Ok(Replay { execution: Arc::new(execution), end, requests, keys, secret_fields })
    }

    /// How `run` ends the pass, if it does, and with which members of a failed run.
    fn end_at(&self, run: &Folded, requests: &[Request], past: Option<Past>) -> Option<(End, Option<write::Failure>)> {
        let failed =
            |is_recorded, failure| Some((End::Failed { node: run.owner.to_owned(), is_recorded }, Some(failure)));
        if let Some(error) = run.own_error() {
            return failed(false, write::Failure { error, metadata: None });
        }
        let node = self.version.graph().node(run.owner)?;
        if let Some(message) = self.version.config(node).refusal_to_start(self.version.graph())
            && past.is_none_or(|(recording, _)| recording.refusal_to_start().is_none())
        {
            let error = json!({"message": message, "node": {"name": run.owner}});
            return failed(false, write::Failure { error: error.to_string(), metadata: None });
        }
        let new = |request: &Request, message: &str| {
            let error =
                json!({"message": message, "node": {"name": run.owner}, "context": {"itemIndex": request.item_index}});
            failed(false, write::Failure { error: error.to_string(), metadata: None })
        };
        let old_name =
            past.and_then(|(_, draft)| draft.map_or(Some(run.owner), |(_, edits)| edits.old_name(run.owner)));
        let has_failed_here =
            past.and_then(|(recording, _)| recording.failure()).is_some_and(|(_, at)| Some(at) == old_name);
        let sent_before = past.and_then(|(_, draft)| draft?.0.requests.get(old_name?)).filter(|_| !has_failed_here);
        let refusal = |request: &Request| {
            let parameters = Raw::parse(&request.text).ok()?;
            let files = parameters.get(crate::cast::FILES).text();
            node.node_type().refusal_of(parameters).or_else(|| missing_file(&request.text, &files?))
        };
        // A request that went through before cannot be one that n8n refuses.
        let is_checked =
            || !node.continues_on_error && sent_before.into_iter().flatten().take(20).all(|old| refusal(old).is_none());
        let is_baseline = past.is_some_and(|(_, draft)| draft.is_none());
        for request in requests.iter().filter(|request| request.how != How::Live) {
            let recorded = past.zip(old_name).and_then(|(past, name)| recorded_failure(past, name, request));
            match (recorded, &request.error) {
                (Some(failure), _) => return failed(true, failure),
                (None, Some(error)) if matches!(request.how, How::Error | How::Passed) && !node.continues_on_error => {
                    return new(request, error);
                }
                _ if is_baseline || request.how == How::Recorded => {}
                _ => {
                    if let Some(message) = refusal(request).filter(|_| is_checked()) {
                        return new(request, &message);
                    }
                }
            }
        }
        requests.iter().any(|request| request.how == How::None).then(|| (End::Stopped(run.owner.to_owned()), None))
    }
}

/// The failure that the node `name` recorded for a request like `request`.
fn recorded_failure((recording, draft): Past, name: &str, request: &Request) -> Option<write::Failure> {
    let failed = recording.failure().filter(|(_, node)| *node == name).map(|(run, _)| run);
    let is_like_failed = |failed: &NodeRun| match draft {
        None => failed.index == request.run_index,
        Some((baseline, _)) => {
            baseline.requests.get(name).and_then(|old| old.last()).is_some_and(|old| old.text == request.text)
        }
    };
    let run = match (request.how, request.from) {
        (How::Passed, _) => failed.filter(is_like_failed)?,
        (How::Fails, Some((run_index, item_index))) => match recording.swallowed_error(name, run_index, item_index) {
            Some(message) => {
                let error = json!({"message": message, "context": {"itemIndex": request.item_index}});
                return Some(write::Failure { error: error.to_string(), metadata: None });
            }
            None => failed?,
        },
        _ => return None,
    };
    let stored = recording.reader().stored;
    let error = stored.raw(run.stored.error.or(stored.error)?).json();
    let metadata = Some(stored.raw(run.stored.metadata).json().to_owned());
    let is_moved = request.from.is_some_and(|(_, item_index)| item_index != request.item_index);
    let moved = serde_json::from_str::<Value>(error).ok().filter(|_| is_moved).and_then(|mut error| {
        set(error.get_mut("context")?, "itemIndex", request.item_index);
        Some(error.to_string())
    });
    Some(write::Failure { error: moved.unwrap_or_else(|| error.to_owned()), metadata })
}

/// An end that no node of the workflow explains says nothing about the workflow.
fn refuse_if_cut_short(ran: &n8n_model::Execution, is_empty: bool) -> Result<(), Obstacle> {
    let said = ran.error.map(|error| ran.raw(error).field_text("message")).unwrap_or_default();
    let has_timed_out = ran.meta.duration().is_some_and(|millis| millis >= TIMEOUT_SECONDS as i64 * 1000);
    let why = match &ran.meta.status {
        Status::Success if is_empty => {
            "had expired by n8n's clock, and ran nothing; the two machines differ in their time".into()
        }
        Status::Success => return Ok(()),
        _ if has_timed_out => format!("did not end within {TIMEOUT_SECONDS} s; a loop may have no end"),
        status => format!("ended with the status {status}: {}", json_view::clip(&Redactor::default().text(&said), 200)),
    };
    Err(format!("the copy {why}").into())
}

/// The error for a request that sends a file which is not among `files`, as its stand-in lists those of the item.
fn missing_file(request: &str, files: &str) -> Option<String> {
    let wanted = json_view::pattern!(r#""inputDataFieldName":"([\w-]+)""#).captures_iter(request);
    let is_there = |name: &&str| files.split(',').any(|file| file.split(' ').next() == Some(name));
    let name = wanted.filter_map(|found| Some(found.get(1)?.as_str())).find(|name| !is_there(name))?;
    Some(format!("The item has no binary field '{name}'"))
}
