//! `cargo xtask package`: installs the last commit as users would, outside the checkout, and runs what comes of it.

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, BufReader};

use e2e::has;
use e2e::mcp::{Session, server};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const CAUSE: &str = "422 postal code missing for ORD-10049";
const IMPORTER: &str = r#"use exec_format::{Case, Execution, SUMMARY_BUDGET};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let case = Case::new(Execution::parse(std::io::read_to_string(std::io::stdin())?)?);
    println!("{}", case.summary(None, SUMMARY_BUDGET)?.message);
    Ok(())
}
"#;

pub async fn run() -> Result<()> {
    let (scratch, root) = (tempfile::tempdir()?, crate::root());
    let (home, repository) = (scratch.path(), format!("file://{}", root.display()));
    let cargo = || {
        let mut command = crate::cargo();
        command.current_dir(home).env("CARGO_TARGET_DIR", home.join("target")).arg("--quiet");
        command
    };

    crate::run(cargo().args([
        "install",
        "--debug",
        "--locked",
        "--root",
        "from-git",
        "--git",
        &repository,
        "n8n-mcp",
    ]))?;
    works(&home.join("from-git/bin/n8n-mcp"), home).await?;
    println!("installed from a git URL");

    crate::run(cargo().current_dir(&root).args(["package", "--workspace", "--exclude", "e2e", "--exclude", "xtask"]))?;
    let mut patches = "[patch.crates-io]\n".to_owned();
    for entry in std::fs::read_dir(root.join("crates"))? {
        let name = entry?.file_name().display().to_string();
        if name == "e2e" {
            continue;
        }
        crate::run(
            Command::new("tar").args(["-xf", &format!("target/package/{name}-{VERSION}.crate")]).current_dir(home),
        )?;
        patches += &format!("{name}.path = '{}/{name}-{VERSION}'\n", home.display());
    }
    // The unpacked crates stand in for a registry that has them.
    std::fs::write(home.join("patches.toml"), patches)?;
    let packaged = format!("n8n-mcp-{VERSION}");
    crate::run(cargo().args([
        "install",
        "--debug",
        "--config",
        "patches.toml",
        "--root",
        "from-crates",
        "--path",
        &packaged,
    ]))?;
    works(&home.join("from-crates/bin/n8n-mcp"), home).await?;
    println!("installed from the packaged crates");

    crate::run(cargo().args(["new", "--vcs", "none", "importer"]))?;
    let project = home.join("importer");
    crate::run(cargo().current_dir(&project).args(["add", "--git", &repository, "exec-format"]))?;
    std::fs::write(project.join("src/main.rs"), IMPORTER)?;
    let demo = std::fs::read_to_string(root.join("crates/n8n-mcp/demo.jsonl"))?;
    std::fs::write(
        home.join("saved.json"),
        demo.lines().find(|line| line.starts_with(r#"{"id":"25""#)).context("execution 25")?,
    )?;
    let saved = std::fs::File::open(home.join("saved.json"))?;
    let output = cargo().current_dir(&project).arg("run").stdin(saved).stderr(Stdio::inherit()).output()?;
    has(String::from_utf8(output.stdout)?, CAUSE)?;
    let lock = std::fs::read_to_string(project.join("Cargo.lock"))?;
    ensure!(!["tokio", "reqwest", "rmcp"].iter().any(|name| lock.contains(&format!("name = \"{name}\""))), "{lock}");
    println!("a project that depends on exec-format alone summarised an execution");
    Ok(())
}

/// Uses each thing that the binary embeds: the demo, the built-in workflows and the page.
async fn works(binary: &Path, home: &Path) -> Result<()> {
    let command = |arguments: &[&str]| {
        let mut command = server(binary, "", "");
        command.args(arguments).current_dir(home).env("WORKFLOW_DB_PATH", "runs.sqlite");
        command
    };
    has(Session::stdio(command(&["--demo"])).await?.text("get_execution", json!({"id": 25})).await?, CAUSE)?;
    let guide = Session::stdio(command(&["orchestrator"])).await?;
    has(guide.text("start_workflow", json!({"workflow_name": "FIX_FAILED_EXECUTION"})).await?, "get_execution")?;
    let mut tester = command(&["ui", "--demo"]).stdout(Stdio::piped()).spawn()?;
    let line =
        BufReader::new(tester.stdout.take().context("its output")?).lines().next_line().await?.unwrap_or_default();
    let address = line.rsplit(' ').next().unwrap_or_default();
    has(e2e::lab::client()?.get(address).send().await?.text().await?, "main.js")
}
