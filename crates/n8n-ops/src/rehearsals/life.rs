//! The life of a copy on the instance: creating it, publishing it, and removing it whatever happens.

use n8n_api::client::Error;
use n8n_api::{CopyMark, Status};
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::waiting::Waiting;
use crate::{Instance, OpsError};

/// Creates and publishes `workflow`, tells `ready` its id, and removes it when it is `released` or its time is up. Gives a
/// note if it is left.
pub(super) async fn live(
    instance: Instance,
    (workflow, mark): (String, CopyMark),
    released: CancellationToken,
    ready: oneshot::Sender<Result<String, OpsError>>,
) -> Option<String> {
    let id = match create(&instance, workflow, &mark).await {
        Ok(id) => id,
        Err(error) => {
            drop(ready.send(Err(OpsError::from(error).and("the rehearsal's copy could not be created"))));
            return None;
        }
    };
    if !released.is_cancelled() {
        let published = write(&instance, || instance.client().publish_workflow(&id, None)).await;
        // On SQLite, another program's write can undo the copy's creation.
        let refusal = |error: Error| {
            let advice = if error.to_string().contains("SQLITE_") { "; rehearse again" } else { "" };
            OpsError::from(error).and(format!("so the rehearsal's copy could not be published{advice}"))
        };
        drop(ready.send(published.map(|()| id.clone()).map_err(refusal)));
        drop(tokio::time::timeout(instance.options.copy_lifetime, released.cancelled()).await);
    }
    let error = remove(&instance, &id).await.err()?;
    let expiry = exec_format::time(mark.expiry);
    Some(format!(
        "the copy {id} could not be removed ({error}); it runs nothing after {expiry}, and the next rehearsal after that removes it"
    ))
}

async fn create(instance: &Instance, workflow: String, mark: &CopyMark) -> Result<String, Error> {
    let mut waiting = Waiting::new();
    loop {
        let error = match alone(instance, instance.client().create_workflow(workflow.clone())).await {
            Ok(created) => return Ok(created.id),
            Err(error) if error.may_have_been_taken() || is_clash(&error) => error,
            Err(error) => return Err(error),
        };
        let copies = instance.client().rehearsal_copies().await.unwrap_or_default();
        if let Some((id, _)) = copies.into_iter().find(|(_, found)| found.path == mark.path) {
            return Ok(id);
        }
        if !is_clash(&error) || !waiting.pause().await {
            return Err(error);
        }
    }
}

/// Unpublishes and deletes the copy `id`, with its executions.
pub(super) async fn remove(instance: &Instance, id: &str) -> Result<(), Error> {
    let client = instance.client();
    let unpublish = || write(instance, || client.unpublish_workflow(id));
    // Only the deletion has to work. It says so if one of these was needed.
    let (running, _) = tokio::join!(client.execution_page(Some(id), Some(Status::Running), 10), unpublish());
    for row in running.map(|page| page.rows).unwrap_or_default() {
        drop(client.stop_execution(&row.id).await);
    }
    let mut waiting = Waiting::new();
    loop {
        match write(instance, || client.delete_workflow(id)).await {
            Ok(()) | Err(Error::NotFound) => return Ok(()),
            // 2.x answers 409 until it has finished unpublishing.
            Err(error) if !matches!(error, Error::Status { status: 409, .. }) && !error.is_transient() => {
                return Err(error);
            }
            Err(error) if !waiting.pause().await => return Err(error),
            Err(_) if waiting.is_long() => drop(unpublish().await),
            Err(_) => {}
        }
    }
}

/// A write that may be sent twice.
async fn write<F: Future<Output = Result<(), Error>>>(instance: &Instance, send: impl Fn() -> F) -> Result<(), Error> {
    let mut waiting = Waiting::new();
    loop {
        match alone(instance, send()).await {
            Err(error) if is_clash(&error) && waiting.pause().await => {}
            outcome => return outcome,
        }
    }
}

/// 1.x on SQLite runs all transactions on one connection, where two at once can spoil each other.
async fn alone<T>(instance: &Instance, write: impl Future<Output = T>) -> T {
    let _turn = instance.rehearsals.writing.lock().await;
    write.await
}

fn is_clash(error: &Error) -> bool {
    matches!(error, Error::Status { message, .. } if json_view::pattern!("SQLITE_(?:BUSY|ERROR: (?:no such savepoint|cannot start a transaction))").is_match(message))
}
