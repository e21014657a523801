//! The client for the template catalogue at n8n.io, or a mirror of it. It knows nothing of any n8n instance's key.

use std::pin::Pin;
use std::sync::OnceLock;
use std::time::Duration;

use json_view::{Raw, clip};
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use super::address::without_secrets;
use super::body::{self, Unread};
use super::connection::{builder, root_cause};
use super::repeat::{ReadFailure, repeated};
use super::{Download, Query, query};
use crate::{Template, TemplatePage};

const DEFAULT_HOST: &str = "https://api.n8n.io/api/";
const TIMEOUT: Duration = Duration::from_secs(15);
/// A full page of a search is about 2 MB.
const MAX_BYTES: u64 = 32 << 20;

/// What a search asks for.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct TemplateFilter {
    /// Words to find.
    pub text: String,
    /// A full node type.
    pub node_type: Option<String>,
    /// Names of categories. Several are alternatives, and can be given only with no other filter.
    pub categories: Vec<String>,
}

/// Why the catalogue gave no answer.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("the template catalogue {0}")]
pub struct CatalogueError(String);

/// An answer of the catalogue that is still to come.
pub type Pending<'a, T> = Pin<Box<dyn Future<Output = Result<T, CatalogueError>> + Send + 'a>>;

/// A source of templates.
pub trait Catalogue: Send + Sync + std::fmt::Debug {
    /// One page of `rows` matches. Pages count from 0.
    fn search<'a>(&'a self, filter: &'a TemplateFilter, page: usize, rows: usize) -> Pending<'a, TemplatePage>;
    /// One template, unless there is none with that id.
    fn template(&self, id: u64) -> Pending<'_, Option<Template>>;
    /// The names of the categories.
    fn categories(&self) -> Pending<'_, Vec<String>>;
}

/// The catalogue over HTTP.
#[derive(Debug)]
pub struct HttpCatalogue {
    base: Result<Url, CatalogueError>,
    key: Option<SecretString>,
    client: OnceLock<Result<reqwest::Client, CatalogueError>>,
}

/// Why one request gave no answer.
#[derive(Debug, thiserror::Error)]
enum NoAnswer {
    #[error("cannot be reached: {}", root_cause(.0))]
    Unreachable(#[from] reqwest::Error),
    #[error("sent more than {} MB", MAX_BYTES >> 20)]
    TooLarge,
    #[error("sent more than there is memory for")]
    NoMemory,
    #[error("answered {0}; check OFFICIAL_SAMPLE_API_KEY")]
    NotAllowed(u16),
    #[error("answered {0}")]
    Status(reqwest::StatusCode),
}

impl ReadFailure for NoAnswer {
    fn is_worth_repeating(&self) -> bool {
        matches!(self, Self::Status(status) if matches!(status.as_u16(), 429 | 502..))
    }
}

impl HttpCatalogue {
    /// The catalogue at `host`, or else at n8n.io. `key` is sent as a bearer token.
    pub fn new(host: Option<&str>, key: Option<SecretString>) -> Self {
        let base = Url::parse(&format!("{}/", host.unwrap_or(DEFAULT_HOST).trim_end_matches('/')));
        let base = base.ok().filter(|base| matches!(base.scheme(), "http" | "https")).ok_or_else(|| {
            CatalogueError(format!("has no address: N8N_TEMPLATES_HOST must be a URL such as {DEFAULT_HOST}"))
        });
        Self { base, key, client: OnceLock::new() }
    }

    /// What `read` makes of an answer, or `None` where the service says that there is no such thing.
    async fn get<T>(&self, path: &str, query: Query, read: fn(Raw) -> Option<T>) -> Result<Option<T>, CatalogueError> {
        let base = self.base.as_ref().map_err(Clone::clone)?;
        let failed = |what: String| CatalogueError(format!("at {} {what}", without_secrets(base)));
        let client = self.client.get_or_init(|| {
            builder(base, Vec::new()).timeout(TIMEOUT).build().map_err(|error| failed(root_cause(&error)))
        });
        let client = client.as_ref().map_err(Clone::clone)?;
        let once = || async {
            let mut request = client.get(format!("{base}{path}")).query(&query);
            if let Some(key) = &self.key {
                request = request.bearer_auth(key.expose_secret());
            }
            let mut response = request.send().await?;
            match response.status().as_u16() {
                404 => Ok(None),
                200 => {
                    match body::read(&mut response, Download { max_bytes: MAX_BYTES, ..Download::default() }).await {
                        Ok(body) => Ok(Some(body)),
                        Err(Unread::Broken(error)) => Err(error.into()),
                        Err(Unread::TooLarge) => Err(NoAnswer::TooLarge),
                        Err(Unread::NoMemory) => Err(NoAnswer::NoMemory),
                    }
                }
                status @ (401 | 403) => Err(NoAnswer::NotAllowed(status)),
                _ => Err(NoAnswer::Status(response.status())),
            }
        };
        // The service is shared by everybody, so it is asked only once more.
        let Some(body) = repeated(1, once).await.map_err(|why| failed(why.to_string()))? else {
            return Ok(None);
        };
        let body = String::from_utf8_lossy(&body);
        let answer = Raw::parse(&body).map_err(|_| failed("sent something that is not JSON".into()))?;
        match (read(answer), answer.get("error")) {
            (Some(found), _) => Ok(Some(found)),
            // An older form of "not found": an error in the body of a 200.
            (None, error) if matches!(error.get("status").number(), Some(400 | 404)) => Ok(None),
            (None, error) if !error.is_null() => {
                Err(failed(format!("reported an error: {}", clip(&error.field_text("message"), 200))))
            }
            (None, _) => Err(failed("sent an answer of an unknown shape".into())),
        }
    }

    async fn list<T>(&self, path: &str, query: Query, read: fn(Raw) -> Option<T>) -> Result<T, CatalogueError> {
        let missing =
            || CatalogueError(format!("has no {path}; N8N_TEMPLATES_HOST must include any path, such as /api/"));
        self.get(path, query, read).await?.ok_or_else(missing)
    }
}

impl Catalogue for HttpCatalogue {
    fn search<'a>(&'a self, filter: &'a TemplateFilter, page: usize, rows: usize) -> Pending<'a, TemplatePage> {
        let given = |text: String| Some(text).filter(|text| !text.is_empty());
        let query = query([
            ("search", given(filter.text.clone())),
            ("nodes", filter.node_type.clone()),
            ("category", given(filter.categories.join(","))),
            ("combineWith", Some(if filter.categories.len() > 1 { "or" } else { "and" }.into())),
            ("page", Some((page + 1).to_string())),
            ("rows", Some(rows.to_string())),
            // The names of all apps, to correct spellings by.
            ("nApps", (*filter == TemplateFilter::default()).then(|| "500".into())),
        ]);
        Box::pin(self.list("templates/search", query, TemplatePage::read))
    }

    fn template(&self, id: u64) -> Pending<'_, Option<Template>> {
        Box::pin(async move { self.get(&format!("templates/workflows/{id}"), Query::new(), Template::read).await })
    }

    fn categories(&self) -> Pending<'_, Vec<String>> {
        Box::pin(self.list("templates/categories", Query::new(), |answer| {
            let names: Vec<_> = answer.get("categories").elements().map(|entry| entry.field_text("name")).collect();
            Some(names).filter(|names| !names.is_empty())
        }))
    }
}
