//! The client for an n8n instance's public API.

mod address;
mod body;
mod catalogue;
mod connection;
mod error;
mod faults;
mod features;
mod http;
mod listing;
mod recording;
mod settings;
mod webhook;

use std::sync::Arc;
use std::time::Duration;

use bytestring::ByteString;
use jiff::Timestamp;
use json_view::{Raw, Redactor};
pub use reqwest::Method;
use serde_json::json;

pub use self::address::{Address, Target};
pub use self::catalogue::{Catalogue, CatalogueError, HttpCatalogue, Pending, TemplateFilter};
pub use self::error::Error;
pub use self::features::ListFeatures;
use self::features::Remembered;
pub use self::listing::{ExecutionFilter, Listing};
pub use self::recording::Recording;
pub use self::settings::Settings;
pub use self::webhook::{WebhookAnswer, WebhookCall};
use crate::{Execution, ExecutionMeta, Workflow};

/// The waits before an execution that is only half saved is read again.
const SAVE_PAUSES: [Duration; 3] = [Duration::from_millis(50), Duration::from_millis(250), Duration::from_secs(1)];

/// A query string's names and values.
pub type Query = Vec<(&'static str, String)>;

/// How a download is watched.
#[derive(Clone, Copy)]
pub struct Download<'a> {
    /// Told how many bytes have arrived, and how many to expect if that is known.
    pub on_bytes: &'a (dyn Fn(u64, Option<u64>) + Send + Sync),
    /// A limit for this download, if it is below the client's own.
    pub max_bytes: u64,
}

impl Default for Download<'_> {
    fn default() -> Self {
        Self { on_bytes: &|_, _| {}, max_bytes: u64::MAX }
    }
}

/// One n8n instance. Clones share connections.
#[derive(Clone)]
pub struct Client(Arc<Inner>);

struct Inner {
    backend: Result<Backend, Error>,
    list_features: Remembered<ListFeatures>,
    drafts: Remembered<bool>,
}

enum Backend {
    Http(Box<http::Http>),
    Recorded(Recording),
}

impl Client {
    /// A client for the instance in `settings`. If they are wrong or missing, every request fails and says how.
    pub fn new(settings: Settings) -> Self {
        Self::on(http::Http::new(settings).map(|http| Backend::Http(Box::new(http))))
    }

    /// A client that answers from `recording` and needs no n8n.
    pub fn recorded(recording: Recording) -> Self {
        Self::on(Ok(Backend::Recorded(recording)))
    }

    /// A client whose every request fails with `error`.
    pub fn broken(error: Error) -> Self {
        Self::on(Err(error))
    }

    fn on(backend: Result<Backend, Error>) -> Self {
        Self(Arc::new(Inner { backend, list_features: Remembered::default(), drafts: Remembered::default() }))
    }

    fn backend(&self) -> Result<&Backend, Error> {
        self.0.backend.as_ref().map_err(Clone::clone)
    }

    fn max_bytes(&self) -> u64 {
        if let Ok(Backend::Http(http)) = self.backend() { http.max_bytes } else { 0 }
    }

    /// Where the instance is; `None` for a recording. An error names what is wrong with the settings.
    pub fn address(&self) -> Result<Option<&Address>, Error> {
        Ok(match self.backend()? {
            Backend::Http(http) => Some(&http.address),
            Backend::Recorded(_) => None,
        })
    }

    /// The body of `GET /api/v1/PATH`, where `path` is the segments.
    pub async fn get(&self, path: &[&str], query: &Query) -> Result<String, Error> {
        // Only executions take turns, so nothing else may be as large as they.
        let max_bytes = (self.max_bytes() / 4).max(32 << 20);
        self.download(path, query, Download { max_bytes, ..Download::default() }).await.map(String::from)
    }

    async fn download(&self, path: &[&str], query: &Query, watch: Download<'_>) -> Result<ByteString, Error> {
        match self.backend()? {
            Backend::Http(http) => http.get(path, query, watch).await,
            Backend::Recorded(recording) => {
                recording.answer(path, query).map(|body| (*body).into()).ok_or(Error::NotFound)
            }
        }
    }

    /// Sends a write, once.
    pub async fn send(
        &self,
        method: Method,
        path: &[&str],
        query: &Query,
        body: Option<String>,
    ) -> Result<String, Error> {
        match self.backend()? {
            Backend::Http(http) => http.send(method, path, query, body).await,
            Backend::Recorded(_) => Err(recording_is_fixed()),
        }
    }

    /// Sends a write with no query, once.
    pub async fn post(&self, path: &[&str], body: serde_json::Value) -> Result<String, Error> {
        self.send(Method::POST, path, &Query::new(), Some(body.to_string())).await
    }

    /// Hides the API key and the extra headers, which a workflow may have been sent.
    pub fn own_secrets(&self) -> Redactor {
        match self.backend() {
            Ok(Backend::Http(http)) => http.own_secrets(),
            _ => Redactor::default(),
        }
    }

    /// An execution without its data, which is quick at any size.
    pub async fn execution_meta(&self, id: &str) -> Result<ExecutionMeta, Error> {
        let body = self.get(&["executions", id], &Query::new()).await?;
        answered_execution(&body)
    }

