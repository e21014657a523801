//! What went wrong, from evidence in the data.

mod cause;
mod children;
mod edits;
mod error;
mod error_detail;
mod failed_run;
mod findings;
mod inquiry;
mod odd_item;
mod origin;
mod refusal;
mod state;
mod values;

pub(crate) use cause::Cause;
pub(crate) use children::linked_children;
pub(crate) use edits::{Edited, edited_since};
pub(crate) use error::ErrorFacts;
pub use error_detail::{ErrorDetail, Line};
pub(crate) use failed_run::{FailedRun, InputItem};
pub use failed_run::{Failure, Repeats};
pub use findings::{Finding, FindingKind, Severity};
pub(crate) use findings::{failed_child, findings, findings_of, swallowed_error};
pub(crate) use inquiry::Inquiry;
pub(crate) use origin::Culprit;
pub use origin::{Origin, SharedWith};
pub(crate) use state::{missing_data, reported_failure, unfinished};

use n8n_model::Reader;

use crate::case::Gap;
use crate::{Case, Depth};

/// Everything outside its execution that a report of `depth` looks at, and that `case` does not have.
pub(crate) fn gaps(case: &Case, depth: Depth) -> Vec<Gap> {
    let mut gaps = Vec::new();
    let own = case.reader().failed_run().map(|run| cause::follow(case, run));
    let deepest = own.as_ref().and_then(|followed| followed.runs.last().copied());
    gaps.extend(own.and_then(cause::Followed::into_gap));
    for node in case.reader().executed() {
        match findings::unnoticed_children(case, node) {
            Ok(children) => {
                let failed = children.and_then(|children| children.first.failed_run());
                gaps.extend(failed.and_then(|run| cause::follow(case, run).into_gap()));
            }
            Err(gap) => gaps.push(gap),
        }
    }
    if depth == Depth::Summary {
        let inquiry = Inquiry::new(case);
        gaps.extend(deepest.and_then(|deepest| edited_since(case, deepest.node).err()));
        // Only a value that crosses the border of a sub-workflow needs another execution.
        if let Some(deepest) = deepest.filter(|run| has_relatives(run.node.reader)) {
            origin::culprit_of(&inquiry, &FailedRun::of(deepest));
        }
        findings::ask_for_evidence(&inquiry);
        gaps.extend(inquiry.into_gaps());
    }
    gaps
}

fn has_relatives(reader: Reader) -> bool {
    reader.stored.parent_id.is_some() || reader.graph().nodes().iter().any(|node| node.node_type().calls_workflow())
}
