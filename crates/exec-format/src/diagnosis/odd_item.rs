//! Infers the item that a run failed on, where n8n does not name it.

use std::collections::HashMap;
use std::hash::Hash;

use json_view::{Kind, View, pattern};
use n8n_model::expression::{access_chains, expressions, item_reads};

use super::error::{Fault, code_of};
use crate::reader::{Branch, NodeRuns};
use crate::shape::{Shape, add_shape, missing_in};

/// Comparing whole shapes is the last resort and the slowest, so it looks at no more items than this.
const MOST_SHAPES: usize = 20_000;
const MOST_FIELDS: usize = 16;

/// The index of the odd item out, and what is odd about it.
pub(super) fn odd_item(node: NodeRuns, items: Branch, fault: &Fault) -> Option<(usize, String)> {
    let message = [&fault.message, &fault.description].into_iter().flatten().cloned().collect::<Vec<_>>().join(" ");
    let unreadable =
        pattern!(r"\(reading '([^']+)'\)").captures(&message).and_then(|groups| groups.get(1)).map(|key| key.as_str());
    let on_line = fault.line.as_ref().map(|(_, line)| fields_in(line, unreadable)).unwrap_or_default();
    let elsewhere = || match code_of(node) {
        Some(code) => fields_in(&code, None),
        None => expressions(node.parameters())
            .iter()
            .flat_map(|found| found.reads(node.parameters()))
            .filter(|read| read.node.is_none())
            .map(|read| read.path)
            .collect(),
    };
    named_in(&message, items)
        .or_else(|| lacking(&on_line, items))
        .or_else(|| lacking_everywhere(&fault.line.as_ref()?.1, unreadable?, items))
        .or_else(|| odd_value(&on_line, items))
        .or_else(|| Some(elsewhere()).and_then(|fields| lacking(&fields, items).or_else(|| odd_value(&fields, items))))
        .or_else(|| odd_shape(items))
}

/// The paths that `code` may read from an item. Variables are not followed, so `order.lines` gives both `lines` and
/// `order.lines`; only a path that some item has will count. With `unreadable`, they are the paths that lead up to it.
fn fields_in(code: &str, unreadable: Option<&str>) -> Vec<Vec<String>> {
    let mut fields = Vec::new();
    let direct = item_reads(code, false).into_iter().filter(|read| read.node.is_none()).map(|read| read.path);
    let by_variable = access_chains(code).into_iter().flat_map(|chain| {
        let after_json = chain.iter().position(|key| key.ends_with("json")).map_or(1, |at| at + 1);
        [chain.get(after_json..).unwrap_or_default().to_vec(), chain]
    });
    for mut path in direct.chain(by_variable) {
        path.truncate(path.iter().position(|key| Some(key.as_str()) == unreadable).unwrap_or(path.len()));
        if !path.is_empty() && !fields.contains(&path) {
            fields.push(path);
        }
    }
    // Of the fields on a line, the one that the error is about comes first.
    fields.sort_by_key(|path| {
        !path.last().zip(unreadable).is_some_and(|(last, key)| code.contains(&format!("{last}.{key}")))
    });
    fields
}

/// The only item that holds an id which the error quotes.
fn named_in(message: &str, items: Branch) -> Option<(usize, String)> {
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
        let (index, _) = holders.next().filter(|_| holders.next().is_none())?;
        Some((index, format!("only it holds \"{}\", which the error names", value.as_str())))
    })
}

/// The first item without a field that others have.
fn lacking(fields: &[Vec<String>], items: Branch) -> Option<(usize, String)> {
    let has = |json: View, path: &[String]| json.descend(path).is_some_and(|value| !value.is_null());
    known(fields, items).find_map(|path| {
        let mut without = items.items().enumerate().filter(|(_, item)| !has(item.json(), path));
        let (index, item) = without.next()?;
        let gap =
            (1..=path.len()).filter_map(|length| path.get(..length)).find(|start| !has(item.json(), start))?.join(".");
        Some((
            index,
            match without.count() {
                0 => format!("only it lacks {gap}, which the node reads"),
                others => format!("it is the first of {} that lack {gap}, which the node reads", others + 1),
            },
        ))
    })
}

