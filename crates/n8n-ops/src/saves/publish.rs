//! Saving, publishing and unpublishing. Each is confirmed by reading it back, and a failure reports the real state.

use json_view::Call;
use n8n_api::client::Error;
use workflow_edit::{Definition, Document};

use crate::Instance;
use crate::OpsError;

/// Saves `new` over `before`. With `as_draft`, a published version stays as it is.
pub(super) async fn save(
    instance: &Instance,
    before: &Document,
    new: &Definition,
    as_draft: bool,
) -> Result<Document, OpsError> {
    let saved_as = match put(instance, before, new, as_draft).await {
        Ok(saved_as) => saved_as,
        Err(error) => return Err(after_failure(instance, before, format!("the save failed: {error}")).await),
    };
    let now = instance.read_again(&before.stored().id).await;
    let now = now.map_err(|error| error.and("n8n did accept the save, so read the workflow before trying again"))?;
    // What is there now would be reported, and perhaps published, as ours.
    match saved_as.filter(|ours| now.stored().version_id.as_ref() != Some(ours)) {
        Some(ours) => Err(OpsError::new(format!(
            "the change was saved as version {ours}, but somebody else saved right after it, so nothing more was done; read the workflow again"
        ))
        .with_diff(before.diff(&now))),
        None => Ok(now),
    }
}

/// Gives the id of the version that was made, if n8n's answer has it.
async fn put(
    instance: &Instance,
    before: &Document,
    new: &Definition,
    as_draft: bool,
) -> Result<Option<String>, Error> {
    let body = new.body(before.as_stored().ok().as_ref());
    instance.client().save_workflow(&before.stored().id, body, as_draft).await
}

async fn activate(instance: &Instance, id: &str, version_id: Option<&str>) -> Result<(), Error> {
    let outcome = instance.client().publish_workflow(id, version_id).await;
    instance.writes.note_published(id);
    outcome
}

/// Publishes `version`, a stored version of `current`, or else what was saved last.
pub(super) async fn publish(
    instance: &Instance,
    current: &Document,
    version: Option<&Document>,
) -> Result<Document, OpsError> {
    let id = &current.stored().id;
    let mut wanted = version.unwrap_or(current).stored().version_id.clone();
    // Without drafts n8n ignores the version that it is asked to publish, so the old one has to be saved again.
    if let Some(version) = version.filter(|_| wanted != current.stored().version_id)
        && !instance.client().has_drafts().await?
    {
        let Definition { nodes, connections, .. } = version.as_stored()?;
        let restored = Definition { nodes, connections, ..current.as_stored()? };
        refuse_if_changed(instance, current).await?;
        wanted.clone_from(&save(instance, current, &restored, false).await?.stored().version_id);
    }
    let outcome = activate(instance, id, wanted.as_deref()).await;
    let now = instance
        .read_again(id)
        .await
        .map_err(|error| error.and("so it is not known whether the workflow was published"))?;
    // Early 1.x versions do not say which version is live; there is only one.
    let is_live =
        now.stored().active && now.stored().active_version_id.as_ref().is_none_or(|live| Some(live) == wanted.as_ref());
    match outcome {
        Ok(()) if is_live => Ok(now),
        // Only the answer was lost. A 500 is n8n's own word that it failed.
        Err(error) if is_live && error.may_have_been_taken() && !matches!(error, Error::Status { status: 500, .. }) => {
            Ok(now)
        }
        Ok(()) => Err(after_failure(
            instance,
            current,
            "n8n accepted the publish, but reading it back does not show it".into(),
        )
        .await),
        Err(error) => Err(after_failure(instance, current, format!("publishing failed: {error}")).await),
    }
}

pub(super) async fn unpublish(instance: &Instance, current: &Document) -> Result<Document, OpsError> {
    let id = &current.stored().id;
    if let Some(live) = &current.stored().active_version_id {
        instance.writes.note_unpublished(id, live);
    }
    let outcome = instance.client().unpublish_workflow(id).await;
    let now = instance.read_again(id).await?;
    match (now.stored().active, outcome) {
        (false, _) => Ok(now),
        (true, Err(error)) => Err(OpsError::from(error).and("the workflow is still published")),
        (true, Ok(())) => Err(OpsError::new("n8n accepted the request, but the workflow is still published")),
    }
}

