//! The client for an n8n instance's public API, with a method for each endpoint: see `executions`, `workflows` and
//! `assets`.

mod address;
mod assets;
mod body;
mod catalogue;
mod connection;
mod cursor;
mod error;
mod executions;
mod faults;
mod features;
mod http;
mod listing;
mod recording;
mod repeat;
mod settings;
mod webhook;
mod workflows;

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use bytestring::ByteString;
use json_view::{Raw, Redactor};
pub use reqwest::Method;

pub use self::address::{Address, Target};
pub use self::assets::{AssetKind, Tag};
pub use self::catalogue::{Catalogue, CatalogueError, HttpCatalogue, Pending, TemplateFilter};
pub use self::cursor::{ListCursor, Page};
pub use self::error::Error;
pub use self::features::ListFeatures;
use self::features::Remembered;
pub use self::listing::{ExecutionFilter, ListedExecution, Listing};
pub use self::recording::Recording;
pub use self::settings::Settings;
pub use self::webhook::{WebhookAnswer, WebhookCall};
pub use self::workflows::{ListedVersion, ListedWorkflow, WorkflowFilter};

/// A query string's names and values.
type Query = Vec<(&'static str, String)>;

/// One page of one of n8n's own lists.
#[derive(Debug, Clone)]
pub struct ApiPage<T> {
    /// Its rows.
    pub rows: Vec<T>,
    /// n8n's cursor for the next page.
    pub next: Option<String>,
}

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
    may_remove: Remembered<()>,
    /// The latest ids of executions that were deleted with a rehearsal's copy.
    deleted_ids: Mutex<BTreeSet<u64>>,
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
        Self(Arc::new(Inner {
            backend,
            list_features: Remembered::default(),
            drafts: Remembered::default(),
            may_remove: Remembered::default(),
            deleted_ids: Mutex::default(),
        }))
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
    async fn get(&self, path: &[&str], query: &Query) -> Result<String, Error> {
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
    async fn send(&self, method: Method, path: &[&str], query: &Query, body: Option<String>) -> Result<String, Error> {
        match self.backend()? {
            Backend::Http(http) => http.send(method, path, query, body).await,
            Backend::Recorded(_) => Err(recording_is_fixed()),
        }
    }

    /// Sends a write with no query, once.
    async fn post(&self, path: &[&str], body: serde_json::Value) -> Result<String, Error> {
        self.send(Method::POST, path, &Query::new(), Some(body.to_string())).await
    }

    /// Hides the API key and the extra headers, which a workflow may have been sent.
    pub fn own_secrets(&self) -> Redactor {
        match self.backend() {
            Ok(Backend::Http(http)) => http.own_secrets(),
            _ => Redactor::default(),
        }
    }

    /// Every row of a list, up to 10,000.
    async fn all<T>(&self, path: &[&str], filter: &Query, mut read: impl FnMut(Raw) -> T) -> Result<Vec<T>, Error> {
        let (mut rows, mut cursor) = (Vec::new(), None);
        for _ in 0..100 {
            let paging = query([("limit", Some("100".into())), ("cursor", cursor)]);
            let page = self.page(path, &[filter.clone(), paging].concat(), &mut read).await?;
            rows.extend(page.rows);
            cursor = page.next;
            if cursor.is_none() {
                break;
            }
        }
        Ok(rows)
    }

    /// One page of a list, with each row as `read` makes it.
    async fn page<T>(&self, path: &[&str], query: &Query, read: impl FnMut(Raw) -> T) -> Result<ApiPage<T>, Error> {
        let body = self.get(path, query).await?;
        let page = Raw::parse(&body).map_err(Error::unreadable)?;
        let rows = page.get("data");
        if rows.kind() != json_view::Kind::Array {
            return Err(Error::unreadable("it is no list; is the URL that of n8n?"));
        }
        Ok(ApiPage { rows: rows.elements().map(read).collect(), next: page.get("nextCursor").text().map(String::from) })
    }
}

/// The query of those `entries` that have a value.
fn query(entries: impl IntoIterator<Item = (&'static str, Option<String>)>) -> Query {
    entries.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
}

fn recording_is_fixed() -> Error {
    Error::Settings("the demo is a recording, so nothing in it can be changed".into())
}
