//! Where a value appears in an execution, and what became of the items that held it.

use std::collections::{BTreeSet, HashMap, HashSet};

use indexmap::IndexSet;
use json_view::{Call, View, clip};
use regex::{Regex, RegexBuilder};
use serde::Serialize;
use serde_with::skip_serializing_none;

use crate::diagnosis::{Cause, Fault, failed_child, failed_run, swallowed_error};
use crate::reader::{NodeRun, Reader};
use crate::words::time;
use crate::{Case, Execution, QueryError};

const LONGEST_TEXT: usize = 500;
const MOST_FATES: usize = 4;

/// Some text to look for, whatever its case. It is looked for in the redacted view, so a secret is never found.
#[derive(Debug, Clone)]
pub struct Search {
    /// Matches the text in stored JSON, however that escapes it.
    stored: Regex,
    /// Matches it in shown text, as group 1.
    shown: Regex,
    /// The same, but not inside a longer word or number.
    whole: Regex,
}

/// The text's story in one execution.
#[skip_serializing_none]
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Occurrence {
    /// The execution.
    pub id: String,
    /// Its workflow.
    pub workflow_name: String,
    /// Its status.
    pub status: String,
    /// When it started.
    pub started_at: Option<String>,
    /// The node where the text first stands.
    pub entered_at: String,
    /// That node's run, if it has several.
    pub run_index: Option<usize>,
    /// That node's output, if not the first.
    pub branch: Option<usize>,
    /// Where in that node's reply.
    pub path: String,
    /// The value there, if it is more than the text.
    pub value: Option<String>,
    /// How many items of that run hold the text, if more than one.
    pub items: Option<usize>,
    /// What became of them.
    pub fate: String,
    /// The call that shows the first.
    #[serde(skip)]
    pub call: Call,
}

/// A node's name, one of its runs and one of its outputs.
type Output<'a> = (&'a str, usize, usize);

