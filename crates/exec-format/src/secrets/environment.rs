//! What a node took from a secret entry of `$env`, `$vars` or `$secrets`.
//!
//! n8n stores the expression and not the entry. So the value is read off what the node made of it: its request, or the
//! field that it set. It is whatever stands there in the expression's place.

use indexmap::IndexSet;
use json_view::{Kind, Literals, Raw, Redactor, Regex, looks_like_token, names_secret, pattern};
use n8n_model::expression::blocks;
use n8n_model::{Execution, Node, Run};

/// An entry is the same for every item, so a few show it.
const ITEMS: usize = 3;

/// What an expression that reads no secret gave: as little as will do, but a URL's scheme whole.
const OTHER_VALUE: &str = "(?:[a-z]+://)?.*?";

/// A text of a node's parameters that reads a secret entry.
struct Reading {
    /// The keys under which its result may stand.
    names: Vec<String>,
    text: String,
}

pub(super) fn collect(stored: &Execution, secrets: &mut Literals) {
    for node in stored.graph.nodes().iter().filter(|node| entry_reads().is_match(stored.raw(node.parameters).json())) {
        let readings = readings(stored.raw(node.parameters));
        if readings.is_empty() {
            continue;
        }
        let mut results = Vec::new();
        evidence(stored, node).into_iter().for_each(|raw| leaves(raw, &mut results));
        for reading in readings {
            let shape = Shape::of(&reading.text);
            for (key, value) in &results {
                let is_its_place = reading.names.iter().any(|name| name.eq_ignore_ascii_case(key));
                reading.take_secret(shape.as_ref(), value, is_its_place, secrets);
            }
        }
    }
}

