//! How much a failed run had done. n8n stores no output for it, so this goes by the node's kind and the error.

use json_view::pattern;
use n8n_model::node_types::{NodeConfig, OnFailure};

use super::work::items_given;
use crate::diagnosis::FailedRun;
use n8n_model::NodeRun;

/// What an error says about the item that it was raised for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Outcome {
    /// The node could not start on any item.
    NotStarted,
    /// The other side was not reached.
    NotConnected,
    /// The other side said no.
    Refused,
    /// The answer was lost or unreadable, so the other side may have done it.
    Unanswered,
    /// The error is about something else.
    Other,
}

/// The most items that the failed `run` may have acted on.
pub(super) fn items_gone_out(run: NodeRun) -> usize {
    let (failed, total) = (FailedRun::of(run), items_given(run));
    let outcome = match outcome(run, &failed) {
        Outcome::NotStarted => return 0,
        _ if earlier_try_may_have_timed_out(run) => Outcome::Unanswered,
        last_try => last_try,
    };
    let (failing, others) = (usize::from(outcome == Outcome::Unanswered), total - 1);
    let earlier = stated_index(&failed).unwrap_or(others).min(others);
    let config = run.node.config();
    match config.map_or(OnFailure::Unknown, |config| config.on_failure()) {
        OnFailure::SendsAhead
            if earlier == 0 && config.is_some_and(|config| fails_every_item(config, outcome, &failed)) =>
        {
            0
        }
        OnFailure::RollsBack => failing * total,
        OnFailure::Stops => earlier + failing,
        OnFailure::SendsAhead if outcome == Outcome::Other && !failed.error.was_sent() => earlier,
        OnFailure::SendsAhead | OnFailure::MaySendAll => others + failing,
        // Code may have made other requests before the one that was refused.
        OnFailure::Unknown
            if matches!(outcome, Outcome::Refused | Outcome::NotConnected)
                && !config.is_some_and(|config| config.raises_authors_errors()) =>
        {
            others
        }
        OnFailure::Unknown => total,
    }
}

/// Whether the failed `run` may have acted on its input item `index`.
pub(super) fn has_gone_out(run: NodeRun, index: usize) -> bool {
    let failed = FailedRun::of(run);
    let is_lost = outcome(run, &failed) == Outcome::Unanswered || earlier_try_may_have_timed_out(run);
    let is_own_code = run.node.config().is_none_or(|config| config.on_failure() == OnFailure::Unknown);
    let was_refused = stated_index(&failed) == Some(index) && !is_lost && !is_own_code;
    !was_refused && items_gone_out(run) > 0
}

/// How many of its `planned` sub-workflow calls the failed `run` had started.
pub(super) fn started_calls(run: NodeRun, planned: usize) -> usize {
    // An item's index in the error may be that of the sub-workflow's own failure. Only the message is the caller's.
    let words = words(run);
    let index = pattern!("^Error executing workflow with item at index ([0-9]+)").captures(&words);
    let index = index.and_then(|groups| groups.get(1)?.as_str().parse::<usize>().ok());
    let reached = index.map_or(planned, |index| index.saturating_add(1).min(planned));
    let could_not_start = pattern!(
        r"Workflow is not active|Workflow does not exist|sub-workflow .* cannot be called|No information about the workflow"
    );
    reached - usize::from(could_not_start.is_match(&words))
}

/// Whether what stopped the first item must have stopped the others too.
fn fails_every_item(node: NodeConfig, outcome: Outcome, failed: &FailedRun) -> bool {
    let was_not_let_in = outcome == Outcome::Refused && failed.error.http_status() == Some(401) && node.logs_in_alike();
    node.sends_to_one_server_at_once() && (outcome == Outcome::NotConnected || was_not_let_in)
}

/// With Retry On Fail, n8n keeps only the last try's error. The time that the run took, less its pauses, tells whether
/// an earlier try can have waited in vain for an answer.
fn earlier_try_may_have_timed_out(run: NodeRun) -> bool {
    /// No gateway gives up sooner.
    const SHORTEST_TIMEOUT: i64 = 3000;
    let node = run.node.view();
    let tries: i64 = node.get("maxTries").number().unwrap_or(3).clamp(2, 5);
    let pause: i64 = node.get("waitBetweenTries").number().unwrap_or(1000).clamp(0, 5000);
    let timeout =
        run.node.config().and_then(NodeConfig::request_timeout).unwrap_or(SHORTEST_TIMEOUT).min(SHORTEST_TIMEOUT);
    node.get("retryOnFail").is_true() && run.stored.execution_time.unwrap_or(0) - (tries - 1) * pause >= timeout
}

fn stated_index(failed: &FailedRun) -> Option<usize> {
    failed.item_index().filter(|_| failed.inferred.is_none())
}

fn outcome(run: NodeRun, failed: &FailedRun) -> Outcome {
    if let Some(status) = failed.error.http_status() {
        // With these, a gateway says that it has stopped waiting for the service behind it.
        return if matches!(status, ..400 | 504 | 520 | 524) { Outcome::Unanswered } else { Outcome::Refused };
    }
    let words = words(run);
    let no_credential =
        pattern!(r"Credential with ID .* does not exist|Credentials not found|does not have any credentials");
    let not_connected = pattern!(r"connect E[A-Z]+|ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(?:HOST|NET)UNREACH|certificate");
    let database_said_no = pattern!(r"canceling statement|Lock wait timeout");
    let lost = pattern!(
        r"(?i)time(?:d ?|-| )?out|ECONN(?:RESET|ABORTED)|EPIPE|hang up|aborted|connection (?:was |to the server was )?(?:closed|terminated|lost)|response.* not valid|invalid json in response"
    );
    if no_credential.is_match(&words) {
        Outcome::NotStarted
    } else if not_connected.is_match(&words) {
        Outcome::NotConnected
    } else if database_said_no.is_match(&words) {
        Outcome::Refused
    } else if lost.is_match(&words) || run.node.reader.stored.is_emptied_by_policy {
        Outcome::Unanswered
    } else {
        Outcome::Other
    }
}

/// All that the error says, without its stack and its copy of the node.
fn words(run: NodeRun) -> String {
    let Some(error) = run.error() else { return String::new() };
    let own = [error.message(), error.description(), error.http_code()].into_iter().flatten();
    let said = own.chain(error.system_codes()).chain(error.original_messages());
    said.collect::<Vec<_>>().join("\n")
}
