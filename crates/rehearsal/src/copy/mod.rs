//! The plan of a copy: which nodes it has for each node of the workflow, and how they are linked.
//!
//! A stand-in is a few nodes at the original's place on the canvas. The last has the original name, so expressions find it.
//! Ask, Pick and Hand all get the original's input, and run in that order.
//!
//! | Piece | Job | When |
//! |---|---|---|
//! | Append | Makes one input of several | The node has several |
//! | Ask | Resolves the request of each item | |
//! | Pick | Finds all their answers on the tape | |
//! | Link | Gives nothing. Hand can read Pick cheaply only if a path leads from one to the other | |
//! | Hand | Puts its answer into each item, or stops the run | |
//! | Emit | Gives the answers' items, paired with their input | |
//! | Sort, Unwrap, Route | Restore the order, the files and the outputs | There are any |

mod canvas;
mod chains;
pub(crate) mod parts;

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexMap;
use n8n_model::{CopyMark, MAIN};

pub(crate) use self::canvas::{Canvas, TIMEOUT_SECONDS, connections};
pub(crate) use self::chains::Form;
use self::chains::{Builder, Ends};
use crate::cast::{Casting, Part, Role};
use crate::code::Surroundings;
use crate::{Edits, Given, Live, Recording, Version, quoted};

/// How a version of a workflow is copied.
pub struct Plan {
    pub(crate) version: Arc<Version>,
    /// Each node's part, in the workflow's order.
    pub(crate) roles: IndexMap<String, Role>,
    /// The form of each stand-in and trigger.
    pub(crate) forms: HashMap<String, Form>,
    /// What each node of the copy is a piece of.
    pub(crate) pieces: HashMap<String, Piece>,
    pub(crate) live: Option<Live>,
    canvas: Canvas,
    names: Names,
}

/// One node of a copy.
#[derive(Clone, Default)]
pub(crate) struct Piece {
    /// The node of the workflow that it stands for.
    pub(crate) owner: String,
    pub(crate) job: Job,
    /// Whether a run of it begins one of its owner.
    pub(crate) is_first: bool,
    /// The pieces that resolve its requests and find their answers. They run as often as it does.
    pub(crate) ask: Option<String>,
    pub(crate) pick: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Job {
    /// It is its owner, and pure.
    Runs,
    /// It is its owner, and acts for real.
    Acts,
    #[default]
    Other,
}

/// The names of the nodes that a copy has beside the workflow's own. Nobody can guess them.
#[derive(Clone)]
pub(crate) struct Names(String);

impl Names {
    pub(crate) fn of(&self, job: &str) -> String {
        format!("{job} {:.8}", self.0)
    }

    /// JavaScript for the tape. `$('Start').first()` would copy all of it for each item.
    fn tape(&self) -> String {
        format!("$item(0).$node[{}].json.body", quoted(&self.of("Start")))
    }
}

/// What a plan is made for, beside its version.
#[derive(Default)]
pub(crate) struct Purpose<'p> {
    /// The recordings that it will be played with, each with how it differs from them if it does.
    pub(crate) scenes: Vec<(&'p Recording, Option<&'p Edits>)>,
    pub(crate) casting: Casting,
    pub(crate) given: Option<&'p Given>,
    pub(crate) live: Option<Live>,
    /// A node, and an expression to evaluate on its input.
    pub(crate) question: Option<(&'p str, &'p str)>,
}

impl Plan {
    /// The copy that replays `recordings`, all of which ran `version`.
    pub fn baseline(version: Arc<Version>, recordings: &[&Recording]) -> Self {
        let casting =
            Casting { stood_in: recordings.iter().flat_map(|one| one.pinned_nodes()).collect(), ..Casting::default() };
        let scenes = recordings.iter().map(|recording| (*recording, None)).collect();
        Self::new(version, Purpose { scenes, casting, ..Purpose::default() })
    }

    /// The copy that plays the draft `version` on each recording of `scenes`, or on what is `given`.
    pub fn draft(version: Arc<Version>, scenes: &[(&Recording, &Edits)], given: &Given, live: Option<Live>) -> Self {
        let casting = Casting { reports_syntax_errors: true, ..Casting::default() };
        let scenes = scenes.iter().map(|(recording, edits)| (*recording, Some(*edits))).collect();
        Self::new(version, Purpose { scenes, casting, given: Some(given), live, question: None })
    }

    pub(crate) fn new(version: Arc<Version>, purpose: Purpose) -> Self {
        let names = Names(uuid::Uuid::new_v4().simple().to_string());
        let is_real = purpose.given.is_some_and(|given| given.is_real);
        let mut surroundings = Surroundings {
            clock: (!is_real).then(|| format!("$({}).first().json", quoted(&names.of("Clock")))),
            node_index: 0,
            hides_entries: !is_real,
            workflow_id: &version.workflow().id,
            workflow_name: &version.workflow().name,
        };
        let mut roles = IndexMap::new();
        for node in version.graph().nodes().iter().filter(|node| !node.is_note()) {
            surroundings.node_index = roles.len();
            roles.insert(node.name.clone(), purpose.casting.role(&version, node, &surroundings));
        }
        let mut builder = Builder::new(&version, &roles, &purpose, &names);
        let ends: HashMap<&str, Ends> =
            roles.keys().filter_map(|name| Some((name.as_str(), builder.add(name)?))).collect();
        builder.add_question(&surroundings);
        builder.link(&ends);
        let Builder { canvas, pieces, forms, .. } = builder;
        Self { roles, forms, pieces, live: purpose.live, canvas, names, version }
    }

    /// The JSON that creates the copy. Its executions show the parameters of `passenger`, for [`Version::normalised`].
    pub fn workflow(&self, mark: &CopyMark, passenger: Option<&Version>) -> String {
        let (mut canvas, start) = (self.canvas.clone(), self.names.of("Start"));
        passenger.into_iter().for_each(|version| version.add_parameters(&mut canvas));
        let clock = canvas.add(parts::computing(&self.names.of("Clock"), "$json.body.clock"));
        // Past its expiry, the copy sends its one item to an output that leads nowhere.
        let triggers = self.triggers().count();
        let choice = format!("Date.now() < {} ? $json.trigger : {triggers}", mark.expiry.as_millisecond());
        let gate = canvas.add(parts::router(&self.names.of("Gate"), triggers + 1, &choice));
        canvas.link(&start, 0, &clock, 0);
        canvas.link(&clock, 0, &gate, 0);
        for (output, trigger) in self.triggers().enumerate() {
            let first = self.pieces.iter().find(|(_, piece)| piece.owner == trigger && piece.is_first);
            first.into_iter().for_each(|(name, _)| canvas.link(&gate, output, name, 0));
        }
        canvas.finish(&start, mark, &self.version.definition()["settings"])
    }

    /// The version that it copies.
    pub fn version(&self) -> &Version {
        &self.version
    }

    pub(crate) fn triggers(&self) -> impl Iterator<Item = &str> {
        self.roles.iter().filter(|(_, role)| matches!(role.part, Part::Trigger)).map(|(name, _)| name.as_str())
    }

    /// The name of the node that evaluates the question.
    pub(crate) fn asker(&self) -> String {
        self.names.of("Question")
    }

    /// Whether nothing depends on what the node `name` answers.
    pub(crate) fn is_end(&self, name: &str) -> bool {
        let is_read = |role: &Role| role.findings.reads.iter().any(|read| read == name);
        !self.version.graph().links_from(name).any(|link| link.kind == MAIN) && !self.roles.values().any(is_read)
    }
}
