//! PostgreSQL and Redis on loopback, each with a directory and a port of its own. They are killed when dropped.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use tokio::process::{Child, Command};

use super::{free_port, until_listening, wait_for};

/// The user `nobody`.
#[cfg(unix)]
const NOBODY: u32 = 65_534;

/// A server whose user `postgres` needs no password.
pub struct Postgres {
    pub port: u16,
    _process: Child,
    _folder: tempfile::TempDir,
}

impl Postgres {
    pub async fn start() -> Result<Self> {
        let (port, folder) = (free_port()?, tempfile::tempdir()?);
        let data = folder.path().join("data");
        let mut create = unprivileged("initdb", folder.path())?;
        create.args(["--username=postgres", "--auth=trust", "--no-sync", "--encoding=UTF8", "--locale=C"]).arg(&data);
        let created = create.output().await.context("cannot start initdb; is PostgreSQL installed?")?;
        ensure!(created.status.success(), "initdb: {}", String::from_utf8_lossy(&created.stderr));
        let mut serve = unprivileged("postgres", folder.path())?;
        serve.arg("-D").arg(&data).args(["-F", "-h", "127.0.0.1", "-k", "", "-p", &port.to_string()]);
        let process = serve.stderr(Stdio::null()).kill_on_drop(true).spawn()?;
        let postgres = Self { port, _process: process, _folder: folder };
        wait_for("PostgreSQL", 60, async || postgres.query("SELECT 1").await.ok()).await?;
        Ok(postgres)
    }

    /// What `sql` gives, as bare text.
    pub async fn query(&self, sql: &str) -> Result<String> {
        let mut psql = Command::new(program("psql"));
        psql.args(["-XAt", "-h", "127.0.0.1", "-U", "postgres", "-p", &self.port.to_string(), "-c", sql]);
        let output = psql.output().await?;
        ensure!(output.status.success(), "{sql}: {}", String::from_utf8_lossy(&output.stderr));
        Ok(String::from_utf8(output.stdout)?.trim().to_owned())
    }
}

pub struct Redis {
    pub port: u16,
    _process: Child,
}

impl Redis {
    pub async fn start() -> Result<Self> {
        let port = free_port()?;
        let mut serve = Command::new("redis-server");
        serve
            .args(["--bind", "127.0.0.1", "--port", &port.to_string(), "--save", ""])
            .current_dir(std::env::temp_dir());
        let process = serve.stdout(Stdio::null()).kill_on_drop(true).spawn().context("cannot start redis-server")?;
        until_listening(port).await?;
        Ok(Self { port, _process: process })
    }
}

/// Debian keeps PostgreSQL's programs off the path.
fn program(name: &str) -> PathBuf {
    let versions = std::fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let installed = versions.map(|version| version.path().join("bin").join(name)).filter(|path| path.exists());
    installed.max().unwrap_or_else(|| name.into())
}

/// PostgreSQL refuses to run as root, so for root it gets `folder` and runs as nobody.
fn unprivileged(name: &str, folder: &Path) -> Result<Command> {
    let mut command = Command::new(program(name));
    command.current_dir(folder);
    #[cfg(unix)]
    if matches!(std::os::unix::fs::MetadataExt::uid(&folder.metadata()?), 0 | NOBODY) {
        std::os::unix::fs::chown(folder, Some(NOBODY), Some(NOBODY))?;
        command.uid(NOBODY).gid(NOBODY);
    }
    Ok(command)
}
