//! `list_executions`

use exec_format::{Status, plural, time};
use n8n_ops::executions::{ExecutionList, ExecutionRow, list};

use crate::tools::prelude::*;

const DEFAULT_LIMIT: usize = 20;
const MOST_ROWS: usize = 250;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct ListExecutions {
    /// Workflow id, name or URL
    workflow_id: Option<String>,
    /// error includes crashed
    status: Option<StatusFilter>,
    /// A time, or a span such as 24h
    since: Option<String>,
    /// Default 20
    limit: Option<usize>,
    cursor: Option<String>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum StatusFilter {
    Error,
    Crashed,
    Success,
    Running,
    Waiting,
    Canceled,
    New,
}

impl StatusFilter {
    /// The statuses that it stands for, its own first.
    fn statuses(self) -> Vec<Status> {
        match self {
            Self::Error => vec![Status::Error, Status::Crashed],
            Self::Crashed => vec![Status::Crashed],
            Self::Success => vec![Status::Success],
            Self::Running => vec![Status::Running],
            Self::Waiting => vec![Status::Waiting],
            Self::Canceled => vec![Status::Canceled],
            Self::New => vec![Status::New],
        }
    }
}

#[skip_serializing_none]
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Row {
    id: String,
    workflow_id: String,
    workflow_name: Option<String>,
    status: String,
    mode: String,
    started_at: Option<String>,
    duration: Option<i64>,
    retry_of: Option<String>,
    retry_success_id: Option<String>,
}

#[skip_serializing_none]
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Data {
    executions: Vec<Row>,
    next_cursor: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
    guidance: Vec<Call>,
}

impl Tool for ListExecutions {
    const NAME: &'static str = "list_executions";
    const DESCRIPTION: &'static str =
        "Lists n8n executions, newest first, with workflow name, status and duration in ms.";
    const TOOLSET: Toolset = Toolset::Executions;
    const ACCESS: Access = Access::Read;

    async fn run(self, context: Context) -> Result<Response, ToolError> {
        let mut filter = super::filter_of(&context, self.workflow_id.as_deref(), self.since.as_deref()).await?;
        filter.statuses = self.status.map(StatusFilter::statuses).unwrap_or_default();
        let status = filter.statuses.first().map(Status::to_string);
        let again = super::call_with(Self::NAME, &filter).with("status", status).with("limit", self.limit);
        let limit = self.limit.unwrap_or(DEFAULT_LIMIT).clamp(1, MOST_ROWS);
        let found = list(&context.instance, filter, self.cursor.as_deref(), limit).await?;
        context
            .respond_with_most(found.rows.len(), move |count| page(&found, count, &again, self.status.is_none()))
            .await
    }
}

fn page(list: &ExecutionList, count: usize, again: &Call, has_every_status: bool) -> Reply<Data> {
    let (shown, cut) = list.rows.split_at(count);
    let next = if cut.is_empty() { list.next.as_ref() } else { shown.last().map(|row| &row.cursor) };
    let next_cursor = next.map(ToString::to_string);
    let failed: Vec<&ExecutionRow> = shown.iter().filter(|row| row.meta.has_failed()).collect();
    let mut notes =
        Vec::from_iter(list.name_error.as_ref().map(|error| format!("some workflow names are missing: {error}")));
    if list.lacks_waiting {
        notes.push("this n8n does not list waiting executions; they can be read by id".into());
    }
    let more = if next_cursor.is_some() { "; older ones follow" } else { "" };
    let message = match (count, notes.last()) {
        (0, Some(why)) => format!("No executions match, but {why}"),
        (0, None) => format!("No executions match{more}"),
        _ => format!("{}, {} failed{more}", plural(count, "execution"), failed.len()),
    };
    let running = list.running_ahead + cut.iter().filter(|row| row.meta.status == Status::Running).count();
    if running > 0 && has_every_status {
        notes.push(format!("{} still running; status=running lists them", plural(running, "older execution")));
    }
    let open = failed.first().map(|row| Call::new("get_execution").with("id", row.meta.id.as_str()));
    let guidance =
        open.into_iter().chain(next_cursor.clone().map(|cursor| again.clone().with("cursor", cursor))).collect();
    Reply::new(message, Data { executions: shown.iter().map(row).collect(), next_cursor, notes, guidance })
}

fn row(ExecutionRow { meta, workflow_name, .. }: &ExecutionRow) -> Row {
    Row {
        id: meta.id.clone(),
        workflow_id: meta.workflow_id.clone(),
        workflow_name: workflow_name.clone(),
        status: meta.status.to_string(),
        mode: meta.mode.to_string(),
        started_at: meta.started_at.map(time),
        duration: meta.duration().filter(|_| meta.has_ended()),
        retry_of: meta.retry_of.clone(),
        retry_success_id: meta.retry_success_id.clone(),
    }
}
