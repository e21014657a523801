//! Changing a stored workflow: what is refused, what is saved, and what goes live.

use exec_format::plural;
use json_view::{Call, Reply, Shown};
use serde::Serialize;
use serde_with::skip_serializing_none;
use workflow_edit::{Definition, Document, Problem, Severity, paged};

use super::publish::{publish, refuse_if_changed, save, unconfirmed_triggers};
use super::reach::Reach;
use super::renames::{moved_state, pinned_data_left, refuse_lost_state, renames_with_state};
use super::settings::{not_stored, without_discarded};
use super::tags::set_tags;
use super::unseen_draft::refuse_unseen_draft;
use super::validation::{shortened, validated};
use crate::context::Context;
use crate::{Failure, Response};

/// A workflow as it should become.
pub(crate) struct Change {
    /// What is to be stored, with its secrets restored.
    pub(crate) edited: Definition,
    pub(crate) tags: Option<Vec<String>>,
    pub(crate) notes: Vec<String>,
}

/// How the caller wants it saved.
pub(crate) struct Terms {
    pub(crate) base_version_id: Option<String>,
    pub(crate) publish: bool,
    pub(crate) dry_run: bool,
}

#[skip_serializing_none]
#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Outcome {
    id: String,
    version_id: Option<String>,
    saved: bool,
    /// Whether production runs what is saved.
    live: bool,
    /// The version to roll back to.
    previous_version_id: Option<String>,
    renamed_from: Option<String>,
    previous_tags: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<Problem>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
}

