//! What a node answered to each of its input items in a recorded run.

use exec_format::failing_item;
use n8n_model::{Item, Node, NodeRun, NodeRuns};

use crate::{Recording, Secrets};

/// The answers of one run.
#[derive(Default)]
pub(crate) struct RunAnswers {
    /// One for each input item.
    pub(crate) answers: Vec<Answer>,
    /// Whether they hold only together, as the node worked on all items at once, or failed on one that it does not name.
    pub(crate) are_joint: bool,
    /// Whether giving them in the order of the inputs would change the order of the outputs.
    pub(crate) are_reordered: bool,
}

/// The answer to one item.
#[derive(Clone)]
pub(crate) enum Answer {
    Items(Vec<Answered>),
    Failure,
    /// A node that fails records no output, not even for the items that went through.
    Unknown,
}

/// One output item, with surrogates.
#[derive(Clone, Default)]
pub(crate) struct Answered {
    pub(crate) json: String,
    pub(crate) files: Option<String>,
    pub(crate) output: usize,
    /// Its place on that output.
    pub(crate) order: usize,
    /// The error, if it stands for one that the node went on after.
    pub(crate) error: Option<String>,
}

pub(crate) fn answers_of(recording: &Recording, node: NodeRuns, secrets: &Secrets) -> Vec<RunAnswers> {
    let failure = recording.failure().filter(|(_, name)| *name == node.name).map(|(run, _)| run);
    let of_run = |run: NodeRun| match failure {
        Some(failed) if failed.is_same(run) => of_failed_run(run),
        _ => of_finished_run(run, secrets),
    };
    let mut runs: Vec<RunAnswers> = node.runs().map(of_run).collect();
    // An agent whose tool ended the execution has no run of its own.
    if failure.is_some_and(|failed| failed.node.name != node.name) {
        runs.push(RunAnswers { answers: vec![Answer::Failure], ..RunAnswers::default() });
    }
    runs
}

fn handled_items(run: NodeRun) -> usize {
    if run.node.executes_once() { 1 } else { run.input_count().max(1) }
}

fn works_on_all(run: NodeRun) -> bool {
    run.node.config().is_some_and(|config| !config.node.is_trigger() && config.answers_all_at_once())
}

fn of_failed_run(run: NodeRun) -> RunAnswers {
    let count = handled_items(run);
    // A sub-workflow's error may have the index of an item of its own.
    let is_call = run.node.config().is_some_and(|config| config.called_workflow().is_some());
    let stated =
        failing_item(run).filter(|item| item.inferred.is_none() && !works_on_all(run) && (count == 1 || !is_call));
    let answer = |index| match &stated {
        Some(item) if item.index != index => Answer::Unknown,
        _ => Answer::Failure,
    };
    RunAnswers { answers: (0..count).map(answer).collect(), are_joint: stated.is_none(), are_reordered: false }
}

fn of_finished_run(run: NodeRun, secrets: &Secrets) -> RunAnswers {
    let (stored, count) = (run.node.reader.stored, handled_items(run));
    let (mut answers, mut are_joint, mut are_reordered) = (vec![Vec::new(); count], works_on_all(run), false);
    let inputs_before = |input: usize| run.inputs().iter().take(input).map(|items| items.len()).sum::<usize>();
    let real_outputs = run.stored.outputs.iter().take(run.node.discard_output().unwrap_or(usize::MAX));
    for (output, spans) in real_outputs.enumerate() {
        let mut latest = 0;
        for (order, span) in spans.iter().enumerate() {
            let (raw, item) = (stored.raw(*span), Item(run.node.reader.view(*span)));
            let pairs = item.pairs();
            let own = pairs.first().map(|pair| inputs_before(pair.input) + pair.item).filter(|at| *at < count);
            are_joint |= count > 1 && (own.is_none() || pairs.len() > 1);
            let input = own.unwrap_or(0);
            are_reordered |= input < latest;
            latest = input;
            let files = raw.get("binary");
            let answered = Answered {
                json: secrets.masked(raw.get("json")),
                files: files.entries().next().map(|_| secrets.masked(files)),
                output,
                order,
                error: run.node.definition.and_then(|node| error_of(node, run, output, item)),
            };
            answers.get_mut(input).into_iter().for_each(|answer| answer.push(answered.clone()));
        }
    }
    RunAnswers { answers: answers.into_iter().map(Answer::Items).collect(), are_joint, are_reordered }
}

fn error_of(node: &Node, run: NodeRun, output: usize, item: Item) -> Option<String> {
    let is_on_error_output = node.has_error_output && output > 0 && output + 1 == run.stored.outputs.len();
    let error = item.error().filter(|_| node.continues_on_error);
    let message = error.map(|error| error.message().unwrap_or_else(|| error.0.flat_text()).into_owned());
    message.or_else(|| is_on_error_output.then(|| item.json().flat_text().into_owned()))
}
