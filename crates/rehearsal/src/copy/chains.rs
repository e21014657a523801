//! Puts the pieces for each node of a workflow on a copy's canvas.

use std::collections::HashMap;

use indexmap::IndexMap;
use n8n_model::{Link, MAIN, Node};
use serde_json::{Value, json};

use super::{Canvas, Job, Names, Piece, Purpose, parts};
use crate::answers::Answer;
use crate::cast::{Part, Role};
use crate::code::{Findings, Surroundings};
use crate::live::limit_name;
use crate::version::NODE_KEYS;
use crate::{Live, Version, quoted, set};

/// What a stand-in's answers need beyond Hand and Emit.
#[derive(Clone, Copy, Default)]
pub(crate) struct Form {
    has_sort: bool,
    has_files: bool,
    /// With that for errors.
    pub(crate) outputs: usize,
}

impl Form {
    /// Whether the tape has each item in a wrapper, with its files, its order and its output.
    pub(crate) fn is_wrapped(self) -> bool {
        self.has_sort || self.has_files || self.outputs > 1
    }
}

/// The pieces that the links into a node lead to, in the order in which they run. Those that leave it start at its own name.
pub(super) type Ends = Vec<String>;

pub(super) struct Builder<'b> {
    version: &'b Version,
    roles: &'b IndexMap<String, Role>,
    purpose: &'b Purpose<'b>,
    names: &'b Names,
    pub(super) canvas: Canvas,
    pub(super) pieces: HashMap<String, Piece>,
    pub(super) forms: HashMap<String, Form>,
}

impl<'b> Builder<'b> {
    pub(super) fn new(
        version: &'b Version,
        roles: &'b IndexMap<String, Role>,
        purpose: &'b Purpose,
        names: &'b Names,
    ) -> Self {
        Self {
            version,
            roles,
            purpose,
            names,
            canvas: Canvas::default(),
            pieces: HashMap::new(),
            forms: HashMap::new(),
        }
    }

    /// Adds the pieces of the node `name`.
    pub(super) fn add(&mut self, name: &str) -> Option<Ends> {
        let (node, (index, _, role)) = (self.version.graph().node(name)?, self.roles.get_full(name)?);
        let own = |job: &str| self.names.of(&format!("{job} {index}"));
        let live = self.purpose.live.as_ref();
        Some(match &role.part {
            Part::Idle if live.is_some_and(|live| live.serves(self.version, name)) => {
                vec![self.canvas.add(self.real(node, name))]
            }
            Part::Idle => vec![self.canvas.add(parts::no_operation(name))],
            Part::Runs(running) => {
                vec![self.chain(node, vec![running.clone()], Piece { job: Job::Runs, ..Piece::default() })]
            }
            Part::Passes(request) => {
                let handles_one = self.version.config(node).looks_at_first_item();
                let ask = self.before(node, 1, parts::ask(&own("Ask"), request, handles_one));
                let first = Piece { job: Job::Runs, ask: Some(ask.clone()), ..Piece::default() };
                vec![ask, self.chain(node, vec![parts::no_operation(name)], first)]
            }
            Part::Trigger => {
                let hand = parts::computing(&own("Hand"), &format!("{}.nodes[{index}].runs[0][0]", self.names.tape()));
                let pieces = [vec![hand], self.giving(node, index, name)].concat();
                vec![self.chain(node, pieces, Piece::default())]
            }
            Part::StandIn(request) => match live.filter(|live| live.has(name)) {
                Some(live) => vec![self.live(node, index, request, live)],
                None => self.stand_in(node, index, request, name),
            },
        })
    }

    /// Adds the node that evaluates the question, beside the node that it is about.
    pub(super) fn add_question(&mut self, surroundings: &Surroundings) -> Option<()> {
        let (name, expression) = self.purpose.question?;
        let surroundings = Surroundings { node_index: self.roles.get_index_of(name)?, ..surroundings.clone() };
        let expression = surroundings.template(expression, &mut Findings::default()).ok()?;
        let node = self.version.graph().node(name)?;
        let asker = self.before(node, 3, parts::ask(&self.names.of("Question"), &json!({"value": expression}), false));
        for link in self.version.graph().links_to(name).filter(|link| link.kind == MAIN && link.input == 0) {
            self.canvas.link(&link.from, link.output, &asker, 0);
        }
        Some(())
    }

