//! The shapes that the orchestrator's tools share, fitted to the budget. Nothing is redacted: a context holds only what
//! the agent itself put there, and later steps need it as it is.

use json_view::{Budget, Call, Excerpt, Position, value_reply};
use orchestrator::{Engine, Run};
use serde_json::{Value, json};

use crate::{Response, ToolError};

/// The fields that say what to do next. With no model, they also hold what the agent needs in order to choose.
pub(super) fn next_step(engine: &Engine, run: &Run) -> Value {
    let mut fields = json!({"step_name": run.row.current_step_name, "instructions": run.instructions()});
    let definition = run.definition.as_ref().filter(|_| engine.model.is_none() && !run.row.status.is_final());
    if let Some((definition, fields)) = definition.zip(fields.as_object_mut()) {
        let guidance = definition.step(&run.row.current_step_name).map(|step| &step.guidance);
        fields.extend([("guidance".into(), json!(guidance)), ("step_names".into(), json!(definition.choices()))]);
    }
    fields
}

/// The call that reads any part of a run.
pub(super) fn status_call(run: &Run) -> Call {
    Call::new("get_workflow_status").with("instance_id", run.row.instance_id.as_str())
}

/// What a start, an advance and a resume answer.
pub(super) fn step_result(engine: &Engine, run: &Run, note: Option<String>, budget: Budget) -> Response {
    let mut reply = json!({
        "instance_id": run.row.instance_id,
        "status": run.row.status,
        "turn": run.row.turn,
        "next_step": next_step(engine, run),
        "current_context": run.context,
    });
    reply
        .as_object_mut()
        .into_iter()
        .for_each(|fields| fields.extend(note.clone().map(|note| ("message".into(), note.into()))));
    fitted(reply, &[("/current_context", "/context"), ("/next_step", "/next_step")], &status_call(run), budget)
}

/// `reply`, with `parts` shortened in turn until it fits. Each is its place in the reply, and its path for `call`.
pub(super) fn fitted(mut reply: Value, parts: &[(&str, &str)], call: &Call, budget: Budget) -> Response {
    let mut guidance: Vec<Value> = reply.get("guidance").and_then(Value::as_array).cloned().unwrap_or_default();
    for (place, path) in parts {
        if budget.fits(&reply.to_string()) {
            break;
        }
        let whole = reply.pointer_mut(place).map(Value::take).unwrap_or_default();
        let room = budget.tokens().saturating_sub(budget.cost(&reply.to_string()) + 200).max(20);
        let shown = Excerpt::json(&whole.to_string()).show_within(room).0;
        reply.pointer_mut(place).into_iter().for_each(|part| *part = shown.json().parse().unwrap_or_default());
        guidance.extend((!shown.is_whole()).then(|| json!(call.clone().with("path", *path))));
        reply.as_object_mut().into_iter().for_each(|fields| drop(fields.insert("guidance".into(), json!(guidance))));
    }
    Response::bare(&reply, budget)
}

/// One page of the value at `from` in `document`.
pub(super) fn value_at(document: &Value, from: &Position, call: &Call, budget: Budget) -> Result<Response, ToolError> {
    let page = value_reply(&Excerpt::json(&document.to_string()).at("", &from.path)?, from, call, budget)?;
    Ok(Response::bare(&page.data, budget))
}

/// `build(n)` for the largest `n` up to `most` that fits.
pub(super) fn most_rows(most: usize, budget: Budget, build: impl Fn(usize) -> Value) -> Value {
    budget.largest(1, most, |count| json_view::Reply::new("", build(count))).data
}
