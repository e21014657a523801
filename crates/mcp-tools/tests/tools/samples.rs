use std::sync::Arc;
use std::time::Duration;

use n8n_api::client::{Client, HttpCatalogue};
use n8n_ops::Options;
use serde_json::{Value, json};
use wiremock::matchers::{any, path};
use wiremock::{Mock, MockServer, Request, ResponseTemplate};

use crate::catalogue::{Catalogue, own_samples};
use crate::support::*;

const SEARCH: &str = "search_official_samples";
const GET: &str = "get_official_sample";

async fn start(lifetime: Duration) -> (MockServer, Agent) {
    let (service, catalogue) = (MockServer::start().await, Catalogue::new(own_samples()));
    let answer = move |request: &Request| {
        let query = request.url.query_pairs().into_owned().collect();
        let (status, body) = catalogue.answer(request.url.path().trim_start_matches("/api/"), &query);
        ResponseTemplate::new(status).set_body_json(body)
    };
    Mock::given(any()).respond_with(answer).with_priority(9).mount(&service).await;
    let catalogue = Arc::new(HttpCatalogue::new(Some(&format!("{}/api", service.uri())), Some("mirror-key".into())));
    let options = Options { catalogue, sample_lifetime: lifetime, ..Options::default() };
    (service, Agent::on(Client::new(settings("http://127.0.0.1:9")), options))
}

async fn started() -> (MockServer, Agent) {
    start(Duration::from_secs(600)).await
}

async fn answer(service: &MockServer, at: &str, response: ResponseTemplate) {
    Mock::given(path(format!("/api/templates/{at}"))).respond_with(response).mount(service).await;
}

fn ids(data: &Value) -> Vec<u64> {
    data["samples"].as_array().unwrap().iter().map(|sample| sample["id"].as_u64().unwrap()).collect()
}

async fn all_ids(agent: &Agent, arguments: Value) -> Vec<u64> {
    let pages = agent.crawl(SEARCH, arguments).await;
    let mut all: Vec<u64> = pages.iter().flat_map(|(_, text)| ids(&text.parse::<Value>().unwrap()["data"])).collect();
    all.sort_unstable();
    all
}

#[tokio::test]
async fn a_misspelt_query_finds_what_the_right_one_finds() {
    let (service, agent) = started().await;
    let misspelt = agent.data(SEARCH, json!({"query": "slak notifcation"})).await;
    assert_eq!(misspelt["samples"], agent.data(SEARCH, json!({"query": "slack notification"})).await["samples"]);
    insta::assert_snapshot!(agent.text(SEARCH, json!({"query": "slak notifcation"})).await);
    assert_eq!(agent.reply(SEARCH, json!({"query": "zzzzqq"})).await["message"], "No sample matches");
    for request in service.received_requests().await.unwrap() {
        assert_eq!(request.headers["authorization"], "Bearer mirror-key");
        assert!(!format!("{request:?}").contains(KEY));
    }
}

#[tokio::test]
async fn any_offset_and_limit_work_across_the_services_pages() {
    let (_service, agent) = started().await;
    assert_eq!(ids(&agent.data(SEARCH, json!({"offset": 98, "limit": 4})).await), [196, 197, 198, 199]);
    let last = agent.data(SEARCH, json!({"offset": 250})).await;
    assert_eq!((ids(&last), &last["total"], &last["count"]), (vec![348, 349, 350], &json!(253), &json!(3)));
    assert_has(&agent.reply(SEARCH, json!({"offset": 900})).await["message"], "past the end of 253");
    assert_eq!(all_ids(&agent, json!({"query": "rows", "limit": 100})).await, (101..=350).collect::<Vec<_>>());
    assert_has(agent.refusal(SEARCH, json!({"limit": 101})).await, "from 1 to 100");
}