    pub(super) fn link(&mut self, ends: &HashMap<&str, Ends>) {
        let graph = self.version.graph();
        // The node of a question cannot bear on the answer, unless its items come back to it.
        let comes_back =
            |name: &str| graph.downstream(graph.links_from(name).map(|link| link.to.as_str()), None).contains(name);
        let needless = self.purpose.question.map(|(name, _)| name).filter(|name| !comes_back(name));
        let is_needless = |link: &Link| Some(link.to.as_str()) == needless;
        for link in graph.links().iter().filter(|link| ends.contains_key(link.from.as_str()) && !is_needless(link)) {
            let Some(target) = ends.get(link.to.as_str()) else { continue };
            if link.kind == MAIN {
                target.iter().for_each(|piece| self.canvas.link(&link.from, link.output, piece, link.input));
            } else if let Some(live) = self.purpose.live.as_ref().filter(|live| live.serves(self.version, &link.from)) {
                let acting = self.pieces.iter().find(|(_, piece)| piece.owner == link.to && piece.job == Job::Acts);
                let to = acting.map(|(name, _)| name).or(Some(&link.to).filter(|to| live.serves(self.version, to)));
                to.into_iter().for_each(|to| self.canvas.add_link(Link { to: to.clone(), ..link.clone() }));
            }
        }
    }

    /// Adds `pieces`, each feeding the next, and gives the name of the first, which `first` describes.
    fn chain(&mut self, owner: &Node, pieces: Vec<Value>, first: Piece) -> String {
        let (mut names, mut piece) = (Vec::<String>::new(), Piece { is_first: true, ..first });
        for node in pieces {
            let name = self.canvas.add_at(node, self.version.position(owner));
            self.pieces.insert(name.clone(), Piece { owner: owner.name.clone(), ..std::mem::take(&mut piece) });
            names.last().into_iter().for_each(|before| self.canvas.link(before, 0, &name, 0));
            names.push(name);
        }
        names.into_iter().next().unwrap_or_default()
    }

    /// Adds a node that is to run so many `steps` before the others of `beside`.
    fn before(&mut self, beside: &Node, steps: u8, node: Value) -> String {
        let [across, down] = self.version.position(beside);
        self.canvas.add_at(node, [across, down - f64::from(steps) / 100.0])
    }

    /// Adds a stand-in whose last piece is called `last`.
    fn stand_in(&mut self, node: &Node, index: usize, request: &Value, last: &str) -> Ends {
        let (names, handles_one) = (self.names, self.version.node(node)["executeOnce"] == true);
        let own = |job: &str| names.of(&format!("{job} {index}"));
        let ask = self.before(node, 2, parts::ask(&own("Ask"), request, handles_one));
        let (pick, link) =
            (self.before(node, 1, parts::pick(&own("Pick"))), self.before(node, 1, parts::emit(&own("Link"))));
        self.canvas.link(&pick, 0, &link, 0);
        self.canvas.link(&link, 0, &own("Hand"), 0);

        let links = self.version.graph().links_to(&node.name).filter(|link| link.kind == MAIN);
        let inputs = links.map(|link| link.input + 1).max().unwrap_or(1);
        let append = (inputs > 1).then(|| parts::appender(&own("Append"), inputs));
        if append.is_some() {
            [&ask, &pick].into_iter().for_each(|piece| self.canvas.link(&own("Append"), 0, piece, 0));
        }
        let pieces = append
            .into_iter()
            .chain([parts::hand(&own("Hand"), handles_one)])
            .chain(self.giving(node, index, last))
            .collect();
        let first =
            self.chain(node, pieces, Piece { ask: Some(ask.clone()), pick: Some(pick.clone()), ..Piece::default() });
        if inputs > 1 { vec![first] } else { vec![ask, pick, first] }
    }

