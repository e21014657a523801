use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream, Lines};

use crate::support::*;

struct Client {
    input: DuplexStream,
    output: Lines<BufReader<DuplexStream>>,
    counter: Counter,
}

impl Client {
    fn start() -> Self {
        let ((input, their_input), (their_output, output), counter) =
            (tokio::io::duplex(1 << 16), tokio::io::duplex(1 << 16), Counter::new());
        tokio::spawn(mcp_transport::serve_lines(counter.clone(), their_input, their_output, std::future::pending()));
        Self { input, output: BufReader::new(output).lines(), counter }
    }

    async fn initialized(revision: &str) -> Self {
        let mut client = Self::start();
        assert_eq!(client.ask(initialize(revision)).await["result"]["protocolVersion"], revision);
        client.send(notification("initialized", json!({}))).await;
        client
    }

    async fn send(&mut self, line: impl std::fmt::Display) {
        self.input.write_all(format!("{line}\r\n").as_bytes()).await.unwrap();
    }

    async fn read(&mut self) -> Value {
        self.output.next_line().await.unwrap().unwrap().parse().unwrap()
    }

    async fn ask(&mut self, line: impl std::fmt::Display) -> Value {
        self.send(line).await;
        self.read().await
    }
}

#[tokio::test]
async fn every_revision_works_on_stdio() {
    for revision in ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"] {
        assert_eq!(Client::initialized(revision).await.ask(count(1, 0)).await["result"]["content"][0]["text"], "Full");
    }
    let mut client = Client::start();
    assert_eq!(client.ask(stateless(count(1, 0))).await["result"]["resultType"], "complete");
    assert_eq!(client.ask(json!([stateless(count(2, 0))])).await["error"]["code"], -32600);
}

#[tokio::test]
async fn a_batch_on_stdio_runs_at_once_and_a_bad_member_spoils_no_other() {
    let mut client = Client::initialized("2025-03-26").await;
    assert_answers_mixed_batch(&client.ask(mixed_batch()).await);
    client.send(json!([notification("initialized", json!({}))])).await;
    assert_eq!(client.ask(json!([with_progress(count(1, 1))])).await["method"], "notifications/progress");
    assert_eq!(client.read().await[0]["id"], 1);
}

#[tokio::test]
async fn bad_input_on_stdio_is_answered_and_the_next_line_works() {
    let mut client = Client::start();
    client.send(json!({"jsonrpc": "2.0", "id": 9, "result": {}})).await;
    assert_eq!(client.ask("{not json").await["error"]["code"], -32700);
    client.ask(initialize("2025-03-26")).await;
    let too_many: Value = (0..51).map(|id| count(id, 0)).collect();
    for line in ["[]".to_owned(), too_many.to_string(), format!("\"{}\"", "x".repeat(17 << 20))] {
        assert_eq!(client.ask(line).await["error"]["code"], -32600);
    }
    assert_eq!(client.ask(format!("\u{feff}{}", count(1, 0))).await["id"], 1);
}

#[tokio::test]
async fn a_cancelled_member_does_not_hold_up_its_batch() {
    let mut client = Client::initialized("2025-03-26").await;
    client.ask(json!([with_progress(count(1, 100_000)), count(2, 0)])).await;
    client.send(notification("cancelled", json!({"requestId": 1}))).await;
    let answers = loop {
        if let Value::Array(answers) = client.read().await {
            break answers;
        }
    };
    assert_eq!((answers.len(), &answers[0]["id"]), (1, &json!(2)));
    client.counter.sees_a_cancellation().await;
}

#[tokio::test]
async fn calls_on_stdio_are_limited_and_answered_after_the_input_ends() {
    let mut client = Client::initialized("2025-06-18").await;
    let lines: Vec<String> = (0..=256).map(|id| count(id, 100).to_string()).collect();
    client.input.write_all(lines.join("\n").as_bytes()).await.unwrap();
    client.input.shutdown().await.unwrap();
    assert_eq!(client.read().await["error"]["code"], -32000);
    for _ in 0..256 {
        assert!(client.read().await["result"].is_object());
    }
    assert_eq!(client.output.next_line().await.unwrap(), None);
}

#[tokio::test]
async fn an_error_on_stdio_has_a_real_id_or_none() {
    let mut client = Client::initialized("2025-11-25").await;
    for line in ["{not json", "[]", "7", r#"{"id": 1.5}"#, r#"{"jsonrpc": "2.0", "id": true, "method": "ping"}"#] {
        let error = client.ask(line).await;
        assert!(error["error"].is_object() && error.get("id").is_none(), "{error}");
    }
    assert_eq!(client.ask(json!({"id": "mine"})).await["id"], "mine");
}
