use std::time::Duration;

use n8n_api::client::{Client, Method, Settings, WebhookCall};
use n8n_ops::Options;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use wiremock::matchers::{any, header, path, query_param};
use wiremock::{Mock, MockServer, ResponseTemplate};

use crate::support::*;

fn found() -> ResponseTemplate {
    ResponseTemplate::new(200).set_body_json(execution(1, "success", &[("In", "noOp", json!({}), gave(json!([{}])))]))
}

async fn answering(answer: ResponseTemplate) -> MockServer {
    let server = MockServer::start().await;
    Mock::given(any()).respond_with(answer).mount(&server).await;
    server
}

async fn refusal(settings: Settings) -> String {
    let message = Agent::on(Client::new(settings), Options::default()).refusal("get_execution", json!({"id": 1})).await;
    assert!(!message.contains(KEY), "{message}");
    message
}

#[tokio::test]
async fn any_url_of_the_instance_will_do() {
    let server = MockServer::start().await;
    Mock::given(path("/tools/n8n/api/v1/executions/1"))
        .and(header("x-n8n-api-key", KEY))
        .and(header("cf-access", "a: b"))
        .respond_with(found())
        .mount(&server)
        .await;
    for (end, headers) in
        [("", r#"{"CF-Access": "a: b"}"#), ("/", "X-Other: 1\r\nCF-Access: a: b\r\n")].into_iter().chain(
            [
                "/api/v1",
                "/api/v1/",
                "/home/workflows",
                "/workflow/abc/executions/5?x=1#y",
                "/settings/api",
                "/api",
                "/rest/",
                "/mcp-server/http",
            ]
            .map(|end| (end, "CF-Access:a: b")),
        )
    {
        let url = format!(" {}/tools/n8n{end} ", server.address());
        Agent::on(Client::new(Settings { headers: Some(headers.into()), ..settings(&url) }), Options::default())
            .reply("get_execution", json!({"id": 1}))
            .await;
    }
}

#[tokio::test]
async fn a_key_may_come_with_bearer_before_it() {
    let server = MockServer::start().await;
    Mock::given(header("x-n8n-api-key", KEY)).respond_with(found()).mount(&server).await;
    let settings = Settings { api_key: Some(format!("Bearer {KEY}").into()), ..settings(&server.uri()) };
    Agent::on(Client::new(settings), Options::default()).reply("get_execution", json!({"id": 1})).await;
}

#[tokio::test]
async fn a_webhook_on_another_host_gets_neither_the_key_nor_the_proxys_headers() {
    let hooks = answering(ResponseTemplate::new(200)).await;
    for (given, expected) in [("", "/webhook/a"), ("/n8n/", "/n8n/webhook/a"), ("/hooks", "/hooks/a")] {
        let webhook_url = Some(format!("{}{given}", hooks.uri()));
        let client = Client::new(Settings {
            webhook_url,
            headers: Some("CF-Access: a".into()),
            ..settings("http://127.0.0.1:9/n8n")
        });
        let call = WebhookCall {
            method: Method::GET,
            path: vec!["a".into()],
            query: Vec::new(),
            header: ("x-run", "1".into()),
            body: None,
            ignores_bots: false,
        };
        client.call_webhook(&call).await.unwrap();
        let request = hooks.received_requests().await.unwrap().pop().unwrap();
        assert_eq!(request.url.path(), expected);
        assert!(!request.headers.contains_key("cf-access") && !request.headers.contains_key("x-n8n-api-key"));
    }
}

#[tokio::test]
async fn localhost_is_found_on_either_ip_family() {
    for listener in
        ["127.0.0.1:0", "[::1]:0"].into_iter().filter_map(|address| std::net::TcpListener::bind(address).ok())
    {
        let server = MockServer::builder().listener(listener).start().await;
        Mock::given(any()).respond_with(found()).mount(&server).await;
        Agent::at(&format!("http://localhost:{}", server.address().port()))
            .reply("get_execution", json!({"id": 1}))
            .await;
    }
}

#[tokio::test]
async fn each_fault_gets_a_message_that_names_its_cause() {
    let json = |status, message: &str| ResponseTemplate::new(status).set_body_json(json!({"message": message}));
    for (answer, cause) in [
        (json(401, "unauthorized"), "refused the API key"),
        (json(403, "Forbidden"), "lacks the scope execution:read"),
        (json(404, "not found"), "no n8n API answers at"),
        (json(400, &format!("bad header {KEY}")), "n8n answered 400: bad header [redacted]"),
        (
            ResponseTemplate::new(200).set_body_string("<!doctype html><title>Sign in</title>"),
            "the web page \"Sign in\" instead of n8n's API: if a proxy's login",
        ),
        (ResponseTemplate::new(401).set_body_string("Unauthorized"), "N8N_HEADERS"),
        (ResponseTemplate::new(200).set_body_string(r#"{"id":"1","data":{"resu"#), "ends too early"),
        (found().set_delay(Duration::from_secs(3)), "sent nothing for 1 s"),
        (ResponseTemplate::new(200).set_body_string(" ".repeat(2 << 20)), "larger than the limit of 1 MB"),
    ] {
        let server = answering(answer).await;
        assert_has(
            refusal(Settings { timeout: Duration::from_secs(1), max_megabytes: 1, ..settings(&server.uri()) }).await,
            cause,
        );
    }
    let closed = format!("http://{}", std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap());
    assert_has(refusal(settings(&closed)).await, "cannot reach n8n at http://127.0.0.1");
    assert_has(refusal(Settings::default()).await, "N8N_URL is not set");
    assert_has(refusal(settings("${MY_N8N}")).await, "MY_N8N was not set");
    assert_has(
        refusal(Settings { api_key: Some("${MY_KEY}".into()), ..settings(&closed) }).await,
        "MY_KEY was not set",
    );
    assert_has(
        refusal(Settings { headers: Some("nonsense".into()), ..settings(&closed) }).await,
        "N8N_HEADERS cannot be read",
    );
}

#[tokio::test]
async fn reads_are_retried_and_writes_are_not() {
    let server = MockServer::start().await;
    for status in [429, 502] {
        Mock::given(any())
            .respond_with(ResponseTemplate::new(status).insert_header("retry-after", "0"))
            .up_to_n_times(1)
            .mount(&server)
            .await;
    }
    Mock::given(any()).respond_with(found()).mount(&server).await;
    Agent::at(&server.uri()).reply("get_execution", json!({"id": 1})).await;

    let server = answering(ResponseTemplate::new(503)).await;
    Client::new(settings(&server.uri())).retry_execution("1", false).await.unwrap_err();
    assert_eq!(server.received_requests().await.unwrap().len(), 1);
}

#[tokio::test]
async fn a_read_that_is_cut_off_is_retried() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let body = execution(1, "success", &[]).to_string();
    tokio::spawn(async move {
        for sent in [0, body.len() / 2, body.len()] {
            let (mut stream, _) = listener.accept().await.unwrap();
            assert!(stream.read(&mut [0; 4096]).await.unwrap() > 0);
            if sent > 0 {
                stream
                    .write_all(
                        format!(
                            "HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{}",
                            body.len(),
                            body.get(..sent).unwrap()
                        )
                        .as_bytes(),
                    )
                    .await
                    .unwrap();
            }
        }
    });
    assert_eq!(Agent::at(&url).data("get_execution", json!({"id": 1})).await["status"], "success");
}

#[tokio::test]
async fn the_key_follows_a_redirect_only_within_its_origin() {
    let elsewhere = answering(found()).await;
    let server =
        answering(ResponseTemplate::new(302).insert_header("location", format!("{}/login?state=abc", elsewhere.uri())))
            .await;
    assert_has(
        refusal(settings(&server.uri())).await,
        &format!("redirects to {}/login, where the API key is not sent", elsewhere.uri()),
    );
    assert!(elsewhere.received_requests().await.unwrap().is_empty());

    let server = MockServer::start().await;
    Mock::given(path("/moved")).and(header("x-n8n-api-key", KEY)).respond_with(found()).mount(&server).await;
    Mock::given(any())
        .respond_with(ResponseTemplate::new(307).insert_header("location", "/moved"))
        .mount(&server)
        .await;
    Agent::at(&server.uri()).reply("get_execution", json!({"id": 1})).await;
}

#[tokio::test]
async fn a_withheld_execution_is_fetched_only_under_our_own_limit() {
    for (stored, nodes) in [(1_000_000, 1), (900_000_000, 0)] {
        let server = MockServer::start().await;
        let mut withheld = execution(1, "success", &[]);
        (withheld["dataTooLargeToDisplay"], withheld["jsonSizeBytes"]) = (true.into(), stored.into());
        Mock::given(query_param("ignoreDataSizeLimit", "true")).respond_with(found()).mount(&server).await;
        Mock::given(any()).respond_with(ResponseTemplate::new(200).set_body_json(withheld)).mount(&server).await;
        assert_eq!(
            Agent::at(&server.uri()).data("get_execution", json!({"id": 1})).await["statistics"]["executedNodes"],
            nodes
        );
    }
}

#[tokio::test]
async fn many_calls_on_large_executions_all_end_and_hold_up_no_small_one() {
    let n8n = answering(found()).await;
    for id in 10..22 {
        let large = execution(id, "success", &[("In", "noOp", json!({}), gave(json!([1, "x ".repeat(1_100_000)])))]);
        let answer = ResponseTemplate::new(200).set_body_json(large).set_delay(std::time::Duration::from_millis(300));
        let at = wiremock::matchers::path(format!("/api/v1/executions/{id}"));
        Mock::given(at).respond_with(answer).with_priority(1).mount(&n8n).await;
    }
    let (agent, ended) = (&Agent::at(&n8n.uri()), &std::sync::Mutex::new(Vec::new()));
    let calls = (10..22).chain(10..22).chain([1]).map(async |id| {
        agent.data("get_execution", json!({"id": id})).await;
        ended.lock().unwrap().push(id);
    });
    futures::future::join_all(calls).await;
    let ended = ended.lock().unwrap();
    assert!(ended.len() == 25 && ended.iter().position(|id| *id == 1) < Some(12), "{ended:?}");
}

#[tokio::test]
async fn the_large_callers_of_small_executions_take_turns_too() {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
    static SENDING: AtomicUsize = AtomicUsize::new(0);
    static MOST: AtomicUsize = AtomicUsize::new(0);
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let agent = Agent::at(&format!("http://{}", listener.local_addr().unwrap()));
    let answer = async |mut stream: tokio::net::TcpStream| {
        let mut request = [0; 2048];
        let length = stream.read(&mut request).await.unwrap();
        let request = String::from_utf8_lossy(&request[..length]).into_owned();
        let id: u32 = request.split(['/', '?', ' ']).nth(5).unwrap().parse().unwrap();
        let size = if id < 100 { 3 << 20 } else { 0 };
        let mut body =
            execution(id, "success", &[("In", "noOp", json!({}), gave(json!([{"text": "x".repeat(size)}])))]);
        body["data"]["parentExecution"] = json!({"executionId": id.checked_sub(100)});
        let body = body.to_string();
        let head = format!("HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: {}\r\n\r\n", body.len());
        stream.write_all(head.as_bytes()).await.unwrap();
        // A client that will not take so much hangs up now.
        if size > 0 && tokio::time::timeout(Duration::from_millis(500), stream.read(&mut [0])).await.is_err() {
            MOST.fetch_max(SENDING.fetch_add(1, SeqCst) + 1, SeqCst);
            tokio::time::sleep(Duration::from_millis(300)).await;
            SENDING.fetch_sub(1, SeqCst);
        }
        drop(stream.write_all(body.as_bytes()).await);
    };
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            tokio::spawn(answer(stream));
        }
    });
    futures::future::join_all((101..113).map(|id| agent.reply("get_execution_by_node", json!({"id": id})))).await;
    assert!((1..=4).contains(&MOST.load(SeqCst)), "{MOST:?} large downloads at once");
}
