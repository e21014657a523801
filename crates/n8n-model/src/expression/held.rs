//! Which part of which node's items a piece of code holds, step by step along a chain.

use super::chain::Step;

/// In a path, every element of a list.
pub const EACH: &str = "*";
/// The first key of a path that leads to an item's files, and not into its `json`.
pub const FILES: &str = "$binary";
/// Nobody nests data deeper, and variables could make a path of any length.
const LONGEST_PATH: usize = 32;

/// A field of an item that some code reads.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct FieldRead {
    /// The node whose output is read; `None` for the node's own input.
    pub node: Option<String>,
    /// Which item of that.
    pub pick: Pick,
    /// The keys below the item's `json`, without a method call at the end. It may hold [`EACH`] or start with [`FILES`].
    pub path: Vec<String>,
    /// Whether the code provides for the field being absent.
    pub is_guarded: bool,
}

/// How code chooses among a node's items.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Pick {
    /// The one that the item at hand came from.
    Own,
    /// The first.
    First,
    /// The last.
    Last,
    /// The one at the same place as the item at hand.
    SamePlace,
    /// Each in turn, or one that the code works out.
    Any,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Level {
    /// `$item(0)`, which has n8n's variables as its keys.
    Scope,
    /// `$`, before its call.
    NodeFunction,
    /// `$items`, before its call.
    ItemsFunction,
    /// `$node`.
    NodeTable,
    Node,
    Item,
    Data,
}

#[derive(Debug, Clone)]
pub(super) struct Held {
    node: Option<String>,
    pick: Pick,
    level: Level,
    path: Vec<String>,
    /// Whether it is a list that the code has made of such things.
    is_list: bool,
    /// Whether each stands second in a pair with its index, as `entries()` gives it.
    is_entry: bool,
}

impl Held {
    /// What one of n8n's own variables holds. `name` is without its `$`.
    pub(super) fn builtin(name: &str) -> Option<Self> {
        let at = |level| Self { node: None, pick: Pick::Own, level, path: Vec::new(), is_list: false, is_entry: false };
        match name {
            "json" => Some(at(Level::Data)),
            "binary" => at(Level::Item).key("binary"),
            "input" => Some(at(Level::Node)),
            "" => Some(at(Level::NodeFunction)),
            "items" => Some(at(Level::ItemsFunction)),
            "node" => Some(at(Level::NodeTable)),
            "item" => Some(at(Level::Scope)),
            _ => None,
        }
    }

    /// What the variable `items` of a Code node holds.
    pub(super) fn input_items() -> Option<Self> {
        Self::builtin("input")?.method("all")
    }

    /// What one `step` further holds. A call of a method is [`Held::method`].
    pub(super) fn after(self, step: &Step) -> Option<Self> {
        match (self.level, step) {
            (_, Step::Key(name)) => self.key(&name.text),
            (Level::Scope, Step::Call(_)) => Some(self),
            (Level::NodeFunction, Step::Call(name)) => Some(self.of_node(&name.as_ref()?.text, Level::Node)),
            (Level::ItemsFunction, Step::Call(name)) => self.of_node(&name.as_ref()?.text, Level::Node).method("all"),
            (_, Step::Call(_)) => None,
            (_, Step::OwnIndex) if self.is_list => Some(self.one(Pick::SamePlace)),
            (_, Step::OwnIndex | Step::Computed) => self.is_list.then(|| self.one(Pick::Any)),
        }
    }

