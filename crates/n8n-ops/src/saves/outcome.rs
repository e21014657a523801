//! What came of a change to a workflow.

use json_view::Shown;
use serde::Serialize;
use serde_with::skip_serializing_none;
use workflow_edit::Problem;

/// What came of a change.
#[derive(Debug)]
pub struct Saved {
    /// Where that leaves the workflow.
    pub state: SaveState,
    /// The facts.
    pub report: SaveReport,
    /// What changed, or would.
    pub diff: Vec<Shown>,
    /// The version before the change.
    pub base_version_id: Option<String>,
    /// Whether changed nodes now wait in a draft to be published.
    pub awaits_publishing: bool,
    /// The triggers that went live, and that n8n does not confirm to have started.
    pub unconfirmed_triggers: Vec<String>,
}

/// Where a change leaves a workflow.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum SaveState {
    /// Nothing was tried.
    DryRun {
        /// Why saving it would need leave to publish.
        needs_publish: Option<String>,
    },
    /// Nothing was stored.
    Unchanged,
    /// Nothing was stored, and the draft that was there is live now.
    DraftPublished,
    /// Something outside of versions was stored and applies at once, while the draft that was there still waits.
    SavedBesideDraft,
    /// It was stored, and production runs it.
    Live,
    /// It was stored, and production runs the version before.
    Draft,
    /// It was stored, and the workflow is not published.
    Unpublished,
}

/// The facts about a change.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SaveReport {
    /// The workflow.
    pub id: String,
    /// The version that is saved now.
    pub version_id: Option<String>,
    /// Whether anything was stored.
    pub saved: bool,
    /// Whether production runs what is saved.
    pub live: bool,
    /// The version to roll back to.
    pub previous_version_id: Option<String>,
    /// Its name before, if that changed.
    pub renamed_from: Option<String>,
    /// Its tags before, if those changed.
    pub previous_tags: Option<Vec<String>>,
    /// The first few things that may be wrong since the change.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Problem>,
    /// What was left out or changed on the way.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}
