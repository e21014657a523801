//! What is worth knowing about an execution beside its failure. Each finding is a fact in the data, and it is a problem
//! only where the data shows that something is wrong.

mod answers;
mod children;
mod conditions;
mod dropped;
mod fields;
mod finding;
mod flow;
mod merges;
mod picks;
mod repeats;
mod sent;
mod settings;
mod swallowed;

use std::collections::HashSet;

use n8n_model::{NodeRuns, Reader};

pub(crate) use self::children::failed_child;
pub(super) use self::children::unnoticed_children;
pub use self::finding::{Finding, FindingKind, Severity};
pub(crate) use self::swallowed::swallowed_error;
use super::values::has_huge_item;
use super::{Inquiry, missing_data};
use crate::calls;

/// Every finding of the inquiry's execution, and the problems of its sub-executions, of which `failed` is one that is
/// known. Problems come first, in the order in which their nodes ran, since an early one often causes the later ones.
pub(crate) fn findings<'a>(inquiry: &Inquiry<'a>, failed: Option<Reader<'a>>) -> Vec<Finding> {
    let reader = inquiry.case.reader();
    let of_execution = |reader: Reader<'a>| {
        let has_items = missing_data(reader).is_none();
        reader.executed().flat_map(move |node| examine(inquiry, node, has_items))
    };
    let mut found: Vec<Finding> = of_execution(reader).collect();
    let failed = failed.filter(|failed| failed.meta().id != reader.meta().id);
    for child in children::examined_children(inquiry).into_iter().chain(failed) {
        found.extend(of_execution(child).filter(Finding::is_problem));
    }
    in_order(found)
}

/// The findings that show at `node`. Some may blame an earlier one.
pub(crate) fn findings_of<'a>(inquiry: &Inquiry<'a>, node: NodeRuns<'a>) -> Vec<Finding> {
    in_order(examine(inquiry, node, missing_data(node.reader).is_none()))
}

/// Makes the inquiry note the sub-executions and stored workflows that the findings would look at.
pub(super) fn ask_for_evidence(inquiry: &Inquiry) {
    for reader in std::iter::once(inquiry.case.reader()).chain(children::examined_children(inquiry)) {
        dropped::stored_workflow(inquiry, reader);
    }
}

fn examine<'a>(inquiry: &Inquiry<'a>, node: NodeRuns<'a>, has_items: bool) -> Vec<Finding> {
    let mut found = match children::failed_children(inquiry.case, node) {
        // The caller's own error only says that the child failed.
        Some(child) => vec![child],
        None if node.is_sub_node() => swallowed::failed_calls(inquiry.case, node),
        None => swallowed::swallowed_errors(inquiry, node),
    };
    found.extend([settings::pinned(node), settings::slow(node), flow::no_answer(node)].into_iter().flatten());
    if node.is_disabled() {
        found.extend(settings::disabled(node));
    } else if node.is_sub_node() {
        // Its $json is the input of the node that it serves, so only its answers can be examined.
        found.extend(answers::failed_answer(inquiry, node));
    } else {
        found.extend([dropped::dropped_parameters(inquiry, node), flow::unfinished_loop(node)].into_iter().flatten());
        if has_items && !node.run(0).is_some_and(has_huge_item) {
            found.extend(examine_items(inquiry, node));
        }
        if !found.iter().any(|finding| finding.is_problem() || finding.kind == FindingKind::NoItems) {
            found.extend(flow::no_items(inquiry, node));
        }
    }
    let asked_about = &inquiry.case.reader().meta().id;
    for finding in &mut found {
        finding.execution_id.take_if(|id| id == asked_about);
        finding.seen_at = calls::open_node(node);
    }
    found
}

fn examine_items<'a>(inquiry: &Inquiry<'a>, node: NodeRuns<'a>) -> Vec<Finding> {
    let single = [
        settings::execute_once(inquiry, node),
        settings::only_first_item(inquiry, node),
        picks::wrong_item(inquiry, node),
        conditions::sorted_as_text(inquiry, node),
        repeats::repeated_request(inquiry, node),
        repeats::ran_twice(inquiry, node),
        repeats::record_twice(node),
        answers::failed_answer(inquiry, node),
        answers::more_pages(inquiry, node),
        answers::agent_gave_up(node),
        merges::mismatch(inquiry, node),
        merges::starved(node),
    ];
    let several = [
        sent::bad_expressions(inquiry, node),
        fields::missing_fields(inquiry, node),
        sent::bad_values(inquiry, node),
        conditions::conditions(inquiry, node),
    ];
    several.into_iter().flatten().chain(single.into_iter().flatten()).collect()
}

/// Sorts `found`, and keeps one of those that say the same. One mistake often shows at several nodes.
fn in_order(mut found: Vec<Finding>) -> Vec<Finding> {
    found.sort_by_key(|finding| (finding.severity, finding.is_consequence, finding.order, finding.kind));
    let (mut said, mut blamed) = (HashSet::new(), HashSet::new());
    found.retain(|finding| {
        let is_first_for_node = blamed.insert(finding.node_name.clone());
        let is_echo = match finding.kind {
            FindingKind::BadValue
            | FindingKind::RepeatedRequest
            | FindingKind::RanTwice
            | FindingKind::DisabledNode => !is_first_for_node,
            _ => false,
        };
        let subject = finding.expression.clone().unwrap_or_else(|| finding.detail.clone());
        !is_echo && said.insert((finding.node_name.clone(), finding.kind, subject))
    });
    found
}
