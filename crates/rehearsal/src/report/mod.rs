//! The reply on one rehearsal: its verdict in words, and the evidence within a budget.

mod played;

use exec_format::{Case, Failure, Finding, SUMMARY_BUDGET, normalised};
use json_view::{Budget, Call, Limits, Reply, child_pointer, clip};
use serde::Serialize;
use serde_with::skip_serializing_none;

use self::played::Row;
use crate::outcome::Played;
use crate::replay::End;
use crate::{Outcome, Verdict};

/// What a rehearsal showed.
#[skip_serializing_none]
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    /// How the draft did.
    pub verdict: Verdict,
    /// The id under which its runs can be read for a while.
    pub id: Option<String>,
    /// The execution that it was rehearsed on.
    pub execution_id: Option<String>,
    /// The requests of each node that acts, and of each that only reads and now asks for something else.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub would_send: Vec<Row>,
    /// How many more such nodes there are.
    pub would_send_omitted: Option<usize>,
    /// The first node whose items differ, and the last node if its do.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<Row>,
    /// The nodes with an answer that was not recorded for that very request.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub assumed: Vec<String>,
    /// A failure that the recorded run did not have.
    pub failure: Option<Failure>,
    /// The problems that the rehearsed run shows.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<Finding>,
    /// What was done otherwise than one might expect.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// Calls that lead on.
    pub guidance: Vec<Call>,
}

/// How many rows a report has, and how much of each value.
const LEVELS: [(usize, Limits); 5] = [
    (12, Limits::new(200, 4, 14, 4)),
    (8, Limits::new(80, 2, 10, 3)),
    (5, Limits::new(50, 1, 6, 3)),
    (3, Limits::new(30, 1, 4, 2)),
    (1, Limits::new(24, 1, 2, 2)),
];

impl Outcome {
    /// The report. `case` is that of [`Outcome::execution`], and `notes` are the caller's own.
    pub fn report(&self, case: Option<&Case>, notes: &[String], budget: Budget) -> Reply<Report> {
        let head = Report {
            verdict: self.verdict,
            id: self.execution().map(|execution| execution.meta().id.clone()),
            execution_id: self.execution_id.clone(),
            would_send: Vec::new(),
            would_send_omitted: None,
            changes: Vec::new(),
            assumed: Vec::new(),
            failure: None,
            findings: Vec::new(),
            notes: notes.to_vec(),
            guidance: Vec::new(),
        };
        let played = match &self.played {
            Ok(played) => played,
            Err(why) => {
                let guidance =
                    Vec::from_iter(head.execution_id.as_deref().map(|id| Call::new("get_execution").with("id", id)));
                return Reply::new(format!("Unreliable, so nothing was checked: {why}"), Report { guidance, ..head });
            }
        };
        let summary = case.and_then(|case| case.summary(None, SUMMARY_BUDGET).ok());
        let problems = summary.as_ref().map(|summary| played.problems(&summary.data)).unwrap_or_default();
        let message = self.message(played, summary.as_ref().map_or("", |summary| &summary.message), problems.first());
        let build = |(rows, limits): (usize, Limits)| {
            // The diagnosis shrinks with the rest.
            let diagnosis = case.and_then(|case| case.summary(None, Budget::new(budget.tokens() * rows / 12)).ok());
            let failure = diagnosis.filter(|_| self.is_new_failure(played)).and_then(|summary| summary.data.failure);
            let report = Report {
                would_send: played
                    .shown_senders(rows)
                    .into_iter()
                    .map(|sender| played.sender_row(sender, limits))
                    .collect(),
                would_send_omitted: Some(played.senders.len().saturating_sub(rows)).filter(|omitted| *omitted > 0),
                changes: played.change_rows(limits),
                assumed: played.assumed().into_iter().take(rows).map(String::from).collect(),
                failure,
                findings: problems.iter().take(rows / 4).cloned().collect(),
                notes: notes.iter().chain(played.notes.iter().take(rows)).cloned().collect(),
                guidance: self.guidance(played, case, rows),
                ..head.clone()
            };
            Reply::new(message.clone(), report)
        };
        budget.first_fitting(LEVELS, (0, Limits::FOLDED), build)
    }

    fn is_new_failure(&self, played: &Played) -> bool {
        let End::Failed { is_recorded, .. } = played.replay.end else { return false };
        let recorded = self.recorded.as_ref().and_then(|recorded| failure_of(recorded));
        played.verdict == Verdict::Broken || (!is_recorded && recorded != failure_of(&played.replay.execution))
    }

