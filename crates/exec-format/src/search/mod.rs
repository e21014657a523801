//! Where a value appears in an execution, and what became of the items that held it.

mod ends;
mod fates;

use crate::calls;
use json_view::{Call, View, clip, part_of};
use regex::{Regex, RegexBuilder};
use serde::Serialize;
use serde_with::skip_serializing_none;

use self::fates::{OutputItem, Trail};
use crate::words::time;
use crate::{Case, Execution, QueryError};
use n8n_model::NodeRun;

const LONGEST_TEXT: usize = 500;
const UNSEARCHABLE: QueryError = QueryError::UnsearchableText { most_bytes: LONGEST_TEXT };
/// How many bytes are shown on each side of a match.
const CONTEXT: usize = 30;

/// Some text to look for, whatever its case. It is looked for in the redacted view, so a secret is never found.
#[derive(Debug, Clone)]
pub struct Search {
    /// Matches the text in stored JSON, however that escapes it.
    stored: Regex,
    /// Matches it in shown text, as group 1.
    shown: Regex,
    /// The same, but not inside a longer word or number.
    whole: Regex,
}

/// The text's story in one execution.
#[skip_serializing_none]
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Occurrence {
    /// The execution.
    pub id: String,
    /// Its workflow.
    pub workflow_name: String,
    /// Its status.
    pub status: String,
    /// When it started.
    pub started_at: Option<String>,
    /// The node where the text first stands.
    pub entered_at: String,
    /// That node's run, if it has several.
    pub run_index: Option<usize>,
    /// That node's output, if not the first.
    pub branch: Option<usize>,
    /// Where in that node's reply.
    pub path: String,
    /// The value there, if it is more than the text.
    pub value: Option<String>,
    /// How many items of that run hold the text, if more than one.
    pub items: Option<usize>,
    /// What became of them.
    pub fate: String,
    /// The call that shows the first.
    #[serde(skip)]
    pub call: Call,
}

impl Search {
    /// A search for `text`.
    pub fn new(text: &str) -> Result<Self, QueryError> {
        let text = text.trim();
        if text.is_empty() || text.len() > LONGEST_TEXT {
            return Err(UNSEARCHABLE);
        }
        let any_form = |letter: char| {
            if letter.is_ascii_alphanumeric() || matches!(letter, ' ' | '-' | '_' | '.' | '@') {
                regex::escape(&letter.to_string())
            } else {
                format!(r#"(?:{}|\\[^u]|(?:\\u[0-9a-f]{{4}}){{1,2}})"#, regex::escape(&letter.to_string()))
            }
        };
        let compile =
            |pattern: &str| RegexBuilder::new(pattern).case_insensitive(true).build().map_err(|_| UNSEARCHABLE);
        Ok(Self {
            stored: compile(&text.chars().map(any_form).collect::<String>())?,
            shown: compile(&format!("({})", regex::escape(text)))?,
            whole: compile(&format!("(?:^|[^A-Za-z0-9])({})(?:[^A-Za-z0-9]|$)", regex::escape(text)))?,
        })
    }

    /// Whether the text can be in `execution` at all. It is quick, and spares fetching what a [`Case`] needs.
    pub fn may_be_in(&self, execution: &Execution) -> bool {
        execution.reader().view(execution.stored.span).may_match(&self.stored)
    }

    /// Where the text entered the case's execution and its fate, if it is there. Where it stands whole, longer values that
    /// hold it are left alone: `A-1` is not `A-10`.
    pub fn in_case(&self, case: &Case) -> Option<Occurrence> {
        let whole = Self { shown: self.whole.clone(), ..self.clone() };
        whole.in_items(case).or_else(|| self.in_items(case)).or_else(|| self.outside_items(&case.reader().runs()))
    }

    fn in_items(&self, case: &Case) -> Option<Occurrence> {
        let runs = case.reader().runs();
        let (mut entry, mut trail) = (None, Trail::new(self, case));
        for run in &runs {
            let holders = trail.follow(*run);
            if let (None, Some(OutputItem { branch, index })) = (&entry, holders.first()) {
                let (pointer, value) = self.place_in(run.output(*branch).get(*index)?.0)?;
                let pointer = pointer
                    .strip_prefix("/json")
                    .map_or_else(|| pointer.replacen("/binary", "/$binary", 1), String::from);
                let mut found = self.occurrence(*run, format!("/output/items/{index}{pointer}"), value);
                (found.branch, found.items) =
                    (Some(*branch).filter(|branch| *branch > 0), Some(holders.len()).filter(|count| *count > 1));
                found.call = calls::open_run(*run)
                    .with("side", "output")
                    .with("branch", found.branch)
                    .with("offset", *index)
                    .with("limit", 1);
                entry = Some(found);
            }
        }
        entry.map(|entry| Occurrence { fate: trail.fate(&runs), ..entry })
    }

    /// The pointer to the first value in `view` that holds the text, and that value.
    fn place_in(&self, view: View) -> Option<(String, String)> {
        let mut found = None;
        if view.may_match(&self.stored) {
            view.visit_leaves(&mut |pointer, leaf| {
                let is_file_content = pointer.starts_with("/binary/") && pointer.ends_with("/data");
                let is_data = !is_file_content
                    && !["/pairedItem", "/index", "/metadata"].iter().any(|key| pointer.starts_with(key));
                let text = (is_data && leaf.may_match(&self.stored)).then(|| leaf.flat_text());
                let value = text.as_ref().and_then(|text| {
                    let found = self.shown.captures(text)?.get(1)?;
                    Some(part_of(text, found.start().saturating_sub(CONTEXT), found.end() + CONTEXT))
                });
                // Some data is keyed by its ids.
                let key = || {
                    pointer
                        .split('/')
                        .skip(2)
                        .find(|key| is_data && key.parse::<u16>().is_err() && self.shown.is_match(key))
                        .map(String::from)
                };
                found = value.or_else(key).map(|value| (pointer.to_owned(), value));
                found.is_none()
            });
        }
        found
    }

    /// The text in an error or a parameter, where no item holds it.
    fn outside_items(&self, runs: &[NodeRun]) -> Option<Occurrence> {
        let in_error = |run: &NodeRun| {
            let (_, value) = ["message", "description", "messages", "context"]
                .into_iter()
                .find_map(|key| self.place_in(run.error()?.0.get(key)))?;
            Some(Occurrence {
                fate: format!("in no item, but in the error of {}", run.node.name),
                ..self.occurrence(*run, "/error".into(), value)
            })
        };
        let in_parameters = |run: &NodeRun| {
            let (pointer, value) = self.place_in(run.node.parameters())?;
            Some(Occurrence {
                fate: "in no item, only in a parameter".into(),
                ..self.occurrence(*run, format!("/parameters{pointer}"), value)
            })
        };
        runs.iter().find_map(in_error).or_else(|| runs.iter().filter(|run| run.index == 0).find_map(in_parameters))
    }

    fn occurrence(&self, run: NodeRun, path: String, value: String) -> Occurrence {
        let reader = run.node.reader;
        Occurrence {
            id: reader.meta().id.clone(),
            workflow_name: reader.stored.workflow_name.clone(),
            status: reader.meta().status.to_string(),
            started_at: reader.meta().started_at.map(time),
            entered_at: run.node.name.to_owned(),
            run_index: run.index_if_several(),
            branch: None,
            call: calls::open_run(run).with("path", path.as_str()),
            path: clip(&path, 200).into(),
            value: self.shown.find(&value).is_none_or(|found| found.len() < value.len()).then_some(value),
            items: None,
            fate: String::new(),
        }
    }
}
