//! The retries that were sent from this machine. Where successes are not saved, n8n keeps no trace of one.
//!
//! Each retried execution has a file, with a line for each step of each attempt: `sent`, then `ran ID STATUS` or
//! `refused`. A `sent` with neither after it is an attempt whose outcome nobody saw. A node that acted for real in a
//! rehearsal's copy, which n8n keeps no trace of either, has `live NODE`, and then `idle NODE` if it sent nothing.

use std::fs::{File, OpenOptions, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use n8n_api::{ExecutionMeta, Status};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::OpsError;

pub(super) struct Record {
    directory: PathBuf,
}

/// An execution that may have been retried.
pub(super) struct Retried<'e> {
    pub(super) id: &'e str,
    pub(super) workflow_id: &'e str,
    /// It is unknown if n8n no longer has the execution.
    pub(super) started_at: Option<Timestamp>,
    /// Its retry that succeeded, by n8n's own word.
    pub(super) success_id: Option<&'e str>,
}

impl<'e> From<&'e ExecutionMeta> for Retried<'e> {
    fn from(meta: &'e ExecutionMeta) -> Self {
        Self {
            id: &meta.id,
            workflow_id: &meta.workflow_id,
            started_at: meta.started_at,
            success_id: meta.retry_success_id.as_deref(),
        }
    }
}

/// What is known of one request for a retry.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Attempt {
    Sent,
    Ran { id: String, status: Status },
    Refused,
}

impl Record {
    pub(super) fn open(state_directory: Option<&Path>) -> Result<Self, OpsError> {
        let directory = state_directory.ok_or_else(|| unusable("this user has no directory for it"))?.join("retries");
        std::fs::create_dir_all(&directory).map_err(|error| unusable(format!("{}: {error}", directory.display())))?;
        Ok(Self { directory })
    }

    /// Keeps every other call from retrying a member of `founder`'s family, until the file is dropped or the process ends.
    pub(super) fn lock(&self, founder: &ExecutionMeta, id: &str) -> Result<File, OpsError> {
        let path = self.file(&founder.into()).with_extension("lock");
        let file = for_appending(&path).map_err(|error| unusable(format!("{}: {error}", path.display())))?;
        match file.try_lock() {
            Ok(()) => Ok(file),
            Err(TryLockError::WouldBlock) => Err(OpsError::new(format!(
                "not retried: another call is retrying execution {id} right now, or a retry, caller or sub-execution of it; wait for that one"
            ))),
            Err(TryLockError::Error(error)) => Err(unusable(format!("{} cannot be locked: {error}", path.display()))),
        }
    }

    pub(super) fn add(&self, retried: &ExecutionMeta, attempt: &Attempt) -> Result<(), OpsError> {
        let line = match attempt {
            Attempt::Sent => "sent".to_owned(),
            Attempt::Ran { id, status } => format!("ran {} {}", plain(id), plain(status.name())),
            Attempt::Refused => "refused".to_owned(),
        };
        self.append(retried, &line)
    }

    /// Notes that the node `name` is about to act on the items of `execution`, or that it turned out not to.
    pub(super) fn add_live(&self, execution: &ExecutionMeta, name: &str, has_acted: bool) -> Result<(), OpsError> {
        let word = if has_acted { "live" } else { "idle" };
        self.append(execution, &format!("{word} {}", utf8_percent_encode(name, NON_ALPHANUMERIC)))
    }

    /// The nodes that have acted on the items of `execution` in a copy, or may have.
    pub(super) fn live_nodes(&self, execution: &ExecutionMeta) -> Result<Vec<String>, OpsError> {
        let mut nodes = Vec::new();
        for (word, name) in self.read(&execution.into())?.lines().filter_map(|line| line.split_once(' ')) {
            let name = percent_decode_str(name).decode_utf8_lossy().into_owned();
            match (word, nodes.iter().rposition(|known| *known == name)) {
                ("live", _) => nodes.push(name),
                ("idle", Some(at)) => drop(nodes.remove(at)),
                _ => {}
            }
        }
        Ok(nodes)
    }

    fn append(&self, execution: &ExecutionMeta, line: &str) -> Result<(), OpsError> {
        let path = self.file(&execution.into());
        let write = || {
            let mut file = for_appending(&path)?;
            // A line that a crash cut short must not swallow this one.
            file.write_all(format!("\n{line}").as_bytes())?;
            file.sync_all()
        };
        write().map_err(|error| unusable(format!("{}: {error}", path.display())))
    }

    /// The attempts on `retried` that ran, or may have.
    pub(super) fn attempts(&self, retried: &Retried) -> Result<Vec<Attempt>, OpsError> {
        let mut attempts = Vec::new();
        for line in self.read(retried)?.lines() {
            match line.split(' ').collect::<Vec<_>>().as_slice() {
                ["sent"] => attempts.push(Attempt::Sent),
                ["refused"] => drop(attempts.pop()),
                ["ran", id, status] => {
                    attempts.pop();
                    attempts.push(Attempt::Ran { id: (*id).to_owned(), status: Status::named(status) });
                }
                _ => {}
            }
        }
        Ok(attempts)
    }

    fn read(&self, execution: &Retried) -> Result<String, OpsError> {
        let path = self.file(execution);
        match std::fs::read_to_string(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(String::new()),
            read => read.map_err(|error| unusable(format!("{}: {error}", path.display()))),
        }
    }

    /// An instance has many addresses, and a new one counts its ids from 1 again. The workflow and the start tell
    /// an execution from that of any other.
    fn file(&self, execution: &Retried) -> PathBuf {
        let prefix = format!("{}-{}-", plain(execution.workflow_id), plain(execution.id));
        if let Some(start) = execution.started_at {
            return self.directory.join(format!("{prefix}{}.txt", start.as_millisecond()));
        }
        let names = std::fs::read_dir(&self.directory)
            .into_iter()
            .flatten()
            .flatten()
            .filter_map(|file| file.file_name().into_string().ok());
        let known = names.filter(|name| name.starts_with(&prefix) && name.ends_with(".txt")).max();
        self.directory.join(known.unwrap_or(format!("{prefix}0.txt")))
    }
}

fn for_appending(path: &Path) -> io::Result<File> {
    OpenOptions::new().create(true).read(true).append(true).open(path)
}

/// What n8n sent, fit to be part of a file's name or of a line.
fn plain(text: &str) -> String {
    text.chars().filter(char::is_ascii_alphanumeric).take(64).collect()
}

fn unusable(why: impl std::fmt::Display) -> OpsError {
    OpsError::new(format!(
        "not retried: the record that keeps a retry from acting twice cannot be used ({why}); set N8N_STATE_DIR to a directory that this server may write to"
    ))
}
