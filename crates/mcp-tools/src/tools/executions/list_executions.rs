//! `list_executions`

use std::collections::{BTreeSet, HashMap};

use exec_format::{plural, time};
use futures::StreamExt;
use n8n_api::client::Error;

use crate::tools::prelude::*;

const DEFAULT_LIMIT: usize = 20;
const MOST_ROWS: usize = 250;
const NAMES_AT_ONCE: usize = 8;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct ListExecutions {
    /// Workflow id, name or URL
    workflow_id: Option<String>,
    /// error includes crashed
    status: Option<Status>,
    /// A time, or a span such as 24h
    since: Option<String>,
    /// Default 20
    limit: Option<usize>,
    cursor: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Status {
    Error,
    Crashed,
    Success,
    Running,
    Waiting,
    Canceled,
    New,
}

#[skip_serializing_none]
#[derive(Clone, Serialize)]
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

    async fn run(self, context: Context) -> Result<Response, Failure> {
        let (mut filter, again) =
            super::filter_of(&context, Self::NAME, self.workflow_id.as_deref(), self.since.as_deref()).await?;
        let status = self.status.map(|status| format!("{status:?}").to_lowercase());
        filter.statuses =
            status.iter().cloned().chain((self.status == Some(Status::Error)).then(|| "crashed".into())).collect();
        let mut listing = context.client().executions(filter, self.cursor.as_deref()).await?;
        let (listed, after_last) = listing.take(self.limit.unwrap_or(DEFAULT_LIMIT).clamp(1, MOST_ROWS)).await?;

        let (names, mut notes) =
            workflow_names(&context, listed.iter().map(|(row, _)| row.workflow_id.clone()).collect()).await;
        if listing.omits_waiting() && matches!(self.status, None | Some(Status::Waiting)) {
            notes.push("this n8n does not list waiting executions; they can be read by id".into());
        }
        let running_ahead = listing.running_ahead();
        let row = |(meta, _): &(n8n_api::ExecutionMeta, String)| Row {
            id: meta.id.clone(),
            workflow_id: meta.workflow_id.clone(),
            workflow_name: names.get(&meta.workflow_id).cloned(),
            status: meta.status.clone(),
            mode: meta.mode.clone(),
            started_at: meta.started_at.map(time),
            duration: meta.duration().filter(|_| meta.has_ended()),
            retry_of: meta.retry_of.clone(),
            retry_success_id: meta.retry_success_id.clone(),
        };
        let rows: Vec<Row> = listed.iter().map(row).collect();
        let total = rows.len();
        let page = move |count: usize| {
            let (shown, cut) = rows.split_at(count);
            let next_cursor = if cut.is_empty() {
                after_last.clone()
            } else {
                listed.iter().take(count).next_back().map(|(_, cursor)| cursor.clone())
            };
            let running = Some(running_ahead + cut.iter().filter(|row| row.status == "running").count())
                .filter(|running| *running > 0 && status.is_none());
            let failed: Vec<&Row> =
                shown.iter().filter(|row| matches!(row.status.as_str(), "error" | "crashed")).collect();
            let guidance = [
                failed.first().map(|row| Call::new("get_execution").with("id", row.id.as_str())),
                next_cursor.clone().map(|cursor| {
                    again.clone().with("status", status.clone()).with("limit", self.limit).with("cursor", cursor)
                }),
            ];
            let more = if next_cursor.is_some() { "; older ones follow" } else { "" };
            let message = match (count, notes.last()) {
                (0, Some(why)) => format!("No executions match, but {why}"),
                (0, None) => format!("No executions match{more}"),
                _ => format!("{}, {} failed{more}", plural(count, "execution"), failed.len()),
            };
            let notes = notes
                .iter()
                .cloned()
                .chain(running.map(|running| {
                    format!("{} still running; status=running lists them", plural(running, "older execution"))
                }))
                .collect();
            Reply::new(
                message,
                Data {
                    executions: shown.to_vec(),
                    next_cursor,
                    notes,
                    guidance: guidance.into_iter().flatten().collect(),
                },
            )
        };
        context.respond(move |budget| Ok::<_, Failure>(budget.largest(1, total, page))).await
    }
}

/// n8n's rows have no names. Gives those that can be read, and a note if some cannot.
async fn workflow_names(context: &Context, ids: BTreeSet<String>) -> (HashMap<String, String>, Vec<String>) {
    let read = |id: String| async move {
        context.client().workflow(&id).await.map(|workflow| (id, context.redactor().text(&workflow.name).into_owned()))
    };
    let results: Vec<_> = futures::stream::iter(ids).map(read).buffer_unordered(NAMES_AT_ONCE).collect().await;
    let problem = results.iter().filter_map(|result| result.as_ref().err()).find(|error| **error != Error::NotFound);
    let notes = Vec::from_iter(problem.map(|error| format!("some workflow names are missing: {error}")));
    (results.into_iter().flatten().collect(), notes)
}
