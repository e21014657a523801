//! The sample tools, against a stand-in for the catalogue.

use std::path::Path;

use anyhow::Result;
use serde_json::json;

use super::{call_time, heading, row};
use e2e::lab::catalogue::own_samples;
use e2e::lab::serve_catalogue;
use e2e::mcp::{Session, Transport, server};

pub async fn run(binary: &Path) -> Result<()> {
    let host = serve_catalogue(own_samples()).await?;
    let start = |transport| {
        let mut command = server(binary, "", "");
        command.env("N8N_TEMPLATES_HOST", &host);
        Session::over(transport, command)
    };
    let (local, remote) = (start(Transport::Stdio).await?, start(Transport::Http).await?);
    heading(
        "Samples: milliseconds, with the catalogue on loopback.",
        &["Call", "First", "Cached", "Cached, over HTTP"],
    );
    for (tool, arguments) in [
        ("search_official_samples", json!({"query": "copy rows"})),
        ("search_official_samples", json!({"query": "slak notifcation"})),
        ("search_official_samples", json!({"nodeType": "googleSheets", "tags": ["AI", "Sales"], "limit": 100})),
        ("get_official_sample", json!({"id": 350})),
    ] {
        let time = |times, agent| call_time(times, agent, tool, &arguments);
        row(
            &format!("{tool} `{arguments}`"),
            [time(1, &local).await?, time(21, &local).await?, time(21, &remote).await?],
        );
    }
    Ok(())
}