impl Search {
    /// A search for `text`.
    pub fn new(text: &str) -> Result<Self, QueryError> {
        let text = text.trim();
        if text.is_empty() || text.len() > LONGEST_TEXT {
            return Err(QueryError(format!(
                "text must have 1 to {LONGEST_TEXT} bytes; give a value such as an order number"
            )));
        }
        let any_form =
            |letter: char| match letter.is_ascii_alphanumeric() || matches!(letter, ' ' | '-' | '_' | '.' | '@') {
                true => regex::escape(&letter.to_string()),
                false => format!(r#"(?:{}|\\[^u]|(?:\\u[0-9a-f]{{4}}){{1,2}})"#, regex::escape(&letter.to_string())),
            };
        let compile = |pattern: &str| {
            RegexBuilder::new(pattern).case_insensitive(true).build().map_err(|error| QueryError(error.to_string()))
        };
        Ok(Self {
            stored: compile(&text.chars().map(any_form).collect::<String>())?,
            shown: compile(&format!("({})", regex::escape(text)))?,
            whole: compile(&format!("(?:^|[^A-Za-z0-9])({})(?:[^A-Za-z0-9]|$)", regex::escape(text)))?,
        })
    }

    /// Whether the text can be in `execution` at all. It is quick, and spares fetching what a [`Case`] needs.
    pub fn may_be_in(&self, execution: &Execution) -> bool {
        execution.reader().view(execution.stored.span).may_match(&self.stored)
    }

    /// Where the text entered the case's execution and its fate, if it is there. Where it stands whole, longer values that
    /// hold it are left alone: `A-1` is not `A-10`.
    pub fn in_case(&self, case: &Case) -> Option<Occurrence> {
        let whole = Self { shown: self.whole.clone(), ..self.clone() };
        whole.in_items(case).or_else(|| self.in_items(case)).or_else(|| self.outside_items(&case.reader().runs()))
    }

    fn in_items(&self, case: &Case) -> Option<Occurrence> {
        let reader = case.reader();
        let runs = reader.runs();
        let mut marked: HashMap<Output, BTreeSet<usize>> = HashMap::new();
        let (mut entry, mut fates) = (None, IndexSet::new());
        for run in &runs {
            let holders = self.follow(case, *run, &mut marked, &mut fates);
            if let (None, Some((branch, index))) = (&entry, holders.first()) {
                let (pointer, value) = self.place_in(run.output(*branch).get(*index)?.0)?;
                let pointer = pointer
                    .strip_prefix("/json")
                    .map_or_else(|| pointer.replacen("/binary", "/$binary", 1), String::from);
                let mut found = self.occurrence(*run, format!("/output/items/{index}{pointer}"), value);
                (found.branch, found.items) =
                    (Some(*branch).filter(|branch| *branch > 0), Some(holders.len()).filter(|count| *count > 1));
                found.call = run
                    .call()
                    .with("side", "output")
                    .with("branch", found.branch)
                    .with("offset", *index)
                    .with("limit", 1);
                entry = Some(found);
            }
        }
        let entry = entry?;
        fates.extend(ends(reader, &runs, &marked));
        let more = fates.len().checked_sub(MOST_FATES).filter(|more| *more > 0).map(|more| format!("…[+{more} more]"));
        let fate = fates.into_iter().take(MOST_FATES).chain(more).collect::<Vec<_>>().join("; ");
        Some(Occurrence {
            fate: if fate.is_empty() { "its trail ends inside the workflow".into() } else { fate },
            ..entry
        })
    }

    /// Marks the outputs of `run` that hold the text or come from a marked item, notes the fate of marked items that end
    /// here, and gives the places of those that hold the text.
    fn follow<'a>(
        &self,
        case: &'a Case,
        run: NodeRun<'a>,
        marked: &mut HashMap<Output<'a>, BTreeSet<usize>>,
        fates: &mut IndexSet<String>,
    ) -> Vec<(usize, usize)> {
        let (name, reader) = (run.node.name, run.node.reader);
        let marks_of =
            |source: &n8n_api::Source| marked.get(&(reader.node(&source.node)?.name, source.run, source.output));
        let sources = run.stored.sources.iter().flatten().filter(|_| !run.node.is_sub_node());
        let arrived: Vec<(&n8n_api::Source, usize)> = sources
            .flat_map(|source| marks_of(source).into_iter().flatten().map(move |index| (source, *index)))
            .collect();
        let may_descend = !arrived.is_empty() || (run.node.loop_output().is_some() && !marked.is_empty());
        let may_hold = reader.view(run.stored.span).may_match(&self.stored);
        let (mut holders, mut descendants, mut explained, mut is_paired) =
            (Vec::new(), Vec::new(), HashSet::new(), true);
        let mut is_mispaired = false;
        for (branch, items) in run.outputs().into_iter().enumerate().filter(|_| may_hold || may_descend) {
            for (index, item) in items.items().enumerate() {
                let mut origins = if may_descend { run.origins(item) } else { Vec::new() };
                is_paired &= !origins.is_empty();
                origins.retain(|(source, index)| marks_of(source).is_some_and(|marks| marks.contains(index)));
                let origins: Vec<_> = origins
                    .into_iter()
                    .map(|(source, index)| (source.node, source.run, source.output, index))
                    .collect();
                if may_hold && self.place_in(item.0).is_some() {
                    holders.push((branch, index));
                    is_mispaired |= origins.is_empty() && !arrived.is_empty();
                    explained.extend(origins);
                } else if !origins.is_empty() {
                    descendants.push(((branch, index), origins));
                }
            }
        }
        // The text came out of an item that did not hold it, so code has reordered them and only the text can be trusted.
        if is_mispaired && run.node.pairs_by_position() {
            descendants.clear();
            is_paired = false;
        }
        // When one item is split into many and some of them hold the text, the others are about something else.
        descendants.retain(|(_, origins)| origins.iter().any(|origin| !explained.contains(origin)));
        let passed: Vec<(usize, usize)> =
            holders.iter().copied().chain(descendants.iter().map(|(place, _)| *place)).collect();
        explained.extend(descendants.into_iter().flat_map(|(_, origins)| origins));
        let vanished = arrived
            .iter()
            .any(|(source, index)| !explained.contains(&(source.node.clone(), source.run, source.output, *index)));

        if !arrived.is_empty() && run.has_failed() && run.outputs().is_empty() {
            fates.insert(self.failure_fate(case, run, &arrived));
        } else if !arrived.is_empty() && run.stored.status == "waiting" {
            fates.insert(format!("waiting at {name}"));
        } else if vanished && run.node.loop_output().is_none() && (is_paired || holders.is_empty()) {
            fates.insert(if is_paired {
                format!("dropped at {name}")
            } else {
                format!("reached {name}, which does not record where its items go")
            });
        }
        if let Some(cause) =
            (!arrived.is_empty() && fates.len() <= MOST_FATES).then(|| failed_child(case, run.node)).flatten()
        {
            fates.extend(self.fate_in_child(&cause));
        }
        for (branch, index) in passed {
            if let Some(error) = run
                .output(branch)
                .get(index)
                .and_then(|item| swallowed_error(run, branch, item))
                .filter(|_| fates.len() <= MOST_FATES)
            {
                fates.insert(format!(
                    "failed at {name}, which went on: {}",
                    Fault::read(error, reader.redactor, None).headline()
                ));
            }
            marked.entry((name, run.index, branch)).or_default().insert(index);
        }
        holders
    }

