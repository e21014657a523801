//! `create_workflow`

use crate::tools::saved::created_message;
use n8n_ops::saves::{NewWorkflow, create};
use workflow_edit::Object;

use crate::tools::prelude::*;

#[derive(Deserialize, JsonSchema)]
pub(super) struct CreateWorkflow {
    name: String,
    /// {name, type: "n8n-nodes-base.set", typeVersion, parameters}
    nodes: Vec<Object>,
    /// {"From":{"main":[[{"node":"To"}]]}}
    connections: Object,
    settings: Option<Object>,
    tags: Option<Vec<String>>,
    /// Publish it
    active: Option<bool>,
}

impl Tool for CreateWorkflow {
    const NAME: &'static str = "create_workflow";
    const DESCRIPTION: &'static str = "Creates a workflow. Ids and positions are filled in.";
    const TOOLSET: Toolset = Toolset::Workflows;
    const ACCESS: Access = Access::Create;
    const PUBLISHES: bool = true;

    async fn run(self, context: Context) -> Result<Response, ToolError> {
        let new = NewWorkflow {
            name: self.name,
            nodes: self.nodes,
            connections: self.connections,
            settings: self.settings.unwrap_or_default(),
            tags: self.tags.unwrap_or_default(),
            active: self.active == Some(true),
        };
        let created = create(&context.instance, new).await?;
        context.reply(created_message(&created), created)
    }
}
