use futures::StreamExt;
use mcp_transport::{AllowedNames, HttpSettings};
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::*;

#[tokio::test]
async fn every_revision_works_on_http() {
    let server = Running::start(shared_token()).await;
    for revision in ["2025-03-26", "2025-06-18", "2025-11-25"] {
        let session = server.session(TOKEN, revision).await;
        assert_eq!(
            answer(server.post_in(&session, TOKEN, &count(1, 0)).await).await["result"]["content"][0]["text"],
            "Full"
        );
    }
    let response = server.post_stateless(TOKEN, count(1, 0)).send().await.unwrap();
    assert!(!response.headers().contains_key("mcp-session-id"));
    assert_eq!(answer(response).await["result"]["resultType"], "complete");
    let json_only = server
        .client
        .post(format!("{}/mcp", server.url))
        .bearer_auth(TOKEN)
        .json(&initialize("2025-06-18"))
        .send()
        .await
        .unwrap();
    assert!(json_only.json::<Value>().await.unwrap()["result"].is_object());
}

#[tokio::test]
async fn a_batch_on_http_runs_at_once_and_a_bad_member_spoils_no_other() {
    let server = Running::start(shared_token()).await;
    let session = server.session(TOKEN, "2025-03-26").await;
    assert_answers_mixed_batch(&answer(server.post_in(&session, TOKEN, &mixed_batch()).await).await);
    assert_eq!(server.post_in(&session, TOKEN, &json!([notification("initialized", json!({}))])).await.status(), 202);
    let streamed: Vec<_> =
        events(server.post_in(&session, TOKEN, &json!([with_progress(count(5, 3)), count(6, 0)])).await)
            .collect()
            .await;
    assert_eq!(streamed.len(), 3 + 2);
    for batch in [json!([]), (0..51).map(|id| count(id, 0)).collect(), json!([stateless(count(1, 0))])] {
        assert_eq!(server.post_in(&session, TOKEN, &batch).await.status(), 400);
    }
    let invalid = server.request(Method::POST, TOKEN).body("{not json").send().await.unwrap();
    assert_eq!((invalid.status().as_u16(), answer(invalid).await["error"]["code"].take()), (400, json!(-32700)));
}

#[tokio::test]
async fn a_stream_that_is_cut_resumes_with_no_event_lost() {
    let server = Running::start(shared_token()).await;
    let session = server.session(TOKEN, "2025-11-25").await;
    let mut seen: Vec<_> =
        events(server.post_in(&session, TOKEN, &with_progress(count(1, 60))).await).take(3).collect().await;
    tokio::time::sleep(STEP * 40).await;
    let last_id = seen[2].0.clone().unwrap();
    let resumed = server
        .request(Method::GET, TOKEN)
        .header("mcp-session-id", &session)
        .header("last-event-id", last_id)
        .send()
        .await
        .unwrap();
    seen.extend(events(resumed).take(58).collect::<Vec<_>>().await);
    let steps: Vec<_> = seen.iter().filter_map(|(_, message)| message["params"]["progress"].as_f64()).collect();
    assert_eq!(steps, (1..=60).map(f64::from).collect::<Vec<_>>());
    assert!(seen[60].1["result"].is_object());
}

#[tokio::test]
async fn cancellation_reaches_the_handler_in_both_eras() {
    let server = Running::start(shared_token()).await;
    let session = server.session(TOKEN, "2025-06-18").await;
    let mut running = events(server.post_in(&session, TOKEN, &with_progress(count(1, 100_000))).await);
    running.next().await;
    server.post_in(&session, TOKEN, &notification("cancelled", json!({"requestId": 1}))).await;
    server.counter.sees_a_cancellation().await;

    let server = Running::start(shared_token()).await;
    events(server.post_stateless(TOKEN, with_progress(count(1, 100_000))).send().await.unwrap()).next().await;
    server.counter.sees_a_cancellation().await;
}

#[tokio::test]
async fn sessions_are_capped_and_end_by_delete_or_expiry() {
    let server = Running::start(HttpSettings { max_sessions: 2, ..shared_token() }).await;
    let (first, _second) = (server.session(TOKEN, "2025-06-18").await, server.session(TOKEN, "2025-06-18").await);
    assert_eq!(server.post(TOKEN, &initialize("2025-06-18")).send().await.unwrap().status(), 503);
    assert!(
        server
            .request(Method::DELETE, TOKEN)
            .header("mcp-session-id", &first)
            .send()
            .await
            .unwrap()
            .status()
            .is_success()
    );
    assert_eq!(server.post_in(&first, TOKEN, &count(1, 0)).await.status(), 404);
    server.session(TOKEN, "2025-06-18").await;

    let server = Running::start(HttpSettings { max_sessions: 1, session_lifetime: STEP * 50, ..shared_token() }).await;
    let idle = server.session(TOKEN, "2025-06-18").await;
    eventually(async || server.post(TOKEN, &initialize("2025-06-18")).send().await.unwrap().status() == 200).await;
    assert_eq!(server.post_in(&idle, TOKEN, &count(1, 0)).await.status(), 404);
}

