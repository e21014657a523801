//! The `n8n-mcp` binary: the command line, settings and wiring, and nothing else.

mod cli;
mod doctor;
mod explain;
mod orchestrate;
mod progress;
mod rehearse;
mod serve;
mod settings;
mod ui;

use std::io::Write;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use crate::cli::{Cli, Command};

/// glibc's allocator keeps what each thread has freed, which under load came to a gigabyte.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let cli = Cli::parse();
    match run(cli) {
        Ok(code) => code,
        Err(error) => {
            eprintln!("n8n-mcp: {}", exec_format::printable(&format!("{error:#}")));
            ExitCode::FAILURE
        }
    }
}

fn run(cli: Cli) -> anyhow::Result<ExitCode> {
    cli.settings.start_logging();
    let runtime = tokio::runtime::Runtime::new()?;
    let outcome = runtime.block_on(async {
        match cli.command {
            None => serve::n8n_tools(&cli.settings, &cli.serving).await,
            Some(Command::Explain(request)) => explain::run(&cli.settings, request).await,
            Some(Command::Rehearse(request)) => rehearse::run(&cli.settings, request).await,
            Some(Command::Orchestrator(request)) => orchestrate::run(&cli.settings, &cli.serving, *request).await,
            Some(Command::Ui(orchestrator)) => ui::run(cli.settings, &cli.serving, *orchestrator).await,
            Some(Command::Completions { shell }) => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "n8n-mcp", &mut script);
                Ok(print(&String::from_utf8(script)?).map(|()| ExitCode::SUCCESS)?)
            }
            Some(Command::Doctor) => doctor::run(&cli.settings).await,
        }
    });
    // A read of standard input may still be pending, and would hold up an orderly shutdown for ever.
    runtime.shutdown_background();
    outcome
}

/// Writes to standard output. A reader that has seen enough, such as `head`, is no error.
fn print(text: &str) -> std::io::Result<()> {
    std::io::stdout()
        .write_all(text.as_bytes())
        .or_else(|error| if error.kind() == std::io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}
