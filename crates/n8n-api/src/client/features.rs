//! What an instance can do. An API key cannot read n8n's version, so the instance is asked, in ways that change nothing.

use std::time::{Duration, Instant};

use tokio::sync::Mutex;

use super::{Client, Error, Method, Query};

/// An upgrade of n8n is noticed after this long.
const LIFETIME: Duration = Duration::from_secs(300);

/// What the execution list can do.
#[derive(Debug, Clone, Copy, Default)]
pub struct ListFeatures {
    /// It filters by every status, and shows waiting executions.
    pub every_status: bool,
    /// It filters by date.
    pub dates: bool,
}

/// An answer that is kept for a while.
#[derive(Default)]
pub(super) struct Remembered<T>(Mutex<Option<(Instant, T)>>);

impl<T: Copy> Remembered<T> {
    async fn or_ask(&self, ask: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        let mut known = self.0.lock().await;
        match known.filter(|(since, _)| since.elapsed() < LIFETIME) {
            Some((_, answer)) => Ok(answer),
            None => Ok(known.insert((Instant::now(), ask.await?)).1),
        }
    }
}

impl Client {
    /// What the execution list can do. 1.x refuses a filter that it does not know.
    pub async fn list_features(&self) -> Result<ListFeatures, Error> {
        let takes = |name: &'static str, value: &'static str| async move {
            match self.get(&["executions"], &vec![("limit", "1".into()), (name, value.into())]).await {
                Err(Error::Status { status: 400, .. }) => Ok(false),
                answer => answer.map(|_| true),
            }
        };
        let ask = async {
            let (every_status, dates) =
                tokio::try_join!(takes("status", "crashed"), takes("startedAfter", "2100-01-01T00:00:00.000Z"))?;
            Ok(ListFeatures { every_status, dates })
        };
        self.0.list_features.or_ask(ask).await
    }

    /// Fails if the key may not unpublish or delete workflows. n8n checks its scopes before it finds that no workflow has
    /// the id.
    pub async fn check_may_remove_workflows(&self) -> Result<(), Error> {
        let allowed = |answer| if let Err(Error::NotFound) = answer { Ok(()) } else { answer };
        let ask = async {
            let (unpublished, deleted) = tokio::join!(self.unpublish_workflow("0"), self.delete_workflow("0"));
            allowed(unpublished).and(allowed(deleted))
        };
        self.0.may_remove.or_ask(ask).await
    }

    /// Whether an edit of a published workflow can be saved without going live. In doubt, it cannot; but only
    /// n8n's own word is remembered.
    pub async fn has_drafts(&self) -> Result<bool, Error> {
        let ask = async {
            if self.get(&["openapi.yml"], &Query::new()).await.is_ok_and(|api| api.contains("publishIfActive")) {
                return Ok(true);
            }
            // n8n cannot serve that file when it is installed below a hidden directory, as npx and nvm do it. This
            // request cannot succeed, since no workflow has that id and the flag has no valid value; its refusal tells.
            let body = r#"{"name":"-","nodes":[],"connections":{},"settings":{}}"#.to_owned();
            match self
                .send(Method::PUT, &["workflows", "0"], &vec![("publishIfActive", "unset".into())], Some(body))
                .await
            {
                Err(Error::Status { status: 400, message, .. }) if message.contains("publishIfActive") => {
                    Ok(!message.contains("Unknown query"))
                }
                // Every n8n without the flag refuses it before anything else. Only later ones check a member's access
                // first. That such an n8n has answered, and no proxy, is shown by an endpoint that needs no scope.
                Err(error @ (Error::NotFound | Error::Forbidden { .. })) => {
                    match self.get(&["discover"], &vec![("resource", "tags".into())]).await {
                        Ok(found) if found.contains("\"scopes\"") => Ok(true),
                        Err(fault) if fault.is_transient() => Err(fault),
                        _ => Err(error),
                    }
                }
                Ok(_) => Err(Error::unreadable("it does not say whether this n8n has drafts")),
                Err(error) => Err(error),
            }
        };
        match self.0.drafts.or_ask(ask).await {
            Err(
                Error::NotFound
                | Error::Status { status: 400 | 405, .. }
                | Error::Forbidden { .. }
                | Error::Settings(_),
            ) => Ok(false),
            answer => answer,
        }
    }
}
