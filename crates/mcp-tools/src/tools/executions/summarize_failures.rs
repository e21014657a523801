//! `summarize_failures`

use std::collections::{BTreeSet, HashMap};

use exec_format::{Depth, FailureGroup, FailureGroups, plural};
use futures::StreamExt;
use n8n_api::client::ExecutionFilter;

use crate::Progress;
use crate::context::blocking;
use crate::scan::{Coverage, scan};
use crate::successes::Successes;
use crate::tools::prelude::*;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct SummarizeFailures {
    workflow_id: Option<String>,
    /// A time, or a span such as 24h
    since: Option<String>,
    cursor: Option<String>,
    /// First group
    offset: Option<usize>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Data {
    groups: Vec<FailureGroup>,
    total_groups: usize,
    #[serde(flatten)]
    coverage: Coverage,
    guidance: Vec<Call>,
}

impl Tool for SummarizeFailures {
    const NAME: &'static str = "summarize_failures";
    const DESCRIPTION: &'static str = "What has been failing in n8n: recent failures and crashes grouped by workflow, node and root cause, with counts and whether the workflow has succeeded since.";
    const TOOLSET: Toolset = Toolset::Executions;
    const ACCESS: Access = Access::Read;

    async fn run(self, context: Context) -> Result<Response, Failure> {
        let (filter, again) =
            super::filter_of(&context, Self::NAME, self.workflow_id.as_deref(), self.since.as_deref()).await?;
        let filter = ExecutionFilter { statuses: ExecutionFilter::failed().statuses, ..filter };
        let loader = &context.loader;
        let examine = |execution| async move {
            let case = loader
                .investigate(execution, Depth::Cause, &Progress::default())
                .await
                .map_err(|failure| failure.to_string())?;
            blocking(move || case.sighting()).await.map_err(|failure| failure.to_string())
        };
        let scan = scan(&context, filter, self.cursor.as_deref(), usize::MAX, examine).await?;
        let mut groups = FailureGroups::default();
        scan.found().cloned().for_each(|sighting| groups.add(sighting));
        let mut groups = groups.finish();
        note_successes(&context, &mut groups).await;

        let (offset, total) = (self.offset.unwrap_or(0), groups.len());
        if offset > 0 && offset >= total {
            return Err(Failure::new(format!("offset {offset} is past the end: there are {}", plural(total, "group"))));
        }
        let page = move |count: usize| {
            let coverage = scan.coverage(usize::MAX);
            let message = match groups.first() {
                Some(top) => {
                    let at = top.node_name.as_ref().map(|name| format!(" at {name}")).unwrap_or_default();
                    let most = format!("{} in {}{at}: {}", plural(top.count, "time"), top.workflow_name, top.cause);
                    format!(
                        "{} with {}; first, {most}{}",
                        plural(coverage.scanned, "failed execution"),
                        plural(total, "cause"),
                        coverage.caveat()
                    )
                }
                None => match scan.first_skip() {
                    Some(why) => {
                        format!("There are failures, but none could be read; the latest: {}", json_view::clip(why, 200))
                    }
                    None => format!("No failures found{}", coverage.caveat()),
                },
            };
            let shown: Vec<FailureGroup> = groups.iter().skip(offset).take(count).cloned().collect();
            let next = match offset + count < total {
                true => Some(again.clone().with("cursor", self.cursor.clone()).with("offset", offset + count)),
                false => coverage.next_cursor.clone().map(|cursor| again.clone().with("cursor", cursor)),
            };
            let example = shown.first().map(|group| Call::new("get_execution").with("id", group.example_id.as_str()));
            Reply::new(
                message,
                Data {
                    groups: shown,
                    total_groups: total,
                    coverage,
                    guidance: example.into_iter().chain(next).collect(),
                },
            )
        };
        context.respond(move |budget| Ok::<_, Failure>(budget.largest(1, total - offset, page))).await
    }
}

/// Fills in whether each group's workflow has succeeded in production since. It stays unknown where n8n cannot tell.
async fn note_successes(context: &Context, groups: &mut [FailureGroup]) {
    let read = |id: String| async move { Some((id.clone(), Successes::of(context, id).await?)) };
    let workflows: BTreeSet<String> = groups.iter().map(|group| group.workflow_id.clone()).collect();
    let found: Vec<_> = futures::stream::iter(workflows).map(read).buffer_unordered(8).collect().await;
    let successes: HashMap<_, _> = found.into_iter().flatten().collect();
    let mut answers = Vec::new();
    for group in groups.iter() {
        let known = successes.get(&group.workflow_id).zip(group.last_failed_at);
        answers.push(async move {
            let (successes, failed_at) = known?;
            successes.any_since(context, failed_at, group.node_name.as_deref()).await
        });
    }
    let answers: Vec<Option<bool>> = futures::stream::iter(answers).buffered(4).collect().await;
    groups.iter_mut().zip(answers).for_each(|(group, answer)| group.succeeded_since = answer);
}
