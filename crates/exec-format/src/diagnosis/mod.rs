//! What went wrong, from evidence in the data.

mod cause;
mod children;
mod edits;
mod error;
mod error_detail;
mod failed_run;
mod findings;
mod odd_item;
mod state;

pub(crate) use cause::Cause;
pub(crate) use children::linked_children;
pub(crate) use edits::{Edited, edited_since};
pub(crate) use error::ErrorFacts;
pub use error_detail::{ErrorDetail, Line};
pub(crate) use failed_run::{FailedRun, InputItem};
pub use failed_run::{Failure, Repeats};
pub use findings::{Finding, FindingKind};
pub(crate) use findings::{failed_child, findings, findings_of, swallowed_error};
pub(crate) use state::{missing_data, reported_failure, unfinished};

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
    if let Some(deepest) = deepest.filter(|_| depth == Depth::Summary) {
        gaps.extend(edited_since(case, deepest.node).err());
    }
    gaps
}
