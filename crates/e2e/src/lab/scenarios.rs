//! Creates the workflows of `fixtures/scenarios/` on a real n8n and runs them.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, Result, ensure};
use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use super::instance::{Instance, text};
use super::wait_for;

/// One execution that a scenario makes. `fixtures/README.md` describes the fields.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Run {
    pub case: String,
    pub how: How,
    pub body: Option<Value>,
    pub headers: HashMap<String, String>,
    pub shows: Vec<String>,
    pub healthy: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum How {
    #[default]
    Webhook,
    Manual,
    Retry,
    AwaitErrorWorkflow,
    Crash,
    LeaveRunning,
}

/// An execution that was made.
pub struct Case {
    pub run: Run,
    pub id: String,
}

/// Puts scenario files on an instance.
pub struct Stage<'a> {
    pub n8n: &'a mut Instance,
    stub: String,
    /// The id that each placeholder stands for.
    made: HashMap<String, String>,
}

impl<'a> Stage<'a> {
    pub fn new(n8n: &'a mut Instance, stub: &str) -> Self {
        Self { n8n, stub: stub.to_owned(), made: HashMap::new() }
    }

    /// Runs every scenario, and gives the executions by case.
    pub async fn run_all(&mut self) -> Result<BTreeMap<String, Case>> {
        let mut planned = Vec::new();
        for file in crate::json_files(&crate::root().join("fixtures/scenarios"))? {
            let name = file.file_stem().context("a file name")?.to_string_lossy().into_owned();
            let runs: Option<Vec<Run>> =
                serde_json::from_value(serde_json::from_str::<Value>(&std::fs::read_to_string(file)?)?["runs"].take())?;
            planned.extend(runs.into_iter().flatten().map(|run| (name.clone(), run)));
        }
        // A crash would end whatever else is running.
        planned.sort_by_key(|(_, run)| run.how.max(How::AwaitErrorWorkflow));
        let mut cases = BTreeMap::new();
        for (scenario, run) in planned {
            let id = self.run(&scenario, &run).await.with_context(|| format!("case {}", run.case))?;
            cases.insert(run.case.clone(), Case { run, id });
        }
        Ok(cases)
    }

    /// The id of a scenario's workflow, which is created and published on first use.
    pub async fn workflow(&mut self, scenario: &str) -> Result<String> {
        let placeholder = format!("%WORKFLOW:{scenario}%");
        if let Some(id) = self.made.get(&placeholder) {
            return Ok(id.clone());
        }
        let definition = self.definition(scenario, scenario).await?;
        let id = self.create(definition).await?;
        self.made.insert(placeholder, id.clone());
        Ok(id)
    }

    /// A scenario as n8n takes it, with its webhook at `path`.
    pub async fn definition(&mut self, scenario: &str, path: &str) -> Result<Value> {
        let file = std::fs::read_to_string(crate::root().join(format!("fixtures/scenarios/{scenario}.json")))?;
        let mut source = file.replace("%STUB%", &self.stub).replace("%PATH%", path);
        for groups in json_view::pattern!(r"%(WORKFLOW|CREDENTIAL):([a-z-]+)%").captures_iter(&file) {
            let id = match &groups[1] {
                "WORKFLOW" => Box::pin(self.workflow(&groups[2])).await?,
                _ => self.credential(&groups[0], &groups[2]).await?,
            };
            source = source.replace(&groups[0], &id);
        }
        let mut workflow: Value = serde_json::from_str(&source)?;
        complete(&mut workflow)?;
        workflow.as_object_mut().context("an object")?.shift_remove("runs");
        Ok(workflow)
    }

    /// Creates a workflow, and publishes it if it can be.
    pub async fn create(&mut self, mut workflow: Value) -> Result<String> {
        // Only the editor's API takes pinned data on every version.
        if !workflow["pinData"].is_null() {
            workflow["active"] = false.into();
            return text(&self.n8n.request(Method::POST, "/rest/workflows", Some(&workflow)).await?["data"]["id"]);
        }
        let id = text(&self.n8n.post("/workflows", &workflow).await?["id"])?;
        if self.n8n.is_v2() || workflow["nodes"][0]["type"] == "n8n-nodes-base.webhook" {
            self.n8n.post(&format!("/workflows/{id}/activate"), &json!({})).await?;
        }
        if let Some(credential) = self.made.remove("%CREDENTIAL:deleted%") {
            self.n8n.api(Method::DELETE, &format!("/credentials/{credential}"), None).await?;
        }
        Ok(id)
    }

    async fn credential(&mut self, placeholder: &str, kind: &str) -> Result<String> {
        if let Some(id) = self.made.get(placeholder) {
            return Ok(id.clone());
        }
        let credential = match kind {
            "model" => {
                json!({"name": "Local model", "type": "openAiApi", "data": {"apiKey": "PLANTED-7-m0d3lk3y", "url": format!("{}/v1", self.stub)}})
            }
            _ => {
                json!({"name": "Shop login", "type": "httpBasicAuth", "data": {"user": "shop", "password": "PLANTED-8-sh0ppw"}})
            }
        };
        let id = text(&self.n8n.request(Method::POST, "/rest/credentials", Some(&credential)).await?["data"]["id"])?;
        self.made.insert(placeholder.to_owned(), id.clone());
        Ok(id)
    }

