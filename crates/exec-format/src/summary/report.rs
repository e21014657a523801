//! Works out everything that a summary can say, and chooses what fits its budget.

use crate::calls;
use json_view::{Budget, Call, Limits, Reply};

use super::{NodeRow, Statistics, Summary};
use crate::diagnosis::{self, Cause, Culprit, Edited, Inquiry};
use crate::words::{duration, plural, time};
use crate::{Case, Failure, Finding, FindingKind, QueryError};
use n8n_model::Status;
use n8n_model::{NodeRuns, Reader};

/// How much of each part a summary shows.
#[derive(Clone, Copy)]
struct Level {
    nodes: usize,
    findings: usize,
    item: Limits,
    error: Limits,
}

const fn level(nodes: usize, findings: usize, item: Limits, error: Limits) -> Level {
    Level { nodes, findings, item, error }
}

const ERROR: Limits = Limits::new(400, 5, 20, 5);
const ITEM: Limits = Limits::new(100, 3, 25, 4);
/// The list of nodes goes first, then the item's details, then findings; the error is the last thing to go.
const LEVELS: [Level; 8] = [
    level(usize::MAX, usize::MAX, ITEM, ERROR),
    level(10, 6, ITEM, ERROR),
    level(5, 4, Limits::new(60, 2, 16, 3), ERROR),
    level(3, 3, Limits::new(40, 1, 12, 2), ERROR),
    level(1, 2, Limits::new(24, 1, 8, 1), Limits::new(250, 3, 10, 4)),
    level(1, 1, Limits::new(16, 1, 4, 1), Limits::new(150, 2, 6, 3)),
    level(0, 0, Limits::FOLDED, Limits::new(100, 1, 6, 2)),
    level(0, 0, Limits::FOLDED, Limits::new(40, 1, 4, 1)),
];

/// Everything that a summary can say, worked out once.
pub(crate) struct Report<'a> {
    reader: Reader<'a>,
    pub(crate) message: String,
    pub(crate) head: Summary,
    pub(crate) rows: Vec<NodeRow>,
    pub(crate) not_reached: Vec<&'a str>,
    pub(crate) cause: Option<Cause<'a>>,
    culprit: Option<Culprit<'a>>,
    edited: Option<Edited>,
    pub(crate) findings: Vec<Finding>,
    /// The node that it stopped at.
    focus: Option<&'a str>,
}

impl Case {
    /// The summary and diagnosis. With `node_offset`, a page of the node list alone, from that node on.
    pub fn summary(&self, node_offset: Option<usize>, budget: Budget) -> Result<Reply<Summary>, QueryError> {
        let report = Report::of(self);
        let total = report.rows.len() + report.not_reached.len();
        match node_offset {
            None => Ok(budget
                .first_fitting(LEVELS, level(0, 0, Limits::FOLDED, Limits::FOLDED), |level| report.opening(level))),
            Some(offset) if offset >= total.max(1) => Err(QueryError::PastLastNode { offset, total }),
            Some(offset) => Ok(budget.largest(1, (total - offset).min(budget.tokens() / 3), |count| {
                let mut summary = report.with_nodes(offset, count, offset + count);
                summary.guidance.extend((offset + count < total).then(|| report.nodes_call(offset + count)));
                Reply::new(report.message.clone(), summary)
            })),
        }
    }
}

impl<'a> Report<'a> {
    pub(crate) fn of(case: &'a Case) -> Self {
        let reader = case.reader();
        let meta = reader.meta();
        let rows: Vec<NodeRow> = reader.executed().map(NodeRow::of).collect();
        let not_reached: Vec<&str> = reader.not_reached().collect();
        let statuses: Vec<&Status> = reader.executed().filter_map(NodeRuns::status).collect();
        let reported = diagnosis::reported_failure(reader);
        let head = Summary {
            id: meta.id.clone(),
            workflow_id: meta.workflow_id.clone(),
            workflow_name: reader.stored.workflow_name.clone(),
            status: meta.status.to_string(),
            mode: meta.mode.to_string(),
            started_at: meta.started_at.map(time),
            duration: meta.duration().filter(|_| meta.has_ended()),
            parent_id: reader.stored.parent_id.clone().filter(|_| reported.is_none()),
            reports_id: reported.as_ref().and_then(|reported| reported.execution_id.clone()),
            retry_of: meta.retry_of.clone(),
            retry_success_id: meta.retry_success_id.clone(),
            data_missing: diagnosis::missing_data(reader),
            statistics: Statistics {
                total_nodes: rows.len() + not_reached.len(),
                executed_nodes: rows.len(),
                successful_nodes: statuses.iter().filter(|status| ***status == Status::Success).count(),
                failed_nodes: statuses.iter().filter(|status| status.is_failure()).count(),
                total_items_processed: rows.iter().filter_map(|row| row.items).sum(),
            },
            ..Summary::default()
        };
        let (inquiry, cause) = (Inquiry::new(case), Cause::of_execution(case, reader));
        let mut findings = diagnosis::findings(&inquiry, cause.as_ref().map(|cause| cause.root().reader));
        let culprit = cause.as_ref().and_then(|cause| cause.culprit(&inquiry, &findings));
        findings.retain(|finding| !culprit.as_ref().is_some_and(|culprit| finding.repeats(culprit)));
        let (mut message, focus) = match (&cause, diagnosis::unfinished(reader)) {
            (Some(cause), _) => (failure(cause, culprit.as_ref()), cause.surface.node_name()),
            (None, Some(unfinished)) => (unfinished.sentence, unfinished.node_name),
            (None, None) => (success(&head, &findings), None),
        };
        if let Some(reported) = reported {
            message += &format!("; {}", reported.sentence);
        }
        if let Some(why) = head.data_missing.as_ref().filter(|_| rows.is_empty()) {
            message += &format!("; {why}");
        }
        // Without data, nothing says that a node was not reached.
        let not_reached = if rows.is_empty() && reader.stored.error.is_none() { Vec::new() } else { not_reached };
        let edited = cause.as_ref().and_then(|cause| diagnosis::edited_since(case, cause.root().run?.node).ok()?);
        Self { reader, message, head, rows, not_reached, cause, culprit, edited, findings, focus }
    }

