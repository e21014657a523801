//! Whether the unchanged workflow does in a copy what it did when it was recorded. If not, a copy proves nothing about it.

use exec_format::{dotted, plural};
use json_view::{Excerpt, Limits, View, diff};
use n8n_model::{NodeRun, NodeRuns};

use crate::cast::Part;
use crate::replay::End;
use crate::requests::How;
use crate::{Plan, Recording, Replay, Secrets};

impl Plan {
    /// How `baseline`, a pass of this plan, differs from `recording`, if it does. With `only`, the other nodes do not count.
    pub(crate) fn unreliability(
        &self,
        recording: &Recording,
        baseline: &Replay,
        only: Option<&dyn Fn(&str) -> bool>,
    ) -> Option<String> {
        let (recorded, graph) = (recording.reader(), self.version.graph());
        let counts = |node: &NodeRuns| !node.is_sub_node() && only.is_none_or(|only| only(node.name));
        let mut excused: Vec<&str> = Vec::new();
        for node in recorded.executed().filter(counts) {
            let Some(replayed) = baseline.reader().node(node.name) else { continue };
            for (old, new) in node.runs().zip(replayed.runs()).filter(|(old, new)| !old.has_failed() && is_done(*new)) {
                if let Some(counts) = other_counts(old, new) {
                    return Some(counts + &self.likely_reason(node.name, baseline));
                }
                let Some(value) = other_value(old, new) else { continue };
                // What is made of the time, chance or a secret cannot be the same, and neither can what is made of that.
                if self.may_vary(node.name, new) {
                    excused.push(node.name);
                } else if !graph.downstream(excused.iter().copied(), None).contains(node.name) {
                    return Some(value);
                }
            }
        }
        if only.is_none()
            && let Some(end) = self.other_end(recording, baseline)
        {
            return Some(end);
        }
        let has_no_run_of_its_own =
            |name: &str| recording.failure().is_some_and(|(run, node)| node == name && run.node.name != name);
        let nodes =
            graph.nodes().iter().filter_map(|node| recorded.node(&node.name).zip(baseline.reader().node(&node.name)));
        let mut nodes = nodes.filter(|(old, _)| counts(old) && !has_no_run_of_its_own(old.name));
        let (old, new) = nodes.find(|(old, new)| old.run_count() != new.run_count())?;
        Some(format!(
            "{} ran {}, and {} when it was recorded",
            old.name,
            plural(new.run_count(), "time"),
            old.run_count()
        ))
    }

    /// A stand-in whose request could not be worked out, though the real node made it.
    pub(crate) fn unresolved_request(&self, recording: &Recording, baseline: &Replay, name: &str) -> Option<String> {
        let goes_on = self.version.graph().node(name)?.continues_on_error;
        let has_failed = recording.failure().is_some_and(|(_, node)| node == name);
        let requests = baseline.requests.get(name).filter(|_| !goes_on && !has_failed)?;
        let error = requests
            .iter()
            .filter(|request| request.how == How::Recorded)
            .find_map(|request| request.error.as_deref())?;
        Some(format!(
            "the request of {name} cannot be worked out in a copy: {}",
            baseline.reader().redactor.text(error)
        ))
    }

    fn other_end(&self, recording: &Recording, baseline: &Replay) -> Option<String> {
        let message =
            |run: Option<NodeRun>| run.and_then(|run| run.error()?.message().map(String::from)).unwrap_or_default();
        let (failure, now) = (recording.failure(), message(baseline.reader().failed_run()));
        match (&baseline.end, failure) {
            (End::Finished, None) if recording.has_failed() => {
                Some("it failed outside any node, which a copy does not".into())
            }
            (End::Finished, None) => None,
            (End::Finished, Some((_, node))) => {
                Some(format!("{node} does not fail in a copy{}", self.likely_reason(node, baseline)))
            }
            (End::Stopped(node), _) => Some(format!(
                "{node} gets items that it has no recorded answer for{}",
                self.likely_reason(node, baseline)
            )),
            (End::Failed { node, is_recorded }, Some((run, then))) if node == then => {
                let is_alike =
                    *is_recorded || exec_format::normalised(&message(Some(run))) == exec_format::normalised(&now);
                (!is_alike).then(|| format!("{node} fails in another way in a copy: {now}"))
            }
            (End::Failed { node, .. }, _) => {
                Some(format!("{node} fails in a copy: {now}{}", self.likely_reason(node, baseline)))
            }
        }
    }

    fn may_vary(&self, name: &str, run: NodeRun) -> bool {
        let Some(role) = self.roles.get(name) else { return false };
        let Part::Runs(node) = &role.part else { return false };
        let stored = run.node.reader.stored;
        let inputs = run.stored.sources.iter().flatten().filter_map(|source| run.node.reader.run_at(source));
        let others = role.findings.reads.iter().filter_map(|read| run.node.reader.node(read)?.run(0));
        let has_secret = |run: NodeRun| Secrets::is_in(stored.raw(run.stored.span).json());
        role.findings.is_volatile || Secrets::is_in(&node.to_string()) || inputs.chain(others).any(has_secret)
    }

    fn likely_reason(&self, name: &str, baseline: &Replay) -> String {
        if let Some(computation) = self.computation_on_secret(name, baseline) {
            return format!("; {computation}");
        }
        let graph = self.version.graph();
        let volatile =
            self.roles.iter().filter(|(_, role)| role.findings.is_volatile && matches!(role.part, Part::Runs(_)));
        match graph.downstream(volatile.map(|(name, _)| name.as_str()), None).contains(name) {
            true => "; it depends on the time, chance or a setting, which differ in a copy".into(),
            false => String::new(),
        }
    }
}

fn is_done(run: NodeRun) -> bool {
    run.stored.status == n8n_model::Status::Success
}

/// The items on each output, without the empty outputs at the end.
pub(crate) fn filled_counts(run: NodeRun) -> Vec<usize> {
    let mut counts = run.output_counts().to_vec();
    while counts.pop_if(|count| *count == 0).is_some() {}
    counts
}

fn other_counts(old: NodeRun, new: NodeRun) -> Option<String> {
    let [before, now] = [old, new].map(filled_counts);
    let in_words = |counts: &[usize]| match counts {
        [] | [_] => plural(counts.iter().sum(), "item"),
        _ => format!("{counts:?} items on its outputs"),
    };
    (before != now)
        .then(|| format!("{} gives {} in a copy, and gave {}", old.node.name, in_words(&now), in_words(&before)))
}

fn other_value(old: NodeRun, new: NodeRun) -> Option<String> {
    let branches = old.outputs().into_iter().zip(new.outputs());
    let mut items = branches.flat_map(|(before, now)| before.items().zip(now.items()));
    let change = items
        .find_map(|(before, now)| diff(before.json(), now.json()).into_iter().find(|change| !change.is_secret()))?;
    let [before, now] = [change.before, change.after].map(brief);
    Some(format!("{} gives {} {now} in a copy, and gave {before}", old.node.name, dotted(&change.path)))
}

/// A value in a sentence.
pub(crate) fn brief(value: Option<View>) -> String {
    value.map_or("nothing".into(), |value| Excerpt::from(value).show(Limits::new(60, 1, 3, 1)).json().to_owned())
}
