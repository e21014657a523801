//! Editing without seeing secrets: an edit works on the redacted workflow, and they are put back afterwards.
//!
//! A secret goes back only where it was, and only if the node still talks to the same hosts. Otherwise an edit could
//! send it to a stranger, or move it to a place where it would be shown.

use std::collections::BTreeSet;

use json_view::{Kind, REDACTED, Redactor, View, child_pointer, clip, pattern};
use serde_json::Value;

use crate::definition::{name_of, text_of};
use crate::{Definition, Document, EditError, Object};

/// Shorter secrets occur in other text by chance.
const TELLING_LENGTH: usize = 6;

impl Document {
    /// The definition as an agent sees it.
    pub fn editable(&self) -> Result<Definition, EditError> {
        let mut definition = Definition::read(self.workflow.root())?;
        for (node, indexed) in definition.nodes.iter_mut().zip(self.workflow.graph.nodes()) {
            let view = self.view(indexed.span);
            for (key, value) in node.iter_mut().filter(|(key, _)| matches!(key.as_str(), "parameters" | "notes")) {
                *value = redacted(view.get(key));
            }
        }
        Ok(definition)
    }

    /// Turns `edited`, which began as [`Document::editable`], into what is to be stored.
    pub fn restore_secrets(&self, edited: &mut Definition) -> Result<(), EditError> {
        let stored = Definition::read(self.workflow.root())?;
        let (counterpart, mut restored) = (stored.counterparts(), Vec::new());
        for node in &mut edited.nodes {
            let old = counterpart(node)
                .and_then(|(at, old)| Some((old, self.view(self.workflow.graph.nodes().get(at)?.span))));
            let mut restorer = Restorer { node: name_of(node).to_owned(), secrets: Vec::new() };
            for (key, value) in node.iter_mut() {
                restorer.value(
                    &child_pointer("", key),
                    value,
                    old.and_then(|(old, view)| Some((old.get(key)?, view.get(key)))),
                )?;
            }
            if let Some((old, _)) = old.filter(|_| !restorer.secrets.is_empty()) {
                let known = destinations(old);
                let elsewhere = destinations(node)
                    .into_iter()
                    .find(|host| !known.contains(host))
                    .or_else(|| (text_of(old, "type") != text_of(node, "type")).then(|| "another type of node".into()));
                if let Some(host) = elsewhere {
                    let host = self.redactor.text(&host);
                    return Err(format!("\"{}\" holds a secret, which is kept only while its destination is unchanged, and this edit adds {}; give the secret again, or use a credential", restorer.node, clip(&host, 100)).into());
                }
            }
            restored.extend(restorer.secrets.into_iter().map(|secret| (restorer.node.clone(), secret)));
        }
        Restorer::default().value(
            "/settings",
            &mut edited.settings.clone().into(),
            Some((&stored.settings.clone().into(), self.root().get("settings"))),
        )?;
        if restored.is_empty() {
            return Ok(());
        }
        // What made a value a secret may have been edited away, such as the name beside it.
        let visible = |document: &Document| {
            Ok::<_, EditError>(serde_json::to_string(&document.editable()?.nodes).unwrap_or_default())
        };
        let (before, after) = (visible(self)?, visible(&Document::of(edited, &Redactor::default())?)?);
        let is_exposed = |secret: &str| {
            let written = Value::from(secret).to_string();
            let written = written.trim_matches('"');
            after.matches(written).count() > before.matches(written).count()
                && (secret.len() >= TELLING_LENGTH || after.contains(&format!("\"{written}\"")))
        };
        match restored.into_iter().find(|(_, secret)| is_exposed(secret)) {
            Some((node, _)) => Err(format!("after this edit nothing would mark the secret in \"{node}\" as one, and it would be shown; give a new value for it").into()),
            None => Ok(()),
        }
    }
}

impl Definition {
    /// Refuses `[redacted]` and marks of omission in a new workflow, where they can stand for nothing.
    pub fn refuse_placeholders(&self) -> Result<(), EditError> {
        self.nodes.iter().try_for_each(|node| {
            Restorer { node: name_of(node).to_owned(), secrets: Vec::new() }.value("", &mut node.clone().into(), None)
        })
    }
}