/// Makes `change` to `before`, which the caller holds the lock of.
pub(crate) async fn update(
    context: &Context,
    before: &Document,
    change: Change,
    terms: &Terms,
) -> Result<Response, Failure> {
    let (old, Change { mut edited, tags, mut notes }) = (before.stored(), change);
    refuse_stale(context, before, terms).await?;
    let stored = before.as_stored()?;
    notes.extend(without_discarded(&mut edited, Some(&stored)));
    if edited != stored {
        notes.extend(edited.complete(Some(&stored))?);
    }
    let after = Document::of(&edited, before.redactor())?;
    let mut warnings = validated(context, Some(before), &after, |problem| problem.severity == Severity::Error).await?;
    notes.extend(shortened(&mut warnings).into_iter().chain(pinned_data_left(before, &after)));
    let diff = before.diff(&after);
    let sorted = |names: &[String]| names.iter().cloned().collect::<std::collections::BTreeSet<_>>();
    let tags = tags.filter(|tags| sorted(tags) != sorted(&old.tags()));

    let reach = Reach::of(context, before, [&stored, &edited], tags.is_some()).await?;
    let (obstacle, publishes) = (reach.goes_live().filter(|_| !terms.publish), terms.publish && reach.may_publish());
    if publishes && terms.base_version_id.is_none() {
        refuse_unseen_draft(context, before, "baseVersionId").await?;
    }
    let renamed = renames_with_state(before, &after, reach.is_in_use())?;
    if publishes {
        refuse_lost_state(before, &after)?;
    }
    notes.extend(renamed.iter().map(|node| format!("the state of \"{}\" moves to its new name", node.from)));
    let mut outcome = Outcome {
        id: old.id.clone(),
        version_id: old.version_id.clone(),
        renamed_from: (edited.name != stored.name).then(|| old.name.clone()),
        previous_tags: tags.as_ref().map(|_| old.tags()),
        warnings,
        notes,
        ..Outcome::default()
    };
    if terms.dry_run {
        let needs = obstacle.map(|why| format!("; it would need publish, since {why}")).unwrap_or_default();
        return respond(
            context,
            format!("Dry run: {}, nothing saved{needs}", plural(diff.len(), "change")),
            &outcome,
            &diff,
            &[],
        );
    }
    if let Some(why) = obstacle {
        return Err(Failure::new(format!("nothing was saved: {why}; pass publish to make it anyway")).with_diff(diff));
    }

    let mut now = refuse_if_changed(context, before).await?;
    if reach.is_changed {
        edited.static_data = moved_state(&now, &renamed)?;
        now = save(context, before, &edited, reach.as_draft).await?;
    }
    let kept = now.as_stored()?;
    outcome.notes.extend(not_stored(&edited, &kept));
    outcome.saved = kept != stored || tags.is_some();
    let so_far = |now: &Document| {
        format!(
            "before that, {}",
            if reach.is_changed {
                format!("the change was saved as version {}", now.stored().version_id.as_deref().unwrap_or_default())
            } else {
                "nothing was saved".into()
            }
        )
    };
    if publishes && !reach.is_live(&now) {
        let left = match (reach.changes_settings, tags.is_some()) {
            (true, true) => ", whose settings apply already; the tags were not set",
            (true, false) => ", whose settings apply already",
            (false, true) => "; the tags were not set",
            (false, false) => "",
        };
        let failed = |failure: Failure| failure.and(so_far(&now) + left).with_diff(before.diff(&now));
        now = publish(context, &now, None).await.map_err(failed)?;
    }
    if let Some(tags) = &tags {
        set_tags(context, &old.id, tags)
            .await
            .map_err(|error| Failure::new(format!("the tags were not set: {error}")).and(so_far(&now)))?;
    }
    // n8n has the last word on what is stored: it binds credentials by name, for one.
    let diff = before.diff(&now);
    (outcome.version_id, outcome.live) = (now.stored().version_id.clone(), reach.is_live(&now));
    outcome.previous_version_id =
        old.active_version_id.clone().filter(|previous| now.stored().active_version_id.as_ref() != Some(previous));
    let message = match (outcome.saved, outcome.live, now.stored().active) {
        (false, true, _) if !reach.is_live(before) => "Nothing to save; the saved version is live now",
        (false, ..) if outcome.notes.is_empty() => "Nothing to change",
        (false, ..) => "Nothing was saved; see data.notes",
        (true, false, true) if reach.is_unversioned => {
            "Saved, and it applies at once; the earlier draft is still not published"
        }
        (true, true, _) => "Saved, and live",
        (true, false, true) => "Saved as a draft; production still runs the published version",
        (true, false, false) => "Saved; the workflow is not published",
    };
    let went_live = now.stored().active && now.stored().active_version_id != old.active_version_id;
    let unconfirmed = if went_live { unconfirmed_triggers(context, &now).await } else { String::new() };
    let publishing = |version_id: &String| {
        Call::new("set_workflow_active")
            .with("id", old.id.as_str())
            .with("active", true)
            .with("versionId", version_id.as_str())
    };
    let next = outcome
        .version_id
        .as_ref()
        .filter(|_| reach.changes_nodes && now.stored().active && !outcome.live)
        .map(publishing);
    let whole_diff = old.version_id.as_ref().filter(|_| diff.len() > 10).map(|version_id| {
        Call::new("get_workflow_history").with("id", old.id.as_str()).with("versionId", version_id.as_str())
    });
    respond(
        context,
        format!("{message}{unconfirmed}"),
        &outcome,
        &diff,
        &next.into_iter().chain(whole_diff).collect::<Vec<_>>(),
    )
}

fn respond(
    context: &Context,
    message: String,
    outcome: &Outcome,
    diff: &[Shown],
    guidance: &[Call],
) -> Result<Response, Failure> {
    Ok(Response::new(
        &paged(&Reply::new(message, outcome.clone()), ("diff", diff), 0, (None, guidance), context.budget)?,
        context.budget,
    ))
}

async fn refuse_stale(context: &Context, current: &Document, terms: &Terms) -> Result<(), Failure> {
    let stored = current.stored();
    if stored.archived {
        return Err(Failure::new(format!(
            "{} is archived, and cannot be changed; set_workflow_active takes it out of the archive",
            stored.name
        )));
    }
    let Some(base) =
        terms.base_version_id.as_deref().map(str::trim).filter(|base| Some(*base) != stored.version_id.as_deref())
    else {
        return Ok(());
    };
    let since = context.version(current, base).await.map(|base| base.diff(current)).unwrap_or_default();
    let message = format!(
        "nothing was saved: baseVersionId is stale, as the workflow is now at version {}; read it again",
        stored.version_id.as_deref().unwrap_or_default()
    );
    Err(Failure::new(message).with_diff(since))
}
