//! One failure: where it happened, on which item, and what had gone through before.

use crate::calls;
use crate::shown_item;
use json_view::{Call, Excerpt, Limits, Shown};
use n8n_model::expression::{FieldRead, expressions};
use n8n_model::node_types::Role;
use n8n_model::{Branch, Item, NodeError};
use serde::Serialize;
use serde_with::skip_serializing_none;

use super::Origin;
use super::error::{ErrorFacts, program_of};
use super::odd_item::odd_item;
use n8n_model::{NodeRun, Reader};

/// A node's failure.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Failure {
    /// The execution, where it is another than the one asked about.
    pub execution_id: Option<String>,
    /// That execution's workflow.
    pub workflow_name: Option<String>,
    /// The node. Absent if the workflow failed as a whole.
    pub node_name: Option<String>,
    /// The run, if the node has several.
    pub run_index: Option<usize>,
    /// The input item that it failed on.
    pub item_index: Option<usize>,
    /// Present when n8n named no item: how it was inferred, or that it could not be.
    pub inferred: Option<String>,
    /// The node that the input came from.
    pub input_from: Option<String>,
    /// How many times the node tried.
    pub tries: Option<usize>,
    /// The error. Left out where it only wraps that of [`Failure::cause`].
    pub error: Option<Shown>,
    /// The input item.
    pub input_item: Option<Shown>,
    /// Where the item is shortened: the values in it that the node reads.
    pub reads: Option<Shown>,
    /// Where the value that it failed on went wrong. Only the outermost failure has it.
    pub origin: Option<Origin>,
    /// What had gone through before the failure.
    #[serde(flatten)]
    pub repeats: Repeats,
    /// The deepest failure behind this one, in a sub-workflow or an AI node's model or tool.
    pub cause: Option<Box<Failure>>,
    /// The ids of the executions from this one down to the cause.
    pub chain: Option<Vec<String>>,
    /// Why the cause was not followed further.
    pub not_followed: Option<String>,
    /// Whether the node has been edited since, going by stored versions.
    pub edited_since: Option<bool>,
    /// Without stored versions: true if the workflow was saved after this run.
    pub workflow_saved_since: Option<bool>,
}

/// The work that a node had done when it failed. A retry gives it the failed run's whole input again.
#[skip_serializing_none]
#[derive(Debug, Clone, Copy, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Repeats {
    /// Items of the failed run that came before the failing one.
    pub items_before: Option<usize>,
    /// Later items that were sent all the same: HTTP Request sends every request before it looks at an answer.
    pub later_items_sent: Option<usize>,
    /// Earlier passes of the loop.
    pub passes_before: Option<usize>,
    /// The items of those passes.
    pub items_in_passes_before: Option<usize>,
}

/// One failed run, examined.
pub(crate) struct FailedRun<'a> {
    pub(crate) reader: Reader<'a>,
    /// Absent if the workflow failed as a whole.
    pub(crate) run: Option<NodeRun<'a>>,
    pub(crate) error: ErrorFacts<'a>,
    /// Where the failing item is.
    pub(crate) place: Option<InputItem>,
    pub(crate) inferred: Option<String>,
    /// The failing item, unless it is a model's prompt.
    pub(crate) item: Option<Item<'a>>,
}

/// The place of an item among a run's inputs.
#[derive(Clone, Copy)]
pub(crate) struct InputItem {
    pub(crate) input: usize,
    pub(crate) index: usize,
}

impl<'a> FailedRun<'a> {
    pub(crate) fn of(run: NodeRun<'a>) -> Self {
        let reader = run.node.reader;
        let error =
            ErrorFacts::read(run.error().unwrap_or_else(|| workflows_error(reader)), reader.redactor, Some(run.node));
        let mut failed = Self { reader, run: Some(run), error, place: None, inferred: None, item: None };
        let Some((input, items)) = run.main_input() else { return failed };
        let Some(index) = failed.find_item(run, items) else { return failed };
        failed.place = Some(InputItem { input, index });
        // A model's input is the whole prompt and its settings, which say nothing about a refusal.
        if run.stored.ai_connection.as_deref() != Some("ai_languageModel") {
            failed.item = items.get(index);
        }
        if let Some(item) = failed.item
            && items.len() > 1
        {
            // Only 2.x gives a stored size.
            failed.error.check_request(run.node, item.json(), reader.meta().stored_bytes.is_some());
        }
        failed
    }

    pub(super) fn of_workflow(reader: Reader<'a>) -> Self {
        let error = ErrorFacts::read(workflows_error(reader), reader.redactor, None);
        Self { reader, run: None, error, place: None, inferred: None, item: None }
    }

    /// The index of the failing one among `items`. Notes how it was inferred, if it had to be.
    fn find_item(&mut self, run: NodeRun, items: Branch) -> Option<usize> {
        // n8n names it.
        if let Some(index) = self.error.item_index.filter(|index| *index < items.len()) {
            return Some(index);
        }
        // The node handled no other.
        if items.len() == 1 || run.node.executes_once() {
            return Some(0);
        }
        // Only the data can tell.
        let Some(odd) = odd_item(run.node, items, &self.error) else {
            self.inferred =
                Some(format!("n8n gives no item index; none of the {} input items stands out", items.len()));
            return None;
        };
        self.inferred = Some(format!("n8n gives no item index; {}", odd.why));
        Some(odd.index)
    }

    /// Whether n8n saved a failing run or an error. If not, only the execution's status says that it failed.
    pub(crate) fn is_recorded(&self) -> bool {
        self.run.is_some() || self.reader.stored.error.is_some()
    }

