//! Edits of n8n's nested `connections` object.

use n8n_model::Link;
use serde_json::{Value, json};

use super::Operation;
use crate::{Definition, EditError};

/// No node has more outputs, and each one before the last needs a place in a list.
const MOST_OUTPUTS: usize = 200;

const KINDS: &str = "main ai_agent ai_chain ai_document ai_embedding ai_languageModel ai_memory ai_outputParser \
    ai_retriever ai_reranker ai_textSplitter ai_tool ai_vectorStore";

fn link_to(target: &Value, from: &str, kind: &str, output: usize) -> Link {
    Link {
        from: from.to_owned(),
        output,
        kind: kind.to_owned(),
        to: target.get("node").and_then(Value::as_str).unwrap_or_default().to_owned(),
        input: target.get("index").and_then(Value::as_u64).unwrap_or(0) as usize,
    }
}

impl Definition {
    /// Every link, in stored order.
    pub(crate) fn links(&self) -> Vec<Link> {
        let mut links = Vec::new();
        for (from, kinds) in &self.connections {
            for (kind, outputs) in kinds.as_object().into_iter().flatten() {
                for (output, targets) in outputs.as_array().into_iter().flatten().enumerate() {
                    let targets = targets.as_array().into_iter().flatten();
                    links.extend(targets.map(|target| link_to(target, from, kind, output)));
                }
            }
        }
        links
    }

    /// Calls `visit` with each link and the JSON of its target, and keeps the link if it answers true.
    pub(crate) fn retain_links(&mut self, mut visit: impl FnMut(&Link, &mut Value) -> bool) {
        for (from, kinds) in &mut self.connections {
            for (kind, outputs) in kinds.as_object_mut().into_iter().flatten() {
                for (output, targets) in outputs.as_array_mut().into_iter().flatten().enumerate() {
                    let Some(targets) = targets.as_array_mut() else { continue };
                    targets.retain_mut(|target| visit(&link_to(target, from, kind, output), target));
                }
            }
        }
    }

    /// Makes the links from and to `old` those of `new`.
    pub(crate) fn rename_in_links(&mut self, old: &str, new: &str) {
        let renamed = |(from, kinds)| (if from == old { new.to_owned() } else { from }, kinds);
        // What a deleted node of the new name left behind must not become this one's.
        self.connections = std::mem::take(&mut self.connections)
            .into_iter()
            .filter(|(from, _)| from != new || old == new)
            .map(renamed)
            .collect();
        self.redirect_links(old, new);
    }

    /// Makes the links that lead to `old` lead to `new`.
    pub(crate) fn redirect_links(&mut self, old: &str, new: &str) {
        self.retain_links(|link, target| {
            if let Some(name) = target.get_mut("node").filter(|_| link.to == old) {
                *name = new.into();
            }
            true
        });
    }

    /// Removes the links that `matches` accepts, and gives them.
    pub(crate) fn remove_links(&mut self, matches: impl Fn(&Link) -> bool) -> Vec<Link> {
        let mut removed = Vec::new();
        self.retain_links(|link, _| {
            removed.extend(matches(link).then(|| link.clone()));
            !matches(link)
        });
        removed
    }

    pub(super) fn connect(&mut self, link: &Link) -> Result<(), EditError> {
        if !KINDS.split(' ').any(|kind| kind == link.kind) {
            let near = json_view::did_you_mean(&link.kind, KINDS.split(' '));
            return Err(
                format!("there is no kind of connection \"{}\"; {near}", json_view::clip(&link.kind, 60)).into()
            );
        }
        [&link.from, &link.to].into_iter().try_for_each(|name| self.node_mut(name).map(drop))?;
        if link.output.max(link.input) > MOST_OUTPUTS {
            return Err(
                format!("{link} is no possible link: no node has more than {MOST_OUTPUTS} inputs or outputs").into()
            );
        }
        let malformed = || {
            EditError(format!(
                "the stored connections of \"{}\" are not in n8n's form; send whole connections",
                link.from
            ))
        };
        let kinds = self.connections.entry(&link.from).or_insert(json!({})).as_object_mut().ok_or_else(malformed)?;
        let outputs = kinds.entry(&link.kind).or_insert(json!([])).as_array_mut().ok_or_else(malformed)?;
        outputs.resize(outputs.len().max(link.output + 1), json!([]));
        let target = json!({"node": link.to, "type": link.kind, "index": link.input});
        match outputs.get_mut(link.output) {
            Some(Value::Array(targets)) if targets.contains(&target) => {}
            Some(Value::Array(targets)) => targets.push(target),
            Some(unused) => *unused = json!([target]),
            None => {}
        }
        Ok(())
    }

    /// Removes the links between two nodes, narrowed by whatever else the operation gives.
    pub(super) fn disconnect(&mut self, operation: &Operation) -> Result<Vec<Link>, EditError> {
        let asked = operation.link()?;
        let removed = self.remove_links(|link| {
            (&link.from, &link.to) == (&asked.from, &asked.to)
                && operation.output.is_none_or(|output| output == link.output)
                && operation.input.is_none_or(|input| input == link.input)
                && operation.kind.as_ref().is_none_or(|kind| *kind == link.kind)
        });
        if removed.is_empty() {
            [&asked.from, &asked.to].into_iter().try_for_each(|name| self.node_mut(name).map(drop))?;
            let existing: Vec<_> = self.graph().links_from(&asked.from).take(10).map(Link::to_string).collect();
            return Err(format!(
                "there is no such link from \"{}\" to \"{}\"; it has [{}]",
                asked.from,
                asked.to,
                existing.join(", ")
            )
            .into());
        }
        Ok(removed)
    }

    pub(super) fn insert_between(&mut self, middle: &str, operation: &Operation) -> Result<(), EditError> {
        let [old] = <[Link; 1]>::try_from(self.disconnect(operation)?)
            .map_err(|links| format!("{} links join those two nodes; say which with output and input", links.len()))?;
        self.connect(&Link { to: middle.to_owned(), input: 0, ..old.clone() })?;
        self.connect(&Link { from: middle.to_owned(), output: 0, ..old })
    }
}
