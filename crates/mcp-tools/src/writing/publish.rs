//! Saving, publishing and unpublishing. Each is confirmed by reading it back, and a failure reports the real state.

use std::sync::PoisonError;

use json_view::{Call, clip};
use n8n_api::client::{Error, Method, answered_workflow};
use workflow_edit::{Definition, Document};

use crate::Failure;
use crate::context::Context;

/// Saves `new` over `before`. With `as_draft`, a published version stays as it is.
pub(super) async fn save(
    context: &Context,
    before: &Document,
    new: &Definition,
    as_draft: bool,
) -> Result<Document, Failure> {
    let saved_as = match put(context, before, new, as_draft).await {
        Ok(saved_as) => saved_as,
        Err(error) => return Err(after_failure(context, before, format!("the save failed: {error}")).await),
    };
    let now = context.read_again(&before.stored().id).await;
    let now =
        now.map_err(|failure| failure.and("n8n did accept the save, so read the workflow before trying again"))?;
    // What is there now would be reported, and perhaps published, as ours.
    match saved_as.filter(|ours| now.stored().version_id.as_ref() != Some(ours)) {
        Some(ours) => Err(Failure::new(format!(
            "the change was saved as version {ours}, but somebody else saved right after it, so nothing more was done; read the workflow again"
        ))
        .with_diff(before.diff(&now))),
        None => Ok(now),
    }
}

/// Gives the id of the version that was made, if n8n's answer has it.
async fn put(context: &Context, before: &Document, new: &Definition, as_draft: bool) -> Result<Option<String>, Error> {
    let body = new.body(before.as_stored().ok().as_ref());
    let query = Vec::from_iter(as_draft.then(|| ("publishIfActive", "false".into())));
    let answer = context.client().send(Method::PUT, &["workflows", &before.stored().id], &query, Some(body)).await?;
    Ok(answered_workflow(answer).ok().and_then(|saved| saved.version_id))
}

async fn activate(context: &Context, id: &str, version_id: Option<&str>) -> Result<(), Error> {
    context.writes.unpublished().remove(id);
    let outcome = context.client().publish_workflow(id, version_id).await;
    *context.writes.last_publish.lock().unwrap_or_else(PoisonError::into_inner) = Some(tokio::time::Instant::now());
    outcome
}

/// Publishes `version`, a stored version of `current`, or else what was saved last.
pub(crate) async fn publish(
    context: &Context,
    current: &Document,
    version: Option<&Document>,
) -> Result<Document, Failure> {
    let id = &current.stored().id;
    let mut wanted = version.unwrap_or(current).stored().version_id.clone();
    // Without drafts n8n ignores the version that it is asked to publish, so the old one has to be saved again.
    if let Some(version) = version.filter(|_| wanted != current.stored().version_id)
        && !context.client().has_drafts().await?
    {
        let Definition { nodes, connections, .. } = version.as_stored()?;
        let restored = Definition { nodes, connections, ..current.as_stored()? };
        refuse_if_changed(context, current).await?;
        wanted.clone_from(&save(context, current, &restored, false).await?.stored().version_id);
    }
    let outcome = activate(context, id, wanted.as_deref()).await;
    let now = context
        .read_again(id)
        .await
        .map_err(|failure| failure.and("so it is not known whether the workflow was published"))?;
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
            context,
            current,
            "n8n accepted the publish, but reading it back does not show it".into(),
        )
        .await),
        Err(error) => Err(after_failure(context, current, format!("publishing failed: {error}")).await),
    }
}

pub(crate) async fn unpublish(context: &Context, current: &Document) -> Result<Document, Failure> {
    let id = &current.stored().id;
    context.writes.unpublished().extend(current.stored().active_version_id.clone().map(|live| (id.clone(), live)));
    let outcome = context.client().unpublish_workflow(id).await;
    let now = context.read_again(id).await?;
    match (now.stored().active, outcome) {
        (false, _) => Ok(now),
        (true, Err(error)) => Err(Failure::from(error).and("the workflow is still published")),
        (true, Ok(())) => Err(Failure::new("n8n accepted the request, but the workflow is still published")),
    }
}

/// n8n has no conflict check, so this is ours. It belongs just before a write: the checks before it can take seconds.
pub(super) async fn refuse_if_changed(context: &Context, before: &Document) -> Result<Document, Failure> {
    let now = context.read_again(&before.stored().id).await.map_err(|failure| failure.and("nothing was saved"))?;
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
    Err(Failure::new(message).with_diff(before.diff(&now)))
}

/// What to add to "it is published" where that is all that n8n confirms. With drafts it starts triggers after its reply,
/// and tells nobody if one fails.
pub(crate) async fn unconfirmed_triggers(context: &Context, published: &Document) -> String {
    let live = published.live_version();
    let triggers =
        live.as_ref().unwrap_or(published).stored().enabled_nodes().filter(|node| node.is_started_by_publishing());
    let names: Vec<&str> = triggers.map(|trigger| trigger.node.name.as_str()).collect();
    if names.is_empty() || context.client().has_drafts().await == Ok(false) {
        return String::new();
    }
    format!("; n8n does not confirm that {} started, so look for its next execution", clip(&names.join(", "), 120))
}

/// A write that failed may have changed something all the same. Finds out what, and brings a live workflow back up.
async fn after_failure(context: &Context, before: &Document, what: String) -> Failure {
    let (old, failure) = (before.stored(), Failure::new(what));
    let look = Call::new("get_workflow").with("id", old.id.as_str());
    let now = match context.read_again(&old.id).await {
        Ok(now) => now,
        Err(cause) => {
            return failure
                .and(format!("the workflow's state is unknown, as it cannot be read: {cause}"))
                .suggesting(look);
        }
    };
    let new = now.stored();
    if old.active && !new.active {
        return match restore(context, before, &now).await {
            Ok(restored) if restored.stored().active => {
                let left = before.diff(&restored);
                let except =
                    if left.is_empty() { "" } else { ", except for data.diff, as n8n's API cannot remove a setting" };
                failure
                    .and(format!(
                        "that took the workflow offline, so the previous version was restored and is live again{except}"
                    ))
                    .with_diff(left)
            }
            Ok(_) => failure
                .and("THE WORKFLOW IS OFFLINE: n8n accepted its previous version, but it is not live")
                .suggesting(look),
            Err(cause) => failure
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
    match diff.is_empty() && new.name == old.name {
        true => failure.and(format!("this step stored nothing, and {live}")),
        false => failure
            .and(format!("the changes in data.diff were stored all the same, as version {version_id}, and {live}"))
            .with_diff(diff),
    }
}

async fn restore(context: &Context, before: &Document, now: &Document) -> Result<Document, Failure> {
    let old = before.stored();
    let has_drafts = context.client().has_drafts().await?;
    if !has_drafts {
        put(context, now, &before.as_stored()?, false).await?;
    }
    activate(context, &old.id, old.active_version_id.as_deref().filter(|_| has_drafts)).await?;
    context.read_again(&old.id).await
}
