//! How a draft differs from the version that an execution ran, and which nodes that can reach.

use std::collections::{BTreeSet, HashMap, HashSet};

use exec_format::retry::is_within;
use n8n_model::{MAIN, Node};
use serde_json::Value;

use crate::cast::{Part, set_up};
use crate::version::NODE_KEYS;
use crate::{Given, Plan, Recording, Version};

/// The difference between two normalised versions.
#[derive(Debug, Default)]
pub struct Edits {
    /// For each node of the draft that the old version has, its name there.
    old_names: HashMap<String, String>,
    /// The nodes of the draft that are new, set up otherwise, or fed otherwise.
    edited: HashSet<String>,
    /// Those of them whose answers will have another form.
    pub(crate) reshaped: HashSet<String>,
    has_removed_node: bool,
    /// The triggers whose parameters differ. Their recorded items are used all the same.
    pub(crate) triggers: Vec<String>,
}

impl Edits {
    /// What turns `old` into `draft`.
    pub fn between(old: &Version, draft: &Version) -> Self {
        let by_id: HashMap<&String, &Node> =
            old.graph().nodes().iter().filter_map(|node| Some((node.id.as_ref()?, node))).collect();
        let counterpart =
            |node: &Node| node.id.as_ref().and_then(|id| by_id.get(id).copied()).or(old.graph().node(&node.name));
        let mut edits = Self::default();
        let working = || draft.graph().nodes().iter().filter(|node| !node.is_note());
        edits.old_names =
            working().filter_map(|node| Some((node.name.clone(), counterpart(node)?.name.clone()))).collect();
        let has_other_settings = old.definition()["settings"] != draft.definition()["settings"];
        for node in working() {
            let before = counterpart(node);
            if node.is_trigger() {
                let parameters =
                    |version: &Version, node: &Node| version.workflow().raw(node.parameters).json().to_owned();
                let is_same = before.is_some_and(|before| {
                    let texts = [parameters(draft, node), parameters(old, before)];
                    let [now, then] = texts.each_ref().map(|text| json_view::Raw::parse(text).unwrap_or_default());
                    before.type_name == node.type_name && before.disabled == node.disabled && is_within(now, then)
                });
                edits.triggers.extend((!is_same).then(|| node.name.clone()));
            } else if has_other_settings || !before.is_some_and(|before| edits.is_alike((old, before), (draft, node))) {
                edits.edited.insert(node.name.clone());
                let is_reshaped = |before: &Node| {
                    before.type_name != node.type_name
                        || old.config(before).answer_form() != draft.config(node).answer_form()
                };
                edits.reshaped.extend(before.is_some_and(is_reshaped).then(|| node.name.clone()));
            }
        }
        let kept: HashSet<&String> = edits.old_names.values().collect();
        edits.has_removed_node = old.graph().nodes().iter().any(|node| !node.is_note() && !kept.contains(&node.name));
        edits
    }

    fn is_alike(&self, (old, before): (&Version, &Node), (draft, node): (&Version, &Node)) -> bool {
        // n8n leaves out what is at its default.
        let setting = |version: &Version, node: &Node, key: &str| match &version.node(node)[key] {
            Value::Bool(false) => Value::Null,
            value if value == "stopWorkflow" => Value::Null,
            value => value.as_f64().map_or_else(|| value.clone(), Value::from),
        };
        let old_links: BTreeSet<_> = old
            .graph()
            .links_to(&before.name)
            .map(|link| (Some(link.from.as_str()), link.output, link.input))
            .collect();
        let links: BTreeSet<_> = draft
            .graph()
            .links_to(&node.name)
            .map(|link| (self.old_name(&link.from), link.output, link.input))
            .collect();
        // Of two branches, the higher runs first.
        let is_moved = |link: &n8n_model::Link| {
            let is_above = |version: &Version, one: &Node, other: &str| {
                let height = |node: &Node| version.position(node)[1];
                version.graph().node(other).map(|other| height(one) < height(other))
            };
            let was_above = self.old_name(&link.to).and_then(|other| is_above(old, before, other));
            was_above.is_some() && was_above != is_above(draft, node, &link.to)
        };
        let mut siblings = draft.graph().links_to(&node.name).flat_map(|link| draft.graph().links_from(&link.from));
        NODE_KEYS.into_iter().chain(["parameters"]).all(|key| setting(old, before, key) == setting(draft, node, key))
            && set_up(old, before) == set_up(draft, node)
            && old_links == links
            && before.name == node.name
            && !siblings.any(|link| link.kind == MAIN && is_moved(link))
    }

    /// Whether the draft does just what the old version does.
    pub fn is_empty(&self) -> bool {
        self.edited.is_empty() && !self.has_removed_node && self.triggers.is_empty()
    }

    /// The name that the draft's node `name` had.
    pub fn old_name(&self, name: &str) -> Option<&str> {
        self.old_names.get(name).map(String::as_str)
    }

    pub(crate) fn is_edited(&self, name: &str) -> bool {
        self.edited.contains(name)
    }

    /// The nodes of `plan` that may get or do something else than in `recording`. The others need no matching.
    pub(crate) fn affected(&self, plan: &Plan, recording: &Recording, given: &Given) -> HashSet<String> {
        let pinned: HashSet<String> = recording.pinned_nodes().collect();
        let is_changed = |name: &str, part: &Part, is_volatile: bool| match part {
            Part::Trigger => given.input.is_some() || self.triggers.iter().any(|edited| edited == name),
            Part::Runs(_) if pinned.contains(name) => true,
            _ => {
                self.edited.contains(name)
                    || (given.is_real && is_volatile)
                    || plan.live.as_ref().is_some_and(|live| live.has(name))
            }
        };
        let changed = plan.roles.iter().filter(|(name, role)| is_changed(name, &role.part, role.findings.is_volatile));
        let (graph, mut starts) = (plan.version.graph(), Vec::from_iter(changed.map(|(name, _)| name.as_str())));
        loop {
            let reached = graph.downstream(starts.iter().copied(), None);
            let readers = plan.roles.iter().filter(|(name, role)| {
                let reads_one = role
                    .findings
                    .reads
                    .iter()
                    .any(|read| reached.contains(read.as_str()) || graph.node(read).is_none());
                !reached.contains(name.as_str()) && (reads_one || (role.findings.reads_any_node && !self.is_empty()))
            });
            let count = starts.len();
            starts.extend(readers.map(|(name, _)| name.as_str()));
            if starts.len() == count {
                return reached.into_iter().map(String::from).collect();
            }
        }
    }
}
