//! The settings that every command shares. Each is a flag and an environment variable.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use clap::{Args, ValueEnum};
use exec_format::{Budget, Redaction};
use mcp_tools::Toolset;
use n8n_api::client::{self, Address, Client, HttpCatalogue, Recording};
use secrecy::SecretString;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::prelude::*;

const DEMO: &str = include_str!("../demo.jsonl");
const DEFAULT_CLIENT_LIMIT: usize = 25_000;

#[derive(Args)]
#[command(next_help_heading = "Settings")]
pub struct Settings {
    /// The n8n instance: any URL of its editor or API. N8N_API_URL is read too
    #[arg(long, global = true, env = "N8N_URL", hide_env_values = true, value_name = "URL", alias = "n8n-api-url")]
    n8n_url: Option<String>,
    /// An n8n API key
    #[arg(long, global = true, env = "N8N_API_KEY", hide_env_values = true, value_name = "KEY")]
    n8n_api_key: Option<String>,
    /// A file that holds the API key
    #[arg(long, global = true, env = "N8N_API_KEY_FILE", value_name = "FILE")]
    n8n_api_key_file: Option<String>,
    /// Extra headers for a proxy in front of n8n: a JSON object, or one "Name: value" a line
    #[arg(long, global = true, env = "N8N_HEADERS", hide_env_values = true, value_name = "HEADERS")]
    n8n_headers: Option<String>,
    /// A file that holds those headers
    #[arg(long, global = true, env = "N8N_HEADERS_FILE", value_name = "FILE")]
    n8n_headers_file: Option<String>,
    /// A PEM file with a private certificate authority to trust
    #[arg(long, global = true, env = "N8N_CA_FILE", value_name = "FILE")]
    n8n_ca_file: Option<String>,
    /// Where people open the editor, if not at N8N_URL; URLs of both are accepted as ids
    #[arg(long, global = true, env = "N8N_EDITOR_URL", value_name = "URL")]
    n8n_editor_url: Option<String>,
    /// The base of production webhooks, if not /webhook below N8N_URL
    #[arg(long, global = true, env = "N8N_WEBHOOK_URL", value_name = "URL")]
    n8n_webhook_url: Option<String>,
    /// Where the record of retries is kept [default: n8n-mcp in your user's state directory]
    #[arg(long, global = true, env = "N8N_STATE_DIR", value_name = "DIR")]
    n8n_state_dir: Option<String>,
    /// Seconds that n8n may stay silent [default: 120]
    #[arg(long, global = true, env = "N8N_TIMEOUT", value_name = "SECONDS")]
    n8n_timeout: Option<String>,
    /// Seconds that a rehearsal's temporary copy may exist [default: 600]
    #[arg(long, global = true, env = "N8N_REHEARSAL_SECONDS", value_name = "SECONDS")]
    n8n_rehearsal_seconds: Option<String>,
    /// The largest execution that is read [default: 512]
    #[arg(long, global = true, env = "N8N_MAX_EXECUTION_MB", value_name = "MB")]
    n8n_max_execution_mb: Option<String>,
    /// Memory for finished executions [default: 512]
    #[arg(long, global = true, env = "N8N_CACHE_MB", value_name = "MB")]
    n8n_cache_mb: Option<String>,
    /// A mirror of the template catalogue, with any path [default: https://api.n8n.io/api/]
    #[arg(long, global = true, env = "N8N_TEMPLATES_HOST", hide_env_values = true, value_name = "URL")]
    #[allow(rustdoc::bare_urls, reason = "this is help text")]
    n8n_templates_host: Option<String>,
    /// A bearer token for that mirror
    #[arg(long, global = true, env = "OFFICIAL_SAMPLE_API_KEY", hide_env_values = true, value_name = "KEY")]
    official_sample_api_key: Option<String>,
    /// A file that holds that token
    #[arg(long, global = true, env = "OFFICIAL_SAMPLE_API_KEY_FILE", value_name = "FILE")]
    official_sample_api_key_file: Option<String>,
    /// The client's limit on a reply; replies keep to 40% of it [default: 25000]
    #[arg(long, global = true, env = "MAX_MCP_OUTPUT_TOKENS", value_name = "TOKENS")]
    max_mcp_output_tokens: Option<String>,
    /// off, error, warn, info, debug or trace; always to stderr
    #[arg(long, global = true, env = "LOG_LEVEL", default_value = "info", value_name = "LEVEL")]
    log_level: String,
    /// Use recorded executions, built into this program, in place of n8n; implies --read-only
    #[arg(long, global = true)]
    pub demo: bool,
    /// Leave out every tool that changes anything
    #[arg(long, global = true)]
    pub read_only: bool,
    /// Which tools exist
    #[arg(long, global = true, value_delimiter = ',', default_value = "executions,workflows,samples")]
    toolsets: Vec<ToolsetName>,
    /// The directory that the file tools may read in [default on stdio: the working directory, unless it is / or home]
    #[arg(long, global = true, value_name = "DIR")]
    files: Option<PathBuf>,
    /// Show secrets instead of hiding them
    #[arg(long, global = true)]
    no_redact: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum ToolsetName {
    Executions,
    Workflows,
    Samples,
}

impl Settings {
    pub fn start_logging(&self) {
        // Other programs read LOG_LEVEL too, so a word that only they know must not stop this one.
        let level = self
            .log_level
            .trim()
            .to_lowercase()
            .replace("warning", "warn")
            .parse()
            .ok()
            .filter(|_| !self.log_level.is_empty())
            .unwrap_or(LevelFilter::INFO);
        // Libraries log whole messages, which may hold what a caller sent.
        let ours =
            ["n8n_mcp", "n8n_api", "n8n_ops", "mcp_tools", "mcp_transport", "orchestrator"].map(|name| (name, level));
        let filter =
            tracing_subscriber::filter::Targets::new().with_targets(ours).with_default(level.min(LevelFilter::ERROR));
        // To rmcp, a client that leaves is an error.
        let filter = if level < LevelFilter::DEBUG { filter.with_target("rmcp", LevelFilter::OFF) } else { filter };
        tracing_subscriber::registry()
            .with(tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false))
            .with(filter)
            .init();
    }

