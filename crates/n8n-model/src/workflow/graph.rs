//! A workflow's nodes and the links between them.

use std::collections::HashMap;

use indexmap::IndexSet;
use json_view::{Cursor, Raw};

use crate::Span;
use crate::node_types::{NodeType, Role};

/// The kind of connection that carries items. The others, such as `ai_tool`, attach a sub-node to an AI node.
pub const MAIN: &str = "main";

/// A node of a workflow.
#[derive(Debug, Clone, Default)]
pub struct Node {
    /// Its id, which outlasts a rename.
    pub id: Option<String>,
    /// Its name, by which everything refers to it.
    pub name: String,
    /// Its full type, such as `n8n-nodes-base.httpRequest`.
    pub type_name: String,
    /// The version of that type.
    pub type_version: f64,
    /// Whether it is switched off, and so passes its input on.
    pub disabled: bool,
    /// Whether the workflow goes on when the node fails.
    pub continues_on_error: bool,
    /// Whether failed items leave by an extra last output.
    pub has_error_output: bool,
    /// Its parameters.
    pub parameters: Span,
    /// The whole node.
    pub span: Span,
    /// It is asked for at every run of a loop.
    role: Role,
}

impl Node {
    /// A node that is not read from a document, and so has no parameters.
    pub fn new(id: Option<&str>, name: &str, node_type: NodeType) -> Self {
        let (id, name, type_name) = (id.map(String::from), name.to_owned(), node_type.0.to_owned());
        Self { id, name, type_name, role: node_type.role(), ..Self::default() }
    }

    /// Its type.
    pub fn node_type(&self) -> NodeType<'_> {
        NodeType(&self.type_name)
    }

    /// The part that it plays.
    pub fn role(&self) -> Role {
        self.role
    }

    /// Whether it is only a note on the canvas.
    pub fn is_note(&self) -> bool {
        self.role() == Role::Note
    }

    /// Whether it starts executions.
    pub fn is_trigger(&self) -> bool {
        self.role.is_trigger()
    }

    fn read(cursor: &mut Cursor) -> Self {
        let mut node = Self::default();
        let span = cursor.object(|key, cursor| match &*key {
            "name" => node.name = cursor.value().scalar().unwrap_or_default().into(),
            "id" => node.id = cursor.value().scalar().map(String::from),
            "type" => node.type_name = cursor.value().text().unwrap_or_default().into(),
            "typeVersion" => node.type_version = cursor.value().number().unwrap_or(1.0),
            "disabled" => node.disabled = cursor.value().is_true(),
            "continueOnFail" => node.continues_on_error |= cursor.value().is_true(),
            "onError" => {
                let setting = cursor.value().text().unwrap_or_default();
                node.continues_on_error |= setting.starts_with("continue");
                node.has_error_output = setting == "continueErrorOutput";
            }
            "parameters" => node.parameters = cursor.skip().into(),
            _ => {}
        });
        Self { span: span.into(), role: node.node_type().role(), ..node }
    }
}

/// A connection from an output of one node to an input of another.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Link {
    /// The node that it leaves.
    pub from: String,
    /// The output that it leaves by.
    pub output: usize,
    /// [`MAIN`], or an `ai_*` kind.
    pub kind: String,
    /// The node that it enters.
    pub to: String,
    /// The input that it enters by.
    pub input: usize,
}

/// `If[1] -> Merge[0]`, without the zeros; a link that carries no items has its kind in the arrow.
impl std::fmt::Display for Link {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let port = |index: usize| if index == 0 { String::new() } else { format!("[{index}]") };
        let kind = if self.kind == MAIN { String::new() } else { format!("-{}", self.kind) };
        write!(formatter, "{}{} {kind}-> {}{}", self.from, port(self.output), self.to, port(self.input))
    }
}

/// Nodes and links, with look-ups by name.
#[derive(Debug, Clone, Default)]
pub struct Graph {
    nodes: Vec<Node>,
    links: Vec<Link>,
    by_name: HashMap<String, usize>,
    leaving: HashMap<String, Vec<usize>>,
    entering: HashMap<String, Vec<usize>>,
}

impl Graph {
    /// The graph of `nodes` and `links`.
    pub fn new(nodes: impl IntoIterator<Item = Node>, links: impl IntoIterator<Item = Link>) -> Self {
        let mut graph = Self::default();
        nodes.into_iter().for_each(|node| graph.add_node(node));
        links.into_iter().for_each(|link| graph.add_link(link));
        graph
    }

