//! One failure: where it happened, on which item, and what had gone through before.

use json_view::{Call, Excerpt, Limits, Shown};
use n8n_model::expression::{expressions, item_reads};
use serde::Serialize;
use serde_with::skip_serializing_none;

use super::error::Fault;
use super::odd_item::odd_item;
use crate::reader::{NodeRun, Reader};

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

/// The run that ended a failed execution.
pub(crate) fn failed_run(reader: Reader<'_>) -> Option<NodeRun<'_>> {
    let last_failed = |name: &str| reader.node(name)?.runs().next_back().filter(|run| run.has_failed());
    let named_by_error = || last_failed(&reader.view(reader.stored.error?).at("/node/name").text()?);
    let stopped_it = |run: &NodeRun| run.has_failed() && !run.node.is_sub_node() && run.stored.outputs.is_empty();
    let found = || {
        reader
            .stored
            .last_node
            .as_deref()
            .and_then(last_failed)
            .or_else(named_by_error)
            .or_else(|| reader.runs().into_iter().rfind(stopped_it))
    };
    reader.meta().has_failed().then(found).flatten()
}

/// One failed run, examined.
pub(crate) struct Site<'a> {
    pub(crate) reader: Reader<'a>,
    pub(crate) run: Option<NodeRun<'a>>,
    pub(crate) fault: Fault<'a>,
    /// The input that holds the failing item, and the item's index.
    pub(crate) item: Option<(usize, usize)>,
    pub(crate) inferred: Option<String>,
    excerpt: Option<Excerpt<'a>>,
    /// The failing item itself.
    pub(crate) json: Option<json_view::View<'a>>,
}

