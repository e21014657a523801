//! An execution and whatever else its diagnosis needs. The case says what that is; somebody else fetches it.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexSet;
use jiff::Timestamp;
use json_view::Redactor;
use n8n_model::{ExecutionMeta, Workflow};

use crate::Execution;
use crate::diagnosis;
use n8n_model::Reader;

/// The most that one diagnosis asks for.
const MOST_NEEDS: usize = 24;

/// Something that a diagnosis would like to see.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the fields are ids and times")]
pub enum Need {
    /// An execution with its data: [`Answer::Execution`].
    Execution(String),
    /// The failed executions that started in a span of time, newest first: [`Answer::List`].
    Failures { workflow_id: Option<String>, since: Timestamp, until: Timestamp },
    /// A workflow as it is saved now: [`Answer::Workflow`].
    Workflow(String),
    /// A stored version of a workflow: [`Answer::Workflow`].
    WorkflowVersion { id: String, version_id: String },
}

/// What was found for a [`Need`].
#[derive(Debug, Clone)]
#[allow(missing_docs, reason = "described by the needs")]
pub enum Answer {
    Execution(Arc<Execution>),
    List(Vec<ExecutionMeta>),
    Workflow(Arc<Workflow>),
    /// Why there is nothing, in words for the reader of the report.
    Unavailable(String),
}

/// Why a case has no answer to a [`Need`].
#[derive(Debug, Clone)]
pub(crate) enum Gap {
    /// Nobody has fetched it yet.
    NotFetched(Need),
    /// It cannot be had, for this reason.
    Unavailable(Need, String),
}

impl Gap {
    /// What is still to be fetched, if that would close it.
    pub(crate) fn open_need(self) -> Option<Need> {
        if let Self::NotFetched(need) = self { Some(need) } else { None }
    }
}

impl std::fmt::Display for Gap {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let (need, why) = match self {
            Self::NotFetched(need) => (need, "n8n was not asked"),
            Self::Unavailable(need, why) => (need, why.as_str()),
        };
        match need {
            Need::Execution(id) => write!(formatter, "sub-execution {id} was not read: {why}"),
            Need::Failures { .. } => write!(formatter, "the sub-workflow's executions were not listed: {why}"),
            Need::Workflow(id) | Need::WorkflowVersion { id, .. } => {
                write!(formatter, "workflow {id} was not read: {why}")
            }
        }
    }
}

/// How much of a diagnosis is wanted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// The sub-executions that failed.
    Cause,
    /// Those, and whether the failing node has been edited since.
    Summary,
}

/// An execution under investigation.
#[derive(Debug)]
pub struct Case {
    execution: Arc<Execution>,
    /// Hides the secrets of every related execution in all of them. `None` until there is one.
    redactor: Option<Redactor>,
    answers: HashMap<Need, Answer>,
}

impl Case {
    /// A case about `execution`.
    pub fn new(execution: impl Into<Arc<Execution>>) -> Self {
        Self { execution: execution.into(), redactor: None, answers: HashMap::new() }
    }

    /// The execution that the case is about.
    pub fn execution(&self) -> &Arc<Execution> {
        &self.execution
    }

    /// What to fetch next. [`Case::provide`] each and ask again, until there is nothing: at most 24 in all.
    pub fn needs(&self, depth: Depth) -> Vec<Need> {
        let open: IndexSet<Need> = diagnosis::gaps(self, depth).into_iter().filter_map(Gap::open_need).collect();
        open.into_iter().take(MOST_NEEDS.saturating_sub(self.answers.len())).collect()
    }

    /// Hands in what was found for `need`.
    pub fn provide(&mut self, need: Need, answer: Answer) {
        if let Answer::Execution(related) = &answer {
            self.redactor = Some(self.redactor().joined(&related.redactor));
        }
        self.answers.insert(need, answer);
    }

    pub(crate) fn reader(&self) -> Reader<'_> {
        self.reader_of(&self.execution)
    }

    pub(crate) fn reader_of<'a>(&'a self, execution: &'a Execution) -> Reader<'a> {
        Reader { stored: &execution.stored, redactor: self.redactor() }
    }

    /// The answer to `need`, or why there is none.
    pub(crate) fn answer_to(&self, need: Need) -> Result<&Answer, Gap> {
        match self.answers.get(&need) {
            Some(Answer::Unavailable(why)) => Err(Gap::Unavailable(need, why.clone())),
            Some(answer) => Ok(answer),
            None if self.answers.len() >= MOST_NEEDS => {
                Err(Gap::Unavailable(need, format!("the limit of {MOST_NEEDS} fetches was met")))
            }
            None => Err(Gap::NotFetched(need)),
        }
    }

    fn redactor(&self) -> &Redactor {
        self.redactor.as_ref().unwrap_or(&self.execution.redactor)
    }
}
