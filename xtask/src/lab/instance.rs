//! One running n8n, with an owner and an API key. It stays on loopback and calls nobody.

use anyhow::{Context, Result, ensure};
use reqwest::Method;
use serde_json::{Value, json};
use tokio::process::{Child, Command};

use super::{free_port, npm, wait_for};

const QUIET: [(&str, &str); 11] = [
    ("N8N_LISTEN_ADDRESS", "127.0.0.1"),
    ("N8N_SECURE_COOKIE", "false"),
    ("N8N_DIAGNOSTICS_ENABLED", "false"),
    ("N8N_TEMPLATES_ENABLED", "false"),
    ("N8N_VERSION_NOTIFICATIONS_ENABLED", "false"),
    ("N8N_VERSION_NOTIFICATIONS_WHATS_NEW_ENABLED", "false"),
    ("N8N_DYNAMIC_BANNERS_ENABLED", "false"),
    ("N8N_PERSONALIZATION_ENABLED", "false"),
    ("N8N_COMMUNITY_PACKAGES_ENABLED", "false"),
    ("N8N_LICENSE_AUTO_RENEW_ENABLED", "false"),
    ("N8N_LICENSE_SERVER_URL", "http://127.0.0.1:9/v1"),
];
const MODULES_THAT_CALL_OUT: &str =
    "community-packages,mcp-registry,instance-ai,agents,chat-hub,workflow-builder,quick-connect";
/// 2.x withholds larger executions. Its default is 100 MB; this is low so that a small scenario meets it.
const DISPLAY_BYTES: u32 = 1_000_000;

/// A real n8n. It is killed when dropped.
pub struct Instance {
    pub version: &'static str,
    pub url: String,
    pub key: String,
    /// Holds the owner's session cookie.
    pub http: reqwest::Client,
    port: u16,
    process: Child,
    folder: tempfile::TempDir,
}

impl Instance {
    pub async fn start(version: &'static str) -> Result<Self> {
        Self::start_withholding(version, DISPLAY_BYTES).await
    }

    pub async fn start_withholding(version: &'static str, display_bytes: u32) -> Result<Self> {
        let (port, folder) = (free_port()?, tempfile::tempdir()?);
        let process = spawn(version, port, folder.path(), display_bytes)?;
        let http = reqwest::Client::builder().cookie_store(true).no_proxy().pool_max_idle_per_host(0).build()?;
        let mut n8n =
            Self { version, url: format!("http://127.0.0.1:{port}"), key: String::new(), http, port, process, folder };
        n8n.until_ready().await?;
        let owner = json!({"email": "owner@example.com", "firstName": "Test", "lastName": "Owner", "password": "Loopback-0nly"});
        n8n.request(Method::POST, "/rest/owner/setup", Some(&owner)).await?;
        let scopes = n8n.request(Method::GET, "/rest/api-keys/scopes", None).await?;
        n8n.key = n8n.new_key("everything", &scopes["data"]).await?;
        Ok(n8n)
    }

    pub fn is_v2(&self) -> bool {
        self.version.starts_with("2.")
    }

    pub async fn new_key(&self, label: &str, scopes: &Value) -> Result<String> {
        let key = self
            .request(
                Method::POST,
                "/rest/api-keys",
                Some(&json!({"label": label, "scopes": scopes, "expiresAt": null})),
            )
            .await?;
        text(&key["data"]["rawApiKey"])
    }

    /// Kills n8n as running out of memory would, and starts it again.
    pub async fn crash(&mut self) -> Result<()> {
        self.process.kill().await?;
        self.process = spawn(self.version, self.port, self.folder.path(), DISPLAY_BYTES)?;
        self.until_ready().await
    }

    pub async fn get(&self, path: &str) -> Result<Value> {
        self.api(Method::GET, path, None).await
    }

    pub async fn post(&self, path: &str, body: &Value) -> Result<Value> {
        self.api(Method::POST, path, Some(body)).await
    }

    pub async fn api(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Value> {
        self.request(method, &format!("/api/v1{path}"), body).await
    }

    pub async fn request(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Value> {
        Ok(serde_json::from_str(&self.request_text(method, path, body).await?)?)
    }

    pub async fn request_text(&self, method: Method, path: &str, body: Option<&Value>) -> Result<String> {
        let mut request = self.http.request(method.clone(), format!("{}{path}", self.url));
        if path.starts_with("/api/") {
            request = request.header("x-n8n-api-key", &self.key);
        }
        let response = match body {
            Some(body) => request.json(body).send().await?,
            None => request.send().await?,
        };
        let (status, text) = (response.status(), response.text().await?);
        ensure!(status.is_success(), "n8n {}: {method} {path} gave {status}: {text}", self.version);
        Ok(text)
    }

    async fn until_ready(&self) -> Result<()> {
        let ready = wait_for("n8n to start", 300, async || {
            self.request_text(Method::GET, "/healthz/readiness", None).await.ok()?;
            self.request(Method::GET, "/rest/settings", None).await.ok()
        });
        ready
            .await
            .map(drop)
            .with_context(|| std::fs::read_to_string(self.folder.path().join("log")).unwrap_or_default())
    }
}

fn spawn(version: &str, port: u16, folder: &std::path::Path, display_bytes: u32) -> Result<Child> {
    let log = std::fs::File::create(folder.join("log"))?;
    let mut command = Command::from(npm::command("node")?);
    command.arg(npm::n8n(version)?).arg("start").envs(QUIET).env("N8N_USER_FOLDER", folder);
    command.env("N8N_PORT", port.to_string()).env("N8N_RUNNERS_BROKER_PORT", free_port()?.to_string());
    command.env(
        "N8N_DISABLED_MODULES",
        if version.starts_with("1.") { "community-packages" } else { MODULES_THAT_CALL_OUT },
    );
    command.env("EXECUTIONS_DATA_MAX_DISPLAY_SIZE", display_bytes.to_string());
    Ok(command.stdout(log.try_clone()?).stderr(log).kill_on_drop(true).spawn()?)
}

/// A string or number of a reply, as text.
pub fn text(value: &Value) -> Result<String> {
    value
        .as_str()
        .map(String::from)
        .or_else(|| value.as_u64().map(|number| number.to_string()))
        .with_context(|| format!("{value} is no text"))
}
