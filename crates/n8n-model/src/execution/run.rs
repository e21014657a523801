//! One run of one node. A node in a loop has one for each pass.

use compact_str::CompactString;
use jiff::Timestamp;
use json_view::{Cursor, Raw};
use smallvec::SmallVec;

use super::Status;
use crate::{MAIN, Span};

/// The items of each input or output. A loop makes runs by the hundred thousand, most with one output and few items,
/// which need no allocation this way.
pub type Branches = SmallVec<[SmallVec<[Span; 2]>; 1]>;

/// What n8n stored about one run of a node. It holds outputs only; [`Run::sources`] says where the input came from.
#[derive(Debug, Clone, Default)]
pub struct Run {
    /// The whole record.
    pub span: Span,
    /// When it started, in milliseconds since 1970.
    pub start_time: Option<i64>,
    /// How long it took, in milliseconds.
    pub execution_time: Option<i64>,
    /// Its place among all runs. A retry starts counting again, and a crash leaves every run at 0.
    pub execution_index: Option<u64>,
    /// How far it got.
    pub status: Status,
    /// For each input, the output that fed it.
    pub sources: SmallVec<[Option<Source>; 1]>,
    /// For a sub-node of an AI node, its kind of connection, such as `ai_tool`.
    pub ai_connection: Option<CompactString>,
    /// The items of each output.
    pub outputs: Branches,
    /// The items of each input, which n8n stores for sub-nodes only.
    pub stored_inputs: Option<Box<Branches>>,
    /// The error, if the run has one.
    pub error: Option<Span>,
    /// Links to sub-executions and other notes.
    pub metadata: Span,
    /// What the editor would show as warnings beside the output.
    pub hints: Span,
}

/// An output of an earlier run.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Source {
    /// The node's name.
    pub node: CompactString,
    /// Which of its outputs.
    pub output: usize,
    /// Which of its runs.
    pub run: usize,
}

impl Source {
    /// 1.x leaves zeros out.
    fn read(cursor: &mut Cursor) -> Option<Self> {
        let (mut node, mut output, mut run) = (None, 0, 0);
        cursor.object(|key, cursor| match &*key {
            "previousNode" => node = cursor.value().text().map(CompactString::from),
            "previousNodeOutput" => output = cursor.value().number().unwrap_or(0),
            "previousNodeRun" => run = cursor.value().number().unwrap_or(0),
            _ => {}
        });
        Some(Self { node: node?, output, run })
    }
}

impl Run {
    /// When it started.
    pub fn started_at(&self) -> Option<Timestamp> {
        Timestamp::from_millisecond(self.start_time?).ok()
    }

    /// When it ended.
    pub fn ended_at(&self) -> Option<Timestamp> {
        Timestamp::from_millisecond(self.start_time?.saturating_add(self.execution_time.unwrap_or(0))).ok()
    }

    /// The items of every input and output that is stored.
    pub fn stored_branches(&self) -> impl Iterator<Item = &[Span]> {
        self.outputs.iter().chain(self.stored_inputs.iter().flat_map(|inputs| inputs.iter())).map(|items| &items[..])
    }

    pub(crate) fn memory(&self) -> usize {
        size_of::<Self>() + self.stored_branches().map(size_of_val).sum::<usize>()
    }

    pub(crate) fn read(cursor: &mut Cursor) -> Self {
        let mut run = Self::default();
        let millis = |raw: Raw| raw.number().or_else(|| raw.number::<f64>().map(|number| number as i64));
        let span = cursor.object(|key, cursor| match &*key {
            // After a crash n8n rebuilds runs from its log, with times in seconds.
            "startTime" => {
                run.start_time = millis(cursor.value())
                    .filter(|time| *time > 0)
                    .map(|time| if time < 100_000_000_000 { time * 1000 } else { time })
            }
            "executionTime" => {
                run.execution_time = millis(cursor.value()).map(|time| time.clamp(0, i64::from(u32::MAX)))
            }
            "executionIndex" => run.execution_index = cursor.value().number(),
            "executionStatus" => run.status = Status::named(&cursor.value().text().unwrap_or_default()),
            "source" => _ = cursor.array(|cursor| run.sources.push(Source::read(cursor))),
            "data" => run.outputs = branches(cursor, &mut run.ai_connection),
            "inputOverride" => {
                run.stored_inputs =
                    Some(branches(cursor, &mut run.ai_connection)).filter(|inputs| !inputs.is_empty()).map(Box::new)
            }
            // n8n's own redaction leaves the second in place of the first.
            "error" | "redactedError" if cursor.kind() != json_view::Kind::Null => {
                run.error = Some(cursor.skip().into())
            }
            "hints" => run.hints = cursor.skip().into(),
            "metadata" => run.metadata = cursor.skip().into(),
            _ => {}
        });
        run.span = span.into();
        if run.status == Status::Unknown {
            run.status = if run.error.is_some() { Status::Error } else { Status::Success };
        }
        run
    }
}

/// Reads `{"main": [[item, …], null, …]}`, or the same under an `ai_*` key.
fn branches(cursor: &mut Cursor, ai_connection: &mut Option<CompactString>) -> Branches {
    let mut branches = Branches::new();
    cursor.object(|connection, cursor| {
        if connection != MAIN && branches.is_empty() {
            *ai_connection = Some(connection.into());
        }
        cursor.array(|cursor| {
            let mut items = SmallVec::new();
            cursor.array(|cursor| items.push(cursor.skip().into()));
            items.shrink_to_fit();
            branches.push(items);
        });
    });
    branches
}
