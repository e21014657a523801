//! What a rehearsal on one execution comes to.

use std::collections::HashSet;
use std::sync::Arc;

use exec_format::Execution;
use n8n_model::node_types::Effect;
use serde::Serialize;

use crate::cast::{Part, is_meant_to_compute};
use crate::changes::{Difference, Passes};
use crate::replay::End;
use crate::requests::How;
use crate::{Edits, Given, Plan, Recording, Replay};

pub(crate) const NOT_REACHED: &str = "edited and not reached";

/// How a draft does on an execution. The worst comes first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Verdict {
    /// It worked, and now fails.
    Broken,
    /// It failed, and still does.
    StillFails,
    /// The unchanged workflow did not replay as recorded, or the edit is one that a copy cannot try.
    Unreliable,
    /// It reached a request with no recorded answer.
    Stopped,
    /// It worked, and now sends or gives something else.
    Changed,
    /// It failed, and now runs to the end.
    Fixed,
    /// It worked, and does the same.
    Unchanged,
}

/// A draft's pass, compared with the baseline.
pub struct Outcome {
    /// How it did.
    pub verdict: Verdict,
    /// The execution that it was rehearsed on.
    pub(crate) recorded: Option<Arc<Execution>>,
    /// Its id, which is known even where it could not be read.
    pub(crate) execution_id: Option<String>,
    /// Why it is unreliable, or else the pass.
    pub(crate) played: Result<Played, String>,
}

pub(crate) struct Played {
    /// How it did in the copy.
    pub(crate) verdict: Verdict,
    /// Why n8n may really do something else.
    pub(crate) doubt: Option<String>,
    /// The draft's name for the node at which the recorded run failed.
    pub(crate) failed_before: Option<String>,
    /// How requests are sent in another order, in words.
    pub(crate) other_order: Option<String>,
    pub(crate) replay: Arc<Replay>,
    /// The nodes that act, and those that only ask and now ask something else.
    pub(crate) senders: Vec<Sender>,
    /// The first node whose items differ, and the last node if its items do, since those are the workflow's result.
    pub(crate) changes: Vec<(String, Difference)>,
    pub(crate) notes: Vec<String>,
    pub(crate) has_edits: bool,
    pub(crate) is_compared: bool,
}

#[derive(Default)]
pub(crate) struct Sender {
    pub(crate) name: String,
    pub(crate) requests: Difference,
    /// How many were answered in each way that is no recorded answer.
    pub(crate) assumed: usize,
    pub(crate) mocked: usize,
    pub(crate) unanswered: usize,
    pub(crate) unneeded: usize,
    pub(crate) sent: usize,
    /// Whether its input may rest on such an answer.
    pub(crate) follows_assumed: bool,
    /// The workflow that it calls.
    pub(crate) calls: Option<String>,
}

impl Outcome {
    /// The outcome where the unchanged workflow could not be replayed, for this reason.
    pub fn unreliable(execution_id: Option<&str>, why: String) -> Self {
        Self {
            verdict: Verdict::Unreliable,
            recorded: None,
            execution_id: execution_id.map(String::from),
            played: Err(why),
        }
    }

    /// The outcome of `baseline`, a pass of `plan`, if it is not as `recording` was.
    pub fn if_unreliable(plan: &Plan, recording: &Recording, baseline: &Replay) -> Option<Self> {
        let why = plan.unreliability(recording, baseline, None)?;
        Some(Self::unreliable(
            Some(&recording.reader().meta().id),
            format!("the unchanged workflow does not replay as recorded: {why}"),
        ))
    }

