//! The reply on one rehearsal: its verdict in words, and the evidence within a budget.

use exec_format::{Case, Failure, Finding, SUMMARY_BUDGET, Summary, listed, normalised, plural};
use json_view::{Budget, Call, Excerpt, Limits, Raw, Redactor, Reply, Shown, child_pointer, clip};
use serde::Serialize;
use serde_json::Value;
use serde_with::skip_serializing_none;

use crate::changes::{Difference, Example};
use crate::outcome::{Played, Sender};
use crate::replay::End;
use crate::requests::How;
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

/// The requests or the items of one node.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Row {
    node_name: String,
    requests: Option<usize>,
    items: Option<usize>,
    /// How many of the requests were sent for real.
    sent: Option<usize>,
    /// How many there were, where there were any and that is another number.
    before: Option<usize>,
    changed: Option<usize>,
    added: Option<usize>,
    removed: Option<usize>,
    /// The place of the first that differs.
    index: Option<usize>,
    /// Its fields that differ.
    diff: Option<Shown>,
    /// The whole of it.
    example: Option<Shown>,
    /// True if it rests on an assumed answer.
    assumed: Option<bool>,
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
                changes: played
                    .changes
                    .iter()
                    .map(|(name, items)| Row {
                        items: Some(items.count),
                        ..row(name, items, played.redactor(), limits)
                    })
                    .collect(),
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
        self.verdict == Verdict::Broken || (!is_recorded && recorded != failure_of(&played.replay.execution))
    }

    /// `diagnosis` is what the summary of the rehearsed run says.
    fn message(&self, played: &Played, diagnosis: &str, problem: Option<&Finding>) -> String {
        let run =
            self.recorded.as_ref().map_or("the input".into(), |recorded| format!("execution {}", recorded.meta().id));
        let sending = played.most_notable().map(|sender| format!("; {}", played.sending(sender))).unwrap_or_default();
        let mut message = match (self.verdict, &played.replay.end) {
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
                format!(
                    "Stopped at {node}, which has no recorded answer{sending}. Whether that would be accepted is not known; mocks let it go on"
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
        format!("{}. {}", message.trim_end_matches('.'), played.caveat())
    }

    /// What happened, in words that are the same for executions in which the same happened.
    pub(crate) fn kind_of_change(&self) -> String {
        let played = match &self.played {
            Ok(played) => played,
            Err(why) => return why.clone(),
        };
        let sending = || played.most_notable().map(|sender| played.kind_of_sending(sender));
        match (&played.replay.end, self.verdict) {
            (End::Failed { node, .. }, _) => {
                let error =
                    Case::new(played.replay.execution.clone()).root_cause().map(|cause| cause.failed.error.headline);
                format!("{node} fails: {}", clip(&error.unwrap_or_default(), 150))
            }
            (End::Stopped(node), _) => format!(
                "{node} has no recorded answer{}",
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

impl Played {
    fn redactor(&self) -> &Redactor {
        self.replay.execution.redactor()
    }

    fn is_live(&self) -> bool {
        self.senders.iter().any(|sender| sender.sent > 0)
    }

    /// The problems of the run, but for those that only come of a mock being the same for every item.
    fn problems(&self, summary: &Summary) -> Vec<Finding> {
        let is_mocked = self.senders.iter().any(|sender| sender.mocked > 0);
        let is_telling = |finding: &&Finding| {
            let is_cut_short = self.is_live() && finding.kind == exec_format::FindingKind::UnfinishedLoop;
            finding.is_problem()
                && !is_cut_short
                && !(is_mocked && finding.kind == exec_format::FindingKind::RepeatedRequest)
        };
        summary.findings.iter().filter(is_telling).cloned().collect()
    }

    pub(crate) fn assumed(&self) -> Vec<&str> {
        let is_doubtful = |sender: &&Sender| sender.assumed + sender.mocked + sender.unneeded > 0;
        self.senders.iter().filter(is_doubtful).map(|sender| sender.name.as_str()).collect()
    }

    fn sent_in_words(&self) -> String {
        let live = self.senders.iter().filter(|sender| sender.sent > 0);
        listed(live.map(|sender| format!("{} ran for real on {}", sender.name, plural(sender.sent, "item"))))
    }

    /// What was sent, and what is only assumed.
    fn caveat(&self) -> String {
        let mut caveat = String::from(if self.is_live() { "Nothing else was sent" } else { "Nothing was sent" });
        let assumed = self.assumed();
        if !assumed.is_empty() {
            let more = if assumed.len() > 3 { " and others" } else { "" };
            caveat += &format!("; what {}{more} would answer is assumed", listed(assumed.iter().take(3)));
        }
        caveat
    }

    /// The node whose requests say most about the rehearsal.
    fn most_notable(&self) -> Option<&Sender> {
        let is_stop = |sender: &&Sender| self.replay.end == End::Stopped(sender.name.clone());
        let is_live = |sender: &&Sender| sender.sent > 0;
        let mut differing = self.senders.iter().filter(|sender| sender.requests.is_some());
        self.senders.iter().find(is_stop).or(self.senders.iter().find(is_live)).or(differing.next())
    }

    /// Up to `most` senders in their order, those that differ before those that do not.
    fn shown_senders(&self, most: usize) -> Vec<&Sender> {
        let notable = self.most_notable().map(|sender| &sender.name);
        let mut ranked: Vec<(usize, &Sender)> = self.senders.iter().enumerate().collect();
        ranked.sort_by_key(|(_, sender)| (Some(&sender.name) != notable, !sender.requests.is_some()));
        ranked.truncate(most);
        ranked.sort_by_key(|(at, _)| *at);
        ranked.into_iter().map(|(_, sender)| sender).collect()
    }

    fn sender_row(&self, sender: &Sender, limits: Limits) -> Row {
        let mut row = Row {
            requests: Some(sender.requests.count),
            sent: Some(sender.sent).filter(|sent| *sent > 0),
            assumed: sender.follows_assumed.then_some(true),
            ..row(&sender.name, &sender.requests, self.redactor(), limits)
        };
        // The request that it stopped at, or sent, is shown whole.
        let requests = self.replay.requests.get(&sender.name).map_or(&[][..], Vec::as_slice);
        let is_open =
            |at: &usize| requests.get(*at).is_some_and(|request| matches!(request.how, How::None | How::Live));
        let at = row
            .index
            .filter(is_open)
            .or((0..requests.len()).find(is_open))
            .or(row.index.filter(|_| row.example.is_some()));
        if let Some(request) = at.and_then(|at| requests.get(at)) {
            row.diff = row.diff.filter(|_| at == row.index);
            (row.index, row.example) = (at, Some(self.redactor().excerpt(&request.plain().to_string()).show(limits)));
        }
        row
    }

    /// `Send would send 40 requests, 1 of them changed: body.email null → "a@example.com"`
    fn sending(&self, Sender { name, requests, .. }: &Sender) -> String {
        let Difference { count, before, changed, added, removed, example } = requests;
        let parts = [(*changed, "changed"), (*added, "new"), (*removed, "no longer sent")];
        let parts = parts.into_iter().filter(|(count, _)| *count > 0).map(|(count, word)| format!("{count} {word}"));
        let how = match (*before, listed(parts)) {
            (0, _) => String::new(),
            (_, parts) if parts.is_empty() => ", as before".into(),
            (_, parts) => format!(", {parts}"),
        };
        let fields = example.as_ref().map(|example| example.fields(self.redactor())).unwrap_or_default();
        let first = fields.iter().next().map(|(field, change)| format!(": {field} {}", change_in_words(change)));
        format!("{name} would send {}{how}{}", plural(*count, "request"), first.unwrap_or_default())
    }

    fn kind_of_sending(&self, Sender { name, requests, .. }: &Sender) -> String {
        let fields = requests.example.as_ref().map(|example| example.fields(self.redactor())).unwrap_or_default();
        match (requests.added > 0, requests.removed > 0) {
            _ if !fields.is_empty() => format!("{name} now sends another {}", listed(fields.keys().take(3))),
            (true, true) => format!("{name} now sends for other items"),
            (true, false) if requests.before == 0 => format!("{name} now sends"),
            (true, false) => format!("{name} now sends more"),
            (false, true) => format!("{name} now sends less"),
            (false, false) => format!("{name} sends as before"),
        }
    }

    fn result(&self) -> String {
        format!("the last node, {}, gives other items", self.changes.last().map_or("", |(name, _)| name))
    }
}

fn row(name: &str, difference: &Difference, redactor: &Redactor, limits: Limits) -> Row {
    let some = |count: usize| Some(count).filter(|count| *count > 0 && difference.before > 0);
    let example = difference.example.as_ref().filter(|_| difference.is_some());
    let fields =
        example.map(|example| Value::from(example.fields(redactor)).to_string()).filter(|fields| fields != "{}");
    let whole = |Example { before, after, .. }: &Example| {
        let json = after.as_ref().or(before.as_ref())?;
        Some(Excerpt::from(redactor.view(Raw::at(json, 0..json.len()))).show(limits))
    };
    Row {
        node_name: name.to_owned(),
        before: Some(difference.before).filter(|before| ![0, difference.count].contains(before)),
        changed: some(difference.changed),
        added: some(difference.added),
        removed: some(difference.removed),
        index: example.and_then(|example| example.index),
        example: example.filter(|_| fields.is_none()).and_then(whole),
        diff: fields.map(|fields| Excerpt::json(&fields).show(Limits { depth: limits.depth + 1, ..limits })),
        ..Row::default()
    }
}

fn change_in_words(change: &Value) -> String {
    let side = |key: &str| {
        change.get(key).map_or("absent".into(), |value| {
            Excerpt::json(&value.to_string()).show(Limits::new(70, 1, 3, 1)).json().to_owned()
        })
    };
    if change.is_object() {
        format!("was {}, and is now {}", side("from"), side("to"))
    } else {
        "has another secret".into()
    }
}
