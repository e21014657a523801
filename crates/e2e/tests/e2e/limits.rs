//! Input past each stated limit, sent to a server that has less memory than the input would take.

use std::path::Path;

use anyhow::{Context, Result};
use axum::body::{Body, Bytes};
use axum::extract::Path as Segment;
use axum::routing::get;
use futures::stream;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::Command;

use super::connection::output;
use super::{has, same};
use e2e::generate::{Shape, execution};
use e2e::mcp::{self, Session, TOKEN};
use e2e::timed;

/// Room for what the allocator reserves, which is 128 MB, for the stacks of threads, and for the largest message.
const CAP_MB: usize = 180;
const PAST_DEFAULT: u64 = 513 << 20;
static SPACES: [u8; 1 << 16] = [b' '; 1 << 16];

/// The server, with at most `megabytes` of data. Threads' stacks count, so their number is fixed.
fn capped(binary: &Path, url: &str, megabytes: usize) -> Command {
    let mut command = mcp::server(Path::new("/bin/sh"), url, "key");
    command.args(["-c", &format!(r#"ulimit -d {} && exec "$0" "$@""#, megabytes << 10)]).arg(binary);
    command.env("TOKIO_WORKER_THREADS", "2");
    command
}

async fn refused(what: &str, refusal: impl Future<Output = Result<String>>, words: &str) -> Result<()> {
    let (millis, refusal) = timed(refusal).await?;
    println!("  {what}: {millis:.0} ms");
    has(refusal, words)
}

fn endless() -> Body {
    Body::from_stream(stream::repeat_with(|| Ok::<_, std::io::Error>(Bytes::from_static(&SPACES))))
}

fn nested() -> String {
    "[".repeat(100_000) + &"]".repeat(100_000)
}

pub(crate) async fn executions_are_refused(binary: &Path) -> Result<()> {
    let answer = async |Segment(id): Segment<usize>| {
        let response = axum::http::Response::builder();
        let response = match id {
            1 => response.header("content-length", PAST_DEFAULT).body(endless()),
            2 => response.body(endless()),
            _ => response.body(execution(id, "W", Shape::Items, 10_000, false).replace(r#""EUR""#, &nested()).into()),
        };
        response.unwrap_or_default()
    };
    let url = e2e::lab::serve(axum::Router::new().route("/api/v1/executions/{id}", get(answer))).await?;
    for (what, id, megabytes, words) in [
        ("an announced size", 1, CAP_MB, "larger than the limit of 512 MB"),
        ("a body without end", 2, CAP_MB + 640, "larger than the limit of 512 MB"),
        ("the same, with less memory than the limit", 2, CAP_MB, "not enough memory"),
    ] {
        let agent = Session::stdio(capped(binary, &url, megabytes)).await?;
        refused(what, agent.refusal("get_execution", json!({"id": id})), words).await?;
        // n8n does send items that are nested deeper than any parser takes, so those are read.
        has(agent.text("get_execution", json!({"id": 3})).await?, "postal code missing")?;
    }
    Ok(())
}

pub(crate) async fn files_are_refused(binary: &Path) -> Result<()> {
    let directory = tempfile::tempdir()?;
    std::fs::File::create(directory.path().join("huge.json"))?.set_len(PAST_DEFAULT)?;
    std::fs::write(directory.path().join("deep.json"), format!(r#"{{"nodes":[{{"parameters":{}}}]}}"#, nested()))?;
    let command = || {
        let mut command = capped(binary, "http://127.0.0.1:9", CAP_MB);
        command.current_dir(&directory);
        command
    };
    let explain = async { Ok(output(command().args(["explain", "huge.json"])).await?.1) };
    refused("a saved execution", explain, "larger than the limit of 512 MB").await?;
    let agent = Session::stdio(command()).await?;
    for (file, words) in [("huge.json", "larger than the limit of 32 MB"), ("deep.json", "nested more than 128 deep")] {
        refused(file, agent.refusal("create_workflow_from_file", json!({"filePath": file})), words).await?;
    }
    Ok(())
}

pub(crate) async fn requests_are_refused(binary: &Path) -> Result<()> {
    let deep = format!(
        r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{{"name":"a","arguments":{{"b":{}}}}}}}"#,
        nested()
    );
    let piped = std::process::Stdio::piped;
    let mut server = capped(binary, "", CAP_MB).stdin(piped()).stdout(piped()).spawn()?;
    let mut input = server.stdin.take().context("its input")?;
    let mut answers = BufReader::new(server.stdout.take().context("its output")?).lines();
    for (what, line, words) in [
        ("a line of 200 MB", "x".repeat(200 << 20), "at most 16 MB"),
        ("a deep line", deep.clone(), "nested more than 128 deep"),
    ] {
        let answer = async {
            input.write_all((line + "\n").as_bytes()).await?;
            answers.next_line().await?.context("the server has ended")
        };
        refused(what, answer, words).await?;
    }

    let (_server, url) = mcp::listening(capped(binary, "", CAP_MB)).await?;
    let (address, client) = (url.split('/').nth(2).unwrap_or_default(), e2e::lab::client()?);
    // A client library may lose the answer when the server stops reading.
    let announced = async {
        let mut socket = tokio::net::TcpStream::connect(address).await?;
        let head = format!(
            "POST /mcp HTTP/1.1\r\nhost: {address}\r\nauthorization: Bearer {TOKEN}\r\ncontent-length: {PAST_DEFAULT}\r\n\r\n"
        );
        socket.write_all(head.as_bytes()).await?;
        BufReader::new(socket).lines().next_line().await?.context("no answer")
    };
    refused("a huge request", announced, "413").await?;
    let answer = async { Ok(client.post(&url).bearer_auth(TOKEN).body(deep).send().await?.text().await?) };
    refused("a deep request", answer, "nested more than 128 deep").await?;
    same(&Session::http(&url).await?.client.list_all_tools().await?.is_empty().into(), false)
}