fn lacking_everywhere(line: &str, unreadable: &str, items: Branch) -> Option<(usize, String)> {
    let reads = item_reads(line, false).into_iter().filter(|read| read.node.is_none()).map(|read| read.path);
    let via_json = access_chains(line)
        .into_iter()
        .filter_map(|chain| Some(chain.get(chain.iter().position(|key| key == "json")? + 1..)?.to_vec()));
    let about_it = |path: &Vec<String>| {
        path.iter().any(|key| key == unreadable)
            || path.last().is_some_and(|last| line.contains(&format!("{last}.{unreadable}")))
    };
    let missing = reads.chain(via_json).filter(about_it).find_map(|path| missing_in(items.items(), &path))?;
    Some((0, format!("no input item has {}, which the line reads", missing.field)))
}

/// The fields that at least one of the first items has.
fn known<'f>(fields: &'f [Vec<String>], items: Branch) -> impl Iterator<Item = &'f [String]> {
    let exists = move |path: &&[String]| {
        items.items().take(200).any(|item| item.json().descend(*path).is_some_and(|value| !value.is_null()))
    };
    fields.iter().take(200).map(Vec::as_slice).filter(exists).take(MOST_FIELDS)
}

/// The first item in which a field holds another sort of value than in most.
fn odd_value(fields: &[Vec<String>], items: Branch) -> Option<(usize, String)> {
    known(fields, items).find_map(|path| {
        let (index, odd, usual) =
            minority(items.items().map(|item| item.json().descend(path).map_or("missing", sort_of)))?;
        Some((index, format!("its {} is {odd}, where most have {usual}", path.join("."))))
    })
}

fn sort_of(value: View) -> &'static str {
    match (value.kind(), value.size()) {
        (Kind::String | Kind::Array | Kind::Object, 2) => "empty",
        (Kind::String, _) => match value.text().unwrap_or_default().trim() {
            text if text.parse::<f64>().is_ok() => "a number as text",
            text if pattern!("^[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4}").is_match(text) => "a date",
            text if text.starts_with("http") && text.contains("://") => "a URL",
            text if text.starts_with(['{', '[']) && json_view::Raw::parse(text).is_ok() => "JSON text",
            text if text.contains('@') && !text.contains(' ') => "an e-mail address",
            _ => "other text",
        },
        (Kind::Number, _) => "a number",
        (Kind::Boolean, _) => "a boolean",
        (Kind::Array, _) => "a list",
        (Kind::Object, _) => "an object",
        (Kind::Null, _) => "null",
    }
}

/// The first item whose fields or their types are not those of most.
fn odd_shape(items: Branch) -> Option<(usize, String)> {
    let shape_of = |item: crate::item::Item| {
        let mut shape = Shape::new();
        add_shape(&mut shape, "", item.json(), 2);
        shape.retain(|path, _| !path.ends_with("[]"));
        shape
    };
    let (index, odd, usual) = minority(items.items().take(MOST_SHAPES).map(shape_of))?;
    let lacks = usual.keys().find(|path| !odd.contains_key(*path)).map(|path| format!("it lacks {path}"));
    let differs = || {
        odd.iter().find(|(path, kinds)| usual.get(*path) != Some(kinds)).map(|(path, _)| format!("its {path} differs"))
    };
    Some((index, format!("it is shaped unlike the rest: {}", lacks.or_else(differs)?)))
}

/// The first value that is not the one which at least two in three share, with its index and that one.
fn minority<T: Eq + Hash>(values: impl Iterator<Item = T>) -> Option<(usize, T, T)> {
    let mut seen: HashMap<T, (usize, usize)> = HashMap::new();
    values.enumerate().for_each(|(index, value)| seen.entry(value).or_insert((0, index)).0 += 1);
    let total: usize = seen.values().map(|(count, _)| count).sum();
    let (usual, odd): (Vec<_>, Vec<_>) = seen.into_iter().partition(|(_, (count, _))| count * 3 >= total * 2);
    let (odd, (_, index)) = odd.into_iter().min_by_key(|(_, (_, first))| *first)?;
    Some((index, odd, usual.into_iter().next()?.0))
}