    /// The failure, with its error and its item within these limits.
    pub(crate) fn failure(&self, error: Limits, item: Limits) -> Option<Failure> {
        let origin = self.culprit.as_ref().map(|culprit| culprit.origin(&self.head.id));
        Some(Failure { origin, ..self.cause.as_ref()?.report(self.edited, error, item) })
    }

    fn opening(&self, level: Level) -> Reply<Summary> {
        let at = self
            .rows
            .iter()
            .position(|row| Some(row.node_name.as_str()) == self.focus)
            .map_or(self.rows.len(), |at| at + 1);
        let start = at.saturating_sub(level.nodes);
        let mut summary = self.with_nodes(start, level.nodes, self.rows.len().saturating_add(level.nodes));
        summary.failure = self.failure(level.error, level.item);
        summary.findings = self.findings.iter().take(level.findings).cloned().collect();
        summary.findings_omitted = Some(self.findings.len() - summary.findings.len()).filter(|omitted| *omitted > 0);

        summary.guidance = self.guidance(level.findings);
        if summary.nodes_omitted.is_some() {
            summary.guidance.push(self.nodes_call(0));
        }
        Reply::new(self.message.clone(), summary)
    }

    /// The calls that lead on from a summary which shows `shown_findings` findings.
    fn guidance(&self, shown_findings: usize) -> Vec<Call> {
        let mut wanted = Vec::new();
        match &self.cause {
            Some(cause)
                if self.culprit.as_ref().is_some_and(|culprit| Some(culprit.node.name) != cause.root().node_name()) =>
            {
                wanted.extend([Some(cause.root().call()), cause.root().trace_call()].into_iter().flatten());
            }
            Some(cause) => wanted.extend([cause.root().call(), cause.surface.call()]),
            None => wanted.extend(self.findings.first().map(|worst| worst.call.clone())),
        }
        if let Some(unshown) = self.findings.get(shown_findings) {
            wanted.push(unshown.seen_at.clone());
        }
        if let Some(id) = &self.head.reports_id {
            wanted.push(Call::new("get_execution").with("id", id.as_str()));
        }
        let mut guidance = Vec::new();
        for call in wanted {
            if !guidance.contains(&call) {
                guidance.push(call);
            }
        }
        if guidance.is_empty() { Vec::from_iter(self.call_to_last_step()) } else { guidance }
    }

    /// Opens the node that it stopped at, or else what its trigger was given.
    fn call_to_last_step(&self) -> Option<Call> {
        if let Some(node) = self.focus.and_then(|name| self.reader.node(name)).or_else(|| self.reader.last_node()) {
            return Some(calls::open_node(node));
        }
        self.reader.view(self.reader.stored.pending).elements().next()?;
        let call = calls::on_execution(self.reader, "get_execution_by_node");
        Some(call.with("path", "/data/executionData/nodeExecutionStack/0/data"))
    }

    /// The summary with up to `count` rows from `start` on, and the unreached nodes that stand before `end`. Those are
    /// numbered after the rows.
    fn with_nodes(&self, start: usize, count: usize, end: usize) -> Summary {
        let available_nodes: Vec<NodeRow> = self.rows.iter().skip(start).take(count).cloned().collect();
        let names = self
            .not_reached
            .iter()
            .take(end.saturating_sub(self.rows.len()))
            .skip(start.saturating_sub(self.rows.len()));
        let not_reached: Vec<String> = names.map(|name| name.to_string()).collect();
        let omitted = self.rows.len() + self.not_reached.len() - available_nodes.len() - not_reached.len();
        Summary {
            node_offset: (omitted > 0).then_some(start),
            nodes_omitted: (omitted > 0).then_some(omitted),
            available_nodes,
            not_reached,
            ..self.head.clone()
        }
    }

    fn nodes_call(&self, offset: usize) -> Call {
        calls::on_execution(self.reader, "get_execution").with("nodeOffset", offset)
    }
}

/// What failed, and then where its value went wrong.
fn failure(cause: &Cause, culprit: Option<&Culprit>) -> String {
    match culprit {
        Some(culprit) => format!("{}. {}", cause.message().trim_end_matches('.'), culprit.sentence()),
        None => cause.message(),
    }
}

/// It says "but" only for a problem. Otherwise it says how the run ended.
fn success(head: &Summary, findings: &[Finding]) -> String {
    let problems = findings.iter().filter(|finding| finding.is_problem()).count();
    if let Some(first) = findings.first().filter(|first| first.is_problem()) {
        let more =
            if problems > 1 { format!(" (and {})", plural(problems - 1, "more problem")) } else { String::new() };
        return format!("Succeeded, but {}{more}", first.sentence());
    }
    let mut message =
        format!("Succeeded{}", head.duration.map(|millis| format!(" in {}", duration(millis))).unwrap_or_default());
    let Statistics { executed_nodes, total_nodes, .. } = head.statistics;
    if executed_nodes > 0 {
        message += &format!(": {executed_nodes} of {} ran", plural(total_nodes, "node"));
    }
    // An optional field that is absent says nothing about how it went.
    let telling = findings.iter().filter(|note| note.kind != FindingKind::MissingField);
    message.extend(
        telling.min_by_key(|note| note.kind != FindingKind::DisabledNode).map(|note| format!("; {}", note.sentence())),
    );
    message
}
