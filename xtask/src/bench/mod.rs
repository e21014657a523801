//! `cargo xtask bench`: times the release binary through MCP, and prints Markdown tables of medians.

mod commands;
mod executions;
mod growth;
mod orchestrator;
mod peer;
mod rehearsals;
mod samples;
mod workflows;

use anyhow::Result;
use clap::ValueEnum;
use e2e::{generate, timed};
use serde_json::Value;

use e2e::mcp::Session;

const SIZES: [(&str, usize); 3] = [("0.1 MB", 100_000), ("6.4 MB", 6_400_000), ("64 MB", 64_000_000)];

/// A part of the benchmark.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Part {
    /// Side by side with the leading peer
    Peer,
    /// The tools that read executions, on a replay
    Executions,
    /// The workflow tools and the writes, on real n8n
    Workflows,
    /// Rehearsals, on both versions of real n8n
    Rehearsals,
    /// The sample tools
    Samples,
    /// The orchestrator's tools
    Orchestrator,
    /// The command line
    Commands,
    /// Workflows and procedures ten times as large
    Growth,
}

pub async fn run(parts: &[Part]) -> Result<()> {
    let binary = e2e::mcp::build(true)?;
    for part in if parts.is_empty() { Part::value_variants() } else { parts } {
        match part {
            Part::Rehearsals => rehearsals::run(&binary).await?,
            Part::Samples => samples::run(&binary).await?,
            Part::Orchestrator => orchestrator::run(&binary).await?,
            Part::Commands => commands::run(&binary).await?,
            Part::Growth => growth::run(&binary).await?,
            Part::Peer => peer::run(&binary).await?,
            Part::Workflows => workflows::run(&binary).await?,
            Part::Executions => executions::run(&binary).await?,
        }
    }
    Ok(())
}

/// `cargo xtask replay`
pub async fn replay() -> Result<()> {
    let mut bodies = vec![generate::workflow("W", &[]).to_string()];
    for (shape, (size, bytes)) in generate::SHAPES.into_iter().flat_map(|shape| SIZES.map(|size| (shape, size))) {
        println!("# execution {}: {shape:?}, {size}", bodies.len());
        bodies.push(generate::execution(bodies.len(), "W", shape, bytes, false));
    }
    println!("export N8N_URL={} N8N_API_KEY=key", e2e::lab::replay::start(bodies).await?);
    Ok(tokio::signal::ctrl_c().await?)
}

/// The median of `times` measurements.
async fn median(times: usize, mut measure: impl AsyncFnMut() -> Result<f64>) -> Result<f64> {
    let mut values = Vec::new();
    for _ in 0..times {
        values.push(measure().await?);
    }
    Ok(middle(values))
}

/// The median time of one call, made `times` times.
async fn call_time(times: usize, agent: &Session, tool: &str, arguments: &Value) -> Result<f64> {
    median(times, async || Ok(timed(agent.text(tool, arguments.clone())).await?.0)).await
}

fn middle(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// Three significant digits or so.
fn rounded(value: f64) -> String {
    match value {
        _ if value.is_nan() => String::new(),
        ..10.0 => format!("{value:.1}"),
        _ => format!("{value:.0}"),
    }
}

fn row(label: &str, figures: impl IntoIterator<Item = f64>) {
    println!("| {label} | {} |", figures.into_iter().map(rounded).collect::<Vec<_>>().join(" | "));
}

fn heading(title: &str, columns: &[&str]) {
    println!("\n{title}\n\n| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}

/// A line of Linux's `/proc/PID/status`, such as `VmHWM` for the peak, in megabytes.
pub fn memory(pid: Option<u32>, line: &str) -> f64 {
    let status = pid.and_then(|pid| std::fs::read_to_string(format!("/proc/{pid}/status")).ok()).unwrap_or_default();
    let kilobytes = status
        .lines()
        .find_map(|entry| entry.strip_prefix(line)?.trim_matches([':', ' ', '\t', 'k', 'B']).parse::<f64>().ok());
    kilobytes.unwrap_or(f64::NAN) / 1024.0
}
