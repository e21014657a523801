//! One run of one node. A node in a loop has one for each pass.

use json_view::{Cursor, Raw};

use crate::{MAIN, Span};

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
    /// `success`, `error`, `waiting`, `crashed` and so on.
    pub status: String,
    /// For each input, the output that fed it.
    pub sources: Vec<Option<Source>>,
    /// For a sub-node of an AI node, its kind of connection, such as `ai_tool`.
    pub ai_connection: Option<String>,
    /// The items of each output.
    pub outputs: Vec<Vec<Span>>,
    /// The items of each input, which n8n stores for sub-nodes only.
    pub stored_inputs: Option<Vec<Vec<Span>>>,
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
    pub node: String,
    /// Which of its outputs.
    pub output: usize,
    /// Which of its runs.
    pub run: usize,
}

impl Source {
    /// 1.x leaves zeros out.
    fn read(raw: Raw) -> Option<Self> {
        let index = |key| raw.get(key).number().unwrap_or(0);
        Some(Self {
            node: raw.get("previousNode").text()?.into(),
            output: index("previousNodeOutput"),
            run: index("previousNodeRun"),
        })
    }
}

impl Run {
    pub(crate) fn read(cursor: &mut Cursor) -> Self {
        let mut run = Self::default();
        let millis = |raw: Raw| raw.number::<f64>().map(|number| number as i64);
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
            "executionStatus" => run.status = cursor.value().text().unwrap_or_default().into(),
            "source" => run.sources = cursor.value().elements().map(Source::read).collect(),
            "data" => run.outputs = branches(cursor, &mut run.ai_connection),
            "inputOverride" => {
                run.stored_inputs = Some(branches(cursor, &mut run.ai_connection)).filter(|inputs| !inputs.is_empty())
            }
            "error" if cursor.kind() != json_view::Kind::Null => run.error = Some(cursor.skip().into()),
            "hints" => run.hints = cursor.skip().into(),
            "metadata" => run.metadata = cursor.skip().into(),
            _ => {}
        });
        run.span = span.into();
        if run.status.is_empty() {
            run.status = if run.error.is_some() { "error" } else { "success" }.into();
        }
        run
    }
}

/// Reads `{"main": [[item, …], null, …]}`, or the same under an `ai_*` key.
fn branches(cursor: &mut Cursor, ai_connection: &mut Option<String>) -> Vec<Vec<Span>> {
    let mut branches = Vec::new();
    cursor.object(|connection, cursor| {
        if connection != MAIN && branches.is_empty() {
            *ai_connection = Some(connection.into());
        }
        cursor.array(|cursor| {
            let mut items = Vec::new();
            cursor.array(|cursor| items.push(cursor.skip().into()));
            branches.push(items);
        });
    });
    branches
}
