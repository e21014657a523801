//! Installs Node and npm packages into a cache outside the checkout.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::run;

const NODE_VERSION: &str = "24.23.0";

/// `N8N_MCP_E2E_CACHE`, or `n8n-mcp-e2e` in the user's cache directory.
pub fn cache() -> Result<PathBuf> {
    let variable = |name| std::env::var_os(name).map(PathBuf::from);
    let default =
        || Some(variable("XDG_CACHE_HOME").or_else(|| Some(std::env::home_dir()?.join(".cache")))?.join("n8n-mcp-e2e"));
    variable("N8N_MCP_E2E_CACHE").or_else(default).context("no home directory; set N8N_MCP_E2E_CACHE")
}

/// The directory of the Node that n8n needs, with `bin/node` and the headers.
fn node_home() -> Result<PathBuf> {
    let platform = std::env::consts::OS.replace("macos", "darwin");
    let processor = std::env::consts::ARCH.replace("x86_64", "x64").replace("aarch64", "arm64");
    let package = format!("node-{platform}-{processor}");
    let directory = once(&format!("node-{NODE_VERSION}"), |directory| {
        install(Command::new("npm"), directory, &[&format!("{package}@{NODE_VERSION}")])
    })?;
    Ok(directory.join("node_modules").join(package))
}

/// A command that runs with that Node first on its path.
pub fn command(program: impl AsRef<std::ffi::OsStr>) -> Result<Command> {
    let home = node_home()?;
    let inherited = std::env::var_os("PATH").unwrap_or_default();
    let mut command = Command::new(program);
    command
        .env("PATH", std::env::join_paths(std::iter::once(home.join("bin")).chain(std::env::split_paths(&inherited)))?);
    command.env("npm_config_nodedir", home);
    Ok(command)
}

/// The `node_modules` that holds `packages`, installed once under `name`.
pub fn modules(name: &str, packages: &[&str]) -> Result<PathBuf> {
    Ok(once(name, |directory| install(command("npm")?, directory, packages))?.join("node_modules"))
}

/// The script that starts n8n `version`.
pub fn n8n(version: &str) -> Result<PathBuf> {
    let directory = once(&format!("n8n-{version}"), |directory| {
        if version.starts_with("1.") {
            // Its own xlsx is a download from outside the registry.
            std::fs::write(directory.join("package.json"), r#"{"private":true,"overrides":{"xlsx":"0.18.5"}}"#)?;
        }
        install(command("npm")?, directory, &[&format!("n8n@{version}")])?;
        compile(directory, "sqlite3")
    })?;
    Ok(directory.join("node_modules/n8n/bin/n8n"))
}

/// The directory of the peer that the benchmark compares with. Without its native SQLite it would be slower than it is.
pub fn peer() -> Result<PathBuf> {
    let directory = once("peer-2.87.0", |directory| {
        install(command("npm")?, directory, &["n8n-mcp@2.87.0", "node-gyp@13.2.0"])?;
        compile(directory, "better-sqlite3")
    })?;
    Ok(directory.join("node_modules/n8n-mcp"))
}

/// Builds a native package from source, as its own install script would download it from outside the registry.
fn compile(directory: &Path, package: &str) -> Result<()> {
    let headers = format!("--nodedir={}", node_home()?.display());
    run(command("npx")?
        .args(["node-gyp", "rebuild", &headers])
        .current_dir(directory.join("node_modules").join(package)))
}

fn install(mut npm: Command, directory: &Path, packages: &[&str]) -> Result<()> {
    run(npm
        .args(["install", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"])
        .args(packages)
        .current_dir(directory))
}

/// Fills the cache's directory `name`, unless that was done to the end before.
fn once(name: &str, fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let directory = cache()?.join(name);
    let done = directory.join(".installed");
    if !done.exists() {
        println!("installing {name} into {}", directory.display());
        if directory.exists() {
            std::fs::remove_dir_all(&directory)?;
        }
        std::fs::create_dir_all(&directory)?;
        std::fs::write(directory.join("package.json"), r#"{"private":true}"#)?;
        fill(&directory)?;
        std::fs::write(done, "")?;
    }
    Ok(directory)
}