/// n8n has no conflict check, so this is ours. It belongs just before a write: the checks before it can take seconds.
pub(super) async fn refuse_if_changed(instance: &Instance, before: &Document) -> Result<Document, OpsError> {
    let now = instance.read_again(&before.stored().id).await.map_err(|error| error.and("nothing was saved"))?;
    let (old, new) = (before.stored(), now.stored());
    // The name and the settings are outside of versions.
    let is_unchanged = (&old.version_id, &old.active_version_id, old.active, old.archived, old.tags())
        == (&new.version_id, &new.active_version_id, new.active, new.archived, new.tags())
        && before.as_stored()? == now.as_stored()?;
    if is_unchanged {
        return Ok(now);
    }
    let message = format!(
        "nothing was saved: somebody else changed the workflow during this call, and it is now at version {}; read it again",
        new.version_id.as_deref().unwrap_or_default()
    );
    Err(OpsError::new(message).with_diff(before.diff(&now)))
}

/// The triggers of `published` that may not have started. With drafts, n8n starts them after its reply, and tells nobody
/// if one fails.
pub(super) async fn unconfirmed_triggers(instance: &Instance, published: &Document) -> Vec<String> {
    let running = published.running_version();
    let triggers = running.stored().enabled_nodes().filter(|node| node.is_started_by_publishing());
    let names: Vec<String> = triggers.map(|trigger| trigger.node.name.clone()).collect();
    if names.is_empty() || instance.client().has_drafts().await == Ok(false) { Vec::new() } else { names }
}

/// A write that failed may have changed something all the same. Finds out what, and brings a live workflow back up.
async fn after_failure(instance: &Instance, before: &Document, what: String) -> OpsError {
    let (old, error) = (before.stored(), OpsError::new(what));
    let look = Call::new("get_workflow").with("id", old.id.as_str());
    let now = match instance.read_again(&old.id).await {
        Ok(now) => now,
        Err(cause) => {
            return error
                .and(format!("the workflow's state is unknown, as it cannot be read: {cause}"))
                .suggesting(look);
        }
    };
    let new = now.stored();
    if old.active && !new.active {
        return match restore(instance, before, &now).await {
            Ok(restored) if restored.stored().active => {
                let left = before.diff(&restored);
                let except =
                    if left.is_empty() { "" } else { ", except for data.diff, as n8n's API cannot remove a setting" };
                error
                    .and(format!(
                        "that took the workflow offline, so the previous version was restored and is live again{except}"
                    ))
                    .with_diff(left)
            }
            Ok(_) => error
                .and("THE WORKFLOW IS OFFLINE: n8n accepted its previous version, but it is not live")
                .suggesting(look),
            Err(cause) => error
                .and(format!("THE WORKFLOW IS OFFLINE, and restoring its previous version failed: {cause}"))
                .suggesting(look),
        };
    }
    let (diff, version_id) = (before.diff(&now), new.version_id.as_deref().unwrap_or_default());
    let live = match (new.active, new.active_version_id == old.active_version_id) {
        (false, _) => "the workflow is not published".into(),
        (true, true) => "the live version is unchanged".into(),
        (true, false) => format!("version {} is live now", new.active_version_id.as_deref().unwrap_or(version_id)),
    };
    if diff.is_empty() && new.name == old.name {
        error.and(format!("this step stored nothing, and {live}"))
    } else {
        error
            .and(format!("the changes in data.diff were stored all the same, as version {version_id}, and {live}"))
            .with_diff(diff)
    }
}

async fn restore(instance: &Instance, before: &Document, now: &Document) -> Result<Document, OpsError> {
    let old = before.stored();
    let has_drafts = instance.client().has_drafts().await?;
    if !has_drafts {
        put(instance, now, &before.as_stored()?, false).await?;
    }
    activate(instance, &old.id, old.active_version_id.as_deref().filter(|_| has_drafts)).await?;
    instance.read_again(&old.id).await
}
