//! `list_workflows`

use json_view::clip;

use super::prelude::*;

#[derive(Deserialize, JsonSchema)]
pub(super) struct ListWorkflows {
    offset: Option<usize>,
}

impl Tool<Context> for ListWorkflows {
    const NAME: &'static str = "list_workflows";
    const DESCRIPTION: &'static str = "The workflows that can be started, and what is wrong with any that cannot.";
    const TOOLSET: Toolset = Toolset::Orchestrator;
    const ACCESS: Access = Access::Read;

    async fn run(self, Context { engine, budget }: Context) -> Result<Response, ToolError> {
        let (all, offset) = (engine.library.all(), self.offset.unwrap_or(0));
        let ahead = all.get(offset..).unwrap_or_default();
        let reply = most_rows(ahead.len(), Budget::new(2500).min(budget), |count| {
            let (mut workflows, mut broken) = (Vec::new(), Vec::new());
            for (name, loaded) in ahead.iter().take(count) {
                match loaded {
                    Ok(definition) => workflows.push(json!({
                        "id": name,
                        "name": name,
                        "description": clip(&definition.description(), 300),
                        "steps": definition.steps.iter().map(|step| (step.name.clone(), json!({}))).collect::<Object>(),
                    })),
                    Err(fault) => {
                        broken.push(json!({"name": name, "file": fault.file, "line": fault.line, "cause": fault.cause}))
                    }
                }
            }
            let more = (count < ahead.len()).then(|| Call::new(Self::NAME).with("offset", offset + count));
            json!({"workflows": workflows, "broken": broken, "guidance": Vec::from_iter(more)})
        });
        Ok(Response::bare(&reply, budget))
    }
}
