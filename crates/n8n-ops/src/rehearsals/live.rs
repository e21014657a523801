//! A rehearsal in which some nodes act for real, on a few items.

use std::sync::Arc;

use rehearsal::{Live, LiveStart, Outcome, Plan};
use workflow_edit::Object;

use super::passes::{Production, Scene};
use super::stage::Stage;
use super::{RehearsalRequest, Rehearsed, finished, recordings};
use crate::retries::LiveGuard;
use crate::{Instance, OpsError};

/// More items are no trial any more.
const MOST_ITEMS: usize = 1000;

/// What to run.
#[derive(Debug, Default)]
pub struct LiveRequest {
    /// The workflow's id, name or URL. Its saved draft runs.
    pub workflow: String,
    /// By default the latest failure, else the latest run.
    pub execution: Option<String>,
    /// What the trigger gets, in place of a recorded run's items.
    pub input: Option<Object>,
    /// The nodes that act for real.
    pub nodes: Vec<String>,
    /// How many items each may act on.
    pub limit: usize,
    /// Whether a node may act again on what it has done.
    pub repeat_items: bool,
}

/// Runs the draft with only the chosen nodes acting, unless that would repeat something.
pub async fn run_live(instance: &Instance, request: LiveRequest) -> Result<Rehearsed, OpsError> {
    let LiveRequest { workflow, execution, input, nodes, limit, repeat_items } = request;
    if !(1..=MOST_ITEMS).contains(&limit) {
        return Err(format!("limit must be from 1 to {MOST_ITEMS}").into());
    }
    let saved = instance.workflow(&workflow).await?;
    let request = RehearsalRequest { workflow, execution, input, ..RehearsalRequest::default() };
    let chosen = recordings::choose(instance, saved.stored(), &request).await?;
    let production = Production::new(saved.stored(), &saved, chosen, (request.input.as_ref(), &Object::new()), true)?;
    let live = Live::new(&production.draft, &nodes, limit)?;
    let stage = Stage::new(instance).await?;
    let (outcome, notes) = stage.run(play(&stage, &production, live, repeat_items)).await?;
    finished(instance, vec![outcome], notes).await
}

async fn play(
    stage: &Stage<'_>,
    production: &Production,
    mut live: Live,
    may_repeat: bool,
) -> Result<Outcome, OpsError> {
    let (draft, mut scenes) = production.scenes(stage).await?;
    let scene = match scenes.pop().transpose() {
        Ok(scene) => scene,
        Err(unreliable) => return Ok(*unreliable),
    };
    let scenes = Vec::from_iter(scene.iter().map(|scene| (&*scene.baseline.recording, &*scene.edits)));
    let dry = Arc::new(Plan::draft(draft.clone(), &scenes, &production.given, None));
    live.refuse_pure_nodes(&dry)?;
    let (mut guard, mut starts) = (None, Vec::new());
    if let Some(scene) = &scene {
        starts = aim(stage, production, (&dry, scene), &mut live).await?;
    }
    if let Some(scene) = scene.as_ref().filter(|_| !starts.is_empty()) {
        guard =
            Some(LiveGuard::check(stage.instance, scene.baseline.recording.execution(), &starts, may_repeat).await?);
    }

    let plan = Arc::new(Plan::draft(draft, &scenes, &production.given, Some(live)));
    let copy = stage.open(|mark| plan.workflow(mark, None)).await?;
    let guarded = || guard.iter().flat_map(|guard| starts.iter().map(move |start| (guard, start)));
    guarded().try_for_each(|(guard, start)| guard.before(&start.recorded_name))?;
    stage.instance.progress.say("Running the live nodes".into());
    let played = production.play(&copy, &plan, scene.as_ref()).await.flatten();
    let replay = played.map_err(|error| error.and("the live nodes may have acted, so do not simply run them again"))?;
    let idle = guarded().filter(|(_, start)| replay.items_sent_by(&start.node_name) == 0);
    idle.for_each(|(guard, start)| guard.sent_nothing(&start.recorded_name));
    production.outcome(&plan, replay, scene).await
}

/// Plays the draft with nothing live, to find the item that failed among its items.
async fn aim(
    stage: &Stage<'_>,
    production: &Production,
    (dry, scene): (&Arc<Plan>, &Scene),
    live: &mut Live,
) -> Result<Vec<LiveStart>, OpsError> {
    let copy = stage.open(|mark| dry.workflow(mark, None)).await?;
    let replay = production.play(&copy, dry, Some(scene)).await??;
    Ok(live.aim(dry, &replay, scene.past(), &production.given)?)
}