    /// `diagnosis` is what the summary of the rehearsed run says.
    fn message(&self, played: &Played, diagnosis: &str, problem: Option<&Finding>) -> String {
        let run =
            self.recorded.as_ref().map_or("the input".into(), |recorded| format!("execution {}", recorded.meta().id));
        let sending = played.most_notable().map(|sender| format!("; {}", played.sending(sender))).unwrap_or_default();
        let mut message = match (played.verdict, &played.replay.end) {
            (_, End::Failed { .. }) if played.is_live() => format!("{}, and {diagnosis}", played.sent_in_words()),
            (_, End::Stopped(node)) if played.is_live() => {
                format!(
                    "{}, and the run went on up to {node}, which has no recorded answer{sending}",
                    played.sent_in_words()
                )
            }
            (_, End::Finished) if played.is_live() => {
                format!("{}, and the run went on to its end", played.sent_in_words())
            }
            (_, End::Stopped(node)) => {
                let start =
                    played.mended().map_or("Stopped".into(), |mended| format!("{mended} no longer fails. Stopped"));
                format!(
                    "{start} at {node}, which has no recorded answer{sending}. Whether that would be accepted is not known; mocks let it go on"
                )
            }
            (Verdict::Broken, _) if self.recorded.is_some() => format!("Broken: {run} worked, and now {diagnosis}"),
            (Verdict::Broken, _) => format!("It fails on the input: {diagnosis}"),
            (Verdict::StillFails, _) if !played.has_edits => {
                format!("Still fails, as the draft is what {run} ran: {diagnosis}")
            }
            (Verdict::StillFails, End::Failed { is_recorded: true, .. }) => {
                format!("Still fails, going by the recorded answer to the same request: {diagnosis}")
            }
            (Verdict::StillFails, _) if self.is_new_failure(played) => {
                format!("Still fails, in another way: {diagnosis}")
            }
            (Verdict::StillFails, _) => format!("Still fails: {diagnosis}"),
            (Verdict::Fixed, _)
                if let Some(failed) =
                    played.failed_before.as_deref().filter(|name| played.assumed().contains(name)) =>
            {
                format!(
                    "Fixed only if the request of {failed} now succeeds, which is not known: {run} then runs to the end{sending}"
                )
            }
            (Verdict::Fixed, _) => format!("Fixed: {run} now runs to the end{sending}"),
            (Verdict::Unchanged, _) if !played.has_edits => {
                format!("Unchanged: the draft is what {run} ran, and it replays as recorded")
            }
            (Verdict::Unchanged, _) => format!("Unchanged: on {run} it would send the same"),
            _ if !played.is_compared => format!("It ran to the end on {run}{sending}"),
            _ => format!(
                "Changed: {}",
                played.most_notable().map_or_else(|| played.result(), |sender| played.sending(sender))
            ),
        };
        message.extend(
            problem
                .filter(|_| played.replay.end == End::Finished)
                .map(|problem| format!("; but {}", problem.sentence())),
        );
        let doubt = played
            .doubt
            .as_ref()
            .map(|doubt| format!("Not checked, as {doubt}. Apart from that: "))
            .unwrap_or_default();
        format!("{doubt}{}. {}", message.trim_end_matches('.'), played.caveat())
    }

    /// What happened, in words that are the same for executions in which the same happened.
    pub(crate) fn kind_of_change(&self) -> String {
        let played = match &self.played {
            Ok(played) => played,
            Err(why) => return why.clone(),
        };
        let sending = || played.most_notable().map(|sender| played.kind_of_sending(sender));
        match (&played.replay.end, self.verdict) {
            (_, Verdict::Unreliable) => played.doubt.clone().unwrap_or_default(),
            (End::Failed { node, .. }, _) => {
                let error =
                    Case::new(played.replay.execution.clone()).root_cause().map(|cause| cause.failed.error.headline);
                format!("{node} fails: {}", clip(&error.unwrap_or_default(), 150))
            }
            (End::Stopped(node), _) => format!(
                "{}{node} has no recorded answer{}",
                played.mended().map(|mended| format!("{mended} no longer fails; ")).unwrap_or_default(),
                sending().map(|what| format!("; {what}")).unwrap_or_default()
            ),
            (End::Finished, Verdict::Changed) => sending().unwrap_or_else(|| played.result()),
            (End::Finished, _) => String::new(),
        }
    }

    fn guidance(&self, played: &Played, case: Option<&Case>, rows: usize) -> Vec<Call> {
        let id = played.replay.execution.meta().id.as_str();
        let open = Call::new("get_execution_by_node").with("id", id);
        let mut calls = Vec::new();
        let failed = if let End::Failed { node, .. } = &played.replay.end { Some(node) } else { None };
        // A sub-workflow is not run from its caller, so a fix inside it shows only on its own execution.
        let child = case.and_then(Case::root_cause).map(|cause| cause.failed.execution_id).filter(|child| child != id);
        let callers = played.senders.iter().filter(|sender| Some(&sender.name) == failed || sender.unanswered > 0);
        for sender in callers.take(1) {
            let call = sender.calls.as_ref().map(|called| Call::new("rehearse_workflow").with("id", called.as_str()));
            let is_its_own = case
                .and_then(|case| case.summary(None, SUMMARY_BUDGET).ok()?.data.failure?.chain)
                .is_some_and(|chain| chain.len() == 2);
            calls.extend(call.map(|call| call.with("executionId", child.clone().filter(|_| is_its_own))));
        }
        match played.most_notable() {
            _ if self.is_new_failure(played) => calls.push(open),
            _ if played.senders.len() > rows => calls.push(open.with("path", "/requests")),
            _ if let Some(live) = played.senders.iter().find(|sender| sender.sent > 0) => {
                calls.push(open.with("nodeName", live.name.as_str()))
            }
            Some(sender) if sender.requests.count > 0 => {
                calls.push(open.with("path", child_pointer("/requests", &sender.name)))
            }
            _ => calls.extend(played.changes.first().map(|(name, _)| open.with("nodeName", name.as_str()))),
        }
        calls
    }
}

/// The node that an execution failed at, and its error without what varies.
fn failure_of(execution: &exec_format::Execution) -> Option<(&str, String)> {
    let run = execution.reader().failed_run()?;
    Some((run.node.name, normalised(&run.error()?.message()?)))
}
