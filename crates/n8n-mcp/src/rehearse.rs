//! `n8n-mcp rehearse`

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, ensure};
use clap::Args;
use exec_format::{Budget, printable};
use n8n_ops::rehearsals::{RehearsalRequest, Rehearsed, rehearse};
use n8n_ops::{Instance, Progress};
use rehearsal::{Regression, Verdict};

use crate::progress::with_bar;
use crate::settings::Settings;

const GOOD_RUN_BREAKS: u8 = 3;
const NOT_ALL_CHECKED: u8 = 4;
const LARGEST_FILE_MB: u64 = 32;
/// A terminal has room for every group and id.
const BUDGET: Budget = Budget::new(20_000);

#[derive(Args)]
#[command(
    after_help = "Exit status: 3 if a good run breaks, 4 if none does but some could not be checked, 1 for an error."
)]
pub struct Rehearse {
    /// The workflow's id, name or URL
    #[arg(value_name = "ID")]
    workflow: String,
    /// A workflow file to try in place of the saved draft; it is not saved
    file: Option<PathBuf>,
    /// How many of the latest executions to rehearse, up to 50 [default: 20, or with --execution only that one]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=50))]
    recent: Option<u8>,
    /// An execution to rehearse
    #[arg(long, value_name = "ID")]
    execution: Option<String>,
    /// A JSON file with answers for the requests that have no recorded one: for each node's name, a list of items
    #[arg(long, value_name = "FILE")]
    mocks: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(settings: &Settings, arguments: Rehearse) -> Result<ExitCode> {
    ensure!(
        !settings.read_only && !settings.demo,
        "a rehearsal makes a temporary workflow, which --read-only and --demo rule out"
    );
    let read_workflow = |text: String| Ok(workflow_edit::import(&text)?.definition);
    let read_mocks = |text: String| {
        serde_json::from_str(&text).context("it must be a JSON object, such as {\"Node name\": [{\"id\": 1}]}")
    };
    let request = RehearsalRequest {
        file: arguments.file.as_deref().map(|path| read(path, read_workflow)).transpose()?,
        mocks: arguments.mocks.as_deref().map(|path| read(path, read_mocks)).transpose()?.unwrap_or_default(),
        recent: Some(arguments.recent.unwrap_or(if arguments.execution.is_some() { 1 } else { 20 }).into()),
        workflow: arguments.workflow,
        execution: arguments.execution,
        ..RehearsalRequest::default()
    };
    let (progress, stop) = (Progress::default(), mcp_transport::stop_signal());
    let instance = Instance::new(settings.client(), settings.instance_options()?).for_call(progress.clone());
    let outcome = tokio::select! {
        outcome = with_bar(&progress, rehearse(&instance, request)) => outcome,
        () = log_steps(&progress), if !std::io::stderr().is_terminal() => Err(anyhow!("internal error")),
        () = stop => Err(anyhow!("stopped, and nothing was checked")),
    };
    instance.finish_rehearsals().await;
    let Rehearsed { outcomes, notes, .. } = outcome?;
    let mut reply = Regression::report(&outcomes, &notes, BUDGET);
    // The rehearsed runs end with this process.
    reply.data.guidance.clear();
    reply.data.groups.iter_mut().for_each(|group| group.id = None);
    crate::print(&if arguments.json { reply.to_json() + "\n" } else { as_text(&reply.message, &reply.data) })?;
    let has = |verdicts: &[Verdict]| outcomes.iter().any(|outcome| verdicts.contains(&outcome.verdict));
    Ok(if has(&[Verdict::Broken]) {
        GOOD_RUN_BREAKS.into()
    } else if has(&[Verdict::Stopped, Verdict::Unreliable]) {
        NOT_ALL_CHECKED.into()
    } else {
        ExitCode::SUCCESS
    })
}

fn read<T>(path: &Path, parse: impl FnOnce(String) -> Result<T>) -> Result<T> {
    let read = || {
        ensure!(
            std::fs::metadata(path)?.len() <= LARGEST_FILE_MB << 20,
            "it is larger than the limit of {LARGEST_FILE_MB} MB"
        );
        parse(json_view::decode(std::fs::read(path)?)?)
    };
    read().with_context(|| format!("cannot use {}", path.display()))
}

/// A log has no use for a bar, so it gets a line now and then.
async fn log_steps(progress: &Progress) {
    let mut steps = progress.watch();
    loop {
        tokio::time::sleep(std::time::Duration::from_secs(2)).await;
        if steps.changed().await.is_ok() {
            eprintln!("{}", printable(&steps.borrow_and_update().to_string()));
        }
    }
}

fn as_text(message: &str, regression: &Regression) -> String {
    let mut text = format!("{}\n\n", printable(message));
    for group in &regression.groups {
        let verdict = serde_json::to_value(group.verdict).unwrap_or_default();
        let more = if group.execution_ids.len() < group.count { ", …" } else { "" };
        text += &format!(
            "{:>4}  {:<12}{}{more}\n",
            group.count,
            verdict.as_str().unwrap_or_default(),
            group.execution_ids.join(", ")
        );
        text.extend(group.detail.iter().map(|detail| format!("      {}\n", printable(detail))));
    }
    text.extend(regression.notes.iter().map(|note| format!("\nNote: {}\n", printable(note))));
    text
}
