//! Binds each session to the caller that made it, and caps their number. rmcp does neither.

use std::collections::HashMap;
use std::sync::Arc;

use axum::response::Response;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use tokio::sync::Mutex;

use super::HttpSettings;
use crate::auth::Caller;

pub(super) const SESSION_HEADER: &str = "mcp-session-id";
/// How many events of a stream are kept for a client that resumes it. rmcp's default of 16 is a few seconds of progress.
/// It sets room aside for all of them for every call, and keeps that for a minute, so many more would cost gigabytes.
const REPLAY_DEPTH: usize = 64;

/// The client that opened a session.
pub(super) struct Owner {
    pub(super) caller: Caller,
    /// The revision that it asked for. Older clients name theirs only once.
    pub(super) revision: String,
}

pub(super) struct Sessions {
    pub(super) manager: Arc<LocalSessionManager>,
    owners: Mutex<HashMap<String, Owner>>,
    limit: usize,
}

impl Sessions {
    pub(super) fn new(settings: &HttpSettings) -> Self {
        let mut manager = LocalSessionManager::default();
        manager.session_config.keep_alive = Some(settings.session_lifetime);
        manager.session_config.channel_capacity = REPLAY_DEPTH;
        Self { manager: Arc::new(manager), owners: Mutex::default(), limit: settings.max_sessions }
    }

    /// The revision of the session `id`, if that is alive and belongs to `caller`.
    pub(super) async fn revision(&self, id: &str, caller: &Caller) -> Option<String> {
        let revision = self.owners.lock().await.get(id).filter(|owner| owner.caller == *caller)?.revision.clone();
        self.manager.sessions.read().await.contains_key(id).then_some(revision)
    }

    /// Runs `initialize` and notes whose session it made. `None` if there are too many.
    pub(super) async fn open(&self, owner: Owner, initialize: impl Future<Output = Response>) -> Option<Response> {
        let mut owners = self.owners.lock().await;
        if owners.len() >= self.limit {
            let alive = self.manager.sessions.read().await;
            owners.retain(|id, _| alive.contains_key(id.as_str()));
        }
        if owners.len() >= self.limit {
            return None;
        }
        let response = initialize.await;
        owners.extend(
            response.headers().get(SESSION_HEADER).and_then(|id| id.to_str().ok()).map(|id| (id.to_owned(), owner)),
        );
        Some(response)
    }
}
