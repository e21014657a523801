//! Plays a draft on each recording that has a baseline.

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt};
use json_view::Redactor;
use n8n_api::Workflow;
use rehearsal::{Edits, Given, Outcome, Plan, Recording, Replay, Secrets, Version};
use workflow_edit::{Document, Object};

use super::baselines::Baseline;
use super::copy::{AT_ONCE, Copy};
use super::new_id;
use super::recordings::Chosen;
use super::stage::Stage;
use crate::{OpsError, blocking};

/// A draft, and all that it is to be played on.
pub(super) struct Production {
    pub(super) secrets: Arc<Secrets>,
    pub(super) given: Arc<Given>,
    /// As it is stored, and so not normalised yet.
    pub(super) draft: Version,
    /// Each execution's id, with its recording or why it has none.
    pub(super) recordings: Vec<(String, Result<Arc<Recording>, OpsError>)>,
}

/// A baseline, and how the draft differs from its version.
#[derive(Clone)]
pub(super) struct Scene {
    pub(super) baseline: Baseline,
    pub(super) edits: Arc<Edits>,
}

impl Scene {
    pub(super) fn past(&self) -> (&Recording, &Replay, &Edits) {
        (&self.baseline.recording, &self.baseline.replay, &self.edits)
    }
}

impl Production {
    /// With `is_real`, secrets keep their values, as some nodes will act for real.
    pub(super) fn new(
        saved: &Workflow,
        draft: &Document,
        chosen: Vec<Chosen>,
        (input, mocks): (Option<&Object>, &Object),
        is_real: bool,
    ) -> Result<Self, OpsError> {
        let executions = chosen.iter().filter_map(|(_, execution)| execution.as_ref().ok());
        let redactor =
            executions.fold(draft.redactor().clone(), |all: Redactor, execution| all.joined(execution.redactor()));
        let secrets = Arc::new(if is_real { Secrets::kept(redactor) } else { Secrets::replaced(redactor) });
        let recording = |execution| Ok(Arc::new(Recording::new(execution, secrets.clone())?));
        let recordings: Vec<_> =
            chosen.into_iter().map(|(id, execution)| (id, execution.and_then(recording))).collect();
        if let [(_, Err(only))] = &recordings[..] {
            return Err(only.clone());
        }
        let draft = Version::new(&saved.id, draft.stored().root(), &secrets)?;
        let given = Given::new(input, mocks, &draft, &secrets)?;
        Ok(Self { given: Arc::new(if is_real { given.for_real() } else { given }), secrets, draft, recordings })
    }

    /// One outcome for each recording, or one for the input if there is none.
    pub(super) async fn rehearse(&self, stage: &Stage<'_>) -> Result<Vec<Outcome>, OpsError> {
        let (draft, scenes) = self.scenes(stage).await?;
        let edited = scenes.iter().flatten().filter(|scene| self.differs(scene));
        let played: Vec<_> = edited.map(|scene| (&*scene.baseline.recording, &*scene.edits)).collect();
        let plan = Arc::new(Plan::draft(draft, &played, &self.given, None));
        let needs_copy = scenes.is_empty() || !played.is_empty();
        let copy = if needs_copy { Some(stage.open(|mark| plan.workflow(mark, None)).await?) } else { None };
        let (total, mut outcomes) = (scenes.len(), Vec::new());
        if let Some(copy) = copy.as_ref().filter(|_| total == 0) {
            let replay = self.play(copy, &plan, None).await??;
            return Ok(vec![self.outcome(&plan, replay, None).await?]);
        }
        let passes: Vec<_> = scenes.into_iter().map(|scene| self.pass(copy.as_ref(), &plan, scene)).collect();
        let mut passes = futures::stream::iter(passes).buffered(AT_ONCE);
        while outcomes.len() < total {
            stage.instance.progress.say(format!("Rehearsing the draft: {} of {total}", outcomes.len() + 1));
            outcomes.extend(passes.try_next().await?);
        }
        Ok(outcomes)
    }

    /// The normalised draft, and each recording with its baseline.
    pub(super) async fn scenes(
        &self,
        stage: &Stage<'_>,
    ) -> Result<(Arc<Version>, Vec<Result<Scene, Box<Outcome>>>), OpsError> {
        let (draft, baselines) = self.baselines(stage).await?;
        let scene =
            |baseline: Baseline| Scene { edits: Arc::new(Edits::between(baseline.plan.version(), &draft)), baseline };
        let scenes = baselines.into_iter().map(|baseline| baseline.map(scene)).collect();
        Ok((draft, scenes))
    }

    fn differs(&self, scene: &Scene) -> bool {
        !scene.edits.is_empty() || self.given.changes_the_run()
    }

    async fn pass(
        &self,
        copy: Option<&Copy>,
        plan: &Arc<Plan>,
        scene: Result<Scene, Box<Outcome>>,
    ) -> Result<Outcome, OpsError> {
        match (scene, copy) {
            (Err(unreliable), _) => Ok(*unreliable),
            (Ok(scene), Some(copy)) if self.differs(&scene) => match self.play(copy, plan, Some(&scene)).await? {
                Ok(replay) => self.outcome(plan, replay, Some(scene)).await,
                Err(why) => Ok(Outcome::unreliable(Some(&scene.baseline.recording.execution().meta().id), why.message)),
            },
            // Without an edit, the baseline is the draft's pass too.
            (Ok(scene), _) => {
                self.outcome(&scene.baseline.plan.clone(), scene.baseline.replay.clone(), Some(scene)).await
            }
        }
    }

    /// Plays the draft once. The inner error says why this one pass tells nothing.
    pub(super) async fn play(
        &self,
        copy: &Copy,
        plan: &Arc<Plan>,
        scene: Option<&Scene>,
    ) -> Result<Result<Arc<Replay>, OpsError>, OpsError> {
        let (own_plan, own_scene, given) = (plan.clone(), scene.cloned(), self.given.clone());
        let tape = match blocking(move || own_plan.draft_tape(own_scene.as_ref().map(Scene::past), &given)).await? {
            Ok(tape) => tape,
            Err(obstacle) => return Ok(Err(obstacle.into())),
        };
        let ran = copy.play(tape).await?;
        let (plan, scene, secrets) = (plan.clone(), scene.cloned(), self.secrets.clone());
        let read = move || {
            let past = scene
                .as_ref()
                .map(|scene| (&*scene.baseline.recording, Some((&*scene.baseline.replay, &*scene.edits))));
            Ok(Arc::new(plan.read(&new_id(), &ran, past, &secrets)?))
        };
        blocking(read).await
    }

    pub(super) async fn outcome(
        &self,
        plan: &Arc<Plan>,
        replay: Arc<Replay>,
        scene: Option<Scene>,
    ) -> Result<Outcome, OpsError> {
        let (plan, given) = (plan.clone(), self.given.clone());
        blocking(move || Outcome::of(&plan, replay, scene.as_ref().map(Scene::past), &given)).await
    }
}
