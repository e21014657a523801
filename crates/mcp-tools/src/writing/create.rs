//! Creating a workflow.

use json_view::Call;
use n8n_api::Workflow;
use n8n_api::client::{Error, Method, answered_workflow};
use serde::Serialize;
use workflow_edit::{Definition, Document, NEWER_SETTINGS, Problem, Severity};

use super::publish::{publish, unconfirmed_triggers};
use super::settings::{not_stored, without_discarded};
use super::tags::set_tags;
use super::validation::{shortened, validated};
use crate::Failure;
use crate::context::Context;

/// Which errors keep a workflow from being created.
#[derive(Clone, Copy)]
pub(crate) enum Strictness {
    /// All: the caller wrote it, and can mend it.
    Written,
    /// Only those that n8n cannot store: somebody else wrote it, and it is easier to mend once it is in.
    Imported,
}

pub(crate) struct NewWorkflow {
    pub(crate) definition: Definition,
    pub(crate) tags: Vec<String>,
    pub(crate) active: bool,
    pub(crate) strictness: Strictness,
    pub(crate) notes: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Created {
    pub(crate) id: String,
    pub(crate) name: String,
    pub(crate) active: bool,
    pub(crate) version_id: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) warnings: Vec<Problem>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) notes: Vec<String>,
    /// What its message has to add about triggers.
    #[serde(skip)]
    unconfirmed: String,
}

impl Created {
    pub(crate) fn message(&self) -> String {
        format!(
            "Created {} as {}; it is {}{}",
            self.name,
            self.id,
            if self.active { "published" } else { "not published" },
            self.unconfirmed
        )
    }
}

pub(crate) async fn create(context: &Context, new: NewWorkflow) -> Result<Created, Failure> {
    let NewWorkflow { mut definition, tags, active, strictness, mut notes } = new;
    if definition.name.trim().is_empty() || definition.name.chars().count() > 128 {
        return Err(Failure::new("a workflow's name must have 1 to 128 characters"));
    }
    notes.extend(without_discarded(&mut definition, None));
    notes.extend(definition.complete(None)?);
    let refuses = match strictness {
        Strictness::Imported if !active => {
            |problem: &Problem| matches!(problem.rule, "duplicateName" | "connectionToNothing")
        }
        _ => |problem: &Problem| problem.severity == Severity::Error,
    };
    let mut warnings = validated(context, None, &Document::of(&definition, &context.redactor())?, refuses).await?;
    notes.extend(shortened(&mut warnings));

    let mut stored = context.document(post(context, &mut definition, &mut notes).await?);
    notes.extend(Definition::read(stored.stored().root()).ok().and_then(|kept| not_stored(&definition, &kept)));
    let id = stored.stored().id.clone();
    let exists = |failure: Failure| {
        failure
            .and(format!("the workflow was created all the same, as {id}; do not create it again"))
            .suggesting(Call::new("get_workflow").with("id", id.as_str()))
    };
    if !tags.is_empty() {
        set_tags(context, &id, &tags)
            .await
            .map_err(|error| exists(Failure::new(format!("the tags were not set: {error}"))))?;
    }
    let mut unconfirmed = String::new();
    if active {
        stored = publish(context, &stored, None).await.map_err(exists)?;
        unconfirmed = unconfirmed_triggers(context, &stored).await;
    }
    let Workflow { name, active, version_id, .. } = stored.stored();
    Ok(Created {
        id: id.clone(),
        name: name.clone(),
        active: *active,
        version_id: version_id.clone(),
        warnings,
        notes,
        unconfirmed,
    })
}

async fn post(context: &Context, definition: &mut Definition, notes: &mut Vec<String>) -> Result<Workflow, Failure> {
    let send = async |definition: &Definition| {
        context.client().send(Method::POST, &["workflows"], &Vec::new(), Some(definition.body(None))).await
    };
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
    match answer.and_then(answered_workflow) {
        Ok(created) => Ok(created),
        Err(error) if error.may_have_been_taken() => Err(Failure::from(error)
            .and("the workflow may have been created all the same")
            .suggesting(Call::new("list_workflows").with("name", definition.name.as_str()))),
        Err(error) => Err(Failure::from(error).and("nothing was created")),
    }
}
