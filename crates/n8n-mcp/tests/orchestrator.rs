//! The orchestrator as a process: killed, and sharing its database.
#![cfg(test)]

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};

struct Agent(ChildStdin, BufReader<ChildStdout>);

fn command(home: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_n8n-mcp"));
    command.arg("orchestrator").env_clear().env("HOME", home).current_dir(home);
    command
}

fn start(home: &Path) -> (Child, Agent) {
    let mut child = command(home).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let agent = Agent(child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()));
    (child, agent)
}

impl Agent {
    /// `None` once the server has died.
    fn call(&mut self, tool: &str, arguments: Value) -> Option<Value> {
        let meta = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}});
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments, "_meta": meta}});
        self.0.write_all(format!("{request}\n").as_bytes()).ok()?;
        let answer: Value = (&mut self.1).lines().next()?.ok()?.parse().ok()?;
        assert_eq!(answer["result"]["isError"], false, "{answer}");
        answer["result"]["content"][0]["text"].as_str().unwrap().parse().ok()
    }

    fn begin(&mut self) -> Option<Value> {
        Some(self.call("start_workflow", json!({"workflow_name": "JOKE_GENERATOR"}))?["instance_id"].take())
    }

    fn step(&mut self, id: &Value, turn: u64) -> Option<()> {
        let report = json!({"step_id": "greet", "next_step": "greet", "result": turn});
        let answer = self.call(
            "advance_workflow",
            json!({"instance_id": id, "report": report, "turn": turn, "context_updates": {"n": turn}}),
        )?;
        assert_eq!((&answer["turn"], &answer["current_context"]["n"]), (&json!(turn + 1), &json!(turn)));
        Some(())
    }

    fn results(&mut self, id: &Value) -> Vec<u64> {
        let mut results = Vec::new();
        loop {
            let page = self.call("get_run_history", json!({"instance_id": id, "from_turn": results.len()})).unwrap();
            results.extend(
                page["history"].as_array().unwrap().iter().map(|turn| turn["report"]["result"].as_u64().unwrap()),
            );
            if page["total"] == results.len() {
                return results;
            }
        }
    }
}

#[test]
fn killed_200_times_it_loses_and_repeats_no_acknowledged_step() {
    let (home, mut random) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(7));
    let mut runs: Vec<(Value, u64)> = Vec::new();
    for round in 0..200 {
        let ((mut child, mut agent), pause) = (start(home.path()), Duration::from_micros(random.u64(..25_000)));
        // Most kills fall among transitions, and the others while the database is being opened.
        if round % 5 > 0 {
            agent.call("list_runs", json!({"limit": 1})).unwrap();
        }
        let killer = std::thread::spawn(move || {
            std::thread::sleep(pause);
            child.kill().and_then(|()| child.wait()).unwrap();
        });
        let mut work = || match runs.last_mut().filter(|(_, acknowledged)| *acknowledged < 100) {
            Some((id, acknowledged)) => agent.step(id, *acknowledged).map(|()| *acknowledged += 1),
            None => agent.begin().map(|id| runs.push((id, 0))),
        };
        while work().is_some() {}
        killer.join().unwrap();
    }
    let (mut child, mut agent) = start(home.path());
    assert!(runs.iter().map(|(_, acknowledged)| acknowledged).sum::<u64>() > 20, "too few steps were made to tell");
    for (id, acknowledged) in runs {
        agent.step(&id, acknowledged).unwrap();
        assert_eq!(agent.results(&id), (0..=acknowledged).collect::<Vec<_>>());
    }
    child.kill().and_then(|()| child.wait()).unwrap();
}

#[test]
fn processes_that_share_a_file_make_each_turn_once() {
    let home = tempfile::tempdir().unwrap();
    let (children, mut agents): (Vec<_>, Vec<_>) = (0..3).map(|_| start(home.path())).unzip();
    let id = &agents[0].begin().unwrap();
    std::thread::scope(|scope| {
        for agent in &mut agents {
            scope.spawn(move || (0..60).for_each(|turn| agent.step(id, turn).unwrap()));
        }
    });
    assert_eq!(agents[1].results(id), (0..60).collect::<Vec<_>>());
    drop(agents);
    assert!(children.into_iter().all(|mut child| child.wait().unwrap().success()));
}

#[test]
fn check_names_each_fault_and_fails() {
    let home = tempfile::tempdir().unwrap();
    std::fs::create_dir_all(home.path().join("workflows/W")).unwrap();
    std::fs::write(home.path().join("workflows/W/index.md"), "\n- [A](a.md)").unwrap();
    let output = command(home.path()).arg("check").output().unwrap();
    assert!(
        !output.status.success() && String::from_utf8(output.stdout).unwrap().starts_with("broken  W/index.md:2: ")
    );
    assert!(
        command(home.path())
            .args(["check", concat!(env!("CARGO_MANIFEST_DIR"), "/../orchestrator/workflows")])
            .output()
            .unwrap()
            .status
            .success()
    );
}
