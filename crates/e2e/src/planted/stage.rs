//! Puts a scenario on real n8n, runs it once, and takes it off again.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use reqwest::Method;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Scenario;
use super::services::Services;
use crate::lab::databases::Postgres;
use crate::lab::instance::{Instance, text};
use crate::lab::scenarios::complete;
use crate::lab::wait_for;

/// A broken loop may never end.
const TIMEOUT_SECONDS: u64 = 20;
/// Every row of every table, as text.
const ALL_ROWS: &str = "SELECT table_name || ' ' || regexp_replace(xmlserialize(content one AS text), '\\s+', ' ', 'g') \
    FROM information_schema.tables, \
    unnest(xpath('/table/row', query_to_xml(format('TABLE %I', table_name), false, false, ''))) one \
    WHERE table_schema = 'public'";

/// An n8n with a database and a stub for its workflows.
pub struct Stage {
    pub n8n: Instance,
    postgres: Postgres,
    services: Services,
    /// Each placeholder with what it stands for.
    placeholders: Vec<(String, String)>,
}

/// What one run did.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Outcome {
    pub execution_id: String,
    pub status: String,
    /// The requests, the rows in the database afterwards and the caller's answer, sorted.
    pub sent: Vec<String>,
    /// n8n's replies for the execution, its sub-executions and their workflows.
    pub replies: Vec<String>,
}

impl Stage {
    pub async fn start(version: &'static str) -> Result<Self> {
        let (n8n, postgres) = (Instance::start(version).await?, Postgres::start().await?);
        let services = Services::default();
        let stub = services.serve().await?;
        let login = json!({"host": "127.0.0.1", "port": postgres.port, "database": "postgres", "user": "postgres", "password": "PLANTED-10-d4t4b4s3"});
        let model = json!({"apiKey": "PLANTED-7-m0d3lk3y", "url": format!("{stub}/v1")});
        let mut placeholders = vec![("%STUB%".to_owned(), stub)];
        for (placeholder, kind, data) in [("%POSTGRES%", "postgres", login), ("%MODEL%", "openAiApi", model)] {
            let credential = json!({"name": kind, "type": kind, "data": data});
            let made = n8n.request(Method::POST, "/rest/credentials", Some(&credential)).await?;
            placeholders.push((placeholder.to_owned(), text(&made["data"]["id"])?));
        }
        Ok(Self { n8n, postgres, services, placeholders })
    }

    /// Fails if n8n does not take or start the workflow.
    pub async fn run(&self, scenario: &Scenario) -> Result<Outcome> {
        self.postgres.query(&format!("DROP SCHEMA public CASCADE; CREATE SCHEMA public; {}", scenario.sql)).await?;
        self.services.play(scenario);
        let mut workflow_ids = Vec::new();
        let outcome = self.publish_and_call(scenario, &mut workflow_ids).await;
        for id in workflow_ids.iter().rev() {
            // One that was never published cannot be unpublished.
            _ = self.n8n.post(&format!("/workflows/{id}/deactivate"), &json!({})).await;
        }
        outcome
    }

    /// Runs `work`, and fails if the stub or the database hears anything meanwhile.
    pub async fn in_silence(&self, work: impl Future<Output = Result<()>>) -> Result<()> {
        let (requests, rows) = (self.services.requests(), self.postgres.query(ALL_ROWS).await?);
        let start = jiff::Timestamp::now();
        work.await?;
        ensure!(self.services.requests() == requests, "the stub got a request");
        let queries = format!(
            "SELECT query FROM pg_stat_activity WHERE backend_type = 'client backend' AND pid <> pg_backend_pid() AND query_start > '{start}'"
        );
        let queries = self.postgres.query(&queries).await?;
        ensure!(
            queries.trim().is_empty() && self.postgres.query(ALL_ROWS).await? == rows,
            "the database was used: {queries}"
        );
        Ok(())
    }

    async fn publish_and_call(&self, scenario: &Scenario, workflow_ids: &mut Vec<String>) -> Result<Outcome> {
        let path = uuid::Uuid::new_v4().to_string();
        let mut placeholders = self.placeholders.clone();
        placeholders.push(("%PATH%".into(), path.clone()));
        for (key, child) in &scenario.children {
            let id = self.create(child, &placeholders, workflow_ids).await?;
            // 1.x runs a sub-workflow unpublished, and cannot publish one.
            if self.n8n.is_v2() {
                self.n8n.post(&format!("/workflows/{id}/activate"), &json!({})).await?;
            }
            placeholders.push((format!("%CHILD:{key}%"), id));
        }
        let id = self.create(&scenario.workflow, &placeholders, workflow_ids).await?;
        self.n8n.post(&format!("/workflows/{id}/activate"), &json!({})).await?;
        let answer = self.call(&path, &scenario.request).await?;
        let has_ended = |row: &Value| !row["stoppedAt"].is_null() && row["status"] != "running";
        let row = wait_for("its execution", TIMEOUT_SECONDS * 2, async || {
            let running = self.n8n.get("/executions?status=running").await.ok()?;
            let mut list = self.n8n.get(&format!("/executions?workflowId={id}")).await.ok()?;
            list["data"].get_mut(0).map(Value::take).filter(|row| has_ended(row) && running["data"] == json!([]))
        })
        .await?;
        let mut sent = self.services.sent();
        sent.extend(self.postgres.query(ALL_ROWS).await?.lines().map(String::from));
        sent.push(format!("answer {answer}"));
        sent.sort();
        let replies = self.replies(workflow_ids).await?;
        Ok(Outcome { execution_id: text(&row["id"])?, status: text(&row["status"])?, sent, replies })
    }

    async fn create(
        &self,
        workflow: &Value,
        placeholders: &[(String, String)],
        ids: &mut Vec<String>,
    ) -> Result<String> {
        let fill = |source: String, (placeholder, value): &(String, String)| source.replace(placeholder, value);
        let mut workflow: Value = serde_json::from_str(&placeholders.iter().fold(workflow.to_string(), fill))?;
        complete(&mut workflow)?;
        workflow["settings"]["executionTimeout"] = TIMEOUT_SECONDS.into();
        let id = text(&self.n8n.post("/workflows", &workflow).await?["id"])?;
        ids.push(id.clone());
        Ok(id)
    }

    /// The status and body of the webhook's answer.
    async fn call(&self, path: &str, body: &Value) -> Result<String> {
        wait_for("the webhook", 10, async || {
            let request = self.n8n.http.post(format!("{}/webhook/{path}", self.n8n.url)).json(body);
            let Ok(response) = request.timeout(Duration::from_secs(TIMEOUT_SECONDS * 2)).send().await else {
                return Some("none".to_owned());
            };
            let answer = format!("{} {}", response.status(), response.text().await.unwrap_or_default());
            (!answer.contains("is not registered")).then_some(answer)
        })
        .await
    }

    async fn replies(&self, workflow_ids: &[String]) -> Result<Vec<String>> {
        let fetch = async |path: String| self.n8n.request_text(Method::GET, &format!("/api/v1/{path}"), None).await;
        let mut replies = Vec::new();
        for id in workflow_ids {
            replies.push(fetch(format!("workflows/{id}")).await?);
            let list = self.n8n.get(&format!("/executions?limit=100&workflowId={id}")).await?;
            for row in list["data"].as_array().context("a list")? {
                replies.push(fetch(format!("executions/{}?includeData=true", text(&row["id"])?)).await?);
            }
        }
        Ok(replies)
    }
}
