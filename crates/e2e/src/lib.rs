//! The lab: real n8n on loopback, and a real MCP client for the built binary. The tests in `tests/` and the chores in
//! `xtask` use it.
#![allow(missing_docs, reason = "it is not published")]
#![allow(clippy::indexing_slicing, reason = "this is test code, and indexing a JSON value gives null, not a panic")]

pub mod generate;
pub mod lab;
pub mod mcp;
pub mod planted;
pub mod replays;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

/// The checkout's top directory.
pub fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).map(Path::to_owned).unwrap_or_default()
}

/// The Cargo that runs this, in the checkout.
pub fn cargo() -> Command {
    let mut command = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    command.current_dir(root());
    command
}

/// Runs `command` to its end, which must be a success.
pub fn run(command: &mut Command) -> Result<()> {
    let program = command.get_program().display().to_string();
    let status = command.status().with_context(|| format!("cannot start {program}"))?;
    ensure!(status.success(), "{program} ended with {status}");
    Ok(())
}

/// The JSON files in `directory`, by name.
pub fn json_files(directory: &Path) -> Result<Vec<PathBuf>> {
    let mut files: Vec<_> = std::fs::read_dir(directory)?.map(|entry| Ok(entry?.path())).collect::<Result<_>>()?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "json"));
    files.sort();
    Ok(files)
}

/// How long `work` takes, in milliseconds, and what it gives.
pub async fn timed<T>(work: impl Future<Output = Result<T>>) -> Result<(f64, T)> {
    let start = Instant::now();
    let result = work.await?;
    Ok((start.elapsed().as_secs_f64() * 1000.0, result))
}

#[track_caller]
pub fn has(text: impl std::fmt::Display, part: &str) -> Result<()> {
    let text = text.to_string();
    ensure!(text.contains(part), "{}: no {part:?} in {}", std::panic::Location::caller(), json_view::clip(&text, 3000));
    Ok(())
}

#[track_caller]
pub fn same(found: &Value, expected: impl Into<Value>) -> Result<()> {
    let expected = expected.into();
    ensure!(*found == expected, "{}: found {found}, expected {expected}", std::panic::Location::caller());
    Ok(())
}