/// Only called on what `serde_json` has read, so the depth is bounded.
fn redacted(view: View) -> Value {
    match view.kind() {
        Kind::Object => view.entries().map(|(key, child)| (key, redacted(child))).collect(),
        Kind::Array => view.elements().map(redacted).collect(),
        Kind::String => view.text().unwrap_or_default().into(),
        _ => view.scalar().map_or(Value::Null, |text| text.parse().unwrap_or_else(|_| text.into())),
    }
}

#[derive(Default)]
struct Restorer {
    node: String,
    /// What was put back.
    secrets: Vec<String>,
}

impl Restorer {
    fn value(&mut self, pointer: &str, new: &mut Value, old: Option<(&Value, View)>) -> Result<(), EditError> {
        if let Some((stored, view)) = old.filter(|(stored, view)| *stored != new && redacted(*view) == *new) {
            view.visit_leaves(&mut |at, leaf| {
                let number = stored.pointer(at).filter(|number| number.is_number() && leaf.number::<f64>().is_none());
                self.secrets.extend(
                    leaf.stored_pieces()
                        .into_iter()
                        .filter(|(_, is_hidden)| *is_hidden)
                        .map(|(secret, _)| secret)
                        .chain(number.map(Value::to_string)),
                );
                true
            });
            *new = stored.clone();
            return Ok(());
        }
        if old.is_some_and(|(stored, _)| stored == new) {
            return Ok(());
        }
        match new {
            Value::Object(object) => object.iter_mut().try_for_each(|(key, child)| {
                let before = old.and_then(|(stored, view)| stored.get(key).zip(view.field(key)));
                self.refuse_marks(pointer, key, before.map(|_| key.as_str()).unwrap_or_default())?;
                self.value(&child_pointer(pointer, key), child, before)
            }),
            Value::Array(array) => {
                let before: Vec<(&Value, View)> = old
                    .and_then(|(stored, view)| Some(stored.as_array()?.iter().zip(view.elements()).collect()))
                    .unwrap_or_default();
                // A list of pairs may have been reordered, and a pair is known by its name.
                let label = |value: &Value| ["name", "key", "id"].into_iter().find_map(|key| value.get(key).cloned());
                let labels: Vec<_> = array.iter().map(label).collect();
                let was_renamed =
                    |(stored, _): &&(&Value, View)| labels.len() == before.len() && !labels.contains(&label(stored));
                array.iter_mut().enumerate().try_for_each(|(at, element)| {
                    let is_same = |(stored, _): &&(&Value, View)| label(stored) == label(element);
                    let counterpart = before
                        .get(at)
                        .filter(is_same)
                        .or_else(|| before.iter().filter(|_| label(element).is_some()).find(is_same))
                        .or_else(|| before.get(at).filter(was_renamed))
                        .copied();
                    self.value(&format!("{pointer}/{at}"), element, counterpart)
                })
            }
            Value::String(text) => {
                let pieces = old.map(|(_, view)| view.stored_pieces()).unwrap_or_default();
                let stored: String = pieces.iter().map(|(piece, _)| piece.as_str()).collect();
                if text.contains(REDACTED) {
                    *text = self.text(text, &pieces).ok_or_else(|| self.unrestorable(pointer))?;
                }
                self.refuse_marks(pointer, &text.replace(REDACTED, ""), &stored)
            }
            _ => Ok(()),
        }
    }

