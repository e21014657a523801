//! Whether a workflow has succeeded in production since some time.

use jiff::Timestamp;
use n8n_api::ExecutionMeta;

use crate::context::Context;

const ROWS: usize = 100;

/// A workflow's latest successes.
pub(crate) struct Successes {
    rows: Vec<ExecutionMeta>,
    has_more: bool,
    are_saved: bool,
}

impl Successes {
    /// `None` if n8n does not answer.
    pub(crate) async fn of(context: &Context, workflow_id: String) -> Option<Self> {
        let query =
            vec![("workflowId", workflow_id.clone()), ("status", "success".into()), ("limit", ROWS.to_string())];
        let client = context.client();
        let (page, workflow) =
            tokio::join!(client.page(&["executions"], &query, ExecutionMeta::read), client.workflow(&workflow_id));
        let (rows, next_page) = page.ok()?;
        let setting = workflow.map(|workflow| workflow.root().get("settings").field_text("saveDataSuccessExecution"));
        Some(Self { rows, has_more: next_page.is_some(), are_saved: setting.as_deref() != Ok("none") })
    }

    /// `None` if there may be one that cannot be seen. A retry or a manual run does not count: it may have run a draft
    /// or an old version, and a retry only the end of it.
    pub(crate) fn any_since(&self, time: Timestamp) -> Option<bool> {
        let is_later = |row: &ExecutionMeta| row.started_at >= Some(time);
        if self.rows.iter().any(|row| row.is_production() && is_later(row)) {
            return Some(true);
        }
        let may_be_on_next_page = self.has_more && self.rows.iter().all(is_later);
        (self.are_saved && !may_be_on_next_page).then_some(false)
    }
}
