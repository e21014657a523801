//! Makes a stranger's workflow fit to be created here: no tie to its author's instance, and a graph that n8n takes.

use std::collections::{BTreeSet, HashSet};

use json_view::{Raw, clip, pattern};
use n8n_model::node_types::{NodeType, Reference, Role};
use serde_json::{Value, json};

use crate::complete::give_webhook;
use crate::definition::{name_of, text_of, type_of};
use crate::{Definition, EditError, Imported, Object, import};

/// The settings that belong to a workflow's logic. The others are its author's choices for another instance.
const PORTABLE_SETTINGS: [&str; 3] = ["executionOrder", "binaryMode", "executionTimeout"];

/// A host that can never be reached.
const NOWHERE: &str = "your-n8n.invalid";

/// A workflow that is ready to be created.
#[derive(Debug, Clone)]
pub struct Adopted {
    /// The definition.
    pub definition: Definition,
    /// What was repaired, and what is left to do.
    pub notes: Vec<String>,
}

/// The path of a webhook in the sample, and in its copy.
struct MovedPath {
    old: String,
    new: String,
}

/// The workflow in `original`, cut loose from its author.
pub fn adopt(original: Raw) -> Result<Adopted, EditError> {
    let Imported { mut definition, .. } = import(original.json())?;
    let mut notes = Vec::new();
    if let Some(zone) = definition.settings.get("timezone").and_then(Value::as_str) {
        notes.push(format!("its author's time zone was {}; here it follows the instance's", clip(zone, 60)));
    }
    definition.settings.retain(|key, _| PORTABLE_SETTINGS.contains(&key.as_str()));
    definition.settings.entry("executionOrder").or_insert("v1".into());
    name_uniquely(&mut definition.nodes, &mut notes);
    let mark: String = uuid::Uuid::new_v4().simple().to_string().chars().take(8).collect();
    let mut moved = Vec::new();
    for node in &mut definition.nodes {
        // n8n would bind them to the user's own credentials of the same name.
        node.shift_remove("credentials");
        mend(node, &mut notes);
        unlink(node, &original.field_text("id"), &mut notes);
        moved.extend(give_own_address(node, &mark, &mut notes));
    }
    for node in definition.nodes.iter_mut().filter(|node| type_of(node).role() != Role::Note) {
        if node.get_mut("parameters").is_some_and(|parameters| cut_calls_home(parameters, &moved)) {
            notes.push(format!("{} named its author's n8n; put your own address in place of {NOWHERE}", name_of(node)));
        }
    }
    reconnect(&mut definition, &mut notes);
    Ok(Adopted { definition, notes })
}

fn name_uniquely(nodes: &mut [Object], notes: &mut Vec<String>) {
    let mut taken: HashSet<String> = nodes.iter().map(|node| name_of(node).to_owned()).collect();
    let mut seen = HashSet::new();
    for node in nodes.iter_mut().filter(|node| name_of(node).is_empty() || !seen.insert(name_of(node).to_owned())) {
        let old = Some(name_of(node)).filter(|name| !name.is_empty()).unwrap_or(type_of(node).name()).to_owned();
        let name = (2..).map(|count| format!("{old} {count}")).find(|name| taken.insert(name.clone()));
        let name = name.unwrap_or_default();
        if type_of(node).role() != Role::Note {
            notes.push(format!("a node without a name of its own is now \"{name}\", and is not connected"));
        }
        node.insert("name".into(), name.into());
    }
}

fn mend(node: &mut Object, notes: &mut Vec<String>) {
    let is_point = |value: &Value| value.as_array().is_some_and(|xy| xy.len() == 2 && xy.iter().all(Value::is_number));
    node.retain(|key, value| match key.as_str() {
        "position" => is_point(value),
        "parameters" => value.is_object(),
        "id" | "notes" => value.is_string(),
        _ => true,
    });
    // The editor wrote it before nodes had versions.
    node.entry("typeVersion").or_insert(1.into());
    if let Some(NodeType(successor)) = type_of(node).successor() {
        node.insert("type".into(), successor.into());
        notes.push(format!("{} was the Start node, which n8n has removed, and is now a Manual Trigger", name_of(node)));
    }
}

/// Empties the parameters that name a workflow or a data table of the author's.
fn unlink(node: &mut Object, own_id: &str, notes: &mut Vec<String>) {
    let name = name_of(node).to_owned();
    let type_name = text_of(node, "type").to_owned();
    for (key, parameter) in node.get_mut("parameters").and_then(Value::as_object_mut).into_iter().flatten() {
        let what = match NodeType(&type_name).reference_in(key) {
            Some(Reference::Workflow) => "workflow",
            Some(Reference::DataTable) => "data table",
            None => continue,
        };
        let target = parameter.get("value").unwrap_or(parameter);
        let target = target.as_str().map_or_else(|| target.to_string(), String::from);
        if target.starts_with('=') && target.contains("{{") {
            continue;
        }
        let calls_itself = !own_id.is_empty() && target.trim_start_matches('=') == own_id;
        if !calls_itself {
            let known_as = parameter.get("cachedResultName").and_then(Value::as_str);
            let known_as = known_as.map(|name| format!(" (its author's was \"{}\")", clip(name, 60)));
            notes.push(format!("choose the {what} that {name} uses{}", known_as.unwrap_or_default()));
        }
        let (value, mode) = if calls_itself { ("={{ $workflow.id }}", "id") } else { ("", "list") };
        *parameter =
            if parameter.is_object() { json!({"__rl": true, "value": value, "mode": mode}) } else { value.into() };
    }
}

