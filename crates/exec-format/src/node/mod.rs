//! One run of one node: its parameters, its error, and a page of its input and output.

mod items;
mod turns;
mod value;

use crate::calls;
use json_view::{Budget, Call, Excerpt, Page, Reply, Shown};
use serde::Serialize;
use serde_with::skip_serializing_none;

use self::items::Pager;
pub use self::items::{Items, Side};
use self::turns::Conversation;
use crate::diagnosis::{self, FailedRun, Inquiry};
use crate::query::{chosen_run, named_node};
use crate::words::{plural, without_markup};
use crate::{Case, Finding, QueryError};
use n8n_model::Status;
use n8n_model::{NodeRun, NodeRuns};

/// Which part of which node to show. Whatever is absent defaults to where the failure is.
#[derive(Debug, Clone, Default)]
pub struct NodeQuery {
    /// The node; by default the one that failed, else the last.
    pub node_name: Option<String>,
    /// The run; by default the failing one, else the last.
    pub run_index: Option<usize>,
    /// Only this side's items, and no parameters or error.
    pub side: Option<Side>,
    /// Which input or output.
    pub branch: Option<usize>,
    /// The first item to show.
    pub offset: Option<usize>,
    /// The most items to show.
    pub limit: Option<usize>,
    /// The item before which paging stops.
    pub end: Option<usize>,
    /// Only these fields of each item.
    pub fields: Vec<String>,
}

/// One run of a node.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NodeDetail {
    /// The node's name.
    pub node_name: String,
    /// Its type, without the name of n8n's own packages.
    pub node_type: String,
    /// The run's status, or `notReached`.
    pub status: String,
    /// Which run this is.
    pub run_index: Option<usize>,
    /// How many runs the node has.
    pub runs: usize,
    /// When the run started.
    pub start_time: Option<String>,
    /// How long it took, in milliseconds.
    pub execution_time: Option<i64>,
    /// Why there are no items to show.
    pub data_missing: Option<String>,
    /// The parameters that it ran with.
    pub parameters: Option<Shown>,
    /// Its credentials' names and the settings that change how it runs, such as `onError`.
    pub settings: Option<Shown>,
    /// The error, reduced to its cause.
    pub error: Option<Shown>,
    /// The input item that it failed on.
    pub item_index: Option<usize>,
    /// Present when n8n named no item: how it was inferred, or that it could not be.
    pub inferred: Option<String>,
    /// The warnings that n8n's editor shows beside the output.
    pub hints: Option<Shown>,
    /// What else is worth knowing about the node.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<Finding>,
    /// The first executions that it started.
    pub sub_executions: Option<Shown>,
    /// For an AI node, the calls of its model and tools in order.
    pub turns: Option<Vec<Shown>>,
    /// The tokens that its model used in all of them.
    pub model_tokens: Option<u64>,
    /// A page of its input.
    pub input: Option<Items>,
    /// A page of its output.
    pub output: Option<Items>,
    /// Calls that lead to everything left out, each item once.
    pub guidance: Vec<Call>,
}

const MOST_FINDINGS: usize = 5;
/// What the fixed fields, the message and the calls for further pages take, apart from the node's name in them.
const FRAME_TOKENS: usize = 260;

/// The parts of a node's reply, before they are fitted.
pub(crate) struct Parts<'a> {
    pub(crate) node: NodeRuns<'a>,
    run: Option<NodeRun<'a>>,
    pub(crate) failed: Option<FailedRun<'a>>,
}

