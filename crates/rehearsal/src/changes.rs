//! How the items and the requests of a draft differ from those of the baseline.

use std::collections::{HashMap, HashSet, VecDeque};
use std::hash::Hash;

use exec_format::dotted;
use json_view::{Raw, Redactor, diff};
use n8n_model::{Item, NodeRun, NodeRuns, Status};
use serde_json::Value;

use crate::cast::{FILES, Part};
use crate::reliability::filled_counts;
use crate::replay::End;
use crate::requests::{How, Request};
use crate::{Edits, Object, Plan, Replay};

/// How many nodes back an item is followed to one that both passes have.
const MOST_STEPS: usize = 200;

/// Two passes on one recording.
#[derive(Clone, Copy)]
pub(crate) struct Passes<'p> {
    pub(crate) plan: &'p Plan,
    pub(crate) draft: &'p Replay,
    pub(crate) baseline: Option<(&'p Replay, &'p Edits)>,
    pub(crate) affected: &'p HashSet<String>,
}

/// How two lists of items or requests differ.
#[derive(Debug, Clone, Default)]
pub(crate) struct Difference {
    pub(crate) count: usize,
    pub(crate) before: usize,
    pub(crate) changed: usize,
    pub(crate) added: usize,
    pub(crate) removed: usize,
    /// The first that differs.
    pub(crate) example: Option<Example>,
}

#[derive(Debug, Clone)]
pub(crate) struct Example {
    /// Its place in the list of the draft, unless it was removed.
    pub(crate) index: Option<usize>,
    /// As JSON.
    pub(crate) before: Option<String>,
    pub(crate) after: Option<String>,
}

impl Difference {
    pub(crate) fn is_some(&self) -> bool {
        self.changed + self.added + self.removed > 0
    }
}

/// An item or a request, with the item that both passes made it from.
struct Entry {
    json: String,
    ancestor: Option<Ancestor>,
}

/// A node's name, and the run, output and index of an item.
type Ancestor = (String, [usize; 3]);

