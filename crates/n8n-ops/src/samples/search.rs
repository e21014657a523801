//! Any stretch of a search's matches, from the service or, while that is down, from the cache.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use futures::future::try_join_all;
use futures::{StreamExt, stream};
use n8n_api::client::CatalogueError;
use n8n_api::node_types::NodeType;
use n8n_api::{Template, TemplateHit};

use super::plan::Plan;
use super::rank::{Listed, words};
use super::{Matches, ROWS, Samples};
use crate::OpsError;

/// The service is shared by everybody, so its details are asked for a few at a time.
const DETAILS_AT_ONCE: usize = 4;
/// A search does not wait longer than this for details.
const DETAIL_TIMEOUT: Duration = Duration::from_secs(10);

/// What an agent searches for.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct SampleQuery {
    /// Words to find.
    pub text: String,
    /// A node that they use, by any of its names.
    pub node_type: Option<String>,
    /// Categories, of which they have any one.
    pub tags: Vec<String>,
}

/// A stretch of the matches.
pub struct Found {
    /// How many match in all.
    pub total: usize,
    /// Those of the stretch.
    pub samples: Vec<FoundSample>,
    /// How the search was changed or limited.
    pub notes: Vec<String>,
}

/// One match.
pub struct FoundSample {
    /// What the search lists.
    pub hit: TemplateHit,
    /// The whole sample, if that could be had in time.
    pub template: Option<Arc<Template>>,
}

impl Samples {
    /// The matches in `range`, the best first.
    pub async fn search(&self, wanted: &SampleQuery, range: Range<usize>) -> Result<Found, OpsError> {
        let (matches, notes) = match self.search_service(wanted, range.clone()).await {
            Ok((matches, notes)) => {
                let ids: Vec<u64> = matches.listed.iter().map(|listed| listed.hit.id).collect();
                let mut details = stream::iter(ids).map(|id| self.template(id)).buffer_unordered(DETAILS_AT_ONCE);
                let until_failure = async { while let Some(Ok(_)) = details.next().await {} };
                let _ = tokio::time::timeout(DETAIL_TIMEOUT, until_failure).await;
                (matches, notes)
            }
            Err(error) if error.is_outage => self.search_cache(wanted, range, error).await?,
            Err(error) => return Err(error),
        };
        let mut samples = Vec::new();
        for listed in matches.listed {
            let template = self.templates.get(&listed.hit.id).await.flatten();
            samples.push(FoundSample { hit: listed.hit.clone(), template });
        }
        Ok(Found { total: matches.total, samples, notes })
    }

    async fn search_service(
        &self,
        wanted: &SampleQuery,
        range: Range<usize>,
    ) -> Result<(Matches, Vec<String>), OpsError> {
        let plan = async { self.plan(wanted).await.map(Arc::new) };
        let plan = self.plans.try_get_with_by_ref(wanted, plan).await.map_err(Arc::unwrap_or_clone)?;
        // Merged searches overlap, so their pages can only be counted from the first.
        let is_merged = plan.filters.len() > 1 || plan.chosen.is_some();
        let first = if is_merged { 0 } else { range.start / ROWS };
        let (mut listed, mut seen, mut total, mut repeated) = (Vec::new(), HashSet::new(), 0, 0);
        for page in first.. {
            let ranked = self.rankings.try_get_with((wanted.clone(), page), self.ranking(&plan, page)).await;
            let ranked = ranked.map_err(Arc::unwrap_or_clone)?;
            let before = listed.len();
            listed.extend(ranked.listed.iter().filter(|listed| seen.insert(listed.hit.id)).cloned());
            (total, repeated) = (total.max(ranked.total), repeated + ranked.listed.len() - (listed.len() - before));
            let reached = first * ROWS + listed.len();
            if reached >= range.end.min(total.saturating_sub(repeated)) || ranked.listed.is_empty() {
                break;
            }
        }
        let (total, mut notes) = (total.saturating_sub(repeated), plan.notes.clone());
        if is_merged && listed.len() < total {
            notes.push("total may count a sample once for each of the tags".into());
        }
        let listed = listed.into_iter().skip(range.start - first * ROWS).take(range.len()).collect();
        Ok((Matches { total, listed }, notes))
    }

    /// One of the service's pages, in our order.
    async fn ranking(&self, plan: &Plan, page: usize) -> Result<Arc<Matches>, CatalogueError> {
        let (total, listed) = match &plan.chosen {
            Some(chosen) => (chosen.len(), if page == 0 { chosen.clone() } else { Vec::new() }),
            None => {
                let pages = try_join_all(plan.filters.iter().map(|filter| self.page(filter, page, ROWS))).await?;
                (pages.iter().map(|page| page.total).sum(), pages.iter().flat_map(|page| page.listed.clone()).collect())
            }
        };
        let listed = self.ranked(listed, &plan.words).await.into_iter().map(|(listed, _)| listed).collect();
        Ok(Arc::new(Matches { total, listed }))
    }

    /// The best first, each with whether it has all of `asked`.
    async fn ranked(&self, listed: Vec<Arc<Listed>>, asked: &[String]) -> Vec<(Arc<Listed>, bool)> {
        let mut scored = Vec::new();
        for listed in listed {
            let template = self.templates.get(&listed.hit.id).await.flatten();
            let tags = template.as_ref().and_then(|template| template.tags.as_deref()).unwrap_or_default();
            scored.push((if asked.is_empty() { (0.0, true) } else { listed.score(asked, tags) }, listed));
        }
        scored.sort_by(|((a, _), _), ((b, _), _)| b.total_cmp(a));
        scored.into_iter().map(|((_, has_all), listed)| (listed, has_all)).collect()
    }

    async fn search_cache(
        &self,
        wanted: &SampleQuery,
        range: Range<usize>,
        outage: OpsError,
    ) -> Result<(Matches, Vec<String>), OpsError> {
        let templates: BTreeMap<u64, _> = self.templates.iter().filter_map(|(id, found)| Some((*id, found?))).collect();
        let mut known: BTreeMap<u64, Arc<Listed>> =
            self.pages.iter().flat_map(|(_, page)| page.listed.clone()).map(|listed| (listed.hit.id, listed)).collect();
        for (id, template) in &templates {
            known.entry(*id).or_insert_with(|| Arc::new(Listed::new(template.hit.clone())));
        }
        if known.is_empty() {
            return Err(outage.and("no samples are cached"));
        }
        let note = format!("{outage}, so only the {} cached samples were searched", known.len());
        let is_type =
            |name: &str, kind: &str| kind == name || words(NodeType(kind).name()).concat() == words(name).concat();
        let passes = |listed: &Arc<Listed>| {
            let template = templates.get(&listed.hit.id);
            let cards = listed.hit.cards.iter().map(|(kind, _)| kind.as_str());
            let mut types = cards.chain(template.into_iter().flat_map(|template| template.node_types()));
            let mut tags = template.into_iter().flat_map(|template| template.tags.iter().flatten());
            wanted.node_type.as_ref().is_none_or(|name| types.any(|kind| is_type(name, kind)))
                && (wanted.tags.is_empty()
                    || tags.any(|tag| wanted.tags.iter().any(|asked| words(asked) == words(tag))))
        };
        let mut ranked = self.ranked(known.into_values().filter(passes).collect(), &words(&wanted.text)).await;
        ranked.retain(|(_, has_all)| *has_all);
        let listed = ranked.iter().skip(range.start).take(range.len()).map(|(listed, _)| listed.clone()).collect();
        Ok((Matches { total: ranked.len(), listed }, vec![note]))
    }
}
