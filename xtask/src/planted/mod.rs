//! `cargo xtask planted`: plants one random fault at a time in a healthy workflow, runs it on real n8n, and counts how
//! often the first reply blames the node that was broken.

mod check;
mod faults;
mod score;
mod trials;

use std::path::PathBuf;

use anyhow::{Context, Result};
use e2e::lab::VERSIONS;

#[derive(clap::Args)]
pub struct Options {
    /// Use the workflows and the further kinds of fault that were written without sight of the diagnosis
    #[arg(long)]
    held_out: bool,
    /// How many broken runs to keep
    #[arg(long, default_value_t = 300)]
    runs: usize,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// The version of n8n
    #[arg(long, default_value = VERSIONS[0], value_parser = VERSIONS)]
    n8n: String,
    /// Score the runs that were recorded with the same options, without n8n
    #[arg(long)]
    rescore: bool,
    /// Also rehearse each run unchanged, and count those that replay exactly
    #[arg(long, conflicts_with = "rescore")]
    rehearse: bool,
    /// Print each miss and each false alarm
    #[arg(long)]
    misses: bool,
    /// Only run these files unbroken, and print what they do
    #[arg(long, num_args = 1..)]
    check: Vec<PathBuf>,
}

pub async fn run(options: Options) -> Result<()> {
    let version = VERSIONS.into_iter().find(|version| *version == options.n8n).context("a version of the lab")?;
    if !options.check.is_empty() {
        return check::run(version, &options.check).await;
    }
    let set = if options.held_out { "held-out" } else { "known" };
    let recorded = crate::root().join(format!("target/planted/{set}-{version}-{}", options.seed));
    if !options.rescore {
        let files = crate::json_files(&crate::root().join("fixtures/planted").join(set))?;
        let plan = trials::Plan {
            files,
            kinds: faults::kinds(options.held_out),
            runs: options.runs,
            seed: options.seed,
            rehearses: options.rehearse,
        };
        trials::record(version, &plan, &recorded).await?;
    }
    score::run(&recorded, options.misses).await
}
