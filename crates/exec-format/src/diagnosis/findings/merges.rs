//! Merges that matched nothing, joined the wrong items, or waited for items that never came.

use std::collections::{HashMap, HashSet};

use json_view::View;
use n8n_model::node_types::Join;
use n8n_model::{MAIN, NodeRun, NodeRuns, reach};

use super::conditions::trifling_difference;
use super::{Finding, FindingKind, Severity};
use crate::diagnosis::Inquiry;
use crate::diagnosis::origin::making;
use crate::diagnosis::values::{Sort, Use, Value, sample, words};
use crate::lineage::Input;
use crate::words::{brief, plural};

/// How many keys of each input are compared.
const MOST_KEYS: usize = 2000;

pub(super) fn mismatch<'a>(inquiry: &Inquiry<'a>, node: NodeRuns<'a>) -> Option<Finding> {
    let run = node.run(0)?;
    match node.config()?.join()? {
        Join::ByPosition => out_of_step(run).or_else(|| against_their_keys(run)),
        Join::Matches | Join::Enriches | Join::Excludes => {
            let uses = inquiry.uses(node);
            let sides = [0, 1].map(|side| uses.fields().filter(move |used| used.side == side && used.quote.is_none()));
            let [first, second] = sides;
            first.zip(second).find_map(|(one, other)| keys_never_equal(run, [one, other]))
        }
        Join::Append | Join::Other => None,
    }
}

/// No key of one input is a key of the other, though some would be but for their type, letter case or a space.
fn keys_never_equal(run: NodeRun, keys: [&Use; 2]) -> Option<Finding> {
    let [first, second] = keys.map(|used| {
        let values = Input::of_run(run, used.side).take(MOST_KEYS).map(|input| Value::at(input.place, &used.read.path));
        values
            .filter_map(|value| value.view.filter(|view| view.size() < 200 && !Sort::of(Some(*view)).is_void()))
            .collect::<Vec<View>>()
    });
    let exact: HashSet<u64> = second.iter().map(|view| view.fingerprint()).collect();
    if first.iter().any(|view| exact.contains(&view.fingerprint())) {
        return None;
    }
    let loosely = |view: &View| view.flat_text().trim().to_lowercase();
    let others: HashMap<String, &View> = second.iter().map(|view| (loosely(view), view)).collect();
    let [own, theirs] = keys.map(|used| used.read.path.join("."));
    let Some((one, other)) = first.iter().find_map(|one| Some((*one, **others.get(&loosely(one))?))) else {
        let shared = shared_key(run).filter(|shared| {
            !first.is_empty() && !second.is_empty() && (shared.names[0] == own || shared.names[1] == theirs)
        })?;
        let [one, other] = shared.names;
        let detail =
            format!("matched no items: it compares {own} with {theirs}, while {one} and {other} have the same values");
        return Some(Finding::problem(FindingKind::NeverMatches, run.node, detail));
    };
    let is_fuzzy = run.node.parameters().at("/options/fuzzyCompare").is_true();
    let how = match trifling_difference(&one.flat_text(), &other.flat_text()) {
        Some(how) => format!("they differ only by {how}"),
        None if is_fuzzy || one.kind() == other.kind() => return None,
        None => format!("one is a {:?} and the other a {:?}", one.kind(), other.kind()).to_lowercase(),
    };
    let detail =
        format!("matched no items: it compares {own} {} with {theirs} {}, and {how}", brief(one), brief(other));
    Some(Finding::problem(FindingKind::NeverMatches, run.node, detail))
}

/// Joining by position puts an item beside another's data, if both inputs began as one list and one has changed since.
fn out_of_step(run: NodeRun) -> Option<Finding> {
    let pairs = Input::of_run(run, 0).zip(Input::of_run(run, 1)).take(50);
    let mut strangers = pairs.filter_map(|(one, other)| {
        let own: Vec<_> = one.place.ancestors().collect();
        let (own, theirs) = other
            .place
            .ancestors()
            .find_map(|theirs| Some((*own.iter().find(|own| own.run.is_same(theirs.run))?, theirs)))?;
        (own.branch == theirs.branch && own.index != theirs.index).then_some((own, theirs))
    });
    let (own, theirs) = strangers.next()?;
    let detail = format!(
        "joins by position, and so put item {} of {} together with what came of its item {}",
        own.index,
        own.node().name,
        theirs.index
    );
    Some(Finding::problem(FindingKind::WrongItem, run.node, detail))
}

