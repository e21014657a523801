//! Replays each recorded execution as it was, and normalises the draft along the way.

use std::sync::{Arc, OnceLock};

use futures::{StreamExt, TryStreamExt};
use rehearsal::{Outcome, Plan, Recording, Replay, Version};

use super::copy::{AT_ONCE, Copy};
use super::new_id;
use super::passes::Production;
use super::stage::Stage;
use crate::{OpsError, blocking};

/// A recording that replays as it was recorded.
#[derive(Clone)]
pub(super) struct Baseline {
    pub(super) recording: Arc<Recording>,
    pub(super) plan: Arc<Plan>,
    pub(super) replay: Arc<Replay>,
}

/// A baseline, or the outcome of a recording that has none.
pub(super) type Replayed = Result<Baseline, Box<Outcome>>;

/// The recordings of one version of the workflow, each with its place among all. They go through one copy.
type Group = (Version, Vec<(usize, Arc<Recording>)>);

impl Production {
    /// The normalised draft, and what came of each recording.
    pub(super) async fn baselines(&self, stage: &Stage<'_>) -> Result<(Arc<Version>, Vec<Replayed>), OpsError> {
        let (groups, mut replayed) = self.groups();
        let draft = Arc::new(OnceLock::new());
        for (version, members) in groups {
            let is_normalised = members.iter().all(|(_, recording)| recording.is_normalised());
            let version = if is_normalised { Arc::new(version) } else { normalised(stage, &version).await? };
            let recordings: Vec<Arc<Recording>> = members.iter().map(|(_, recording)| recording.clone()).collect();
            let plan = Arc::new(
                blocking(move || Plan::baseline(version, &Vec::from_iter(recordings.iter().map(Arc::as_ref)))).await?,
            );
            let copy = stage.open(|mark| plan.workflow(mark, draft.get().is_none().then_some(&self.draft))).await?;
            let replays: Vec<_> = members
                .iter()
                .map(|(_, recording)| self.baseline(&copy, plan.clone(), recording.clone(), draft.clone()))
                .collect();
            let mut replays = futures::stream::iter(replays).buffered(AT_ONCE);
            for (at, _) in &members {
                stage.instance.progress.say(format!(
                    "Replaying as recorded: {} of {}",
                    replayed.len() + 1,
                    self.recordings.len()
                ));
                replayed.extend(replays.try_next().await?.map(|outcome| (*at, outcome)));
            }
        }
        replayed.sort_by_key(|(at, _)| *at);
        let draft = match draft.get() {
            Some(read) => Arc::new(read.clone()?),
            None => normalised(stage, &self.draft).await?,
        };
        Ok((draft, replayed.into_iter().map(|(_, outcome)| outcome).collect()))
    }

    /// The recordings by their version, and the outcomes of the executions that have none.
    fn groups(&self) -> (Vec<Group>, Vec<(usize, Replayed)>) {
        let (mut groups, mut refused) = (Vec::<Group>::new(), Vec::new());
        for (at, (id, recording)) in self.recordings.iter().enumerate() {
            match recording.clone().and_then(|recording| Ok((recording.version()?, recording))) {
                Err(why) => refused.push((at, Err(Box::new(Outcome::unreliable(Some(id), why.message))))),
                Ok((version, recording)) => match groups.iter_mut().find(|(known, _)| known.is_same(&version)) {
                    Some((_, members)) => members.push((at, recording)),
                    None => groups.push((version, vec![(at, recording)])),
                },
            }
        }
        (groups, refused)
    }

    async fn baseline(
        &self,
        copy: &Copy,
        plan: Arc<Plan>,
        recording: Arc<Recording>,
        draft: Arc<OnceLock<Result<Version, rehearsal::Obstacle>>>,
    ) -> Result<Replayed, OpsError> {
        let (id, own_plan, own_recording) = (recording.execution().meta().id.clone(), plan.clone(), recording.clone());
        let tape = match blocking(move || own_plan.baseline_tape(&own_recording)).await? {
            Ok(tape) => tape,
            Err(too_large) if self.recordings.len() == 1 => return Err(too_large.into()),
            Err(too_large) => return Ok(Err(Box::new(Outcome::unreliable(Some(&id), too_large.to_string())))),
        };
        let (ran, secrets) = (copy.play(tape).await?, self.secrets.clone());
        draft.get_or_init(|| self.draft.normalised(&ran));
        let read = move || {
            let replay = plan.read(&new_id(), &ran, Some((&recording, None)), &secrets);
            let replay = replay.map_err(|why| Outcome::unreliable(Some(&id), why.to_string()))?;
            match Outcome::if_unreliable(&plan, &recording, &replay) {
                Some(unreliable) => Err(Box::new(unreliable)),
                None => Ok(Baseline { recording, plan, replay: Arc::new(replay) }),
            }
        };
        blocking(read).await
    }
}

/// `version` with its parameters as n8n reads them.
pub(super) async fn normalised(stage: &Stage<'_>, version: &Version) -> Result<Arc<Version>, OpsError> {
    let ran = stage.open(|mark| version.parameters_copy(mark)).await?.play("{}".into()).await?;
    Ok(Arc::new(version.normalised(&ran)?))
}
