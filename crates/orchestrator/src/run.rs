//! A run, and what happens in one turn of it.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Definition;

/// A JSON object, with its keys in order.
pub type Object = serde_json::Map<String, Value>;

/// How a run stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Status {
    /// Under way.
    Running,
    /// Waiting for something outside. It advances like a running one.
    Suspended,
    /// Ended well.
    Completed,
    /// Ended badly.
    Failed,
    /// Given up.
    Cancelled,
}

impl Status {
    /// Whether the run has ended.
    pub fn is_final(self) -> bool {
        !matches!(self, Self::Running | Self::Suspended)
    }
}

/// What a list says of a run. Times are RFC 3339, in UTC.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[allow(missing_docs)]
pub struct RunRow {
    pub instance_id: String,
    pub workflow_name: String,
    pub current_step_name: String,
    pub status: Status,
    /// How many transitions it has made.
    pub turn: u32,
    pub created_at: String,
    pub updated_at: String,
    pub completed_at: Option<String>,
}

/// A run as it stands.
#[derive(Debug, Clone, PartialEq)]
pub struct Run {
    /// Where it is.
    pub row: RunRow,
    /// What it has gathered.
    pub context: Object,
    /// The workflow as it was at the start. A migrated run has none until it is next used.
    pub definition: Option<Definition>,
}

/// What the agent says about a step.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Report {
    /// The step that it is about.
    pub step_id: String,
    /// The agent's choice of the next step.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next_step: Option<String>,
    /// `status`, `result`, `details`, `message`, `error`, and whatever else was sent.
    #[serde(flatten)]
    pub rest: Object,
}

/// One transition. It is stored as JSON, so its fields are part of the database's format.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    /// The run's `turn` when the report came.
    pub turn: u32,
    /// When it was made.
    #[serde(default)]
    pub at: String,
    /// The step that was left.
    pub step_name: String,
    /// On a resume, the step that the agent took itself to be at.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub assumed_step_name: Option<String>,
    /// The report.
    pub report: Value,
    /// What the agent put into the context.
    #[serde(default, skip_serializing_if = "Object::is_empty")]
    pub context_updates: Object,
    /// What the model put into it.
    #[serde(default, skip_serializing_if = "Object::is_empty")]
    pub model_updates: Object,
    /// What came of it. A migrated turn does not say.
    #[serde(flatten)]
    pub decision: Option<Decision>,
}

/// Where a run went, and why.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Decision {
    pub next_step: String,
    pub status: Status,
    /// `agent`, or the model's name.
    pub decided_by: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

impl Run {
    /// What the agent is to do now, or the closing message.
    pub fn instructions(&self) -> &str {
        let step = self.definition.as_ref().and_then(|definition| definition.step(&self.row.current_step_name));
        match (self.row.status, step) {
            (Status::Failed, _) => "Workflow Failed.",
            (Status::Cancelled, _) => "Workflow Cancelled.",
            (Status::Completed, Some(step)) if step.name == crate::definition::FINISH => &step.instructions,
            (Status::Completed, _) => "Workflow Completed successfully.",
            (_, Some(step)) => &step.instructions,
            (_, None) => "The workflow no longer has this step. Call resume_workflow with a step that it has.",
        }
    }

    pub(crate) fn apply(&mut self, turn: &Turn) {
        self.context.extend(turn.model_updates.clone().into_iter().chain(turn.context_updates.clone()));
        self.row.turn = turn.turn + 1;
        if let Some(decision) = &turn.decision {
            (self.row.current_step_name, self.row.status) = (decision.next_step.clone(), decision.status);
        }
    }
}
