//! Resources, prompts, completions, progress, cancellation and shutdown, through the binary's standard streams.
#![cfg(test)]

use std::process::Stdio;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout, Command};
use wiremock::matchers::{method, path};
use wiremock::{Mock, MockServer, ResponseTemplate};

struct Client {
    server: Child,
    output: Lines<BufReader<ChildStdout>>,
}

impl Client {
    async fn start(arguments: &[&str]) -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_n8n-mcp"));
        command
            .env_clear()
            .env("N8N_API_KEY", "key")
            .env("N8N_TEMPLATES_HOST", "http://127.0.0.1:9")
            .args(arguments)
            .kill_on_drop(true);
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut client = Self { output: BufReader::new(server.stdout.take().unwrap()).lines(), server };
        client.ask("initialize", json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}})).await;
        client
    }

    async fn send(&mut self, method: &str, params: Value) {
        let mut message = json!({"jsonrpc": "2.0", "method": method, "params": params});
        if !method.starts_with("notifications/") {
            message["id"] = 1.into();
        }
        self.server.stdin.as_mut().unwrap().write_all(format!("{message}\n").as_bytes()).await.unwrap();
    }

    async fn read(&mut self) -> Value {
        self.output.next_line().await.unwrap().unwrap().parse().unwrap()
    }

    async fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(method, params).await;
        self.read().await
    }

    async fn names(&mut self, method: &str, list: &str) -> Vec<String> {
        self.ask(method, json!({})).await["result"][list]
            .as_array()
            .unwrap()
            .iter()
            .map(|entry| entry["name"].as_str().unwrap().to_owned())
            .collect()
    }
}

#[tokio::test]
async fn every_listed_resource_can_be_read_and_holds_no_secret() {
    let mut client = Client::start(&["--demo"]).await;
    let (mut cursor, mut uris) = (Value::Null, Vec::new());
    loop {
        let mut page = client.ask("resources/list", json!({"cursor": cursor})).await["result"].take();
        uris.extend(
            page["resources"].as_array().unwrap().iter().map(|resource| resource["uri"].as_str().unwrap().to_owned()),
        );
        cursor = page["nextCursor"].take();
        if cursor.is_null() {
            break;
        }
    }
    assert!(
        ["n8n://executions/", "n8n://workflows/"].iter().all(|kind| uris
            .iter()
            .filter(|uri| uri.starts_with(kind))
            .count()
            > 10)
    );
    for uri in uris {
        let text =
            client.ask("resources/read", json!({"uri": uri})).await["result"]["contents"][0]["text"].take().to_string();
        assert!(text.contains("success") && !text.contains("PLANTED"), "{uri}: {text}");
    }
    for uri in ["n8n://executions/999", "n8n://workflows/none", "file:///etc/hosts"] {
        assert_eq!(client.ask("resources/read", json!({"uri": uri})).await["error"]["code"], -32002);
    }
}

#[tokio::test]
async fn prompts_come_with_their_data_and_their_arguments_complete() {
    let mut client = Client::start(&["--demo"]).await;
    let mut complete = async |reference: Value, name: &str, value: &str| {
        client.ask("completion/complete", json!({"ref": reference, "argument": {"name": name, "value": value}})).await["result"]["completion"]["values"].take()
    };
    let workflows = complete(json!({"type": "ref/prompt", "name": "triage_failures"}), "workflowId", "partner").await;
    assert_eq!(
        workflows,
        complete(json!({"type": "ref/resource", "uri": "n8n://workflows/{id}"}), "id", "Call part").await
    );
    assert!(
        complete(json!({"type": "ref/prompt", "name": "debug_execution"}), "id", "").await.as_array().unwrap().len()
            > 10
    );
    assert_eq!(complete(json!({"type": "ref/prompt", "name": "unknown"}), "id", "").await, json!([]));
    let prompt = client
        .ask("prompts/get", json!({"name": "triage_failures", "arguments": {"workflowId": workflows[0], "since": ""}}))
        .await
        .to_string();
    assert!(prompt.contains("401 token expired") && !prompt.contains("Ship orders"), "{prompt}");
    assert_eq!(
        client.ask("prompts/get", json!({"name": "debug_execution"})).await["error"],
        json!({"code": -32602, "message": "debug_execution needs the argument id"})
    );
}

