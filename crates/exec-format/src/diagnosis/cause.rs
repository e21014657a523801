//! Follows a failure through sub-workflows and AI sub-nodes down to its first cause.

use std::borrow::Cow;

use json_view::Limits;
use n8n_model::{NodeError, Status};

use super::children::{calls_workflow, child_behind};
use super::origin::{culprit_of, or_earlier_problem};
use super::{Culprit, Edited, FailedRun, Failure, Finding, Inquiry};
use crate::Case;
use crate::case::Gap;
use n8n_model::{NodeRun, Reader};

/// How many sub-workflows deep a failure is followed.
const MOST_LEVELS: usize = 8;

/// A failed run and, in order, the failed runs behind it.
pub(super) struct Followed<'a> {
    pub(super) runs: Vec<NodeRun<'a>>,
    /// A failed child with no failed node.
    last_child: Option<Reader<'a>>,
    cut_short: Option<CutShort>,
}

/// Why a failure was not followed to its end.
enum CutShort {
    TooDeep,
    Missing(Gap),
}

impl Followed<'_> {
    /// What would have to be fetched to follow it further.
    pub(super) fn into_gap(self) -> Option<Gap> {
        if let Some(CutShort::Missing(gap)) = self.cut_short { Some(gap) } else { None }
    }
}

pub(super) fn follow<'a>(case: &'a Case, start: NodeRun<'a>) -> Followed<'a> {
    let mut followed = Followed { runs: vec![start], last_child: None, cut_short: None };
    let (mut run, mut levels) = (start, 0);
    // Sub-nodes can be linked in a circle, so steps are bounded too.
    while followed.runs.len() < MOST_LEVELS * 4 {
        if let Some(sub_run) = failed_sub_run(run) {
            run = sub_run;
        } else if levels == MOST_LEVELS && calls_workflow(run) {
            return Followed { cut_short: Some(CutShort::TooDeep), ..followed };
        } else {
            let child = match child_behind(case, run) {
                Ok(child) => child,
                Err(gap) => return Followed { cut_short: Some(CutShort::Missing(gap)), ..followed },
            };
            let Some(failed) = child.and_then(Reader::failed_run) else {
                return Followed { last_child: child, ..followed };
            };
            (run, levels) = (failed, levels + 1);
        }
        followed.runs.push(run);
    }
    followed
}

