//! Our binary and the leading peer side by side: the npm package `n8n-mcp`, through its tool `n8n_executions`.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use futures::future::try_join_all;
use serde_json::{Value, json};
use tokio::process::Command;

use super::{SIZES, heading, memory, middle, rounded, timed};
use e2e::generate::{SHAPES, execution, workflow};
use e2e::lab::instance::Instance;
use e2e::lab::scenarios::{Stage, execute};
use e2e::lab::{VERSIONS, free_port, npm, replay, stub, until_listening};
use e2e::mcp::{self, Session, TOKEN};

const ROUNDS: usize = 5;

enum Side<'p> {
    Peer { package: PathBuf, home: tempfile::TempDir },
    Ours(&'p Path),
}

impl Side<'_> {
    fn command(&self, script: &str, url: &str, key: &str) -> Result<Command> {
        let (package, home) = match self {
            Self::Ours(binary) => return Ok(mcp::server(binary, url, key)),
            Self::Peer { package, home } => (package, home),
        };
        let mut command = Command::from(npm::command("node")?);
        command.arg(package.join(script)).current_dir(home).env("HOME", home.path()).kill_on_drop(true);
        command.envs([("N8N_API_URL", url), ("N8N_API_KEY", key), ("LOG_LEVEL", "error")]);
        command.envs([("N8N_MCP_TELEMETRY_DISABLED", "true"), ("WEBHOOK_SECURITY_MODE", "moderate")]);
        Ok(command)
    }

    async fn stdio(&self, url: &str, key: &str) -> Result<Session> {
        Session::stdio(self.command("dist/mcp/stdio-wrapper.js", url, key)?).await
    }

    async fn http(&self, url: &str) -> Result<(tokio::process::Child, String)> {
        let mut command = self.command("dist/mcp/index.js", url, "key")?;
        if matches!(self, Self::Ours(_)) {
            return mcp::listening(command).await;
        }
        let port = free_port()?;
        command.envs([
            ("MCP_MODE", "http"),
            ("HOST", "127.0.0.1"),
            ("AUTH_TOKEN", TOKEN),
            ("AUTH_RATE_LIMIT_MAX", "100000000"),
        ]);
        let child = command.env("PORT", port.to_string()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        until_listening(port).await?;
        Ok((child, format!("http://127.0.0.1:{port}/mcp")))
    }

    /// The summary, in the peer's mode for failures, or else one node.
    async fn read(&self, agent: &Session, id: &str, node: Option<&str>) -> Result<String> {
        let (tool, arguments): (_, Value) = match (self, node) {
            (Self::Ours(_), None) => ("get_execution", json!({"id": id})),
            (Self::Ours(_), Some(node)) => ("get_execution_by_node", json!({"id": id, "nodeName": node})),
            (Self::Peer { .. }, None) => ("n8n_executions", json!({"action": "get", "id": id, "mode": "error"})),
            (Self::Peer { .. }, Some(node)) => {
                ("n8n_executions", json!({"action": "get", "id": id, "mode": "filtered", "nodeNames": [node]}))
            }
        };
        let text = agent.text(tool, arguments).await?;
        ensure!(text.chars().take(30).collect::<String>().contains("true"), "{}", json_view::clip(&text, 400));
        Ok(text)
    }
}

