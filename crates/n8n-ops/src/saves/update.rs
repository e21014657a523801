//! Changing a stored workflow: what is refused, what is saved, and what goes live.

use std::collections::BTreeSet;

use json_view::Shown;
use workflow_edit::{Definition, Document, Renamed, Severity};

use super::new_problems::{shortened, validated};
use super::outcome::{SaveReport, SaveState, Saved};
use super::publish::{publish, refuse_if_changed, save, unconfirmed_triggers};
use super::reach::Reach;
use super::renames::{moved_state, pinned_data_left, refuse_lost_state, renames_with_state};
use super::settings::{not_stored, without_discarded};
use super::tags::set_tags;
use super::unseen_draft::refuse_unseen_draft;
use crate::{Instance, OpsError};

/// A workflow as it should become.
pub(super) struct Change {
    /// What is to be stored, with its secrets restored.
    pub(super) edited: Definition,
    pub(super) tags: Option<Vec<String>>,
    pub(super) notes: Vec<String>,
}

/// How the caller wants a change saved.
#[derive(Debug, Clone, Default)]
pub struct SaveOptions {
    /// The version that the caller read. The change is refused if there is a later one.
    pub base_version_id: Option<String>,
    /// Whether it may go live.
    pub publish: bool,
    /// Whether only to say what would happen.
    pub dry_run: bool,
}

/// A change that has passed every check.
struct Plan {
    edited: Definition,
    /// Only if they change.
    tags: Option<Vec<String>>,
    reach: Reach,
    publishes: bool,
    renamed: Vec<Renamed>,
    diff: Vec<Shown>,
    report: SaveReport,
}

/// Makes `change` to `before`, which the caller holds the lock of.
pub(super) async fn update(
    instance: &Instance,
    before: &Document,
    change: Change,
    options: &SaveOptions,
) -> Result<Saved, OpsError> {
    let plan = plan(instance, before, change, options).await?;
    let needs_publish = if options.publish { None } else { plan.reach.goes_live() };
    if options.dry_run {
        return Ok(Saved {
            state: SaveState::DryRun { needs_publish },
            report: plan.report,
            diff: plan.diff,
            base_version_id: None,
            awaits_publishing: false,
            unconfirmed_triggers: Vec::new(),
        });
    }
    if let Some(why) = needs_publish {
        return Err(
            OpsError::new(format!("nothing was saved: {why}; pass publish to make it anyway")).with_diff(plan.diff)
        );
    }
    carry_out(instance, before, plan).await
}

/// Checks `change`, and writes nothing.
async fn plan(instance: &Instance, before: &Document, change: Change, options: &SaveOptions) -> Result<Plan, OpsError> {
    let (old, Change { mut edited, tags, mut notes }) = (before.stored(), change);
    refuse_stale(instance, before, options).await?;
    let stored = before.as_stored()?;
    notes.extend(without_discarded(&mut edited, Some(&stored)));
    if edited != stored {
        notes.extend(edited.complete(Some(&stored))?);
    }
    let after = Document::of(&edited, before.redactor())?;
    let mut warnings = validated(instance, Some(before), &after, |problem| problem.severity == Severity::Error).await?;
    notes.extend(shortened(&mut warnings).into_iter().chain(pinned_data_left(before, &after)));
    let tags = tags.filter(|tags| BTreeSet::from_iter(tags) != BTreeSet::from_iter(&old.tags()));

    let reach = Reach::of(instance, before, &stored, &edited, tags.is_some()).await?;
    let publishes = options.publish && reach.may_publish();
    if publishes && options.base_version_id.is_none() {
        refuse_unseen_draft(instance, before, "baseVersionId").await?;
    }
    let renamed = renames_with_state(before, &after, reach.is_in_use())?;
    if publishes {
        refuse_lost_state(before, &after)?;
    }
    notes.extend(renamed.iter().map(|node| format!("the state of \"{}\" moves to its new name", node.from)));
    let report = SaveReport {
        id: old.id.clone(),
        version_id: old.version_id.clone(),
        renamed_from: (edited.name != stored.name).then(|| old.name.clone()),
        previous_tags: tags.as_ref().map(|_| old.tags()),
        warnings,
        notes,
        ..SaveReport::default()
    };
    Ok(Plan { edited, tags, reach, publishes, renamed, diff: before.diff(&after), report })
}

/// Saves, publishes and tags, in that order. A step that fails says what the steps before it left.
async fn carry_out(instance: &Instance, before: &Document, plan: Plan) -> Result<Saved, OpsError> {
    let Plan { mut edited, tags, reach, publishes, renamed, mut report, .. } = plan;
    let old = before.stored();
    let mut now = refuse_if_changed(instance, before).await?;
    let mut so_far = "before that, nothing was saved".to_owned();
    if reach.is_changed {
        edited.static_data = moved_state(&now, &renamed)?;
        now = save(instance, before, &edited, reach.as_draft).await?;
        let version_id = now.stored().version_id.as_deref().unwrap_or_default();
        so_far = format!("before that, the change was saved as version {version_id}");
    }
    let kept = now.as_stored()?;
    report.notes.extend(not_stored(&edited, &kept));
    report.saved = kept != before.as_stored()? || tags.is_some();
    if publishes && !reach.is_live(&now) {
        let settings = if reach.changes_settings { ", whose settings apply already" } else { "" };
        let untagged = if tags.is_some() { "; the tags were not set" } else { "" };
        let failed = |error: OpsError| error.and(format!("{so_far}{settings}{untagged}")).with_diff(before.diff(&now));
        now = publish(instance, &now, None).await.map_err(failed)?;
    }
    if let Some(tags) = &tags {
        let failed = |error| OpsError::new(format!("the tags were not set: {error}")).and(&so_far);
        set_tags(instance, &old.id, tags).await.map_err(failed)?;
    }

    let new = now.stored();
    let has_switched = new.active_version_id != old.active_version_id;
    (report.version_id, report.live) = (new.version_id.clone(), reach.is_live(&now));
    report.previous_version_id = old.active_version_id.clone().filter(|_| has_switched);
    let state = if !report.saved {
        if report.live && !reach.is_live(before) { SaveState::DraftPublished } else { SaveState::Unchanged }
    } else if report.live {
        SaveState::Live
    } else if !new.active {
        SaveState::Unpublished
    } else if reach.is_unversioned {
        SaveState::SavedBesideDraft
    } else {
        SaveState::Draft
    };
    Ok(Saved {
        state,
        // n8n has the last word on what is stored: it binds credentials by name, for one.
        diff: before.diff(&now),
        base_version_id: old.version_id.clone(),
        awaits_publishing: reach.changes_nodes && new.active && !report.live,
        unconfirmed_triggers: if new.active && has_switched {
            unconfirmed_triggers(instance, &now).await
        } else {
            Vec::new()
        },
        report,
    })
}

async fn refuse_stale(instance: &Instance, current: &Document, options: &SaveOptions) -> Result<(), OpsError> {
    let stored = current.stored();
    if stored.archived {
        return Err(OpsError::new(format!(
            "{} is archived, and cannot be changed; set_workflow_active takes it out of the archive",
            stored.name
        )));
    }
    let Some(base) =
        options.base_version_id.as_deref().map(str::trim).filter(|base| Some(*base) != stored.version_id.as_deref())
    else {
        return Ok(());
    };
    let since = instance.version(current, base).await.map(|base| base.diff(current)).unwrap_or_default();
    let message = format!(
        "nothing was saved: baseVersionId is stale, as the workflow is now at version {}; read it again",
        stored.version_id.as_deref().unwrap_or_default()
    );
    Err(OpsError::new(message).with_diff(since))
}
