//! The stub that answers by a scenario's routes, and keeps what it is sent.

use std::sync::{Arc, Mutex, PoisonError};

use axum::body::Bytes;
use axum::extract::Query;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use json_view::pattern;
use serde_json::{Map, Value, json};

use super::scenario::{Refusal, Route, Scenario};

#[derive(Clone, Default)]
pub(super) struct Services(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    scenario: Option<Scenario>,
    sent: Vec<String>,
    requests: usize,
}

struct Request {
    method: Method,
    path: String,
    /// Those of the query and the path.
    parameters: Map<String, Value>,
    body: Value,
    has_file: bool,
}

impl Services {
    /// Starts the stub and gives its URL.
    pub(super) async fn serve(&self) -> anyhow::Result<String> {
        let services = self.clone();
        let handler = move |method, uri: Uri, Query(parameters), headers: HeaderMap, bytes: Bytes| async move {
            let media_type = headers.get("content-type").and_then(|value| value.to_str().ok()).unwrap_or_default();
            let (body, has_file) = read_body(media_type, &bytes);
            services.answer(Request { method, path: uri.path().to_owned(), parameters, body, has_file })
        };
        crate::lab::serve(Router::new().fallback(handler)).await
    }

    pub(super) fn play(&self, scenario: &Scenario) {
        *self.state() = State { scenario: Some(scenario.clone()), ..State::default() };
    }

    /// Every request but the GETs, since [`Services::play`].
    pub(super) fn sent(&self) -> Vec<String> {
        self.state().sent.clone()
    }

    /// How many requests of any kind it has had since then.
    pub(super) fn requests(&self) -> usize {
        self.state().requests
    }

    fn state(&self) -> std::sync::MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn answer(&self, mut request: Request) -> Response {
        let mut state = self.state();
        state.requests += 1;
        let State { scenario: Some(scenario), sent, .. } = &mut *state else { return StatusCode::GONE.into_response() };
        if request.path == "/v1/chat/completions" {
            sent.push(format!("model {}", request.body["messages"]));
            return scenario.model.answer(&request.body);
        }
        if request.method != Method::GET {
            sent.push(format!("{} {} {} {}", request.method, request.path, json!(request.parameters), request.body));
        }
        let called = format!("{} {}", request.method, request.path);
        let routes = scenario.services.iter().filter_map(|(name, route)| Some((parts_of(name, &called)?, route)));
        let Some((parts, route)) = routes.min_by_key(|(parts, _)| parts.len()) else {
            return (StatusCode::NOT_FOUND, Json(json!({"message": "Not Found"}))).into_response();
        };
        request.parameters.extend(parts);
        refusal(route, &request).unwrap_or_else(|| answer(route, &request))
    }
}

/// The body as JSON, and whether it holds a file.
fn read_body(media_type: &str, bytes: &[u8]) -> (Value, bool) {
    let text = String::from_utf8_lossy(bytes);
    if media_type.starts_with("multipart/") {
        let parts = pattern!(r#"(?s); name="([^"]*)"(; filename="[^"]*")?.*?\r\n\r\n(.*?)\r\n--"#).captures_iter(&text);
        let described =
            |part: &regex::Captures| format!("{}{}", part.get(2).map_or("", |file| file.as_str()), &part[3]);
        return (parts.map(|part| (part[1].to_owned(), described(&part))).collect(), text.contains("; filename="));
    }
    if media_type.contains("urlencoded") {
        let url = reqwest::Url::parse(&format!("form:?{text}"));
        return (url.iter().flat_map(|url| url.query_pairs()).collect(), false);
    }
    match serde_json::from_str(&text) {
        Ok(json) if media_type.contains("json") => (json, false),
        _ => (text.as_ref().into(), !bytes.is_empty()),
    }
}

/// What stands for each `{part}` of `route`, if `called` is that route.
fn parts_of(route: &str, called: &str) -> Option<Map<String, Value>> {
    if route.split('/').count() != called.split('/').count() {
        return None;
    }
    let mut parts = Map::new();
    for (wanted, given) in route.split('/').zip(called.split('/')) {
        match wanted.strip_prefix('{').and_then(|name| name.strip_suffix('}')) {
            Some(name) if !given.is_empty() => {
                parts.insert(name.into(), percent_encoding::percent_decode_str(given).decode_utf8_lossy().into());
            }
            None if wanted == given => {}
            _ => return None,
        }
    }
    Some(parts)
}

fn at<'v>(value: &'v Value, dotted: &str) -> &'v Value {
    value.pointer(&format!("/{}", dotted.replace('.', "/"))).unwrap_or(&Value::Null)
}

fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

fn refusal(route: &Route, request: &Request) -> Option<Response> {
    let (field, value, complaint) = route.requires.iter().find_map(|(field, rule)| {
        let value = request.parameters.get(field).unwrap_or_else(|| at(&request.body, field));
        Some((field, value, complaint(rule, value, request.has_file)?))
    })?;
    let (status, body) = match route.refusal {
        Refusal::Names => (422, json!({"errors": [{"field": field, "message": complaint}]})),
        Refusal::Quotes if value.is_null() => {
            (400, json!({"error": {"message": format!("Missing parameter: {field}")}}))
        }
        Refusal::Quotes => (400, json!({"error": {"message": format!("'{}' {complaint}", plain(value))}})),
        Refusal::Vague => (400, json!({"message": "Invalid request", "code": "E400"})),
        Refusal::OkFalse => (200, json!({"ok": false, "error": "invalid_arguments"})),
    };
    Some((StatusCode::from_u16(status).ok()?, Json(body)).into_response())
}

/// How `value` breaks `rule`.
fn complaint(rule: &Value, value: &Value, has_file: bool) -> Option<&'static str> {
    let text = plain(value);
    let (holds, otherwise) = match rule.as_str() {
        Some("file") => (has_file, "must be a file"),
        _ if value.is_null() || text.is_empty() => (false, "is required"),
        Some("text") => (value.is_string(), "must be a string"),
        Some("email") => (pattern!(r"^[^@\s]+@[^@\s]+\.\w+$").is_match(&text), "is not a valid address"),
        Some("number") => (text.parse::<f64>().is_ok_and(f64::is_finite), "must be a number"),
        Some("date") => (pattern!(r"^[0-9]{4}-[0-9]{2}-[0-9]{2}").is_match(&text), "is not a valid date"),
        Some("list") => (value.is_array(), "must be an array"),
        Some(_) => (true, ""),
        None => (rule.as_array()?.iter().any(|allowed| plain(allowed) == text), "is not an allowed value"),
    };
    (!holds).then_some(otherwise)
}

fn answer(route: &Route, request: &Request) -> Response {
    if let Some(media_type) = &route.file {
        let content = route.answer.as_str().map_or_else(|| format!("%PDF-1.4\n{}", request.path), String::from);
        return ([("content-type", media_type.clone())], content).into_response();
    }
    let mut answer = if route.answer.is_null() { json!({}) } else { route.answer.clone() };
    let Some(records) = &route.records else {
        if let Some((answer, body)) = answer.as_object_mut().zip(request.body.as_object()).filter(|_| route.echo) {
            answer.extend(body.clone());
        }
        let status = route.status.and_then(|status| StatusCode::from_u16(status).ok()).unwrap_or_default();
        return (status, Json(answer)).into_response();
    };
    let is_asked_for = |record: &&Value| {
        let mut wanted = route.matching.iter();
        wanted.all(|(name, field)| request.parameters.get(name).map(plain) == Some(plain(at(record, field))))
    };
    let mut found: Vec<&Value> = records.iter().filter(is_asked_for).collect();
    if route.one {
        let Some(record) = found.first() else {
            return (StatusCode::NOT_FOUND, Json(json!({"message": "No such record"}))).into_response();
        };
        return Json(record).into_response();
    }
    let Some(key) = &route.under else { return Json(found).into_response() };
    if let Some(size) = route.page_size {
        let page: usize = request.parameters.get("page").and_then(|page| plain(page).parse().ok()).unwrap_or(1).max(1);
        let has_more = page.saturating_mul(size) < found.len();
        (answer["total"], answer["has_more"]) = (found.len().into(), has_more.into());
        answer["next_page"] = has_more.then(|| page + 1).into();
        found = found.into_iter().skip((page - 1).saturating_mul(size)).take(size).collect();
    }
    answer[key] = json!(found);
    Json(answer).into_response()
}
