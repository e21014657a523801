//! Joins rmcp's answers to the members of a batch into one, and turns an event stream into JSON for clients that take none.

use std::convert::Infallible;

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures::stream::{self, BoxStream, StreamExt};
use serde_json::Value;

use super::guard::json;
use crate::message::{self, Head, INTERNAL_ERROR};

/// A member's id if it is a request, with rmcp's answer; or the error that answers it.
type Answer = Result<(Option<Value>, Response), String>;

pub(super) fn is_events(response: &Response) -> bool {
    response.headers().get(header::CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream"))
}

fn events(body: axum::body::Body) -> BoxStream<'static, String> {
    sse_stream::SseStream::new(body).filter_map(async |event| event.ok()?.data.filter(|data| !data.is_empty())).boxed()
}

fn is_response(text: &str) -> bool {
    Head::of(text).method.is_none()
}

/// The JSON-RPC messages of one answer.
fn messages(answer: Answer) -> Option<BoxStream<'static, String>> {
    Some(match answer {
        Err(error) => stream::iter([error]).boxed(),
        Ok((None, _)) => return None,
        Ok((_, response)) if is_events(&response) => events(response.into_body()),
        Ok((id, response)) => stream::once(async move {
            let bytes = axum::body::to_bytes(response.into_body(), usize::MAX).await.unwrap_or_default();
            let text = String::from_utf8_lossy(&bytes);
            if Head::of(&text).id == id {
                text.into_owned()
            } else {
                message::error(id.as_ref(), INTERNAL_ERROR, &text)
            }
        })
        .boxed(),
    })
}

/// One answer to a whole batch: a JSON array, or with `as_events` a stream that also carries progress. Its events have
/// no ids, because one id could resume only one member.
pub(super) async fn joined(answers: Vec<Answer>, as_events: bool) -> Response {
    let streams: Vec<_> = answers.into_iter().filter_map(messages).collect();
    match (streams.is_empty(), stream::select_all(streams)) {
        (true, _) => StatusCode::ACCEPTED.into_response(),
        (_, all) if as_events => Sse::new(all.map(|text| Ok::<_, Infallible>(Event::default().data(text))))
            .keep_alive(KeepAlive::default())
            .into_response(),
        (_, all) => match all.filter(|text| std::future::ready(is_response(text))).collect::<Vec<_>>().await {
            all_cancelled if all_cancelled.is_empty() => StatusCode::ACCEPTED.into_response(),
            responses => json(StatusCode::OK, message::array(&responses)),
        },
    }
}

pub(super) async fn as_json(response: Response) -> Response {
    if !is_events(&response) {
        return response;
    }
    let (mut parts, body) = response.into_parts();
    let Some(text) = events(body).filter(|text| std::future::ready(is_response(text))).next().await else {
        return StatusCode::ACCEPTED.into_response();
    };
    parts.headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
    Response::from_parts(parts, text.into())
}
