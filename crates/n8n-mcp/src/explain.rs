//! `n8n-mcp explain`

use std::io::Read;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use exec_format::{Budget, Case, Depth, Execution, NodeQuery, Redaction, SUMMARY_BUDGET};
use n8n_ops::{Instance, Progress, executions};

use crate::progress::with_bar;
use crate::settings::Settings;

const NODE_BUDGET: Budget = Budget::new(2500);

#[derive(Args)]
pub struct Explain {
    /// An execution's id or URL, or a file that holds n8n's API reply for it (- for standard input)
    #[arg(value_name = "ID|URL|FILE")]
    execution: String,
    /// Show this node's parameters, input and output instead
    #[arg(long, value_name = "NAME")]
    node: Option<String>,
    /// Print the JSON that an agent would get
    #[arg(long)]
    json: bool,
}

pub async fn run(settings: &Settings, request: Explain) -> Result<ExitCode> {
    let (ceiling, progress) = (settings.ceiling()?, Progress::default());
    let instance = Instance::new(settings.client(), settings.instance_options()?).for_call(progress.clone());
    let source = request.execution.as_str();
    let is_id = source.trim_start_matches('#').parse::<u64>().is_ok();
    let is_url = source.contains("://")
        || (source.contains("/executions/") && !source.ends_with(".json") && !Path::new(source).exists());
    let case = if is_id || is_url {
        with_bar(&progress, executions::case(&instance, source, Depth::Summary)).await?
    } else {
        read(settings, instance.redaction(), source).with_context(|| format!("cannot explain {source}"))?
    };
    let (summary_budget, node_budget) = (SUMMARY_BUDGET.min(ceiling), NODE_BUDGET.min(ceiling));
    let query = request.node.map(|name| NodeQuery { node_name: Some(name), ..NodeQuery::default() });
    crate::print(&match (query, request.json) {
        (None, true) => case.summary(None, summary_budget)?.to_json_within(summary_budget) + "\n",
        (None, false) => case.summary_text(console::colors_enabled()),
        (Some(query), true) => case.node(&query, node_budget)?.to_json_within(node_budget) + "\n",
        (Some(query), false) => case.node_text(&query, ceiling, console::colors_enabled())?,
    })?;
    Ok(ExitCode::SUCCESS)
}

fn read(settings: &Settings, redaction: Redaction, path: &str) -> Result<Case> {
    let limit = settings.max_megabytes()? << 20;
    let too_large = || format!("it is larger than the limit of {} MB; N8N_MAX_EXECUTION_MB raises it", limit >> 20);
    let mut bytes = Vec::new();
    if path == "-" {
        std::io::stdin().take(limit + 1).read_to_end(&mut bytes)?;
    } else {
        let file = std::fs::File::open(path)?;
        let size = file.metadata()?.len();
        ensure!(size <= limit, too_large());
        bytes.reserve(usize::try_from(size)? + 1);
        file.take(limit + 1).read_to_end(&mut bytes)?;
    }
    ensure!(bytes.len() as u64 <= limit, too_large());
    if bytes.is_empty() {
        bail!("it is empty");
    }
    let mut body = json_view::decode(bytes)?;
    if let Some(public) = n8n_api::from_editor_reply(&body, usize::try_from(limit)?) {
        body = public?;
    }
    Ok(Case::new(Execution::new(n8n_api::Execution::read(body)?, redaction)))
}
