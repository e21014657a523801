//! `update_workflow`

use crate::tools::saved::respond_to_save;
use n8n_ops::saves::{EditRequest, SaveOptions, edit};
use workflow_edit::{Object, Operation};

use crate::tools::prelude::*;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct UpdateWorkflow {
    id: String,
    operations: Option<Vec<Operation>>,
    name: Option<String>,
    /// The whole list; a node keeps the keys left out
    nodes: Option<Vec<Object>>,
    connections: Option<Object>,
    /// Merged
    settings: Option<Object>,
    tags: Option<Vec<String>>,
    /// The versionId that you read; refused if stale
    base_version_id: Option<String>,
    dry_run: Option<bool>,
    /// Go live
    publish: Option<bool>,
}

impl Tool for UpdateWorkflow {
    const NAME: &'static str = "update_workflow";
    const DESCRIPTION: &'static str = "Edits a workflow, all or nothing, and gives the diff. A published one is saved as a draft unless publish is true. \
        Prefer operations: addNode(node); removeNode, enableNode, disableNode(nodeName); renameNode(nodeName,newName); \
        setParameter, setNodeOption(nodeName,path,value|valueJson); removeParameter(nodeName,path); replaceText(nodeName,path,find,value); \
        setCredentials(nodeName,valueJson {type:{id,name}}); connect, disconnect(from,to); insertBetween(from,to,node|nodeName); restoreVersion(versionId). \
        Expressions start with =. Leave [redacted] as it is to keep a secret.";
    const TOOLSET: Toolset = Toolset::Workflows;
    const ACCESS: Access = Access::Change;
    const PUBLISHES: bool = true;

    async fn run(mut self, context: Context) -> Result<Response, ToolError> {
        let notes = self.drop_empty_arguments();
        let Self { id, operations, name, nodes, connections, settings, tags, base_version_id, dry_run, publish } = self;
        let changes =
            EditRequest { operations: operations.unwrap_or_default(), name, nodes, connections, settings, tags, notes };
        let options = SaveOptions { base_version_id, publish: publish == Some(true), dry_run: dry_run == Some(true) };
        respond_to_save(&context, edit(&context.instance, &id, changes, &options).await?)
    }
}

impl UpdateWorkflow {
    /// Some clients fill in every optional argument with an empty value, which must not wipe anything. Gives a note
    /// where that might have been meant.
    fn drop_empty_arguments(&mut self) -> Vec<String> {
        let only_tags = self.operations.is_none()
            && self.name.is_none()
            && self.nodes.is_none()
            && self.connections.is_none()
            && self.settings.is_none();
        let mut notes = Vec::new();
        let no_nodes = self.nodes.take_if(|nodes| nodes.is_empty()).is_some();
        if self.connections.take_if(|connections| connections.is_empty()).is_some() || no_nodes {
            notes.push("empty nodes or connections count as left out; use removeNode or disconnect".into());
        }
        if self.tags.take_if(|tags| tags.is_empty() && !only_tags).is_some() {
            notes.push("empty tags count as left out, unless they are the only change".into());
        }
        notes
    }
}
