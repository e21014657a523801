//! The orchestrator's tools, with each kind of decider.
#![cfg(test)]

use std::sync::Arc;
use std::time::Duration;

use json_view::Budget;
use mcp_tools::Orchestrator;
use orchestrator::{Api, Engine, Library, Model, Store};
use serde_json::{Value, json};
use wiremock::matchers::{header, path};
use wiremock::{Mock, MockServer, Request, Respond, ResponseTemplate};

const KEY: &str = "model-key-Zq7k2Lm9";
/// A branch, a loop on one step, and the end.
const ROUTE: [&str; 6] = ["greet", "generate_joke", "handle_guess", "handle_guess", "provide_answer", "FINISH"];

struct Fixture {
    server: Orchestrator,
    directory: tempfile::TempDir,
    id: Value,
}

impl Fixture {
    async fn start(model: Option<Model>) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let (library, store) =
            (Library { directory: Some(directory.path().into()) }, Store::open(&directory.path().join("db")).unwrap());
        let server = Orchestrator::new(Engine { library, store, model: model.map(Arc::new) }, Budget::new(10_000));
        let mut fixture = Self { server, directory, id: Value::Null };
        let arguments = json!({"input_data": {"workflow_name": "JOKE_GENERATOR", "context": {"theme": "owls"}}});
        fixture.id = fixture.call("start_workflow", arguments).await["instance_id"].take();
        fixture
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
    let fixture = Fixture::start(None).await;
    let asked = fixture.advance("greet", None, None).await;
    assert_has(&asked["message"], "report.next_step");
    assert_has(&asked["next_step"]["guidance"], "ask_theme");
    assert_has(&fixture.advance("greet", Some("generate_jok"), None).await["error"], "did you mean");
    assert_has(&fixture.advance("ask_theme", Some("FINISH"), None).await["error"], "the run is at");
    let mut answers = Vec::new();
    for (turn, pair) in ROUTE.windows(2).enumerate() {
        let turn_if_needed = (pair[0] == pair[1]).then_some(turn);
        let answer = fixture.advance(pair[0], Some(pair[1]), turn_if_needed).await;
        assert_eq!((&answer["next_step"]["step_name"], &answer["turn"]), (&json!(pair[1]), &json!(turn + 1)));
        assert_eq!(fixture.advance(pair[0], Some(pair[1]), turn_if_needed).await, answer);
        answers.push(answer);
    }
    assert_eq!(answers[4]["status"], "COMPLETED");
    assert_eq!(fixture.advance("greet", Some("generate_joke"), Some(0)).await, answers[0]);
    assert_has(&fixture.advance("greet", Some("FAILED"), Some(0)).await["message"], "changed nothing");
    let history = fixture.on_run("get_run_history", json!({})).await;
    assert_eq!((&history["total"], &history["history"][3]["next_step"]), (&json!(5), &json!("provide_answer")));
}

#[tokio::test]
async fn a_run_keeps_its_definition_and_can_be_found_resumed_and_cancelled() {
    let mut fixture = Fixture::start(None).await;
    let own = fixture.directory.path().join("SAVE");
    std::fs::create_dir(&own).unwrap();
    std::fs::write(own.join("index.md"), "- [One](a.md)\n- [Finish](a.md)").unwrap();
    std::fs::write(own.join("a.md"), "# Orchestrator Guidance\nGo\n# Client Instructions\nOld words").unwrap();
    fixture.id = fixture.call("start_workflow", json!({"workflow_name": "SAVE"})).await["instance_id"].take();
    std::fs::write(own.join("a.md"), "half saved").unwrap();
    assert_eq!(fixture.call("list_workflows", json!({})).await["broken"][0]["file"], "SAVE/a.md");
    let resume = json!({"assumed_current_step_name": "one", "report": {"step_id": "?", "next_step": "finish"}});
    let resumed = fixture.on_run("resume_workflow", resume.clone()).await;
    assert_eq!((&resumed["status"], &resumed["next_step"]["instructions"]), (&json!("RUNNING"), &json!("Old words")));
    assert_eq!(fixture.on_run("resume_workflow", resume).await, resumed);

    let newest = fixture.call("list_runs", json!({"limit": 1})).await;
    assert_eq!(newest["runs"][0]["instance_id"], fixture.id);
    assert_eq!(
        fixture.call("list_runs", newest["guidance"][0]["arguments"].clone()).await["runs"][0]["workflow_name"],
        "JOKE_GENERATOR"
    );
    assert_eq!(fixture.on_run("cancel_run", json!({"reason": "not needed"})).await["status"], "CANCELLED");
    assert_eq!(fixture.advance("Finish", Some("One"), None).await["status"], "CANCELLED");
    assert_eq!(fixture.call("list_runs", json!({"status": "running"})).await["runs"].as_array().unwrap().len(), 1);
    assert_has(&fixture.call("get_workflow_status", json!({"instance_id": "x"})).await, "there is no run");
    assert_has(&fixture.call("list_runs", json!({"workflow_name": "JOKE_GENERATR"})).await["error"], "did you mean");
}

