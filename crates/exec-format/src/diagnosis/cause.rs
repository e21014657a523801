//! Follows a failure through sub-workflows and AI sub-nodes down to its first cause.

use json_view::Limits;

use super::children::{calls_workflow, child_behind};
use super::{Edited, Failure, Site, failed_run};
use crate::Case;
use crate::reader::{NodeRun, Reader};

/// How many sub-workflows deep a failure is followed.
const MOST_LEVELS: usize = 8;

/// A failed run and, in order, the failed runs behind it.
pub(super) struct Followed<'a> {
    pub(super) runs: Vec<NodeRun<'a>>,
    /// A failed child with no failed node.
    last_child: Option<Reader<'a>>,
    not_followed: Option<String>,
}

pub(super) fn follow<'a>(case: &'a Case, start: NodeRun<'a>) -> Followed<'a> {
    let mut followed = Followed { runs: vec![start], last_child: None, not_followed: None };
    let (mut run, mut levels) = (start, 0);
    // Sub-nodes can be linked in a circle, so steps are bounded too.
    while followed.runs.len() < MOST_LEVELS * 4 {
        if let Some(sub_run) = failed_sub_run(run) {
            run = sub_run;
        } else if levels == MOST_LEVELS && calls_workflow(run) {
            followed.not_followed = Some(format!("the limit of {MOST_LEVELS} levels of sub-workflows was met"));
            break;
        } else {
            let child = child_behind(case, run).unwrap_or_else(|why| {
                followed.not_followed = Some(why);
                None
            });
            let Some(failed) = child.and_then(failed_run) else {
                followed.last_child = child;
                break;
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
    let is_cause = |sub_run: &NodeRun| {
        let says = |key| sub_run.error().and_then(|own| own.get(key).text()).filter(|words| !words.is_empty());
        let is_repeated = |words: std::borrow::Cow<str>| {
            ["message", "description"]
                .iter()
                .filter_map(|key| error.get(key).text())
                .any(|outer| outer.contains(&*words))
        };
        sub_run.has_failed()
            && (error.at("/node/name").text().as_deref() == Some(sub_run.node.name)
                || ["message", "description"].into_iter().filter_map(says).any(is_repeated))
    };
    let sub_runs = run.sub_runs();
    let last =
        sub_runs.last().filter(|last| last.has_failed() && last.stored.ai_connection.as_deref() != Some("ai_tool"));
    sub_runs.iter().rfind(|sub_run| is_cause(sub_run)).or(last).copied()
}

/// A failure followed down to its first cause.
pub(crate) struct Cause<'a> {
    pub(crate) surface: Site<'a>,
    deepest: Option<Site<'a>>,
    pub(crate) chain: Vec<String>,
    not_followed: Option<String>,
}

impl<'a> Cause<'a> {
    /// The cause of the failure of `reader`'s execution, if it failed.
    pub(crate) fn of_execution(case: &'a Case, reader: Reader<'a>) -> Option<Self> {
        let whole = || Self {
            surface: Site::of_workflow(reader),
            deepest: None,
            chain: vec![reader.meta().id.clone()],
            not_followed: None,
        };
        reader.meta().has_failed().then(|| failed_run(reader).map_or_else(whole, |run| Self::of_run(case, run)))
    }

    pub(crate) fn of_run(case: &'a Case, run: NodeRun<'a>) -> Self {
        let Followed { runs, last_child, not_followed } = follow(case, run);
        let mut chain: Vec<String> =
            runs.iter().map(|run| run.node.reader).chain(last_child).map(|reader| reader.meta().id.clone()).collect();
        chain.dedup();
        let deepest = last_child
            .filter(|child| child.stored.error.is_some())
            .map(Site::of_workflow)
            .or_else(|| runs.iter().skip(1).next_back().map(|run| Site::of(*run)));
        Self { surface: Site::of(run), deepest, chain, not_followed }
    }

    /// Where it first went wrong.
    pub(crate) fn root(&self) -> &Site<'a> {
        self.deepest.as_ref().unwrap_or(&self.surface)
    }

    pub(crate) fn message(&self) -> String {
        let (surface, root) = (&self.surface, self.root());
        let headline = root.fault.headline();
        let who = |site: &Site<'a>| site.node_name().unwrap_or("The workflow");
        match &self.deepest {
            None if surface.reader.meta().status == "crashed" => format!(
                "n8n crashed{}: {headline}",
                surface.node_name().map(|name| format!(" while {name} ran")).unwrap_or_default()
            ),
            None if !surface.is_recorded() => "Failed, at an unknown place".into(),
            None if surface.run.is_none() => format!("The workflow failed outside any node: {headline}"),
            None => format!("{} failed{}: {headline}", who(surface), surface.place()),
            Some(root) if self.chain.len() > 1 => {
                format!(
                    "{} failed{} because {} failed in sub-execution {}: {headline}",
                    who(surface),
                    surface.place(),
                    who(root),
                    root.reader.meta().id
                )
            }
            Some(root) => {
                format!("{} failed{} because {} failed: {headline}", who(surface), surface.place(), who(root))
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
