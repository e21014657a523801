//! `search_executions`

use std::sync::Arc;

use exec_format::{Depth, Execution, Occurrence, Redaction, Search, plural};

use crate::Progress;
use crate::context::blocking;
use crate::scan::{Coverage, scan};
use crate::tools::prelude::*;

/// About how many tokens a row takes, to know when a scan has found more than a reply can hold.
const ROW_TOKENS: usize = 50;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct SearchExecutions {
    /// Any part of a value; case is ignored
    text: String,
    /// Only this execution
    id: Option<String>,
    workflow_id: Option<String>,
    since: Option<String>,
    cursor: Option<String>,
}

#[derive(Serialize)]
struct Data {
    matches: Vec<Occurrence>,
    #[serde(flatten)]
    coverage: Option<Coverage>,
    guidance: Vec<Call>,
}

impl Tool for SearchExecutions {
    const NAME: &'static str = "search_executions";
    const DESCRIPTION: &'static str = "Finds a value, such as an order number, in recent executions or in one: where it entered, and whether it reached the end, was dropped or failed.";
    const TOOLSET: Toolset = Toolset::Executions;
    const ACCESS: Access = Access::Read;

    async fn run(self, context: Context) -> Result<Response, Failure> {
        let search = Search::new(&self.text)?;
        // It is said for every text alike, so it confirms no guess at a secret.
        let unsearched =
            if context.options.redaction == Redaction::On { "; hidden values are not searched" } else { "" };
        if let Some(id) = &self.id {
            let id = context.execution_id(id)?;
            let found = examine(&context, &search, context.loader.execution(&id, &context.progress).await?)
                .await
                .map_err(|why| format!("execution {id} cannot be searched: {why}"))?;
            let message = found.as_ref().map_or_else(
                || format!("Not found in execution {id}{unsearched}"),
                |found| format!("Entered at {}; {}", found.entered_at, found.fate),
            );
            let data = Data {
                guidance: found.iter().map(|found| found.call.clone()).collect(),
                matches: Vec::from_iter(found),
                coverage: None,
            };
            return context.reply(message, data);
        }
        let (filter, again) =
            super::filter_of(&context, Self::NAME, self.workflow_id.as_deref(), self.since.as_deref()).await?;
        let enough = context.budget.tokens() / ROW_TOKENS;
        let scan =
            scan(&context, filter, self.cursor.as_deref(), enough, |execution| examine(&context, &search, execution))
                .await?;
        let total = scan.found().count();
        let page = move |count: usize| {
            let (matches, coverage) = (scan.found().take(count).cloned().collect::<Vec<_>>(), scan.coverage(count));
            let latest = matches
                .first()
                .map(|found| format!("; in the latest, {}: {}", found.id, found.fate))
                .unwrap_or_else(|| unsearched.into());
            let message =
                format!("Found in {count} of {}{latest}{}", plural(coverage.scanned, "execution"), coverage.caveat());
            let older = coverage
                .next_cursor
                .clone()
                .map(|cursor| again.clone().with("text", self.text.as_str()).with("cursor", cursor));
            let guidance = matches.first().map(|found| found.call.clone()).into_iter().chain(older).collect();
            Reply::new(message, Data { matches, coverage: Some(coverage), guidance })
        };
        context.respond(move |budget| Ok::<_, Failure>(budget.largest(1, total, page))).await
    }
}

/// "Not found" is true only of an execution whose items are there.
async fn examine(context: &Context, search: &Search, execution: Arc<Execution>) -> Result<Option<Occurrence>, String> {
    let look = async {
        let (quick, thorough, held) = (search.clone(), search.clone(), execution.clone());
        if !blocking(move || quick.may_be_in(&held)).await? {
            return Ok(None);
        }
        let case = context.loader.investigate(execution.clone(), Depth::Cause, &Progress::default()).await?;
        blocking(move || thorough.in_case(&case)).await
    };
    match (look.await.map_err(|failure: Failure| failure.to_string())?, execution.missing_data()) {
        (None, Some(why)) => Err(why),
        (found, _) => Ok(found),
    }
}
