//! `cargo xtask e2e`: the built binary against real n8n and real MCP clients.

mod connection;
mod executions;
mod faults;
mod limits;
mod orchestrator;
mod protocol;
mod publishing;
mod running;
mod samples;
mod tester;
mod workflows;

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::lab::instance::Instance;
use crate::lab::scenarios::{Case, Stage};
use crate::lab::{VERSIONS, stub};
use crate::mcp::{self, Session};

/// One n8n with the scenarios run on it, and our server connected to it.
pub struct Lab {
    pub n8n: Instance,
    pub stub: String,
    pub binary: PathBuf,
    pub cases: BTreeMap<String, Case>,
    pub agent: Session,
}

impl Lab {
    async fn start(version: &'static str, binary: PathBuf) -> Result<Self> {
        let (stub, mut n8n) = (stub::start().await?, Instance::start(version).await?);
        let cases = Stage::new(&mut n8n, &stub).run_all().await?;
        let agent = Session::stdio(mcp::server(&binary, &n8n.url, &n8n.key)).await?;
        Ok(Self { n8n, stub, binary, cases, agent })
    }

    pub fn id(&self, case: &str) -> &str {
        &self.cases[case].id
    }

    pub fn server(&self) -> tokio::process::Command {
        mcp::server(&self.binary, &self.n8n.url, &self.n8n.key)
    }
}

/// Counts the checks, and skips those that do not match the filter.
struct Tally {
    filter: String,
    passed: usize,
    failed: usize,
}

impl Tally {
    async fn check(&mut self, name: String, check: impl Future<Output = Result<()>>) {
        if !name.contains(&self.filter) {
            return;
        }
        let outcome = check.await;
        *(if outcome.is_ok() { &mut self.passed } else { &mut self.failed }) += 1;
        println!("{name} ... {}", outcome.map_or_else(|error| format!("FAILED\n{error:#}"), |()| "ok".into()));
    }
}

macro_rules! checks {
    ($tally:ident, $label:expr, $argument:expr; $($check:path),+ $(,)?) => {
        $($tally.check(format!("{}: {}", $label, stringify!($check)), $check($argument)).await;)+
    };
}

pub async fn run(filter: Option<String>) -> Result<()> {
    let binary = mcp::build(false)?;
    let needs_no_n8n = filter.as_ref().is_some_and(|filter| filter.starts_with("no n8n"));
    let mut tally = Tally { filter: filter.unwrap_or_default(), passed: 0, failed: 0 };
    checks!(tally, "no n8n", &binary;
        limits::executions_are_refused,
        limits::files_are_refused,
        limits::requests_are_refused,
        protocol::conforms,
        protocol::a_write_is_logged_with_its_caller,
        tester::scripts_are_typed_and_linted,
        tester::works_in_a_browser,
    );
    for version in VERSIONS.into_iter().filter(|_| !needs_no_n8n) {
        let mut lab = Lab::start(version, binary.clone()).await?;
        checks!(tally, format!("n8n {version}"), &mut lab;
            executions::lists_what_n8n_hides,
            executions::summarises_then_reads_nodes,
            executions::first_reply_shows_each_cause,
            executions::fetches_a_withheld_execution,
            executions::investigates,
            executions::sees_edits_and_deletions,
            connection::inspector_lists_and_calls,
            protocol::typescript_sdk_works_on_both_transports,
            protocol::replicas_outlive_each_other,
            connection::doctor_names_what_is_wrong,
            connection::trusts_a_private_ca,
            workflows::validates_against_the_instance,
            publishing::proves_a_fix_before_it_goes_live,
            workflows::writing_back_alters_nothing_else,
            publishing::protects_production,
            publishing::protects_sub_workflows,
            workflows::serialises_its_own_edits,
            running::runs_and_gets_its_own_execution,
            publishing::archives_before_it_deletes,
            workflows::takes_files_as_they_are,
            workflows::refuses_to_drop_a_stored_key,
            faults::each_is_named_and_leaves_nothing_behind,
            samples::finds_reads_and_imports_twice,
            orchestrator::follows_fix_failed_execution,
        );
    }
    println!("{} passed, {} failed", tally.passed, tally.failed);
    ensure!(tally.failed == 0 && tally.passed > 0, "the end-to-end run failed");
    Ok(())
}

/// `cargo xtask lab`: both n8n versions with the scenarios on them, to try things by hand.
pub async fn lab() -> Result<()> {
    let (stub, mut running) = (stub::start().await?, Vec::new());
    for version in VERSIONS {
        let mut n8n = Instance::start(version).await?;
        Stage::new(&mut n8n, &stub).run_all().await?;
        println!("# n8n {version}, whose workflows call {stub}\nexport N8N_URL={} N8N_API_KEY={}", n8n.url, n8n.key);
        running.push(n8n);
    }
    Ok(tokio::signal::ctrl_c().await?)
}

#[track_caller]
pub fn has(text: impl std::fmt::Display, part: &str) -> Result<()> {
    let text = text.to_string();
    ensure!(text.contains(part), "{}: no {part:?} in {}", std::panic::Location::caller(), json_view::clip(&text, 3000));
    Ok(())
}

#[track_caller]
pub fn same(found: &Value, expected: impl Into<Value>) -> Result<()> {
    let expected = expected.into();
    ensure!(*found == expected, "{}: found {found}, expected {expected}", std::panic::Location::caller());
    Ok(())
}
