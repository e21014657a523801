//! Reading about workflows: the list, their history, what they use, and what is wrong with one.

mod callers;
mod checks;
mod files;
mod list;

use json_view::{Excerpt, Limits, Raw, Shown};
use n8n_api::client::{AssetKind, Error, ListedVersion};
use workflow_edit::{Document, Problem};

pub(crate) use self::callers::published_callers;
pub(crate) use self::checks::failed_checks;
pub(crate) use self::files::{WorkflowFile, read_workflow_file};
pub use self::list::{WorkflowQuery, WorkflowRow, list};
use crate::{Instance, OpsError};

/// What is wrong with a workflow.
pub struct Validation {
    /// The problems, errors first.
    pub problems: Vec<Problem>,
    /// What could not be checked.
    pub not_checked: Vec<String>,
}

/// Checks a workflow by itself, and against the instance.
pub async fn validate(instance: &Instance, workflow: &Document) -> Validation {
    let id = Some(workflow.stored().id.as_str()).filter(|id| !id.is_empty());
    let outside = failed_checks(instance, id, workflow.checks()).await;
    Validation { problems: [workflow.problems(), outside.problems].concat(), ..outside }
}

/// The stored versions of a workflow, newest first and with secrets hidden.
pub async fn history(instance: &Instance, workflow: &Document) -> Result<Vec<ListedVersion>, OpsError> {
    let stored = workflow.stored();
    let hidden = |text: Option<String>| text.map(|text| workflow.redactor().text(&text).into_owned());
    match instance.client().workflow_history(&stored.id).await {
        Ok(versions) => Ok(versions
            .into_iter()
            .map(|version| ListedVersion { authors: hidden(version.authors), name: hidden(version.name), ..version })
            .collect()),
        Err(Error::NotFound | Error::Status { status: 400 | 405, .. }) => Err(OpsError::new(format!(
            "this n8n's API cannot list versions; one whose id you know can still be given as versionId. The current one is {}",
            stored.version_id.as_deref().unwrap_or("unknown")
        ))),
        Err(error) => Err(error.into()),
    }
}

/// The ids and names of every asset of a kind.
pub async fn assets(instance: &Instance, kind: AssetKind) -> Result<Vec<Shown>, OpsError> {
    // Only these fields are passed on, whatever else a later n8n sends.
    let fields: &[&str] = match kind {
        AssetKind::Credentials | AssetKind::Projects => &["id", "name", "type"],
        AssetKind::Tags | AssetKind::DataTables => &["id", "name"],
        AssetKind::Variables => &["id", "key", "value"],
    };
    let redactor = instance.redactor();
    let read = |row: Raw| {
        let row = redactor.view(row);
        let columns = row.field("columns").map(|columns| {
            let named =
                columns.elements().filter_map(|column| Some((column.get("name").text()?, column.get("type").into())));
            Excerpt::object(named)
        });
        let own = fields.iter().map(|key| (*key, row.field(key).map(Excerpt::from)));
        Excerpt::fields(own.chain([("columns", columns)])).show(Limits::new(1000, 0, 200, 2))
    };
    match instance.client().assets(kind, read).await {
        Err(error) if error.is_unsupported() => {
            Err(OpsError::new(format!("this n8n's API cannot list {kind}; get_workflow shows those that a node uses")))
        }
        rows => Ok(rows?),
    }
}
