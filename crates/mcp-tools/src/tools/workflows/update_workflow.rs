//! `update_workflow`

use workflow_edit::{Definition, Object, Op, Operation};

use crate::tools::prelude::*;
use crate::writing::{Change, Terms, update};

const MOST_OPERATIONS: usize = 1000;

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

    async fn run(mut self, context: Context) -> Result<Response, Failure> {
        let notes = self.drop_empty_arguments();
        let operations = self.operations.unwrap_or_default();
        if operations.len() > MOST_OPERATIONS {
            return Err(Failure::new(format!(
                "{} operations are more than the limit of {MOST_OPERATIONS}",
                operations.len()
            )));
        }
        let (before, _lock) = context.locked_workflow(&self.id).await?;
        let mut edited = before.editable()?;
        let restores = operations.first().filter(|first| first.op == Op::RestoreVersion);
        let version = match restores {
            Some(restore) => Some(
                context
                    .version(
                        &before,
                        restore.version_id.as_deref().ok_or_else(|| Failure::new("restoreVersion needs versionId"))?,
                    )
                    .await?,
            ),
            None => None,
        };
        if let Some(version) = &version {
            let Definition { nodes, connections, node_groups, .. } = version.editable()?;
            edited = Definition { nodes, connections, node_groups: node_groups.or(edited.node_groups), ..edited };
        }
        edited.name = self.name.unwrap_or(edited.name);
        self.nodes.into_iter().for_each(|nodes| edited.replace_nodes(nodes, |_| true));
        self.connections.into_iter().try_for_each(|connections| edited.replace_connections(connections))?;
        self.settings.into_iter().try_for_each(|settings| edited.merge_settings(settings))?;
        for (at, operation) in operations.iter().enumerate().skip(usize::from(restores.is_some())) {
            edited.apply(operation).map_err(|error| format!("nothing was saved: operations[{at}] failed: {error}"))?;
        }
        // The secrets of a restored version are its own.
        version.as_ref().unwrap_or(&before).restore_secrets(&mut edited)?;
        // The workflow's own name is not part of a version.
        before.restore_names(&mut edited);
        let terms = Terms {
            base_version_id: self.base_version_id,
            publish: self.publish == Some(true),
            dry_run: self.dry_run == Some(true),
        };
        update(&context, &before, Change { edited, tags: self.tags, notes }, &terms).await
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
