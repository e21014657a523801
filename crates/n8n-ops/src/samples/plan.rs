//! Turns what an agent asked for into what the service understands: real tags, a full node type, real words.

use std::sync::Arc;

use futures::future::try_join_all;
use futures::{StreamExt, stream};
use json_view::{clip, did_you_mean, pattern};
use n8n_api::client::{CatalogueError, TemplateFilter};
use n8n_api::node_types::{NodeType, TYPE_EXAMPLES};

use super::rank::{Listed, words};
use super::{ROWS, SampleQuery, Samples};
use crate::OpsError;

/// The rows of a search that only asks whether anything matches.
const PROBE_ROWS: usize = 10;
const MOST_PROBES: usize = 4;
/// How many samples are opened to look for a community node.
const MOST_OPENED: usize = 40;

/// How a search is made.
#[derive(Default)]
pub(super) struct Plan {
    /// The searches whose matches are merged.
    pub(super) filters: Vec<TemplateFilter>,
    /// The matches themselves, where the service cannot find them in one search.
    pub(super) chosen: Option<Vec<Arc<Listed>>>,
    /// The words to rank by.
    pub(super) words: Vec<String>,
    pub(super) notes: Vec<String>,
}

impl Plan {
    fn with_text(&self, text: &str) -> Vec<TemplateFilter> {
        self.filters.iter().map(|filter| TemplateFilter { text: text.into(), ..filter.clone() }).collect()
    }
}

impl Samples {
    pub(super) async fn plan(&self, wanted: &SampleQuery) -> Result<Plan, OpsError> {
        let mut plan = Plan { words: words(&wanted.text), ..Plan::default() };
        let (tags, mut node_type) = (self.real_tags(&wanted.tags).await?, None);
        if let Some(name) = &wanted.node_type {
            let full = self.full_type(name).await?;
            plan.notes.extend((full != *name).then(|| format!("nodeType was taken as {full}")));
            node_type = Some(full);
        }
        let community = node_type.take_if(|kind| !NodeType(kind).is_official());
        let filter = TemplateFilter { text: wanted.text.clone(), node_type, categories: Vec::new() };
        // The service has one switch for how all filters combine, so alternatives among others need a search each.
        plan.filters = if tags.len() > 1 && (filter != TemplateFilter::default() || community.is_some()) {
            tags.into_iter().map(|tag| TemplateFilter { categories: vec![tag], ..filter.clone() }).collect()
        } else {
            vec![TemplateFilter { categories: tags, ..filter }]
        };
        self.respell(&mut plan).await?;
        if let Some(kind) = community {
            self.look_inside(&mut plan, &kind).await?;
        }
        Ok(plan)
    }

    async fn real_tags(&self, tags: &[String]) -> Result<Vec<String>, OpsError> {
        if tags.is_empty() {
            return Ok(Vec::new());
        }
        let fetch = async { self.source.categories().await.map(Arc::new) };
        let known = self.categories.try_get_with((), fetch).await.map_err(Arc::unwrap_or_clone)?;
        let real = |tag: &String| {
            let unknown = || format!("there is no tag \"{}\"; the tags are {}", clip(tag, 60), known.join(", "));
            known.iter().find(|name| words(name) == words(tag)).cloned().ok_or_else(unknown)
        };
        Ok(tags.iter().map(real).collect::<Result<_, _>>()?)
    }

    async fn full_type(&self, name: &str) -> Result<String, OpsError> {
        if pattern!(r"^(@[\w.-]+/)?[\w-][\w.-]*\.\w[\w-]*$").is_match(name) {
            return Ok(NodeType(name).expanded());
        }
        if !pattern!(r"^[A-Za-z][A-Za-z0-9 _-]{0,60}$").is_match(name) {
            return Err(format!("nodeType must look like {TYPE_EXAMPLES}, not \"{}\"", clip(name, 80)).into());
        }
        let cased = |(at, word): (usize, &str)| {
            let (first, rest) = word.split_at_checked(1).unwrap_or_default();
            (if at == 0 { first.to_lowercase() } else { first.to_uppercase() }) + rest
        };
        let camel_case: String = name.split([' ', '_', '-']).enumerate().map(cased).collect();
        for candidate in NodeType::official_candidates(&camel_case) {
            let guess = self.vocabulary().node_type(name).unwrap_or(candidate);
            let filter = TemplateFilter { node_type: Some(guess.clone()), ..TemplateFilter::default() };
            if self.page(&filter, 0, PROBE_ROWS).await?.total > 0 {
                return Ok(guess);
            }
        }
        // Answers name the node types in them, with their display names.
        for text in [name, ""] {
            self.page(&TemplateFilter { text: text.into(), ..TemplateFilter::default() }, 0, ROWS).await?;
        }
        let vocabulary = self.vocabulary();
        Ok(vocabulary.node_type(name).ok_or_else(|| {
            let names: std::collections::BTreeSet<_> = vocabulary.node_types().collect();
            format!(
                "no sample uses a node called \"{name}\" (a community node needs its package); {}",
                did_you_mean(name, names)
            )
        })?)
    }