impl<'a> Site<'a> {
    pub(crate) fn of(run: NodeRun<'a>) -> Self {
        let reader = run.node.reader;
        let error = run.error().unwrap_or_else(|| reader.view(reader.stored.error.unwrap_or_default()));
        let fault = Fault::read(error, reader.redactor, Some(run.node));
        let mut site =
            Self { run: Some(run), fault, ..Self::without_node(reader, reader.view(n8n_model::Span::default())) };
        let Some((input, items)) = run.main_input() else { return site };
        let only_first = items.len() == 1 || run.node.view().get("executeOnce").is_true();
        let index =
            site.fault.item_index.filter(|index| *index < items.len()).or(only_first.then_some(0)).or_else(|| {
                let (index, why) = odd_item(run.node, items, &site.fault).unzip();
                site.inferred = Some(format!(
                    "n8n gives no item index; {}",
                    why.unwrap_or_else(|| format!("none of the {} input items stands out", items.len()))
                ));
                index
            });
        site.item = index.map(|index| (input, index));
        // A model's input is the whole prompt and its settings, which say nothing about a refusal.
        let is_prompt = run.stored.ai_connection.as_deref() == Some("ai_languageModel");
        let reads_headers = run.node.parameters().may_match(json_view::pattern!(r#"[.'"{ ]headers[.\[\\' ,}]"#));
        let item = index.filter(|_| !is_prompt).and_then(|index| items.get(index));
        site.json = item.map(|item| item.json());
        if let Some(json) = site.json.filter(|_| items.len() > 1) {
            // Only 2.x gives a stored size.
            site.fault.check_request(run.node, json, reader.meta().stored_bytes.is_some());
        }
        site.excerpt = item.map(|item| if reads_headers { item.excerpt() } else { item.without_headers() });
        site
    }

    /// Whether n8n saved a failing run or an error. If not, only the execution's status says that it failed.
    pub(crate) fn is_recorded(&self) -> bool {
        self.run.is_some() || self.reader.stored.error.is_some()
    }

    fn without_node(reader: Reader<'a>, error: json_view::View<'a>) -> Self {
        Self {
            reader,
            run: None,
            fault: Fault::read(error, reader.redactor, None),
            item: None,
            inferred: None,
            excerpt: None,
            json: None,
        }
    }

    pub(super) fn of_workflow(reader: Reader<'a>) -> Self {
        Self::without_node(reader, reader.view(reader.stored.error.unwrap_or_default()))
    }

    pub(crate) fn node_name(&self) -> Option<&'a str> {
        self.run.map(|run| run.node.name)
    }

    pub(crate) fn repeats(&self) -> Repeats {
        let Some(run) = self.run.filter(|run| !run.node.is_sub_node()) else { return Repeats::default() };
        let positive = |count: usize| (count > 0).then_some(count);

        Repeats {
            items_before: self.item.and_then(|(_, index)| positive(index)),
            later_items_sent: self.later_items_sent(),
            passes_before: positive(run.index),
            items_in_passes_before: positive(run.node.runs().take(run.index).map(NodeRun::input_count).sum()),
        }
    }

    pub(crate) fn later_items_sent(&self) -> Option<usize> {
        let (run, (_, index)) = self.run.zip(self.item)?;
        let sends_all = run.node.short_type() == "httpRequest"
            && self.fault.was_sent()
            && !run.node.view().get("executeOnce").is_true();
        Some(run.main_input()?.1.len() - index - 1).filter(|later| sends_all && *later > 0)
    }

    /// ` on input item 2 of 5 in run 7`
    pub(super) fn place(&self) -> String {
        let Some(run) = self.run.filter(|run| !run.node.is_sub_node()) else { return String::new() };
        let total = run.main_input().map_or(0, |(_, items)| items.len());
        let mark = if self.inferred.is_some() { " (inferred)" } else { "" };
        let item = self.item.filter(|_| total > 1).map(|(_, index)| format!(" on input item {index} of {total}{mark}"));
        item.unwrap_or_default() + &run.index_if_several().map(|index| format!(" in run {index}")).unwrap_or_default()
    }

    pub(super) fn report(&self, error: Option<Limits>, item: Option<Limits>) -> Failure {
        let run = self.run.filter(|run| !run.node.is_sub_node());
        let node = self.run.map(|run| run.node.view());
        let input_item = self.excerpt.as_ref().zip(item).map(|(excerpt, limits)| excerpt.show(limits));
        Failure {
            node_name: self.node_name().map(String::from),
            run_index: self.run.and_then(NodeRun::index_if_several),
            item_index: run.and(self.item).map(|(_, index)| index),
            inferred: self.inferred.clone(),
            input_from: run.and_then(|run| run.source(run.main_input()?.0)).map(|source| source.node.to_string()),
            tries: node
                .filter(|node| node.get("retryOnFail").is_true())
                .map(|node| node.get("maxTries").number().unwrap_or(3)),
            error: error.map(|limits| {
                self.fault.excerpt().show(Limits { keys: limits.keys.max(6), depth: limits.depth + 1, ..limits })
            }),
            reads: input_item.as_ref().filter(|shown| !shown.is_whole()).and_then(|shown| self.hidden_reads(shown)),
            input_item,
            repeats: self.repeats(),
            ..Failure::default()
        }
    }

    /// The fields that the node reads from the item and that `shown` leaves out.
    fn hidden_reads(&self, shown: &Shown) -> Option<Shown> {
        let (parameters, json) = (self.run?.node.parameters(), self.json?);
        let on_line = self.fault.line.iter().flat_map(|(_, line)| item_reads(line, false));
        let reads =
            expressions(parameters).into_iter().flat_map(|expression| expression.reads(parameters)).chain(on_line);
        let paths: indexmap::IndexSet<Vec<String>> =
            reads.filter(|read| read.node.is_none()).map(|read| read.path).collect();
        let visible = self.reader.redactor.view(json_view::Raw::parse(shown.json()).ok()?);
        let hidden = paths
            .iter()
            .filter(|path| visible.descend(*path).is_none())
            .filter_map(|path| Some((path.join("."), json.descend(path)?.into())));
        Some(Excerpt::object(hidden))
            .filter(|reads| reads.child_count() > 0)
            .map(|reads| reads.show(Limits::new(60, 2, 6, 2)))
    }

    /// The call that shows this failure in full.
    pub(crate) fn call(&self) -> Call {
        match self.run {
            Some(run) if run.node.default_run().is_some_and(|default| default.is_same(run)) => run.node.call(),
            Some(run) => run.call(),
            None => self.reader.call("get_execution_by_node").with("path", "/data/resultData/error"),
        }
    }
}
