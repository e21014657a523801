//! A workflow in brief, one node in full, and lists that are paged by an offset.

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

/// Fixed fields, and a page of a list beside them.
#[derive(Debug, Clone)]
pub struct Paged<H, T> {
    head: H,
    key: &'static str,
    page: Vec<T>,
    total: usize,
    offset: usize,
    guidance: Vec<Call>,
}

impl<H: Serialize, T: Serialize> Serialize for Paged<H, T> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Flat<'a, H, T> {
            #[serde(flatten)]
            head: &'a H,
            total: usize,
            #[serde(skip_serializing_if = "Option::is_none")]
            offset: Option<usize>,
            #[serde(flatten)]
            page: std::collections::BTreeMap<&'a str, &'a [T]>,
            #[serde(skip_serializing_if = "<[Call]>::is_empty")]
            guidance: &'a [Call],
        }
        let (page, offset) =
            ([(self.key, self.page.as_slice())].into(), (self.page.len() < self.total).then_some(self.offset));
        Flat { head: &self.head, total: self.total, offset, page, guidance: &self.guidance }.serialize(serializer)
    }
}

/// `reply`, with as many of `rows` under `key` as fit, from `offset` on. `calls` are the one that reads this list, and
/// any others to offer.
pub fn paged<H: Serialize + Clone, T: Serialize + Clone>(
    reply: &Reply<H>,
    (key, rows): (&'static str, &[T]),
    offset: usize,
    (again, others): (Option<&Call>, &[Call]),
    budget: Budget,
) -> Result<Reply<Paged<H, T>>, EditError> {
    let total = rows.len();
    let ahead = rows.get(offset..).filter(|ahead| offset == 0 || !ahead.is_empty());
    let ahead = ahead.ok_or_else(|| format!("offset {offset} is past the end: {key} has {total}"))?;
    Ok(budget.largest(1, ahead.len().min(budget.tokens() / 3), |count| {
        let next = again.filter(|_| offset + count < total).map(|call| call.clone().with("offset", offset + count));
        let guidance = next.into_iter().chain(others.iter().cloned()).collect();
        reply.clone().map(|head| Paged {
            head,
            key,
            page: ahead.iter().take(count).cloned().collect(),
            total,
            offset,
            guidance,
        })
    }))
}

/// One node as it is stored.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NodeReply {
    #[serde(skip_serializing_if = "Option::is_none")]
    /// The version that it was read from.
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
                node_type: node.short_type().to_owned(),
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
                format!("{name} ({}){whole}", node.short_type()),
                NodeReply { version_id: self.workflow.version_id.clone(), node: shown, guidance },
            )
        }))
    }
}
