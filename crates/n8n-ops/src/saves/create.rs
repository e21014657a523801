//! Creating a workflow.

use json_view::Call;
use n8n_api::Workflow;
use n8n_api::client::Error;
use serde::Serialize;
use workflow_edit::{Definition, Document, NEWER_SETTINGS, Object, Problem, Severity};

use super::new_problems::{shortened, validated};
use super::publish::{publish, unconfirmed_triggers};
use super::settings::{not_stored, without_discarded};
use super::tags::set_tags;
use crate::Instance;
use crate::OpsError;
use crate::workflows::{WorkflowFile, read_workflow_file};

/// The longest name that n8n takes.
pub(crate) const NAME_CHARS: usize = 128;

/// Which errors keep a workflow from being created.
#[derive(Clone, Copy)]
pub(crate) enum Strictness {
    /// All: the caller wrote it, and can mend it.
    Written,
    /// Only those that n8n cannot store: somebody else wrote it, and it is easier to mend once it is in.
    Imported,
}

/// A workflow that the caller has written.
#[derive(Debug, Clone, Default)]
pub struct NewWorkflow {
    /// Its name.
    pub name: String,
    /// Its nodes. Ids and positions are filled in.
    pub nodes: Vec<Object>,
    /// Its connections.
    pub connections: Object,
    /// Its settings.
    pub settings: Object,
    /// The names of its tags.
    pub tags: Vec<String>,
    /// Whether to publish it.
    pub active: bool,
}

/// A workflow from any source, ready to be checked and created.
pub(crate) struct Prepared {
    pub(crate) definition: Definition,
    pub(crate) tags: Vec<String>,
    pub(crate) active: bool,
    pub(crate) strictness: Strictness,
    pub(crate) notes: Vec<String>,
}

/// A workflow that was created.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Created {
    /// Its id.
    pub id: String,
    /// Its name.
    pub name: String,
    /// Whether it is published.
    pub active: bool,
    /// Its first version.
    pub version_id: Option<String>,
    /// The first few things that may be wrong with it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Problem>,
    /// What was left out or changed on the way.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// The triggers that n8n does not confirm to have started.
    #[serde(skip)]
    pub unconfirmed_triggers: Vec<String>,
}

/// Creates a workflow, unless it has errors.
pub async fn create(instance: &Instance, new: NewWorkflow) -> Result<Created, OpsError> {
    let NewWorkflow { name, nodes, connections, mut settings, tags, active } = new;
    settings.retain(|_, value| !value.is_null() && value != "");
    // As in n8n's editor. Without it, branches run in the order of n8n before 1.0.
    settings.entry("executionOrder").or_insert("v1".into());
    let mut definition = Definition { name, ..Definition::default() };
    definition.replace_nodes(nodes, |_| false);
    definition.replace_connections(connections)?;
    definition.merge_settings(settings)?;
    definition.refuse_placeholders()?;
    create_prepared(instance, Prepared { definition, tags, active, strictness: Strictness::Written, notes: Vec::new() })
        .await
}

/// Creates an unpublished workflow from a file.
pub async fn create_from_file(instance: &Instance, path: String) -> Result<Created, OpsError> {
    let WorkflowFile { mut definition, stem, is_export, notes } = read_workflow_file(instance, path).await?;
    definition.refuse_placeholders()?;
    // A clipboard copy has no name.
    if definition.name.trim().is_empty() {
        definition.name = stem;
    }
    // An export without this setting is of a workflow that runs in the order of n8n before 1.0.
    if !is_export {
        definition.settings.entry("executionOrder").or_insert("v1".into());
    }
    let prepared = Prepared { definition, tags: Vec::new(), active: false, strictness: Strictness::Imported, notes };
    create_prepared(instance, prepared).await
}

pub(crate) async fn create_prepared(instance: &Instance, prepared: Prepared) -> Result<Created, OpsError> {
    let Prepared { mut definition, tags, active, strictness, mut notes } = prepared;
    if definition.name.trim().is_empty() || definition.name.chars().count() > NAME_CHARS {
        return Err(OpsError::new(format!("a workflow's name must have 1 to {NAME_CHARS} characters")));
    }
    notes.extend(without_discarded(&mut definition, None));
    notes.extend(definition.complete(None)?);
    let refuses = match strictness {
        Strictness::Imported if !active => {
            |problem: &Problem| matches!(problem.rule, "duplicateName" | "connectionToNothing")
        }
        _ => |problem: &Problem| problem.severity == Severity::Error,
    };
    let mut warnings = validated(instance, None, &Document::of(&definition, &instance.redactor())?, refuses).await?;
    notes.extend(shortened(&mut warnings));

    let mut stored = instance.document(post(instance, &mut definition, &mut notes).await?);
    notes.extend(Definition::read(stored.stored().root()).ok().and_then(|kept| not_stored(&definition, &kept)));
    let id = stored.stored().id.clone();
    let exists = |error: OpsError| {
        error
            .and(format!("the workflow was created all the same, as {id}; do not create it again"))
            .suggesting(Call::new("get_workflow").with("id", id.as_str()))
    };
    if !tags.is_empty() {
        set_tags(instance, &id, &tags)
            .await
            .map_err(|error| exists(OpsError::new(format!("the tags were not set: {error}"))))?;
    }
    let mut unconfirmed = Vec::new();
    if active {
        stored = publish(instance, &stored, None).await.map_err(exists)?;
        unconfirmed = unconfirmed_triggers(instance, &stored).await;
    }
    let Workflow { name, active, version_id, .. } = stored.stored();
    Ok(Created {
        id: id.clone(),
        name: name.clone(),
        active: *active,
        version_id: version_id.clone(),
        warnings,
        notes,
        unconfirmed_triggers: unconfirmed,
    })
}

async fn post(instance: &Instance, definition: &mut Definition, notes: &mut Vec<String>) -> Result<Workflow, OpsError> {
    let send = async |definition: &Definition| instance.client().create_workflow(definition.body(None)).await;
    let mut answer = send(definition).await;
    // 1.x refuses what only 2.x has before it stores anything, so asking again is safe.
    if matches!(&answer, Err(Error::Status { status: 400, message, .. }) if message.contains("additional properties")) {
        let mut dropped: Vec<&str> =
            NEWER_SETTINGS.into_iter().filter(|key| definition.settings.shift_remove(*key).is_some()).collect();
        dropped.extend(definition.node_groups.take().filter(|groups| !groups.is_empty()).map(|_| "nodeGroups"));
        if !dropped.is_empty() {
            notes.push(format!("left out, as this n8n does not have them: {}", dropped.join(", ")));
            answer = send(definition).await;
        }
    }
    match answer {
        Ok(created) => Ok(created),
        Err(error) if error.may_have_been_taken() => Err(OpsError::from(error)
            .and("the workflow may have been created all the same")
            .suggesting(Call::new("list_workflows").with("name", definition.name.as_str()))),
        Err(error) => Err(OpsError::from(error).and("nothing was created")),
    }
}
