//! Indexes the reply to `GET /executions/ID?includeData=true`.

mod editor_reply;
mod error;
mod meta;
mod reader;
mod run;
mod status;

use std::sync::OnceLock;

use bytestring::ByteString;
use indexmap::IndexMap;
use json_view::{Cursor, Hints, Kind, Raw};

pub use self::editor_reply::from_editor_reply;
pub use self::error::{NodeError, Request};
pub use self::meta::{ExecutionMeta, id_order};
pub use self::reader::{Branch, Item, ItemAddress, NodeRun, NodeRuns, Pair, PerBranch, Reader};
pub use self::run::{Branches, Run, Source};
pub use self::status::{Mode, Status};
use crate::{Graph, Span};

/// Why some text is no execution.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ReadError {
    /// The text is not JSON.
    #[error("it is not valid JSON: {0}")]
    Json(String),
    /// The text is JSON of another kind, which this names.
    #[error("it is {0}, not the reply to GET /api/v1/executions/ID?includeData=true")]
    Other(&'static str),
}

impl From<serde_json::Error> for ReadError {
    fn from(error: serde_json::Error) -> Self {
        Self::Json(if error.is_eof() { format!("it ends too early ({error})") } else { error.to_string() })
    }
}

/// An execution: n8n's reply, and where each part of it stands.
#[derive(Debug, Clone, Default)]
pub struct Execution {
    body: ByteString,
    /// Where in the reply something may mark a secret.
    pub secret_hints: Hints,
    /// The parts beside runs and nodes that can hold secrets, such as the items that were due or held by a loop.
    pub other_data: Vec<Span>,
    /// The whole execution.
    pub span: Span,
    /// Its id, status and times.
    pub meta: ExecutionMeta,
    /// The runs of each node that ran.
    pub runs: IndexMap<String, Vec<Run>>,
    /// The workflow as it ran, with parameter defaults filled in.
    pub graph: Graph,
    /// That workflow's name.
    pub workflow_name: String,
    /// That workflow's settings.
    pub settings: Span,
    /// The version that was published when it ran, on 1.x.
    published_version_id: Option<String>,
    /// The error that ended it.
    pub error: Option<Span>,
    /// The last node that finished or failed.
    pub last_node: Option<String>,
    /// The pinned items of a manual run, by node.
    pub pin_data: Span,
    /// The nodes that were due to run, each with its input.
    pub pending: Span,
    /// The execution that called this one, or that an error workflow reports.
    pub parent_id: Option<String>,
    /// That execution's workflow.
    pub parent_workflow_id: Option<String>,
    /// The token that resumes it, which is a secret.
    pub resume_token: Span,
    /// Whether the reply has `data` at all.
    pub has_data: bool,
    /// Whether n8n left the data out as too large.
    pub is_withheld: bool,
    /// Whether n8n's own redaction policy emptied the items.
    pub is_emptied_by_policy: bool,
}

/// From this size on, checking the text is worth a thread beside the one that indexes it.
const PARALLEL_BYTES: usize = 1 << 20;

impl Execution {
    /// Indexes `body`, which may be pretty-printed and may start with a byte order mark.
    pub fn read(body: impl Into<ByteString>) -> Result<Self, ReadError> {
        let body = body.into();
        let body = body.slice_ref(body.trim_start_matches('\u{feff}'));
        if u32::try_from(body.len()).is_err() {
            return Err(ReadError::Other("larger than 4 GB"));
        }
        // Whichever of the two jobs ends first goes on to search for hints.
        let hints = OnceLock::new();
        let search = || _ = hints.get_or_init(|| Hints::find(&body));
        let check = || Raw::parse(&body).map(|_| search());
        let (checked, execution) = std::thread::scope(|scope| {
            // A process that is short of memory gets no thread, and then does both jobs itself.
            let is_large = body.len() >= PARALLEL_BYTES;
            let checking = if is_large { std::thread::Builder::new().spawn_scoped(scope, check).ok() } else { None };
            let execution = Self::index(&mut Cursor::new(&body));
            search();
            (checking.and_then(|thread| thread.join().ok()).unwrap_or_else(check), execution)
        });
        let secret_hints = hints.into_inner().unwrap_or_default();
        checked?;
        if !execution.has_data && execution.span.of(&body).get("data").kind() == Kind::String {
            return Err(ReadError::Other("a reply of the editor's internal API"));
        }
        if execution.runs.is_empty() && (execution.meta.id.is_empty() || execution.meta.mode == Mode::Unknown) {
            return Self::only_listed(&body).map(|execution| Self { body, secret_hints, ..execution });
        }
        Ok(Self { body, secret_hints, ..execution })
    }

