//! Serving MCP, on stdio or HTTP.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, ValueEnum};
use mcp_tools::Server;
use mcp_transport::{Access, AllowedNames, Authentication, Grant, HttpServer, HttpSettings, Provider};
use n8n_ops::Instance;
use rmcp::ServerHandler;
use secrecy::{ExposeSecret, SecretString};

use crate::settings::{Settings, given, number, secret};

/// A shorter token could be guessed.
const SAFE_TOKEN_LENGTH: usize = 16;

#[derive(Args)]
#[command(next_help_heading = "Serving")]
pub struct Serving {
    /// How MCP is served
    #[arg(long, global = true, default_value = "stdio")]
    transport: Transport,
    /// The address that HTTP listens on
    #[arg(long, global = true, default_value = "127.0.0.1")]
    host: String,
    /// The port that HTTP listens on [default: 3000; for ui, a free one]
    #[arg(long, global = true)]
    pub port: Option<u16>,
    /// The bearer token for HTTP; with no other way in, a token is made and printed
    #[arg(long, global = true, env = "MCP_AUTH_TOKEN", hide_env_values = true, value_name = "TOKEN")]
    mcp_auth_token: Option<String>,
    /// A file that holds that token
    #[arg(long, global = true, env = "MCP_AUTH_TOKEN_FILE", value_name = "FILE")]
    mcp_auth_token_file: Option<String>,
    /// Let everybody in; accepted only on loopback
    #[arg(long, global = true)]
    no_auth: bool,
    /// Accept JWTs from this identity provider
    #[arg(long, global = true, env = "MCP_AUTH_ISSUER", value_name = "URL")]
    mcp_auth_issuer: Option<String>,
    /// The audience that those must be for
    #[arg(long, global = true, env = "MCP_AUTH_AUDIENCE", value_name = "AUDIENCE")]
    mcp_auth_audience: Option<String>,
    /// The provider's keys, if its metadata does not name them
    #[arg(long, global = true, env = "MCP_AUTH_JWKS_URL", value_name = "URL")]
    mcp_auth_jwks_url: Option<String>,
    /// Who of its users may do everything: sub:ID, email:ADDRESS, role:NAME, client-role:CLIENT/NAME, permission:NAME or
    /// group:NAME, with commas between; scope:NAME beside them narrows those to tokens with that scope
    #[arg(long, global = true, env = "MCP_AUTH_ALLOW", value_name = "GRANTS")]
    mcp_auth_allow: Option<String>,
    /// Who of them may only read
    #[arg(long, global = true, env = "MCP_AUTH_ALLOW_READ_ONLY", value_name = "GRANTS")]
    mcp_auth_allow_read_only: Option<String>,
    /// The URL of /mcp as clients see it, behind a proxy
    #[arg(long, global = true, env = "MCP_PUBLIC_URL", value_name = "URL")]
    mcp_public_url: Option<String>,
    /// More names that the Host header may have
    #[arg(long, global = true, env = "MCP_ALLOWED_HOSTS", value_name = "NAMES")]
    mcp_allowed_hosts: Option<String>,
    /// The origins of web pages that may call the server
    #[arg(long, global = true, env = "MCP_ALLOWED_ORIGINS", value_name = "ORIGINS")]
    mcp_allowed_origins: Option<String>,
    /// The most calls in flight over HTTP [default: 256]
    #[arg(long, global = true, env = "MCP_MAX_CALLS", value_name = "N")]
    mcp_max_calls: Option<String>,
    /// The most sessions [default: 1000]
    #[arg(long, global = true, env = "MCP_MAX_SESSIONS", value_name = "N")]
    mcp_max_sessions: Option<String>,
    /// How long an unused session lives [default: 1800]
    #[arg(long, global = true, env = "MCP_SESSION_SECONDS", value_name = "SECONDS")]
    mcp_session_seconds: Option<String>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Transport {
    Stdio,
    Http,
}

/// The n8n tools. A caller who `is_local` may use the file tools in the working directory.
pub fn n8n_server(settings: &Settings, is_local: bool) -> Result<Server> {
    let client = settings.client();
    if let Err(problem) = client.address() {
        tracing::warn!("{problem}");
    }
    let mut options = settings.instance_options()?;
    options.files = options.files.or_else(|| project_directory().filter(|_| is_local));
    Ok(Server::new(Instance::new(client, options), &settings.tool_options()?))
}

pub async fn n8n_tools(settings: &Settings, serving: &Serving) -> Result<ExitCode> {
    let server = n8n_server(settings, serving.transport == Transport::Stdio)?;
    let served = serving.serve(|access| if access == Access::Full { server.clone() } else { server.read_only() }).await;
    server.finish_writes().await;
    served
}

/// The working directory, unless it holds everything: desktop clients start their servers in the root or at home.
fn project_directory() -> Option<std::path::PathBuf> {
    let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
    let here = std::env::current_dir().and_then(|here| here.canonicalize()).ok();
    here.filter(|here| here.parent().is_some() && home.is_none_or(|home| !home.starts_with(here)))
}

fn listed(setting: &Option<String>) -> impl Iterator<Item = &str> {
    given(setting).into_iter().flat_map(|list| list.split(',')).map(str::trim).filter(|entry| !entry.is_empty())
}

impl Serving {
    /// Serves until the client leaves or the program is told to stop. `handler` gives the handler for each kind of caller.
    pub async fn serve<H: ServerHandler + Clone>(&self, handler: impl Fn(Access) -> H) -> Result<ExitCode> {
        if self.transport == Transport::Stdio {
            if self.port.is_some() {
                tracing::warn!("--port has no effect without --transport http");
            }
            mcp_transport::serve_stdio(handler(Access::Full)).await?;
            return Ok(ExitCode::SUCCESS);
        }
        let (authentication, made_token) = self.authentication()?;
        let (defaults, port) = (HttpSettings::new(authentication), self.port.unwrap_or(3000));
        let names = |setting| listed(setting).map(String::from).collect();
        let settings = HttpSettings {
            host: self.host.clone(),
            port,
            site: AllowedNames {
                public_url: given(&self.mcp_public_url).map(String::from),
                hosts: names(&self.mcp_allowed_hosts),
                origins: names(&self.mcp_allowed_origins),
            },
            max_calls: number("MCP_MAX_CALLS", &self.mcp_max_calls, 1..=65_535)?.unwrap_or(defaults.max_calls),
            max_sessions: number("MCP_MAX_SESSIONS", &self.mcp_max_sessions, 0..=1_000_000_000)?
                .unwrap_or(defaults.max_sessions),
            session_lifetime: number("MCP_SESSION_SECONDS", &self.mcp_session_seconds, 0..=1_000_000_000)?
                .map_or(defaults.session_lifetime, Duration::from_secs),
            ..defaults
        };
        let stop = mcp_transport::stop_signal();
        let http =
            HttpServer::bind(settings).await.with_context(|| format!("cannot serve on {} port {port}", self.host))?;
        made_token
            .iter()
            .for_each(|token| eprintln!("MCP_AUTH_TOKEN is not set, so this run's bearer token is {token}"));
        eprintln!("Serving MCP at http://{}/mcp", http.address()?);
        http.serve(handler, stop).await?;
        Ok(ExitCode::SUCCESS)
    }

