//! Makes the healthy and the broken runs, and records each in a file.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use e2e::mcp::{self, Session};
use e2e::planted::{Outcome, Scenario, Stage};
use e2e::replays::Replays;
use fastrand::Rng;
use serde::{Deserialize, Serialize};

use super::faults::{Kind, Planted};

/// How many runs each workflow has with a random part of its records, beside the one with all of them.
const VARIANTS: usize = 3;
/// A fault may fit nowhere, or change nothing. Past this many tries for each run, the faults do not fit the workflows.
const TRIES_PER_RUN: usize = 200;

pub(super) struct Plan {
    pub files: Vec<PathBuf>,
    pub kinds: Vec<Kind>,
    pub runs: usize,
    pub seed: u64,
    /// Whether each run is rehearsed too.
    pub rehearses: bool,
}

/// One recorded run.
#[derive(Serialize, Deserialize)]
pub(super) struct Trial {
    pub workflow: String,
    /// The kind of fault and its place. A healthy run has none.
    pub fault: Option<(String, Planted)>,
    pub outcome: Outcome,
}

struct Healthy {
    workflow: String,
    scenario: Scenario,
    sent: Vec<String>,
}

pub(super) async fn record(version: &'static str, plan: &Plan, directory: &Path) -> Result<()> {
    if directory.exists() {
        std::fs::remove_dir_all(directory)?;
    }
    std::fs::create_dir_all(directory)?;
    let save =
        |name: String, trial: &Trial| anyhow::Ok(std::fs::write(directory.join(name), serde_json::to_vec(trial)?)?);
    let (stage, mut random) = (Stage::start(version).await?, Rng::with_seed(plan.seed));
    let agent = Session::stdio(mcp::server(&mcp::build(false)?, &stage.n8n.url, &stage.n8n.key)).await?;
    let mut replays = Replays::default();
    let mut rehearse = async |label: &str, outcome: &Outcome| {
        // A run that n8n cut off at its time limit has not finished.
        if plan.rehearses && matches!(outcome.status.as_str(), "success" | "error") {
            stage.in_silence(replays.check(&agent, label, &outcome.execution_id)).await?;
        }
        anyhow::Ok(())
    };
    let mut healthy = Vec::new();
    for file in &plan.files {
        let (whole, workflow) = (Scenario::read(file)?, file.file_stem().context("a name")?.display().to_string());
        let variants = if whole.services.values().any(|route| route.varies) { VARIANTS } else { 0 };
        for variant in 0..=variants {
            let scenario = if variant == 0 { whole.clone() } else { whole.varied(&mut random) };
            let outcome = stage.run(&scenario).await.with_context(|| workflow.clone())?;
            ensure!(outcome.status == "success", "{workflow} is not healthy: its status is {}", outcome.status);
            rehearse(&workflow, &outcome).await?;
            healthy.push(Healthy { workflow: workflow.clone(), scenario, sent: outcome.sent.clone() });
            save(
                format!("healthy-{workflow}-{variant}.json"),
                &Trial { workflow: workflow.clone(), fault: None, outcome },
            )?;
        }
    }
    let mut kept = 0;
    for _ in 0..plan.runs * TRIES_PER_RUN {
        // Each kind is as likely as any other that fits the workflow.
        let (base, kind) =
            (random.choice(&healthy).context("a workflow")?, random.choice(&plan.kinds).context("a kind")?);
        let mut scenario = base.scenario.clone();
        let Some(planted) = (kind.plant)(&mut scenario, &mut random) else { continue };
        // What n8n refuses to publish has no execution to diagnose.
        let Ok(outcome) = stage.run(&scenario).await else { continue };
        if outcome.status == "success" && outcome.sent == base.sent {
            continue;
        }
        rehearse(&format!("{}, {}", base.workflow, kind.name), &outcome).await?;
        let fault = Some((kind.name.to_owned(), planted));
        save(format!("broken-{kept:04}.json"), &Trial { workflow: base.workflow.clone(), fault, outcome })?;
        kept += 1;
        if kept == plan.runs {
            break;
        }
    }
    ensure!(kept == plan.runs, "only {kept} of {} runs could be broken", plan.runs);
    if plan.rehearses { replays.judge() } else { Ok(()) }
}