    /// `text` with each mark replaced by the secret that followed the same word in the stored text.
    fn text(&mut self, text: &str, pieces: &[(String, bool)]) -> Option<String> {
        let lead = |before: &str| {
            pattern!(r"[A-Za-z0-9_-]*[^A-Za-z0-9_]*$")
                .find(before.get(before.floor_char_boundary(before.len().saturating_sub(200))..).unwrap_or_default())
                .map_or("", |found| found.as_str())
                .replace(char::is_whitespace, "")
        };
        let (mut known, mut before): (Vec<(String, &str)>, &str) = (Vec::new(), "");
        for (piece, is_hidden) in pieces {
            if *is_hidden {
                known.push((lead(before), piece));
            } else {
                // Text that really says [redacted] stands for itself.
                let mut parts: Vec<&str> = piece.split(REDACTED).collect();
                before = parts.pop().unwrap_or_default();
                known.extend(parts.into_iter().map(|part| (lead(part), REDACTED)));
            }
        }
        let mut parts: Vec<&str> = text.split(REDACTED).collect();
        let (end, mut whole) = (parts.pop()?, String::new());
        let leads: Vec<String> = parts.iter().map(|part| lead(part)).collect();
        for (at, (part, wanted)) in parts.iter().zip(&leads).enumerate() {
            let candidates: Vec<&str> =
                known.iter().filter(|(lead, _)| lead == wanted).map(|(_, secret)| *secret).collect();
            let (count, rank) = (
                leads.iter().filter(|lead| *lead == wanted).count(),
                leads.iter().take(at).filter(|lead| *lead == wanted).count(),
            );
            let is_certain = count == candidates.len()
                || (count < candidates.len() && candidates.windows(2).all(|pair| pair.first() == pair.last()));
            let secret = candidates.get(rank).filter(|_| is_certain)?;
            self.secrets.extend((*secret != REDACTED).then(|| secret.to_string()));
            whole.extend([*part, secret]);
        }
        Some(whole + end)
    }

    /// Saving a shortened value would lose the rest of it.
    fn refuse_marks(&self, pointer: &str, text: &str, stored: &str) -> Result<(), EditError> {
        match pattern!(r"…\[\+[0-9]+ (?:chars|items|keys)\]").find(text).filter(|mark| !stored.contains(mark.as_str()))
        {
            Some(mark) => Err(format!(
                "{} holds {}, so it is a shortened copy; change only the part that you mean, with operations",
                self.place(pointer),
                mark.as_str()
            )
            .into()),
            None if text.contains(REDACTED) && !stored.contains(REDACTED) => Err(self.unrestorable(pointer)),
            None => Ok(()),
        }
    }

    fn unrestorable(&self, pointer: &str) -> EditError {
        format!("{} holds {REDACTED}, which stands for a secret only in the node, parameter and place where it was read; give the real value, or use a credential", self.place(pointer)).into()
    }

    fn place(&self, pointer: &str) -> String {
        if self.node.is_empty() {
            clip(pointer, 200).into()
        } else {
            format!("{} of \"{}\"", clip(pointer, 200), self.node)
        }
    }
}

/// The hosts that a node's parameters name. Where an expression makes the host, the expression stands for it.
fn destinations(node: &Object) -> BTreeSet<String> {
    fn collect(key: &str, value: &Value, hosts: &mut BTreeSet<String>) {
        match value {
            Value::Object(object) => object.iter().for_each(|(key, child)| collect(key, child, hosts)),
            Value::Array(array) => array.iter().for_each(|child| collect(key, child, hosts)),
            Value::String(text) => {
                let authorities = pattern!(r#"://((?:\{\{.*?\}\}|[^\s/?#'"`\\])*)"#)
                    .captures_iter(text)
                    .filter_map(|groups| groups.get(1));
                hosts.extend(authorities.filter_map(|found| found.as_str().rsplit('@').next()).map(str::to_lowercase));
                let is_address = pattern!("(?i)(?:url|uri|host|hostname|endpoint|proxy|server|domain)$").is_match(key);
                if is_address && !pattern!("^=?[a-zA-Z]+://").is_match(text) {
                    hosts.extend(
                        pattern!(r"^=?((?:\{\{.*?\}\}|[^/?])+)")
                            .captures(text)
                            .and_then(|groups| groups.get(1))
                            .map(|start| start.as_str().to_owned()),
                    );
                }
            }
            _ => {}
        }
    }
    let mut hosts = BTreeSet::new();
    // A URL in the body of a request is data, and not where the request goes.
    let is_payload = |key: &str| {
        text_of(node, "type").contains(".httpRequest") && matches!(key, "jsonBody" | "body" | "bodyParameters")
    };
    let parameters = node.get("parameters").and_then(Value::as_object).into_iter().flatten();
    parameters.filter(|(key, _)| !is_payload(key)).for_each(|(key, value)| collect(key, value, &mut hosts));
    hosts
}
