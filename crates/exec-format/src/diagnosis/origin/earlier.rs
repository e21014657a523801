//! Not every cause leaves a value that looks wrong. A problem that was found on the way to the failure may be it.

use n8n_model::{NodeRun, NodeRuns, Reader};

use super::{Culprit, Evidence};
use crate::diagnosis::{Cause, Finding, FindingKind, Inquiry};

/// `culprit`, unless one of `findings` explains the failure better.
pub(crate) fn or_earlier_problem<'a>(
    inquiry: &Inquiry<'a>,
    cause: &Cause<'a>,
    culprit: Option<Culprit<'a>>,
    findings: &[Finding],
) -> Option<Culprit<'a>> {
    // These leave items out, and do not change any.
    let changes_items = |finding: &&Finding| {
        use FindingKind::{MorePages, NoAnswer, NoItems, NoRule, UnfinishedLoop};
        finding.is_problem() && !matches!(finding.kind, MorePages | NoAnswer | NoItems | NoRule | UnfinishedLoop)
    };
    let failed: Vec<NodeRuns> =
        [cause.root(), &cause.surface].into_iter().filter_map(|failed| Some(failed.run?.node)).collect();
    let explains = |node: NodeRuns| match &culprit {
        None if failed.first().is_some_and(|failed| ignores_its_items(inquiry, *failed)) => false,
        None => cause.root().error.may_depend_on_data() && failed.iter().any(|failed| leads_to(node, *failed)),
        Some(culprit) if culprit.node.name == node.name && culprit.evidence == Evidence::Mistake => false,
        Some(culprit) if culprit.evidence == Evidence::Mistake => {
            culprit.began_at.is_some_and(|first| first.name == node.name)
        }
        Some(culprit) if culprit.inferred.is_some() => failed.iter().any(|failed| leads_to(node, *failed)),
        Some(culprit) => {
            leads_to(node, culprit.node)
                || failed.iter().any(|failed| leads_to(culprit.node, node) && leads_to(node, *failed))
        }
    };
    let reader_of = |finding: &Finding| -> Option<Reader<'a>> {
        finding.execution_id.as_ref().map_or(Some(inquiry.case.reader()), |id| inquiry.execution(id))
    };
    let mut problems = findings
        .iter()
        .filter(changes_items)
        .filter_map(|finding| Some((reader_of(finding)?.node(&finding.node_name)?, finding)));
    let Some((node, finding)) = problems.find(|(node, _)| explains(*node)) else { return culprit };
    let is_sent_by_it = |run: NodeRun| {
        finding.kind == FindingKind::SwallowedError
            && run.source(0).is_some_and(|source| source.node == node.name && source.output > 0)
    };
    let is_own = cause.root().run.is_some_and(|run| run.node.name == node.name || is_sent_by_it(run));
    Some(Culprit {
        expression: finding.expression.clone(),
        similar_fields: finding.existing_fields.iter().flatten().take(3).cloned().collect(),
        affected: finding.count,
        inferred: (!is_own).then(|| "it is the first problem on the way to the failure".into()),
        ..Culprit::new(node, String::new(), finding.detail.clone(), Evidence::Mistake)
    })
}

/// Whether `failed` reads no item, and neither does the condition that led to it, as with one about the time of day.
fn ignores_its_items<'a>(inquiry: &Inquiry<'a>, failed: NodeRuns<'a>) -> bool {
    let gate = failed.default_run().and_then(|run| failed.reader.node(&run.source(0)?.node));
    let is_blind = |gate: NodeRuns<'a>| {
        let is_about_items = gate.parameters().may_match(json_view::pattern!(r"\$(?:json|input|items|node|\()"));
        !gate.settings().conditions().is_empty() && !is_about_items
    };
    inquiry.uses(failed).all.is_empty() && gate.is_some_and(is_blind)
}

/// Whether the items of `node` can reach `later`, or it is that node. Those of a sub-workflow reach its caller's.
fn leads_to(node: NodeRuns, later: NodeRuns) -> bool {
    if node.reader.meta().id != later.reader.meta().id {
        return node.run(0).map(|run| run.order()) <= later.runs().next_back().map(|run| run.order());
    }
    node.reader.graph().downstream([node.name], None).contains(later.name)
}
