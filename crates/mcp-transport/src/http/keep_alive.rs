//! Without a session, rmcp sends nothing until a call ends, and clients give up on a minute of silence.

use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use futures::{StreamExt, stream};
use tokio::time::timeout;

const SILENCE: Duration = Duration::from_secs(10);

/// `answer`, or if that takes long, a stream of comments that ends in it.
pub(super) async fn kept_alive(answer: impl Future<Output = Response> + Send + 'static) -> Response {
    let mut answer = Box::pin(answer);
    if let Ok(response) = timeout(SILENCE, &mut answer).await {
        return response;
    }
    let text = |text: &'static str| stream::iter([Ok(Bytes::from_static(text.as_bytes()))]);
    let parts = stream::unfold(Some(answer), move |answer| async move {
        let mut answer = answer?;
        let Ok(response) = timeout(SILENCE, &mut answer).await else {
            return Some((text(":\n\n").boxed(), Some(answer)));
        };
        let is_json = response.headers().get(header::CONTENT_TYPE).is_some_and(|kind| kind == "application/json");
        let body = response.into_body().into_data_stream();
        Some((if is_json { text("data: ").chain(body).chain(text("\n\n")).boxed() } else { body.boxed() }, None))
    });
    let headers = [("content-type", "text/event-stream"), ("cache-control", "no-cache"), ("x-accel-buffering", "no")];
    (headers, Body::from_stream(text(":\n\n").chain(parts.flatten()))).into_response()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_slow_answer_starts_early_and_arrives_as_an_event() {
        let start = tokio::time::Instant::now();
        let slow = async {
            tokio::time::sleep(Duration::from_secs(35)).await;
            axum::Json(7).into_response()
        };
        let response = kept_alive(slow).await;
        assert_eq!(start.elapsed(), SILENCE);
        assert_eq!(axum::body::to_bytes(response.into_body(), 100).await.unwrap(), ":\n\n:\n\n:\n\ndata: 7\n\n");
    }
}
