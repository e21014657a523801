//! `summarize_failures`

use exec_format::{FailureGroup, plural};
use n8n_ops::executions::{Coverage, Failures, failures};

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

    async fn run(self, context: Context) -> Result<Response, ToolError> {
        let filter = super::filter_of(&context, self.workflow_id.as_deref(), self.since.as_deref()).await?;
        let again = super::call_with(Self::NAME, &filter);
        let found = failures(&context.instance, filter, self.cursor.as_deref()).await?;
        let (offset, total) = (self.offset.unwrap_or(0), found.groups.len());
        if offset > 0 && offset >= total {
            return Err(format!("offset {offset} is past the end: there are {}", plural(total, "group")).into());
        }
        let page = move |count: usize| {
            let coverage = found.scan.coverage(usize::MAX);
            let groups: Vec<FailureGroup> = found.groups.iter().skip(offset).take(count).cloned().collect();
            let example = groups.first().map(|group| Call::new("get_execution").with("id", group.example_id.as_str()));
            let next = if offset + count < total {
                Some(again.clone().with("cursor", self.cursor.clone()).with("offset", offset + count))
            } else {
                coverage.next_cursor.clone().map(|cursor| again.clone().with("cursor", cursor))
            };
            let guidance = example.into_iter().chain(next).collect();
            Reply::new(message(&found, &coverage), Data { groups, total_groups: total, coverage, guidance })
        };
        context.respond_with_most(total - offset, page).await
    }
}

fn message(found: &Failures, coverage: &Coverage) -> String {
    let caveat = coverage.caveat();
    let Some(top) = found.groups.first() else {
        return match found.scan.first_skip() {
            Some(why) => {
                format!("There are failures, but none could be read; the latest: {}", json_view::clip(why, 200))
            }
            None => format!("No failures found{caveat}"),
        };
    };
    let at = top.node_name.as_ref().map(|name| format!(" at {name}")).unwrap_or_default();
    let most = format!("{} in {}{at}: {}", plural(top.count, "time"), top.workflow_name, top.cause);
    let (failures, causes) = (plural(coverage.scanned, "failed execution"), plural(found.groups.len(), "cause"));
    format!("{failures} with {causes}; first, {most}{caveat}")
}