    /// Takes the value before `cursor` if `key` is `nodes` or `connections`.
    pub(crate) fn read_entry(&mut self, key: &str, cursor: &mut Cursor) {
        match key {
            "nodes" => _ = cursor.array(|cursor| self.add_node(Node::read(cursor))),
            "connections" => self.read_links(cursor.value()),
            _ => {}
        }
    }

    fn add_node(&mut self, node: Node) {
        self.by_name.insert(node.name.clone(), self.nodes.len());
        self.nodes.push(node);
    }

    fn add_link(&mut self, link: Link) {
        self.leaving.entry(link.from.clone()).or_default().push(self.links.len());
        self.entering.entry(link.to.clone()).or_default().push(self.links.len());
        self.links.push(link);
    }

    fn read_links(&mut self, connections: Raw) {
        for (from, kinds) in connections.entries() {
            for (kind, outputs) in kinds.entries() {
                let targets = outputs
                    .elements()
                    .enumerate()
                    .flat_map(|(output, targets)| targets.elements().map(move |target| (output, target)));
                for (output, target) in targets {
                    let Some(to) = target.get("node").text() else { continue };
                    let input = target.get("index").number().unwrap_or(0);
                    self.add_link(Link {
                        from: from.to_string(),
                        output,
                        kind: kind.to_string(),
                        to: to.into(),
                        input,
                    });
                }
            }
        }
    }

    /// Every node, notes included, in stored order.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// Every link, in stored order.
    pub fn links(&self) -> &[Link] {
        &self.links
    }

    /// The node called `name`.
    pub fn node(&self, name: &str) -> Option<&Node> {
        self.nodes.get(*self.by_name.get(name)?)
    }

    /// The links that leave `name`.
    pub fn links_from(&self, name: &str) -> impl Iterator<Item = &Link> + use<'_> {
        self.leaving.get(name).into_iter().flatten().filter_map(|at| self.links.get(*at))
    }

    /// The links that enter `name`.
    pub fn links_to(&self, name: &str) -> impl Iterator<Item = &Link> + use<'_> {
        self.entering.get(name).into_iter().flatten().filter_map(|at| self.links.get(*at))
    }

    /// Whether `name` serves an AI node instead of handling items.
    pub fn is_sub_node(&self, name: &str) -> bool {
        self.links_from(name).any(|link| link.kind != MAIN)
    }

    /// `starts` and the nodes that their items can reach, not going on past `stop`. Each stands after one that leads to it.
    pub fn downstream<'g>(
        &'g self,
        starts: impl IntoIterator<Item = &'g str>,
        stop: Option<&str>,
    ) -> IndexSet<&'g str> {
        let mut pending: Vec<&str> = starts.into_iter().collect();
        let mut reached = IndexSet::new();
        while let Some(name) = pending.pop() {
            if reached.insert(name) && Some(name) != stop {
                pending.extend(self.links_from(name).filter(|link| link.kind == MAIN).map(|link| link.to.as_str()));
            }
        }
        reached
    }

    /// `names`, and the models, tools and other sub-nodes that serve them.
    pub fn with_sub_nodes<'g>(&'g self, names: IndexSet<&'g str>) -> IndexSet<&'g str> {
        reach(names, |name| self.links_to(name).filter(|link| link.kind != MAIN).map(|link| link.from.as_str()))
    }

    /// The nodes inside the loop of a Loop Over Items node. It is among them itself if the loop leads back to it.
    pub fn loop_body(&self, node: &Node) -> IndexSet<&str> {
        let first = self.links_from(&node.name).filter(|link| Some(link.output) == node.loop_output());
        self.downstream(first.map(|link| link.to.as_str()), Some(&node.name))
    }
}

/// `starts`, and all that can be reached from them by steps of `next`, the nearest first.
pub fn reach<'g, I: Iterator<Item = &'g str>>(
    starts: impl IntoIterator<Item = &'g str>,
    next: impl Fn(&'g str) -> I,
) -> IndexSet<&'g str> {
    let (mut reached, mut at) = (IndexSet::from_iter(starts), 0);
    while let Some(name) = reached.get_index(at).copied() {
        reached.extend(next(name));
        at += 1;
    }
    reached
}
