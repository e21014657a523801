//! The built binary against real n8n and real MCP clients. `cargo test` skips these tests, and `cargo e2e [FILTER]` runs them.
#![allow(clippy::indexing_slicing, reason = "this is test code, and indexing a JSON value gives null, not a panic")]

mod build;
mod claims;
mod connection;
mod copies;
mod edits;
mod executions;
mod faults;
mod limits;
mod live;
mod orchestrator;
mod planted;
mod protocol;
mod publishing;
mod queue;
mod rehearsals;
mod retries;
mod running;
mod samples;
mod secrets;
mod tester;
mod verdicts;
mod workflows;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use e2e::lab::counter::Counter;
use e2e::lab::instance::Instance;
use e2e::lab::scenarios::{Case, Stage};
use e2e::lab::{VERSIONS, stub};
use e2e::mcp::{self, Session};
use e2e::{has, same};
use libtest_mimic::{Arguments, Trial};
use tokio::runtime::Handle;
use tokio::sync::Mutex;

/// One n8n, and our server connected to it.
struct Lab {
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

/// The kinds of n8n that tests run on.
#[derive(Clone, Copy, PartialEq)]
enum Setup {
    Single(&'static str),
    QueueMode,
}

/// What the tests share. They run one after another, and only one n8n runs at a time.
#[derive(Default)]
struct Shared {
    binary: Option<PathBuf>,
    lab: Option<(Setup, Lab)>,
}

impl Shared {
    fn binary(&mut self) -> Result<&Path> {
        let binary = self.binary.take().map_or_else(|| mcp::build(false), Ok)?;
        Ok(self.binary.insert(binary))
    }

    /// The lab for `setup`, which is started when a test first asks for it.
    async fn lab(&mut self, setup: Setup) -> Result<&mut Lab> {
        let lab = match self.lab.take().filter(|(running, _)| *running == setup) {
            Some((_, lab)) => lab,
            None => {
                let binary = self.binary()?.to_owned();
                let n8n = match setup {
                    Setup::Single(version) => Instance::start(version).await?,
                    Setup::QueueMode => Instance::start_in_queue_mode(VERSIONS[0]).await?,
                };
                Lab::on(n8n, binary).await?
            }
        };
        Ok(&mut self.lab.insert((setup, lab)).1)
    }
}

/// A test for each function, named after it below `$prefix`. `$argument` is worked out only when the test runs.
macro_rules! tests {
    ($harness:ident, $prefix:expr, |$shared:ident| $argument:expr; $($test:path),+ $(,)?) => {
        [$({
            let Harness { runtime, shared } = $harness.clone();
            let run = move || {
                let mut $shared = shared.blocking_lock();
                runtime.block_on(async { $test($argument).await }).map_err(|error| format!("{error:#}").into())
            };
            Trial::test(format!("{}::{}", $prefix, stringify!($test)), run).with_ignored_flag(true)
        }),+]
    };
}

#[derive(Clone)]
struct Harness {
    runtime: Handle,
    shared: Arc<Mutex<Shared>>,
}

fn main() -> Result<ExitCode> {
    let runtime = tokio::runtime::Runtime::new()?;
    let harness = Harness { runtime: runtime.handle().clone(), shared: Arc::default() };
    let arguments = Arguments { test_threads: Some(1), ..Arguments::from_args() };
    let outcome = libtest_mimic::run(&arguments, all_tests(&harness));
    // Stops whatever is still running.
    runtime.block_on(async { harness.shared.lock().await.lab = None });
    Ok(outcome.exit_code())
}

fn all_tests(harness: &Harness) -> Vec<Trial> {
    let mut all = Vec::from(tests!(harness, "no_n8n", |shared| shared.binary()?;
        limits::executions_are_refused,
        limits::files_are_refused,
        limits::requests_are_refused,
        protocol::conforms,
        protocol::a_write_is_logged_with_its_caller,
        protocol::a_readers_write_gets_403_from_both_servers,
        tester::scripts_are_typed_and_linted,
        tester::works_in_a_browser,
    ));
    all.extend(tests!(harness, "own_n8n", |shared| shared.binary()?; planted::healthy_runs_raise_no_problem_and_replay_in_silence));
    for (prefix, setup) in [("n8n_2", Setup::Single(VERSIONS[0])), ("n8n_1", Setup::Single(VERSIONS[1]))] {
        all.extend(tests!(harness, prefix, |shared| shared.lab(setup).await?.with_scenarios().await?;
            executions::lists_what_n8n_hides,
            executions::summarises_then_reads_nodes,
            executions::first_reply_shows_each_cause,
            rehearsals::the_scenarios_replay_in_silence,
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
        ));
        all.extend(tests!(harness, prefix, |shared| shared.lab(setup).await?;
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
            rehearsals::an_upstream_fault_is_fixed_and_a_bad_fix_is_caught,
            rehearsals::a_green_wrong_run_is_fixed,
            rehearsals::a_scheduled_workflow_is_fixed,
            rehearsals::it_claims_only_what_it_checked,
            rehearsals::values_are_counted_and_too_much_is_refused,
            rehearsals::the_command_tells_ci_what_happened,
            verdicts::a_computation_on_a_secret_is_not_checked,
            verdicts::an_edit_to_the_trigger_is_never_unchanged,
            verdicts::order_and_the_form_of_an_answer_count,
            verdicts::what_n8n_would_refuse_to_send_is_broken,
            verdicts::a_stop_says_that_the_error_is_gone,
            copies::no_way_to_an_effect_is_open,
            copies::no_secret_enters_a_copy,
            copies::a_copy_goes_when_the_call_or_the_server_ends,
            copies::what_kills_leave_is_hidden_and_swept,
            copies::a_key_that_cannot_remove_a_copy_makes_none,
            live::the_failing_item_is_sent_once,
            live::the_limit_counts_across_passes,
            live::a_sub_workflow_cannot_be_live,
            claims::webhooks_that_live_elsewhere_are_found,
        ));
    }
    all.extend(tests!(harness, "queue_mode", |shared| shared.lab(Setup::QueueMode).await?;
        publishing::proves_a_fix_before_it_goes_live,
        retries::a_sub_workflow_counts_with_its_retries,
        retries::a_success_that_n8n_does_not_keep_is_remembered,
        rehearsals::a_green_wrong_run_is_fixed,
        live::the_failing_item_is_sent_once,
        queue::finds_a_name_in_any_case,
        queue::waits_for_a_run_that_is_queued,
        queue::a_queued_run_is_listed,
        queue::a_queued_retry_from_elsewhere_counts,
        queue::a_member_proves_a_fix_too,
    ));
    all
}
