//! `compare_executions`

use std::sync::Arc;

use exec_format::{Execution, compare, got_further};
use n8n_api::client::ExecutionFilter;
use n8n_api::id_order;

use crate::tools::prelude::*;

/// How many earlier executions are listed, and how many of them downloaded, in search of a baseline.
const MOST_LISTED: usize = 500;
const MOST_DOWNLOADS: usize = 12;
/// Of those downloads, how many may go to runs that did not succeed.
const MOST_UNSUCCESSFUL: usize = 4;
const MOST_BYTES: usize = 256 << 20;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct CompareExecutions {
    /// Execution id or URL
    id: String,
    /// Default: the last earlier run that got further
    baseline_id: Option<String>,
    offset: Option<usize>,
}

impl Tool for CompareExecutions {
    const NAME: &'static str = "compare_executions";
    const DESCRIPTION: &'static str = "Why it worked before and not now: changes in the workflow, the trigger's data, item counts, field names and types, and the first node that diverges.";
    const TOOLSET: Toolset = Toolset::Executions;
    const ACCESS: Access = Access::Read;

    async fn run(self, context: Context) -> Result<Response, Failure> {
        let execution = context.loader.execution(&context.execution_id(&self.id)?, &context.progress).await?;
        let (baseline, caveat) = match &self.baseline_id {
            Some(id) => (context.loader.execution(&context.execution_id(id)?, &context.progress).await?, String::new()),
            None => find_baseline(&context, &execution).await?,
        };
        let format = move |budget: json_view::Budget| {
            let room = json_view::Budget::new(budget.tokens() - caveat.len().min(budget.tokens()) / 2);
            compare(&execution, &baseline, self.offset.unwrap_or(0), room)
                .map(|reply| Reply { message: reply.message + &caveat, ..reply })
        };
        context.respond(format).await
    }
}

/// The last earlier execution that got further. Failing that, the one before, with a caveat that says so.
async fn find_baseline(context: &Context, execution: &Execution) -> Result<(Arc<Execution>, String), Failure> {
    let meta = execution.meta();
    let filter = ExecutionFilter {
        workflow_id: Some(meta.workflow_id.clone()),
        until: meta.started_at,
        ..ExecutionFilter::default()
    };
    let (rows, _) = context.client().executions(filter, None).await?.take(MOST_LISTED).await?;
    let mut unsuccessful = 0;
    let earlier =
        rows.into_iter().map(|(row, _)| row).filter(|row| row.has_ended() && id_order(&row.id) < id_order(&meta.id));
    let candidates = earlier.filter(|row| {
        unsuccessful += usize::from(row.status != "success");
        row.status == "success" || unsuccessful <= MOST_UNSUCCESSFUL
    });
    let (mut previous, mut read, mut bytes) = (None, 0, 0);
    for row in candidates.take(MOST_DOWNLOADS).collect::<Vec<_>>() {
        context.progress.say(format!("Looking for a baseline: execution {}", row.id));
        let candidate = match context.loader.listed(&row).await {
            Err(n8n_api::client::Error::NotFound | n8n_api::client::Error::TooLarge { .. }) => continue,
            candidate => candidate?,
        };
        if got_further(&candidate, execution) {
            return Ok((candidate, String::new()));
        }
        (read, bytes) = (read + 1, bytes + candidate.size());
        previous = previous.or(Some(candidate).filter(|candidate| candidate.missing_data().is_none()));
        if bytes >= MOST_BYTES {
            break;
        }
    }
    let none = || {
        let failure = Failure::new(format!(
            "{} has no earlier execution with data to compare {} with; give baselineId",
            execution.workflow_name(),
            meta.id
        ));
        failure.suggesting(Call::new("list_executions").with("workflowId", meta.workflow_id.as_str()))
    };
    Ok((
        previous.ok_or_else(none)?,
        format!(" (none of the {read} earlier runs read got further, so the baseline is the one before)"),
    ))
}
