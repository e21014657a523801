//! What a node's own settings did to its run: Execute Once, being disabled, pinned data, and its time.

use json_view::pattern;
use n8n_model::expression::Pick;
use n8n_model::node_types::{Making, Role};
use n8n_model::{Mode, NodeRuns};

use super::{Finding, FindingKind};
use crate::diagnosis::Inquiry;
use crate::diagnosis::values::{Form, Use, Value, sample};
use crate::lineage::Input;
use crate::words::{duration, plural};

/// A node is slow from this share of the run's time on, in percent, if that is at least [`SLOW_MILLIS`].
const SLOW_SHARE: i64 = 85;
const SLOW_MILLIS: i64 = 2000;

/// Execute Once is right for a node that takes nothing from its items, or only what they all have in common.
pub(super) fn execute_once<'a>(inquiry: &Inquiry<'a>, node: NodeRuns<'a>) -> Option<Finding> {
    let config = node.config().filter(|_| node.executes_once())?;
    let run = node.runs().find(|run| run.inputs().iter().any(|input| input.len() > 1))?;
    let (side, items) = run.inputs().into_iter().enumerate().find(|(_, input)| input.len() > 1)?;
    let inputs: Vec<Input> = sample(Input::of_run(run, side), |input| input.place).collect();
    let varies = |used: &&Use| varies(used, &inputs);
    let uses = inquiry.uses(node);
    // An expression's `$input.all()` still has every item.
    let mut per_item =
        uses.all.iter().filter(|used| used.is_per_item() && (used.read.pick != Pick::Any || used.form == Form::Code));
    let works_on_all = config.takes_whole_items() || config.making() == Making::Reshapes || node.role() == Role::Loop;
    let whole = Use::named(Vec::new(), side);
    let varying = per_item.find(varies).or(Some(&whole).filter(|whole| works_on_all && varies(whole)))?;
    let what =
        if varying.read.path.is_empty() { String::new() } else { format!(" in {}", varying.read.path.join(".")) };
    let detail = format!("has Execute Once on, so it handled 1 of {}, which differ{what}", plural(items.len(), "item"));
    let run_index = run.index_if_several();
    Some(Finding {
        count: Some(items.len() - 1),
        run_index,
        ..Finding::problem(FindingKind::ExecuteOnce, node, detail)
    })
}

/// In a program that runs once for all items, `$json` is the first of them.
pub(super) fn only_first_item<'a>(inquiry: &Inquiry<'a>, node: NodeRuns<'a>) -> Option<Finding> {
    let config = node.config().filter(|config| config.pairs_by_position() && !node.executes_once())?;
    let run = node.runs().find(|run| run.input_count() > 1 && !run.has_failed())?;
    let code = node.parameters().get(config.program()?.key);
    if !code.may_match(pattern!(r"\$json")) || code.may_match(pattern!(r"\$input|(?-u:\b)items(?-u:\b)|\.all\(")) {
        return None;
    }
    let inputs: Vec<Input> = sample(Input::of_run(run, 0), |input| input.place).collect();
    let uses = inquiry.uses(node);
    let varying = uses.fields().find(|used| used.read.node.is_none() && varies(used, &inputs))?;
    let detail = format!(
        "runs once for all items and reads only $json, so it handled 1 of {}, which differ in {}",
        plural(run.input_count(), "item"),
        varying.read.path.join(".")
    );
    Some(Finding { count: Some(run.input_count() - 1), ..Finding::problem(FindingKind::ExecuteOnce, node, detail) })
}

fn varies(used: &Use, inputs: &[Input]) -> bool {
    let mut values = inputs.iter().filter_map(|input| Value::read(*input, &used.read).into_iter().next());
    values.next().is_some_and(|first| values.any(|other| !other.equals(&first)))
}

pub(super) fn disabled(node: NodeRuns) -> Option<Finding> {
    let given = Some(node.input_count()).filter(|given| *given > 0)?;
    Some(Finding::note(
        FindingKind::DisabledNode,
        node,
        format!("is disabled, and passed {} on untouched", plural(given, "item")),
    ))
}

pub(super) fn pinned(node: NodeRuns) -> Option<Finding> {
    let mode = &node.reader.meta().mode;
    let uses_pins = mode.is_test() || *mode == Mode::Retry;
    if !uses_pins || node.reader.view(node.reader.stored.pin_data).field(node.name).is_none() {
        return None;
    }
    let items = match node.output_total() {
        1 => "item is".into(),
        count => format!("{} are", plural(count, "item")),
    };
    Some(Finding::note(FindingKind::PinnedData, node, format!("did not really run: its {items} pinned test data")))
}

pub(super) fn slow(node: NodeRuns) -> Option<Finding> {
    let (own, total) = (node.millis(), node.reader.meta().duration()?);
    // Waiting is what a Wait node is for, and an AI node's time already includes that of its sub-nodes.
    let is_slow = own >= SLOW_MILLIS
        && own <= total
        && own * 100 >= total * SLOW_SHARE
        && node.role() != Role::Pause
        && !node.is_sub_node();
    is_slow.then(|| {
        Finding::note(FindingKind::SlowNode, node, format!("took {} of the run's {}", duration(own), duration(total)))
    })
}