    pub(super) fn key(mut self, key: &str) -> Option<Self> {
        match (self.level, key) {
            (_, "0") if self.is_list => Some(self.one(Pick::First)),
            _ if self.is_list => key.parse::<usize>().is_ok().then(|| self.one(Pick::Any)),
            _ if self.is_entry => (key == "1").then_some(Self { is_entry: false, ..self }),
            (Level::Scope, _) => Self::builtin(key.strip_prefix('$')?).map(|held| Self { pick: Pick::Any, ..held }),
            (Level::NodeTable, _) => {
                let pick = if self.pick == Pick::Own { Pick::SamePlace } else { self.pick };
                Some(Self { pick, ..self.of_node(key, Level::Item) })
            }
            (Level::Node, "item") => Some(Self { level: Level::Item, ..self }),
            (Level::Item, "json") => Some(Self { level: Level::Data, ..self }),
            (Level::Item, "binary") => Some(Self { level: Level::Data, path: vec![FILES.into()], ..self }),
            (Level::Data, _) if self.path.len() < LONGEST_PATH => {
                self.path.push(key.to_owned());
                Some(self)
            }
            _ => None,
        }
    }

    /// What a call of its method `name` gives.
    pub(super) fn method(self, name: &str) -> Option<Self> {
        match (self.level, name) {
            (Level::Node, "all") => Some(Self { level: Level::Item, is_list: true, ..self }),
            (Level::Node, "first") => Some(Self { level: Level::Item, pick: Pick::First, ..self }),
            (Level::Node, "last") => Some(Self { level: Level::Item, pick: Pick::Last, ..self }),
            (Level::Node, "itemMatching") => Some(Self { level: Level::Item, ..self }),
            (_, "filter" | "sort" | "toSorted" | "reverse" | "toReversed") => Some(self.element()?.listed()),
            (_, "entries") => Some(Self { is_entry: true, ..self.element()?.listed() }),
            (_, "find" | "findLast") => self.element(),
            // Texts have it too.
            (_, "slice") if self.is_list => Some(self.element()?.listed()),
            _ => None,
        }
    }

    /// Each of its elements, if the code takes it for a list.
    pub(super) fn element(self) -> Option<Self> {
        match self.level {
            _ if self.is_list => Some(self.one(Pick::Any)),
            Level::Data if !self.path.is_empty() => self.key(EACH),
            _ => None,
        }
    }

    /// A list of such things.
    pub(super) fn listed(self) -> Self {
        Self { is_list: true, ..self }
    }

    /// The field that it is. A whole `json` has an empty path.
    pub(super) fn read(&self, is_guarded: bool) -> Option<FieldRead> {
        let read = || FieldRead { node: self.node.clone(), pick: self.pick, path: self.path.clone(), is_guarded };
        (self.level == Level::Data && !self.is_list && !self.is_entry).then(read)
    }

    fn of_node(self, name: &str, level: Level) -> Self {
        Self { node: Some(name.to_owned()), level, ..self }
    }

    /// One element of a list. `pick` counts only where that is the list of a node's items, as n8n gave it.
    fn one(self, pick: Pick) -> Self {
        let is_as_given = self.level == Level::Item && self.pick == Pick::Own;
        Self { pick: if is_as_given { pick } else { self.pick }, is_list: false, ..self }
    }
}

/// Goes along `steps` from `start`, and gives the last field on the way and what the end holds. `on_call` is told of
/// each call, with the method and what it is called on where those are known. It may say what the call gives.
pub(super) fn follow(
    start: Option<Held>,
    steps: &[Step],
    mut on_call: impl FnMut(Option<(&str, &Held)>) -> Option<Held>,
) -> (Option<FieldRead>, Option<Held>) {
    let mut read = start.as_ref().and_then(|held| held.read(false));
    let (mut held, mut steps) = (start, steps.iter().peekable());
    while let Some(step) = steps.next() {
        held = match step {
            Step::Key(method) if steps.next_if(|next| matches!(next, Step::Call(_))).is_some() => {
                let given = on_call(held.as_ref().map(|held| (method.text.as_str(), held)));
                given.or_else(|| held?.method(&method.text))
            }
            Step::Call(_) => on_call(None).or_else(|| held?.after(step)),
            _ => held.and_then(|held| held.after(step)),
        };
        read = held.as_ref().and_then(|held| held.read(false)).or(read);
    }
    (read, held)
}