    async fn run(&mut self, scenario: &str, run: &Run) -> Result<String> {
        let mut workflow = self.workflow(scenario).await?;
        let before = newest(self.n8n, &workflow, "").await;
        match run.how {
            How::Manual => {
                let stored =
                    self.n8n.request(Method::GET, &format!("/rest/workflows/{workflow}"), None).await?["data"].take();
                let start = json!({"triggerToStartFrom": {"name": stored["nodes"][0]["name"]}, "workflowData": stored});
                self.n8n.request(Method::POST, &format!("/rest/workflows/{workflow}/run"), Some(&start)).await?;
            }
            How::Retry => drop(
                self.n8n
                    .post(&format!("/executions/{}/retry", before.as_deref().context("a run to retry")?), &json!({}))
                    .await?,
            ),
            How::AwaitErrorWorkflow => workflow = self.workflow("on-error").await?,
            _ => call_webhook(self.n8n, scenario, run).await?,
        }
        if matches!(run.how, How::Crash | How::LeaveRunning) {
            let id = wait_for("it to run", 60, async || newest(self.n8n, &workflow, "&status=running").await).await?;
            if run.how == How::Crash {
                // n8n rebuilds a crashed run from its event log, which it writes with a delay.
                tokio::time::sleep(std::time::Duration::from_secs(3)).await;
                self.n8n.crash().await?;
                until_stopped(self.n8n, &id).await?;
            }
            return Ok(id);
        }
        let id = wait_for("its execution", 60, async || {
            newest_of_any_status(self.n8n, &workflow).await.filter(|id| Some(id) != before.as_ref())
        })
        .await?;
        until_stopped(self.n8n, &id).await?;
        wait_for("its sub-workflows", 60, async || {
            self.n8n.get("/executions?status=running").await.ok().filter(|list| list["data"] == json!([]))
        })
        .await?;
        Ok(id)
    }
}

/// Gives `workflow` the ids, positions and settings that a scenario leaves out.
pub fn complete(workflow: &mut Value) -> Result<()> {
    workflow["settings"]["executionOrder"] = "v1".into();
    for (at, node) in workflow["nodes"].as_array_mut().context("nodes")?.iter_mut().enumerate() {
        node["id"] = uuid::Uuid::new_v4().to_string().into();
        node["position"] = json!([at * 220, 0]);
        if node["type"] == "n8n-nodes-base.webhook" || node["type"] == "n8n-nodes-base.wait" {
            node["webhookId"] = node["id"].clone();
        }
    }
    Ok(())
}

/// Calls a webhook, waiting until it is registered.
pub async fn call_webhook(n8n: &Instance, path: &str, run: &Run) -> Result<()> {
    let answer = wait_for("the webhook", 30, async || {
        let request =
            n8n.http.post(format!("{}/webhook/{path}", n8n.url)).json(run.body.as_ref().unwrap_or(&json!({})));
        let request = run.headers.iter().fold(request, |request, (name, value)| request.header(name, value));
        request.send().await.ok().filter(|response| response.status() != 404)
    });
    let status = answer.await?.status();
    ensure!(status.is_success(), "the webhook {path} answered {status}");
    Ok(())
}

/// Calls a workflow's webhook and gives the execution's id once it has stopped.
pub async fn execute(n8n: &Instance, workflow: &str, path: &str) -> Result<String> {
    let before = newest(n8n, workflow, "").await;
    call_webhook(n8n, path, &Run::default()).await?;
    let id = wait_for("its execution", 300, async || {
        newest(n8n, workflow, "").await.filter(|id| Some(id) != before.as_ref())
    })
    .await?;
    until_stopped(n8n, &id).await?;
    Ok(id)
}

async fn newest(n8n: &Instance, workflow: &str, filter: &str) -> Option<String> {
    text(&n8n.get(&format!("/executions?limit=1&workflowId={workflow}{filter}")).await.ok()?["data"][0]["id"]).ok()
}

/// The editor's list has the waiting executions that the public one of 1.x leaves out.
async fn newest_of_any_status(n8n: &Instance, workflow: &str) -> Option<String> {
    let list = n8n
        .request(Method::GET, &format!("/rest/executions?filter=%7B%22workflowId%22%3A%22{workflow}%22%7D"), None)
        .await
        .ok()?;
    let ids = list["data"]["results"].as_array()?.iter().filter_map(|row| text(&row["id"]).ok());
    ids.max_by_key(|id| (id.len(), id.clone()))
}

async fn until_stopped(n8n: &Instance, id: &str) -> Result<()> {
    let has_stopped = |execution: &Value| execution["status"] != "running" && execution["status"] != "new";
    wait_for("it to stop", 300, async || n8n.get(&format!("/executions/{id}")).await.ok().filter(has_stopped))
        .await
        .map(drop)
}
