//! `search_executions`

use exec_format::{Occurrence, Redaction, Search, plural};
use n8n_ops::executions::{Coverage, search, search_one};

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

    async fn run(self, context: Context) -> Result<Response, ToolError> {
        let (text, instance) = (Search::new(&self.text)?, &context.instance);
        // It is said for every text alike, so it confirms no guess at a secret.
        let unsearched = if instance.redaction() == Redaction::On { "; hidden values are not searched" } else { "" };
        if let Some(id) = &self.id {
            let id = instance.execution_id(id)?;
            let found = search_one(instance, &text, &id).await?;
            let message = match &found {
                Some(found) => format!("Entered at {}; {}", found.entered_at, found.fate),
                None => format!("Not found in execution {id}{unsearched}"),
            };
            let guidance = found.iter().map(|found| found.call.clone()).collect();
            return context.reply(message, Data { matches: Vec::from_iter(found), coverage: None, guidance });
        }
        let filter = super::filter_of(&context, self.workflow_id.as_deref(), self.since.as_deref()).await?;
        let again = super::call_with(Self::NAME, &filter).with("text", self.text);
        let scan =
            search(instance, &text, filter, self.cursor.as_deref(), context.budget.tokens() / ROW_TOKENS).await?;
        let total = scan.found().count();
        let page = move |count: usize| {
            let (matches, coverage) = (scan.found().take(count).cloned().collect::<Vec<_>>(), scan.coverage(count));
            let latest = match matches.first() {
                Some(found) => format!("; in the latest, {}: {}", found.id, found.fate),
                None => unsearched.into(),
            };
            let message =
                format!("Found in {count} of {}{latest}{}", plural(coverage.scanned, "execution"), coverage.caveat());
            let older = coverage.next_cursor.clone().map(|cursor| again.clone().with("cursor", cursor));
            let guidance = matches.first().map(|found| found.call.clone()).into_iter().chain(older).collect();
            Reply::new(message, Data { matches, coverage: Some(coverage), guidance })
        };
        context.respond_with_most(total, page).await
    }
}
