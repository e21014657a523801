//! Infers the item that a run failed on, where n8n does not name it.

use std::collections::HashMap;
use std::hash::Hash;

use indexmap::IndexSet;
use json_view::{View, pattern};
use n8n_model::expression::{Analysis, expressions};

use super::error::{ErrorFacts, program_of};
use super::values::Sort;
use crate::shape::{Shape, add_shape, missing_in};
use n8n_model::{Branch, NodeRuns};

/// Comparing whole shapes is the last resort and the slowest, so it looks at no more items than this.
const MOST_SHAPES: usize = 20_000;
const MOST_FIELDS: usize = 16;

/// The keys that lead to a field.
type Path = Vec<String>;

/// The odd item out.
pub(super) struct OddItem {
    pub(super) index: usize,
    /// What is odd about it.
    pub(super) why: String,
}

/// Tries the surest evidence first: the error's own words, then the failing line, then all that the node reads.
pub(super) fn odd_item(node: NodeRuns, items: Branch, error: &ErrorFacts) -> Option<OddItem> {
    let message = [&error.message, &error.description].into_iter().flatten().cloned().collect::<Vec<_>>().join(" ");
    if let Some(odd) = named_in(&message, items, error.is_about_duplicate()) {
        return Some(odd);
    }
    let fields = match program_of(node) {
        Some(program) => {
            let analysis = program.analysis();
            if !may_depend_on_items(&analysis, &message) {
                return None;
            }
            if let Some(line) = &error.line
                && let Some(odd) = by_line(&analysis.clone().on_line(&program.code, line.number), &message, items)
            {
                return Some(odd);
            }
            paths_in(&analysis)
        }
        None => {
            let parameters = node.parameters();
            let reads = expressions(parameters).into_iter().flat_map(|found| found.reads(parameters));
            reads.filter(|read| read.node.is_none()).map(|read| read.path).collect()
        }
    };
    lacking(&fields, items).or_else(|| odd_value(&fields, items)).or_else(|| odd_shape(items))
}

/// A program that cannot start, or that never looks at its items, fails whatever they hold.
fn may_depend_on_items(program: &Analysis, message: &str) -> bool {
    let reads_items = program
        .globals
        .iter()
        .any(|name| pattern!(r"^(?:[$_]?items?|[$_](?:input|json|binary|node)?)$").is_match(name));
    reads_items && program.syntax_error.is_none() && !pattern!("is not defined|[Rr]unner").is_match(message)
}

/// The odd item by what the failing `line` reads.
fn by_line(line: &Analysis, message: &str, items: Branch) -> Option<OddItem> {
    let unreadable = pattern!(r"\(reading '([^']+)'\)").captures(message).and_then(|groups| groups.get(1));
    let Some(unreadable) = unreadable.map(|key| key.as_str()) else {
        let fields = paths_in(line);
        return lacking(&fields, items).or_else(|| odd_value(&fields, items));
    };
    // What is missing is that which leads up to the key.
    let up_to_it = |path: &Path| -> Path { path.iter().take_while(|key| *key != unreadable).cloned().collect() };
    let (about_it, others): (Vec<Path>, Vec<Path>) =
        paths_in(line).into_iter().partition(|path| line.applies(unreadable, path));
    let fields: Vec<Path> = about_it.iter().chain(&others).map(up_to_it).filter(|path| !path.is_empty()).collect();
    if let Some(odd) = lacking(&fields, items) {
        return Some(odd);
    }
    let mut from_item = paths_from_item(line).filter(|path| line.applies(unreadable, path));
    if let Some(missing) = from_item.find_map(|path| missing_in(items.items(), &path)) {
        return Some(OddItem { index: 0, why: format!("no input item has {}, which the line reads", missing.field) });
    }
    odd_value(&fields, items)
}

/// The paths that some code surely reads from an item.
fn paths_from_item(code: &Analysis) -> impl Iterator<Item = Path> {
    let direct = code.field_reads().filter(|read| read.node.is_none()).map(|read| read.path);
    let via_json = code
        .access_paths()
        .filter_map(|path| Some(path.get(path.iter().position(|key| key == "json")? + 1..)?.to_vec()));
    direct.chain(via_json)
}

/// The paths that some code may read from an item. Variables are not followed, so `order.lines` gives both `lines` and
/// `order.lines`; only a path that some item has will count.
fn paths_in(code: &Analysis) -> Vec<Path> {
    let mut paths: IndexSet<Path> =
        code.field_reads().filter(|read| read.node.is_none()).map(|read| read.path).collect();
    for path in code.access_paths() {
        let after_json = path.iter().position(|key| key.ends_with("json")).map_or(1, |at| at + 1);
        paths.extend([path.get(after_json..).unwrap_or_default().to_vec(), path]);
    }
    paths.into_iter().filter(|path| !path.is_empty()).collect()
}

