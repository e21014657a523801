//! What a retry would do again, and what it did not get to.

use json_view::pattern;

use crate::compare::workflow_edits;
use crate::diagnosis::{Cause, Site};
use crate::reader::{NodeRuns, Reader};
use crate::words::plural;
use crate::{Case, Execution};

/// Nodes that only rearrange items, and so can get them twice without harm.
const HARMLESS: &str = "set if filter switch merge sort limit aggregate splitOut summarize dateTime noOp renameKeys itemLists \
    compareDatasets extractFromFile convertToFile xml html markdown crypto compression jwt stopAndError splitInBatches";

impl Case {
    /// What a retry would repeat that may already have had an effect. It restarts at the failed node with all of its input.
    pub fn repeated_by_retry(&self) -> Option<String> {
        let reader = self.reader();
        if let Some(id) = &reader.meta().retry_success_id {
            return Some(format!(
                "execution {id} already retried it with success, so everything from the failed node on would be done again"
            ));
        }
        if reader.meta().status == "crashed" {
            return Some(format!(
                "a crashed execution starts over, and {} had run",
                plural(reader.executed().len(), "node")
            ));
        }
        let cause = Cause::of_execution(self, reader)?;
        let (own, inside) =
            (acted_on(&cause.surface), Some(cause.root()).filter(|_| cause.chain.len() > 1).and_then(acted_on));
        own.or_else(|| inside.map(|inside| format!("the sub-workflow starts over, and there {inside}")))
    }
}

fn acted_on(site: &Site) -> Option<String> {
    let run = site.run.filter(|run| !is_harmless(run.node))?;
    let (total, repeats) = (run.input_count(), site.repeats());
    let others = match site.item {
        Some(_) if site.inferred.is_none() => repeats.items_before.unwrap_or(0) + repeats.later_items_sent.unwrap_or(0),
        _ => total.saturating_sub(1),
    };
    (others > 0).then(|| {
        format!(
            "{} may already have acted on {others} of its {total} input items, and would get them all again",
            run.node.name
        )
    })
}

fn is_harmless(node: NodeRuns) -> bool {
    match node.short_type() {
        "code" => !node.parameters().may_match(pattern!(r"helpers|require\(|import |fetch\(|StaticData")),
        kind => HARMLESS.split(' ').any(|harmless| harmless == kind),
    }
}

/// The nodes that differ between the workflow that `original` ran and the one that its `retry` ran, and that the retry
/// did not run. Their edits are still untried.
pub fn unreached_edits(original: &Execution, retry: &Execution) -> Vec<String> {
    let (before, after): (Reader, Reader) = (original.reader(), retry.reader());
    let started = retry.meta().started_at.map(|time| time.as_millisecond());
    let ran_again = |node: NodeRuns| node.runs().any(|run| run.stored.start_time >= started);
    let edited = workflow_edits(before, after)
        .into_iter()
        .filter_map(|edit| after.node(edit.node?).filter(|node| node.definition.is_some()));
    edited.filter(|node| !ran_again(*node)).map(|node| node.name.to_owned()).collect()
}

/// The old and the new name of a node that ran in `original`, and has another name in `now`.
pub fn renamed_since(original: &Execution, now: &n8n_api::Graph) -> Option<(String, String)> {
    let reader = original.reader();
    let mut known = now.nodes().iter().filter(|node| node.id.is_some());
    known.find_map(|node| {
        let is_its_old_self =
            |old: &NodeRuns| old.definition.is_some_and(|old| old.id == node.id && old.name != node.name);
        let old = reader.executed().into_iter().find(is_its_old_self).filter(|old| now.node(old.name).is_none())?;
        Some((old.name.to_owned(), node.name.clone()))
    })
}