/// Matches a read of an entry, with its name in the group that takes part.
fn entry_reads() -> &'static Regex {
    pattern!(
        r#"(?x) (?:\$|(?-u:\b)_)secrets(?-u:\b)()
          | (?:\$|(?-u:\b)(?:_|process\.))(?:env|vars)\s* (?: \??\.([A-Za-z_][A-Za-z0-9_]*) | (?:\?\.)?\[\s*\\?["'`]([^"'`\\]+) )"#
    )
}

/// Where in `text` each read of a secret entry starts. Everything in `$secrets` is one.
fn secret_reads(text: &str) -> Vec<usize> {
    let is_secret = |groups: &regex::Captures| {
        groups.iter().skip(1).flatten().any(|name| name.is_empty() || names_secret(name.as_str()))
    };
    entry_reads().captures_iter(text).filter(is_secret).map(|groups| groups.get_match().start()).collect()
}

fn readings(parameters: Raw) -> Vec<Reading> {
    let (mut readings, mut pending) = (Vec::new(), vec![parameters]);
    while let Some(parent) = pending.pop() {
        pending.extend(parent.elements());
        for (key, value) in parent.entries().filter(|(_, value)| entry_reads().is_match(value.json())) {
            let Some(text) = value.text() else {
                pending.push(value);
                continue;
            };
            let starts = secret_reads(&text);
            // A header or a field has its name beside it, and in JSON or in code the name comes before.
            let beside = parent.get("name").text().map(|name| name.rsplit('.').next().unwrap_or_default().to_owned());
            let inline = names_before(&text, &starts);
            let own = [key.to_string()].into_iter().chain((key == "url").then(|| "uri".into()));
            let names = if beside.is_some() { Vec::from_iter(beside) } else { own.chain(inline).collect() };
            readings.extend((!starts.is_empty()).then(|| Reading { names, text: text.into() }));
        }
    }
    readings
}

/// The keys and variables that get what stands at `starts`, and those that such a variable is passed on to.
fn names_before(text: &str, starts: &[usize]) -> IndexSet<String> {
    const MOST_PLACES: usize = 200;
    let (mut names, mut places) = (IndexSet::new(), starts.to_vec());
    let mut at = 0;
    while let Some(place) = places.get(at).copied().filter(|_| at < MOST_PLACES) {
        at += 1;
        let before = text.get(text.floor_char_boundary(place.saturating_sub(200))..place).unwrap_or_default();
        let clause = before.rsplit([',', ';', '\n']).next().unwrap_or_default();
        let named = pattern!(r#"([\w-]+)["'`]?\]?\s*(:[^/]|:$|=[^=>]|=$)"#).captures_iter(clause);
        let named: Vec<_> = named.filter_map(|groups| groups.get(1).zip(groups.get(2))).collect();
        for (position, (name, sign)) in named.iter().enumerate() {
            let is_variable = position + 1 == named.len() && sign.as_str().starts_with('=');
            if names.insert(name.as_str().to_owned()) && is_variable {
                let uses = pattern!(r"[\w$.]+").find_iter(text).filter(|word| word.start() > place);
                let is_it = |word: &regex::Match| word.as_str().split('.').next() == Some(name.as_str());
                places.extend(uses.filter(is_it).map(|word| word.start()));
            }
        }
    }
    names
}

/// What the node put out or failed with, in its first run and its last.
fn evidence<'e>(stored: &'e Execution, node: &Node) -> Vec<Raw<'e>> {
    let runs = stored.runs.get(&node.name).map_or(&[][..], Vec::as_slice);
    let ends: Vec<&Run> = runs.first().into_iter().chain(runs.iter().skip(1).next_back()).collect();
    let items = ends.iter().flat_map(|run| run.outputs.iter().flat_map(|items| items.iter().take(ITEMS))).copied();
    let failures = runs.iter().filter_map(|run| run.error).take(ITEMS).map(|error| stored.raw(error));
    // An error also holds a copy of the node, with the expression itself.
    let errors = failures.flat_map(|error| error.entries().filter(|(key, _)| key != "node").map(|(_, part)| part));
    items.map(|span| stored.raw(span)).chain(errors).collect()
}

/// Each text and number in `raw`, with the key that it stands under.
fn leaves(raw: Raw, found: &mut Vec<(String, String)>) {
    const LONGEST: usize = 64 << 10;
    let open = Redactor::off();
    open.view(raw).visit_leaves(&mut |pointer, value| {
        if value.size() <= LONGEST && matches!(value.kind(), Kind::String | Kind::Number) {
            let key = json_view::pointer_tokens(pointer).last().unwrap_or_default().into_owned();
            found.push((key, value.flat_text().into_owned()));
        }
        found.len() < 10_000
    });
}

/// The results that a template can give, with a group where a secret goes in.
struct Shape {
    /// Where the secret holds a sign that the template has too, either way of matching may be the right one.
    regexes: [Regex; 2],
    /// Whether it has so much text of its own that no other value would fit it.
    is_telling: bool,
}

impl Shape {
    fn of(text: &str) -> Option<Self> {
        let template = text.strip_prefix('=')?;
        let (mut regex, mut from, mut own_text) = (String::from("(?s)^"), 0, 0);
        for block in blocks(template) {
            let code = template.get(block.code)?.trim();
            let only_reads = pattern!(r#"^\$(?:env|vars|secrets)(?:\??\.\w+|\[["'][^"']+["']\])+$"#).is_match(code);
            let place = match secret_reads(code).is_empty() {
                true => OTHER_VALUE,
                false if only_reads => "(.+?)",
                false => return None,
            };
            regex.extend([&regex::escape(template.get(from..block.whole.start)?), place]);
            (own_text, from) = (own_text + block.whole.start - from, block.whole.end);
        }
        regex.extend([&regex::escape(template.get(from..)?), "$"]);
        Some(Self {
            regexes: [Regex::new(&regex).ok()?, Regex::new(&regex.replace(OTHER_VALUE, ".*")).ok()?],
            is_telling: own_text + template.len() - from >= 12,
        })
    }
}

impl Reading {
    fn take_secret(&self, shape: Option<&Shape>, value: &str, is_its_place: bool, secrets: &mut Literals) {
        let regexes =
            shape.filter(|shape| is_its_place || shape.is_telling).into_iter().flat_map(|shape| &shape.regexes);
        let fitting: Vec<_> = regexes.filter_map(|regex| regex.captures(value)).collect();
        for groups in &fitting {
            let taken = groups.iter().skip(1).flatten().map(|secret| secret.as_str());
            taken
                .filter(|secret| !secret.contains("{{") && *secret != "undefined")
                .for_each(|secret| secrets.add(secret));
        }
        let is_explained = !fitting.is_empty() && self.text.matches("{{").count() <= 1;
        if !is_its_place || is_explained {
            return;
        }
        // The shape does not fit, or does not say where the secret starts. It is none of the text's own parts.
        if fitting.is_empty() {
            let mut rest = value.to_owned();
            let literals =
                pattern!(r#"'([^'\n]*)'|"([^"\n]*)"|`([^`$]{2,})|\}([^`${}]{2,})`"#).captures_iter(&self.text);
            for literal in
                literals.filter_map(|groups| groups.iter().skip(1).flatten().next()).filter(|text| text.len() > 1)
            {
                rest = rest
                    .strip_prefix(literal.as_str())
                    .or(rest.strip_suffix(literal.as_str()))
                    .unwrap_or(&rest)
                    .to_owned();
            }
            let parts = rest
                .split_whitespace()
                .filter(|part| !part.contains("://") && !part.contains('{') && *part != "undefined");
            parts.filter(|part| !self.text.contains(part)).for_each(|part| secrets.add(part));
        }
        let words = value.split(|letter: char| letter.is_whitespace() || "/?&=\"',;{}@".contains(letter));
        words.filter(|word| !self.text.contains(word) && looks_like_token(word)).for_each(|word| secrets.add(word));
    }
}
