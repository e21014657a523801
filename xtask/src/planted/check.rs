//! Runs scenario files unbroken, and prints what their author needs to see that they work.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use e2e::planted::{Scenario, Stage};
use json_view::clip;
use serde_json::Value;

pub(super) async fn run(version: &'static str, files: &[PathBuf]) -> Result<()> {
    let (stage, mut broken) = (Stage::start(version).await?, 0);
    for file in files {
        println!("== {}", file.display());
        if let Err(error) = check(&stage, file).await {
            println!("NOT HEALTHY: {error:#}");
            broken += 1;
        }
    }
    ensure!(broken == 0, "{broken} of {} files are not healthy", files.len());
    Ok(())
}

async fn check(stage: &Stage, file: &Path) -> Result<()> {
    let scenario = Scenario::read(file)?;
    let outcome = stage.run(&scenario).await?;
    // The workflow's own execution is the last, and one sub-execution is enough.
    for reply in outcome.replies.iter().take(2).chain(outcome.replies.iter().skip(2).next_back()) {
        print_runs(&serde_json::from_str(reply)?);
    }
    outcome.sent.iter().for_each(|sent| println!("  sent {}", clip(sent, 260)));
    ensure!(outcome.status == "success", "its status is {}", outcome.status);
    ensure!(stage.run(&scenario).await?.sent == outcome.sent, "a second run sent something else");
    let part = stage.run(&scenario.varied(&mut fastrand::Rng::with_seed(1))).await?;
    ensure!(part.status == "success", "with a part of the records its status is {}", part.status);
    Ok(())
}

fn print_runs(execution: &Value) {
    let result = &execution["data"]["resultData"];
    for (name, runs) in result["runData"].as_object().into_iter().flatten() {
        let count = |items: &Value| items.as_array().map_or(0, Vec::len);
        let counts: Vec<usize> = runs[0]["data"]["main"].as_array().into_iter().flatten().map(count).collect();
        println!("  {name}: {} runs, the first gave {counts:?}", count(runs));
    }
    if !result["error"].is_null() {
        let error = &result["error"];
        println!(
            "  error at {}: {} {} {}",
            result["lastNodeExecuted"], error["message"], error["description"], error["messages"]
        );
    }
}
