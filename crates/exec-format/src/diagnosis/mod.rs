//! What went wrong, from evidence in the data.

mod cause;
mod children;
mod edits;
mod error;
mod failure;
mod findings;
mod odd_item;
mod state;

pub(crate) use cause::Cause;
pub(crate) use children::linked_children;
pub(crate) use edits::{Edited, edited_since};
pub(crate) use error::Fault;
pub use failure::{Failure, Repeats};
pub(crate) use failure::{Site, failed_run};
pub use findings::{Finding, FindingKind};
pub(crate) use findings::{failed_child, findings, findings_of, swallowed_error};
pub(crate) use state::{missing_data, reported_failure, unfinished};

use crate::{Case, Depth};

/// Asks `case` for everything outside its execution that a report of `depth` will look at.
pub(crate) fn look_around(case: &Case, depth: Depth) {
    let failed = failed_run(case.reader());
    let followed = failed.map(|run| cause::follow(case, run));
    case.reader().executed().for_each(|node| drop(failed_child(case, node)));
    if let Some(deepest) =
        followed.and_then(|followed| followed.runs.last().copied()).filter(|_| depth == Depth::Summary)
    {
        edited_since(case, deepest.node);
    }
}