impl Passes<'_> {
    fn old_node(&self, name: &str) -> Option<NodeRuns<'_>> {
        let (baseline, edits) = self.baseline?;
        baseline.reader().node(edits.old_name(name)?)
    }

    /// Whether what the draft lacks is missing, and not just unreached.
    fn is_whole(&self) -> bool {
        self.draft.end == End::Finished
    }

    /// How the output of the node `name` differs. `None` where either pass has none to compare.
    pub(crate) fn of_items(&self, name: &str) -> Option<Difference> {
        let (old, new) = (self.old_node(name), self.draft.reader().node(name)?);
        let has_output = |node: NodeRuns| node.runs().any(|run| run.stored.status == Status::Success);
        let is_comparable = has_output(new) && old.is_none_or(has_output);
        if !self.affected.contains(name) || !is_comparable {
            return None;
        }
        let [before, now] = [(old, true), (Some(new), false)].map(|(node, is_old)| {
            let mut entries = Vec::new();
            for run in node.into_iter().flat_map(NodeRuns::runs) {
                for (output, spans) in run.stored.outputs.iter().enumerate().take(filled_counts(run).len()) {
                    for span in spans {
                        let (json, item) =
                            (run.node.reader.stored.raw(*span).get("json").json(), Item(run.node.reader.view(*span)));
                        let json =
                            if output == 0 { json.to_owned() } else { format!(r#"{{"output {output}":{json}}}"#) };
                        entries.push(Entry { json, ancestor: self.ancestor(run, item, is_old) });
                    }
                }
            }
            entries
        });
        let mut difference = compared(&before, &now, self.is_whole()).0;
        // The baseline may have failed before it got to the rest.
        if self.baseline.is_some_and(|(baseline, _)| baseline.end != End::Finished)
            && old.is_some_and(|old| old.run_count() < new.run_count())
        {
            difference.added = 0;
        }
        Some(difference)
    }

    /// How the requests of the node `name` differ, and for each the place of the old one that it corresponds to.
    pub(crate) fn of_requests(&self, name: &str) -> (Difference, Vec<Option<usize>>) {
        let new = self.draft.requests.get(name).map_or(&[][..], Vec::as_slice);
        let old = self
            .baseline
            .and_then(|(baseline, edits)| baseline.requests.get(edits.old_name(name)?))
            .map_or(&[][..], Vec::as_slice);
        if self.baseline.is_some() && !self.affected.contains(name) {
            let difference = Difference { count: new.len(), before: old.len(), ..Difference::default() };
            return (difference, (0..new.len()).map(|at| (at < old.len()).then_some(at)).collect());
        }
        let has_other_files = self.has_other_files(name);
        let entries = |requests: &[Request], node: Option<NodeRuns>, is_old: bool| -> Vec<Entry> {
            let entry = |request: &Request| {
                let mut json = request.comparable();
                if let Some(files) = json.get_mut(FILES).filter(|_| has_other_files && !is_old) {
                    *files = format!("{}, made of other data", files.as_str().unwrap_or_default()).into();
                }
                let ancestor = node
                    .and_then(|node| self.ancestor_of_input(node.run(request.run_index)?, request.item_index, is_old));
                Entry { json: json.to_string(), ancestor }
            };
            requests.iter().map(entry).collect()
        };
        let is_whole = self.is_whole() && new.iter().all(|request| request.how != How::Live);
        let is_last = matches!(&self.draft.end, End::Stopped(node) | End::Failed { node, .. } if node == name);
        let has_one_run =
            |requests: &[Request]| requests.iter().all(|request| request.run_index == 0 && request.how != How::Live);
        let (before, now) =
            (entries(old, self.old_node(name), true), entries(new, self.draft.reader().node(name), false));
        compared(&before, &now, is_whole || (is_last && has_one_run(old) && has_one_run(new)))
    }

    /// Whether a pure node before `name` makes its files in another way, or of other items. Their names and sizes may not show it.
    fn has_other_files(&self, name: &str) -> bool {
        let graph = self.plan.version.graph();
        let files = |items: Option<n8n_model::Branch>| {
            items.and_then(|items| items.get(0)).map(|item| item.0.get("binary").fingerprint())
        };
        let makes_files = |node: &NodeRuns| {
            let is_pure = matches!(self.plan.roles.get(node.name).map(|role| &role.part), Some(Part::Runs(_)));
            let is_new = |run: NodeRun| files(Some(run.output(0))) != files(run.main_input().map(|(_, items)| items));
            is_pure
                && node.run(0).is_some_and(|run| {
                    run.output(0).get(0).is_some_and(|item| item.0.field("binary").is_some()) && is_new(run)
                })
        };
        let makers =
            self.draft.reader().executed().filter(|node| self.affected.contains(node.name)).filter(makes_files);
        makers.filter(|maker| graph.downstream([maker.name], None).contains(name)).any(|maker| {
            let is_edited = self.baseline.is_some_and(|(_, edits)| edits.is_edited(maker.name));
            is_edited
                || graph.links_to(maker.name).any(|link| self.of_items(&link.from).is_some_and(|items| items.is_some()))
        })
    }

    fn ancestor_of_input(&self, run: NodeRun, index: usize, is_old: bool) -> Option<Ancestor> {
        self.ancestor_at(run, run.source(run.main_input()?.0)?.clone(), index, is_old)
    }

    fn ancestor(&self, run: NodeRun, item: Item, is_old: bool) -> Option<Ancestor> {
        let origin = run.origins(item).into_iter().next()?;
        self.ancestor_at(run, origin.source, origin.index, is_old)
    }

    /// The item that the one at `index` of `source` comes from, in the nearest node that the edits do not reach.
    fn ancestor_at(
        &self,
        from: NodeRun,
        mut source: n8n_model::Source,
        mut index: usize,
        is_old: bool,
    ) -> Option<Ancestor> {
        let reader = from.node.reader;
        for _ in 0..MOST_STEPS {
            // A renamed node counts as edited, so one that is not reached has the same name in both passes.
            let is_shared = !self.affected.contains(source.node.as_str())
                && (!is_old || self.plan.roles.contains_key(source.node.as_str()));
            if is_shared {
                return Some((source.node.to_string(), [source.run, source.output, index]));
            }
            let run = reader.run_at(&source)?;
            let origin = run.origins(run.output(source.output).get(index)?).into_iter().next()?;
            (source, index) = (origin.source, origin.index);
        }
        None
    }
}

/// Pairs each of `now` with one of `before`: an equal one, best with the same ancestor, or else any with that ancestor.
fn compared(before: &[Entry], now: &[Entry], counts_removed: bool) -> (Difference, Vec<Option<usize>>) {
    let mut pairs = Pairing { before, now, partners: vec![None; now.len()], is_taken: vec![false; before.len()] };
    pairs.by(|entry| (&entry.ancestor, &entry.json));
    pairs.by(|entry| &entry.json);
    pairs.by(|entry| &entry.ancestor);
    let Pairing { partners, is_taken, .. } = pairs;
    let mut difference = Difference { count: now.len(), before: before.len(), ..Difference::default() };
    let mut first_added = None;
    for (index, (entry, partner)) in now.iter().zip(&partners).enumerate() {
        let example = |old: Option<&Entry>| Example {
            index: Some(index),
            before: old.map(|old| old.json.clone()),
            after: Some(entry.json.clone()),
        };
        match partner.and_then(|at| before.get(at)) {
            Some(old) if old.json == entry.json || is_alike(&old.json, &entry.json) => {}
            Some(old) => {
                difference.changed += 1;
                difference.example.get_or_insert_with(|| example(Some(old)));
            }
            None => {
                difference.added += 1;
                first_added.get_or_insert_with(|| example(None));
            }
        }
    }
    let removed: Vec<&Entry> =
        before.iter().zip(is_taken).filter(|(_, is_taken)| !is_taken && counts_removed).map(|(old, _)| old).collect();
    let first_removed = removed.first().map(|old| Example { index: None, before: Some(old.json.clone()), after: None });
    let example = difference.example.take().or(first_added).or(first_removed);
    (Difference { removed: removed.len(), example, ..difference }, partners)
}

struct Pairing<'p> {
    before: &'p [Entry],
    now: &'p [Entry],
    partners: Vec<Option<usize>>,
    is_taken: Vec<bool>,
}

