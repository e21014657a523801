//! `cargo xtask e2e`: the built binary against real n8n and real MCP clients.

mod build;
mod claims;
mod connection;
mod edits;
mod executions;
mod faults;
mod limits;
mod orchestrator;
mod protocol;
mod publishing;
mod queue;
mod retries;
mod running;
mod samples;
mod secrets;
mod tester;
mod workflows;

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::lab::counter::Counter;
use crate::lab::instance::Instance;
use crate::lab::scenarios::{Case, Stage};
use crate::lab::{VERSIONS, stub};
use crate::mcp::{self, Session};

/// One n8n, and our server connected to it.
pub struct Lab {
    pub n8n: Instance,
    pub stub: String,
    pub counter: Counter,
    pub binary: PathBuf,
    /// The executions of the scenarios, once those have been run.
    pub cases: BTreeMap<String, Case>,
    pub agent: Session,
}

impl Lab {
    async fn on(n8n: Instance, binary: PathBuf) -> Result<Self> {
        let (stub, counter) = (stub::start().await?, Counter::start().await?);
        let agent = Session::stdio(mcp::server(&binary, &n8n.url, &n8n.key)).await?;
        Ok(Self { n8n, stub, counter, binary, cases: BTreeMap::new(), agent })
    }

    async fn with_scenarios(&mut self) -> Result<&mut Self> {
        if self.cases.is_empty() {
            self.cases = Stage::new(&mut self.n8n, &self.stub).run_all().await?;
        }
        Ok(self)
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
        let outcome = check.await;
        *(if outcome.is_ok() { &mut self.passed } else { &mut self.failed }) += 1;
        println!("{name} ... {}", outcome.map_or_else(|error| format!("FAILED\n{error:#}"), |()| "ok".into()));
    }
}

/// `$argument` is worked out only for a check that runs, so a filtered run starts only the n8n that it needs.
macro_rules! checks {
    ($tally:ident, $label:expr, $argument:expr; $($check:path),+ $(,)?) => {$(
        let name = format!("{}: {}", $label, stringify!($check));
        if name.contains(&$tally.filter) {
            $tally.check(name, Box::pin($check($argument))).await;
        }
    )+};
}

/// A lab that is started when it is first asked for.
struct LazyLab {
    version: &'static str,
    in_queue_mode: bool,
    binary: PathBuf,
    lab: Option<Lab>,
}

impl LazyLab {
    async fn get(&mut self) -> Result<&mut Lab> {
        let lab = match self.lab.take() {
            Some(lab) => lab,
            None if self.in_queue_mode => {
                Lab::on(Instance::start_in_queue_mode(self.version).await?, self.binary.clone()).await?
            }
            None => Lab::on(Instance::start(self.version).await?, self.binary.clone()).await?,
        };
        Ok(self.lab.insert(lab))
    }
}

pub async fn run(filter: Option<String>) -> Result<()> {
    let binary = mcp::build(false)?;
    let mut tally = Tally { filter: filter.unwrap_or_default(), passed: 0, failed: 0 };
    checks!(tally, "no n8n", &binary;
        limits::executions_are_refused,
        limits::files_are_refused,
        limits::requests_are_refused,
        protocol::conforms,
        protocol::a_write_is_logged_with_its_caller,
        protocol::a_readers_write_gets_403_from_both_servers,
        tester::scripts_are_typed_and_linted,
        tester::works_in_a_browser,
    );
    for version in VERSIONS {
        let mut lab = LazyLab { version, in_queue_mode: false, binary: binary.clone(), lab: None };
        checks!(tally, format!("n8n {version}"), lab.get().await?.with_scenarios().await?;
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
        checks!(tally, format!("n8n {version}"), lab.get().await?;
            retries::an_earlier_retry_counts,
            retries::a_sub_workflow_counts_with_its_retries,
            retries::a_callers_retry_counts_for_its_child,
            retries::a_success_that_n8n_does_not_keep_is_remembered,
            retries::parallel_calls_act_once,
            retries::what_may_have_gone_out_counts,
            retries::an_agents_tools_count_where_they_run_again,
            retries::a_draft_that_would_not_be_tried_is_refused,
            retries::what_was_not_done_is_no_repeat,
            retries::a_call_that_failed_on_its_first_item_has_done_nothing,
            retries::a_caller_that_is_gone_still_counts,
            retries::a_waiting_retry_from_elsewhere_counts,
            retries::a_node_that_the_draft_moves_counts,
            edits::a_colleagues_save_is_not_overwritten,
            edits::publishing_again_ships_no_waiting_draft,
            edits::empty_and_ambiguous_arguments_lose_nothing,
            edits::a_nodes_state_outlasts_its_rename,
            edits::every_kind_of_caller_is_found,
            edits::groups_and_settings_are_as_n8n_has_them,
            secrets::a_key_in_a_late_row_is_hidden_everywhere,
            secrets::what_comes_from_the_environment_is_hidden,
            secrets::a_name_with_a_token_is_kept_and_not_shown,
            claims::a_schedule_is_checked_before_it_is_saved,
            claims::a_failure_belongs_to_the_window_in_which_it_ended,
            claims::a_drafts_success_is_not_productions,
            claims::an_unpublished_error_workflow_is_noticed,
            claims::the_editors_own_reply_is_explained,
            claims::every_webhook_is_reached,
            claims::a_workflow_that_answers_like_n8n_runs_once,
            claims::webhooks_that_live_elsewhere_are_found,
        );
    }
    let mut lab = LazyLab { version: VERSIONS[0], in_queue_mode: true, binary, lab: None };
    checks!(tally, "queue mode", lab.get().await?;
        publishing::proves_a_fix_before_it_goes_live,
        retries::a_sub_workflow_counts_with_its_retries,
        retries::a_success_that_n8n_does_not_keep_is_remembered,
        queue::finds_a_name_in_any_case,
        queue::waits_for_a_run_that_is_queued,
        queue::a_member_proves_a_fix_too,
    );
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