    /// Compares `draft`, a pass of `plan`, with the baseline of the recording that answered it.
    pub fn of(plan: &Plan, draft: Arc<Replay>, past: Option<(&Recording, &Replay, &Edits)>, given: &Given) -> Self {
        let affected: HashSet<String> = match past {
            Some((recording, _, edits)) => edits.affected(plan, recording, given),
            None => plan.roles.keys().cloned().collect(),
        };
        let recorded = past.map(|(recording, ..)| recording.execution().clone());
        if let Some((recording, baseline, edits)) = past {
            let kept = plan.roles.keys().filter(|name| affected.contains(*name) && edits.old_name(name) == Some(name));
            if let Some(why) = kept
                .filter(|name| !edits.is_edited(name))
                .find_map(|name| plan.unresolved_request(recording, baseline, name))
            {
                return Self::unreliable(Some(&recording.reader().meta().id), why);
            }
        }
        // With real data and only a few items, everything would differ.
        let compared = past.filter(|_| !given.is_real);
        let passes = Passes {
            plan,
            draft: &draft,
            baseline: compared.map(|(_, baseline, edits)| (baseline, edits)),
            affected: &affected,
        };
        let (senders, changes) = (senders(passes), changes(passes));
        let has_failed = past.is_some_and(|(recording, ..)| recording.has_failed() && given.input.is_none());
        let is_last = |name: &str| draft.reader().stored.last_node.as_deref() == Some(name);
        let other_order = other_order(passes, &senders);
        let differs = other_order.is_some()
            || senders.iter().any(|sender| sender.requests.is_some())
            || changes.iter().any(|(name, _)| is_last(name));
        let verdict = match draft.end {
            End::Stopped(_) => Verdict::Stopped,
            End::Failed { .. } if has_failed => Verdict::StillFails,
            End::Failed { .. } => Verdict::Broken,
            End::Finished if has_failed => Verdict::Fixed,
            End::Finished if differs || compared.is_none() => Verdict::Changed,
            End::Finished => Verdict::Unchanged,
        };
        let has_edits = past.is_none_or(|(_, _, edits)| !edits.is_empty() || given.changes_the_run());
        let mut notes = notes(passes);
        if past.is_none() && given.input.is_none() {
            notes.push(
                "the workflow has no finished execution and no input was given, so its trigger gave an empty item"
                    .into(),
            );
        }
        let execution_id = recorded.as_ref().map(|recorded| recorded.meta().id.clone());
        let doubt = plan.doubt(&draft, past.map(|(recording, _, edits)| (recording, edits)), given);
        let failed_before = past.filter(|_| has_failed).and_then(|(recording, _, edits)| {
            let (_, failed) = recording.failure()?;
            plan.roles.keys().find(|name| edits.old_name(name) == Some(failed)).cloned()
        });
        let is_compared = compared.is_some();
        Self {
            verdict: if doubt.is_some() { verdict.min(Verdict::Unreliable) } else { verdict },
            recorded,
            execution_id,
            played: Ok(Played {
                verdict,
                doubt,
                failed_before,
                other_order,
                replay: draft,
                senders,
                changes,
                notes,
                has_edits,
                is_compared,
            }),
        }
    }

    /// The draft's pass, unless it is unreliable.
    pub fn execution(&self) -> Option<&Arc<Execution>> {
        self.played.as_ref().ok().map(|played| &played.replay.execution)
    }

    pub(crate) fn has_recorded_failure(&self) -> bool {
        self.recorded.as_ref().is_some_and(|recorded| recorded.meta().has_failed())
    }
}

fn senders(passes: Passes) -> Vec<Sender> {
    let (version, draft) = (&passes.plan.version, passes.draft);
    let count = |name: &str, hows: &[How]| {
        draft.requests.get(name).into_iter().flatten().filter(|request| hows.contains(&request.how)).count()
    };
    let doubtful = draft.requests.keys().filter(|name| count(name, &[How::Assumed, How::Mock]) > 0);
    let later = doubtful.flat_map(|name| version.graph().links_from(name)).map(|link| link.to.as_str());
    let after_doubt = version.graph().downstream(later, None);
    // A node that is no longer reached sends nothing, which is a change too.
    let unreached =
        passes.plan.roles.keys().filter(|name| draft.end == End::Finished && !draft.requests.contains_key(*name));
    let mut senders = Vec::new();
    for name in draft.requests.keys().chain(unreached) {
        let Some(config) = version.graph().node(name).map(|node| version.config(node)) else { continue };
        let sender = Sender {
            name: name.clone(),
            requests: passes.of_requests(name).0,
            assumed: count(name, &[How::Assumed]),
            mocked: count(name, &[How::Mock]),
            unanswered: count(name, &[How::None]),
            unneeded: count(name, &[How::Unneeded]),
            sent: count(name, &[How::Live]),
            follows_assumed: after_doubt.contains(name.as_str()),
            calls: config.called_workflow().and_then(|called| called.id(&version.workflow().id)),
        };
        let is_notable = sender.requests.is_some()
            || sender.assumed + sender.mocked + sender.unanswered + sender.unneeded + sender.sent > 0;
        if is_notable || (config.effect() == Effect::Acts && sender.requests.count > 0 && !is_meant_to_compute(config))
        {
            senders.push(sender);
        }
    }
    senders.extend(removed_senders(passes));
    senders
}

