//! What saving an edit would do to production.

use workflow_edit::{Definition, Document};

use crate::Instance;
use crate::OpsError;
use crate::workflows::published_callers;

pub(super) struct Reach {
    pub(super) is_changed: bool,
    pub(super) changes_nodes: bool,
    pub(super) changes_settings: bool,
    /// Whether the published version stays as it is.
    pub(super) as_draft: bool,
    /// Whether only the name, tags or settings change while a draft waits. They are outside of versions, so changing
    /// them must not ship it.
    pub(super) is_unversioned: bool,
    is_published: bool,
    /// Without drafts, a sub-workflow runs as it is saved, published or not. These are the workflows that call it.
    callers: Option<String>,
}

impl Reach {
    /// The reach of turning `stored`, which is `before`'s definition, into `edited`.
    pub(super) async fn of(
        instance: &Instance,
        before: &Document,
        stored: &Definition,
        edited: &Definition,
        changes_tags: bool,
    ) -> Result<Self, OpsError> {
        let (is_published, is_changed) = (before.stored().active, edited != stored);
        let has_drafts = is_changed && instance.client().has_drafts().await?;
        let callers = if is_changed && !is_published && !has_drafts {
            published_callers(instance, &before.stored().id).await?
        } else {
            None
        };
        let changes_nodes = edited.nodes != stored.nodes || edited.connections != stored.connections;
        let spares_draft = if is_changed { has_drafts && !changes_nodes } else { changes_tags };
        Ok(Self {
            is_changed,
            changes_nodes,
            changes_settings: edited.settings != stored.settings,
            as_draft: is_published && has_drafts,
            is_unversioned: spares_draft && before.has_waiting_draft(),
            is_published,
            callers,
        })
    }

    /// Why saving would change production by itself, if it would.
    pub(super) fn goes_live(&self) -> Option<String> {
        match (self.is_published && self.is_changed, &self.callers) {
            (_, Some(callers)) => {
                Some(format!("this n8n has no drafts, and production calls this workflow, from {callers}"))
            }
            (true, _) if !self.as_draft => {
                Some("this n8n has no drafts, so any change to a published workflow is live at once".into())
            }
            (true, _) if self.changes_settings => {
                Some("settings cannot be drafted, so a change to them is live at once".into())
            }
            _ => None,
        }
    }

    /// Whether production runs any version of the workflow.
    pub(super) fn is_in_use(&self) -> bool {
        self.is_published || self.callers.is_some()
    }

    /// Whether `publish` means publishing the saved version, and not only accepting that the save is live.
    pub(super) fn may_publish(&self) -> bool {
        !self.is_unversioned && self.callers.is_none()
    }

    /// Whether production runs what `document` has saved.
    pub(super) fn is_live(&self, document: &Document) -> bool {
        self.callers.is_some() || (document.stored().active && !document.has_waiting_draft())
    }
}
