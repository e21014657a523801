//! What an expression yields on a node's recorded input.

use std::sync::Arc;

use exec_format::plural;
use indexmap::IndexMap;
use json_view::{Budget, Limits, Raw, Redactor, Reply, Shown};
use n8n_model::{MAIN, NodeRun, Reader, reach};
use serde::Serialize;
use serde_with::skip_serializing_none;

use crate::cast::Casting;
use crate::code::{Findings, Surroundings};
use crate::copy::Purpose;
use crate::{Obstacle, Plan, Recording, Secrets, Version, no_such_node};

/// An expression, and where to evaluate it.
#[derive(Debug, Clone, Default)]
pub struct Question {
    /// The node on whose input it is evaluated.
    pub node_name: String,
    /// With or without `=` and `{{ }}`.
    pub expression: String,
    /// By default every run, or with an item the failing run or the last.
    pub run_index: Option<usize>,
    /// By default every item.
    pub item_index: Option<usize>,
}

/// A question with the copy that answers it.
pub struct Evaluation {
    /// That copy.
    pub plan: Plan,
    question: Question,
}

/// What an expression yields.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Values {
    /// For one item, its value. Left out if that is undefined.
    pub value: Option<Shown>,
    /// For one item, the expression's error.
    pub error: Option<String>,
    /// For several, each different value, the most frequent first.
    pub values: Option<Vec<Counted>>,
    /// How many more different values there are.
    pub values_omitted: Option<usize>,
}

/// One value, with the items that give it.
#[skip_serializing_none]
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Counted {
    value: Option<Shown>,
    /// True where there is no value.
    undefined: Option<bool>,
    error: Option<String>,
    count: usize,
    /// The place of the first of them.
    run_index: Option<usize>,
    item_index: usize,
}

/// The JSON of a value, none for undefined, or an error.
type Yielded = Result<Option<String>, String>;

impl Evaluation {
    /// Checks `question` against `recording`, which ran `version`.
    pub fn new(
        version: Arc<Version>,
        recording: &Recording,
        mut question: Question,
        secrets: &Secrets,
    ) -> Result<Self, Obstacle> {
        let (reader, graph) = (recording.reader(), recording.reader().graph());
        reader.node(&question.node_name).ok_or_else(|| no_such_node(&question.node_name, graph))?;
        // The expressions of a model or a tool read the input of the node that it serves.
        let served = |name| graph.links_from(name).filter(|link| link.kind != MAIN).map(|link| link.to.as_str());
        let root = reach([question.node_name.as_str()], served)
            .into_iter()
            .find(|name| !graph.is_sub_node(name))
            .map(String::from);
        question.node_name = root.unwrap_or(question.node_name);
        question.run_index = chosen_run(reader, &question)?;

        let written = question.expression.trim();
        let template = match written.strip_prefix('=').unwrap_or(written) {
            template if template.contains("{{") => format!("={template}"),
            code => format!("={{{{ {} }}}}", code.replace("}}", "} }")),
        };
        let masked = secrets.masked(Raw::parse(&serde_json::Value::from(template).to_string()).unwrap_or_default());
        let template = serde_json::from_str::<String>(&masked).unwrap_or_default();
        let plain =
            Surroundings { clock: None, node_index: 0, hides_entries: true, workflow_id: "", workflow_name: "" };
        plain.template(&template, &mut Findings::default()).map_err(|impurity| {
            format!("the expression uses {impurity}, which is not known to be pure, so it is not evaluated")
        })?;
        let casting =
            Casting { stood_in: recording.pinned_nodes().collect(), wants_exact_items: true, ..Casting::default() };
        let purpose = Purpose {
            scenes: vec![(recording, None)],
            casting,
            question: Some((&question.node_name, &template)),
            ..Purpose::default()
        };
        Ok(Self { plan: Plan::new(version, purpose), question })
    }