    /// The failure of a sub-workflow, if it failed on an item that holds the text.
    fn fate_in_child(&self, cause: &Cause) -> Option<String> {
        let root = cause.root();
        self.place_in(root.json?)?;
        Some(format!(
            "failed at {} in sub-execution {}: {}",
            root.node_name()?,
            root.reader.meta().id,
            root.fault.headline()
        ))
    }

    fn failure_fate<'a>(&self, case: &'a Case, run: NodeRun<'a>, arrived: &[(&n8n_api::Source, usize)]) -> String {
        let (name, cause) = (run.node.name, Cause::of_run(case, run));
        if let Some(fate) = self.fate_in_child(&cause).filter(|_| cause.chain.len() > 1) {
            return fate;
        }
        let site = &cause.surface;
        let repeats = site.repeats();
        match site.item {
            Some((_, failing)) if arrived.iter().any(|(_, index)| *index == failing) => {
                format!("failed at {name}: {}", cause.root().fault.headline())
            }
            Some((_, failing)) => {
                let was_handled =
                    repeats.later_items_sent.is_some() || arrived.iter().any(|(_, index)| *index < failing);
                format!(
                    "stopped at {name}, which failed on another item {}",
                    if was_handled { "but may have acted on this one" } else { "before this one" }
                )
            }
            None if cause.chain.len() > 1 && cause.root().json.is_some() => {
                format!("stopped at {name}, whose sub-workflow failed on an item without the text")
            }
            None => format!("was in the input of {name} when it failed: {}", cause.root().fault.headline()),
        }
    }

    /// The pointer to the first value in `view` that holds the text, and that value.
    fn place_in(&self, view: View) -> Option<(String, String)> {
        let mut found = None;
        if view.may_match(&self.stored) {
            view.visit_leaves(&mut |pointer, leaf| {
                let is_file_content = pointer.starts_with("/binary/") && pointer.ends_with("/data");
                let is_data = !is_file_content
                    && !["/pairedItem", "/index", "/metadata"].iter().any(|key| pointer.starts_with(key));
                let text = (is_data && leaf.may_match(&self.stored)).then(|| leaf.flat_text());
                let value =
                    text.as_ref().and_then(|text| Some(around(text, self.shown.captures(text)?.get(1)?.range())));
                // Some data is keyed by its ids.
                let key = || {
                    pointer
                        .split('/')
                        .skip(2)
                        .find(|key| is_data && key.parse::<u16>().is_err() && self.shown.is_match(key))
                        .map(String::from)
                };
                found = value.or_else(key).map(|value| (pointer.to_owned(), value));
                found.is_none()
            });
        }
        found
    }

    /// The text in an error or a parameter, where no item holds it.
    fn outside_items(&self, runs: &[NodeRun]) -> Option<Occurrence> {
        let in_error = |run: &NodeRun| {
            let (_, value) = ["message", "description", "messages", "context"]
                .into_iter()
                .find_map(|key| self.place_in(run.error()?.get(key)))?;
            Some(Occurrence {
                fate: format!("in no item, but in the error of {}", run.node.name),
                ..self.occurrence(*run, "/error".into(), value)
            })
        };
        let in_parameters = |run: &NodeRun| {
            let (pointer, value) = self.place_in(run.node.parameters())?;
            Some(Occurrence {
                fate: "in no item, only in a parameter".into(),
                ..self.occurrence(*run, format!("/parameters{pointer}"), value)
            })
        };
        runs.iter().find_map(in_error).or_else(|| runs.iter().filter(|run| run.index == 0).find_map(in_parameters))
    }

    fn occurrence(&self, run: NodeRun, path: String, value: String) -> Occurrence {
        let reader = run.node.reader;
        Occurrence {
            id: reader.meta().id.clone(),
            workflow_name: reader.stored.workflow_name.clone(),
            status: reader.meta().status.clone(),
            started_at: reader.meta().started_at.map(time),
            entered_at: run.node.name.to_owned(),
            run_index: run.index_if_several(),
            branch: None,
            call: run.call().with("path", path.as_str()),
            path: clip(&path, 200).into(),
            value: self.shown.find(&value).is_none_or(|found| found.len() < value.len()).then_some(value),
            items: None,
            fate: String::new(),
        }
    }
}

