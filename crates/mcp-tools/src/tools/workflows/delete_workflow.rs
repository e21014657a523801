//! `delete_workflow`

use n8n_api::client::{Error, Method};
use serde_json::json;

use crate::tools::prelude::*;
use crate::writing::published_callers;

#[derive(Deserialize, JsonSchema)]
pub(super) struct DeleteWorkflow {
    id: String,
    /// Delete it and its executions for good
    permanent: Option<bool>,
}

impl Tool for DeleteWorkflow {
    const NAME: &'static str = "delete_workflow";
    const DESCRIPTION: &'static str = "Archives an unpublished workflow. Takes its id only.";
    const TOOLSET: Toolset = Toolset::Workflows;
    const ACCESS: Access = Access::Change;

    async fn run(self, context: Context) -> Result<Response, Failure> {
        let id = self.id.trim();
        let is_id = json_view::pattern!("^[A-Za-z0-9_-]+$").is_match(id)
            && context.client().workflow(id).await.err() != Some(Error::NotFound);
        if !is_id {
            let failure = Failure::new(format!(
                "no workflow has the id \"{}\"; a delete takes only an id, not a name or URL",
                json_view::clip(id, 100)
            ));
            return Err(failure.suggesting(Call::new("list_workflows")));
        }
        let (document, _lock) = context.locked_workflow(id).await?;
        let name = &document.stored().name;
        if document.stored().active {
            return Err(Failure::new(format!(
                "{name} is published, so it was not deleted; unpublish it first with set_workflow_active"
            )));
        }
        if let Some(callers) = published_callers(&context, id).await? {
            return Err(
                format!("{name} was not deleted, as production calls it, from {callers}; change those first").into()
            );
        }
        if self.permanent == Some(true) {
            context
                .client()
                .send(Method::DELETE, &["workflows", id], &Vec::new(), None)
                .await
                .map_err(Failure::of_write)?;
            return context
                .reply(format!("Deleted {name} and its executions for good"), json!({"id": id, "deleted": true}));
        }
        if !document.stored().archived {
            context.client().post(&["workflows", id, "archive"], json!({})).await.map_err(|error| match error {
                error if error.is_unsupported() => {
                    Failure::new(format!("this n8n's API cannot archive, and deleting {name} also deletes all its executions; nothing was done. Pass permanent if that is meant"))
                }
                other => Failure::of_write(other),
            })?;
        }
        context
            .reply(format!("Archived {name}; set_workflow_active brings it back"), json!({"id": id, "archived": true}))
    }
}
