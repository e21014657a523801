//! The orchestrator's tools, with each kind of decider.
#![cfg(test)]

use std::sync::Arc;
use std::time::Duration;

use json_view::Budget;
use mcp_tools::Orchestrator;
use orchestrator::{Api, Engine, Library, Model, Store};
use serde_json::{Value, json};
use wiremock::matchers::{header, path};
use wiremock::{Mock, MockServer, ResponseTemplate};

const KEY: &str = "model-key-Zq7k2Lm9";
/// A branch, a loop on one step, and the end.
const ROUTE: [&str; 6] = ["greet", "generate_joke", "handle_guess", "handle_guess", "provide_answer", "FINISH"];

struct Desk {
    server: Orchestrator,
    directory: tempfile::TempDir,
    id: Value,
}

impl Desk {
    async fn start(model: Option<Model>) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let (library, store) =
            (Library { directory: Some(directory.path().into()) }, Store::open(&directory.path().join("db")).unwrap());
        let server = Orchestrator::new(Engine { library, store, model: model.map(Arc::new) }, Budget::new(10_000));
        let mut desk = Self { server, directory, id: Value::Null };
        let arguments = json!({"input_data": {"workflow_name": "JOKE_GENERATOR", "context": {"theme": "owls"}}});
        desk.id = desk.call("start_workflow", arguments).await["instance_id"].take();
        desk
    }

    async fn call(&self, tool: &str, arguments: Value) -> Value {
        let response = self.server.call(tool, arguments.as_object().unwrap().clone()).await.unwrap();
        let reply: Value = response.text().parse().unwrap();
        assert!(
            response.is_error() == reply["error"].is_string() && Budget::new(10_000).fits(response.text()),
            "{reply}"
        );
        reply
    }

    async fn on_run(&self, tool: &str, mut arguments: Value) -> Value {
        arguments["instance_id"] = self.id.clone();
        self.call(tool, arguments).await
    }

    async fn advance(&self, step: &str, next: Option<&str>, turn: Option<usize>) -> Value {
        let report = json!({"step_id": step, "status": "success", "result": "done", "next_step": next});
        self.on_run("advance_workflow", json!({"report": report, "turn": turn, "context_updates": {"last": step}}))
            .await
    }
}

#[track_caller]
fn assert_has(value: &Value, part: &str) {
    assert!(value.to_string().contains(part), "no {part:?} in {value}");
}

#[tokio::test]
async fn the_agent_drives_a_run_and_a_repeated_report_gets_the_same_answer() {
    let desk = Desk::start(None).await;
    let asked = desk.advance("greet", None, None).await;
    assert_has(&asked["message"], "report.next_step");
    assert_has(&asked["next_step"]["guidance"], "ask_theme");
    assert_has(&desk.advance("greet", Some("generate_jok"), None).await["error"], "did you mean");
    assert_has(&desk.advance("ask_theme", Some("FINISH"), None).await["error"], "the run is at");
    let mut answers = Vec::new();
    for (turn, pair) in ROUTE.windows(2).enumerate() {
        let turn_if_needed = (pair[0] == pair[1]).then_some(turn);
        let answer = desk.advance(pair[0], Some(pair[1]), turn_if_needed).await;
        assert_eq!((&answer["next_step"]["step_name"], &answer["turn"]), (&json!(pair[1]), &json!(turn + 1)));
        assert_eq!(desk.advance(pair[0], Some(pair[1]), turn_if_needed).await, answer);
        answers.push(answer);
    }
    assert_eq!(answers[4]["status"], "COMPLETED");
    assert_eq!(desk.advance("greet", Some("generate_joke"), Some(0)).await, answers[0]);
    assert_has(&desk.advance("greet", Some("FAILED"), Some(0)).await["message"], "changed nothing");
    let history = desk.on_run("get_run_history", json!({})).await;
    assert_eq!((&history["total"], &history["history"][3]["next_step"]), (&json!(5), &json!("provide_answer")));
}

