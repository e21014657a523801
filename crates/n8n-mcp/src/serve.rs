//! Serving MCP, on stdio or HTTP.

use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use mcp_tools::Server;
use mcp_transport::{HttpServer, HttpSettings};
use secrecy::ExposeSecret;

use crate::settings::{Settings, secret};

#[derive(Args)]
#[command(next_help_heading = "Serving")]
pub struct Serving {
    /// How MCP is served
    #[arg(long, default_value = "stdio")]
    transport: Transport,
    /// The address that HTTP listens on
    #[arg(long, default_value = "127.0.0.1")]
    host: String,
    /// The port that HTTP listens on
    #[arg(long, default_value_t = 3000)]
    port: u16,
    /// The bearer token for HTTP; without one, a token is made and printed
    #[arg(long, env = "MCP_AUTH_TOKEN", hide_env_values = true, value_name = "TOKEN")]
    mcp_auth_token: Option<String>,
    /// A file that holds that token
    #[arg(long, env = "MCP_AUTH_TOKEN_FILE", value_name = "FILE")]
    mcp_auth_token_file: Option<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Transport {
    Stdio,
    Http,
}

pub async fn n8n_tools(settings: &Settings, serving: &Serving) -> Result<ExitCode> {
    let client = settings.client();
    if let Err(problem) = client.address() {
        tracing::warn!("{problem}");
    }
    let mut options = settings.options()?;
    if matches!(serving.transport, Transport::Stdio) {
        options.files = options.files.or_else(project_directory);
    }
    let server = Server::new(client, options);
    match serving.transport {
        Transport::Stdio => mcp_transport::serve_stdio(server.clone()).await?,
        Transport::Http => {
            let token = secret("MCP_AUTH_TOKEN", &serving.mcp_auth_token, &serving.mcp_auth_token_file)?
                .unwrap_or_else(|| {
                    let made = uuid::Uuid::new_v4().simple().to_string();
                    eprintln!("MCP_AUTH_TOKEN is not set, so this run's bearer token is {made}");
                    made.into()
                });
            ensure!(
                !token.expose_secret().is_empty() && !token.expose_secret().contains("${"),
                "MCP_AUTH_TOKEN is empty or holds an unset variable"
            );
            let http = HttpServer::bind(HttpSettings { host: serving.host.clone(), port: serving.port, token }).await;
            let http = http.with_context(|| format!("cannot listen on {} port {}", serving.host, serving.port))?;
            eprintln!("Serving MCP at http://{}/mcp", http.address()?);
            http.serve(server.clone()).await?;
        }
    }
    server.finish_writes().await;
    Ok(ExitCode::SUCCESS)
}

/// The working directory, unless it holds everything: desktop clients start their servers in the root or at home.
fn project_directory() -> Option<std::path::PathBuf> {
    let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
    let here = std::env::current_dir().and_then(|here| here.canonicalize()).ok();
    here.filter(|here| here.parent().is_some() && home.is_none_or(|home| !home.starts_with(here)))
}
