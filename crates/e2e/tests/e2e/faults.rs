//! A proxy that misbehaves, between the server and real n8n.

use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Result, ensure};
use axum::body::{Body, Bytes};
use axum::extract::{Request, State};
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use futures::{StreamExt, stream};
use serde_json::json;

use super::{Lab, has, same};
use e2e::mcp::{self, Session};

#[derive(Debug, Clone, Copy)]
enum Fault {
    Reset,
    Stall,
    Truncated,
    Busy,
    GatewayPage,
    Redirect,
    Endless,
}

/// Each fault, and what the error about it must say.
const FAULTS: [(Fault, &str); 7] = [
    (Fault::Reset, "broke before its answer was complete"),
    (Fault::Stall, "sent nothing for 2 s"),
    (Fault::Truncated, "cannot be read"),
    (Fault::Busy, "429"),
    (Fault::GatewayPage, "502"),
    (Fault::Redirect, "redirects to"),
    (Fault::Endless, "larger than the limit of 8 MB"),
];

/// The fault that is on, and how many writes have come.
type Switch = Arc<Mutex<(Option<Fault>, usize)>>;

/// The start of a gzip stream: 32 KB that unpack to 32 MB.
fn inflating() -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
    let _ = std::io::copy(&mut std::io::Read::take(std::io::repeat(b' '), 32 << 20), &mut packer);
    packer.get_ref().clone()
}

/// n8n acts on every request. It is the answer that goes wrong, so that a repeated write would show.
async fn relay(State((n8n, switch)): State<(String, Switch)>, request: Request) -> Result<Response, StatusCode> {
    let (parts, body) = request.into_parts();
    let fault = {
        let mut switch = switch.lock().unwrap_or_else(PoisonError::into_inner);
        switch.1 += usize::from(parts.method == Method::POST);
        switch.0
    };
    let forwarded = async {
        let request = e2e::lab::client()?.request(parts.method, format!("{n8n}{}", parts.uri)).headers(parts.headers);
        let answer = request.body(axum::body::to_bytes(body, usize::MAX).await?).send().await?;
        anyhow::Ok((answer.status(), answer.bytes().await?))
    };
    let (status, whole) = forwarded.await.map_err(|_| StatusCode::BAD_GATEWAY)?;
    let half = whole.slice(..whole.len() / 2);
    let then = |first: Bytes, rest| Body::from_stream(stream::iter([Ok::<_, std::io::Error>(first)]).chain(rest));
    Ok(match fault {
        None => (status, whole).into_response(),
        Some(Fault::Reset) => then(
            half,
            stream::once(async {
                tokio::time::sleep(std::time::Duration::from_millis(20)).await;
                Err(std::io::ErrorKind::ConnectionReset.into())
            })
            .boxed(),
        )
        .into_response(),
        Some(Fault::Stall) => then(half, stream::pending().boxed()).into_response(),
        Some(Fault::Truncated) => half.into_response(),
        Some(Fault::Busy) => (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "0")]).into_response(),
        Some(Fault::GatewayPage) => {
            (StatusCode::BAD_GATEWAY, "<html><title>Bad Gateway</title></html>").into_response()
        }
        Some(Fault::Redirect) => {
            (StatusCode::TEMPORARY_REDIRECT, [("location", "http://127.0.0.1:9/login")]).into_response()
        }
        Some(Fault::Endless) => {
            ([("content-encoding", "gzip")], then(inflating().into(), stream::pending().boxed())).into_response()
        }
    })
}

pub(crate) async fn each_is_named_and_leaves_nothing_behind(lab: &mut Lab) -> Result<()> {
    let switch = Switch::default();
    let set = |fault| std::mem::replace(&mut *switch.lock().unwrap_or_else(PoisonError::into_inner), (fault, 0)).1;
    let proxy =
        e2e::lab::serve(axum::Router::new().fallback(relay).with_state((lab.n8n.url.clone(), switch.clone()))).await?;
    let read = json!({"id": lab.id("http-fails-on-item")});
    for (fault, words) in FAULTS {
        let mut command = mcp::server(&lab.binary, &proxy, &lab.n8n.key);
        command.env("N8N_TIMEOUT", "2").env("N8N_MAX_EXECUTION_MB", "8");
        let (agent, name) = (Session::stdio(command).await?, format!("Through {fault:?}"));
        set(Some(fault));
        has(agent.refusal("get_execution", read.clone()).await?, words)?;
        let nodes = json!([{"name": "Start", "type": "n8n-nodes-base.manualTrigger"}]);
        let refusal =
            agent.refusal("create_workflow", json!({"name": name, "nodes": nodes, "connections": {}})).await?;
        ensure!(set(None) == 1, "{fault:?}: a write was repeated");
        // A 429 and a redirect say that the request was not taken; after any other fault, nobody knows.
        let is_denied = refusal.contains("nothing was created");
        ensure!(!is_denied || matches!(fault, Fault::Busy | Fault::Redirect), "{fault:?}: {refusal}");
        has(agent.text("get_execution", read.clone()).await?, "postal code missing for ORD-10049")?;
        same(
            &json!(agent.data("list_workflows", json!({"name": name})).await?["workflows"].as_array().map(Vec::len)),
            1,
        )?;
    }
    Ok(())
}
