//! The services that the scenario workflows call: a shop, a carrier, a broken gateway and a chat model. All data is invented.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use axum::extract::Query;
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{any, post};
use axum::{Json, Router};
use serde_json::{Value, json};

type Params = Query<HashMap<String, String>>;

static REQUESTS: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// The path and query of each request that the stubs of this process have had.
pub fn requests() -> Vec<String> {
    REQUESTS.lock().unwrap_or_else(PoisonError::into_inner).clone()
}

/// Starts the stub and gives its URL.
pub async fn start() -> anyhow::Result<String> {
    let refusal = |status: StatusCode, body: Value| any(move || async move { (status, Json(body)) });
    let gateway = format!(
        "<html><head><title>502 Bad Gateway</title><style>{}</style></head><body>origin is down</body></html>",
        ".c{margin:0}".repeat(6000)
    );
    let router = Router::new()
        .route("/orders", any(orders))
        .route("/ship", any(ship))
        .route("/stock", any(stock))
        .route("/slow", any(slow))
        .route("/report", any(|| async { Json(json!({"ok": true})) }))
        .route("/report.pdf", any(pdf))
        .route("/denied", refusal(StatusCode::UNAUTHORIZED, json!({"message": "token expired"})))
        .route(
            "/limited",
            refusal(StatusCode::TOO_MANY_REQUESTS, json!({"errors": [{"title": "daily quota of 500 calls used"}]})),
        )
        .route("/gateway", any(|| async { (StatusCode::BAD_GATEWAY, Html(gateway)) }))
        .route("/v1/chat/completions", post(chat));
    let count = |request: axum::extract::Request| async move {
        REQUESTS.lock().unwrap_or_else(PoisonError::into_inner).push(request.uri().to_string());
        request
    };
    super::serve(router.layer(axum::middleware::map_request(count))).await
}

fn number(params: &Params, name: &str, default: usize) -> usize {
    params.get(name).and_then(|text| text.parse().ok()).unwrap_or(default)
}

fn is_listed(params: &Params, list: &str, value: &str) -> bool {
    params.get(list).is_some_and(|values| values.split(',').any(|listed| listed == value))
}

/// Order number `n`. `status_key` is what the shop calls an order's status.
pub fn order(n: usize, status_key: &str) -> Value {
    let city = ["Lisbon", "Osaka", "Nairobi", "Quito", "Tallinn", "Perth", "Oslo"][n % 7];
    let line = |at: usize| json!({"sku": format!("SKU-{:03}", (n * 13 + at) % 1000), "quantity": at + 1, "price": (99 + at * 10) as f64 / 10.0});
    json!({
        "orderId": format!("ORD-{}", 10_000 + n),
        status_key: if n.is_multiple_of(4) { "pending" } else { "paid" },
        "total": (1250 + 731 * n) as f64 / 100.0,
        "currency": "EUR",
        "createdAt": format!("2026-11-{:02}T{:02}:15:00.000Z", n % 28 + 1, n % 24),
        "customer": {"id": 500 + n, "name": format!("Customer {n}"), "email": format!("customer{n}@example.com"), "city": city},
        "lines": (0..=n % 2).map(line).collect::<Vec<_>>(),
    })
}

/// Version 2 of the shop's API renamed `status`.
async fn orders(params: Params) -> Json<Value> {
    let status_key = if number(&params, "v", 1) == 2 { "state" } else { "status" };
    Json((0..number(&params, "n", 3)).map(|n| order(n, status_key)).collect())
}

async fn ship(params: Params) -> (StatusCode, Json<Value>) {
    let order = params.get("order").cloned().unwrap_or_default();
    if is_listed(&params, "reject", &order) {
        (
            StatusCode::UNPROCESSABLE_ENTITY,
            Json(json!({"error": "address_incomplete", "detail": format!("postal code missing for {order}")})),
        )
    } else {
        (StatusCode::OK, Json(json!({"shipmentId": order.replace("ORD", "SHP"), "carrier": "DHL"})))
    }
}

async fn stock(params: Params) -> Response {
    match params.get("sku").filter(|sku| !sku.is_empty()) {
        None => (StatusCode::BAD_REQUEST, "sku is required").into_response(),
        Some(sku) if is_listed(&params, "gone", sku) => {
            (StatusCode::NOT_FOUND, Json(json!({"error": {"code": 4041, "message": format!("{sku} is discontinued")}})))
                .into_response()
        }
        Some(sku) => Json(json!({"sku": sku, "inStock": 12})).into_response(),
    }
}

async fn slow(params: Params) -> Json<Value> {
    tokio::time::sleep(Duration::from_secs(number(&params, "s", 1) as u64)).await;
    Json(json!({"ok": true}))
}

async fn pdf(params: Params) -> Response {
    let filler = (0..number(&params, "kb", 150) * 1000).map(|at| (at * 31 % 251) as u8);
    ([("content-type", "application/pdf")], b"%PDF-1.4\n".iter().copied().chain(filler).collect::<Vec<u8>>())
        .into_response()
}

/// An OpenAI-compatible model whose name says how it behaves.
async fn chat(Json(request): Json<Value>) -> Response {
    let turn = request["messages"].as_array().into_iter().flatten().filter(|message| message["role"] == "tool").count();
    let tool = match request["model"].as_str() {
        Some("no-credit") => {
            let error = json!({"error": {"message": "This account has no credit left.", "type": "billing_error", "code": "no_credit"}});
            return (StatusCode::PAYMENT_REQUIRED, Json(error)).into_response();
        }
        // It calls a tool, and fails on the answer.
        Some("fails-after-tool") if turn > 0 => {
            return (StatusCode::BAD_REQUEST, Json(json!({"error": {"message": "The context is too long."}})))
                .into_response();
        }
        Some("talks") => None,
        Some("repeats") => Some("find_order"),
        _ => ["track_parcel", "find_order"].get(turn).copied(),
    };
    let arguments = json!({"input": "ORD-10007"});
    chat_answer(&request, turn, tool.map(|name| (name, &arguments)), "Your order is on its way.")
}

/// A model's answer to `request`: a call of `tool` with its arguments, or else `text`.
pub(crate) fn chat_answer(request: &Value, turn: usize, tool: Option<(&str, &Value)>, text: &str) -> Response {
    let (message, finish) = match tool {
        Some((name, arguments)) => {
            let call = json!({"index": 0, "id": format!("call_{turn}"), "type": "function", "function": {"name": name, "arguments": arguments.to_string()}});
            (json!({"role": "assistant", "content": "", "tool_calls": [call]}), "tool_calls")
        }
        None => (json!({"role": "assistant", "content": text}), "stop"),
    };
    let usage = json!({"prompt_tokens": 210 + 90 * turn, "completion_tokens": 24, "total_tokens": 234 + 90 * turn});
    let answer = |key: &str| json!({"id": "chat-1", "model": request["model"], "choices": [{"index": 0, key: message, "finish_reason": finish}], "usage": usage});
    if request["stream"] == true {
        ([("content-type", "text/event-stream")], format!("data: {}\n\ndata: [DONE]\n\n", answer("delta")))
            .into_response()
    } else {
        Json(answer("message")).into_response()
    }
}