#[tokio::test]
async fn calls_and_bodies_past_their_limits_are_refused() {
    let server = Running::start(HttpSettings { max_calls: 1, ..shared_token() }).await;
    let session = server.session(TOKEN, "2025-06-18").await;
    // Hanging up does not end a session's call, so it must not free its place.
    events(server.post_in(&session, TOKEN, &with_progress(count(1, 100_000))).await).next().await;
    tokio::time::sleep(STEP * 10).await;
    let refused = server.post_in(&session, TOKEN, &count(2, 0)).await;
    assert!(refused.status() == 429 && refused.headers().contains_key("retry-after"));
    server.post_in(&session, TOKEN, &notification("cancelled", json!({"requestId": 1}))).await;
    eventually(async || server.post_in(&session, TOKEN, &count(3, 0)).await.status() == 200).await;

    let announced = server.request(Method::POST, TOKEN).header("content-length", 17 << 20).send().await.unwrap();
    assert_eq!(announced.status(), 413);
}

#[tokio::test]
async fn host_and_origin_are_checked_and_health_says_nothing() {
    let site = AllowedNames {
        hosts: vec!["mcp.example.com".into()],
        origins: vec!["https://app.example.com".into()],
        public_url: None,
    };
    let server = Running::start(HttpSettings { site, ..shared_token() }).await;
    for (name, value, status) in [
        ("host", "mcp.example.com:8443", 200),
        ("host", "rebound.example.com", 403),
        ("host", "rebound.example.com@localhost", 403),
        ("origin", "https://app.example.com", 200),
        ("origin", "https://app.example.com.example.net", 403),
        ("origin", "null", 403),
    ] {
        assert_eq!(
            server.post(TOKEN, &initialize("2025-06-18")).header(name, value).send().await.unwrap().status(),
            status,
            "{name}: {value}"
        );
    }
    assert_eq!(
        server
            .client
            .get(format!("{}/health", server.url))
            .header("host", "any")
            .send()
            .await
            .unwrap()
            .text()
            .await
            .unwrap(),
        "ok"
    );
}

#[tokio::test]
async fn a_shutdown_lets_calls_finish() {
    let server = Running::start(shared_token()).await;
    let session = server.session(TOKEN, "2025-06-18").await;
    let _idle_stream = server.request(Method::GET, TOKEN).header("mcp-session-id", &session).send().await.unwrap();
    let running = server.post_in(&session, TOKEN, &count(1, 150)).await;
    server.stop.cancel();
    assert_eq!(answer(running).await["result"]["content"][0]["text"], "Full");
    server.ended.await.unwrap().unwrap();
}

/// The data of a stream's first event, if one comes soon.
async fn first_data(response: reqwest::Response) -> Option<String> {
    assert_eq!(response.headers()["content-type"], "text/event-stream");
    let mut events = sse_stream::SseStream::new(reqwest::Body::from(response));
    let event = tokio::time::timeout(STEP * 100, events.next()).await.ok()??.unwrap();
    Some(event.data.unwrap_or_default())
}

#[tokio::test]
async fn only_clients_that_know_priming_events_get_them() {
    let server = Running::start(shared_token()).await;
    for (revision, is_primed) in [("2025-03-26", false), ("2025-06-18", false), ("2025-11-25", true)] {
        let session = server.session(TOKEN, revision).await;
        let streams = [
            server.post(TOKEN, &initialize(revision)).send().await.unwrap(),
            server.post_in(&session, TOKEN, &count(1, 0)).await,
            server.request(Method::GET, TOKEN).header("mcp-session-id", &session).send().await.unwrap(),
        ];
        for (number, stream) in streams.into_iter().enumerate() {
            assert_eq!(first_data(stream).await.as_deref() == Some(""), is_primed, "{revision}, stream {number}");
        }
    }
}

#[tokio::test]
async fn an_error_on_http_has_a_real_id_or_none() {
    let server = Running::start(shared_token()).await;
    for request in [
        server.post("wrong", &count(1, 0)),
        server.post(TOKEN, &count(1, 0)).header("mcp-session-id", "unknown"),
        server.post(TOKEN, &json!([])),
        server.post(TOKEN, &json!({"id": 1.5})),
        server.request(Method::POST, TOKEN).body("{not json"),
    ] {
        let error = answer(request.send().await.unwrap()).await;
        assert!(error["error"].is_object() && error.get("id").is_none(), "{error}");
    }
}
