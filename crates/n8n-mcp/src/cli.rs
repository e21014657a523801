//! The commands.

use clap::{Parser, Subcommand};

use crate::explain::Explain;
use crate::orchestrate::{Orchestrate, OrchestratorSettings};
use crate::rehearse::Rehearse;
use crate::serve::Serving;
use crate::settings::Settings;

/// An MCP server that tells AI agents why an n8n execution failed. With no command it serves MCP on stdio.
#[derive(Parser)]
#[command(version)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub settings: Settings,
    #[command(flatten)]
    pub serving: Serving,
}

#[derive(Subcommand)]
pub enum Command {
    /// Shows an execution's summary and diagnosis
    Explain(Explain),
    /// Tries a workflow's draft, or a file, on its latest executions, with nothing sent
    Rehearse(Rehearse),
    /// Checks the settings and the connection, and names what is wrong
    Doctor,
    /// Serves the orchestrator's tools instead: Markdown procedures that an agent follows
    Orchestrator(Box<Orchestrate>),
    /// Serves a page for calling MCP servers by hand
    Ui(Box<OrchestratorSettings>),
    /// Prints a completion script for a shell
    Completions { shell: clap_complete::Shell },
}
