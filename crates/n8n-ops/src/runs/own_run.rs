//! Finds the execution that our call of a webhook started, among those of other callers, and waits for it.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use exec_format::Execution;
use n8n_api::client::{Error, ExecutionFilter};
use n8n_api::{ExecutionMeta, Mode, Status, id_order};
use tokio::time::{Instant, sleep};

use crate::Instance;
use crate::OpsError;
use crate::blocking;

/// How long the execution may take to show up, and then to end.
const APPEARANCE: Duration = Duration::from_secs(5);
const COMPLETION: Duration = Duration::from_secs(120);
/// One that is not listed by now may be queued or waiting, which takes many requests to find out.
const LISTING_DELAY: Duration = Duration::from_millis(150);
const POLL: Duration = Duration::from_millis(100);

/// Looks for the execution that holds our marker.
pub(super) struct OwnRun<'a> {
    instance: &'a Instance,
    workflow_id: &'a str,
    marker: &'a str,
    /// The instance's latest execution before the call.
    after: String,
    /// Executions known to be somebody else's.
    others: HashSet<String>,
}

impl<'a> OwnRun<'a> {
    pub(super) async fn before_call(
        instance: &'a Instance,
        workflow_id: &'a str,
        marker: &'a str,
    ) -> Result<Self, Error> {
        let latest = instance.client().execution_page(None, None, 1).await?.rows.pop();
        let after = latest.map_or_else(|| "0".into(), |row| row.id);
        Ok(Self { instance, workflow_id, marker, after, others: HashSet::new() })
    }

    pub(super) async fn until_ended(&mut self) -> Result<Option<Arc<Execution>>, OpsError> {
        let (start, mut pause) = (Instant::now(), POLL / 4);
        let mut execution = loop {
            match self.find(start.elapsed() > LISTING_DELAY).await? {
                Some(execution) => break execution,
                None if start.elapsed() > APPEARANCE => return Ok(None),
                None => sleep(pause).await,
            }
            pause = (pause * 2).min(POLL * 5);
        };
        let id = execution.meta().id.clone();
        self.instance.progress.say(format!("Waiting for execution {id}"));
        while matches!(execution.meta().status, Status::Running | Status::New) && start.elapsed() < COMPLETION {
            sleep(pause).await;
            pause = (pause * 2).min(POLL * 10);
            match self.instance.client().execution_meta(&id).await {
                // n8n drops a run that the workflow does not save.
                Err(Error::NotFound) => return Ok(None),
                now if now.as_ref().is_ok_and(|now| now.status == execution.meta().status) => {}
                _ => execution = self.instance.loader.execution(&id, &self.instance.progress).await?,
            }
        }
        Ok(Some(execution))
    }

    async fn find(&mut self, also_unlisted: bool) -> Result<Option<Arc<Execution>>, OpsError> {
        let client = self.instance.client();
        let mut listing = client.executions(ExecutionFilter::of_workflow(self.workflow_id), None).await?;
        let mut listed = Vec::new();
        while let Some(row) = listing.next().await?.filter(|row| id_order(&row.id) > id_order(&self.after)) {
            listed.insert(0, row);
        }
        let found = self.find_among(listed).await?;
        if found.is_some() || !also_unlisted {
            return Ok(found);
        }
        self.find_among(client.unlisted_executions(self.after.parse().unwrap_or(0)).await?).await
    }

    async fn find_among(&mut self, rows: Vec<ExecutionMeta>) -> Result<Option<Arc<Execution>>, OpsError> {
        for row in rows {
            if row.mode != Mode::Webhook || row.workflow_id != self.workflow_id || self.others.contains(&row.id) {
                continue;
            }
            let Ok(execution) = self.instance.loader.execution(&row.id, &self.instance.progress).await else {
                continue;
            };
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