/// The only item that holds an id which the error quotes, or the second one if the error is about a duplicate.
fn named_in(message: &str, items: Branch, is_about_duplicate: bool) -> Option<OddItem> {
    let quoted =
        pattern!(r#"'([^']{3,80})'|"([^"]{3,80})"|([A-Za-z0-9][A-Za-z0-9_.@-]{2,}[A-Za-z0-9])"#).captures_iter(message);
    let candidates = quoted.filter_map(|groups| {
        let bare = groups
            .get(3)
            .filter(|word| word.as_str().contains(|letter: char| letter.is_ascii_digit() || letter == '@'));
        groups.get(1).or(groups.get(2)).or(bare)
    });
    candidates.take(6).find_map(|value| {
        let quick = regex::Regex::new(&regex::escape(value.as_str())).ok()?;
        let holds = |json: View| !json.visit_leaves(&mut |_, leaf| leaf.scalar().as_deref() != Some(value.as_str()));
        let mut holders = items.items().enumerate().filter(|(_, item)| item.0.may_match(&quick) && holds(item.json()));
        let (index, which) = match (holders.next()?, holders.next()) {
            ((only, _), None) => (only, "only it holds"),
            (_, Some((second, _))) if is_about_duplicate => (second, "it is the second that holds"),
            _ => return None,
        };
        Some(OddItem { index, why: format!("{which} \"{}\", which the error names", value.as_str()) })
    })
}

/// The first item without a field that others have.
fn lacking(fields: &[Path], items: Branch) -> Option<OddItem> {
    let has = |json: View, path: &[String]| json.descend(path).is_some_and(|value| !value.is_null());
    known(fields, items).find_map(|path| {
        let mut without = items.items().enumerate().filter(|(_, item)| !has(item.json(), path));
        let (index, item) = without.next()?;
        let gap =
            (1..=path.len()).filter_map(|length| path.get(..length)).find(|start| !has(item.json(), start))?.join(".");
        let why = match without.count() {
            0 => format!("only it lacks {gap}, which the node reads"),
            others => format!("it is the first of {} that lack {gap}, which the node reads", others + 1),
        };
        Some(OddItem { index, why })
    })
}

/// The fields that at least one of the first items has.
fn known<'f>(fields: &'f [Path], items: Branch) -> impl Iterator<Item = &'f [String]> {
    let exists = move |path: &&[String]| {
        items.items().take(200).any(|item| item.json().descend(*path).is_some_and(|value| !value.is_null()))
    };
    fields.iter().take(200).map(Vec::as_slice).filter(exists).take(MOST_FIELDS)
}

/// The first item in which a field holds another sort of value than in most.
fn odd_value(fields: &[Path], items: Branch) -> Option<OddItem> {
    known(fields, items).find_map(|path| {
        let Minority { index, odd, usual } =
            minority(items.items().map(|item| Sort::of(item.json().descend(path)).in_words()))?;
        Some(OddItem { index, why: format!("its {} is {odd}, where most have {usual}", path.join(".")) })
    })
}

/// The first item whose fields or their types are not those of most.
fn odd_shape(items: Branch) -> Option<OddItem> {
    let shape_of = |item: n8n_model::Item| {
        let mut shape = Shape::new();
        add_shape(&mut shape, "", item.json(), 2);
        shape.retain(|path, _| !path.ends_with("[]"));
        shape
    };
    let Minority { index, odd, usual } = minority(items.items().take(MOST_SHAPES).map(shape_of))?;
    let lacks = usual.keys().find(|path| !odd.contains_key(*path)).map(|path| format!("it lacks {path}"));
    let differs = || {
        odd.iter().find(|(path, kinds)| usual.get(*path) != Some(kinds)).map(|(path, _)| format!("its {path} differs"))
    };
    Some(OddItem { index, why: format!("it is shaped unlike the rest: {}", lacks.or_else(differs)?) })
}

/// The first value that is not the one which at least two in three share.
struct Minority<T> {
    index: usize,
    odd: T,
    usual: T,
}

fn minority<T: Eq + Hash>(values: impl Iterator<Item = T>) -> Option<Minority<T>> {
    let mut seen: HashMap<T, (usize, usize)> = HashMap::new();
    values.enumerate().for_each(|(index, value)| seen.entry(value).or_insert((0, index)).0 += 1);
    let total: usize = seen.values().map(|(count, _)| count).sum();
    let (usual, odd): (Vec<_>, Vec<_>) = seen.into_iter().partition(|(_, (count, _))| count * 3 >= total * 2);
    let (odd, (_, index)) = odd.into_iter().min_by_key(|(_, (_, first))| *first)?;
    Some(Minority { index, odd, usual: usual.into_iter().next()?.0 })
}
