//! Finds the execution that our call of a webhook started, among those of other callers, and waits for it.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use exec_format::Execution;
use n8n_api::client::{Error, ExecutionFilter};
use n8n_api::id_order;
use tokio::time::{Instant, sleep};

use crate::Failure;
use crate::context::{Context, blocking};

/// How long the execution may take to show up, and then to end.
const APPEARANCE: Duration = Duration::from_secs(5);
const COMPLETION: Duration = Duration::from_secs(120);
const POLL: Duration = Duration::from_millis(100);

/// Looks for the execution that holds our marker.
pub(crate) struct OwnRun<'a> {
    pub(crate) context: &'a Context,
    pub(crate) workflow_id: &'a str,
    pub(crate) marker: &'a str,
    /// The instance's latest execution before the call.
    pub(crate) after: &'a str,
    /// Executions known to be somebody else's.
    pub(crate) others: HashSet<String>,
}

impl OwnRun<'_> {
    pub(crate) async fn until_ended(&mut self) -> Result<Option<Arc<Execution>>, Failure> {
        let (start, mut pause) = (Instant::now(), POLL / 4);
        let mut execution = loop {
            match self.find().await? {
                Some(execution) => break execution,
                None if start.elapsed() > APPEARANCE => return Ok(None),
                None => sleep(pause).await,
            }
            pause = (pause * 2).min(POLL * 5);
        };
        let id = execution.meta().id.clone();
        self.context.progress.say(format!("Waiting for execution {id}"));
        while matches!(execution.meta().status.as_str(), "running" | "new") && start.elapsed() < COMPLETION {
            sleep(pause).await;
            pause = (pause * 2).min(POLL * 10);
            match self.context.client().execution_meta(&id).await {
                // n8n drops a run that the workflow does not save.
                Err(Error::NotFound) => return Ok(None),
                now if now.as_ref().is_ok_and(|now| now.status == execution.meta().status) => {}
                _ => execution = self.context.loader.execution(&id, &self.context.progress).await?,
            }
        }
        Ok(Some(execution))
    }

    async fn find(&mut self) -> Result<Option<Arc<Execution>>, Failure> {
        let client = self.context.client();
        let mut listing = client
            .executions(
                ExecutionFilter { workflow_id: Some(self.workflow_id.to_owned()), ..ExecutionFilter::default() },
                None,
            )
            .await?;
        let mut rows = Vec::new();
        while let Some(row) = listing.next().await?.filter(|row| id_order(&row.id) > id_order(self.after)) {
            rows.push(row);
        }
        // Where waiting executions are not listed, ours is among the next few ids.
        let next_ids = self
            .after
            .parse::<u64>()
            .ok()
            .filter(|_| listing.omits_waiting())
            .into_iter()
            .flat_map(|after| after + 1..=after + 20);
        for id in
            next_ids.map(|id| id.to_string()).filter(|id| rows.iter().all(|row| row.id != *id)).collect::<Vec<_>>()
        {
            let Ok(row) = client.execution_meta(&id).await else { break };
            rows.extend((row.workflow_id == self.workflow_id).then_some(row));
        }
        for row in rows.into_iter().rev().filter(|row| row.mode == "webhook") {
            if self.others.contains(&row.id) {
                continue;
            }
            let Ok(execution) = self.context.loader.execution(&row.id, &self.context.progress).await else { continue };
            let (searched, marker) = (execution.clone(), self.marker.to_owned());
            if blocking(move || searched.holds_marker(&marker)).await? {
                return Ok(Some(execution));
            }
            if execution.meta().has_ended() {
                self.others.insert(row.id);
            }
        }
        Ok(None)
    }
}