    /// Whom to let in, and the token if one had to be made.
    fn authentication(&self) -> Result<(Authentication, Option<String>)> {
        let (token, provider) =
            (secret("MCP_AUTH_TOKEN", &self.mcp_auth_token, &self.mcp_auth_token_file)?, self.provider()?);
        if let Some(token) = token.as_ref().map(ExposeSecret::expose_secret) {
            ensure!(!token.is_empty() && !token.contains("${"), "MCP_AUTH_TOKEN is empty or holds an unset variable");
            if token.len() < SAFE_TOKEN_LENGTH {
                tracing::warn!("MCP_AUTH_TOKEN has fewer than {SAFE_TOKEN_LENGTH} characters, and could be guessed");
            }
        }
        Ok(match (self.no_auth, token.is_some() || provider.is_some()) {
            (true, true) => bail!("--no-auth contradicts MCP_AUTH_TOKEN and MCP_AUTH_ISSUER; keep one"),
            (true, false) => (Authentication::None, None),
            (false, true) => (Authentication::Bearer { token, provider }, None),
            (false, false) => {
                let made = uuid::Uuid::new_v4().simple().to_string();
                (Authentication::Bearer { token: Some(SecretString::from(made.as_str())), provider }, Some(made))
            }
        })
    }

    fn provider(&self) -> Result<Option<Provider>> {
        let granted = |setting, access| {
            listed(setting)
                .map(move |grant| grant.parse::<Grant>().map(|grant| (grant, access)).map_err(anyhow::Error::msg))
        };
        let grants: Vec<_> = granted(&self.mcp_auth_allow, Access::Full)
            .chain(granted(&self.mcp_auth_allow_read_only, Access::ReadOnly))
            .collect::<Result<_>>()?;
        match (given(&self.mcp_auth_issuer), given(&self.mcp_auth_audience), grants.is_empty()) {
            (None, None, true) => Ok(None),
            (Some(issuer), Some(audience), false) => Ok(Some(Provider {
                issuer: issuer.into(),
                audience: audience.into(),
                jwks_url: given(&self.mcp_auth_jwks_url).map(String::from),
                grants,
            })),
            _ => bail!(
                "an identity provider needs all of MCP_AUTH_ISSUER, MCP_AUTH_AUDIENCE, and MCP_AUTH_ALLOW or MCP_AUTH_ALLOW_READ_ONLY: a valid token alone is not enough, since anybody may be able to sign up"
            ),
        }
    }
}
