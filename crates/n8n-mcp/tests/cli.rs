//! The binary as a person or an MCP client starts it.
#![cfg(test)]

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

/// Runs the binary with no settings but `environment`. Gives whether it succeeded, its output and its errors.
fn run(arguments: &[&str], environment: &[(&str, &str)], input: &str) -> (bool, String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_n8n-mcp"));
    command
        .env_clear()
        .env("N8N_TEMPLATES_HOST", "http://127.0.0.1:9")
        .envs(environment.iter().copied())
        .args(arguments);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    (output.status.success(), String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap())
}

fn recording(case: &str) -> (String, PathBuf) {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures/n8n-2.41.1");
    let cases: Value = serde_json::from_str(&std::fs::read_to_string(directory.join("cases.json")).unwrap()).unwrap();
    let id = cases[case].as_str().unwrap();
    (id.to_owned(), directory.join(format!("executions/{id}.json")))
}

fn explain_text(text: &str) -> (bool, String, String) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    run(&["explain", file.path().to_str().unwrap()], &[], "")
}

#[test]
fn the_readmes_command_explains_a_failure_with_no_n8n() {
    let readme = std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../README.md")).unwrap();
    let command = readme.lines().find_map(|line| line.strip_prefix("cargo run -- ")).unwrap();
    let (succeeded, text, _) = run(&command.split(' ').collect::<Vec<_>>(), &[], "");
    assert!(succeeded && text.starts_with("Create shipment failed on input item 36 of 45"), "{text}");
    insta::assert_snapshot!(text);
    insta::assert_snapshot!(
        run(&["--demo", "explain", &recording("agent-tool-fails").0, "--node", "Support agent"], &[], "").1
    );
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let clean = std::fs::read_to_string(recording("japanese").1).unwrap();
    let pretty = format!("{:#}\n", serde_json::from_str::<Value>(&clean).unwrap());
    let expected = explain_text(&clean);
    assert!(expected.1.contains("山田 太郎63"));
    for saved in [
        format!("\u{feff}{}", pretty.replace('\n', "\r\n")),
        pretty,
        format!(r#"{{"data":[{clean}],"nextCursor":null}}"#),
        format!("[{clean}]"),
    ] {
        let found = explain_text(&saved);
        assert_eq!(found.1.lines().take(8).collect::<Vec<_>>(), expected.1.lines().take(8).collect::<Vec<_>>());
    }
    assert_eq!(run(&["explain", "-"], &[], &clean), expected);
}

#[test]
fn a_file_that_is_no_execution_is_named_for_what_it_is() {
    for (text, cause) in [
        ("", "it is empty"),
        (r#"{"id":"1","data":{"#, "ends too early"),
        (r#"{"id":"w","nodes":[]}"#, "it is a workflow"),
        (r#"{"message":"Not Found"}"#, "an error message"),
    ] {
        let (succeeded, _, errors) = explain_text(text);
        assert!(!succeeded && errors.contains(cause), "{errors}");
    }
}

#[test]
fn a_failure_that_was_saved_without_its_data_is_given_no_cause() {
    let (_, printed, _) = explain_text(r#"{"id":"7","mode":"webhook","status":"error","workflowId":"W"}"#);
    assert!(
        printed.starts_with("Failed, at an unknown place; the reply has no data") && printed.lines().count() == 2,
        "{printed}"
    );
}

#[test]
fn a_number_setting_that_is_empty_is_its_default_and_a_wrong_one_is_named() {
    let unset = [("N8N_TIMEOUT", ""), ("N8N_CACHE_MB", "${CACHE}"), ("N8N_MAX_EXECUTION_MB", " ")];
    assert!(run(&["--demo", "doctor"], &unset, "").0);
    let wrong = [("N8N_TIMEOUT", "2m"), ("N8N_URL", "http://127.0.0.1:9"), ("N8N_API_KEY", "key")];
    assert!(run(&["doctor"], &wrong, "").1.contains(r#"N8N_TIMEOUT must be a whole number from 1 to 86400, not "2m""#));
}

#[test]
fn text_from_an_execution_cannot_control_the_terminal() {
    let runs = json!({"A\u{1b}[2J": [{"error": {"message": "\u{1b}]0;title\u{7}\r\u{9b}31m"}}]});
    let (_, text, _) = explain_text(
        &json!({"id": "1", "mode": "cli", "status": "error", "data": {"resultData": {"runData": runs}}}).to_string(),
    );
    assert!(
        text.contains("A\\u{1b}[2J") && !text.contains(|letter: char| letter.is_control() && letter != '\n'),
        "{text:?}"
    );
}

#[test]
fn the_server_lists_its_tools_when_n8n_is_not_set_up_and_a_call_says_why() {
    let messages = [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/list"}),
        json!({"jsonrpc": "2.0", "id": 3, "method": "tools/call", "params": {"name": "get_execution", "arguments": {"id": 1}}}),
    ];
    let (succeeded, output, _) =
        run(&[], &[("N8N_API_URL", "${N8N_HOST}")], &messages.map(|message| format!("{message}\n")).concat());
    let reply = |id: u32| {
        output.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).find(|reply| reply["id"] == id).unwrap()
            ["result"]
            .take()
    };
    assert!(succeeded && reply(2)["tools"].as_array().unwrap().len() >= 7);
    assert!(reply(3)["isError"] == true && reply(3)["structuredContent"].is_null());
    assert!(reply(3)["content"][0]["text"].as_str().unwrap().contains("N8N_HOST was not set"));
}

#[tokio::test(flavor = "multi_thread")]
async fn the_key_may_come_from_a_file_and_is_never_logged() {
    let n8n = wiremock::MockServer::start().await;
    let empty = wiremock::ResponseTemplate::new(200).set_body_json(json!({"data": []}));
    wiremock::Mock::given(wiremock::matchers::header("x-n8n-api-key", "the-key-Zq7k2"))
        .respond_with(empty)
        .mount(&n8n)
        .await;
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "\u{feff}the-key-Zq7k2\r\n").unwrap();
    let (succeeded, output, log) = run(
        &["doctor"],
        &[("N8N_URL", &n8n.uri()), ("N8N_API_KEY_FILE", file.path().to_str().unwrap()), ("LOG_LEVEL", "trace")],
        "",
    );
    assert!(succeeded && log.contains("/api/v1/executions") && !(output + &log).contains("Zq7k2"));
    assert!(!run(&["--help"], &[("N8N_API_KEY", "the-key-Zq7k2")], "").1.contains("Zq7k2"));
}
