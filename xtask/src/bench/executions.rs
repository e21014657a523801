//! Each tool that reads executions, on each shape and size.

use std::path::Path;

use anyhow::Result;
use serde_json::json;

use super::{SIZES, call_time, heading, median, memory, row, timed};
use e2e::generate::{SHAPES, Shape, execution};
use e2e::lab::replay;
use e2e::mcp::{Session, Transport, server};

const COLUMNS: [&str; 11] = [
    "Execution",
    "First summary",
    "Its tokens",
    "Peak MB",
    "Summary",
    "Node",
    "Trace",
    "Search",
    "Compare",
    "Failures",
    "List",
];

pub async fn run(binary: &Path) -> Result<()> {
    heading(
        "Milliseconds, from a replay. The first summary is that of a new process; the others are later calls.",
        &COLUMNS,
    );
    for shape in SHAPES {
        let mut rows = Vec::new();
        for (size, bytes) in SIZES {
            rows.push(figures(binary, Transport::Stdio, shape, bytes).await?);
            row(&format!("{shape:?}, {size}"), rows[rows.len() - 1].clone());
        }
        row(&format!("{shape:?}, growth for 10×"), rows[2].iter().zip(&rows[1]).map(|(large, small)| large / small));
    }
    for (size, bytes) in [SIZES[0], SIZES[2]] {
        row(&format!("Items, {size}, over HTTP"), figures(binary, Transport::Http, Shape::Items, bytes).await?);
    }

    heading("Milliseconds for a scan of 100 executions of 0.1 MB, from a replay.", &["Tool", "New process", "Again"]);
    let url = replay::start((1..=100).map(|id| execution(id, "W", SHAPES[id % 3], 100_000, false))).await?;
    let start = || Session::stdio(server(binary, &url, "key"));
    for (tool, arguments) in [("search_executions", json!({"text": "ORD-10090"})), ("summarize_failures", json!({}))] {
        let cold = median(5, async || call_time(1, &start().await?, tool, &arguments).await).await?;
        row(tool, [cold, call_time(7, &start().await?, tool, &arguments).await?]);
    }
    Ok(())
}

async fn figures(binary: &Path, transport: Transport, shape: Shape, bytes: usize) -> Result<Vec<f64>> {
    let url = replay::start([execution(1, "W", shape, bytes, true), execution(2, "W", shape, bytes, false)]).await?;
    let start = || Session::over(transport, server(binary, &url, "key"));
    let (mut tokens, mut peak) = (0.0, 0.0);
    let first = median(5, async || {
        let agent = start().await?;
        let (millis, text) = timed(agent.text("get_execution", json!({"id": "2"}))).await?;
        (tokens, peak) = (json_view::count_tokens(&text) as f64, memory(agent.pid, "VmHWM"));
        Ok(millis)
    })
    .await?;
    let (agent, mut figures) = (start().await?, vec![first, tokens, peak]);
    for (tool, arguments) in [
        ("get_execution", json!({"id": "2"})),
        ("get_execution_by_node", json!({"id": "2", "nodeName": "Step 0"})),
        ("trace_item", json!({"id": "2", "nodeName": "Send", "itemIndex": 0})),
        ("search_executions", json!({"id": "2", "text": "ORD-10000"})),
        ("compare_executions", json!({"id": "2"})),
        ("summarize_failures", json!({})),
        ("list_executions", json!({})),
    ] {
        figures.push(call_time(7, &agent, tool, &arguments).await?);
    }
    Ok(figures)
}
