//! Whether a workflow has succeeded in production since some time.

use jiff::Timestamp;
use n8n_api::{ExecutionMeta, Status};

use crate::Instance;

const ROWS: usize = 100;
/// How many successes are downloaded to see whether they ran a node.
const MOST_READ: usize = 5;

/// A workflow's latest successes.
pub(crate) struct Successes {
    rows: Vec<ExecutionMeta>,
    has_more: bool,
    are_saved: bool,
}

impl Successes {
    /// `None` if n8n does not answer.
    pub(crate) async fn of(instance: &Instance, workflow_id: String) -> Option<Self> {
        let client = instance.client();
        let (page, workflow) = tokio::join!(
            client.execution_page(Some(&workflow_id), Some(Status::Success), ROWS),
            client.workflow(&workflow_id)
        );
        let page = page.ok()?;
        let setting = workflow.map(|workflow| workflow.root().get("settings").field_text("saveDataSuccessExecution"));
        Some(Self { rows: page.rows, has_more: page.next.is_some(), are_saved: setting.as_deref() != Ok("none") })
    }

    /// Whether one that started after `time` got past `node_name`; `None` if there may be one that was not seen. A retry
    /// or a manual run does not count: it may have run a draft or an old version, and a retry only the end of it.
    pub(crate) async fn any_since(
        &self,
        instance: &Instance,
        time: Timestamp,
        node_name: Option<&str>,
    ) -> Option<bool> {
        let is_later = |row: &&ExecutionMeta| row.started_at >= Some(time);
        let mut later = self.rows.iter().filter(is_later).filter(|row| row.is_production());
        for row in later.by_ref().take(MOST_READ) {
            let Some(name) = node_name else { return Some(true) };
            // Another trigger or another branch says nothing about the node, unless the fix was to remove it.
            let success = instance.loader.listed(row).await.ok()?;
            if success.graph().node(name).is_none() || success.executed_nodes().contains(&name) {
                return Some(true);
            }
        }
        let may_be_unread = later.next().is_some() || (self.has_more && self.rows.iter().all(|row| is_later(&row)));
        (self.are_saved && !may_be_unread).then_some(false)
    }
}