#[tokio::test]
async fn a_run_keeps_its_definition_and_can_be_found_resumed_and_cancelled() {
    let mut desk = Desk::start(None).await;
    let own = desk.directory.path().join("SAVE");
    std::fs::create_dir(&own).unwrap();
    std::fs::write(own.join("index.md"), "- [One](a.md)\n- [Finish](a.md)").unwrap();
    std::fs::write(own.join("a.md"), "# Orchestrator Guidance\nGo\n# Client Instructions\nOld words").unwrap();
    desk.id = desk.call("start_workflow", json!({"workflow_name": "SAVE"})).await["instance_id"].take();
    std::fs::write(own.join("a.md"), "half saved").unwrap();
    assert_eq!(desk.call("list_workflows", json!({})).await["broken"][0]["file"], "SAVE/a.md");
    let resume = json!({"assumed_current_step_name": "one", "report": {"step_id": "?", "next_step": "finish"}});
    let resumed = desk.on_run("resume_workflow", resume.clone()).await;
    assert_eq!((&resumed["status"], &resumed["next_step"]["instructions"]), (&json!("RUNNING"), &json!("Old words")));
    assert_eq!(desk.on_run("resume_workflow", resume).await, resumed);

    let newest = desk.call("list_runs", json!({"limit": 1})).await;
    assert_eq!(newest["runs"][0]["instance_id"], desk.id);
    assert_eq!(
        desk.call("list_runs", newest["guidance"][0]["arguments"].clone()).await["runs"][0]["workflow_name"],
        "JOKE_GENERATOR"
    );
    assert_eq!(desk.on_run("cancel_run", json!({"reason": "not needed"})).await["status"], "CANCELLED");
    assert_eq!(desk.advance("Finish", Some("One"), None).await["status"], "CANCELLED");
    assert_eq!(desk.call("list_runs", json!({"status": "running"})).await["runs"].as_array().unwrap().len(), 1);
    assert_has(&desk.call("get_workflow_status", json!({"instance_id": "x"})).await, "there is no run");
    assert_has(&desk.call("list_runs", json!({"workflow_name": "JOKE_GENERATR"})).await["error"], "did you mean");
}

#[tokio::test]
async fn a_number_is_kept_with_all_its_digits_or_refused() {
    let desk = Desk::start(None).await;
    let start = |numbers: &str| {
        desk.call(
            "start_workflow",
            json!({"workflow_name": "SAVE", "context": {"n": numbers.parse::<Value>().unwrap()}}),
        )
    };
    let kept = "[18446744073709551615,-9223372036854775808,6.02214076e+23,0.30000000000000004]";
    assert_eq!(start(kept).await["current_context"]["n"].to_string(), kept);
    assert_has(&start("[89014103211118510720]").await["error"], "send it as a string");
}

#[tokio::test]
async fn a_large_context_is_shortened_and_stays_reachable() {
    let desk = Desk::start(None).await;
    let send = |text: String| {
        let report =
            json!({"step_id": "greet", "next_step": "ask_theme", "result": text, "context_updates": {"log": text}});
        desk.on_run("advance_workflow", json!({"report": report}))
    };
    assert_has(&send("x".repeat(2 << 20)).await["error"], "at most 1 MB");
    let reply = send("line of a log\n".repeat(20_000) + "the end").await;
    assert_has(&reply["next_step"]["instructions"], "Ask what the riddle");
    assert_eq!(reply["guidance"][0]["arguments"]["path"], "/context");
    assert_eq!(
        desk.on_run("get_workflow_status", json!({"path": "/context/log", "charOffset": 280_000})).await["value"],
        "the end"
    );
    let history = desk.on_run("get_run_history", json!({})).await;
    assert_eq!(
        (&history["history"][0]["next_step"], &history["guidance"][0]["arguments"]["path"]),
        (&json!("ask_theme"), &json!("/report"))
    );
}

/// A model's server that gives `answers` in turn.
async fn model(api: Api, answers: Vec<ResponseTemplate>) -> (MockServer, Desk) {
    let service = MockServer::start().await;
    for answer in answers {
        let mock = match api {
            Api::Gemini => Mock::given(path("/v1beta/models/small:generateContent")).and(header("x-goog-api-key", KEY)),
            Api::OpenAi => Mock::given(path("/chat/completions")).and(header("authorization", format!("Bearer {KEY}"))),
        };
        mock.respond_with(answer).up_to_n_times(1).mount(&service).await;
    }
    let model = Model::new(api, &service.uri(), "small", Some(KEY.into()), Duration::from_secs(2)).unwrap();
    (service, Desk::start(Some(model)).await)
}

