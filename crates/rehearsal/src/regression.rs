//! Many rehearsals of one draft, grouped by what came of them.

use exec_format::{listed, normalised, plural};
use indexmap::{IndexMap, IndexSet};
use json_view::{Budget, Call, Reply};
use serde::Serialize;
use serde_with::skip_serializing_none;

use crate::{Outcome, Verdict};

/// How a draft does on several executions.
#[skip_serializing_none]
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Regression {
    /// The worst of the verdicts.
    pub verdict: Verdict,
    /// The executions by what came of them, the worst first.
    pub groups: Vec<Group>,
    /// How many more groups there are. The message counts their executions too.
    pub groups_omitted: Option<usize>,
    /// The nodes with an answer that was not recorded for that very request.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub assumed: Vec<String>,
    /// What was done otherwise than one might expect.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// Calls that lead on.
    pub guidance: Vec<Call>,
}

/// The executions that came to the same.
#[skip_serializing_none]
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Group {
    /// Their verdict.
    pub verdict: Verdict,
    /// How many there are.
    pub count: usize,
    /// What happened in the first.
    pub detail: Option<String>,
    /// The ids of the first few.
    pub execution_ids: Vec<String>,
    /// The id of the first one's rehearsal.
    pub id: Option<String>,
}

impl Regression {
    /// The report on `outcomes`. `notes` are the caller's own.
    pub fn report(outcomes: &[Outcome], notes: &[String], budget: Budget) -> Reply<Self> {
        let groups = grouped(outcomes);
        let played = || outcomes.iter().filter_map(|outcome| outcome.played.as_ref().ok());
        let assumed: IndexSet<&str> = played().flat_map(|played| played.assumed()).collect();
        // What holds for every run is worth saying. An edit that only some runs reach is no surprise.
        let is_general = |note: &&String| {
            !note.starts_with(crate::outcome::NOT_REACHED) || played().all(|played| played.notes.contains(note))
        };
        let notes: IndexSet<&String> =
            notes.iter().chain(played().flat_map(|played| &played.notes).filter(is_general)).collect();
        let mut message =
            format!("Of {}: {}. Nothing was sent", plural(outcomes.len(), "execution"), in_words(&groups, outcomes));
        if !assumed.is_empty() {
            message += &format!("; what {} would answer is assumed in some", listed(assumed.iter().take(3)));
        }
        let worst = groups.first().filter(|group| group.verdict < Verdict::Fixed);
        let guidance =
            Vec::from_iter(worst.and_then(|group| group.id.as_deref()).map(
                |id| match worst.map(|group| group.verdict) {
                    Some(Verdict::Broken | Verdict::StillFails) => Call::new("get_execution").with("id", id),
                    _ => Call::new("get_execution_by_node").with("id", id).with("path", "/requests"),
                },
            ));
        budget.largest(1, groups.len().max(5), |count| {
            let shown = |group: &Group| {
                // Nobody needs to look at those that went well.
                let ids = if group.verdict < Verdict::Fixed { (budget.tokens() / 200).max(1) } else { 1 };
                Group { execution_ids: group.execution_ids.iter().take(ids).cloned().collect(), ..group.clone() }
            };
            let regression = Self {
                verdict: groups.first().map_or(Verdict::Unchanged, |group| group.verdict),
                groups: groups.iter().take(count).map(shown).collect(),
                groups_omitted: groups.len().checked_sub(count).filter(|omitted| *omitted > 0),
                assumed: assumed.iter().take(count).map(|name| name.to_string()).collect(),
                notes: notes.iter().take(count).map(|note| note.to_string()).collect(),
                guidance: guidance.clone(),
            };
            Reply::new(message.clone(), regression)
        })
    }
}

fn grouped(outcomes: &[Outcome]) -> Vec<Group> {
    let mut groups: IndexMap<(Verdict, String), Group> = IndexMap::new();
    for outcome in outcomes {
        let detail = outcome.kind_of_change();
        let group = groups.entry((outcome.verdict, normalised(&detail))).or_insert_with(|| Group {
            verdict: outcome.verdict,
            count: 0,
            detail: Some(detail).filter(|detail| !detail.is_empty()),
            execution_ids: Vec::new(),
            id: outcome
                .execution()
                .filter(|_| outcome.verdict != Verdict::Unchanged)
                .map(|rehearsed| rehearsed.meta().id.clone()),
        });
        group.count += 1;
        group.execution_ids.extend(outcome.execution_id.clone());
    }
    let mut groups: Vec<Group> = groups.into_values().collect();
    groups.sort_by_key(|group| (group.verdict, std::cmp::Reverse(group.count)));
    groups
}

/// `fixes 12 failures; 37 good runs unchanged; 1 changed: Send now sends another total`
fn in_words(groups: &[Group], outcomes: &[Outcome]) -> String {
    let mut parts = Vec::new();
    for verdict in groups.iter().map(|group| group.verdict).collect::<IndexSet<_>>() {
        let alike: Vec<&Group> = groups.iter().filter(|group| group.verdict == verdict).collect();
        let count: usize = alike.iter().map(|group| group.count).sum();
        let failed =
            outcomes.iter().filter(|outcome| outcome.verdict == verdict && outcome.has_recorded_failure()).count();
        let runs = match failed {
            0 => plural(count, "good run"),
            _ if failed == count => plural(count, "failure"),
            _ => plural(count, "run"),
        };
        let detail = match &alike[..] {
            [Group { detail: Some(detail), .. }] => format!(" ({})", json_view::clip(detail, 120)),
            _ => String::new(),
        };
        parts.push(match verdict {
            Verdict::Broken => format!("breaks {runs}{detail}"),
            Verdict::StillFails => format!("{runs} not fixed{detail}"),
            Verdict::Unreliable => format!("{count} not checked, as unreliable{detail}"),
            Verdict::Stopped => format!("{runs} not checked to the end{detail}"),
            Verdict::Changed => format!("{runs} changed{detail}"),
            Verdict::Fixed => format!("fixes {runs}"),
            Verdict::Unchanged => format!("{runs} unchanged"),
        });
    }
    parts.join("; ")
}