impl Case {
    /// One run of one node, within `budget`.
    pub fn node(&self, query: &NodeQuery, budget: Budget) -> Result<Reply<NodeDetail>, QueryError> {
        let parts = self.parts(query)?;
        let pagers = match parts.run {
            Some(run) => Pager::for_query(run, parts.failed.as_ref().and_then(|failed| failed.place), query)?,
            None => Vec::new(),
        };
        let is_opening = query.side.is_none();
        let findings = if is_opening && parts.run.is_some() {
            diagnosis::findings_of(&Inquiry::new(self), parts.node)
        } else {
            Vec::new()
        };
        let room = budget.tokens().saturating_sub(FRAME_TOKENS + parts.node.name.len() * 2);
        let build = |tokens: usize| {
            let mut detail = parts.head();
            let mut left = tokens;
            if is_opening && tokens == 0 {
                detail.guidance = parts.signposts(&pagers, query);
                return Reply::new(json_view::clip(&parts.message(&detail, &[]), 100), detail);
            }
            if is_opening {
                let shown = findings.iter().take(MOST_FINDINGS.min(tokens / 400));
                detail.findings = shown.cloned().collect();
                left = left.saturating_sub(budget.cost(&serde_json::to_string(&detail.findings).unwrap_or_default()));
                left = parts.describe(&mut detail, left, !pagers.is_empty());
            }
            for (done, pager) in pagers.iter().enumerate() {
                let (items, cost) = pager.page(left / (pagers.len() - done), &mut detail.guidance);
                left = left.saturating_sub(cost);
                *(if pager.side == Side::Input { &mut detail.input } else { &mut detail.output }) = Some(items);
            }
            if is_opening && query.offset.is_none() {
                detail.guidance.extend(parts.other_runs(query));
            }
            Reply::new(parts.message(&detail, &pagers), detail)
        };
        Ok(budget.first_fitting([room, room * 3 / 4, room / 2, room / 4], 0, build))
    }

    pub(crate) fn parts(&self, query: &NodeQuery) -> Result<Parts<'_>, QueryError> {
        let reader = self.reader();
        let node = match (&query.node_name, reader.failed_run()) {
            (Some(name), _) => named_node(reader, name)?,
            (None, Some(failed)) => failed.node,
            (None, None) => reader.last_node().ok_or_else(|| QueryError::NoNodeData {
                execution_id: reader.meta().id.clone(),
                why: diagnosis::missing_data(reader).unwrap_or_default(),
            })?,
        };
        let run = if node.run_count() == 0 { None } else { Some(chosen_run(node, query.run_index)?) };
        Ok(Parts { node, run, failed: run.filter(|run| run.has_failed()).map(FailedRun::of) })
    }
}