#[tokio::test]
async fn a_number_is_kept_with_all_its_digits_or_refused() {
    let fixture = Fixture::start(None).await;
    let start = |numbers: &str| {
        fixture.call(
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
    let fixture = Fixture::start(None).await;
    let send = |text: String| {
        let report =
            json!({"step_id": "greet", "next_step": "ask_theme", "result": text, "context_updates": {"log": text}});
        fixture.on_run("advance_workflow", json!({"report": report}))
    };
    assert_has(&send("x".repeat(2 << 20)).await["error"], "at most 1 MB");
    let reply = send("line of a log\n".repeat(20_000) + "the end").await;
    assert_has(&reply["next_step"]["instructions"], "Ask what the riddle");
    assert_eq!(reply["guidance"][0]["arguments"]["path"], "/context");
    assert_eq!(
        fixture.on_run("get_workflow_status", json!({"path": "/context/log", "charOffset": 280_000})).await["value"],
        "the end"
    );
    let history = fixture.on_run("get_run_history", json!({})).await;
    assert_eq!(
        (&history["history"][0]["next_step"], &history["guidance"][0]["arguments"]["path"]),
        (&json!("ask_theme"), &json!("/report"))
    );
}

/// A model's server that gives `answers` in turn.
async fn model(api: Api, answers: Vec<ResponseTemplate>) -> (MockServer, Fixture) {
    let service = MockServer::start().await;
    for answer in answers {
        let mock = match api {
            Api::Gemini => Mock::given(path("/v1beta/models/small:generateContent")).and(header("x-goog-api-key", KEY)),
            Api::OpenAi => Mock::given(path("/chat/completions")).and(header("authorization", format!("Bearer {KEY}"))),
        };
        mock.respond_with(answer).up_to_n_times(1).mount(&service).await;
    }
    let model = Model::new(api, &service.uri(), "small", Some(KEY.into()), Duration::from_secs(2)).unwrap();
    (service, Fixture::start(Some(model)).await)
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
        let (service, fixture) =
            model(api, ROUTE[1..].iter().map(|step| chose(api, &step.replace('_', " "))).collect()).await;
        for (turn, pair) in ROUTE[..5].windows(2).enumerate() {
            let answer = fixture.advance(pair[0], None, Some(turn)).await;
            assert_eq!((&answer["next_step"]["step_name"], &answer["status"]), (&json!(pair[1]), &json!("RUNNING")));
            assert_eq!(
                answer["current_context"],
                json!({"theme": "owls", "guesses": 2, "version": "1.10", "last": pair[0]})
            );
        }
        let resume = json!({"assumed_current_step_name": "greet", "report": {"step_id": "greet"}, "context_updates": {"password": "hunter2hunter2", "fresh": "news"}});
        assert_eq!(fixture.on_run("resume_workflow", resume).await["status"], "COMPLETED");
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
        assert_eq!(fixture.on_run("get_run_history", json!({})).await["history"][0]["reason"], "It fits.");
    }
}

#[tokio::test]
async fn a_models_failure_is_retried_then_reported_and_changes_nothing() {
    let check = async |api: Api, failure: ResponseTemplate, words: &str| {
        let (_service, fixture) = model(api, [vec![failure; 4], vec![chose(api, "ask_theme")]].concat()).await;
        let before = fixture.on_run("get_workflow_status", json!({})).await;
        let error = fixture.advance("greet", None, None).await["error"].take();
        assert_has(&error, words);
        assert!(!error.to_string().contains(KEY));
        assert_eq!(fixture.on_run("get_workflow_status", json!({})).await, before);
        assert_eq!(fixture.advance("greet", None, None).await["turn"], 1);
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
    let (_service, fixture) = model(Api::Gemini, vec![ResponseTemplate::new(429).set_body_json(daily)]).await;
    assert_has(&fixture.advance("greet", None, None).await, "on attempt 1");
}

fn completion(content: Value, prompt_tokens: usize) -> ResponseTemplate {
    let choice = json!({"finish_reason": "stop", "message": {"content": content}});
    ResponseTemplate::new(200).set_body_json(json!({"choices": [choice], "usage": {"prompt_tokens": prompt_tokens}}))
}

fn naming(step: &str) -> String {
    json!({"reasoning": "It fits.", "next_step_name": step}).to_string()
}

fn prompt_of(request: &Request) -> String {
    request.body_json::<Value>().unwrap()["messages"][1]["content"].as_str().unwrap().to_owned()
}

#[tokio::test]
async fn a_models_thinking_is_never_its_answer() {
    let (draft, answer) = (naming("FAILED"), naming("ask_theme"));
    let quoting = json!({"reasoning": "The report holds </think> and <think>.", "next_step_name": "ask_theme"});
    for content in [
        json!(format!("I could say {draft}, but no.\n</think>\n\n{answer}")),
        json!(format!("<think>It ends in </think>, so {draft}? No.</think>{answer}")),
        json!(format!("Well. <thinking>{draft}</thinking>```json\n{answer}\n```")),
        json!(format!("[THINK]{draft}[/THINK]{answer}")),
        json!(format!("<|channel|>analysis<|message|>{draft}<|end|><|channel|>final<|message|>{answer}")),
        json!(format!("The context is {{\"theme\": \"owls\"}}, so: {answer}")),
        json!(quoting.to_string()),
        json!([{"type": "thinking", "text": draft}, {"type": "text", "text": answer}]),
    ] {
        let (_service, fixture) = model(Api::OpenAi, vec![completion(content.clone(), 0)]).await;
        assert_eq!(fixture.advance("greet", None, None).await["next_step"]["step_name"], "ask_theme", "{content}");
    }
    for unclear in [format!("<think>Perhaps {draft}"), format!("{draft}</think>"), format!("{draft} or {answer}")] {
        let answers = vec![completion(json!(unclear), 0), completion(json!(answer), 0)];
        let (service, fixture) = model(Api::OpenAi, answers).await;
        assert_eq!(fixture.advance("greet", None, None).await["next_step"]["step_name"], "ask_theme", "{unclear}");
        assert_has(&json!(prompt_of(&service.received_requests().await.unwrap()[1])), "earlier answer was refused");
    }
}

/// A run of a workflow whose steps all have `guidance`, decided by a server that answers with `respond`.
async fn own_workflow(steps: &[&str], guidance: &str, respond: impl Respond + 'static) -> (MockServer, Fixture) {
    let (service, mut fixture) = model(Api::OpenAi, Vec::new()).await;
    Mock::given(path("/chat/completions")).respond_with(respond).mount(&service).await;
    let own = fixture.directory.path().join("OWN");
    std::fs::create_dir(&own).unwrap();
    let index: Vec<String> = steps.iter().map(|name| format!("- [{name}](a.md)")).collect();
    std::fs::write(own.join("index.md"), index.join("\n")).unwrap();
    std::fs::write(own.join("a.md"), format!("# Orchestrator Guidance\n{guidance}\n# Client Instructions\nWork"))
        .unwrap();
    fixture.id = fixture.call("start_workflow", json!({"workflow_name": "OWN"})).await["instance_id"].take();
    (service, fixture)
}

/// How a server deals with a prompt that is longer than its context.
#[derive(Clone, Copy, Debug)]
enum Overflow {
    /// Ollama, up to mid-2026.
    KeepsTheEnd,
    /// Ollama since.
    KeepsHalf,
    /// llama.cpp.
    Refuses,
}

/// Chooses `Ship` only if it has read both the guidance and the start of the report.
fn small_model(context: usize, overflow: Overflow) -> impl Respond {
    move |request: &Request| {
        let prompt = prompt_of(request);
        let tokens = json_view::count_tokens(&prompt);
        let read = match overflow {
            _ if tokens <= context => tokens,
            Overflow::KeepsTheEnd => context,
            Overflow::KeepsHalf => context / 2 + 2,
            Overflow::Refuses => {
                let error = json!({"message": "too long", "type": "exceed_context_size_error", "n_ctx": context});
                return ResponseTemplate::new(400).set_body_json(json!({"error": error}));
            }
        };
        let (_, seen) = prompt.split_at(prompt.ceil_char_boundary(prompt.len() - prompt.len() * read / tokens));
        let knows_enough = seen.contains("If it is green, Ship") && seen.contains("it is green today");
        completion(json!(naming(if knows_enough { "Ship" } else { "FAILED" })), read)
    }
}

fn report_with_log(lines: usize) -> Value {
    let log: String = (0..lines).map(|line| format!("test {line} ok; ")).collect();
    json!({"report": {"step_id": "Test", "message": "it is green today", "result": log}})
}

#[tokio::test]
async fn the_guidance_comes_last_and_a_cut_prompt_is_sent_again_shorter() {
    for (context, overflow, lines, requests) in [
        (4096, Overflow::KeepsTheEnd, 10, 1),
        (4096, Overflow::KeepsTheEnd, 850, 2),
        (4096, Overflow::KeepsTheEnd, 1300, 2),
        (4096, Overflow::KeepsHalf, 1300, 2),
        (3000, Overflow::KeepsTheEnd, 1300, 2),
        (4096, Overflow::Refuses, 1300, 2),
        (32_768, Overflow::KeepsHalf, 1300, 1),
    ] {
        let (service, fixture) =
            own_workflow(&["Test", "Ship"], "If it is green, Ship", small_model(context, overflow)).await;
        let reply = fixture.on_run("advance_workflow", report_with_log(lines)).await;
        let received = service.received_requests().await.unwrap();
        let case = format!("{context} {overflow:?} {lines}: {reply}");
        assert_eq!((&reply["next_step"]["step_name"], received.len()), (&json!("Ship"), requests), "{case}");
        assert!(received.iter().all(|request| prompt_of(request).ends_with("If it is green, Ship")), "{case}");
    }
}

#[tokio::test]
async fn a_context_too_small_for_the_guidance_is_reported_and_changes_nothing() {
    let guidance = format!("If it is green, Ship. {}", "Mind the other rules too. ".repeat(500));
    let (_service, fixture) =
        own_workflow(&["Test", "Ship"], &guidance, small_model(2048, Overflow::KeepsTheEnd)).await;
    let error = fixture.on_run("advance_workflow", report_with_log(1)).await["error"].take();
    assert_has(&error, "only 2048 tokens");
    assert_has(&error, "OLLAMA_CONTEXT_LENGTH");
    assert_eq!(fixture.on_run("get_workflow_status", json!({})).await["status"], "RUNNING");
}

#[tokio::test]
async fn a_server_that_counts_few_tokens_is_not_taken_to_cut_every_prompt() {
    let frugal =
        |request: &Request| completion(json!(naming("Ship")), json_view::count_tokens(&prompt_of(request)) * 3 / 5);
    let (_service, fixture) = own_workflow(&["Test", "Ship"], "Ship", frugal).await;
    assert_eq!(fixture.on_run("advance_workflow", report_with_log(1300)).await["next_step"]["step_name"], "Ship");
}

#[tokio::test]
async fn any_step_name_can_be_chosen_under_a_strict_schema() {
    let steps = ["Start", "Say \"hi\"", "Say 'hi'", "Open C:\\temp"];
    for (position, step) in steps.into_iter().enumerate() {
        let strict = move |request: &Request| {
            let body: Value = request.body_json().unwrap();
            let names = &body["response_format"]["json_schema"]["schema"]["properties"]["next_step_name"]["enum"];
            if names.to_string().contains('\\') {
                let error = json!({"message": "\" is not allowed in string literals for structured outputs"});
                return ResponseTemplate::new(400).set_body_json(json!({"error": error}));
            }
            completion(json!(naming(names[position].as_str().unwrap())), 0)
        };
        let (_service, fixture) = own_workflow(&steps, "Go", strict).await;
        assert_eq!(fixture.advance("Start", None, None).await["next_step"]["step_name"], step);
    }
}

#[tokio::test]
async fn a_spent_quota_is_asked_once() {
    let refusal = |error: Value| ResponseTemplate::new(429).set_body_json(json!({"error": error}));
    for spent in [
        refusal(json!({"message": "Check your plan.", "type": "insufficient_quota", "code": "insufficient_quota"})),
        refusal(json!({"message": "Check your plan.", "type": "insufficient_quota", "code": null})),
        refusal(json!({"message": "Rate limit reached on requests per day (RPD)", "code": "rate_limit_exceeded"})),
        refusal(json!({"message": "No credit."})).insert_header("x-should-retry", "false"),
    ] {
        let (service, fixture) = model(Api::OpenAi, vec![spent; 3]).await;
        assert_has(&fixture.advance("greet", None, None).await["error"], "answered 429");
        assert_eq!(service.received_requests().await.unwrap().len(), 1);
    }
}
