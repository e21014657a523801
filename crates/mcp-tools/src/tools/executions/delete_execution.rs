//! `delete_execution`

use n8n_api::client::{Error, Method};
use serde_json::json;

use crate::loader::missing_execution;
use crate::tools::prelude::*;

#[derive(Deserialize, JsonSchema)]
pub(super) struct DeleteExecution {
    id: String,
}

impl Tool for DeleteExecution {
    const NAME: &'static str = "delete_execution";
    const DESCRIPTION: &'static str = "Deletes an execution for good. Takes its id only.";
    const TOOLSET: Toolset = Toolset::Executions;
    const ACCESS: Access = Access::Change;

    async fn run(self, context: Context) -> Result<Response, Failure> {
        let id = self.id.trim();
        if id.parse::<u64>().is_err() {
            return Err(Failure::new(format!(
                "a delete takes only an id, such as 17, not \"{}\"",
                json_view::clip(id, 100)
            )));
        }
        context.client().send(Method::DELETE, &["executions", id], &Vec::new(), None).await.map_err(|error| {
            if error == Error::NotFound { missing_execution(id, error) } else { Failure::of_write(error) }
        })?;
        context.reply(format!("Deleted execution {id}"), json!({"id": id}))
    }
}
