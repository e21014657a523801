//! Creating, changing, publishing and deleting workflows. Each write is confirmed by reading it back, and nothing goes
//! live unless the caller asked for that.

mod activation;
mod create;
mod delete;
mod edit;
mod new_problems;
mod outcome;
mod publish;
mod reach;
mod renames;
mod settings;
mod tags;
mod unseen_draft;
mod update;

use tokio::sync::OwnedMutexGuard;
use workflow_edit::Document;

pub use self::activation::{Activation, ActivationChange, set_active};
pub use self::create::{Created, NewWorkflow, create, create_from_file};
pub(crate) use self::create::{NAME_CHARS, Prepared, Strictness, create_prepared};
pub use self::delete::delete;
pub use self::edit::{EditRequest, edit, replace_from_file};
pub(crate) use self::edit::{edited, replaced};
pub use self::outcome::{SaveReport, SaveState, Saved};
pub use self::update::SaveOptions;
use crate::{Instance, OpsError};

/// A workflow that our other writes wait for. n8n has no conflict check, so of two edits made at once, one would be lost.
struct Locked {
    workflow: Document,
    _guard: OwnedMutexGuard<()>,
}

impl Locked {
    async fn read(instance: &Instance, reference: &str) -> Result<Self, OpsError> {
        let id = instance.stored_workflow(reference).await?.id;
        let guard = instance.writes.lock(&id).await;
        Ok(Self { workflow: instance.read_again(&id).await?, _guard: guard })
    }
}
