//! Work that was done more than once: the same request again, and a second run for a second branch.

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;
use json_view::{Kind, View, pattern};
use n8n_model::expression::{FieldRead, Pick};
use n8n_model::node_types::{Effect, Making};
use n8n_model::{NodeRun, NodeRuns};

use super::sent::{all_uses, sends};
use super::{Finding, FindingKind, Severity};
use crate::diagnosis::Inquiry;
use crate::diagnosis::origin::{Evidence, follow_twins, is_in_cycle, making, variety};
use crate::diagnosis::values::{Use, Value, sample, words};
use crate::lineage::{Input, Place};
use crate::words::{brief, listed, plural};

/// How many records of an answer are compared, and up to which size of it.
const MOST_RECORDS: usize = 1000;
const LARGEST_ANSWER: usize = 1 << 20;

fn acts(node: NodeRuns) -> bool {
    sends(node) && node.config().is_some_and(|config| config.effect() == Effect::Acts)
}

/// Two branches enter `node`, and a later node that works on all items at once ran for each and had that sent. Where
/// each item is handled by itself, it makes no difference by which run it came.
pub(super) fn ran_twice<'a>(inquiry: &Inquiry<'a>, node: NodeRuns<'a>) -> Option<Finding> {
    let links = node.reader.graph().links_to(node.name);
    if node.run_count() < 2 || links.filter(|link| link.input == 0).count() < 2 || is_in_cycle(node) {
        return None;
    }
    let sources: IndexSet<&str> = node.runs().filter_map(|run| Some(run.source(0)?.node.as_str())).collect();
    let later = |node| ran_again_from(node).into_iter();
    let summing = later(node).find(|later| works_on_all_at_once(*later)).filter(|_| sources.len() > 1)?;
    if inquiry.uses(summing).fields().any(|used| labels_each_run(summing, used)) {
        return None;
    }
    let sender = later(summing).find(|later| acts(*later))?;
    let detail = format!(
        "ran {} times, as {} enter it with no Merge; so {} got only a part of the items each time, and {} ran {} times",
        node.run_count(),
        listed(sources.iter().take(5)),
        summing.name,
        sender.name,
        sender.run_count()
    );
    Some(Finding::problem(FindingKind::RanTwice, node, detail))
}

/// Whether `node` reads a field from a run's first item that each branch has set to a word of its own, and so is meant
/// to run for each.
fn labels_each_run(node: NodeRuns, used: &Use) -> bool {
    let label_of = |run: NodeRun| {
        let before = Input::at(run, 0, 0)?.place.node();
        let is_set = used.read.path.first().is_some_and(|key| before.settings().assigned_fields().contains(key));
        Value::at(Input::at(run, 0, 0)?.place, &used.read.path).view.filter(|_| is_set).map(View::fingerprint)
    };
    let labels = || node.runs().filter_map(label_of).collect::<HashSet<u64>>();
    used.read.node.is_none() && matches!(used.read.pick, Pick::First | Pick::Own) && labels().len() == node.run_count()
}

/// `node` and those after it, where they ran more than once.
fn ran_again_from(node: NodeRuns<'_>) -> Vec<NodeRuns<'_>> {
    let later = node.reader.graph().downstream([node.name], None).into_iter().filter_map(|name| node.reader.node(name));
    later.filter(|later| later.run_count() > 1 && !later.is_disabled()).collect()
}

fn works_on_all_at_once(node: NodeRuns) -> bool {
    let makes_one_of_many = |run: NodeRun| run.input_count() > 1 && run.output(0).len() == 1;
    node.executes_once()
        || node.config().is_some_and(|config| config.gathers())
        || (making(node) == Making::Computes && node.runs().any(makes_one_of_many))
}

pub(super) fn repeated_request<'a>(inquiry: &Inquiry<'a>, node: NodeRuns<'a>) -> Option<Finding> {
    let config = node.config().filter(|_| acts(node))?;
    let is_once_for_all =
        config.only_answers_caller() || (config.making() == Making::Calls && !config.calls_per_item());
    let inputs: Vec<Input> = sample(Input::handled_by(node, 0), |input| input.place).collect();
    let first = *inputs.first().filter(|_| inputs.len() > 1 && !is_once_for_all)?;
    let sends_files = first.place.item.0.field("binary").is_some_and(|files| files.child_count() > 0);
    if sends_files || inquiry.uses(node).has_other_inputs {
        return None;
    }
    let uses = all_uses(inquiry, node, first);
    let (twins, repeats) = first_twins(&uses, &inputs)?;
    let said = format!(
        "{} sent {} more than once",
        node.name,
        if repeats + 1 == inputs.len() { "one and the same request" } else { "the same request" }
    );
    if let Some(join) = join_above(twins.map(|input| input.run)) {
        return Some(Finding { detail: format!("{}, so {said}", join.detail), count: Some(repeats), ..join });
    }
    let telling = uses.iter().filter(|used| used.is_per_item()).filter_map(|used| {
        let [one, other] = twins.map(|input| Value::read(input, &used.read).into_iter().next());
        Some([one?, other?])
    });
    let Some(values) = telling.max_by_key(|[one, _]| (one.view.is_some(), variety(one))) else {
        // A loop may well say the same in each pass.
        let count = Some(twins[0].run.input_count()).filter(|_| twins[0].run.is_same(twins[1].run))?;
        let detail = format!(
            "sent the same request for each of {}, as it reads nothing from them and Execute Once is off",
            plural(count, "item")
        );
        return Some(Finding { count: Some(repeats), ..Finding::problem(FindingKind::RepeatedRequest, node, detail) });
    };
    // Requests that are alike because a field is missing are reported as that.
    let mut culprit = follow_twins(inquiry, Some(values).filter(|[one, _]| one.view.is_some())?)?;
    // Two records may rightly lead to the same request.
    let is_problem =
        culprit.evidence == Evidence::Mistake || (repeats + 1 == inputs.len() && repeats > 1 && !is_in_cycle(node));
    culprit.detail += &format!(", so {said}");
    let finding = Finding::of_culprit(Severity::Problem, FindingKind::RepeatedRequest, culprit);
    is_problem.then_some(Finding { count: Some(repeats), ..finding })
}