    async fn first_matches(&self, filters: &[TemplateFilter]) -> Result<Vec<Arc<Listed>>, CatalogueError> {
        let pages = try_join_all(filters.iter().map(|filter| self.page(filter, 0, ROWS))).await?;
        Ok(pages.iter().flat_map(|page| page.listed.clone()).collect())
    }

    /// Corrects the words that no sample has. Where that finds nothing, the samples with most of the words are chosen.
    async fn respell(&self, plan: &mut Plan) -> Result<(), CatalogueError> {
        if plan.words.is_empty() {
            return Ok(());
        }
        let found = self.first_matches(&plan.filters).await?;
        let mut doubted: Vec<String> = plan.words.clone();
        doubted.retain(|word| !found.iter().any(|listed| listed.has(word)));
        if doubted.is_empty() {
            return Ok(());
        }
        self.page(&TemplateFilter::default(), 0, ROWS).await?;
        doubted.retain(|word| !self.vocabulary().knows(word));
        let probes = doubted.iter().take(MOST_PROBES).map(|word| async move {
            self.page(&TemplateFilter { text: word.clone(), ..TemplateFilter::default() }, 0, PROBE_ROWS).await
        });
        try_join_all(probes).await?;
        doubted.retain(|word| !self.vocabulary().knows(word));

        let sure: Vec<&str> = plan.words.iter().filter(|word| !doubted.contains(word)).map(String::as_str).collect();
        let mut near =
            if sure.is_empty() { Vec::new() } else { self.first_matches(&plan.with_text(&sure.join(" "))).await? };
        let corrected = |word: &String| self.vocabulary().correction(word, &near).filter(|_| doubted.contains(word));
        let respelt: Vec<String> = plan.words.iter().map(|word| corrected(word).unwrap_or(word.clone())).collect();
        let filters = plan.with_text(&respelt.join(" "));
        if respelt != plan.words && !self.first_matches(&filters).await?.is_empty() {
            plan.notes.push(format!("searched for \"{}\"", respelt.join(" ")));
            (plan.filters, plan.words) = (filters, respelt);
        } else if found.is_empty() {
            // A slip can make another real word, and then only one half of the query is wrong.
            if near.is_empty() && sure.len() > 1 {
                let halves = sure.chunks(sure.len().div_ceil(2)).flat_map(|half| plan.with_text(&half.join(" ")));
                near = self.first_matches(&halves.collect::<Vec<_>>()).await?;
            }
            plan.notes.extend((!near.is_empty()).then(|| "no sample has every word; these come closest".into()));
            plan.chosen = Some(near);
        }
        Ok(())
    }

    /// The service cannot filter by a community node, so the samples that mention it are opened.
    async fn look_inside(&self, plan: &mut Plan, node_type: &str) -> Result<(), CatalogueError> {
        let (package, name) = node_type.rsplit_once('.').unwrap_or_default();
        let mut candidates = plan.chosen.take().unwrap_or_default();
        for mention in [package.rsplit("n8n-nodes-").next().unwrap_or(name), name] {
            let text = format!("{} {}", plan.words.join(" "), words(mention).join(" "));
            candidates.extend(self.first_matches(&plan.with_text(text.trim())).await?);
        }
        let mut seen = std::collections::HashSet::new();
        candidates.retain(|listed| seen.len() < MOST_OPENED && seen.insert(listed.hit.id));
        let if_used = |listed: Arc<Listed>| async move {
            let template = self.template(listed.hit.id).await.ok()??;
            template.node_types().any(|kind| kind.eq_ignore_ascii_case(node_type)).then_some(listed)
        };
        let used: Vec<_> = stream::iter(candidates).map(if_used).buffered(MOST_PROBES).collect().await;
        plan.chosen = Some(used.into_iter().flatten().collect());
        plan.notes.push(format!(
            "the catalogue cannot filter by community nodes, so only {} samples that mention it were opened; others may use it too",
            seen.len()
        ));
        Ok(())
    }
}
