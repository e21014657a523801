//! A secret crosses into a sub-workflow or back out of one, often under a name that gives nothing away. So the
//! executions on the other side are read for their secrets.

use exec_format::Execution;
use futures::FutureExt;
use futures::future::{BoxFuture, try_join_all};
use json_view::Redactor;
use n8n_api::client::Error;
use n8n_api::id_order;

use super::limiter::SMALL;
use super::loader::{Allowance, Loader};
use crate::{Progress, blocking};

/// How many levels of sub-executions below an execution are read.
const LEVELS_DOWN: usize = 3;

impl Loader {
    pub(super) async fn hide_secrets_of_relatives(
        &self,
        execution: Execution,
        allowance: Allowance,
        progress: &Progress,
    ) -> Result<Execution, Error> {
        // Callers are older and sub-executions younger, so neither walk goes round in a circle.
        let id = &execution.meta().id;
        let caller = execution.parent_id().filter(|caller| allowance.callers > 0 && id_order(caller) < id_order(id));
        let of_caller = match caller {
            Some(caller) => if_readable(self.secrets_of_caller(caller, allowance, progress).await, allowance)?,
            None => None,
        };
        let mut execution = self.hide_returned_secrets(execution, allowance, LEVELS_DOWN).await?;
        if let Some(secrets) = of_caller {
            execution.hide_also(&secrets);
        }
        Ok(execution)
    }

    fn secrets_of_caller<'a>(
        &'a self,
        id: &'a str,
        of_child: Allowance,
        progress: &'a Progress,
    ) -> BoxFuture<'a, Result<Redactor, Error>> {
        async move {
            if let Some(secrets) = self.secrets_of_callers.get(id).await {
                return Ok(secrets);
            }
            let allowance =
                Allowance { max_bytes: relatives_bytes(of_child), callers: of_child.callers - 1, ..of_child };
            let caller = match self.cache.get(id) {
                Some(cached) => cached,
                None => self.cache.shared(id, self.download(id, allowance, progress)).await?,
            };
            // A caller that is still running has not shown all of its secrets.
            if caller.meta().has_ended() {
                self.secrets_of_callers.insert(id.to_owned(), caller.redactor().clone()).await;
            }
            Ok(caller.redactor().clone())
        }
        .boxed()
    }

    /// These do not go through the cache: a sub-execution's own download may be waiting for this one's.
    fn hide_returned_secrets(
        &self,
        mut execution: Execution,
        allowance: Allowance,
        levels: usize,
    ) -> BoxFuture<'_, Result<Execution, Error>> {
        async move {
            let mut ids = if levels > 0 { execution.answering_children() } else { Vec::new() };
            ids.retain(|child| id_order(child) > id_order(&execution.meta().id));
            // Few at a time where they may be large.
            for some in ids.chunks(if allowance.has_turn { 2 } else { 8 }) {
                let read = some.iter().map(|id| self.child(id, allowance, levels));
                let children = try_join_all(read).await?;
                let hide = move || {
                    children.iter().flatten().for_each(|child| execution.hide_returned_by(child));
                    execution
                };
                execution = blocking(hide).await.map_err(|error| Error::Unreadable(error.to_string()))?;
            }
            Ok(execution)
        }
        .boxed()
    }

    async fn child(&self, id: &str, allowance: Allowance, levels: usize) -> Result<Option<Execution>, Error> {
        let download = self.download_alone(id, relatives_bytes(allowance), &Progress::default()).await;
        match if_readable(download, allowance)? {
            Some(child) => self.hide_returned_secrets(child, allowance, levels - 1).await.map(Some),
            None => Ok(None),
        }
    }
}

fn relatives_bytes(allowance: Allowance) -> u64 {
    if allowance.has_turn { u64::MAX } else { SMALL }
}

/// `None` for a relative that can never be read. After a passing fault, the execution would be shown and held with that
/// relative's secrets in it, so that is an error.
fn if_readable<T>(relative: Result<T, Error>, allowance: Allowance) -> Result<Option<T>, Error> {
    match relative {
        Err(Error::NotFound | Error::Forbidden { .. }) => Ok(None),
        Err(Error::TooLarge { .. }) if allowance.has_turn => Ok(None),
        relative => relative.map(Some),
    }
}
