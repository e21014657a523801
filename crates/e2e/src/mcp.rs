//! Drives a built server with a real MCP client.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use rmcp::model::CallToolRequestParams;
use rmcp::service::RunningService;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess};
use rmcp::{RoleClient, ServiceExt};
use serde_json::Value;
use tokio::process::{Child, Command};

use crate::lab::{free_port, until_listening};

/// The bearer token of the HTTP servers that are started here.
pub const TOKEN: &str = "a-token-that-only-loopback-tests-use";

/// Builds the binary and gives its path.
pub fn build(release: bool) -> Result<PathBuf> {
    crate::run(crate::cargo().args(["build", "--quiet", "--package", "n8n-mcp"]).args(release.then_some("--release")))?;
    let target = std::env::var_os("CARGO_TARGET_DIR").map_or_else(|| crate::root().join("target"), PathBuf::from);
    Ok(target.join(if release { "release" } else { "debug" }).join("n8n-mcp"))
}

/// The binary, set up for the n8n at `url` and for no other service.
pub fn server(binary: &Path, url: &str, key: &str) -> Command {
    let mut command = Command::new(binary);
    command
        .env_clear()
        .env("N8N_URL", url)
        .env("N8N_API_KEY", key)
        .env("N8N_TEMPLATES_HOST", "http://127.0.0.1:9")
        .env("N8N_STATE_DIR", binary.with_file_name("n8n-mcp-state"))
        .env("LOG_LEVEL", "error")
        .kill_on_drop(true);
    command
}

/// Starts `command` on HTTP, and gives the process and its endpoint.
pub async fn listening(mut command: Command) -> Result<(Child, String)> {
    let port = free_port()?;
    let child = command
        .args(["--transport", "http", "--port", &port.to_string()])
        .env("MCP_AUTH_TOKEN", TOKEN)
        .stderr(Stdio::null())
        .spawn()?;
    until_listening(port).await?;
    Ok((child, format!("http://127.0.0.1:{port}/mcp")))
}

pub struct Session {
    pub client: RunningService<RoleClient, ()>,
    pub pid: Option<u32>,
    /// An HTTP server that ends with the session.
    server: Option<Child>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Transport {
    Stdio,
    Http,
}

impl Session {
    pub async fn over(transport: Transport, command: Command) -> Result<Self> {
        if transport == Transport::Stdio {
            return Self::stdio(command).await;
        }
        let (server, endpoint) = listening(command).await?;
        let mut session = Self::http(&endpoint).await?;
        (session.pid, session.server) = (server.id(), Some(server));
        Ok(session)
    }

    pub async fn stdio(command: Command) -> Result<Self> {
        let (process, _) = TokioChildProcess::builder(command).stderr(Stdio::null()).spawn()?;
        Ok(Self { pid: process.id(), server: None, client: ().serve(process).await? })
    }

    pub async fn http(url: &str) -> Result<Self> {
        Self::http_with(url, TOKEN).await
    }

    pub async fn http_with(url: &str, token: &str) -> Result<Self> {
        let config = StreamableHttpClientTransportConfig::with_uri(url).auth_header(token);
        let transport = StreamableHttpClientTransport::with_client(crate::lab::client()?, config);
        Ok(Self { pid: None, server: None, client: ().serve(transport).await? })
    }

    /// A call's text, and whether it is an error.
    pub async fn call(&self, tool: &str, arguments: Value) -> Result<(String, bool)> {
        let request = CallToolRequestParams::new(tool.to_owned())
            .with_arguments(arguments.as_object().context("arguments are an object")?.clone());
        let result = self.client.call_tool(request).await?;
        let text = result.content.first().and_then(|block| block.as_text()).context("a text block")?;
        Ok((text.text.clone(), result.is_error == Some(true)))
    }

    /// The text of a call that must succeed.
    pub async fn text(&self, tool: &str, arguments: Value) -> Result<String> {
        let (text, is_error) = self.call(tool, arguments.clone()).await?;
        ensure!(!is_error, "{tool} {} failed: {text}", json_view::clip(&arguments.to_string(), 300));
        Ok(text)
    }

    /// The `data` of a call that must succeed.
    pub async fn data(&self, tool: &str, arguments: Value) -> Result<Value> {
        Ok(serde_json::from_str::<Value>(&self.text(tool, arguments).await?)?["data"].take())
    }

    /// The text of a call that must fail.
    pub async fn refusal(&self, tool: &str, arguments: Value) -> Result<String> {
        let (text, is_error) = self.call(tool, arguments.clone()).await?;
        ensure!(is_error, "{tool} {} should have failed: {text}", json_view::clip(&arguments.to_string(), 300));
        Ok(text)
    }
}
