//! A workflow in brief, and one node in full.

use json_view::{Budget, Call, Excerpt, Reply, Shown};
use n8n_model::{Link, MAIN, Node};
use serde::Serialize;
use serde_with::skip_serializing_none;

use crate::{Document, EditError};

const MOST_NEXT: usize = 12;

/// One node of an outline.
#[skip_serializing_none]
#[derive(Debug, Clone, Serialize)]
pub struct Row {
    name: String,
    #[serde(rename = "type")]
    node_type: String,
    disabled: Option<bool>,
    /// Where its outputs lead: a name, `1: name` for a later output, or `ai_tool: name`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    next: Vec<String>,
}

/// One node as it is stored.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NodeReply {
    /// The version that it was read from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version_id: Option<String>,
    node: Shown,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    guidance: Vec<Call>,
}

impl Document {
    /// Every node in stored order, with the notes last.
    pub fn rows(&self) -> Vec<Row> {
        let graph = &self.workflow.graph;
        let target = |link: &Link| match (link.kind.as_str(), link.output) {
            (MAIN, 0) => link.to.clone(),
            (MAIN, output) => format!("{output}: {}", link.to),
            (kind, _) => format!("{kind}: {}", link.to),
        };
        let row = |node: &Node| {
            let mut next: Vec<String> = graph.links_from(&node.name).map(target).collect();
            if next.len() > MOST_NEXT {
                let more = next.split_off(MOST_NEXT).len();
                next.push(format!("…[+{more} items]"));
            }
            Row {
                name: node.name.clone(),
                node_type: node.node_type().short().to_owned(),
                disabled: node.disabled.then_some(true),
                next,
            }
        };
        let (notes, working): (Vec<&Node>, Vec<&Node>) = graph.nodes().iter().partition(|node| node.is_note());
        working.into_iter().chain(notes).map(row).collect()
    }

    /// Every link, as `If[1] -> Merge[1]` or `Model -ai_languageModel-> Agent`.
    pub fn links(&self) -> Vec<String> {
        self.workflow.graph.links().iter().map(Link::to_string).collect()
    }

    /// One node in full, or as much of it as fits. `call` is how it is read.
    pub fn node_reply(&self, name: &str, call: &Call, budget: Budget) -> Result<Reply<NodeReply>, EditError> {
        let node = self.node(name)?;
        let excerpt = Excerpt::from(self.view(node.span));
        let room = budget.tokens().saturating_sub(70);
        Ok(budget.first_fitting([room, room.saturating_sub(150), room / 2], 0, |tokens| {
            let (shown, _) = excerpt.show_within(tokens);
            let guidance = shown.rest("").iter().map(|place| place.call(call)).collect();
            let whole = if shown.is_whole() { "" } else { ", shortened" };
            Reply::new(
                format!("{name} ({}){whole}", node.node_type().short()),
                NodeReply { version_id: self.workflow.version_id.clone(), node: shown, guidance },
            )
        }))
    }
}
