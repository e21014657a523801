//! One running n8n, with an owner and an API key. It stays on loopback and calls nobody.

use anyhow::{Context, Result, ensure};
use reqwest::Method;
use serde_json::{Value, json};
use tokio::process::{Child, Command};

use super::databases::{Postgres, Redis};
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
/// A made-up secret in n8n's environment, which its workflows may read as `$env.PARTNER_API_KEY`.
pub const ENVIRONMENT_SECRET: &str = "PLANTED9-fr0m/the+Env";
const MODULES_THAT_CALL_OUT: &str =
    "community-packages,mcp-registry,instance-ai,agents,chat-hub,workflow-builder,quick-connect";
/// 2.x withholds larger executions. Its default is 100 MB; this is low so that a small scenario meets it.
const DISPLAY_BYTES: u32 = 1_000_000;
const PASSWORD: &str = "Loopback-0nly";

/// A real n8n. It is killed when dropped.
pub struct Instance {
    pub version: &'static str,
    pub url: String,
    pub key: String,
    /// Holds the session cookie of the key's user.
    pub http: reqwest::Client,
    process: Child,
    folder: tempfile::TempDir,
    /// Its settings beside [`QUIET`].
    settings: Vec<(&'static str, String)>,
    queue: Option<Queue>,
}

/// What an n8n in queue mode runs on.
struct Queue {
    worker: Option<Child>,
    _redis: Redis,
    _postgres: Postgres,
}

impl Instance {
    pub async fn start(version: &'static str) -> Result<Self> {
        Self::start_withholding(version, DISPLAY_BYTES).await
    }

    pub async fn start_withholding(version: &'static str, display_bytes: u32) -> Result<Self> {
        Self::start_with(version, vec![("EXECUTIONS_DATA_MAX_DISPLAY_SIZE", display_bytes.to_string())], None).await
    }

    /// An n8n on PostgreSQL, whose executions a worker takes from Redis.
    pub async fn start_in_queue_mode(version: &'static str) -> Result<Self> {
        let (postgres, redis) = (Postgres::start().await?, Redis::start().await?);
        let settings = vec![
            ("DB_TYPE", "postgresdb".into()),
            ("DB_POSTGRESDB_HOST", "127.0.0.1".into()),
            ("DB_POSTGRESDB_PORT", postgres.port.to_string()),
            ("DB_POSTGRESDB_USER", "postgres".into()),
            ("DB_POSTGRESDB_DATABASE", "postgres".into()),
            ("EXECUTIONS_MODE", "queue".into()),
            ("QUEUE_BULL_REDIS_HOST", "127.0.0.1".into()),
            ("QUEUE_BULL_REDIS_PORT", redis.port.to_string()),
        ];
        let queue = Queue { worker: None, _redis: redis, _postgres: postgres };
        let mut n8n = Self::start_with(version, settings, Some(queue)).await?;
        n8n.start_worker()?;
        Ok(n8n)
    }

    async fn start_with(
        version: &'static str,
        mut settings: Vec<(&'static str, String)>,
        queue: Option<Queue>,
    ) -> Result<Self> {
        let (port, folder) = (free_port()?, tempfile::tempdir()?);
        settings.push(("N8N_PORT", port.to_string()));
        let process = spawn(version, "start", folder.path(), &settings)?;
        let url = format!("http://127.0.0.1:{port}");
        let mut n8n =
            Self { version, url, key: String::new(), http: with_cookies()?, process, folder, settings, queue };
        n8n.until_ready().await?;
        let owner =
            json!({"email": "owner@example.com", "firstName": "Test", "lastName": "Owner", "password": PASSWORD});
        n8n.request(Method::POST, "/rest/owner/setup", Some(&owner)).await?;
        n8n.use_new_key().await?;
        Ok(n8n)
    }

    /// Invites a member, whose session and key take the place of the owner's.
    pub async fn become_member(&mut self) -> Result<()> {
        let invitation = json!([{"email": "member@example.com", "role": "global:member"}]);
        let invited = self.request(Method::POST, "/rest/invitations", Some(&invitation)).await?;
        let link = reqwest::Url::parse(&text(&invited["data"][0]["user"]["inviteAcceptUrl"])?)?;
        let token = link.query_pairs().find(|(name, _)| name == "token").context("a token in the invitation")?.1;
        let member = json!({"token": token, "firstName": "Test", "lastName": "Member", "password": PASSWORD});
        self.http = with_cookies()?;
        self.request(Method::POST, "/rest/invitations/accept", Some(&member)).await?;
        self.use_new_key().await
    }

    async fn use_new_key(&mut self) -> Result<()> {
        let scopes = self.request(Method::GET, "/rest/api-keys/scopes", None).await?;
        self.key = self.new_key("everything", &scopes["data"]).await?;
        Ok(())
    }

    pub fn start_worker(&mut self) -> Result<()> {
        let worker = spawn(self.version, "worker", self.folder.path(), &self.settings)?;
        self.queue.as_mut().context("queue mode")?.worker = Some(worker);
        Ok(())
    }

    pub async fn stop_worker(&mut self) -> Result<()> {
        let worker = self.queue.as_mut().and_then(|queue| queue.worker.take());
        Ok(worker.context("a worker")?.kill().await?)
    }

    /// Starts it again with one more setting.
    pub async fn restart_with(&mut self, name: &'static str, value: &str) -> Result<()> {
        self.settings.push((name, value.into()));
        self.crash().await
    }

    pub fn is_v2(&self) -> bool {
        self.version.starts_with("2.")
    }

    pub async fn new_key(&self, label: &str, scopes: &Value) -> Result<String> {
        // Two keys that 1.x makes in the same second are equal, and it refuses the second.
        if !self.is_v2() {
            tokio::time::sleep(std::time::Duration::from_secs(1)).await;
        }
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
        self.process = spawn(self.version, "start", self.folder.path(), &self.settings)?;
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
            .with_context(|| std::fs::read_to_string(self.folder.path().join("start.log")).unwrap_or_default())
    }
}

fn with_cookies() -> Result<reqwest::Client> {
    Ok(reqwest::Client::builder().cookie_store(true).no_proxy().pool_max_idle_per_host(0).build()?)
}

/// Runs n8n's command `role`, which is `start` or `worker`.
fn spawn(version: &str, role: &str, folder: &std::path::Path, settings: &[(&str, String)]) -> Result<Child> {
    let log = std::fs::File::create(folder.join(format!("{role}.log")))?;
    let mut command = Command::from(npm::command("node")?);
    command.arg(npm::n8n(version)?).arg(role).envs(QUIET).env("N8N_USER_FOLDER", folder);
    command.env("PARTNER_API_KEY", ENVIRONMENT_SECRET).env("N8N_BLOCK_ENV_ACCESS_IN_NODE", "false");
    command.envs(settings.iter().cloned()).env("N8N_RUNNERS_BROKER_PORT", free_port()?.to_string());
    command.env(
        "N8N_DISABLED_MODULES",
        if version.starts_with("1.") { "community-packages" } else { MODULES_THAT_CALL_OUT },
    );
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