fn said(api: Api, text: &str, is_whole: bool) -> ResponseTemplate {
    ResponseTemplate::new(200).set_body_json(match api {
        Api::Gemini => json!({"candidates": [{"finishReason": if is_whole { "STOP" } else { "MAX_TOKENS" },
            "content": {"parts": [{"text": "{hmm}", "thought": true}, {"text": text}]}}]}),
        Api::OpenAi => json!({"choices": [{"finish_reason": if is_whole { "stop" } else { "length" },
            "message": {"content": format!("<think>{{hmm}}</think>```json\n{text}\n```")}}]}),
    })
}

fn chose(api: Api, step: &str) -> ResponseTemplate {
    let updates = json!([{"key": "guesses", "value": "2"}, {"key": "theme", "value": "cats"}, {"key": "version", "value": "1.10"}]);
    let answer = json!({"reasoning": "It fits.", "next_step_name": step, "status_suggestion": "COMPLETED", "updated_context": updates});
    said(api, &answer.to_string(), true)
}

#[tokio::test]
async fn a_model_drives_a_run_and_sees_what_it_needs() {
    for api in [Api::Gemini, Api::OpenAi] {
        let (service, desk) =
            model(api, ROUTE[1..].iter().map(|step| chose(api, &step.replace('_', " "))).collect()).await;
        for (turn, pair) in ROUTE[..5].windows(2).enumerate() {
            let answer = desk.advance(pair[0], None, Some(turn)).await;
            assert_eq!((&answer["next_step"]["step_name"], &answer["status"]), (&json!(pair[1]), &json!("RUNNING")));
            assert_eq!(
                answer["current_context"],
                json!({"theme": "owls", "guesses": 2, "version": "1.10", "last": pair[0]})
            );
        }
        let resume = json!({"assumed_current_step_name": "greet", "report": {"step_id": "greet"}, "context_updates": {"password": "hunter2hunter2", "fresh": "news"}});
        assert_eq!(desk.on_run("resume_workflow", resume).await["status"], "COMPLETED");
        let request: Value = service.received_requests().await.unwrap()[4].body_json().unwrap();
        for part in [
            "## Step: ask_theme",
            "news",
            "stored step is \\\"provide_answer",
            "it is at \\\"greet",
            "\\\"turn\\\":3",
            "\"enum\":[\"greet\"",
        ] {
            assert_has(&request, part);
        }
        assert!(!request.to_string().contains("hunter2"));
        assert_eq!(desk.on_run("get_run_history", json!({})).await["history"][0]["reason"], "It fits.");
    }
}

#[tokio::test]
async fn a_models_failure_is_retried_then_reported_and_changes_nothing() {
    let check = async |api: Api, failure: ResponseTemplate, words: &str| {
        let (_service, desk) = model(api, [vec![failure; 4], vec![chose(api, "ask_theme")]].concat()).await;
        let before = desk.on_run("get_workflow_status", json!({})).await;
        let error = desk.advance("greet", None, None).await["error"].take();
        assert_has(&error, words);
        assert!(!error.to_string().contains(KEY));
        assert_eq!(desk.on_run("get_workflow_status", json!({})).await, before);
        assert_eq!(desk.advance("greet", None, None).await["turn"], 1);
    };
    let busy = json!({"error": {"message": format!("slow down, {KEY}"), "details": [{"@type": "RetryInfo", "retryDelay": "0.2s"}]}});
    let blocked = json!({"promptFeedback": {"blockReason": "SAFETY"}, "choices": [{"message": {"refusal": "SAFETY"}}]});
    let cases = [Api::Gemini, Api::OpenAi].into_iter().flat_map(|api| {
        [
            (ResponseTemplate::new(429).set_body_json(&busy), "answered 429: slow down"),
            (chose(api, "ask_theme").set_delay(Duration::from_secs(9)), "within 2000 ms"),
            (ResponseTemplate::new(200).set_body_json(&blocked), "blocked the request (SAFETY)"),
            (said(api, "{\"reasoning\": \"It", false), "cut short"),
            (chose(api, "NextStep"), "has no step"),
        ]
        .map(|(failure, words)| check(api, failure, words))
    });
    futures::future::join_all(cases).await;

    let daily = json!({"error": {"message": "quota", "details": [{"violations": [{"quotaId": "RequestsPerDay"}]}, {"retryDelay": "1s"}]}});
    let (_service, desk) = model(Api::Gemini, vec![ResponseTemplate::new(429).set_body_json(daily)]).await;
    assert_has(&desk.advance("greet", None, None).await, "on attempt 1");
}
