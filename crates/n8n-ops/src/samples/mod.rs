//! n8n's official samples: the catalogue behind a cache, and a search that forgives typing mistakes.

mod import;
mod plan;
mod rank;
mod search;
mod vocabulary;

use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use moka::future::Cache;
use n8n_api::Template;
use n8n_api::client::{Catalogue, CatalogueError, TemplateFilter};

pub use self::import::{ImportedSample, import};
use self::plan::Plan;
use self::rank::Listed;
pub use self::search::{Found, FoundSample, SampleQuery};
use self::vocabulary::Vocabulary;
use crate::OpsError;

/// The most that the service gives in one answer.
const ROWS: usize = 100;
/// The room of each of the caches.
const CACHE_BYTES: u64 = 32 << 20;

/// Matches in the order in which they are shown, and how many there are in all.
#[derive(Default)]
struct Matches {
    total: usize,
    listed: Vec<Arc<Listed>>,
}

/// The catalogue, behind its caches.
pub struct Samples {
    source: Arc<dyn Catalogue>,
    /// By filter, page and rows.
    pages: Cache<(TemplateFilter, usize, usize), Arc<Matches>>,
    templates: Cache<u64, Option<Arc<Template>>>,
    categories: Cache<(), Arc<Vec<String>>>,
    plans: Cache<SampleQuery, Arc<Plan>>,
    /// A ranking depends on what else is cached, so it is kept: paging must see the same order again.
    rankings: Cache<(SampleQuery, usize), Arc<Matches>>,
    vocabulary: Mutex<Vocabulary>,
}

fn cache<K, V>(lifetime: Duration, bytes: fn(&V) -> usize) -> Cache<K, V>
where
    K: Hash + Eq + Send + Sync + 'static,
    V: Clone + Send + Sync + 'static,
{
    let weight = move |_: &K, value: &V| u32::try_from(bytes(value) + 1000).unwrap_or(u32::MAX);
    Cache::builder().time_to_live(lifetime).max_capacity(CACHE_BYTES).weigher(weight).build()
}

impl Samples {
    pub(crate) fn new(source: Arc<dyn Catalogue>, lifetime: Duration) -> Self {
        let weight = |matches: &Arc<Matches>| matches.listed.iter().map(|listed| listed.bytes()).sum();
        Self {
            source,
            pages: cache(lifetime, weight),
            rankings: cache(lifetime, weight),
            templates: cache(lifetime, |template| {
                template.as_ref().map_or(0, |found| found.workflow.root().json().len() + found.hit.description.len())
            }),
            categories: cache(lifetime, |_| 0),
            plans: cache(lifetime, |plan| plan.chosen.iter().flatten().map(|listed| listed.bytes()).sum()),
            vocabulary: Mutex::default(),
        }
    }

    /// The sample that `reference` names: an id, or the address of its page.
    pub async fn named(&self, reference: &str) -> Result<Arc<Template>, OpsError> {
        let id = json_view::pattern!(r"^(?:(?:https?://)?(?:www\.)?n8n\.io/workflows/|#)?(\d{1,15})(?:[-/?#].*)?$")
            .captures(reference.trim())
            .and_then(|found| found.get(1)?.as_str().parse().ok())
            .ok_or_else(|| {
                format!("a sample's id is a number, or the URL of its page, not \"{}\"", json_view::clip(reference, 80))
            })?;
        self.template(id).await?.ok_or_else(|| {
            OpsError::new(format!("the catalogue has no sample {id}; it may have been withdrawn"))
                .suggesting(json_view::Call::new("search_official_samples"))
        })
    }

    pub(crate) async fn template(&self, id: u64) -> Result<Option<Arc<Template>>, CatalogueError> {
        let fetch = async { self.source.template(id).await.map(|found| found.map(Arc::new)) };
        self.templates.try_get_with(id, fetch).await.map_err(Arc::unwrap_or_clone)
    }

    async fn page(&self, filter: &TemplateFilter, page: usize, rows: usize) -> Result<Arc<Matches>, CatalogueError> {
        let fetch = async {
            let found = self.source.search(filter, page, rows).await?;
            let listed: Vec<_> = found.hits.into_iter().map(|hit| Arc::new(Listed::new(hit))).collect();
            self.vocabulary().learn(&listed, &found.facets);
            Ok(Arc::new(Matches { total: found.total, listed }))
        };
        self.pages.try_get_with((filter.clone(), page, rows), fetch).await.map_err(Arc::unwrap_or_clone)
    }

    fn vocabulary(&self) -> MutexGuard<'_, Vocabulary> {
        self.vocabulary.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