    /// The instance. If a setting is wrong the server still starts, and each call says what is wrong.
    pub fn client(&self) -> Client {
        if self.demo {
            let mut recording = Recording::default();
            DEMO.lines().for_each(|reply| recording.add(reply));
            return Client::recorded(recording);
        }
        let settings = || {
            anyhow::Ok(client::Settings {
                url: given(&self.n8n_url).map(String::from).or_else(|| std::env::var("N8N_API_URL").ok()),
                webhook_url: optional(&self.n8n_webhook_url).map(String::from),
                api_key: secret("N8N_API_KEY", &self.n8n_api_key, &self.n8n_api_key_file)?,
                headers: secret("N8N_HEADERS", &self.n8n_headers, &self.n8n_headers_file)?,
                ca_file: given(&self.n8n_ca_file).map(PathBuf::from),
                timeout: Duration::from_secs(number("N8N_TIMEOUT", &self.n8n_timeout, 1..=86_400)?.unwrap_or(120)),
                max_megabytes: self.max_megabytes()?,
            })
        };
        settings().map_or_else(|error| Client::broken(client::Error::Settings(format!("{error:#}"))), Client::new)
    }

    pub fn max_megabytes(&self) -> Result<u64> {
        Ok(number("N8N_MAX_EXECUTION_MB", &self.n8n_max_execution_mb, 1..=4000)?.unwrap_or(512))
    }

    /// The most that any reply may hold.
    pub fn ceiling(&self) -> Result<Budget> {
        let limit =
            number("MAX_MCP_OUTPUT_TOKENS", &self.max_mcp_output_tokens, Budget::MINIMUM * 5 / 2..=1_000_000_000)?;
        Ok(Budget::for_client(limit.unwrap_or(DEFAULT_CLIENT_LIMIT)))
    }

    pub fn tool_options(&self) -> Result<mcp_tools::Options> {
        let toolset = |name: &ToolsetName| match name {
            ToolsetName::Executions => Toolset::Executions,
            ToolsetName::Workflows => Toolset::Workflows,
            ToolsetName::Samples => Toolset::Samples,
        };
        Ok(mcp_tools::Options {
            ceiling: self.ceiling()?,
            read_only: self.read_only || self.demo,
            toolsets: self.toolsets.iter().map(toolset).collect(),
        })
    }

    pub fn instance_options(&self) -> Result<n8n_ops::Options> {
        let defaults = n8n_ops::Options::default();
        let mirror = optional(&self.n8n_templates_host);
        let mirror_key =
            secret("OFFICIAL_SAMPLE_API_KEY", &self.official_sample_api_key, &self.official_sample_api_key_file)?;
        Ok(n8n_ops::Options {
            catalogue: std::sync::Arc::new(HttpCatalogue::new(mirror, mirror.and(mirror_key))),
            redaction: if self.no_redact { Redaction::Off } else { Redaction::On },
            editor: optional(&self.n8n_editor_url)
                .map(|url| Address::from_setting("N8N_EDITOR_URL", url))
                .transpose()?,
            cache_bytes: number("N8N_CACHE_MB", &self.n8n_cache_mb, 0..=1_000_000)?.unwrap_or(512) << 20,
            files: self
                .files
                .as_ref()
                .map(|directory| directory.canonicalize().with_context(|| format!("--files {}", directory.display())))
                .transpose()?,
            state_directory: optional(&self.n8n_state_dir)
                .map(PathBuf::from)
                .or_else(|| Some(dirs::state_dir().or_else(dirs::data_local_dir)?.join("n8n-mcp"))),
            copy_lifetime: number("N8N_REHEARSAL_SECONDS", &self.n8n_rehearsal_seconds, 1..=86_400)?
                .map_or(defaults.copy_lifetime, Duration::from_secs),
            ..defaults
        })
    }
}

/// A setting's text, unless it is empty.
pub fn given(value: &Option<String>) -> Option<&str> {
    value.as_deref().map(str::trim).filter(|text| !text.is_empty())
}

/// The same for a setting that has a default. An MCP client passes `${NAME}` on as it is when `NAME` is not set.
fn optional(value: &Option<String>) -> Option<&str> {
    given(value).filter(|text| !text.starts_with("${"))
}

/// A setting that is a whole number, if it is given.
pub fn number<T: FromStr + PartialOrd + Display>(
    name: &str,
    value: &Option<String>,
    range: RangeInclusive<T>,
) -> Result<Option<T>> {
    let read = |text: &str| {
        let number = text.replace([',', '_'], "").parse().ok().filter(|number| range.contains(number));
        number.with_context(|| {
            format!("{name} must be a whole number from {} to {}, not \"{text}\"", range.start(), range.end())
        })
    };
    optional(value).map(read).transpose()
}

/// A secret that is given itself, or in the file that `NAME_FILE` names.
pub fn secret(name: &str, value: &Option<String>, file: &Option<String>) -> Result<Option<SecretString>> {
    match (given(value), given(file)) {
        (Some(_), Some(_)) => bail!("both {name} and {name}_FILE are set; keep one"),
        (_, Some(file)) => {
            let read = || anyhow::Ok(json_view::decode(std::fs::read(file)?)?);
            Ok(Some(read().with_context(|| format!("cannot read {name}_FILE {file}"))?.trim().into()))
        }
        (value, None) => Ok(value.map(Into::into)),
    }
}
