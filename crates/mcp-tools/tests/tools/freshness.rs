use std::sync::{Arc, Mutex};
use std::time::Duration;

use n8n_api::client::{Client, Recording};
use n8n_ops::Options;
use serde_json::{Value, json};
use wiremock::{Mock, MockServer, Request, ResponseTemplate};

use crate::support::*;

struct Replay {
    server: MockServer,
    recording: Arc<Mutex<Recording>>,
}

impl Replay {
    async fn start() -> Self {
        let (server, recording) = (MockServer::start().await, Arc::new(Mutex::new(Recording::default())));
        let source = recording.clone();
        let answer = move |request: &Request| {
            let path: Vec<_> = request.url.path_segments().unwrap().skip(2).collect();
            let query: Vec<_> = request.url.query_pairs().into_owned().collect();
            let body = source.lock().unwrap().answer(&path, &query).map(String::from);
            body.map_or(ResponseTemplate::new(404), |body| ResponseTemplate::new(200).set_body_string(body))
                .set_delay(Duration::from_millis(20))
        };
        Mock::given(wiremock::matchers::any()).respond_with(answer).mount(&server).await;
        Self { server, recording }
    }

    fn store(&self, id: u32, status: &str, item: Value) {
        self.recording
            .lock()
            .unwrap()
            .add(execution(id, status, &[("In", "noOp", json!({}), gave(json!([item])))]).to_string());
    }

    async fn downloads(&self) -> usize {
        self.server
            .received_requests()
            .await
            .unwrap()
            .iter()
            .filter(|request| request.url.as_str().contains("includeData"))
            .count()
    }
}

async fn item(agent: &Agent, id: u32) -> Value {
    agent.data("get_execution_by_node", json!({"id": id})).await["output"]["items"][0].take()
}

#[tokio::test]
async fn concurrent_and_later_calls_share_one_download() {
    let n8n = Replay::start().await;
    n8n.store(1, "success", json!({"n": 1}));
    let agent = Agent::at(&n8n.server.uri());
    assert_eq!(futures::future::join_all((0..8).map(|_| item(&agent, 1))).await, vec![json!({"n": 1}); 8]);
    item(&agent, 1).await;
    assert_eq!(n8n.downloads().await, 1);
}

#[tokio::test]
async fn nothing_stale_is_shown() {
    let n8n = Replay::start().await;
    let agent = Agent::at(&n8n.server.uri());
    for (status, n) in [("running", 1), ("running", 2), ("waiting", 3), ("canceled", 4), ("success", 5)] {
        n8n.store(1, status, json!({"n": n}));
        assert_eq!(item(&agent, 1).await["n"], n);
    }
    n8n.recording.lock().unwrap().remove_execution("1");
    assert_has(agent.refusal("get_execution", json!({"id": 1})).await, "deleted or pruned");
}

#[tokio::test]
async fn a_held_execution_is_not_shown_when_it_cannot_be_confirmed() {
    let n8n = Replay::start().await;
    n8n.store(1, "success", json!({}));
    let agent = Agent::at(&n8n.server.uri());
    item(&agent, 1).await;
    let revoked = ResponseTemplate::new(401).set_body_json(json!({"message": "unauthorized"}));
    Mock::given(wiremock::matchers::any()).respond_with(revoked).with_priority(1).mount(&n8n.server).await;
    assert_has(agent.refusal("get_execution", json!({"id": 1})).await, "refused the API key");
}

#[tokio::test]
async fn memory_is_bounded_by_bytes() {
    let n8n = Replay::start().await;
    (1..=3).for_each(|id| n8n.store(id, "success", json!({"text": "x".repeat(400_000)})));
    let agent =
        Agent::on(Client::new(settings(&n8n.server.uri())), Options { cache_bytes: 1 << 20, ..Options::default() });
    for (id, downloads) in [(1, 1), (2, 2), (3, 3), (3, 3), (2, 3), (1, 4)] {
        item(&agent, id).await;
        assert_eq!(n8n.downloads().await, downloads, "after execution {id}");
    }
}

#[tokio::test]
async fn the_index_of_an_execution_counts_as_its_memory() {
    let n8n = Replay::start().await;
    let mut looping = execution(1, "success", &[("In", "noOp", json!({}), gave(json!([{}])))]);
    looping["data"]["resultData"]["runData"]["In"] = json!(vec![json!({"data": {"main": [[{"json": {}}]]}}); 10_000]);
    assert!(looping.to_string().len() < 1 << 19);
    n8n.recording.lock().unwrap().add(looping.to_string());
    let agent =
        Agent::on(Client::new(settings(&n8n.server.uri())), Options { cache_bytes: 1 << 20, ..Options::default() });
    item(&agent, 1).await;
    item(&agent, 1).await;
    assert_eq!(n8n.downloads().await, 2);
}