/// Prints a row for each of the figures that `measure` gives, taking the sides in turn.
async fn compare<const N: usize>(
    sides: &[Side<'_>; 2],
    rows: [String; N],
    measure: impl AsyncFn(&Side) -> Result<[f64; N]>,
) -> Result<()> {
    let mut figures = [Vec::new(), Vec::new()];
    for _ in 0..ROUNDS {
        for (side, figures) in sides.iter().zip(&mut figures) {
            figures.push(measure(side).await?);
        }
    }
    for (at, row) in rows.iter().enumerate() {
        let [peer, ours] = figures.each_ref().map(|rounds| middle(rounds.iter().map(|round| round[at]).collect()));
        let ratio = if row.starts_with("Calls") { ours / peer } else { peer / ours };
        println!("| {row} | {} | {} | {}× |", rounded(peer), rounded(ours), rounded(ratio));
    }
    Ok(())
}

pub async fn run(binary: &Path) -> Result<()> {
    let sides = [Side::Peer { package: npm::peer()?, home: tempfile::tempdir()? }, Side::Ours(binary)];
    heading("Side by side. The ratio is how many times better ours is.", &["", "Peer", "Ours", "Ratio"]);
    compare(
        &sides,
        ["Start to first `tools/list`, ms", "Memory before the first call, MB"].map(String::from),
        async |side| {
            let start = Instant::now();
            let agent = side.stdio("http://127.0.0.1:9", "key").await?;
            agent.client.list_tools(None).await?;
            Ok([start.elapsed().as_secs_f64() * 1000.0, memory(agent.pid, "VmRSS")])
        },
    )
    .await?;

    let small = [SIZES[0], SIZES[1]].map(|size| (SHAPES[0], size));
    for (shape, (size, bytes)) in small.into_iter().chain(SHAPES.map(|shape| (shape, SIZES[2]))) {
        let generated = execution(1, "W", shape, bytes, false);
        let url = replay::start([generated, workflow("W", &[]).to_string()]).await?;
        let rows =
            ["first summary, ms", "next call, ms", "peak memory, MB"].map(|row| format!("{size}, {shape:?}: {row}"));
        compare(&sides, rows, async |side| {
            let agent = side.stdio(&url, "key").await?;
            agent.client.list_tools(None).await?;
            let (first, _) = timed(side.read(&agent, "1", None)).await?;
            let peak = memory(agent.pid, "VmHWM");
            Ok([first, timed(side.read(&agent, "1", Some("Step 2"))).await?.0, peak])
        })
        .await?;
    }

    let url = replay::start(
        (1..=50).map(|id| execution(id, "W", SHAPES[id % 3], 100_000, false)).chain([workflow("W", &[]).to_string()]),
    )
    .await?;
    compare(&sides, ["Calls a second over HTTP, 50 clients, 0.1 MB".into()], async |side| {
        let (_server, endpoint) = side.http(&url).await?;
        let agents = try_join_all((0..50).map(|_| Session::http(&endpoint))).await?;
        let start = Instant::now();
        let work = agents.iter().enumerate().map(async |(at, agent)| {
            let mut calls = 0;
            while start.elapsed() < Duration::from_secs(3) {
                side.read(agent, &((at + calls) % 50 + 1).to_string(), None).await?;
                calls += 1;
            }
            anyhow::Ok(calls as f64)
        });
        Ok([try_join_all(work).await?.iter().sum::<f64>() / start.elapsed().as_secs_f64()])
    })
    .await?;
    on_recordings(&sides).await?;
    on_real_n8n(&sides).await
}

async fn on_recordings(sides: &[Side<'_>; 2]) -> Result<()> {
    let directory = crate::root().join(format!("fixtures/n8n-{}", VERSIONS[0]));
    let files =
        [crate::json_files(&directory.join("executions"))?, crate::json_files(&directory.join("workflows"))?].concat();
    let bodies: Vec<String> = files.iter().map(std::fs::read_to_string).collect::<Result<_, _>>()?;
    let read = bodies.iter().filter_map(|body| n8n_api::Execution::read(body.clone()).ok());
    let failed: Vec<String> = read
        .filter(|execution| execution.meta.status == n8n_api::Status::Error)
        .map(|execution| execution.meta.id)
        .collect();
    let url = replay::start(bodies).await?;
    let rows = ["median", "largest"]
        .map(|row| format!("Tokens of the first reply on {} recorded failures: {row}", failed.len()));
    compare(sides, rows, async |side| {
        let (agent, mut tokens) = (side.stdio(&url, "key").await?, Vec::new());
        for id in &failed {
            tokens.push(json_view::count_tokens(&side.read(&agent, id, None).await?) as f64);
        }
        Ok([middle(tokens.clone()), tokens.into_iter().fold(0.0, f64::max)])
    })
    .await
}

async fn on_real_n8n(sides: &[Side<'_>; 2]) -> Result<()> {
    let (stub, mut n8n) = (stub::start().await?, Instance::start_withholding(VERSIONS[0], 100 << 20).await?);
    for orders in [160, 10_000, 100_000] {
        let hook = format!("export-{orders}");
        let mut stage = Stage::new(&mut n8n, &stub);
        let workflow =
            stage.definition("too-large", &hook).await?.to_string().replace("n=3000", &format!("n={orders}"));
        let workflow = stage.create(workflow.parse()?).await?;
        let id = execute(&n8n, &workflow, &hook).await?;
        let path = format!("/executions/{id}?includeData=true");
        let megabytes = n8n.get(&path).await?.to_string().len() as f64 / 1e6;
        compare(sides, [format!("Summary and five node calls, {megabytes:.1} MB, real n8n, ms")], async |side| {
            let agent = side.stdio(&n8n.url, &n8n.key).await?;
            agent.client.list_tools(None).await?;
            let start = Instant::now();
            for node in
                [None, Some("Webhook"), Some("Fetch orders"), Some("Write"), Some("Fetch orders"), Some("Write")]
            {
                let text = side.read(&agent, &id, node).await?;
                ensure!(node != Some("Write") || text.contains("ORD-"), "the data was withheld: {text}");
            }
            Ok([start.elapsed().as_secs_f64() * 1000.0])
        })
        .await?;
    }
    Ok(())
}