    pub(crate) fn item_index(&self) -> Option<usize> {
        self.place.map(|place| place.index)
    }

    pub(crate) fn node_name(&self) -> Option<&'a str> {
        self.run.map(|run| run.node.name)
    }

    pub(crate) fn repeats(&self) -> Repeats {
        let Some(run) = self.run.filter(|run| !run.node.is_sub_node()) else { return Repeats::default() };
        let positive = |count: usize| (count > 0).then_some(count);

        Repeats {
            items_before: self.item_index().and_then(positive),
            later_items_sent: self.later_items_sent(),
            passes_before: positive(run.index),
            items_in_passes_before: positive(run.node.runs().take(run.index).map(NodeRun::input_count).sum()),
        }
    }

    pub(crate) fn later_items_sent(&self) -> Option<usize> {
        let (run, index) = (self.run?, self.item_index()?);
        let sends_all = run.node.role() == Role::Request && self.error.was_sent() && !run.node.executes_once();
        Some(run.main_input()?.1.len() - index - 1).filter(|later| sends_all && *later > 0)
    }

    /// ` on input item 2 of 5 in run 7`
    pub(super) fn place_in_words(&self) -> String {
        let Some(run) = self.run.filter(|run| !run.node.is_sub_node()) else { return String::new() };
        let total = run.main_input().map_or(0, |(_, items)| items.len());
        let mark = if self.inferred.is_some() { " (inferred)" } else { "" };
        let item =
            self.item_index().filter(|_| total > 1).map(|index| format!(" on input item {index} of {total}{mark}"));
        item.unwrap_or_default() + &run.index_if_several().map(|index| format!(" in run {index}")).unwrap_or_default()
    }

    pub(super) fn report(&self, error: Option<Limits>, item: Option<Limits>) -> Failure {
        let run = self.run.filter(|run| !run.node.is_sub_node());
        let node = self.run.map(|run| run.node.view());
        let excerpt = self.item_excerpt();
        let shown_at = excerpt.as_ref().zip(item);
        let input_item = shown_at.map(|(excerpt, limits)| excerpt.show(limits));
        let is_shortened = input_item.as_ref().is_some_and(|shown| !shown.is_whole());
        Failure {
            node_name: self.node_name().map(String::from),
            run_index: self.run.and_then(NodeRun::index_if_several),
            item_index: run.and(self.item_index()),
            inferred: self.inferred.clone(),
            input_from: run.and_then(|run| run.source(run.main_input()?.0)).map(|source| source.node.to_string()),
            tries: node
                .filter(|node| node.get("retryOnFail").is_true())
                .map(|node| node.get("maxTries").number().unwrap_or(3)),
            error: error.map(|limits| {
                self.error.excerpt().show(Limits { keys: limits.keys.max(6), depth: limits.depth + 1, ..limits })
            }),
            input_item,
            reads: shown_at.filter(|_| is_shortened).and_then(|(excerpt, limits)| self.hidden_reads(excerpt, limits)),
            repeats: self.repeats(),
            ..Failure::default()
        }
    }

    fn item_excerpt(&self) -> Option<Excerpt<'a>> {
        let reads_headers = self.run?.node.parameters().may_match(json_view::pattern!(r#"[.'"{ ]headers[.\[\\' ,}]"#));
        Some(if reads_headers { shown_item::whole(self.item?) } else { shown_item::without_headers(self.item?) })
    }

    /// The fields that the node reads from the item, and that `limits` leave out of `excerpt`.
    fn hidden_reads(&self, excerpt: &Excerpt, limits: Limits) -> Option<Shown> {
        let (node, json) = (self.run?.node, self.item?.json());
        let parameters = node.parameters();
        let mut reads: Vec<FieldRead> =
            expressions(parameters).iter().flat_map(|expression| expression.reads(parameters)).collect();
        if let Some((line, program)) = self.error.line.as_ref().zip(program_of(node)) {
            reads.extend(program.analysis().on_line(&program.code, line.number).field_reads());
        }
        let paths: indexmap::IndexSet<Vec<String>> =
            reads.into_iter().filter(|read| read.node.is_none()).map(|read| read.path).collect();
        let hidden = paths.iter().filter(|path| !excerpt.shows(path, limits));
        let values = Excerpt::object(hidden.filter_map(|path| Some((path.join("."), json.descend(path)?.into()))));
        (values.child_count() > 0).then(|| values.show(Limits::new(60, 2, 6, 2)))
    }

    /// The call that follows the failing item back.
    pub(crate) fn trace_call(&self) -> Option<Call> {
        let (run, place) = (self.run?, self.place?);
        let call = calls::on_execution(self.reader, "trace_item").with("nodeName", run.node.name);
        Some(
            call.with("runIndex", run.index_if_several())
                .with("branch", (place.input > 0).then_some(place.input))
                .with("itemIndex", place.index),
        )
    }

    /// The call that shows this failure in full.
    pub(crate) fn call(&self) -> Call {
        match self.run {
            Some(run) if run.node.default_run().is_some_and(|default| default.is_same(run)) => {
                calls::open_node(run.node)
            }
            Some(run) => calls::open_run(run),
            None => calls::on_execution(self.reader, "get_execution_by_node").with("path", "/data/resultData/error"),
        }
    }
}

fn workflows_error(reader: Reader<'_>) -> NodeError<'_> {
    NodeError(reader.view(reader.stored.error.unwrap_or_default()))
}
