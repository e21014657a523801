//! Reads a workflow's files and expands their includes, never leaving the definitions directory.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use include_dir::Dir;
use json_view::{clip, pattern};

use super::DefinitionError;

const MOST_DEPTH: usize = 10;
/// The limits of one workflow, with each include counted every time that it is used.
const MOST_BYTES: usize = 2 << 20;
const MOST_READS: usize = 2000;

/// A definitions directory.
pub(crate) enum Files {
    /// With symbolic links resolved.
    Disk(PathBuf),
    Embedded(&'static Dir<'static>),
}

/// `path` as seen from `directory`.
pub(super) fn joined(directory: &str, path: &str) -> String {
    let path = path.replace('\\', "/");
    if Path::new(&path).is_absolute() {
        return path;
    }
    let mut parts: Vec<&str> = directory.split('/').collect();
    for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
        match parts.last() {
            Some(last) if part == ".." && !matches!(*last, ".." | "") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

impl Files {
    pub(super) fn has(&self, path: &str) -> bool {
        match self {
            Self::Disk(root) => root.join(path).is_file(),
            Self::Embedded(root) => root.contains(path),
        }
    }

    fn read(&self, path: &str) -> Result<String, String> {
        let root = match self {
            Self::Disk(root) => root,
            Self::Embedded(root) => {
                return Ok(root.get_file(path).and_then(|file| file.contents_utf8()).ok_or("does not exist")?.into());
            }
        };
        // One message for both, so that a definition cannot find out what exists elsewhere.
        let real = root.join(path).canonicalize().ok().filter(|real| real.starts_with(root) && real.is_file());
        let real = real.ok_or("is no file inside the definitions directory")?;
        let mut bytes = Vec::new();
        let read = std::fs::File::open(real).and_then(|file| file.take(MOST_BYTES as u64 + 1).read_to_end(&mut bytes));
        if read.map_err(|error| format!("cannot be read: {error}"))? > MOST_BYTES {
            return Err(format!("takes the workflow past {} MB", MOST_BYTES >> 20));
        }
        json_view::decode(bytes).map_err(|error| format!("cannot be read, as {error}"))
    }
}

/// A file with its includes in place.
#[derive(Default)]
pub(super) struct Expanded {
    pub(super) text: String,
    /// Where each line of the text starts, and the file and line that it came from.
    origins: Vec<(usize, Rc<str>, usize)>,
}

impl Expanded {
    pub(super) fn fault(&self, offset: usize, cause: String) -> DefinitionError {
        let origin = self.origins.iter().rev().find(|(start, ..)| *start <= offset);
        let (file, line) = origin.map(|(_, file, line)| (file.to_string(), *line)).unwrap_or_default();
        DefinitionError { file, line, cause }
    }
}

/// Reads the files of one workflow.
pub(super) struct Reader<'f> {
    files: &'f Files,
    bytes: usize,
    reads: usize,
    /// The files whose includes are being expanded.
    open: Vec<String>,
}

impl<'f> Reader<'f> {
    pub(super) fn new(files: &'f Files) -> Self {
        Self { files, bytes: 0, reads: 0, open: Vec::new() }
    }

    /// The file at `path`. `blame` makes the fault of the place that names it.
    pub(super) fn expanded(
        &mut self,
        path: &str,
        blame: &dyn Fn(String) -> DefinitionError,
    ) -> Result<Expanded, DefinitionError> {
        let mut expanded = Expanded::default();
        self.append(path, blame, &mut expanded).map(|()| expanded)
    }

    fn append(
        &mut self,
        path: &str,
        blame: &dyn Fn(String) -> DefinitionError,
        to: &mut Expanded,
    ) -> Result<(), DefinitionError> {
        let refuse = |why: &str| blame(format!("{} {why}", clip(path, 200)));
        if self.open.iter().any(|open| open == path) {
            return Err(refuse("includes itself"));
        }
        if self.open.len() > MOST_DEPTH {
            return Err(refuse(&format!("is included more than {MOST_DEPTH} deep")));
        }
        let text = self.files.read(path).map_err(|why| refuse(&why))?;
        (self.bytes, self.reads) = (self.bytes + text.len(), self.reads + 1);
        if self.bytes > MOST_BYTES || self.reads > MOST_READS {
            return Err(refuse(&format!("takes the workflow past {} MB or {MOST_READS} files", MOST_BYTES >> 20)));
        }
        self.open.push(path.into());
        let (file, directory) = (Rc::<str>::from(path), path.rsplit_once('/').map_or(".", |(directory, _)| directory));
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        to.origins.push((to.text.len(), file.clone(), 1));
        for (line, number) in text.split_inclusive('\n').zip(1..) {
            to.origins.push((to.text.len(), file.clone(), number));
            let mut done = 0;
            for tag in pattern!(r"\{\{file:\s*[^}\s][^}]*\}\}").find_iter(line) {
                to.text.push_str(line.get(done..tag.start()).unwrap_or_default());
                let included = tag.as_str().trim_start_matches("{{file:").trim_end_matches('}').trim();
                self.append(
                    &joined(directory, included),
                    &|cause| DefinitionError { file: path.into(), line: number, cause },
                    to,
                )?;
                done = tag.end();
            }
            to.text.push_str(line.get(done..).unwrap_or_default());
        }
        self.open.pop();
        Ok(())
    }
}
