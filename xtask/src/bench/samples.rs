//! The sample tools, against a stand-in for the catalogue.

use std::path::Path;

use anyhow::Result;
use serde_json::json;

use super::{heading, median, rounded, timed};
use crate::lab::catalogue::own_samples;
use crate::lab::serve_catalogue;
use crate::mcp::{Session, server};

pub async fn run(binary: &Path) -> Result<()> {
    let mut command = server(binary, "", "");
    command.env("N8N_TEMPLATES_HOST", serve_catalogue(own_samples()).await?);
    let agent = Session::stdio(command).await?;
    heading("Samples: milliseconds over stdio, with the catalogue on loopback.", &["Call", "First", "Cached"]);
    for (tool, arguments) in [
        ("search_official_samples", json!({"query": "copy rows"})),
        ("search_official_samples", json!({"query": "slak notifcation"})),
        ("search_official_samples", json!({"nodeType": "googleSheets", "tags": ["AI", "Sales"], "limit": 100})),
        ("get_official_sample", json!({"id": 350})),
    ] {
        let call = async || Ok(timed(agent.text(tool, arguments.clone())).await?.0);
        println!("| `{tool}` `{arguments}` | {} | {} |", rounded(call().await?), rounded(median(21, call).await?));
    }
    Ok(())
}
