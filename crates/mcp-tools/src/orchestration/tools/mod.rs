//! The orchestrator's tools, one a file.

mod advance_workflow;
mod cancel_run;
mod get_howto_create_workflow_content;
mod get_run_history;
mod get_workflow_status;
mod list_runs;
mod list_workflows;
mod resume_workflow;
mod start_workflow;

use super::Context;
use crate::registry::Entry;

pub(super) fn all() -> Vec<Entry<Context>> {
    vec![
        Entry::of::<list_workflows::ListWorkflows>(),
        Entry::of::<start_workflow::StartWorkflow>(),
        Entry::of::<get_workflow_status::GetWorkflowStatus>(),
        Entry::of::<advance_workflow::AdvanceWorkflow>(),
        Entry::of::<resume_workflow::ResumeWorkflow>(),
        Entry::of::<get_howto_create_workflow_content::GetHowtoCreateWorkflowContent>(),
        Entry::of::<list_runs::ListRuns>(),
        Entry::of::<cancel_run::CancelRun>(),
        Entry::of::<get_run_history::GetRunHistory>(),
    ]
}

/// What every tool's file needs.
mod prelude {
    pub(super) use json_view::{Budget, Call, Position};
    pub(super) use orchestrator::{Engine, Object};
    pub(super) use schemars::JsonSchema;
    pub(super) use serde::Deserialize;
    pub(super) use serde_json::json;

    pub(super) use crate::orchestration::Context;
    pub(super) use crate::orchestration::replies::*;
    pub(super) use crate::registry::{Access, Tool};
    pub(super) use crate::{Response, ToolError, Toolset};
}
