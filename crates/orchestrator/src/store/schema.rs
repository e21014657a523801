//! Opens the database, and brings its format up to date. `PRAGMA user_version` holds the format's version.

use std::path::{Path, PathBuf};
use std::time::Duration;

use backon::{BlockingRetryable, ConstantBuilder};
use rusqlite::{Connection, ErrorCode, TransactionBehavior};

/// Entry `n` turns version `n` into version `n + 1`. A released entry never changes.
const MIGRATIONS: [&str; 1] = [include_str!("1.sql")];
/// Moves the runs of the Python `orchestrator-mcp-server` into version 1.
const FROM_ORIGINAL: &str = include_str!("original.sql");
/// How long another process may hold the file.
const BUSY_TIMEOUT: Duration = Duration::from_secs(30);

type Failure = Box<dyn std::error::Error>;

pub(super) fn open(path: &Path) -> Result<Connection, Failure> {
    path.parent().map(std::fs::create_dir_all).transpose()?;
    // Contexts and reports are nobody else's business.
    let mut private = std::fs::OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut private, 0o600);
    drop(private.write(true).create_new(true).open(path));

    let mut connection = Connection::open(path)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let version: u32 = transaction.pragma_query_value(None, "user_version", |row| row.get(0))?;
    let pending = MIGRATIONS.get(version as usize..).ok_or("a newer release wrote it; upgrade n8n-mcp")?;
    let is_original = version == 0 && transaction.table_exists(None, "workflow_instances")?;
    if !pending.is_empty() && (is_original || version > 0) {
        let backup = back_up(path)?;
        tracing::info!(?backup, "migrating the database");
    }
    for (migration, reached) in pending.iter().zip(version + 1..) {
        transaction.execute_batch(migration)?;
        if is_original && reached == 1 {
            transaction.execute_batch(FROM_ORIGINAL)?;
        }
        transaction.pragma_update(None, "user_version", reached)?;
    }
    transaction.commit()?;
    // SQLite does not wait for a lock when it changes the journal mode.
    (|| connection.pragma_update(None, "journal_mode", "WAL"))
        .retry(ConstantBuilder::new().with_delay(Duration::from_millis(20)).with_jitter().with_max_times(250))
        .when(|error| error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy))
        .call()?;
    // An acknowledged step outlives a power cut too.
    connection.pragma_update(None, "synchronous", "FULL")?;
    Ok(connection)
}

/// Copies the database to a name that is still free. The caller holds the write lock.
fn back_up(path: &Path) -> Result<PathBuf, Failure> {
    let name =
        |count: u32| path.with_added_extension(if count == 1 { "backup".into() } else { format!("backup{count}") });
    let backup = (1..1000).map(name).find(|backup| !backup.exists()).ok_or("there are too many backups")?;
    Connection::open(path)?.execute("VACUUM INTO ?", [backup.to_string_lossy()])?;
    std::fs::set_permissions(&backup, path.metadata()?.permissions())?;
    Ok(backup)
}
