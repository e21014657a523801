//! Databases that others wrote: the Python orchestrator, and each released format.
#![cfg(test)]

use orchestrator::{Engine, Library, Object, Status, Store, Submission};
use rusqlite::Connection;
use serde_json::json;

const ORIGINAL: &str = r#"
CREATE TABLE workflow_instances (instance_id TEXT PRIMARY KEY, workflow_name TEXT NOT NULL, current_step_name TEXT NOT NULL,
    status TEXT NOT NULL, context TEXT, created_at DATETIME NOT NULL, updated_at DATETIME NOT NULL, completed_at DATETIME);
CREATE TABLE workflow_history (history_entry_id INTEGER PRIMARY KEY AUTOINCREMENT,
    instance_id TEXT NOT NULL REFERENCES workflow_instances ON DELETE CASCADE, timestamp DATETIME NOT NULL,
    step_name TEXT NOT NULL, user_report TEXT, outcome_status TEXT, determined_next_step TEXT);
INSERT INTO workflow_instances VALUES
    ('a', 'JOKE_GENERATOR', 'handle_guess', 'RUNNING', '{"theme": "caf\u00e9", "odds": NaN}', '2025-05-01T10:00:00.123456', '2025-05-01 10:05:00', NULL),
    ('b', 'GONE', 'NextStep', 'FAILED', '{broken', '2025-04-01 09:00:00', '2025-04-01 09:00:00', '2025-04-01T09:00:01.500000+00:00');
INSERT INTO workflow_history VALUES (4, 'a', '2025-05-01 10:01:00', 'greet', '{"status": "success"}', 'success', NULL),
    (9, 'a', '2025-05-01 10:05:00', 'generate_joke', NULL, 'RESUMING', NULL);
"#;

fn engine(path: &std::path::Path, sql: &str) -> Engine {
    Connection::open(path).unwrap().execute_batch(sql).unwrap();
    Engine { library: Library::default(), store: Store::open(path).unwrap(), model: None }
}

async fn advance(engine: &Engine, id: &str, step: &str, next: &str) -> String {
    let report = serde_json::from_value(json!({"step_id": step, "next_step": next})).unwrap();
    let submission =
        Submission { instance_id: id.into(), report, context_updates: Object::new(), turn: None, assumed_step: None };
    engine.advance(submission).await.unwrap().run.row.current_step_name
}

#[tokio::test]
async fn the_originals_database_is_backed_up_and_its_runs_resume() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("workflows.sqlite");
    drop(engine(&path, ORIGINAL));
    let engine = engine(&path, "");
    let (running, failed) = (engine.run("a").await.unwrap(), engine.run("b").await.unwrap());
    assert_eq!(json!(running.context), json!({"theme": "café", "odds": null}));
    assert_eq!(
        [&running.row.created_at, &running.row.updated_at],
        ["2025-05-01T10:00:00.123Z", "2025-05-01T10:05:00.000Z"]
    );
    assert_eq!(
        (failed.row.status, failed.row.completed_at.unwrap().as_str()),
        (Status::Failed, "2025-04-01T09:00:01.500Z")
    );
    assert_eq!(failed.context["unreadable_context"], "{broken");
    assert_eq!(advance(&engine, "a", "handle_guess", "congratulations").await, "congratulations");
    let history = engine.history(&running, 0..9).await.unwrap();
    assert_eq!(
        history.iter().map(|turn| turn.step_name.as_str()).collect::<Vec<_>>(),
        ["greet", "generate_joke", "handle_guess"]
    );
    assert_eq!(history[0].report, json!({"status": "success"}));

    let backup = Connection::open(directory.path().join("workflows.sqlite.backup")).unwrap();
    assert_eq!(backup.query_row("SELECT count(*) FROM workflow_instances", [], |row| row.get(0)), Ok(2));
    assert!(!directory.path().join("workflows.sqlite.backup2").exists());
}

/// The dump never changes: it is what users of that release have on disk.
#[tokio::test]
async fn format_1_opens_whole_and_a_newer_one_is_left_alone() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("workflows.sqlite");
    let engine = engine(&path, include_str!("format-1.sql"));
    let run = engine.run(&engine.runs(None, None, None, 1).await.unwrap()[0].instance_id).await.unwrap();
    assert_eq!((run.row.turn, json!(run.context), run.instructions()), (1, json!({"a": 1, "b": 2}), "Do two."));
    assert_eq!(json!(engine.history(&run, 0..9).await.unwrap()[0])["next_step"], "Two");
    assert_eq!(advance(&engine, &run.row.instance_id, "Two", "One").await, "One");
    Connection::open(&path).unwrap().execute_batch("PRAGMA user_version = 99").unwrap();
    assert!(Store::open(&path).err().unwrap().to_string().contains("a newer release"));
}
