//! `n8n-mcp ui`

use std::process::ExitCode;

use anyhow::{Context, Result};
use mcp_tester::{Budgets, Target, Tester};

use crate::orchestrate::OrchestratorSettings;
use crate::serve::{Serving, n8n_server};
use crate::settings::Settings;

pub async fn run(settings: Settings, serving: &Serving, orchestrator: OrchestratorSettings) -> Result<ExitCode> {
    let (server, ceiling) = (n8n_server(&settings, true)?, settings.ceiling()?.tokens());
    let budgets = Budgets { ceiling, tools: server.budgets().map(|(tool, budget)| (tool, budget.tokens())).collect() };
    let shared = server.clone();
    let targets = vec![
        Target::new("This server", budgets, move || Ok(shared.clone())),
        Target::new("The orchestrator", Budgets { ceiling, tools: [].into() }, move || {
            orchestrator.server(&settings).map_err(|error| format!("{error:#}"))
        }),
    ];
    let (stop, port) = (mcp_transport::stop_signal(), serving.port.unwrap_or(0));
    let announce = |address: &str| drop(crate::print(&format!("Open the tester, once, at {address}\n")));
    tokio::select! {
        served = Tester { targets, announce }.serve(port) => served.with_context(|| format!("cannot serve on port {port}"))?,
        () = stop => {}
    }
    server.finish_writes().await;
    Ok(ExitCode::SUCCESS)
}
