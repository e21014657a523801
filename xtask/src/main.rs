//! The project's chores, run as `cargo xtask NAME`.
#![allow(clippy::indexing_slicing, reason = "this is test code, and indexing a JSON value gives null, not a panic")]

mod bench;
mod corpus;
mod dist;
mod docs;
mod e2e;
mod fuzz;
mod lab;
mod mcp;
mod package;
mod record;
mod soak;
mod tidy;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::Parser;

#[derive(Parser)]
enum Task {
    /// Remakes fixtures/ and the demo from real n8n
    Record,
    /// Tests the built binary against real n8n and real clients
    E2e {
        /// Only the checks whose name holds this
        filter: Option<String>,
    },
    /// Starts both n8n versions with the scenarios on them, until Ctrl-C
    Lab,
    /// Checks the crate boundaries, module comments and the tests that specs name
    Tidy,
    /// Checks search, import and editing against a file of real templates
    Corpus { file: PathBuf },
    /// Writes the tool reference
    Docs {
        /// Only fail if it is stale
        #[arg(long)]
        check: bool,
    },
    /// Makes a release archive and an MCP bundle
    Dist,
    /// Installs the last commit from a git URL and from packaged crates, and imports exec-format
    Package,
    /// Feeds mutated input to one of the readers
    Fuzz {
        target: fuzz::Target,
        #[arg(long, default_value_t = 600)]
        seconds: u64,
        /// The first case
        #[arg(long, default_value_t = 0)]
        from: u64,
    },
    /// Keeps 200 HTTP clients busy on large executions
    Soak {
        #[arg(long, default_value_t = 300)]
        seconds: u64,
    },
    /// Serves the benchmark's executions as n8n would, for profiling, until Ctrl-C
    Replay,
    /// Times the release binary
    Bench { parts: Vec<bench::Part> },
}

#[tokio::main]
async fn main() -> Result<()> {
    let task = Task::parse();
    if cfg!(debug_assertions)
        && matches!(task, Task::Bench { .. } | Task::Fuzz { .. } | Task::Replay | Task::Soak { .. })
    {
        let optimised = ["run", "--quiet", "--profile", "harness", "--package", "xtask", "--"];
        return run(cargo().args(optimised).args(std::env::args_os().skip(1)));
    }
    match task {
        Task::Replay => bench::replay().await,
        Task::Record => record::run().await,
        Task::E2e { filter } => e2e::run(filter).await,
        Task::Lab => e2e::lab().await,
        Task::Corpus { file } => corpus::run(&file).await,
        Task::Docs { check } => docs::run(check).await,
        Task::Package => package::run().await,
        Task::Dist => dist::run(),
        Task::Fuzz { target, seconds, from } => fuzz::run(target, seconds, from),
        Task::Soak { seconds } => soak::run(seconds).await,
        Task::Tidy => tidy::run(),
        Task::Bench { parts } => bench::run(&parts).await,
    }
}

/// The checkout's top directory.
fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("")
}

/// The Cargo that runs this, in the checkout.
fn cargo() -> Command {
    let mut command = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    command.current_dir(root());
    command
}

/// Runs `command` to its end, which must be a success.
fn run(command: &mut Command) -> Result<()> {
    let program = command.get_program().display().to_string();
    let status = command.status().with_context(|| format!("cannot start {program}"))?;
    ensure!(status.success(), "{program} ended with {status}");
    Ok(())
}

/// The JSON files in `directory`, by name.
fn json_files(directory: &Path) -> Result<Vec<PathBuf>> {
    let mut files: Vec<_> = std::fs::read_dir(directory)?.map(|entry| Ok(entry?.path())).collect::<Result<_>>()?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "json"));
    files.sort();
    Ok(files)
}
