//! Asks `get_execution` about each recorded run, and counts the hits and the false alarms.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use mcp_tools::Server;
use n8n_api::client::{Client, Recording};
use n8n_ops::{Instance, Progress};
use serde_json::{Value, json};

use super::trials::Trial;

#[derive(Clone, Copy, Default)]
struct Share {
    part: usize,
    all: usize,
}

impl Share {
    fn add(&mut self, is_part: bool) {
        self.part += usize::from(is_part);
        self.all += 1;
    }

    fn percent(self) -> f64 {
        100.0 * self.part as f64 / self.all.max(1) as f64
    }
}

impl std::fmt::Display for Share {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{} of {}", self.part, self.all)
    }
}

#[derive(Default)]
struct Hits {
    failed: Share,
    green: Share,
}

pub(super) async fn run(directory: &Path, prints_misses: bool) -> Result<()> {
    let (mut by_kind, mut total, mut alarms) = (BTreeMap::<String, Hits>::new(), Hits::default(), Share::default());
    let mut tokens = Vec::new();
    for file in crate::json_files(directory).context("nothing is recorded with these options")? {
        let trial: Trial = serde_json::from_slice(&std::fs::read(&file)?)?;
        let text = first_reply(&trial).await?;
        let reply: Value = serde_json::from_str(&text)?;
        let blamed = blamed_node(&reply["data"]);
        let is_right = blamed == trial.fault.as_ref().map(|(_, planted)| planted.node.as_str());
        match &trial.fault {
            None => alarms.add(!is_right),
            Some((kind, _)) => {
                tokens.push(json_view::count_tokens(&text));
                for hits in [by_kind.entry(kind.clone()).or_default(), &mut total] {
                    if trial.outcome.status == "success" { &mut hits.green } else { &mut hits.failed }.add(is_right);
                }
            }
        }
        if prints_misses && !is_right {
            let fault = trial.fault.map(|(kind, planted)| format!("{kind} at {}: {}", planted.node, planted.change));
            let name = file.file_stem().unwrap_or_default().display();
            println!("{name} {} | {}\n    {}", trial.workflow, fault.unwrap_or_default(), reply["message"]);
        }
    }
    println!("| Fault | Failed runs | Green runs |\n|---|---|---|");
    by_kind.iter().for_each(|(kind, hits)| println!("| {kind} | {} | {} |", hits.failed, hits.green));
    tokens.sort_unstable();
    let Hits { failed, green } = total;
    println!("\nHits on failed runs: {failed} ({:.0}%)", failed.percent());
    println!("Hits on green runs: {green} ({:.0}%)", green.percent());
    println!("Healthy runs with a problem: {alarms} ({:.0}%)", alarms.percent());
    println!("Median tokens on broken runs: {}", tokens.get(tokens.len() / 2).unwrap_or(&0));
    let holds = failed.percent() >= 90.0 && green.percent() >= 70.0 && alarms.percent() <= 5.0;
    ensure!(holds, "the goals are 90% of failed runs, 70% of green ones, and at most 5% of healthy ones");
    Ok(())
}

async fn first_reply(trial: &Trial) -> Result<String> {
    let mut recording = Recording::default();
    trial.outcome.replies.iter().for_each(|reply| recording.add(reply.clone()));
    let instance = Instance::new(Client::recorded(recording), n8n_ops::Options::default());
    let arguments = serde_json::from_value(json!({"id": trial.outcome.execution_id}))?;
    let server = Server::new(instance, &mcp_tools::Options::default());
    let response = server.call("get_execution", arguments, Progress::default()).await.context("the tool")?;
    ensure!(!response.is_error(), "{}", response.text());
    Ok(response.text().to_owned())
}

/// The origin, else the failing node, else the first problem's.
fn blamed_node(summary: &Value) -> Option<&str> {
    let failure = &summary["failure"];
    let problem = summary["findings"].as_array().into_iter().flatten().find(|found| found["severity"] == "problem");
    let candidates = [&failure["origin"], &failure["cause"], failure, problem.unwrap_or(&Value::Null)];
    candidates.into_iter().find_map(|candidate| candidate["nodeName"].as_str())
}
