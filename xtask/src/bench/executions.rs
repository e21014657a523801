//! Each tool that reads executions, on each shape and size.

use std::path::Path;

use anyhow::Result;
use serde_json::json;

use super::generate::{SHAPES, execution};
use super::{SIZES, heading, median, memory, rounded, timed};
use crate::lab::replay;
use crate::mcp::{Session, server};

pub async fn run(binary: &Path) -> Result<()> {
    let calls = [
        ("get_execution", json!({"id": "2"})),
        ("get_execution_by_node", json!({"id": "2", "nodeName": "Step 0"})),
        ("trace_item", json!({"id": "2", "nodeName": "Send", "itemIndex": 0})),
        ("search_executions", json!({"id": "2", "text": "ORD-10000"})),
        ("compare_executions", json!({"id": "2"})),
        ("summarize_failures", json!({})),
        ("list_executions", json!({})),
    ];
    let columns: Vec<_> = ["Execution", "First summary", "Its tokens", "Peak MB"]
        .into_iter()
        .chain(calls.iter().map(|(tool, _)| *tool))
        .collect();
    heading(
        "Milliseconds over stdio, from a replay. The first summary is that of a new process; the others are later calls.",
        &columns,
    );
    for (shape, (size, bytes)) in SHAPES.into_iter().flat_map(|shape| SIZES.map(|size| (shape, size))) {
        let url =
            replay::start([execution(1, "W", shape, bytes, true), execution(2, "W", shape, bytes, false)]).await?;
        let (mut tokens, mut peak) = (0, 0.0);
        let first = median(5, async || {
            let agent = Session::stdio(server(binary, &url, "key")).await?;
            let (millis, text) = timed(agent.text("get_execution", json!({"id": "2"}))).await?;
            (tokens, peak) = (json_view::count_tokens(&text), memory(agent.pid, "VmHWM"));
            Ok(millis)
        });
        let first = rounded(first.await?);
        print!("| {shape:?}, {size} | {first} | {tokens} | {peak:.0} |");
        let agent = Session::stdio(server(binary, &url, "key")).await?;
        for (tool, arguments) in &calls {
            print!(
                " {} |",
                rounded(median(7, async || Ok(timed(agent.text(tool, arguments.clone())).await?.0)).await?)
            );
        }
        println!();
    }

    heading("Milliseconds for a scan of 100 executions of 0.1 MB, from a replay.", &["Tool", "New process", "Again"]);
    let url = replay::start((1..=100).map(|id| execution(id, "W", SHAPES[id % 3], 100_000, false))).await?;
    for (tool, arguments) in [("search_executions", json!({"text": "ORD-10090"})), ("summarize_failures", json!({}))] {
        let cold = median(5, async || {
            Ok(timed(Session::stdio(server(binary, &url, "key")).await?.text(tool, arguments.clone())).await?.0)
        })
        .await?;
        let agent = Session::stdio(server(binary, &url, "key")).await?;
        let warm = median(7, async || Ok(timed(agent.text(tool, arguments.clone())).await?.0)).await?;
        println!("| {tool} | {} | {} |", rounded(cold), rounded(warm));
    }
    Ok(())
}