/// The first two `senders` that have changed places, or else the first whose own requests have.
fn other_order(passes: Passes, senders: &[Sender]) -> Option<String> {
    let (baseline, edits) = passes.baseline?;
    let sending = senders.iter().filter(|sender| sender.requests.count > 0).map(|sender| sender.name.as_str());
    let placed: Vec<_> =
        sending.filter_map(|name| Some((baseline.requests.get_index_of(edits.old_name(name)?)?, name))).collect();
    if let Some([(_, first), (_, second)]) = placed.array_windows().find(|[first, second]| first > second) {
        return Some(format!("{first} now runs before {second}"));
    }
    let (_, name) = placed.iter().find(|(_, name)| !passes.of_requests(name).1.into_iter().flatten().is_sorted())?;
    Some(format!("{name} now sends in another order"))
}

/// The nodes that sent something, and that the draft no longer has.
fn removed_senders(passes: Passes) -> Vec<Sender> {
    let Some((baseline, edits)) = passes.baseline else { return Vec::new() };
    let kept: HashSet<&str> = passes.plan.roles.keys().filter_map(|name| edits.old_name(name)).collect();
    let removed = baseline.requests.iter().filter(|(name, _)| !kept.contains(name.as_str()));
    let sender = |(name, requests): (&String, &Vec<_>)| Sender {
        name: name.clone(),
        requests: Difference { before: requests.len(), removed: requests.len(), ..Difference::default() },
        ..Sender::default()
    };
    removed.map(sender).collect()
}

fn changes(passes: Passes) -> Vec<(String, Difference)> {
    let (reader, mut changes) = (passes.draft.reader(), Vec::new());
    for node in reader.executed().filter(|_| passes.baseline.is_some()) {
        let is_pure = matches!(passes.plan.roles.get(node.name).map(|role| &role.part), Some(Part::Runs(_)));
        let is_result = is_pure && reader.stored.last_node.as_deref() == Some(node.name);
        let is_known = passes.baseline.is_some_and(|(_, edits)| edits.old_name(node.name).is_some());
        if (changes.is_empty() && is_known) || is_result {
            changes.extend(
                passes.of_items(node.name).filter(Difference::is_some).map(|items| (node.name.to_owned(), items)),
            );
        }
    }
    changes
}

/// What the rehearsal did otherwise than its caller may expect.
fn notes(passes: Passes) -> Vec<String> {
    let (plan, draft, mut notes) = (passes.plan, passes.draft, Vec::new());
    for (name, role) in plan.roles.iter().filter(|(name, _)| draft.requests.contains_key(*name)) {
        let Some(config) = plan.version.graph().node(name).map(|node| plan.version.config(node)) else { continue };
        let is_live = plan.live.as_ref().is_some_and(|live| live.has(name));
        notes.extend(match &role.findings.impurity {
            _ if is_live => None,
            Some(impurity) if is_meant_to_compute(config) => Some(format!(
                "{name} did not run and was answered like a service, as it uses `{impurity}`, which may have an effect"
            )),
            Some(impurity) => Some(format!("an expression of {name} was not resolved, as it uses {impurity}")),
            None if is_meant_to_compute(config) => {
                Some(format!("{name} did not run and was answered like a service, as it is not known to be pure"))
            }
            None if config.called_workflow().is_some() => Some(format!(
                "the sub-workflow of {name} did not run, so an edit to it shows only on its own executions"
            )),
            None => None,
        });
    }
    let unreached = plan.roles.iter().filter(|(name, role)| {
        let is_edited = passes.baseline.is_some_and(|(_, edits)| edits.is_edited(name));
        is_edited && !matches!(role.part, Part::Idle) && !draft.reader().stored.runs.contains_key(*name)
    });
    let unreached: Vec<&String> = unreached.map(|(name, _)| name).take(5).collect();
    notes.extend((!unreached.is_empty()).then(|| format!("{NOT_REACHED}: {}", exec_format::listed(&unreached))));
    notes
}
