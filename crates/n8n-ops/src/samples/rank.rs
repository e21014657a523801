//! Orders samples by how well their title, tags and description match the words that were asked for.

use n8n_api::TemplateHit;

/// A sample, with its words at hand.
pub(crate) struct Listed {
    pub(crate) hit: TemplateHit,
    pub(super) title: Vec<String>,
    /// The words of its description and its apps, sorted.
    pub(super) body: Vec<String>,
}

pub(super) fn words(text: &str) -> Vec<String> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

/// How many slips of the finger lie between two words, if they are few enough for one to mean the other.
pub(super) fn slips(typed: &str, real: &str) -> Option<usize> {
    let most = if typed.len() < 8 { 1 } else { 2 };
    let is_worth_it = typed.len().max(real.len()) > 2 && typed.len().abs_diff(real.len()) <= most;
    is_worth_it.then(|| strsim::osa_distance(typed, real)).filter(|slips| *slips <= most)
}

/// From 1 for the same word down to 0.
fn likeness(typed: &str, real: &str) -> f64 {
    match typed.len() > 2 && real.starts_with(typed) {
        _ if typed == real => 1.0,
        true => 0.8,
        false => slips(typed, real).map_or(0.0, |slips| 0.9 - 0.2 * slips as f64),
    }
}

impl Listed {
    pub(super) fn new(hit: TemplateHit) -> Self {
        let mut body = words(&hit.description);
        body.extend(hit.cards.iter().flat_map(|(_, app)| words(app)));
        body.sort_unstable();
        body.dedup();
        Self { title: words(&hit.title), body, hit }
    }

    pub(super) fn bytes(&self) -> usize {
        self.hit.description.len() + 40 * (self.body.len() + self.title.len())
    }

    pub(super) fn has(&self, word: &str) -> bool {
        let from = self.body.partition_point(|other| other.as_str() < word);
        self.title.iter().chain(self.body.get(from)).any(|other| other.starts_with(word))
    }

    /// How well this matches `asked`, and whether every word is found somewhere.
    pub(super) fn score(&self, asked: &[String], tags: &[String]) -> (f64, bool) {
        let tags: Vec<String> = tags.iter().flat_map(|tag| words(tag)).collect();
        let best = |word: &str, among: &[String]| among.iter().map(|other| likeness(word, other)).fold(0.0, f64::max);
        let each = asked.iter().map(|word| match (3.0 * best(word, &self.title)).max(2.0 * best(word, &tags)) {
            0.0 if self.has(word) => 1.0,
            0.0 => best(word, &self.body),
            named => named,
        });
        let (sum, has_all) = each.fold((0.0, true), |(sum, has_all), score| (sum + score, has_all && score > 0.0));
        // Of two titles with the same words, the one that says little else is the closer.
        (sum + strsim::sorensen_dice(&asked.join(" "), &self.title.join(" ")), has_all)
    }
}
