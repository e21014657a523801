//! The project's chores, run as `cargo xtask NAME`.
#![allow(clippy::indexing_slicing, reason = "this is test code, and indexing a JSON value gives null, not a panic")]

mod bench;
mod corpus;
mod dist;
mod docs;
mod fuzz;
mod package;
mod planted;
mod record;
mod soak;
mod tidy;

use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;
use e2e::lab::instance::Instance;
use e2e::lab::scenarios::Stage;
use e2e::lab::{VERSIONS, stub};
use e2e::{cargo, json_files, root, run};

#[derive(Parser)]
enum Task {
    /// Remakes fixtures/ and the demo from real n8n
    Record,
    /// Starts both n8n versions with the scenarios on them, until Ctrl-C
    Lab,
    /// Checks the crate boundaries, where node types are named, module comments and the tests that specs name
    Tidy,
    /// Checks search, import and editing against a file of real templates
    Corpus { file: PathBuf },
    /// Plants random faults in healthy workflows, and counts how often the first reply blames the right node
    Planted(planted::Options),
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
        Task::Lab => start_lab().await,
        Task::Corpus { file } => corpus::run(&file).await,
        Task::Planted(options) => planted::run(options).await,
        Task::Docs { check } => docs::run(check).await,
        Task::Package => package::run().await,
        Task::Dist => dist::run(),
        Task::Fuzz { target, seconds, from } => fuzz::run(target, seconds, from),
        Task::Soak { seconds } => soak::run(seconds).await,
        Task::Tidy => tidy::run(),
        Task::Bench { parts } => bench::run(&parts).await,
    }
}

/// `cargo xtask lab`: both n8n versions with the scenarios on them, to try things by hand.
async fn start_lab() -> Result<()> {
    let (stub, mut running) = (stub::start().await?, Vec::new());
    for version in VERSIONS {
        let mut n8n = Instance::start(version).await?;
        Stage::new(&mut n8n, &stub).run_all().await?;
        println!("# n8n {version}, whose workflows call {stub}\nexport N8N_URL={} N8N_API_KEY={}", n8n.url, n8n.key);
        running.push(n8n);
    }
    Ok(tokio::signal::ctrl_c().await?)
}
