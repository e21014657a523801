//! The nodes of a copy that act for real, and the few items that each may act on.

use exec_format::failing_item;
use indexmap::IndexMap;
use json_view::pattern;
use n8n_model::node_types::Effect;

use crate::cast::Part;
use crate::changes::Passes;
use crate::{Edits, Given, Obstacle, Plan, Recording, Replay, Version, no_such_node, quoted};

/// Which nodes act for real.
#[derive(Debug, Clone)]
pub struct Live {
    /// Each with the run and the item that it starts at.
    starts: IndexMap<String, (usize, usize)>,
    /// How many items each may act on, over all its runs.
    limit: usize,
}

/// What a live node would do again of a recorded execution.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LiveStart {
    /// The node's name in the draft.
    pub node_name: String,
    /// Its name in the execution.
    pub recorded_name: String,
    /// The first of its recorded runs that it may repeat.
    pub run_index: usize,
    /// The one item of that run that it gets, if it gets no other.
    pub only_item: Option<usize>,
}

/// The name of the node that lets the chosen items through to the live node `name`.
pub(crate) fn limit_name(name: &str) -> String {
    format!("{name} (limit)")
}

impl Live {
    /// Checks that each of `names` can be live in `draft`.
    pub fn new(draft: &Version, names: &[String], limit: usize) -> Result<Self, Obstacle> {
        let graph = draft.graph();
        for name in names {
            let node = graph.node(name).ok_or_else(|| format!("live: {}", no_such_node(name, graph)))?;
            let served =
                graph.with_sub_nodes([name.as_str()].into()).into_iter().skip(1).filter_map(|name| graph.node(name));
            let has_acting_part = served.map(|node| draft.config(node)).any(|config| config.effect() == Effect::Acts);
            let why = match draft.config(node).why_not_live() {
                Some(why) => why,
                None if node.disabled => "it is disabled",
                None if graph.is_sub_node(name) => "it serves another node",
                None if has_acting_part => "one of its tools or its memory acts, and cannot be limited",
                None if graph.links_to(name).any(|link| link.input > 0) => "it has several inputs",
                None if graph.node(&limit_name(name)).is_some() => "another node has the name that its limit needs",
                None => continue,
            };
            return Err(format!("{name} cannot be live: {why}").into());
        }
        Ok(Self { starts: names.iter().map(|name| (name.clone(), (0, 0))).collect(), limit })
    }

    /// Refuses a node that runs in `plan` anyway.
    pub fn refuse_pure_nodes(&self, plan: &Plan) -> Result<(), Obstacle> {
        let is_pure = |name: &&str| !matches!(plan.roles.get(*name).map(|role| &role.part), Some(Part::StandIn(_)));
        let refusal = |name| {
            Err(format!("{name} only computes, and runs in every rehearsal; live is for nodes that send or fetch")
                .into())
        };
        self.names().find(is_pure).map_or(Ok(()), refusal)
    }

    /// Lets the node that failed in `recording` start at the item that it failed on, which `dry`, a pass of `plan` with
    /// nothing live, shows. Gives what each node that acts would do again.
    pub fn aim(
        &mut self,
        plan: &Plan,
        dry: &Replay,
        past: (&Recording, &Replay, &Edits),
        given: &Given,
    ) -> Result<Vec<LiveStart>, Obstacle> {
        let (recording, baseline, edits) = past;
        let affected = edits.affected(plan, recording, given);
        let passes = Passes { plan, draft: dry, baseline: Some((baseline, edits)), affected: &affected };
        let (graph, names, mut repeats) =
            (plan.version.graph(), Vec::from_iter(self.starts.keys().cloned()), Vec::new());
        for (name, start) in &mut self.starts {
            let (Some(node), recorded_name) = (graph.node(name), edits.old_name(name).unwrap_or(name)) else {
                continue;
            };
            // After another live node, its items are not those of the dry pass.
            let others = names.iter().filter(|other| *other != name).map(String::as_str);
            let failed = recording
                .failure()
                .filter(|(_, at)| *at == recorded_name && !graph.downstream(others, None).contains(name.as_str()));
            let failing = failed.map(|(run, _)| (run.index, failing_item(run).map_or(0, |item| item.index)));
            let old = baseline.requests.get(recorded_name).map_or(&[][..], Vec::as_slice);
            let old_place = old.iter().position(|request| Some((request.run_index, request.item_index)) == failing);
            let place =
                passes.of_requests(name).1.iter().position(|partner| partner.is_some() && *partner == old_place);
            let request = place.and_then(|at| dry.requests.get(name)?.get(at));
            *start = request.map_or((0, 0), |request| (request.run_index, request.item_index));
            let failing = failing.filter(|_| request.is_some());
            if *start != (0, 0) && reads_by_position(plan, name) {
                return Err(format!(
                    "{name} cannot be live on its failing item alone: it reads items by their position, and would get those of another; use $('Node').item in its expressions"
                )
                .into());
            }
            if plan.version.config(node).effect() == Effect::Acts {
                // With more items, it may get any of that run, and of the later ones.
                let only_item = failing.filter(|_| self.limit == 1).map(|(_, item)| item);
                let run_index = failing.map_or(0, |(run, _)| run);
                repeats.push(LiveStart {
                    node_name: name.clone(),
                    recorded_name: recorded_name.to_owned(),
                    run_index,
                    only_item,
                });
            }
        }
        Ok(repeats)
    }

    /// The live nodes.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.starts.keys().map(String::as_str)
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.starts.contains_key(name)
    }

    /// Whether `name` is the model or another sub-node of a live node.
    pub(crate) fn serves(&self, version: &Version, name: &str) -> bool {
        !self.has(name) && version.graph().with_sub_nodes(self.names().collect()).contains(name)
    }

    /// JavaScript for the output of the limit of `name`: 0 to act, 1 for the stand-in, and 2 for an item that is left out.
    /// Each run from the first on lets at least one item through, so no more runs than the limit need counting. They are
    /// counted at `probe`, which gives an item for each that acts, since n8n 1.x cannot count those of a Code node.
    pub(crate) fn choice(&self, name: &str, probe: &str) -> String {
        let ((run, item), limit, probe) =
            (self.starts.get(name).copied().unwrap_or_default(), self.limit, quoted(probe));
        format!(
            "(() => {{
  if ($runIndex < {run} || $runIndex - {run} >= {limit}) return 1;
  let left = {limit};
  for (let run = 0; run < $runIndex - {run} && left > 0; run++) left -= $items({probe}, 0, run).length;
  const first = $runIndex === {run} ? {item} : 0;
  const rank = $itemIndex === first ? 0 : $itemIndex < first ? $itemIndex + 1 : $itemIndex;
  return left <= 0 ? 1 : rank < left ? 0 : 2;
}})()"
        )
    }
}

fn reads_by_position(plan: &Plan, name: &str) -> bool {
    let by_position = pattern!(
        r"\$(?:node|itemIndex|position|runIndex|thisItemIndex|thisRunIndex|prevNode)(?-u:\b)|\$input\.(?:all|first|last)"
    );
    let node = plan.version.graph().node(name);
    node.is_some_and(|node| by_position.is_match(plan.version.workflow().raw(node.parameters).json()))
}