impl Parts<'_> {
    fn head(&self) -> NodeDetail {
        let stored = self.run.map(|run| run.stored);
        let reader = self.node.reader;
        let data_missing =
            diagnosis::missing_data(reader).filter(|_| self.run.is_some() || reader.stored.runs.is_empty());
        let unreached = if data_missing.is_some() && reader.stored.error.is_none() { "unknown" } else { "notReached" };
        NodeDetail {
            node_name: self.node.name.to_owned(),
            node_type: self.node.short_type().to_owned(),
            status: stored.map_or(unreached, |run| run.status.name()).to_owned(),
            run_index: self.run.map(|run| run.index),
            runs: self.node.run_count(),
            start_time: stored.and_then(|run| run.started_at()).map(crate::time),
            execution_time: stored.and_then(|run| run.execution_time),
            data_missing,
            ..NodeDetail::default()
        }
    }

    /// Adds everything but the items, and gives the tokens that are left for those.
    fn describe(&self, detail: &mut NodeDetail, tokens: usize, has_items: bool) -> usize {
        let (mut left, call) = (tokens, self.call());
        let mut show = |value: Option<Excerpt>, pointer: &str, share: usize| {
            let (shown, cost) = value?.show_within(tokens * share / 100);
            let rest = shown.rest(pointer);
            left = left.saturating_sub(cost + rest.len() * 40);
            detail.guidance.extend(rest.iter().map(|place| place.call(&call)));
            Some(shown)
        };
        let error = show(self.failed.as_ref().map(|failed| failed.error.excerpt()), "/error", 30);
        let parameters =
            show(self.node.parameters().present().map(Excerpt::from), "/parameters", if has_items { 35 } else { 80 });
        let hints = self
            .run
            .map(|run| Vec::from_iter(run.hints().map(|hint| without_markup(&hint))))
            .filter(|hints| !hints.is_empty());
        detail.hints =
            hints.map(|hints| Excerpt::array(hints.into_iter().map(Excerpt::text)).show_within(tokens / 12).0);
        let shown_settings = show(settings(self.node), "/settings", 10);
        let children = show(self.run.and_then(sub_executions), "/subExecutions", 4);
        (detail.error, detail.parameters, detail.settings, detail.sub_executions) =
            (error, parameters, shown_settings, children);
        detail.item_index = self.failed.as_ref().and_then(FailedRun::item_index);
        detail.inferred = self.failed.as_ref().and_then(|failed| failed.inferred.clone());
        if let Some(Conversation { turns, model_tokens }) = self.run.and_then(turns::conversation) {
            let page = Page::fill(turns.iter().cloned(), 0, left * 2 / 3, "/turns", &call);
            left = left.saturating_sub(page.cost);
            detail.guidance.extend(page.guidance);
            detail.guidance.extend(
                (page.values.len() < turns.len())
                    .then(|| call.with("path", "/turns").with("offset", page.values.len())),
            );
            (detail.turns, detail.model_tokens) = (Some(page.values), model_tokens);
        }
        left
    }

    fn call(&self) -> Call {
        self.run.map_or_else(|| calls::open_node(self.node), calls::open_run)
    }

    /// For a budget with no room for the parts themselves: a call for each.
    fn signposts(&self, pagers: &[Pager], query: &NodeQuery) -> Vec<Call> {
        let paths = [self.failed.as_ref().map(|_| "/error"), Some("/parameters")].into_iter().flatten();
        let sides = pagers.iter().map(|pager| items::with_fields(self.call().with("side", pager.side.name()), query));
        paths.map(|path| self.call().with("path", path)).chain(sides).chain(self.other_runs(query)).collect()
    }

    /// Runs lead away from the default run in both directions, so that following them visits each once.
    fn other_runs(&self, query: &NodeQuery) -> Vec<Call> {
        let Some((run, start)) = self.run.zip(self.node.default_run()) else { return Vec::new() };
        let earlier = run.index.checked_sub(1).filter(|_| run.index <= start.index);
        let later = Some(run.index + 1).filter(|_| run.index >= start.index);
        let others = earlier.into_iter().chain(later).filter_map(|index| self.node.run(index));
        others.map(|other| items::with_fields(calls::open_run(other), query)).collect()
    }

    fn message(&self, detail: &NodeDetail, pagers: &[Pager]) -> String {
        let name = self.node.name;
        let Some(run) = self.run else {
            let unfinished = diagnosis::unfinished(self.node.reader).map(|unfinished| unfinished.sentence);
            return match detail.data_missing.clone().or(unfinished) {
                Some(why) => format!("{name} has no stored run: {why}"),
                None => format!("{name} did not run"),
            };
        };
        let subject = match run.index_if_several() {
            Some(index) => format!("{name} (run {index} of {})", self.node.run_count()),
            None => name.to_owned(),
        };
        let only_items = detail.input.as_ref().or(detail.output.as_ref()).filter(|_| detail.parameters.is_none());
        let message = if let (None, [pager], Some(items)) = (&detail.data_missing, pagers, only_items) {
            format!("{subject}: {}", items.describe(pager.side))
        } else if let Some(failed) = &self.failed {
            format!("{subject} failed: {}", failed.error.headline())
        } else if let Some(why) = &detail.data_missing {
            format!("{subject}: {why}")
        } else if run.stored.status == Status::Waiting {
            format!("{subject} is waiting")
        } else {
            let dropped = if run.dropped() > 0 { format!(", {} dropped", run.dropped()) } else { String::new() };
            let out: usize = run.output_total();
            format!("{subject}: {} in, {out} out{dropped}", plural(run.input_count(), "item"))
        };
        match pagers.iter().find_map(Pager::unknown_fields) {
            Some(hint) => format!("{message}; {hint}"),
            None => message,
        }
    }
}

pub(crate) fn settings(node: NodeRuns<'_>) -> Option<Excerpt<'_>> {
    const SHOWN: [&str; 8] = [
        "disabled",
        "onError",
        "continueOnFail",
        "retryOnFail",
        "maxTries",
        "executeOnce",
        "alwaysOutputData",
        "credentials",
    ];
    let set = node
        .view()
        .entries()
        .filter(|(key, value)| SHOWN.contains(&&**key) && value.scalar().as_deref() != Some("false"));
    Some(Excerpt::object(set.map(|(key, value)| (key, value.into())))).filter(|settings| settings.child_count() > 0)
}

fn sub_executions(run: NodeRun<'_>) -> Option<Excerpt<'_>> {
    let ids = diagnosis::linked_children(run);
    (!ids.is_empty()).then(|| Excerpt::array(ids.into_iter().map(Excerpt::text)))
}