/// Two copies of one sample must not claim the same URL. `mark` is the same within a copy, as nodes may share a path.
fn give_own_address(node: &mut Object, mark: &str, notes: &mut Vec<String>) -> Vec<MovedPath> {
    let old_id = text_of(node, "webhookId").to_owned();
    if node.contains_key("webhookId") {
        give_webhook(node);
    }
    if !type_of(node).has_chosen_path() {
        return Vec::new();
    }
    let (name, id) = (name_of(node).to_owned(), text_of(node, "webhookId").to_owned());
    let mut moved = vec![MovedPath { old: old_id, new: id.clone() }];
    for pointer in ["/path", "/options/path"] {
        let Some(Value::String(path)) = node.get_mut("parameters").and_then(|all| all.pointer_mut(pointer)) else {
            continue;
        };
        // n8n itself puts the webhook's id in front of a path with variables.
        if !path.is_empty() && *path != id && !path.split('/').any(|segment| segment.starts_with(':')) {
            let old = path.trim_matches('/').to_owned();
            *path = format!("{old}-{mark}");
            moved.push(MovedPath { old, new: path.clone() });
            notes.push(format!("{name} listens at the path {}", clip(path, 100)));
        }
    }
    moved
}

/// Replaces the host in each URL of n8n's cloud, and in each that leads to one of the sample's own `moved` webhooks.
/// Running the sample would otherwise send the user's data to its author. Says whether there was one.
fn cut_calls_home(value: &mut Value, moved: &[MovedPath]) -> bool {
    let text = match value {
        Value::Array(all) => {
            return all.iter_mut().map(|child| cut_calls_home(child, moved)).filter(|cut| *cut).count() > 0;
        }
        Value::Object(all) => {
            return all.values_mut().map(|child| cut_calls_home(child, moved)).filter(|cut| *cut).count() > 0;
        }
        Value::String(text) => text,
        _ => return false,
    };
    let url = pattern!(r"https?://([\w.:-]+)(?:(/(?:webhook|form|mcp)(?:-test)?/)([\w/-]+))?");
    let replaced = url.replace_all(text, |found: &regex::Captures| {
        let [whole, host, route, path] = [0, 1, 2, 3].map(|at| found.get(at).map_or("", |part| part.as_str()));
        let own = moved.iter().find(|MovedPath { old, .. }| {
            !old.is_empty() && [old.clone(), format!("{old}/sse")].contains(&path.into())
        });
        match own {
            Some(MovedPath { old, new }) => format!("https://{NOWHERE}{route}{}", path.replacen(old, new, 1)),
            None if host.ends_with(".n8n.cloud") => format!("https://{NOWHERE}{route}{path}"),
            None => whole.into(),
        }
    });
    let replaced = Some(replaced.into_owned()).filter(|replaced| replaced != text);
    replaced.map(|replaced| *text = replaced).is_some()
}

/// Points each link that names no node at the node that it must mean, and removes the others.
fn reconnect(definition: &mut Definition, notes: &mut Vec<String>) {
    let names: HashSet<String> = definition.nodes.iter().map(|node| name_of(node).to_owned()).collect();
    let targets: HashSet<String> = definition.links().into_iter().map(|link| link.to).collect();
    let is_idle_trigger =
        |node: &&Object| type_of(node).is_trigger() && !definition.connections.contains_key(name_of(node));

    let missing: BTreeSet<&String> =
        definition.connections.keys().chain(&targets).filter(|name| !names.contains(*name)).collect();
    let lost_starts: Vec<&String> = missing.iter().copied().filter(|name| !targets.contains(*name)).collect();
    let only = |found: Vec<&Object>| if let [node] = found[..] { Some(name_of(node).to_owned()) } else { None };
    let meant = |name: &String| {
        let is_alike = |node: &&Object| {
            text_of(node, "id") == name || name_of(node).trim().to_lowercase() == name.trim().to_lowercase()
        };
        only(definition.nodes.iter().filter(is_alike).collect()).or_else(|| {
            only(definition.nodes.iter().filter(is_idle_trigger).collect()).filter(|_| lost_starts == [name])
        })
    };
    let repairs: Vec<(String, Option<String>)> = missing.iter().map(|name| ((*name).clone(), meant(name))).collect();
    for (old, new) in repairs {
        let (links, shown) = (definition.connections.shift_remove(&old), clip(&old, 60));
        let Some(new) = new else {
            definition.remove_links(|link| link.to == old);
            notes.push(format!("the sample has no node \"{shown}\", so its connections were removed; check the flow"));
            continue;
        };
        if let Some(links) = links {
            definition.connections.entry(&new).or_insert(links);
        }
        definition.redirect_links(&old, &new);
        notes.push(format!("the sample has no node \"{shown}\"; its connections now belong to \"{new}\""));
    }
}
