//! A published copy, and playing a tape on it.

use std::collections::HashSet;

use futures::future::try_join_all;
use json_view::clip;
use n8n_api::client::{Client, Download, Error, Method, WebhookAnswer, WebhookCall};
use n8n_api::{CopyMark, Execution};
use tokio::sync::{Mutex, oneshot};
use tokio::task::JoinHandle;
use tokio_util::sync::DropGuard;

use super::life::live;
use super::waiting::Waiting;
use crate::{Instance, OpsError};

/// How many tapes are played on a copy at once. That fills the gaps in which n8n waits, and leaves it room for production.
pub(super) const AT_ONCE: usize = 3;
const MARKER: &str = "x-n8n-mcp-run";

/// A published copy.
pub(super) struct Copy {
    client: Client,
    id: String,
    mark: CopyMark,
    runs: Mutex<Runs>,
    /// Tells its task to remove it.
    _release: DropGuard,
}

/// The executions of a copy.
#[derive(Default)]
struct Runs {
    seen: HashSet<String>,
    /// Those whose call has not come for them yet.
    unclaimed: Vec<Execution>,
}

impl Copy {
    /// Starts the task that creates the copy and removes it. That goes on when the call is cancelled, and ends with a
    /// note if the copy is left.
    pub(super) fn open(
        instance: &Instance,
        workflow: String,
        mark: CopyMark,
    ) -> (impl Future<Output = Result<Self, OpsError>> + use<>, JoinHandle<Option<String>>) {
        let (client, released) = (instance.client().clone(), instance.rehearsals.shutdown.child_token());
        let (ready, published) = oneshot::channel();
        let life = instance.rehearsals.copies.spawn(live(
            instance.detached(),
            (workflow, mark.clone()),
            released.clone(),
            ready,
        ));
        let release = released.drop_guard();
        let opening = async move {
            let id = published.await.map_err(|_| OpsError::new("the server is shutting down"))??;
            Ok(Self { client, id, mark, runs: Mutex::default(), _release: release })
        };
        (opening, life)
    }

    /// Posts `tape` to it, and gives the execution that this starts. Several calls may be under way at once.
    pub(super) async fn play(&self, tape: String) -> Result<Execution, OpsError> {
        let marker = uuid::Uuid::new_v4().to_string();
        let call = WebhookCall {
            method: Method::POST,
            path: vec![self.mark.path.clone()],
            query: Vec::new(),
            header: (MARKER, marker.clone()),
            body: Some(tape),
            ignores_bots: false,
        };
        let (answer, mut waiting) = (self.call(&call).await?, Waiting::new());
        loop {
            self.refuse_if_expired()?;
            if let Some(ran) = self.execution_with(&marker).await? {
                return Ok(ran);
            }
            // n8n answers 200 or 500 to a call that it ran.
            if !matches!(answer.status, 200 | 500) || !waiting.pause().await {
                let said = clip(&self.client.own_secrets().text(&answer.body), 200).into_owned();
                return Err(format!(
                    "the copy's webhook answered {}, and n8n has no execution of that call: {said}",
                    answer.status
                )
                .into());
            }
        }
    }

    /// The finished execution that holds `marker`. Each is downloaded once, for whichever call it belongs to.
    async fn execution_with(&self, marker: &str) -> Result<Option<Execution>, OpsError> {
        let mut runs = self.runs.lock().await;
        let place = |runs: &Runs| runs.unclaimed.iter().position(|ran| ran.document().contains(marker));
        if place(&runs).is_none() {
            let rows = self.client.execution_page(Some(&self.id), None, AT_ONCE * 4).await?.rows;
            let new: Vec<_> =
                rows.into_iter().filter(|row| row.has_ended() && runs.seen.insert(row.id.clone())).collect();
            new.iter().for_each(|row| self.client.note_deleted_execution(&row.id));
            runs.unclaimed
                .extend(try_join_all(new.iter().map(|row| self.client.execution(&row.id, Download::default()))).await?);
        }
        if runs.unclaimed.iter().any(|ran| ran.is_withheld) {
            return Err(OpsError::new("the copy's execution is larger than N8N_MAX_EXECUTION_MB"));
        }
        Ok(place(&runs).map(|at| runs.unclaimed.swap_remove(at)))
    }

    async fn call(&self, call: &WebhookCall) -> Result<WebhookAnswer, OpsError> {
        let mut waiting = Waiting::new();
        loop {
            self.refuse_if_expired()?;
            let answer = self.client.call_webhook(call).await.map_err(|error| match error {
                Error::Unreachable { url, cause } => {
                    format!("cannot reach n8n's webhooks at {url}: {cause}; check N8N_WEBHOOK_URL").into()
                }
                error => OpsError::from(error),
            })?;
            if answer.is_from_elsewhere() {
                return Err(format!(
                    "n8n serves no webhooks at {}, which a rehearsal needs; set N8N_WEBHOOK_URL",
                    answer.base
                )
                .into());
            }
            if answer.status == 413 {
                let size = call.body.as_ref().map_or(0, String::len) as f64 / 1e6;
                return Err(format!("the recorded answers take {size:.1} MB, more than n8n or a proxy before it takes in one request; choose a smaller execution").into());
            }
            if !answer.is_not_registered() || !waiting.pause().await {
                return Ok(answer);
            }
        }
    }

    fn refuse_if_expired(&self) -> Result<(), OpsError> {
        if jiff::Timestamp::now() < self.mark.expiry {
            return Ok(());
        }
        Err(OpsError::new(
            "the rehearsal took longer than its copy may exist; rehearse fewer executions, or raise N8N_REHEARSAL_SECONDS",
        ))
    }
}
