//! Publishing, rolling back and unpublishing a workflow as it is stored.

use super::Locked;
use super::publish::{publish, unconfirmed_triggers, unpublish};
use super::renames::refuse_lost_state;
use super::unseen_draft::refuse_unseen_draft;
use crate::workflows::published_callers;
use crate::{Instance, OpsError};

/// What publishing or unpublishing did.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ActivationChange {
    /// The workflow was as wanted already.
    None,
    /// What was saved last is live now.
    PublishedLatest,
    /// An older version is live now.
    PublishedVersion,
    /// Nothing is live now.
    Unpublished,
}

/// A workflow after it was published or unpublished.
#[derive(Debug)]
pub struct Activation {
    /// Its id.
    pub id: String,
    /// Its name.
    pub name: String,
    /// What was done.
    pub change: ActivationChange,
    /// Whether it is published.
    pub active: bool,
    /// The version that is live.
    pub active_version_id: Option<String>,
    /// The version to roll back to.
    pub previous_version_id: Option<String>,
    /// Whether it had to be taken out of the archive.
    pub was_archived: bool,
    /// The names of the published workflows whose calls to it now fail.
    pub broken_callers: Option<String>,
    /// The triggers that n8n does not confirm to have started.
    pub unconfirmed_triggers: Vec<String>,
}

/// Unpublishes the workflow that `reference` names, or publishes it: `version_id`, or else what was saved last.
pub async fn set_active(
    instance: &Instance,
    reference: &str,
    active: bool,
    version_id: Option<&str>,
) -> Result<Activation, OpsError> {
    let Locked { workflow: mut current, _guard } = Locked::read(instance, reference).await?;
    let stored = current.stored();
    let (id, previous, was_archived) = (stored.id.clone(), stored.active_version_id.clone(), stored.archived);
    let mut older = None;
    if active {
        match version_id.map(str::trim) {
            None => refuse_unseen_draft(instance, &current, "versionId").await?,
            Some(latest) if Some(latest) == stored.version_id.as_deref() => {}
            Some(version_id) => older = Some(instance.version(&current, version_id).await?),
        }
        refuse_lost_state(&current, older.as_ref().unwrap_or(&current))?;
    }
    if was_archived {
        instance.client().unarchive_workflow(&id).await.map_err(|error| {
            format!("the workflow is archived, and this n8n's API did not take it out ({error}); do that in the editor")
        })?;
        current = instance.read_again(&id).await?;
    }

    let wanted = &older.as_ref().unwrap_or(&current).stored().version_id;
    let (mut change, mut unconfirmed) = (ActivationChange::None, Vec::new());
    if active && !(current.stored().active && *wanted == current.stored().active_version_id) {
        current = publish(instance, &current, older.as_ref()).await?;
        change = if older.is_some() { ActivationChange::PublishedVersion } else { ActivationChange::PublishedLatest };
        unconfirmed = unconfirmed_triggers(instance, &current).await;
    } else if !active && current.stored().active {
        current = unpublish(instance, &current).await?;
        change = ActivationChange::Unpublished;
    }

    let now = current.stored();
    // Without drafts, a sub-workflow runs whether it is published or not.
    let breaks_calls = !now.active && instance.client().has_drafts().await.unwrap_or(false);
    Ok(Activation {
        broken_callers: if breaks_calls { published_callers(instance, &id).await.ok().flatten() } else { None },
        id,
        name: now.name.clone(),
        change,
        active: now.active,
        previous_version_id: previous.filter(|previous| now.active_version_id.as_ref() != Some(previous)),
        active_version_id: now.active_version_id.clone(),
        was_archived,
        unconfirmed_triggers: unconfirmed,
    })
}
