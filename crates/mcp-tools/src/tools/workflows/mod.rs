//! The tools that read, edit and run workflows.

mod create_workflow;
mod create_workflow_from_file;
mod delete_workflow;
mod get_workflow;
mod get_workflow_connections;
mod get_workflow_history;
mod list_assets;
mod list_workflows;
mod rehearse_workflow;
mod replace_workflow_from_file;
mod run_workflow;
mod set_workflow_active;
mod update_workflow;
mod validate_workflow;

use crate::registry::Entry;

pub(super) fn all() -> Vec<Entry> {
    vec![
        Entry::of::<list_workflows::ListWorkflows>(),
        Entry::of::<get_workflow::GetWorkflow>(),
        Entry::of::<get_workflow_connections::GetWorkflowConnections>(),
        Entry::of::<get_workflow_history::GetWorkflowHistory>(),
        Entry::of::<validate_workflow::ValidateWorkflow>(),
        Entry::of::<list_assets::ListAssets>(),
        Entry::of::<rehearse_workflow::RehearseWorkflow>(),
        Entry::of::<run_workflow::RunWorkflow>(),
        Entry::of::<create_workflow::CreateWorkflow>(),
        Entry::of::<update_workflow::UpdateWorkflow>(),
        Entry::of::<create_workflow_from_file::CreateWorkflowFromFile>(),
        Entry::of::<replace_workflow_from_file::ReplaceWorkflowFromFile>(),
        Entry::of::<set_workflow_active::SetWorkflowActive>(),
        Entry::of::<delete_workflow::DeleteWorkflow>(),
    ]
}
