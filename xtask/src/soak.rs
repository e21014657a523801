//! `cargo xtask soak`: 200 HTTP clients on executions of mixed sizes, which together are more than the cache holds.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use futures::future::try_join_all;
use serde_json::json;

use e2e::generate::{SHAPES, execution};
use e2e::lab::replay;
use e2e::mcp::{self, Session};
use {crate::bench::memory, e2e::timed};

/// The bound in `docs/settings.md`, for the default cache and these executions.
const MOST_MEGABYTES: f64 = 512.0 + 16.0 * 64.0 + 300.0;
/// The ids of the executions of each size.
const SIZES: [(std::ops::Range<usize>, usize); 3] = [(1..41, 100_000), (41..61, 6_000_000), (61..69, 64_000_000)];

pub async fn run(seconds: u64) -> Result<()> {
    let bodies =
        SIZES.into_iter().flat_map(|(ids, bytes)| ids.map(move |id| execution(id, "W", SHAPES[id % 4], bytes, false)));
    let (server, endpoint) =
        mcp::listening(mcp::server(&mcp::build(true)?, &replay::start(bodies).await?, "key")).await?;
    let agents = try_join_all((0..200).map(|_| Session::http(&endpoint))).await?;
    let end = Instant::now() + Duration::from_secs(seconds);
    let work = agents.iter().enumerate().map(async |(at, agent)| {
        let (mut random, mut times) = (fastrand::Rng::with_seed(at as u64), Vec::new());
        while Instant::now() < end {
            let id = random.usize(SIZES[at % 3].0.clone());
            let (tool, arguments) = match random.u8(..4) {
                0 => ("get_execution", json!({"id": id})),
                1 => ("get_execution_by_node", json!({"id": id, "nodeName": "Step 1"})),
                2 => ("search_executions", json!({"id": id, "text": "ORD-10000"})),
                _ => ("trace_item", json!({"id": id, "nodeName": "Send", "itemIndex": 0})),
            };
            times.push(timed(agent.text(tool, arguments)).await?.0);
            tokio::time::sleep(Duration::from_millis(random.u64(..1000))).await;
        }
        anyhow::Ok(times)
    });
    let all = try_join_all(work).await?;
    for (size, (_, bytes)) in SIZES.iter().enumerate() {
        let mut times: Vec<f64> = all.iter().skip(size).step_by(3).flatten().copied().collect();
        times.sort_by(f64::total_cmp);
        let (count, megabytes) = (times.len(), *bytes as f64 / 1e6);
        println!(
            "{megabytes} MB: {count} calls, median {:.0} ms, 99th percentile {:.0} ms",
            times[count / 2],
            times[count * 99 / 100]
        );
    }
    let peak = memory(server.id(), "VmHWM");
    println!("no failure; peak memory {peak:.0} MB");
    ensure!(peak < MOST_MEGABYTES, "that is over the bound of {MOST_MEGABYTES} MB");
    Ok(())
}
