//! The healthy workflows of the blind measure, with their own n8n, database and services.

use std::path::Path;

use anyhow::{Result, ensure};
use e2e::lab::VERSIONS;
use e2e::mcp::{Session, server};
use e2e::planted::{Scenario, Stage};
use e2e::replays::Replays;
use e2e::same;
use serde_json::json;

pub(crate) async fn healthy_runs_raise_no_problem_and_replay_in_silence(binary: &Path) -> Result<()> {
    let (stage, mut replays) = (Stage::start(VERSIONS[0]).await?, Replays::default());
    let agent = Session::stdio(server(binary, &stage.n8n.url, &stage.n8n.key)).await?;
    for file in e2e::json_files(&e2e::root().join("fixtures/planted/known"))? {
        let (id, label) = (stage.run(&Scenario::read(&file)?).await?.execution_id, file.display().to_string());
        let summary = agent.data("get_execution", json!({"id": id})).await?;
        same(&summary["status"], "success")?;
        let mut findings = summary["findings"].as_array().into_iter().flatten();
        ensure!(findings.all(|finding| finding["severity"] == "note"), "{label}: {summary}");
        stage.in_silence(replays.check(&agent, &label, &id)).await?;
    }
    replays.judge()
}
