//! What a new or changed workflow is refused for, and warned about, before it is saved.

use std::collections::HashSet;

use exec_format::plural;
use workflow_edit::{Check, Document, Problem};

use crate::Instance;
use crate::OpsError;
use crate::workflows::failed_checks;

const MOST_WARNINGS: usize = 8;

/// Refuses a workflow with errors that `before` did not have, and gives the new warnings.
pub(super) async fn validated(
    instance: &Instance,
    before: Option<&Document>,
    after: &Document,
    refuses: fn(&Problem) -> bool,
) -> Result<Vec<Problem>, OpsError> {
    let (errors, mut warnings): (Vec<_>, Vec<_>) = after.problems_since(before).into_iter().partition(refuses);
    if !errors.is_empty() {
        let listed: Vec<String> = errors.iter().take(5).map(Problem::to_string).collect();
        return Err(OpsError::new(format!(
            "nothing was saved, as it would bring in {}: {}",
            plural(errors.len(), "error"),
            listed.join("; ")
        )));
    }
    let (known, mut checks) = (before.map(Document::checks).unwrap_or_default(), after.checks());
    let known: HashSet<_> = known.iter().map(Check::identity).collect();
    checks.retain(|check| !known.contains(&check.identity()));
    warnings.extend(failed_checks(instance, before.map(|before| before.stored().id.as_str()), checks).await.problems);
    Ok(warnings)
}

/// Keeps the first few warnings, and gives a note on the others.
pub(super) fn shortened(warnings: &mut Vec<Problem>) -> Option<String> {
    let more = warnings.len().checked_sub(MOST_WARNINGS).filter(|more| *more > 0)?;
    warnings.truncate(MOST_WARNINGS);
    Some(format!("{more} more warnings; validate_workflow lists all"))
}