#[tokio::test]
async fn read_only_removes_every_write_from_the_list_and_from_dispatch() {
    let mut full = Client::start(&[]).await;
    let tools = full.ask("tools/list", json!({})).await["result"]["tools"].take();
    let (reads, writes): (Vec<_>, Vec<_>) =
        tools.as_array().unwrap().iter().partition(|tool| tool["annotations"]["readOnlyHint"] == true);
    let mut client = Client::start(&["--read-only"]).await;
    assert_eq!(
        json!(client.names("tools/list", "tools").await),
        reads.iter().map(|tool| tool["name"].clone()).collect::<Value>()
    );
    assert!(writes.len() >= 10);
    for tool in writes {
        assert_eq!(
            client.ask("tools/call", json!({"name": tool["name"], "arguments": {"id": "1"}})).await["error"]["code"],
            -32602
        );
    }
    assert_eq!(
        (full.names("prompts/list", "prompts").await.len(), client.names("prompts/list", "prompts").await.len()),
        (3, 2)
    );
    assert!(
        Client::start(&["--toolsets", "workflows"])
            .await
            .names("tools/list", "tools")
            .await
            .iter()
            .all(|name| !name.contains("execution"))
    );
}

#[tokio::test]
async fn a_download_reports_progress_and_cancelling_it_hangs_up_on_n8n() {
    let n8n = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let mut client = Client::start(&["--n8n-url", &format!("http://{}", n8n.local_addr().unwrap())]).await;
    let call = json!({"name": "get_execution", "arguments": {"id": 17}, "_meta": {"progressToken": "p"}});
    assert_eq!(client.ask("tools/call", call).await["params"]["message"], "Downloading execution 17");
    let (mut connection, _) = n8n.accept().await.unwrap();
    client.send("notifications/cancelled", json!({"requestId": 1})).await;
    tokio::time::timeout(Duration::from_secs(30), connection.read_to_end(&mut Vec::new()))
        .await
        .expect("the request to n8n was dropped")
        .unwrap();
}

#[tokio::test]
async fn neither_cancellation_nor_shutdown_interrupts_a_write_and_it_is_logged() {
    let n8n = MockServer::start().await;
    let workflow = |active: bool| {
        ResponseTemplate::new(200).set_body_json(json!({"id": "W", "name": "New", "active": active, "nodes": []}))
    };
    Mock::given(path("/api/v1/workflows"))
        .respond_with(workflow(false).set_delay(Duration::from_millis(1500)))
        .mount(&n8n)
        .await;
    Mock::given(path("/api/v1/workflows/W/activate")).respond_with(workflow(true)).expect(1).mount(&n8n).await;
    Mock::given(method("GET")).respond_with(workflow(true)).mount(&n8n).await;
    let mut client = Client::start(&["--n8n-url", &n8n.uri()]).await;
    let arguments = json!({"name": "New", "nodes": [], "connections": {}, "active": true});
    client
        .ask("tools/call", json!({"name": "create_workflow", "arguments": arguments, "_meta": {"progressToken": "p"}}))
        .await;
    client.send("notifications/cancelled", json!({"requestId": 1})).await;
    let log = String::from_utf8(client.server.wait_with_output().await.unwrap().stderr).unwrap();
    assert!(
        log.contains("INFO")
            && log.contains(r#"tool="create_workflow""#)
            && log.contains("Created New as W; it is published"),
        "{log}"
    );
}

#[cfg(unix)]
#[tokio::test]
async fn sigterm_lets_a_call_finish() {
    let n8n = MockServer::start().await;
    Mock::given(method("GET"))
        .respond_with(
            ResponseTemplate::new(200).set_body_json(json!({"data": []})).set_delay(Duration::from_millis(1500)),
        )
        .mount(&n8n)
        .await;
    let mut client = Client::start(&["--n8n-url", &n8n.uri()]).await;
    client.ask("tools/call", json!({"name": "list_workflows", "_meta": {"progressToken": "p"}})).await;
    Command::new("sh").args(["-c", &format!("kill -TERM {}", client.server.id().unwrap())]).status().await.unwrap();
    let _still_open = client.server.stdin.take();
    assert_eq!(client.read().await["result"]["isError"], false);
    assert!(client.server.wait().await.unwrap().success());
}
