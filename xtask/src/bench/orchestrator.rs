//! The orchestrator's tools, with 100,000 runs stored.

use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use super::{call_time, heading, row};
use e2e::mcp::{Session, Transport, server};

/// Copies the one run that exists, with its turn.
const MULTIPLY: &str = "
    WITH RECURSIVE copies(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < 100000)
    INSERT INTO runs SELECT NULL, lower(hex(randomblob(18))), workflow, definition, step, status, turn, created_at,
        updated_at, completed_at, first_context, context FROM runs, copies;
    INSERT INTO turns SELECT number, turns.turn, at, body FROM runs, turns WHERE number > 1;";

pub async fn run(binary: &Path) -> Result<()> {
    let home = tempfile::tempdir_in(binary.with_file_name(""))?;
    let database = home.path().join("runs.sqlite");
    let connect = |transport| {
        let mut command = server(binary, "", "");
        command.arg("orchestrator").env("WORKFLOW_DB_PATH", &database);
        Session::over(transport, command)
    };
    let (agent, remote) = (connect(Transport::Stdio).await?, connect(Transport::Http).await?);
    let start = json!({"workflow_name": "JOKE_GENERATOR", "context": {"theme": "owls"}});
    let id = agent.text("start_workflow", start.clone()).await?.parse::<Value>()?["instance_id"].take();
    let advance = json!({"instance_id": id, "report": {"step_id": "greet", "next_step": "greet", "result": "Not yet"}});
    agent.text("advance_workflow", advance.clone()).await?;
    rusqlite::Connection::open(&database)?.execute_batch(MULTIPLY)?;
    heading("The orchestrator: milliseconds, with 100,000 runs on disk.", &["Tool", "stdio", "HTTP"]);
    for (tool, arguments) in [
        ("advance_workflow", advance),
        ("start_workflow", start),
        ("get_workflow_status", json!({"instance_id": id})),
        ("get_run_history", json!({"instance_id": id})),
        ("list_runs", json!({"status": "RUNNING"})),
        ("list_workflows", json!({})),
    ] {
        row(tool, [call_time(101, &agent, tool, &arguments).await?, call_time(101, &remote, tool, &arguments).await?]);
    }
    Ok(())
}
