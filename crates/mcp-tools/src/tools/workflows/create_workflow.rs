//! `create_workflow`

use workflow_edit::{Definition, Object};

use crate::tools::prelude::*;
use crate::writing::{NewWorkflow, Strictness, create};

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

    async fn run(self, context: Context) -> Result<Response, Failure> {
        let mut settings = self.settings.unwrap_or_default();
        settings.retain(|_, value| !value.is_null() && value != "");
        // As in n8n's editor. Without it, branches run in the order of n8n before 1.0.
        settings.entry("executionOrder").or_insert("v1".into());
        let mut definition = Definition { name: self.name, ..Definition::default() };
        definition.replace_nodes(self.nodes, |_| false);
        definition.replace_connections(self.connections)?;
        definition.merge_settings(settings)?;
        definition.refuse_placeholders()?;
        let new = NewWorkflow {
            definition,
            tags: self.tags.unwrap_or_default(),
            active: self.active == Some(true),
            strictness: Strictness::Written,
            notes: Vec::new(),
        };
        let created = create(&context, new).await?;
        context.reply(created.message(), created)
    }
}
