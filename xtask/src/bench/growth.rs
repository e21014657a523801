//! What ten times as large a workflow or procedure costs. The table of executions has the same for those.

use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::{call_time, heading, median, memory, row, timed};
use e2e::generate::workflow;
use e2e::lab::replay;
use e2e::mcp::{Session, server};

pub async fn run(binary: &Path) -> Result<()> {
    heading(
        "Milliseconds for a workflow in which each node reads the one before, from a replay, and for a procedure.",
        &["Call", "100 nodes or steps", "1,000", "Growth"],
    );
    let small = [of_workflow(binary, 100).await?, of_procedure(binary, 100).await?].concat();
    let large = [of_workflow(binary, 1000).await?, of_procedure(binary, 1000).await?].concat();
    for ((label, small), (_, large)) in small.into_iter().zip(large) {
        row(label, [small, large, large / small]);
    }
    Ok(())
}

async fn of_workflow(binary: &Path, count: usize) -> Result<Vec<(&'static str, f64)>> {
    let names: Vec<String> = std::iter::once("Start".into()).chain((1..count).map(|at| format!("Step {at}"))).collect();
    let mut stored = workflow("W", &names);
    for at in 1..count {
        let value = format!("={{{{ $('{}').item.json.note }}}}", names[at - 1]);
        stored["nodes"][at]["parameters"]["assignments"]["assignments"][0]["value"] = value.into();
    }
    let agent = Session::stdio(server(binary, &replay::start([stored.to_string()]).await?, "key")).await?;
    let rename = json!({"op": "renameNode", "nodeName": "Step 7", "newName": "Renamed"});
    let calls = [
        ("get_workflow", json!({"id": "W"})),
        ("get_workflow_connections", json!({"id": "W"})),
        ("validate_workflow", json!({"id": "W"})),
        ("update_workflow", json!({"id": "W", "operations": [rename], "dryRun": true})),
    ];
    figures(&agent, calls).await
}

async fn of_procedure(binary: &Path, count: usize) -> Result<Vec<(&'static str, f64)>> {
    let home = tempfile::tempdir_in(binary.with_file_name(""))?;
    let directory = home.path().join("workflows/LONG");
    std::fs::create_dir_all(&directory)?;
    std::fs::write(
        directory.join("index.md"),
        (0..count).map(|at| format!("- [Step {at}]({at}.md)\n")).collect::<String>(),
    )?;
    for at in 0..count {
        let (guidance, task) =
            (format!("If it went well, go to Step {}.", at + 1), "Check one more thing. ".repeat(20));
        let text = format!("# Orchestrator Guidance\n{guidance}\n# Client Instructions\n{task}");
        std::fs::write(directory.join(format!("{at}.md")), text)?;
    }
    let command = |arguments: &[&str]| {
        let mut command = server(binary, "", "");
        command.args(arguments).current_dir(&home).env("WORKFLOW_DB_PATH", "runs.sqlite");
        command
    };
    let (agent, start) = (Session::stdio(command(&["orchestrator"])).await?, json!({"workflow_name": "LONG"}));
    let id = agent.text("start_workflow", start.clone()).await?.parse::<Value>()?["instance_id"].take();
    let advance = json!({"instance_id": id, "report": {"step_id": "Step 0", "next_step": "Step 0"}});
    let mut figures = figures(&agent, [("start_workflow", start), ("advance_workflow", advance)]).await?;
    let check = median(7, async || {
        let (millis, output) = timed(async { Ok(command(&["orchestrator", "check"]).output().await?) }).await?;
        ensure!(output.status.success(), "the procedure is broken");
        Ok(millis)
    });
    figures.push(("`orchestrator check`", check.await?));
    Ok(figures)
}

async fn figures<const N: usize>(
    agent: &Session,
    calls: [(&'static str, Value); N],
) -> Result<Vec<(&'static str, f64)>> {
    let mut figures = Vec::new();
    for (tool, arguments) in calls {
        figures.push((tool, call_time(7, agent, tool, &arguments).await?));
    }
    figures.push(("Peak MB of these", memory(agent.pid, "VmHWM")));
    Ok(figures)
}
