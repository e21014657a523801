//! Creates a workflow from a sample.

use std::sync::Arc;

use n8n_api::Template;
use workflow_edit::{Adopted, adopt};

use crate::saves::{Created, NAME_CHARS, Prepared, Strictness, create_prepared};
use crate::{Instance, OpsError};

/// A sample, and the workflow that was made of it.
pub struct ImportedSample {
    /// The sample.
    pub template: Arc<Template>,
    /// The workflow. Its notes say what is left to set up.
    pub created: Created,
}

/// Creates a workflow without credentials from the sample that `reference` names. It is called `name`, or as the sample is.
pub async fn import(
    instance: &Instance,
    reference: &str,
    name: Option<String>,
    active: bool,
) -> Result<ImportedSample, OpsError> {
    let template = instance.samples().named(reference).await?;
    let id = template.hit.id;
    if template.is_hollow {
        return Err(OpsError::new(format!(
            "sample {id} is paid: the catalogue gives its nodes without their parameters, so it could do nothing; get it at {}",
            template.url()
        )));
    }
    let Adopted { mut definition, notes } =
        adopt(template.workflow.root()).map_err(|error| format!("sample {id} cannot be imported: {error}"))?;
    definition.name = match name {
        Some(name) => name,
        None if template.hit.title.is_empty() => format!("Sample {id}"),
        None => template.hit.title.chars().take(NAME_CHARS).collect(),
    };
    let notes = notes.iter().map(|note| instance.redactor().text(note).into_owned()).collect();
    let prepared = Prepared { definition, tags: Vec::new(), active, strictness: Strictness::Imported, notes };
    Ok(ImportedSample { created: create_prepared(instance, prepared).await?, template })
}