    /// The answer in `ran`, an execution of the copy.
    pub fn answer(
        &self,
        recording: &Recording,
        ran: &n8n_model::Execution,
        secrets: &Secrets,
        budget: Budget,
    ) -> Result<Reply<Values>, Obstacle> {
        let (name, graph) = (self.question.node_name.as_str(), self.plan.version.graph());
        let replay = self.plan.read("", ran, Some((recording, None)), secrets)?;
        let expression = serde_json::Value::from(self.question.expression.as_str());
        if let Some(field) = replay.secret_fields.iter().find(|field| crate::doubts::looks_into(&expression, field)) {
            return Err(
                format!("the expression computes on {field}, a secret whose real value never enters a copy").into()
            );
        }
        let before = reach(graph.links_to(name).map(|link| link.from.as_str()), |name| {
            graph.links_to(name).map(|link| link.from.as_str())
        });
        if let Some(why) = self.plan.unreliability(recording, &replay, Some(&|node| before.contains(node))) {
            return Err(format!("the input of {name} cannot be made again: {why}").into());
        }
        let (open, redactor) = (Redactor::off(), replay.execution.redactor());
        let asker = Reader { stored: ran, redactor: &open }.node(&self.plan.asker());
        let runs = asker
            .into_iter()
            .flat_map(|asker| asker.runs())
            .filter(|run| self.question.run_index.is_none_or(|index| index == run.index));
        let mut counts: IndexMap<Yielded, (usize, NodeRun, usize)> = IndexMap::new();
        for run in runs {
            let items = run
                .output(0)
                .items()
                .enumerate()
                .filter(|(at, _)| self.question.item_index.is_none_or(|index| index == *at));
            for (at, item) in items {
                let value = |request: &str| {
                    Raw::parse(request).ok()?.entries().next().map(|(_, value)| value.json().to_owned())
                };
                let error = item.json().get("error").text().map(|error| redactor.text(&error).into_owned());
                let yielded = error
                    .map_or_else(|| Ok(item.json().get("request").text().and_then(|request| value(&request))), Err);
                counts.entry(yielded).or_insert((0, run, at)).0 += 1;
            }
        }
        counts.sort_by(|_, (one, ..), _, (other, ..)| other.cmp(one));
        let total: usize = counts.values().map(|(count, ..)| count).sum();
        match counts.keys().next() {
            None => Err(format!("{name} got no items on its first input").into()),
            Some(only) if total == 1 => Ok(one_value(only, redactor, budget)),
            Some(_) => {
                let limits = if counts.len() > 5 { Limits::new(100, 3, 8, 2) } else { Limits::new(400, 8, 20, 4) };
                let counted = |(yielded, (count, run, at)): (&Yielded, &(usize, NodeRun, usize))| Counted {
                    value: yielded.as_ref().ok().and_then(|value| Some(redactor.excerpt(value.as_ref()?).show(limits))),
                    undefined: (*yielded == Ok(None)).then_some(true),
                    error: yielded.clone().err(),
                    count: *count,
                    run_index: run.index_if_several(),
                    item_index: *at,
                };
                // The values that are none matter most, however rare.
                let is_odd =
                    |yielded: &Yielded| !matches!(yielded, Ok(Some(value)) if value != "null" && value != "\"\"");
                let (odd, usual): (Vec<_>, Vec<_>) = counts.iter().partition(|(yielded, _)| is_odd(yielded));
                let lacking: usize = odd.iter().map(|(_, (count, ..))| count).sum();
                let lacks = if lacking > 0 {
                    format!("; {lacking} of them undefined, null, empty or an error")
                } else {
                    String::new()
                };
                let message = format!(
                    "{} on {} of {name}{lacks}",
                    plural(counts.len(), "different value"),
                    plural(total, "input item")
                );
                Ok(budget.largest(1, counts.len().min(budget.tokens() / 125), |most| {
                    let values = odd.iter().chain(&usual).take(most).map(|entry| counted(*entry)).collect();
                    let values_omitted = Some(counts.len() - most).filter(|omitted| *omitted > 0);
                    Reply::new(message.clone(), Values { values: Some(values), values_omitted, ..Values::default() })
                }))
            }
        }
    }
}

/// The run that `question` is about, if it is about one.
fn chosen_run(
    reader: Reader,
    Question { node_name, run_index, item_index, .. }: &Question,
) -> Result<Option<usize>, Obstacle> {
    let node = reader.node(node_name).filter(|node| node.input_count() > 0);
    let node = node
        .ok_or_else(|| format!("{node_name} got no items in execution {}; choose a node that did", reader.meta().id))?;
    let run = match (run_index, item_index) {
        (None, None) => return Ok(None),
        (None, Some(_)) => node.default_run(),
        (Some(index), _) => node.run(*index),
    };
    let run = run.ok_or_else(|| format!("{node_name} has {}; indexes start at 0", plural(node.run_count(), "run")))?;
    let items = run.inputs().first().map_or(0, |items| items.len());
    if item_index.is_some_and(|index| index >= items) {
        return Err(format!("{node_name} has {} there; indexes start at 0", plural(items, "input item")).into());
    }
    Ok(Some(run.index))
}

fn one_value(yielded: &Yielded, redactor: &Redactor, budget: Budget) -> Reply<Values> {
    match yielded {
        Err(error) => {
            Reply::new(format!("It fails: {error}"), Values { error: Some(error.clone()), ..Values::default() })
        }
        Ok(None) => Reply::new("It gives undefined", Values::default()),
        Ok(Some(json)) => {
            let excerpt = redactor.excerpt(json);
            let message = format!("It gives {}", excerpt.show(Limits::new(60, 1, 3, 1)).json());
            Reply::new(
                message,
                Values { value: Some(excerpt.show_within(budget.tokens().saturating_sub(150)).0), ..Values::default() },
            )
        }
    }
}