    /// An execution with its data. One that n8n withholds as too large is asked for again if it is under our own limit.
    pub async fn execution(&self, id: &str, watch: Download<'_>) -> Result<Execution, Error> {
        let mut query = vec![("includeData", "true".to_owned())];
        let mut first = self.indexed(id, &query, watch).await?;
        // n8n 1.x stores an execution's last status a moment before its data.
        for pause in SAVE_PAUSES {
            let is_recent = |stop: Timestamp| Timestamp::now().duration_since(stop).as_secs() < 60;
            if !first.is_half_saved() || !first.meta.stopped_at.is_some_and(is_recent) {
                break;
            }
            tokio::time::sleep(pause).await;
            first = self.indexed(id, &query, watch).await?;
        }
        let limit = self.max_bytes().min(watch.max_bytes);
        if !first.is_withheld || first.meta.stored_bytes.unwrap_or(0) >= limit {
            return Ok(first);
        }
        query.push(("ignoreDataSizeLimit", "true".into()));
        match self.indexed(id, &query, watch).await {
            Err(Error::TooLarge { .. }) => Ok(first),
            whole => whole,
        }
    }

    async fn indexed(&self, id: &str, query: &Query, watch: Download<'_>) -> Result<Execution, Error> {
        let body = self.download(&["executions", id], query, watch).await?;
        let read = tokio::task::spawn_blocking(|| Execution::read(body)).await;
        read.map_err(Error::unreadable)?.map_err(Error::unreadable)
    }

    /// The executions that pass `filter`, newest first, after those that `cursor` has seen.
    pub async fn executions(&self, filter: ExecutionFilter, cursor: Option<&str>) -> Result<Listing, Error> {
        Listing::new(self.clone(), filter, self.list_features().await?, cursor)
    }

    /// A stored workflow.
    pub async fn workflow(&self, id: &str) -> Result<Workflow, Error> {
        answered_workflow(self.get(&["workflows", id], &Query::new()).await?)
    }

    /// The nodes and connections of one version of a workflow.
    pub async fn workflow_version(&self, id: &str, version_id: &str) -> Result<Workflow, Error> {
        Workflow::read(self.get(&["workflows", id, version_id], &Query::new()).await?).map_err(Error::unreadable)
    }

    /// Publishes a version of a workflow, or else what was saved last.
    pub async fn publish_workflow(&self, id: &str, version_id: Option<&str>) -> Result<(), Error> {
        let body = version_id.map_or_else(|| json!({}), |version_id| json!({"versionId": version_id}));
        self.post_to_workflow(id, "publish", "activate", body).await
    }

    /// Takes a workflow out of production.
    pub async fn unpublish_workflow(&self, id: &str) -> Result<(), Error> {
        self.post_to_workflow(id, "unpublish", "deactivate", json!({})).await
    }

    /// Posts to the endpoint `action`, or to the one that it replaced where n8n does not have it yet.
    async fn post_to_workflow(
        &self,
        id: &str,
        action: &str,
        former: &str,
        body: serde_json::Value,
    ) -> Result<(), Error> {
        match self.post(&["workflows", id, action], body.clone()).await {
            Err(error) if error.is_unsupported() => self.post(&["workflows", id, former], body).await.map(drop),
            answer => answer.map(drop),
        }
    }

    /// Every row of a list, up to 10,000.
    pub async fn all<T>(&self, path: &[&str], filter: &Query, mut read: impl FnMut(Raw) -> T) -> Result<Vec<T>, Error> {
        let (mut rows, mut cursor) = (Vec::new(), None);
        for _ in 0..100 {
            let paging = query([("limit", Some("100".into())), ("cursor", cursor)]);
            let page;
            (page, cursor) = self.page(path, &[filter.clone(), paging].concat(), &mut read).await?;
            rows.extend(page);
            if cursor.is_none() {
                break;
            }
        }
        Ok(rows)
    }

    /// One page of a list: each row as `read` makes it, and the cursor of the next page.
    pub async fn page<T>(
        &self,
        path: &[&str],
        query: &Query,
        read: impl FnMut(Raw) -> T,
    ) -> Result<(Vec<T>, Option<String>), Error> {
        let body = self.get(path, query).await?;
        let page = Raw::parse(&body).map_err(Error::unreadable)?;
        let rows = page.get("data");
        if rows.kind() != json_view::Kind::Array {
            return Err(Error::unreadable("it is no list; is the URL that of n8n?"));
        }
        Ok((rows.elements().map(read).collect(), page.get("nextCursor").text().map(String::from)))
    }
}

/// The execution that `body` must hold. A proxy may answer with JSON of its own.
pub fn answered_execution(body: &str) -> Result<ExecutionMeta, Error> {
    let meta = ExecutionMeta::read(Raw::parse(body).map_err(Error::unreadable)?);
    Some(meta).filter(|meta| !meta.id.is_empty()).ok_or_else(|| Error::unreadable("it is no execution"))
}

/// The workflow that `body` must hold.
pub fn answered_workflow(body: String) -> Result<Workflow, Error> {
    let workflow = Workflow::read(body).map_err(Error::unreadable)?;
    Some(workflow).filter(|workflow| !workflow.id.is_empty()).ok_or_else(|| Error::unreadable("it is no workflow"))
}

/// The query of those `entries` that have a value.
pub fn query(entries: impl IntoIterator<Item = (&'static str, Option<String>)>) -> Query {
    entries.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
}

fn recording_is_fixed() -> Error {
    Error::Settings("the demo is a recording, so nothing in it can be changed".into())
}
