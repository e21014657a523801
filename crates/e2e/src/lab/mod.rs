//! Real n8n on loopback, with a stub for the services that its workflows call.

pub mod catalogue;
pub mod counter;
pub mod databases;
pub mod instance;
pub mod npm;
pub mod replay;
pub mod scenarios;
pub mod stub;

use std::time::{Duration, Instant};

use anyhow::{Result, bail};

/// The n8n versions that the product is tested against.
pub const VERSIONS: [&str; 2] = ["2.41.1", "1.123.80"];

/// A port that nothing listens on at this moment.
pub fn free_port() -> Result<u16> {
    Ok(std::net::TcpListener::bind("127.0.0.1:0")?.local_addr()?.port())
}

/// An HTTP client for loopback.
pub fn client() -> Result<reqwest::Client> {
    Ok(reqwest::Client::builder().no_proxy().tls_certs_only([]).build()?)
}

/// Serves `router` on loopback until the program ends, and gives its URL.
pub async fn serve(router: axum::Router) -> Result<String> {
    use axum::serve::ListenerExt;
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}", listener.local_addr()?);
    tokio::spawn(axum::serve(listener.tap_io(|stream| drop(stream.set_nodelay(true))), router).into_future());
    Ok(url)
}

/// Serves `records` as the template catalogue, and gives the value for `N8N_TEMPLATES_HOST`.
pub async fn serve_catalogue(records: Vec<serde_json::Value>) -> Result<String> {
    use axum::extract::{Path, Query};
    let catalogue = std::sync::Arc::new(catalogue::Catalogue::new(records));
    let answer = move |Path(path): Path<String>, Query(query)| async move {
        let (status, body) = catalogue.answer(&path, &query);
        (axum::http::StatusCode::from_u16(status).unwrap_or_default(), axum::Json(body))
    };
    Ok(serve(axum::Router::new().route("/api/{*path}", axum::routing::get(answer))).await? + "/api")
}

/// Tries `attempt` until it gives something.
pub async fn wait_for<T>(what: &str, seconds: u64, attempt: impl AsyncFn() -> Option<T>) -> Result<T> {
    let deadline = Instant::now() + Duration::from_secs(seconds);
    while Instant::now() < deadline {
        if let Some(found) = attempt().await {
            return Ok(found);
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    bail!("waited {seconds} s for {what}")
}

/// Waits until something listens on `port` of loopback.
pub async fn until_listening(port: u16) -> Result<()> {
    wait_for("a server to listen", 30, async || tokio::net::TcpStream::connect(("127.0.0.1", port)).await.ok())
        .await
        .map(drop)
}
