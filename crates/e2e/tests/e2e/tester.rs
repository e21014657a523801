//! The tester page: its types and lints, and its behaviour in headless Chromium.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use tokio::process::Command;

use super::connection::output;
use e2e::lab::{free_port, npm, replay};

const MARKUP: &str = "<img src=x onerror=alert(1)>";

fn modules() -> Result<PathBuf> {
    let packages = [
        "playwright-core@1.66.1",
        "typescript@7.1.2",
        "oxlint@1.100.0",
        "@modelcontextprotocol/server-everything@2026.8.31",
    ];
    npm::modules("page-2026.8.31", &packages)
}

async fn passes(command: &mut Command) -> Result<()> {
    let (passed, printed) = output(command.current_dir(e2e::root())).await?;
    ensure!(passed, "{printed}");
    Ok(())
}

pub(crate) async fn scripts_are_typed_and_linted(_: &Path) -> Result<()> {
    let tool = |name: &str| anyhow::Ok(Command::from(npm::command(modules()?.join(".bin").join(name))?));
    passes(tool("tsc")?.args(["--project", "crates/mcp-tester"])).await?;
    passes(tool("tsc")?.args(["--project", "crates/rehearsal"])).await?;
    let folders = ["crates/mcp-tester/page", "crates/rehearsal/src", "crates/e2e/clients"];
    passes(tool("oxlint")?.arg("--deny-warnings").args(folders)).await
}

/// `SCREENSHOTS` names a directory to save a picture of each view in.
pub(crate) async fn works_in_a_browser(binary: &Path) -> Result<()> {
    let recorded = std::fs::read_to_string(e2e::root().join("crates/n8n-mcp/demo.jsonl"))?;
    let n8n = replay::start(recorded.lines().map(|line| line.replace("Fetch orders", MARKUP))).await?;
    let mut node = Command::from(npm::command("node")?);
    node.args(["--test", "--test-timeout=120000", "--test-force-exit", "crates/e2e/clients/tester.test.mjs"]);
    node.env("BINARY", binary)
        .env("MODULES", modules()?)
        .env("REPLAY", n8n)
        .env("SPARE_PORT", free_port()?.to_string());
    passes(&mut node).await
}