/// Joining by position is wrong for two lists that refer to each other by a key, and are not in one order.
fn against_their_keys(run: NodeRun) -> Option<Finding> {
    let SharedKey { names: [one, other], values: [first, second] } = shared_key(run)?;
    let (own, theirs) = first.into_iter().zip(second).find(|(own, theirs)| !own.is_same(*theirs))?;
    let detail = format!(
        "joins by position, and so put {one} {} together with {other} {}, though its inputs have the same values in those",
        brief(own),
        brief(theirs)
    );
    Some(Finding::problem(FindingKind::WrongItem, run.node, detail))
}

/// A field of each input, by which the items of one refer to those of the other.
struct SharedKey<'a> {
    names: [String; 2],
    values: [Vec<View<'a>>; 2],
}

/// Two fields that are named like one key, such as `customerId` and `id`, and that have mostly the same values.
fn shared_key(run: NodeRun<'_>) -> Option<SharedKey<'_>> {
    const FEWEST_VALUES: usize = 3;
    let is_key = |name: &String| {
        words(name).last().is_some_and(|word| matches!(&**word, "id" | "email" | "sku" | "no" | "code"))
    };
    let [first, second] = [0, 1].map(|side| {
        let items: Vec<View> =
            sample(Input::of_run(run, side), |input| input.place).map(|input| input.place.item.json()).collect();
        let names = items.first().into_iter().flat_map(|item| item.keys().take(50)).map(String::from).filter(is_key);
        let column = |name: String| {
            let values: Vec<View> = items.iter().map(|item| item.get(&name)).collect();
            let distinct: HashSet<u64> =
                values.iter().filter(|value| !value.is_null()).map(|value| value.fingerprint()).collect();
            (name, values, distinct)
        };
        names.take(8).map(column).collect::<Vec<_>>()
    });
    let mut pairs = first.iter().flat_map(|one| second.iter().map(move |other| (one, other)));
    let (one, other) = pairs.find(|((one, _, own), (other, _, theirs))| {
        let shared = own.intersection(theirs).count();
        // Any two lists count their own `id` from 1.
        let are_related = words(one).last() == words(other).last() && (words(one) != ["id"] || words(other) != ["id"]);
        are_related && shared >= FEWEST_VALUES && shared * 4 >= own.len().min(theirs.len()) * 3
    })?;
    Some(SharedKey { names: [one.0.clone(), other.0.clone()], values: [one.1.clone(), other.1.clone()] })
}

/// A Merge that gave nothing because an earlier node left one of its inputs empty.
pub(super) fn starved(node: NodeRuns) -> Option<Finding> {
    let join = node.config()?.join().filter(|_| node.output_total() == 0)?;
    let (reader, waiting) = (node.reader, Some(node.input_count()).filter(|waiting| *waiting > 0)?);
    let is_empty = |input: usize| node.runs().all(|run| run.inputs().get(input).is_none_or(|items| items.is_empty()));
    let link = reader.graph().links_to(node.name).find(|link| link.kind == MAIN && is_empty(link.input))?;
    let has_run = |name: &str| reader.node(name).is_some_and(|node| node.run_count() > 0);
    let before = |name| {
        reader
            .graph()
            .links_to(name)
            .filter(move |link| link.kind == MAIN && !has_run(name))
            .map(|link| link.from.as_str())
    };
    let starver = reader.node(reach([link.from.as_str()], before).into_iter().find(|name| has_run(name))?)?;
    let detail = format!(
        "gave {} nothing for one of its inputs, so the {} on the other ended there",
        node.name,
        plural(waiting, "item")
    );
    // Where only matches are wanted, a side that rightly has nothing gives none.
    let is_plausible = join == Join::Matches
        || join == Join::Excludes
        || making(starver) == n8n_model::node_types::Making::Passes && join != Join::ByPosition;
    let finding = Finding::new(Severity::problem_if(!is_plausible), FindingKind::NoItems, starver, detail);
    Some(Finding { count: Some(waiting), is_consequence: true, ..finding })
}
