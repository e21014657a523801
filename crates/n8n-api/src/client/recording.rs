//! Recorded replies that stand in for an instance: the demo, and the replay that tests and benchmarks use.

use std::borrow::Cow;

use json_view::Raw;

use crate::{ExecutionMeta, Status, id_order};

/// Executions and workflows as n8n sent them, answering the public API's reads.
#[derive(Debug, Clone, Default)]
pub struct Recording {
    /// Newest first.
    executions: Vec<Recorded>,
    workflows: Vec<(String, Cow<'static, str>)>,
}

#[derive(Debug, Clone)]
struct Recorded {
    meta: ExecutionMeta,
    without_data: String,
    body: Cow<'static, str>,
}

impl Recording {
    /// Adds the reply for an execution or a workflow, in place of any with the same id. Anything else is ignored.
    pub fn add(&mut self, body: impl Into<Cow<'static, str>>) {
        let body = body.into();
        let Ok(raw) = Raw::parse(&body) else { return };
        let head: Vec<_> =
            raw.entries().filter(|(key, _)| !matches!(&**key, "data" | "workflowData" | "customData")).collect();
        if head.iter().any(|(key, _)| key == "nodes") {
            let id = raw.get("id").scalar().unwrap_or_default().into_owned();
            self.workflows.retain(|(other, _)| *other != id);
            return self.workflows.push((id, body));
        }
        let members: Vec<_> = head.iter().map(|(key, value)| format!("\"{key}\":{}", value.json())).collect();
        let without_data = format!("{{{}}}", members.join(","));
        let meta = ExecutionMeta::read(Raw::parse(&without_data).unwrap_or_default());
        self.remove_execution(&meta.id);
        let at = self.executions.partition_point(|other| id_order(&other.meta.id) > id_order(&meta.id));
        self.executions.insert(at, Recorded { meta, without_data, body });
    }

    /// Removes an execution, as pruning does.
    pub fn remove_execution(&mut self, id: &str) {
        self.executions.retain(|execution| execution.meta.id != id);
    }

    /// The body that `GET /api/v1/PATH` gives, or `None` for a 404. Date filters are ignored.
    pub fn answer<K: AsRef<str>>(&self, path: &[&str], query: &[(K, String)]) -> Option<Cow<'_, str>> {
        let asked = |name: &str| query.iter().find(|(key, _)| key.as_ref() == name).map(|(_, value)| value.as_str());
        let page = |rows: Vec<&str>| {
            let number = |name, default| asked(name).and_then(|text| text.parse().ok()).unwrap_or(default);
            let (start, limit): (usize, usize) = (number("cursor", 0), number("limit", 100));
            let next =
                if start.saturating_add(limit) < rows.len() { format!("\"{}\"", start + limit) } else { "null".into() };
            let rows: Vec<_> = rows.into_iter().skip(start).take(limit).collect();
            Cow::Owned(format!(r#"{{"data":[{}],"nextCursor":{next}}}"#, rows.join(",")))
        };
        match path {
            ["executions"] => {
                let passes = |meta: &ExecutionMeta| {
                    asked("workflowId").is_none_or(|id| id == meta.workflow_id)
                        && asked("status").map_or(meta.status != Status::Running, |status| status == meta.status.name())
                };
                Some(page(
                    self.executions
                        .iter()
                        .filter(|row| passes(&row.meta))
                        .map(|row| row.without_data.as_str())
                        .collect(),
                ))
            }
            ["executions", id] => {
                let found = self.executions.iter().find(|execution| execution.meta.id == *id)?;
                Some(Cow::Borrowed(if asked("includeData") == Some("true") {
                    &found.body
                } else {
                    &found.without_data
                }))
            }
            ["workflows"] => Some(page(self.workflows.iter().map(|(_, body)| &**body).collect())),
            ["workflows", id] => {
                self.workflows.iter().find(|(other, _)| other == id).map(|(_, body)| Cow::Borrowed(&**body))
            }
            _ => None,
        }
    }
}
