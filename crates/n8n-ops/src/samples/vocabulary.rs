//! The words and node types seen in the catalogue's answers, by which mistyped ones are corrected.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;

use n8n_api::node_types::NodeType;

use super::rank::{Listed, slips, words};

/// The whole catalogue has fewer.
const MOST_ENTRIES: usize = 200_000;

#[derive(Default)]
pub(super) struct Vocabulary {
    /// How often each word was seen.
    counts: HashMap<String, u32>,
    /// Full node types, by their bare or display name.
    node_types: HashMap<String, String>,
}

impl Vocabulary {
    pub(super) fn learn(&mut self, listed: &[Arc<Listed>], facets: &[String]) {
        if self.counts.len() + self.node_types.len() > MOST_ENTRIES {
            *self = Self::default();
        }
        let facet_words: Vec<String> = facets.iter().flat_map(|facet| words(facet)).collect();
        for word in listed.iter().flat_map(|listed| listed.title.iter().chain(&listed.body)).chain(&facet_words) {
            match self.counts.get_mut(word) {
                Some(count) => *count = count.saturating_add(1),
                None if word.len() <= 30 => drop(self.counts.insert(word.clone(), 1)),
                None => {}
            }
        }
        let cards = listed.iter().flat_map(|listed| &listed.hit.cards).map(|(kind, app)| (kind, app.as_str()));
        for (kind, app) in
            cards.chain(facets.iter().map(|facet| (facet, ""))).filter(|(kind, _)| NodeType(kind).is_official())
        {
            self.node_types.entry(words(app).concat()).or_insert_with(|| kind.clone());
            self.node_types.insert(words(NodeType(kind).name()).concat(), kind.clone());
        }
    }

    pub(super) fn knows(&self, word: &str) -> bool {
        self.counts.contains_key(word)
    }

    /// The word that `typed` most likely stands for. One that `context` uses is preferred.
    pub(super) fn correction(&self, typed: &str, context: &[Arc<Listed>]) -> Option<String> {
        let near = self.counts.iter().filter_map(|(word, count)| Some((word, slips(typed, word)?, count)));
        let rank = |(word, slips, count): &(&String, usize, &u32)| {
            let uses =
                context.iter().filter(|listed| listed.title.contains(word) || listed.body.contains(word)).count();
            (!context.is_empty() && uses == 0, *slips, Reverse(uses), Reverse(**count), (*word).clone())
        };
        near.filter(|(word, ..)| *word != typed).min_by_key(rank).map(|(word, ..)| word.clone())
    }

    pub(super) fn node_type(&self, name: &str) -> Option<String> {
        self.node_types.get(&words(name).concat()).cloned()
    }

    pub(super) fn node_types(&self) -> impl Iterator<Item = &str> {
        self.node_types.values().map(|kind| NodeType(kind).name())
    }
}
