//! `n8n-mcp orchestrator`

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, Subcommand};
use exec_format::{plural, printable};
use mcp_tools::Orchestrator;
use mcp_transport::Access;
use orchestrator::{Api, Engine, Library, Model, Store};

use crate::serve::Serving;
use crate::settings::{Settings, given, secret};

const GEMINI: &str = "https://generativelanguage.googleapis.com";
/// Where the Python orchestrator keeps its runs.
const LOCAL_DATABASE: &str = "data/workflows.sqlite";

#[derive(Args)]
pub struct Orchestrate {
    #[command(subcommand)]
    task: Option<Task>,
    #[command(flatten)]
    settings: OrchestratorSettings,
}

#[derive(Subcommand)]
enum Task {
    /// Checks the workflows in a definitions directory
    Check { directory: Option<PathBuf> },
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Orchestrator")]
pub struct OrchestratorSettings {
    /// The directory of your own workflows [default: ./workflows]
    #[arg(long, env = "WORKFLOW_DEFINITIONS_DIR", value_name = "DIR")]
    workflow_definitions_dir: Option<String>,
    /// The database of runs [default: ./data/workflows.sqlite if it exists, else in your data directory]
    #[arg(long, env = "WORKFLOW_DB_PATH", value_name = "FILE")]
    workflow_db_path: Option<String>,
    /// The Gemini model that chooses each next step
    #[arg(long, env = "GEMINI_MODEL_NAME", value_name = "NAME")]
    gemini_model_name: Option<String>,
    /// Its key
    #[arg(long, env = "GEMINI_API_KEY", hide_env_values = true, value_name = "KEY")]
    gemini_api_key: Option<String>,
    /// A file that holds that key
    #[arg(long, env = "GEMINI_API_KEY_FILE", value_name = "FILE")]
    gemini_api_key_file: Option<String>,
    /// Another host for Gemini's API
    #[arg(long, env = "GOOGLE_GEMINI_BASE_URL", hide_env_values = true, value_name = "URL")]
    google_gemini_base_url: Option<String>,
    /// An OpenAI-compatible server, up to and including /v1
    #[arg(long, env = "AI_SERVICE_ENDPOINT", hide_env_values = true, value_name = "URL")]
    ai_service_endpoint: Option<String>,
    /// The model there that chooses each next step
    #[arg(long, env = "AI_SERVICE_MODEL", value_name = "NAME")]
    ai_service_model: Option<String>,
    /// Its key, if it needs one
    #[arg(long, env = "AI_SERVICE_API_KEY", hide_env_values = true, value_name = "KEY")]
    ai_service_api_key: Option<String>,
    /// A file that holds that key
    #[arg(long, env = "AI_SERVICE_API_KEY_FILE", value_name = "FILE")]
    ai_service_api_key_file: Option<String>,
    /// How long one request to a model may take [default: 60000]
    #[arg(long, env = "AI_REQUEST_TIMEOUT_MS", value_name = "MS")]
    ai_request_timeout_ms: Option<String>,
    /// The same in seconds
    #[arg(long, env = "GEMINI_REQUEST_TIMEOUT_SECONDS", value_name = "SECONDS")]
    gemini_request_timeout_seconds: Option<String>,
    /// true lets the agent choose each next step, even if a model is set
    #[arg(long, env = "USE_STUB_AI_CLIENT", value_name = "BOOL", num_args = 0..=1, default_missing_value = "true")]
    use_stub_ai_client: Option<String>,
}

pub async fn run(settings: &Settings, serving: &Serving, request: Orchestrate) -> Result<ExitCode> {
    if let Some(Task::Check { directory }) = request.task {
        return check(directory.map_or_else(|| request.settings.directory(), Ok)?);
    }
    let server = request.settings.server(settings)?;
    serving.serve(|access| if access == Access::Full { server.clone() } else { server.read_only() }).await
}

fn check(directory: PathBuf) -> Result<ExitCode> {
    // One workflow's own directory is checked as a part of the one above it.
    let directory = directory.canonicalize().with_context(|| format!("cannot read {}", directory.display()))?;
    let (library, only) = if directory.join("index.md").is_file() {
        (Library { directory: directory.parent().map(Into::into) }, directory.file_name())
    } else {
        (Library { directory: Some(directory.clone()) }, None)
    };
    let (own, mut all) = (library.own_names(), library.all());
    all.retain(|(name, _)| own.contains(name) && only.is_none_or(|only| only == name.as_str()));
    ensure!(!all.is_empty(), "{} holds no workflow: each is a directory with an index.md", directory.display());
    for (name, loaded) in &all {
        let line =
            match loaded.as_ref().map(|definition| (plural(definition.steps.len(), "step"), definition.warnings())) {
                Ok((steps, doubts)) if doubts.is_empty() => format!("ok      {name}: {steps}"),
                Ok((steps, doubts)) => format!("warning {name}: {steps}; {}", doubts.join("; ")),
                Err(fault) => format!("broken  {fault}"),
            };
        crate::print(&format!("{}\n", printable(&line)))?;
    }
    Ok(if all.iter().all(|(_, loaded)| loaded.is_ok()) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

impl OrchestratorSettings {
    pub fn server(&self, settings: &Settings) -> Result<Orchestrator> {
        let (options, library) = (settings.tool_options()?, Library { directory: Some(self.directory()?) });
        let engine = Engine { library, model: self.model()?.map(Arc::new), store: Store::open(&self.database()?)? };
        let server = Orchestrator::new(engine, options.ceiling);
        Ok(if settings.read_only { server.read_only() } else { server })
    }

    fn directory(&self) -> Result<PathBuf> {
        let named = given(&self.workflow_definitions_dir);
        if let Some(named) = named {
            std::fs::read_dir(named).with_context(|| format!("cannot read WORKFLOW_DEFINITIONS_DIR {named}"))?;
        }
        Ok(named.unwrap_or("workflows").into())
    }

    fn database(&self) -> Result<PathBuf> {
        let named = given(&self.workflow_db_path).or(Some(LOCAL_DATABASE).filter(|local| Path::new(local).is_file()));
        let own = || Some(dirs::data_dir()?.join("n8n-mcp").join("workflows.sqlite"));
        named.map(PathBuf::from).or_else(own).context("there is no home directory; set WORKFLOW_DB_PATH")
    }

    fn model(&self) -> Result<Option<Model>> {
        if given(&self.use_stub_ai_client).is_some_and(|word| word.eq_ignore_ascii_case("true") || word == "1") {
            return Ok(None);
        }
        let seconds = |name: &str, setting, per_second: f64| {
            let parse = |text: &str| Duration::try_from_secs_f64(text.parse::<f64>().ok()? / per_second).ok();
            let positive = |text| {
                parse(text).filter(|time| !time.is_zero()).with_context(|| format!("{name} must be a number above 0"))
            };
            given(setting).map(positive).transpose()
        };
        let timeout = seconds("AI_REQUEST_TIMEOUT_MS", &self.ai_request_timeout_ms, 1000.0)?
            .or(seconds("GEMINI_REQUEST_TIMEOUT_SECONDS", &self.gemini_request_timeout_seconds, 1.0)?)
            .unwrap_or(Duration::from_secs(60));
        // A key alone chooses no model: it may be in the environment for another program.
        Ok(Some(
            match (given(&self.ai_service_endpoint), given(&self.ai_service_model), given(&self.gemini_model_name)) {
                (Some(endpoint), Some(name), _) => {
                    let key = secret("AI_SERVICE_API_KEY", &self.ai_service_api_key, &self.ai_service_api_key_file)?;
                    Model::new(Api::OpenAi, endpoint, name, key, timeout)?
                }
                (endpoint, None, Some(name)) => {
                    // The original documents this setting and never reads it, so its users may have any value there.
                    if endpoint.is_some() {
                        tracing::warn!(
                            "AI_SERVICE_ENDPOINT is not used without AI_SERVICE_MODEL; prompts go to Gemini"
                        );
                    }
                    let key = secret("GEMINI_API_KEY", &self.gemini_api_key, &self.gemini_api_key_file)?;
                    ensure!(
                        key.is_some(),
                        "GEMINI_MODEL_NAME needs GEMINI_API_KEY; for another server, set AI_SERVICE_MODEL"
                    );
                    Model::new(Api::Gemini, given(&self.google_gemini_base_url).unwrap_or(GEMINI), name, key, timeout)?
                }
                (None, None, None) => return Ok(None),
                _ => bail!("AI_SERVICE_ENDPOINT and AI_SERVICE_MODEL must be set together"),
            },
        ))
    }
}