    /// The pieces that make items of what was picked, the last of which is called `last`.
    fn giving(&mut self, node: &Node, index: usize, last: &str) -> Vec<Value> {
        let (own, form) = (|job: &str| self.names.of(&format!("{job} {index}")), self.form(node));
        let mut pieces = vec![parts::emit(&own("Emit"))];
        pieces.extend(form.has_sort.then(|| parts::sort(&own("Sort"))));
        pieces.extend(form.is_wrapped().then(|| parts::unwrap(&own("Unwrap"))));
        if form.outputs > 1 {
            let wrappers = quoted(&own(if form.has_sort { "Sort" } else { "Emit" }));
            pieces.push(parts::router(&own("Route"), form.outputs, &format!("$node[{wrappers}].json.output")));
        } else if self.roles.values().any(|role| role.findings.reads_parameters_of.contains(&node.name))
            && let Some(Role { part: Part::StandIn(request), .. }) = self.roles.get(&node.name)
        {
            pieces.push(parts::switched_off(&own("Original"), self.version.node(node), request.clone()));
        }
        pieces.last_mut().into_iter().for_each(|piece| set(piece, "name", last));
        self.forms.insert(node.name.clone(), form);
        pieces
    }

    fn form(&self, node: &Node) -> Form {
        let linked = self.version.graph().links_from(&node.name).map(|link| link.output + 1).max().unwrap_or(1);
        let mut form = Form { outputs: linked.max(1 + usize::from(node.has_error_output)), ..Form::default() };
        for (recording, edits) in &self.purpose.scenes {
            let name = edits.map_or(Some(node.name.as_str()), |edits| edits.old_name(&node.name));
            let name = if node.is_trigger() { Some(recording.trigger.as_str()) } else { name };
            for run in name.map_or(&[][..], |name| recording.answers(name)) {
                form.has_sort |= run.are_reordered;
                for answer in &run.answers {
                    let Answer::Items(items) = answer else { continue };
                    form.has_files |= items.iter().any(|item| item.files.is_some());
                    form.outputs = items.iter().map(|item| item.output + 1).fold(form.outputs, usize::max);
                }
            }
        }
        form
    }

    /// `node` as it is stored, credentials and all.
    fn real(&self, node: &Node, name: &str) -> Value {
        let whole = self.version.node(node);
        let keys =
            NODE_KEYS.into_iter().chain(["parameters", "credentials", "retryOnFail", "maxTries", "waitBetweenTries"]);
        let kept = keys.filter(|key| !whole[key].is_null()).map(|key| (key, whole[key].clone()));
        kept.chain([("name", name.into())]).collect()
    }

    /// A node that acts for real. A limit before it lets the chosen items through, and leaves the runs without any to a stand-in.
    fn live(&mut self, node: &Node, index: usize, request: &Value, live: &Live) -> String {
        let own = |job: &str| self.names.of(&format!("{job} {index}"));
        let (limit, acting, answering) = (limit_name(&node.name), own("Real"), own("Answer"));
        self.canvas
            .add_at(parts::router(&limit, 3, &live.choice(&node.name, &own("Probe"))), self.version.position(node));
        self.pieces
            .insert(limit.clone(), Piece { owner: limit.clone(), job: Job::Runs, is_first: true, ..Piece::default() });

        let ask =
            self.before(node, 1, parts::ask(&own("Probe"), request, self.version.node(node)["executeOnce"] == true));
        self.chain(
            node,
            vec![self.real(node, &acting)],
            Piece { job: Job::Acts, ask: Some(ask.clone()), ..Piece::default() },
        );
        [&ask, &acting].into_iter().for_each(|piece| self.canvas.link(&limit, 0, piece, 0));
        self.stand_in(node, index, request, &answering).iter().for_each(|piece| self.canvas.link(&limit, 1, piece, 0));

        let outputs = self.form(node).outputs;
        self.canvas.add_at(parts::router(&node.name, outputs, "$prevNode.outputIndex"), self.version.position(node));
        self.pieces.insert(node.name.clone(), Piece { owner: node.name.clone(), ..Piece::default() });
        for output in 0..outputs {
            [&acting, &answering].into_iter().for_each(|from| self.canvas.link(from, output, &node.name, 0));
        }
        limit
    }
}
