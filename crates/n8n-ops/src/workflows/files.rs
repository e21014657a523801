//! Reads a workflow file, and only inside the directory that the operator allows.

use std::path::Path;

use json_view::clip;
use workflow_edit::{Definition, Imported, import};

use crate::Instance;
use crate::OpsError;
use crate::blocking;

/// Twice what n8n takes in one request by default, since a file may be indented and hold pinned data.
const LARGEST_MB: u64 = 32;

/// A workflow from a file.
pub(crate) struct WorkflowFile {
    pub(crate) definition: Definition,
    /// The file's own name, without its ending.
    pub(crate) stem: String,
    /// Whether n8n wrote it.
    pub(crate) is_export: bool,
    /// A note on what was left out, if anything was.
    pub(crate) notes: Vec<String>,
}

pub(crate) async fn read_workflow_file(instance: &Instance, path: String) -> Result<WorkflowFile, OpsError> {
    let root = instance.options.files.clone().ok_or_else(|| {
        OpsError::new("this server may read no files; its operator can allow a directory with --files DIR")
    })?;
    let read = move || {
        let refusal = |why: String| OpsError::new(format!("cannot use {}: {why}", clip(&path, 200)));
        let (text, stem) = read_inside(&root, path.trim()).map_err(refusal)?;
        let Imported { definition, left_out, is_export } = import(&text).map_err(|error| refusal(error.to_string()))?;
        let note =
            (!left_out.is_empty()).then(|| format!("not taken from the file: {}", Vec::from_iter(left_out).join(", ")));
        Ok(WorkflowFile { definition, stem, is_export, notes: Vec::from_iter(note) })
    };
    blocking(read).await?
}

fn read_inside(root: &Path, path: &str) -> Result<(String, String), String> {
    // One answer for both, or this would tell which files exist elsewhere.
    let absent = || {
        format!(
            "there is no such file inside {}, the only directory that this server may read (--files)",
            root.display()
        )
    };
    let file = root
        .join(path)
        .canonicalize()
        .ok()
        .filter(|file| file.starts_with(root) && file.is_file())
        .ok_or_else(absent)?;
    if file.metadata().map_err(|error| error.to_string())?.len() > LARGEST_MB << 20 {
        return Err(format!("it is larger than the limit of {LARGEST_MB} MB"));
    }
    let text = json_view::decode(std::fs::read(&file).map_err(|error| error.to_string())?)
        .map_err(|error| error.to_string())?;
    Ok((text, file.file_stem().unwrap_or_default().to_string_lossy().into_owned()))
}
