//! A recording served as n8n's API, with none of n8n's own slowness.

use std::borrow::Cow;

use anyhow::Result;
use axum::body::Bytes;
use axum::extract::{Path, Query};
use axum::http::StatusCode;
use axum::response::IntoResponse;
use n8n_api::client::Recording;

/// Serves `bodies` until the program ends, and gives the URL.
pub async fn start(bodies: impl IntoIterator<Item = String>) -> Result<String> {
    let mut recording = Recording::default();
    bodies.into_iter().for_each(|body| recording.add(body));
    // Living for ever lets a reply be sent without a copy.
    let recording: &'static Recording = Box::leak(Box::new(recording));
    let answer = move |Path(path): Path<String>, Query(query): Query<Vec<(String, String)>>| async move {
        let body = recording.answer(&path.split('/').collect::<Vec<_>>(), &query).map(|body| match body {
            Cow::Borrowed(text) => Bytes::from_static(text.as_bytes()),
            Cow::Owned(text) => Bytes::from(text),
        });
        body.map_or(StatusCode::NOT_FOUND.into_response(), |body| {
            ([("content-type", "application/json")], body).into_response()
        })
    };
    crate::lab::serve(axum::Router::new().route("/api/v1/{*path}", axum::routing::get(answer))).await
}
