//! Whether a recorded execution replays exactly in a rehearsal of its unchanged workflow.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::mcp::Session;

/// The rehearsals that were tried.
#[derive(Default)]
pub struct Replays {
    pub tried: usize,
    /// What was said of each that did not replay.
    pub misses: Vec<String>,
}

impl Replays {
    /// Rehearses the execution `id`, which has finished.
    pub async fn check(&mut self, agent: &Session, label: &str, id: &str) -> Result<()> {
        let recorded = agent.data("get_execution", json!({"id": id})).await?;
        let (text, _) =
            agent.call("rehearse_workflow", json!({"id": recorded["workflowId"], "executionId": id})).await?;
        let reply: Value = serde_json::from_str(&text)?;
        let (report, verdict) =
            (&reply["data"], if recorded["status"] == "success" { "unchanged" } else { "stillFails" });
        let mut is_exact = report["verdict"] == verdict && report["failure"].is_null() && report["changes"].is_null();
        if is_exact {
            // The verdict rests on the product's own comparison, so look at the run as well.
            let rehearsed = agent.data("get_execution", json!({"id": report["id"]})).await?;
            is_exact = rehearsed["status"] == recorded["status"]
                && rehearsed["failure"]["nodeName"] == recorded["failure"]["nodeName"];
        }
        self.tried += 1;
        if !is_exact {
            self.misses.push(format!("{label}: {}", reply["message"]));
        }
        Ok(())
    }

    /// Prints the count and each miss, and fails below 98%.
    pub fn judge(&self) -> Result<()> {
        println!("{self}");
        ensure!(self.tried > 0 && self.misses.len() * 50 <= self.tried, "fewer than 98% of the runs replay");
        Ok(())
    }
}

impl std::fmt::Display for Replays {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{} of {} runs replay exactly", self.tried - self.misses.len(), self.tried)?;
        self.misses.iter().try_for_each(|miss| write!(out, "\n  {miss}"))
    }
}