    /// The whole execution.
    pub fn root(&self) -> Raw<'_> {
        self.raw(self.span)
    }

    /// The value at `span`.
    pub fn raw(&self, span: Span) -> Raw<'_> {
        span.of(&self.body)
    }

    /// The text that every [`Span`] here points into.
    pub fn document(&self) -> &str {
        &self.body
    }

    /// The version of the workflow that ran, where n8n says.
    pub fn version_id(&self) -> Option<&str> {
        let ran_published = !matches!(self.meta.mode, Mode::Manual | Mode::Retry);
        self.meta.workflow_version_id.as_deref().or(self.published_version_id.as_deref().filter(|_| ran_published))
    }

    /// Whether its status says that it has ended, while its data is from before: nodes are due, and no error stopped them.
    pub fn is_half_saved(&self) -> bool {
        self.meta.status.is_own_end() && self.error.is_none() && self.raw(self.pending).elements().next().is_some()
    }

    /// The size of n8n's reply in bytes.
    pub fn size(&self) -> usize {
        self.body.len()
    }

    /// About how many bytes of memory it takes, with its index.
    pub fn memory(&self) -> usize {
        const PER_NODE_OR_LINK: usize = 400;
        let graph = (self.graph.nodes().len() + self.graph.links().len()) * PER_NODE_OR_LINK;
        self.size() + graph + self.secret_hints.memory() + self.runs.values().flatten().map(Run::memory).sum::<usize>()
    }

    /// A list of one execution, as `?limit=1&includeData=true` and n8n's own node give it, is as good as that execution.
    fn only_listed(body: &str) -> Result<Self, ReadError> {
        let mut listed = Vec::new();
        let mut list = |cursor: &mut Cursor| {
            cursor.array(|cursor| listed.push(Self::index(cursor)));
        };
        let mut cursor = Cursor::new(body);
        match cursor.kind() {
            Kind::Array => list(&mut cursor),
            _ => drop(cursor.object(|key, cursor| {
                if key == "data" {
                    list(cursor)
                }
            })),
        }
        listed.retain(|execution| execution.meta.mode != Mode::Unknown);
        let root = Cursor::new(body).value();
        match (listed.pop(), listed.is_empty()) {
            (Some(execution), true) => Ok(execution),
            (Some(_), false) => Err(ReadError::Other("a list of several executions")),
            _ if !root.get("nodes").is_null() => Err(ReadError::Other("a workflow")),
            _ if root.get("data").get("data").kind() == Kind::String => {
                Err(ReadError::Other("a reply of the editor's internal API"))
            }
            _ if !root.get("message").is_null() => Err(ReadError::Other("an error message")),
            _ => Err(ReadError::Other("JSON of another kind")),
        }
    }

    fn index(cursor: &mut Cursor) -> Self {
        let mut execution = Self::default();
        let span = cursor.object(|key, cursor| match &*key {
            "data" => {
                execution.has_data = cursor.kind() == Kind::Object;
                cursor.object(|key, cursor| execution.read_data(&key, cursor));
            }
            "workflowData" => _ = cursor.object(|key, cursor| execution.read_workflow(&key, cursor)),
            "customData" => execution.other_data.push(cursor.skip().into()),
            "dataTooLargeToDisplay" => execution.is_withheld = cursor.value().is_true(),
            key => execution.meta.set(key, cursor.value()),
        });
        execution.runs.retain(|_, runs| !runs.is_empty());
        Self { span: span.into(), meta: execution.meta.complete(), ..execution }
    }

    fn read_data(&mut self, key: &str, cursor: &mut Cursor) {
        match key {
            "resultData" => _ = cursor.object(|key, cursor| self.read_result(&key, cursor)),
            "executionData" => drop(cursor.object(|key, cursor| {
                if key == "nodeExecutionStack" {
                    self.pending = cursor.skip().into();
                    self.other_data.push(self.pending);
                } else {
                    self.other_data.push(cursor.skip().into());
                }
            })),
            "parentExecution" => {
                let parent = cursor.value();
                [self.parent_id, self.parent_workflow_id] =
                    ["executionId", "workflowId"].map(|key| parent.get(key).scalar().map(String::from));
            }
            "resumeToken" => self.resume_token = cursor.skip().into(),
            "redactionInfo" => self.is_emptied_by_policy = cursor.value().get("isRedacted").is_true(),
            _ => {}
        }
    }

    fn read_result(&mut self, key: &str, cursor: &mut Cursor) {
        match key {
            "runData" => drop(cursor.object(|name, cursor| {
                let runs = self.runs.entry(name.into()).or_default();
                cursor.array(|cursor| runs.push(Run::read(cursor)));
                runs.shrink_to_fit();
            })),
            "error" | "redactedError" if cursor.kind() != Kind::Null => self.error = Some(cursor.skip().into()),
            "lastNodeExecuted" => self.last_node = cursor.value().text().map(String::from),
            "pinData" => self.pin_data = cursor.skip().into(),
            _ => {}
        }
    }

    fn read_workflow(&mut self, key: &str, cursor: &mut Cursor) {
        match key {
            "name" => {
                self.other_data.push(cursor.clone().skip().into());
                self.workflow_name = cursor.value().text().unwrap_or_default().into();
            }
            "staticData" | "pinData" | "activeVersion" => self.other_data.push(cursor.skip().into()),
            "settings" => self.settings = cursor.skip().into(),
            "activeVersionId" => self.published_version_id = cursor.value().text().map(String::from),
            key => self.graph.read_entry(key, cursor),
        }
    }
}