/// The fates of marked items that no later run took in.
fn ends(reader: Reader, runs: &[NodeRun], marked: &HashMap<Output, BTreeSet<usize>>) -> Vec<String> {
    let mut takers: HashMap<Output, Vec<NodeRun>> = HashMap::new();
    for run in runs.iter().filter(|run| !run.node.is_sub_node()) {
        run.stored
            .sources
            .iter()
            .flatten()
            .for_each(|source| takers.entry((&source.node, source.run, source.output)).or_default().push(*run));
    }
    let stopped = failed_run(reader).map(|run| format!(", as {} failed", run.node.name)).unwrap_or_default();
    let has_marks = |node: crate::reader::NodeRuns, output: usize| {
        node.runs().any(|run| marked.contains_key(&(node.name, run.index, output)))
    };
    let fate = |run: &NodeRun, branch: usize| {
        let (node, name) = (run.node, run.node.name);
        match takers.get(&(name, run.index, branch)) {
            _ if node.is_sub_node() => None,
            _ if node.discard_output() == Some(branch) => Some(format!("dropped at {name}")),
            // A loop holds items back, and hands them out in a later run or not at all.
            Some(takers) => takers.iter().find_map(|taker| {
                let (looping, output) = (taker.node, taker.node.loop_output()?);
                match (
                    has_marks(looping, output),
                    looping.output_counts().first().is_some_and(|done| *done > 0) && output > 0,
                ) {
                    (false, _) => Some(format!("never handed out by the loop {}{stopped}", looping.name)),
                    (true, false) if reader.graph().loop_body(looping.definition?).contains(name) => {
                        Some(format!("went through the loop {} to {name}", looping.name))
                    }
                    _ => None,
                }
            }),
            None if node.is_end() => Some(format!("reached the end at {name}")),
            None => Some(match node.targets(branch).next() {
                Some(next) => format!("left {name} but never reached {next}{stopped}"),
                None => format!("left {name} by output {branch}, which leads nowhere"),
            }),
        }
    };
    let outputs = runs.iter().flat_map(|run| (0..run.stored.outputs.len()).map(move |branch| (run, branch)));
    outputs
        .filter(|(run, branch)| marked.contains_key(&(run.node.name, run.index, *branch)))
        .filter_map(|(run, branch)| fate(run, branch))
        .collect()
}

/// The match with a little of the text around it.
fn around(text: &str, found: std::ops::Range<usize>) -> String {
    let (start, end) =
        (text.floor_char_boundary(found.start.saturating_sub(30)), text.ceil_char_boundary(found.end + 30));
    let dots = |is_cut: bool| if is_cut { "…" } else { "" };
    format!("{}{}{}", dots(start > 0), text.get(start..end).unwrap_or_default(), dots(end < text.len()))
}