#[tokio::test]
async fn filters_combine_and_any_tag_matches() {
    let (_service, agent) = started().await;
    let tagged: Vec<u64> = (101..=350).filter(|id| id % 2 == 0).collect();
    for name in ["googleSheets", "Google Sheets", "nodes-base.googleSheets", "n8n-nodes-base.googleSheets"] {
        assert_eq!(all_ids(&agent, json!({"nodeType": name, "tags": ["ai", "Sales"], "limit": 50})).await, tagged);
    }
    assert_eq!(agent.data(SEARCH, json!({"tags": "AI, Sales"})).await["total"], tagged.len() + 2);
    assert_eq!(ids(&agent.data(SEARCH, json!({"nodeType": "Webhook"})).await), [1]);
    assert_eq!(ids(&agent.data(SEARCH, json!({"nodeType": "@acme/n8n-nodes-crawly.crawly"})).await), [3]);
    assert_has(agent.refusal(SEARCH, json!({"nodeType": "slak"})).await, "did you mean \"slack\"");
    assert_has(agent.refusal(SEARCH, json!({"nodeType": "a;b"})).await, "must look like");
    assert_has(agent.refusal(SEARCH, json!({"tags": ["Cats"]})).await, "the tags are AI, Marketing");
}

#[tokio::test]
async fn a_sample_comes_whole_or_as_an_outline_that_reaches_each_node() {
    let (_service, agent) = started().await;
    insta::assert_snapshot!(agent.text(GET, json!({"id": "https://n8n.io/workflows/1-slack-notification/"})).await);
    let replies = agent.crawl(GET, json!({"id": 350})).await;
    assert!(replies.iter().all(|(_, text)| json_view::count_tokens(text) <= 2500));
    assert!(replies.iter().any(|(_, text)| text.contains("A239:Z350")));
    assert_eq!(
        agent.data(GET, json!({"id": 350, "nodeName": "Step 239"})).await["node"]["parameters"]["range"],
        "A239:Z350"
    );
}

#[tokio::test]
async fn odd_answers_are_named_and_missing_fields_left_out() {
    let (service, agent) = started().await;
    let json = |body: Value| ResponseTemplate::new(200).set_body_json(body);
    answer(&service, "workflows/7", json(json!({"data": null, "error": {"status": 400, "message": "no"}}))).await;
    answer(&service, "workflows/8", ResponseTemplate::new(200).set_body_string("<html>Just a moment")).await;
    answer(&service, "workflows/9", json(json!({"workflow": {"id": 9, "workflow": {"nodes": []}}}))).await;
    answer(
        &service,
        "search",
        json(json!({"workflows": [{"id": 6, "name": "Bare", "price": null}, {"name": "No id"}]})),
    )
    .await;
    assert_has(agent.refusal(GET, json!({"id": 6})).await, "has no sample 6");
    assert_has(agent.refusal(GET, json!({"id": 7})).await, "has no sample 7");
    assert_has(agent.refusal(GET, json!({"id": 8})).await, "not JSON");
    assert_eq!(agent.data(GET, json!({"id": 9})).await["metadata"]["author"], Value::Null);
    assert_eq!(agent.data(SEARCH, json!({})).await["samples"], json!([{"id": 6, "title": "Bare", "description": ""}]));
}

#[tokio::test]
async fn cached_samples_are_searched_while_the_service_is_down_until_they_expire() {
    let (service, agent) = start(Duration::from_secs(4)).await;
    agent.data(SEARCH, json!({"query": "slack"})).await;
    Mock::given(any()).respond_with(ResponseTemplate::new(500)).mount(&service).await;
    assert_eq!(agent.reply(SEARCH, json!({"query": "slack"})).await["message"], "Found 2 samples");
    let reply = agent.reply(SEARCH, json!({"query": "weekyl", "nodeType": "slack"})).await;
    assert_eq!(ids(&reply["data"]), [2]);
    assert_has(&reply["message"], "only the 2 cached samples were searched");
    agent.data(GET, json!({"id": 1})).await;
    tokio::time::sleep(Duration::from_secs(4)).await;
    assert_has(agent.refusal(SEARCH, json!({"query": "slack"})).await, "answered 500");
    assert_has(agent.refusal(GET, json!({"id": 1})).await, "answered 500");
}