impl<'p> Pairing<'p> {
    /// Pairs, in order, those that are still alone and have the same key.
    fn by<K: Hash + Eq>(&mut self, key: impl Fn(&'p Entry) -> K) {
        let mut free: HashMap<K, VecDeque<usize>> = HashMap::new();
        for (at, (entry, _)) in
            self.before.iter().zip(&self.is_taken).enumerate().filter(|(_, (_, is_taken))| !**is_taken)
        {
            free.entry(key(entry)).or_default().push_back(at);
        }
        for (entry, partner) in self.now.iter().zip(&mut self.partners).filter(|(_, partner)| partner.is_none()) {
            *partner = free.get_mut(&key(entry)).and_then(VecDeque::pop_front);
            partner.and_then(|at| self.is_taken.get_mut(at)).into_iter().for_each(|is_taken| *is_taken = true);
        }
    }
}

/// Whether two JSON texts differ only in the order of their keys.
fn is_alike(one: &str, other: &str) -> bool {
    let open = Redactor::off();
    one.len() == other.len()
        && diff(open.view(Raw::at(one, 0..one.len())), open.view(Raw::at(other, 0..other.len()))).is_empty()
}

impl Example {
    /// The fields that differ, each with `from` and `to`, and with secrets hidden.
    pub(crate) fn fields(&self, redactor: &Redactor) -> Object {
        const MOST_FIELDS: usize = 12;
        let Some((before, after)) = self.before.as_ref().zip(self.after.as_ref()) else { return Object::new() };
        let [before, after] = [before, after].map(|json| redactor.view(Raw::at(json, 0..json.len())));
        let shown = |change: json_view::Change| {
            let excerpt = change.excerpt().show(json_view::Limits::new(200, 3, 8, 3));
            (dotted(&change.path), serde_json::from_str::<Value>(excerpt.json()).unwrap_or_default())
        };
        diff(before, after).into_iter().take(MOST_FIELDS).map(shown).collect()
    }
}
