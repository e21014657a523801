//! Runs and their history, in SQLite. Each change is one transaction, so processes can share the file.

mod schema;

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{Connection, OptionalExtension, Row, TransactionBehavior, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Definition, Error, Object, Run, RunRow, Status, Turn};

const NOW: &str = "strftime('%Y-%m-%dT%H:%M:%fZ', 'now')";
const ROW: &str = "runs.id, workflow, step, json_quote(status), turn, created_at, updated_at, completed_at";

/// A database of runs. Clones share the connection.
#[derive(Clone)]
pub struct Store(Arc<Mutex<Connection>>);

struct Json<T>(T);

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef) -> FromSqlResult<Self> {
        serde_json::from_str(value.as_str()?).map(Self).map_err(|error| FromSqlError::Other(error.into()))
    }
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}

fn word(status: Status) -> String {
    json(&status).replace('"', "")
}

fn run_row(row: &Row) -> rusqlite::Result<RunRow> {
    Ok(RunRow {
        instance_id: row.get(0)?,
        workflow_name: row.get(1)?,
        current_step_name: row.get(2)?,
        status: row.get::<_, Json<_>>(3)?.0,
        turn: row.get(4)?,
        created_at: row.get(5)?,
        updated_at: row.get(6)?,
        completed_at: row.get(7)?,
    })
}

/// Runs share one copy of a definition.
fn keep(connection: &Connection, definition: &Definition) -> rusqlite::Result<i64> {
    let body = json(definition);
    connection.prepare_cached("INSERT OR IGNORE INTO definitions (body) VALUES (?)")?.execute([&body])?;
    connection.prepare_cached("SELECT id FROM definitions WHERE body = ?")?.query_row([&body], |row| row.get(0))
}

impl Store {
    /// Opens the database at `path`, making it or bringing it up to date first.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let opened = schema::open(path).map_err(|error| format!("cannot use the database {}: {error}", path.display()));
        Ok(Self(Arc::new(Mutex::new(opened?))))
    }

    /// SQLite blocks, on the disk and on other processes.
    async fn with<T: Send + 'static>(
        &self,
        behavior: TransactionBehavior,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, Error> {
        let connection = self.0.clone();
        let in_transaction = move || {
            let mut connection = connection.lock().unwrap_or_else(PoisonError::into_inner);
            let transaction = connection.transaction_with_behavior(behavior)?;
            let result = work(&transaction)?;
            transaction.commit().map(|()| result)
        };
        Ok(tokio::task::spawn_blocking(in_transaction).await.map_err(|error| error.to_string())??)
    }

    pub(crate) async fn create(&self, id: String, definition: Definition, context: Object) -> Result<(), Error> {
        self.with(TransactionBehavior::Immediate, move |connection| {
            let sql = format!(
                "INSERT INTO runs (id, workflow, definition, step, status, turn, first_context, context, created_at, updated_at)
                 VALUES (?1, ?2, ?3, ?4, 'RUNNING', 0, ?5, ?5, {NOW}, {NOW})"
            );
            let first = definition.steps.first().map(|step| &step.name);
            let values = params![id, definition.name, keep(connection, &definition)?, first, json(&context)];
            connection.prepare_cached(&sql)?.execute(values).map(drop)
        })
        .await
    }

    pub(crate) async fn run(&self, id: &str) -> Result<Option<Run>, Error> {
        let id = id.to_owned();
        self.with(TransactionBehavior::Deferred, move |connection| {
            let sql = format!(
                "SELECT {ROW}, context, body FROM runs LEFT JOIN definitions ON definitions.id = definition WHERE runs.id = ?"
            );
            let run = |row: &Row| {
                let definition = row.get::<_, Option<Json<_>>>(9)?.map(|definition| definition.0);
                Ok(Run { row: run_row(row)?, context: row.get::<_, Json<_>>(8)?.0, definition })
            };
            connection.prepare_cached(&sql)?.query_row([id], run).optional()
        })
        .await
    }

    /// The context that a run began with, or was migrated with.
    pub(crate) async fn first_context(&self, id: &str) -> Result<Object, Error> {
        let id = id.to_owned();
        self.with(TransactionBehavior::Deferred, move |connection| {
            connection
                .query_row("SELECT first_context FROM runs WHERE id = ?", [id], |row| Ok(row.get::<_, Json<_>>(0)?.0))
        })
        .await
    }

    /// A run's turns in `range`, oldest first.
    pub(crate) async fn turns(&self, id: &str, range: std::ops::Range<u32>) -> Result<Vec<Turn>, Error> {
        let id = id.to_owned();
        self.with(TransactionBehavior::Deferred, move |connection| {
            let mut query = connection.prepare_cached(
                "SELECT at, body FROM turns WHERE run = (SELECT number FROM runs WHERE id = ?) AND turn >= ? AND turn < ? ORDER BY turn",
            )?;
            let turn = |row: &Row| Ok(Turn { at: row.get(0)?, ..row.get::<_, Json<_>>(1)?.0 });
            query.query_map(params![id, range.start, range.end], turn)?.collect()
        })
        .await
    }

    /// Stores `turn` and the run that it led to. `false` if somebody else made that turn first.
    pub(crate) async fn record(&self, run: Run, turn: Turn) -> Result<bool, Error> {
        self.with(TransactionBehavior::Immediate, move |connection| {
            let RunRow { instance_id: id, current_step_name: step, status, .. } = &run.row;
            let sql = format!(
                "UPDATE runs SET step = ?, status = ?, turn = turn + 1, context = ?, updated_at = {NOW}, completed_at = iif(?, {NOW}, NULL)
                 WHERE id = ? AND turn = ? RETURNING number, definition IS NULL"
            );
            let values = params![step, word(*status), json(&run.context), status.is_final(), id, turn.turn];
            let updated = connection.prepare_cached(&sql)?.query_row(values, |row| <(i64, bool)>::try_from(row));
            let Some((number, lacks_definition)) = updated.optional()? else { return Ok(false) };
            if let Some(definition) = run.definition.as_ref().filter(|_| lacks_definition) {
                connection.execute("UPDATE runs SET definition = ? WHERE number = ?", [keep(connection, definition)?, number])?;
            }
            let sql = format!("INSERT INTO turns (run, turn, at, body) VALUES (?, ?, {NOW}, ?)");
            connection.prepare_cached(&sql)?.execute(params![number, turn.turn, json(&turn)]).map(|_| true)
        })
        .await
    }

    /// Up to `limit` runs, the newest first, from those started before the run `after`.
    pub(crate) async fn list(
        &self,
        workflow: Option<String>,
        status: Option<Status>,
        after: Option<String>,
        limit: u32,
    ) -> Result<Vec<RunRow>, Error> {
        self.with(TransactionBehavior::Deferred, move |connection| {
            // A condition that is always there would keep SQLite from using an index.
            let when = |is_given: bool, condition| if is_given { condition } else { "1" };
            let sql = format!(
                "SELECT {ROW} FROM runs WHERE {} AND {} AND {} ORDER BY number DESC LIMIT ?4",
                when(workflow.is_some(), "workflow = ?1"),
                when(status.is_some(), "status = ?2"),
                when(after.is_some(), "number < (SELECT number FROM runs WHERE id = ?3)"),
            );
            connection
                .prepare_cached(&sql)?
                .query_map(params![workflow, status.map(word), after, limit], run_row)?
                .collect()
        })
        .await
    }
}
