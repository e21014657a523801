//! A service that counts what it is asked to do, and fails when told to. It shows whether anything was done twice.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use axum::Json;
use axum::http::{StatusCode, Uri};
use serde_json::json;

/// How an endpoint answers.
#[derive(Clone, Copy, Default)]
pub enum Behaviour {
    #[default]
    Works,
    /// It does nothing, and answers 503.
    Down,
    /// It refuses with 422 a request whose URL ends so.
    Refuses(&'static str),
    /// It does the job, and answers after this many milliseconds.
    Slow(u64),
}

#[derive(Default)]
struct Endpoint {
    behaviour: Behaviour,
    done: usize,
}

/// The first segment of a path names an endpoint.
#[derive(Clone, Default)]
pub struct Counter {
    pub url: String,
    endpoints: Arc<Mutex<HashMap<String, Endpoint>>>,
}

impl Counter {
    pub async fn start() -> anyhow::Result<Self> {
        let counter = Self::default();
        let shared = counter.clone();
        let answer = move |uri: Uri| async move {
            let name = uri.path().split('/').nth(1).unwrap_or_default();
            let (status, delay) = shared.take(name, &uri.to_string());
            tokio::time::sleep(delay).await;
            (status, Json(json!({"message": format!("{name}: {status}")})))
        };
        Ok(Self { url: super::serve(axum::Router::new().fallback(answer)).await?, ..counter })
    }

    pub fn set(&self, name: &str, behaviour: Behaviour) {
        self.endpoints().entry(name.into()).or_default().behaviour = behaviour;
    }

    /// How many requests the endpoint has carried out.
    pub fn done(&self, name: &str) -> usize {
        self.endpoints().get(name).map_or(0, |endpoint| endpoint.done)
    }

    fn take(&self, name: &str, url: &str) -> (StatusCode, Duration) {
        let mut endpoints = self.endpoints();
        let endpoint = endpoints.entry(name.into()).or_default();
        let millis = match endpoint.behaviour {
            Behaviour::Down => return (StatusCode::SERVICE_UNAVAILABLE, Duration::ZERO),
            Behaviour::Refuses(end) if url.ends_with(end) => return (StatusCode::UNPROCESSABLE_ENTITY, Duration::ZERO),
            Behaviour::Works | Behaviour::Refuses(_) => 0,
            Behaviour::Slow(millis) => millis,
        };
        endpoint.done += 1;
        (StatusCode::OK, Duration::from_millis(millis))
    }

    fn endpoints(&self) -> MutexGuard<'_, HashMap<String, Endpoint>> {
        self.endpoints.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
