//! What a finding says.

use json_view::{Call, Shown};
use n8n_model::{NodeRun, NodeRuns};
use serde::Serialize;
use serde_with::skip_serializing_none;

use crate::calls;
use crate::diagnosis::{Culprit, ErrorDetail};

/// Whether a finding shows that something is wrong.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Severity {
    /// There is evidence that it is.
    Problem,
    /// It may well be as it should.
    Note,
}

/// The kinds of finding.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum FindingKind {
    /// A sub-workflow failed, and its caller did not.
    FailedChild,
    /// A tool or model failed, and its agent did not.
    FailedTool,
    /// n8n ran a node without a parameter that the stored workflow has.
    DroppedParameter,
    /// An expression is taken as plain text, or has a space around it that spoils its value.
    BadExpression,
    /// A node reads a field that no item has.
    MissingField,
    /// A value that was sent is garbled, or unlike that of the other items.
    BadValue,
    /// A value was taken from another item than the one at hand.
    WrongItem,
    /// A node with Execute Once worked on the first of many different items.
    ExecuteOnce,
    /// Two branches enter a node with no Merge, so that it and the nodes after it ran twice.
    RanTwice,
    /// A node sent the same request more than once.
    RepeatedRequest,
    /// A node failed on some items and continued.
    SwallowedError,
    /// A service answered with a success status, and with a body that says that the request failed.
    FailedAnswer,
    /// A service has more pages than were fetched.
    MorePages,
    /// An agent ran out of iterations.
    AgentGaveUp,
    /// A condition, or the key of a Merge, cannot match as it is written.
    NeverMatches,
    /// A Switch has no rule for some items.
    NoRule,
    /// A loop ended before it had handed out all of its items.
    UnfinishedLoop,
    /// A node got items and passed none on.
    NoItems,
    /// A webhook's caller waited for a node that was not reached.
    NoAnswer,
    /// A node is disabled, and passed its items on untouched.
    DisabledNode,
    /// A node gave pinned test data instead of running.
    PinnedData,
    /// One node took nearly all of the time.
    SlowNode,
}

/// Something worth knowing about a node.
#[skip_serializing_none]
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    /// Whether it shows that something is wrong.
    pub severity: Severity,
    /// What sort of thing it is.
    pub kind: FindingKind,
    /// The node's execution, where that is a sub-execution or the caller of the one asked about.
    pub execution_id: Option<String>,
    /// The node to blame.
    pub node_name: String,
    /// What happened, to be read after the node's name.
    pub detail: String,
    /// Present when this is a guess: what it rests on.
    pub inferred: Option<String>,
    /// The expression or line of code in question.
    pub expression: Option<String>,
    /// How many items, calls or executions it concerns.
    pub count: Option<usize>,
    /// The run of the first of them, if the node has several.
    pub run_index: Option<usize>,
    /// The first few input items of that run that it concerns.
    pub item_indexes: Option<Vec<usize>>,
    /// The error of the first, where it says more than the detail.
    pub error: Option<Shown>,
    /// The same as data, and not shortened.
    #[serde(skip)]
    pub error_detail: Option<ErrorDetail>,
    /// The fields that exist in place of a missing one.
    pub existing_fields: Option<Vec<String>>,
    /// The ids of the executions down to a failed child's cause.
    pub chain: Option<Vec<String>>,
    /// The call that shows it.
    #[serde(skip)]
    pub call: Call,
    /// The call that opens the node at which it showed, whose own reply has it.
    #[serde(skip)]
    pub(crate) seen_at: Call,
    /// Whether an earlier problem would explain it, whichever node that is at.
    #[serde(skip)]
    pub(super) is_consequence: bool,
    #[serde(skip)]
    pub(super) order: Option<(Option<i64>, Option<u64>)>,
}

impl Finding {
    pub(super) fn new(severity: Severity, kind: FindingKind, node: NodeRuns, detail: String) -> Self {
        Self {
            severity,
            kind,
            execution_id: Some(node.reader.meta().id.clone()),
            node_name: node.name.to_owned(),
            detail,
            inferred: None,
            expression: None,
            count: None,
            run_index: None,
            item_indexes: None,
            error: None,
            error_detail: None,
            existing_fields: None,
            chain: None,
            call: calls::open_node(node),
            seen_at: calls::open_node(node),
            is_consequence: false,
            order: node.run(0).map(NodeRun::order),
        }
    }

    pub(super) fn problem(kind: FindingKind, node: NodeRuns, detail: String) -> Self {
        Self::new(Severity::Problem, kind, node, detail)
    }

    pub(super) fn note(kind: FindingKind, node: NodeRuns, detail: String) -> Self {
        Self::new(Severity::Note, kind, node, detail)
    }

    pub(super) fn of_culprit(severity: Severity, kind: FindingKind, culprit: Culprit) -> Self {
        Self {
            call: culprit.call(),
            inferred: culprit.inferred,
            expression: culprit.expression,
            count: culprit.affected,
            existing_fields: Some(culprit.similar_fields).filter(|fields| !fields.is_empty()),
            ..Self::new(severity, kind, culprit.node, culprit.detail)
        }
    }

    /// Whether it only says again what `culprit` did.
    pub(crate) fn repeats(&self, culprit: &Culprit) -> bool {
        use FindingKind::{BadExpression, BadValue, DisabledNode, FailedAnswer, MissingField, RepeatedRequest};
        let is_about_values = matches!(
            self.kind,
            BadExpression | BadValue | DisabledNode | FailedAnswer | MissingField | RepeatedRequest
        );
        let is_the_same = is_about_values && (self.expression.is_none() || self.expression == culprit.expression);
        self.node_name == culprit.node.name && (is_the_same || self.detail == culprit.detail)
    }

    /// Whether it is a problem.
    pub fn is_problem(&self) -> bool {
        self.severity == Severity::Problem
    }

    /// The node's name and what happened.
    pub fn sentence(&self) -> String {
        let place = self.execution_id.as_ref().map(|id| format!(", in execution {id},")).unwrap_or_default();
        let mark = if self.inferred.is_some() { " (inferred)" } else { "" };
        format!("{}{place} {}{mark}", self.node_name, self.detail)
    }
}

impl Severity {
    pub(super) fn problem_if(is_problem: bool) -> Self {
        if is_problem { Self::Problem } else { Self::Note }
    }
}