/// The first two inputs of which all `uses` read the same, and how many inputs repeat an earlier one.
fn first_twins<'a>(uses: &[Use], inputs: &[Input<'a>]) -> Option<([Input<'a>; 2], usize)> {
    // What is read from all items of a node is the same for each item at hand, and the first stands for it.
    let fixed = |used: &Use| FieldRead {
        pick: if used.read.pick == Pick::Any { Pick::First } else { used.read.pick },
        ..used.read.clone()
    };
    let reads: Vec<FieldRead> = uses.iter().map(fixed).collect();
    let read = |input: Input<'a>| reads.iter().map(|read| Value::read(input, read)).collect::<Vec<_>>();
    let (mut seen, mut first, mut repeats) = (HashMap::new(), None, 0);
    for input in inputs {
        let values = read(*input);
        // What could not be worked out may have been anything.
        if values.iter().any(Vec::is_empty) {
            return None;
        }
        let prints: Vec<Option<u64>> = values.iter().flatten().map(|value| value.view.map(View::fingerprint)).collect();
        if let Some(earlier) = seen.insert(prints, *input) {
            first.get_or_insert([earlier, *input]);
            repeats += 1;
        }
    }
    Some((first?, repeats))
}

/// The node, at or before these two runs of one node, that two branches enter.
fn join_above([mut one, mut other]: [NodeRun; 2]) -> Option<Finding> {
    for _ in 0..one.node.reader.graph().nodes().len() {
        if one.is_same(other) || is_in_cycle(one.node) {
            break;
        }
        let sources = [one.source(0)?, other.source(0)?];
        if sources[0].node != sources[1].node {
            let names = listed(sources.map(|source| source.node.as_str()));
            let detail = format!("ran {} times, as {names} both enter it with no Merge", one.node.run_count());
            return Some(Finding::problem(FindingKind::RanTwice, one.node, detail));
        }
        [one, other] = [one.node.reader.run_at(sources[0])?, one.node.reader.run_at(sources[1])?];
    }
    None
}

/// A service or a database gave one record twice, id and all, and nothing after it takes duplicates out.
pub(super) fn record_twice(node: NodeRuns) -> Option<Finding> {
    let first = Place::all_on(node, 0).next().filter(|_| {
        making(node) == Making::Fetches && node.config().is_some_and(|config| config.effect() == Effect::Reads)
    })?;
    // The answers to different requests may be alike.
    let answers = sample(Place::all_on(node, 0), |place| *place)
        .take_while(|place| place.run.is_same(first.run) && place.item.pairs() == first.item.pairs());
    let records = answers.filter(|place| place.item.0.size() < LARGEST_ANSWER).flat_map(|place| {
        let json = place.item.json();
        let lists = json
            .entries()
            .filter(move |(_, value)| value.size() * 2 > json.size())
            .flat_map(|(_, value)| value.elements());
        std::iter::once(json).chain(lists).take(MOST_RECORDS)
    });
    let mut seen = HashSet::new();
    let mut twice =
        records.take(MOST_RECORDS).filter(|record| record.kind() == Kind::Object && !seen.insert(record.fingerprint()));
    let is_id =
        |key: &str| words(key).last().is_some_and(|word| matches!(word.as_str(), "id" | "uid" | "uuid" | "number"));
    let (key, id) =
        twice.find_map(|record| record.entries().find(|(key, _)| is_id(key)).filter(|_| record.child_count() > 2))?;
    let later: Vec<NodeRuns> = node
        .reader
        .graph()
        .downstream(node.targets(0), None)
        .into_iter()
        .filter_map(|name| node.reader.node(name))
        .collect();
    let removes = |later: &NodeRuns| {
        later.config().is_some_and(|config| config.removes_duplicates())
            || later.parameters().may_match(pattern!(r"(?i)new Set|seen|uniq|dedup|distinct|duplicate"))
    };
    if later.iter().any(removes) || !later.iter().any(|later| later.run_count() > 0 && acts(*later)) {
        return None;
    }
    let detail = format!("returned the record with {key} {} twice, and no later node takes duplicates out", brief(id));
    Some(Finding { is_consequence: true, ..Finding::problem(FindingKind::RepeatedRequest, node, detail) })
}