/// The model or tool that brought an AI node down. One that failed earlier, and that the agent got past, did not.
fn failed_sub_run(run: NodeRun<'_>) -> Option<NodeRun<'_>> {
    let error = run.error()?;
    let sub_runs = run.sub_runs();
    let is_named = |sub_run: &NodeRun| error.node_name().as_deref() == Some(sub_run.node.name);
    let is_repeated = |sub_run: &NodeRun| {
        let mut inner = sub_run.error().into_iter().flat_map(words_of);
        inner.any(|words| words_of(error).any(|outer| outer.contains(&*words)))
    };
    if let Some(cause) =
        sub_runs.iter().rfind(|sub_run| sub_run.has_failed() && (is_named(sub_run) || is_repeated(sub_run)))
    {
        return Some(*cause);
    }
    // An agent goes on after a tool's failure, and not after that of its model or memory.
    sub_runs.last().copied().filter(|last| last.has_failed() && last.stored.ai_connection.as_deref() != Some("ai_tool"))
}

fn words_of(error: NodeError<'_>) -> impl Iterator<Item = Cow<'_, str>> {
    error.message().into_iter().chain(error.description())
}

/// A failure followed down to its first cause.
pub(crate) struct Cause<'a> {
    pub(crate) surface: FailedRun<'a>,
    pub(crate) deepest: Option<FailedRun<'a>>,
    pub(crate) chain: Vec<String>,
    pub(crate) not_followed: Option<String>,
}

impl<'a> Cause<'a> {
    /// The cause of the failure of `reader`'s execution, if it failed.
    pub(crate) fn of_execution(case: &'a Case, reader: Reader<'a>) -> Option<Self> {
        if !reader.meta().has_failed() {
            return None;
        }
        if let Some(run) = reader.failed_run() {
            return Some(Self::of_run(case, run));
        }
        let chain = vec![reader.meta().id.clone()];
        Some(Self { surface: FailedRun::of_workflow(reader), deepest: None, chain, not_followed: None })
    }

    pub(crate) fn of_run(case: &'a Case, run: NodeRun<'a>) -> Self {
        let Followed { runs, last_child, cut_short } = follow(case, run);
        let not_followed = cut_short.map(|why| match why {
            CutShort::TooDeep => format!("the limit of {MOST_LEVELS} levels of sub-workflows was met"),
            CutShort::Missing(gap) => gap.to_string(),
        });
        let mut chain: Vec<String> =
            runs.iter().map(|run| run.node.reader).chain(last_child).map(|reader| reader.meta().id.clone()).collect();
        chain.dedup();
        let deepest = last_child
            .filter(|child| child.stored.error.is_some())
            .map(FailedRun::of_workflow)
            .or_else(|| runs.iter().skip(1).next_back().map(|run| FailedRun::of(*run)));
        Self { surface: FailedRun::of(run), deepest, chain, not_followed }
    }

    /// Where it first went wrong.
    pub(crate) fn root(&self) -> &FailedRun<'a> {
        self.deepest.as_ref().unwrap_or(&self.surface)
    }

    /// The node to blame for the value that it failed on, which may be that of one of `findings`.
    pub(crate) fn culprit(&self, inquiry: &Inquiry<'a>, findings: &[Finding]) -> Option<Culprit<'a>> {
        inquiry.follow_anew();
        or_earlier_problem(inquiry, self, culprit_of(inquiry, self.root()), findings)
    }

    pub(crate) fn message(&self) -> String {
        let (surface, root) = (&self.surface, self.root());
        let headline = root.error.headline();
        let who = |failed: &FailedRun<'a>| failed.node_name().unwrap_or("The workflow");
        match &self.deepest {
            None if surface.reader.meta().status == Status::Crashed => format!(
                "n8n crashed{}: {headline}",
                surface.node_name().map(|name| format!(" while {name} ran")).unwrap_or_default()
            ),
            None if !surface.is_recorded() => "Failed, at an unknown place".into(),
            None if surface.run.is_none() => format!("The workflow failed outside any node: {headline}"),
            None => format!("{} failed{}: {headline}", who(surface), surface.place_in_words()),
            Some(root) if self.chain.len() > 1 => {
                format!(
                    "{} failed{} because {} failed in sub-execution {}: {headline}",
                    who(surface),
                    surface.place_in_words(),
                    who(root),
                    root.reader.meta().id
                )
            }
            Some(root) => {
                format!("{} failed{} because {} failed: {headline}", who(surface), surface.place_in_words(), who(root))
            }
        }
    }

    pub(crate) fn report(&self, edited: Option<Edited>, error: Limits, item: Limits) -> Failure {
        let mut root = self.root().report(Some(error), Some(item));
        match edited {
            Some(Edited::Node(edited)) => root.edited_since = Some(edited),
            Some(Edited::WorkflowSaved) => root.workflow_saved_since = Some(true),
            None => {}
        }
        let chain = (self.chain.len() > 1).then(|| self.chain.clone());
        let Some(deepest) = &self.deepest else {
            return Failure { chain, not_followed: self.not_followed.clone(), ..root };
        };
        if chain.is_some() {
            root.execution_id = Some(deepest.reader.meta().id.clone());
            root.workflow_name = Some(deepest.reader.stored.workflow_name.clone());
        }
        let mut surface = self.surface.report(None, root.input_item.is_none().then_some(item));
        surface.inferred = surface.inferred.filter(|_| surface.item_index.is_some() || root.input_item.is_none());
        Failure { cause: Some(Box::new(root)), chain, not_followed: self.not_followed.clone(), ..surface }
    }
}
