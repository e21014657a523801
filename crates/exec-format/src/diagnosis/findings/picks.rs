//! Values that were taken from another item than the one at hand.

use n8n_model::NodeRuns;
use n8n_model::expression::Pick;

use super::{Finding, FindingKind};
use crate::diagnosis::Inquiry;
use crate::diagnosis::values::{Use, Value, picked, sample};
use crate::lineage::Input;
use crate::words::{brief, plural};

pub(super) fn wrong_item<'a>(inquiry: &Inquiry<'a>, node: NodeRuns<'a>) -> Option<Finding> {
    let uses = inquiry.uses(node);
    let mut fixed =
        uses.fields().filter(|used| matches!(used.read.pick, Pick::First | Pick::Last | Pick::SamePlace)).peekable();
    // A program that runs once for all items has no item at hand.
    if fixed.peek().is_none() || node.config()?.pairs_by_position() {
        return None;
    }
    // A node that reads both means to compare each item with the first.
    let is_compared =
        |used: &Use| uses.fields().any(|other| other.read.pick == Pick::Own && other.read.path == used.read.path);
    let inputs: Vec<Input> = sample(Input::handled_by(node, 0), |input| input.place).collect();
    fixed.filter(|used| inputs.len() > 1 && !is_compared(used)).find_map(|used| taken_from_another(used, &inputs))
}

fn taken_from_another(used: &Use, inputs: &[Input]) -> Option<Finding> {
    let node = inputs.first()?.run.node;
    let source = used.read.node.as_deref().map_or(Some(inputs.first()?.place.node()), |name| node.reader.node(name))?;
    if source.output_total() < 2 {
        return None;
    }
    let taken_in_error = |input: &Input| {
        let (own, taken) = (input.place.ancestor_in(source.name)?, picked(*input, &used.read)?);
        let [own, taken] = [own, taken].map(|place| Value::at(place, &used.read.path));
        Some((own.view.map(brief)?, taken.view.map(brief)?)).filter(|_| !own.equals(&taken))
    };
    let mut wrong = inputs.iter().filter_map(taken_in_error);
    let ((own, taken), count) = (wrong.next()?, wrong.count() + 1);
    let (field, total) = (used.read.path.join("."), plural(inputs.len(), "item"));
    let detail = match used.read.pick {
        Pick::SamePlace => format!(
            "takes {field} from the item at the same place in {}, which for {count} of {total} is not their own: {taken} for {own}",
            source.name
        ),
        pick => format!(
            "takes {field} from the {} item of {}, so all {total} got {taken}; {count} of them have another of their own",
            if pick == Pick::First { "first" } else { "last" },
            source.name
        ),
    };
    Some(Finding {
        expression: used.quote.clone(),
        count: Some(count),
        ..Finding::problem(FindingKind::WrongItem, node, detail)
    })
}
