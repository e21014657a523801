//! A built-in procedure, followed against real n8n.

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::workflows::fix;
use super::{Lab, has, same};
use e2e::lab::instance::text;
use e2e::lab::scenarios::execute;
use e2e::mcp::Session;

pub(crate) async fn follows_fix_failed_execution(lab: &mut Lab) -> Result<()> {
    let (workflow, home) = (lab.copy_of("http-fails-on-item", "by-procedure").await?, tempfile::tempdir()?);
    let (failed, mut command) = (execute(&lab.n8n, &workflow, "by-procedure").await?, lab.server());
    command.arg("orchestrator").env("WORKFLOW_DB_PATH", home.path().join("runs.sqlite"));
    let (guide, agent) = (Session::stdio(command).await?, &lab.agent);
    let start = json!({"workflow_name": "FIX_FAILED_EXECUTION", "context": {"execution_id": failed}});
    let mut reply: Value = guide.text("start_workflow", start).await?.parse()?;
    while reply["status"] == "RUNNING" {
        let (step, context) = (&reply["next_step"], &reply["current_context"]);
        // Each call must be one that the step asks for.
        let call = async |tool: &str, arguments| {
            has(&step["instructions"], &format!("`{tool}`"))?;
            agent.data(tool, arguments).await
        };
        let (next, updates) = match text(&step["step_name"])?.as_str() {
            "Diagnose" => {
                let summary = call("get_execution", json!({"id": context["execution_id"]})).await?;
                (
                    "Draft Fix",
                    json!({"workflow_id": summary["workflowId"], "node_name": summary["failure"]["nodeName"]}),
                )
            }
            "Draft Fix" => {
                let node =
                    call("get_workflow", json!({"id": context["workflow_id"], "nodeName": context["node_name"]}))
                        .await?;
                ("Try Fix", json!({"version_id": node["versionId"], "operations": [fix()]}))
            }
            "Try Fix" => {
                let mut rehearsal = json!({"id": context["workflow_id"], "executionId": context["execution_id"], "operations": context["operations"]});
                same(&call("rehearse_workflow", rehearsal.clone()).await?["verdict"], "stopped")?;
                (rehearsal["mocks"], rehearsal["recent"]) =
                    (json!({"Create shipment": [{"shipmentId": "SHP-1"}]}), 20.into());
                ("Publish", json!({"verdict": call("rehearse_workflow", rehearsal).await?["verdict"]}))
            }
            "Publish" => {
                let edit = json!({"id": context["workflow_id"], "baseVersionId": context["version_id"], "operations": context["operations"], "publish": true});
                ("Report", json!({"live": call("update_workflow", edit).await?["live"]}))
            }
            "Report" => ("FINISH", json!({})),
            other => bail!("the procedure has a new step, {other}"),
        };
        has(&step["guidance"], next)?;
        let report = json!({"step_id": step["step_name"], "status": "success", "next_step": next});
        let advance = json!({"instance_id": reply["instance_id"], "turn": reply["turn"], "report": report, "context_updates": updates});
        reply = guide.text("advance_workflow", advance).await?.parse()?;
    }
    same(&json!([reply["status"], reply["current_context"]["verdict"]]), json!(["COMPLETED", "fixed"]))?;
    same(&agent.data("run_workflow", json!({"id": workflow})).await?["status"], "success")
}
