//! rmcp opens each of a session's streams with an empty event, from which the stream can be resumed. Clients from before
//! that was specified read it as a broken message.

use axum::body::{Body, Bytes};
use axum::response::Response;
use http_body_util::BodyExt;

use super::fan_out::is_events;

const FIRST_REVISION: &str = "2025-11-25";

/// `response` as a client of `revision` can read it.
pub(super) fn suited_to(revision: &str, response: Response) -> Response {
    if revision >= FIRST_REVISION || !is_events(&response) {
        return response;
    }
    // rmcp sends each event as one frame. A comment in its place still gets the stream's first byte out at once.
    let replace = |event: Bytes| if has_empty_data(&event) { Bytes::from_static(b":\n\n") } else { event };
    response.map(|body| Body::new(body.map_frame(move |frame| frame.map_data(replace))))
}

fn has_empty_data(event: &[u8]) -> bool {
    event.split(|byte| *byte == b'\n').any(|line| line.trim_ascii_end() == b"data:")
}
