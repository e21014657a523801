//! The replies of the tools that create or change a workflow.

use exec_format::plural;
use json_view::clip;
use n8n_ops::saves::{Created, SaveState, Saved};

use super::prelude::*;
use crate::paging::Paging;

/// A longer diff may not fit, and comes with a call that reads all of it.
const LONG_DIFF: usize = 10;

pub(super) fn created_message(created: &Created) -> String {
    let state = if created.active { "published" } else { "not published" };
    format!("Created {} as {}; it is {state}{}", created.name, created.id, unconfirmed(&created.unconfirmed_triggers))
}

/// What to add to "it is published" where that is all that n8n confirms.
pub(super) fn unconfirmed(triggers: &[String]) -> String {
    if triggers.is_empty() {
        return String::new();
    }
    format!("; n8n does not confirm that {} started, so look for its next execution", clip(&triggers.join(", "), 120))
}

pub(super) fn respond_to_save(context: &Context, saved: Saved) -> Result<Response, ToolError> {
    let Saved { state, report, diff, base_version_id, awaits_publishing, unconfirmed_triggers } = saved;
    let message = match state {
        SaveState::DryRun { needs_publish } => {
            let needs = needs_publish.map(|why| format!("; it would need publish, since {why}")).unwrap_or_default();
            format!("Dry run: {}, nothing saved{needs}", plural(diff.len(), "change"))
        }
        SaveState::Unchanged if report.notes.is_empty() => "Nothing to change".into(),
        SaveState::Unchanged => "Nothing was saved; see data.notes".into(),
        SaveState::DraftPublished => "Nothing to save; the saved version is live now".into(),
        SaveState::SavedBesideDraft => "Saved, and it applies at once; the earlier draft is still not published".into(),
        SaveState::Live => "Saved, and live".into(),
        SaveState::Draft => "Saved as a draft; production still runs the published version".into(),
        SaveState::Unpublished => "Saved; the workflow is not published".into(),
    };
    let (id, mut calls) = (report.id.as_str(), Vec::new());
    if let Some(draft) = report.version_id.as_deref().filter(|_| awaits_publishing) {
        calls.push(Call::new("set_workflow_active").with("id", id).with("active", true).with("versionId", draft));
    }
    if let Some(base) = base_version_id.filter(|_| diff.len() > LONG_DIFF) {
        calls.push(Call::new("get_workflow_history").with("id", id).with("versionId", base));
    }
    let head = Reply::new(message + &unconfirmed(&unconfirmed_triggers), report);
    Paging { key: "diff", rows: &diff, offset: None, again: None, other_calls: &calls }.respond(&head, context.budget)
}
