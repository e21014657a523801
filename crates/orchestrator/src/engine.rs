//! Starts runs and moves them on. Nothing is stored until the next step is known to be a real one.

use json_view::clip;
use serde_json::{Value, json};

use crate::definition::{FINISH, Target, folded};
use crate::limits::{with_all_digits, within_limits};
use crate::model::Question;
use crate::run::Decision;
use crate::{Definition, Error, Library, Model, Object, Report, Run, RunRow, Status, Store, Turn};

/// A run that takes more turns is going round in circles.
const MOST_TURNS: u32 = 1000;
const AGENT: &str = "agent";

/// The workflows, their runs, and whoever decides.
#[derive(Clone)]
pub struct Engine {
    /// The workflows.
    pub library: Library,
    /// The runs.
    pub store: Store,
    /// Without a model, the agent chooses each next step.
    pub model: Option<std::sync::Arc<Model>>,
}

/// A report on a run.
#[derive(Debug, Clone)]
pub struct Submission {
    /// The run.
    pub instance_id: String,
    /// The report.
    pub report: Report,
    /// Keys to set in the context.
    pub context_updates: Object,
    /// The `turn` of the reply that this answers.
    pub turn: Option<u32>,
    /// On a resume, the step that the agent takes itself to be at.
    pub assumed_step: Option<String>,
}

/// Where a run stands after a report.
#[derive(Debug, Clone)]
pub struct Answer {
    /// The run.
    pub run: Run,
    /// Why the report changed nothing, unless it was simply sent twice.
    pub note: Option<String>,
}

impl Engine {
    /// Starts a run at its workflow's first step.
    pub async fn start(&self, workflow: &str, context: Object) -> Result<Run, Error> {
        let as_value = json!(context);
        within_limits("the context", &as_value)?;
        with_all_digits(&as_value)?;
        let id = uuid::Uuid::new_v4().to_string();
        self.store.create(id.clone(), self.library.get(workflow)?, context).await?;
        self.run(&id).await
    }

    /// A run as it stands.
    pub async fn run(&self, id: &str) -> Result<Run, Error> {
        let unknown = || format!("there is no run \"{}\"; list_runs gives the ids", clip(id, 80));
        let mut run = self.store.run(id.trim()).await?.ok_or_else(unknown)?;
        run.definition = run.definition.or_else(|| self.library.get(&run.row.workflow_name).ok());
        Ok(run)
    }

    /// Up to `limit` runs, the newest first, from those started before the run `after`.
    pub async fn runs(
        &self,
        workflow: Option<String>,
        status: Option<Status>,
        after: Option<String>,
        limit: u32,
    ) -> Result<Vec<RunRow>, Error> {
        if let Some(id) = &after {
            self.run(id).await?;
        }
        // A workflow that has been removed may still have runs.
        if let Some(name) = &workflow
            && self.store.list(workflow.clone(), None, None, 1).await?.is_empty()
        {
            self.library.is_own(name)?;
        }
        self.store.list(workflow, status, after, limit).await
    }

    /// A run's turns in `range`, oldest first.
    pub async fn history(&self, run: &Run, range: std::ops::Range<u32>) -> Result<Vec<Turn>, Error> {
        self.store.turns(&run.row.instance_id, range).await
    }

    /// Ends a run, unless it has ended.
    pub async fn cancel(&self, id: &str, reason: Option<String>) -> Result<Run, Error> {
        loop {
            let mut run = self.run(id).await?;
            if run.row.status.is_final() {
                return Ok(run);
            }
            let next_step = run.row.current_step_name.clone();
            let decision =
                Decision { next_step, status: Status::Cancelled, decided_by: AGENT.into(), reason: reason.clone() };
            let turn = Turn { decision: Some(decision), ..turn_of(&run) };
            run.apply(&turn);
            self.store.record(run, turn).await?;
        }
    }

    /// Takes a report, and moves the run on once, however often the report is sent.
    pub async fn advance(&self, mut submission: Submission) -> Result<Answer, Error> {
        within_limits("the report", &json!(submission.report))?;
        with_all_digits(&json!([submission.report, submission.context_updates]))?;
        loop {
            let mut run = self.run(&submission.instance_id).await?;
            if let Some(answer) = self.answered_before(&run, &submission).await? {
                return Ok(answer);
            }
            if run.row.status.is_final() {
                return Ok(Answer { run, note: Some("The run has ended, so this report changed nothing.".into()) });
            }
            let definition = run.definition.clone().map_or_else(|| self.library.get(&run.row.workflow_name), Ok)?;
            let mut turn = Turn {
                assumed_step_name: reported_step(&run, &definition, &submission)?,
                report: json!(submission.report),
                context_updates: submission.context_updates.clone(),
                ..turn_of(&run)
            };
            let choice = submission.report.next_step.as_deref().filter(|name| !name.trim().is_empty());
            turn.decision = Some(match (&self.model, choice) {
                (Some(model), _) => self.ask(model, &run, &definition, &mut turn).await?,
                (None, Some(name)) => {
                    let reason = submission.report.rest.get("message").and_then(Value::as_str).map(String::from);
                    decision(&run, definition.target(name)?, None, AGENT, reason)
                }
                (None, None) => {
                    let note = "Nothing was changed. Choose the next step by the guidance, and send the report again with its name in report.next_step.";
                    return Ok(Answer { run, note: Some(note.into()) });
                }
            });
            run.apply(&turn);
            within_limits("the context", &run.context.clone().into())?;
            if run.row.turn > MOST_TURNS && !run.row.status.is_final() {
                return Err(format!("the run has made {MOST_TURNS} turns, and can now only end or be cancelled").into());
            }
            // If another call makes this turn first, this report is a repeat of it.
            submission.turn = Some(turn.turn);
            if self.store.record(run.clone(), turn).await? {
                return Ok(Answer { run, note: None });
            }
        }
    }

    /// The answer that a repeated report got the first time.
    async fn answered_before(&self, run: &Run, submission: &Submission) -> Result<Option<Answer>, Error> {
        let now = run.row.turn;
        let number = match submission.turn {
            Some(turn) if turn > now => return Err(format!("the run is at turn {now}, not {turn}").into()),
            Some(turn) if turn == now => return Ok(None),
            given => given.unwrap_or(now.saturating_sub(1)),
        };
        let past = self.history(run, number..number + 1).await?.pop();
        let Some(past) = past.filter(|past| past.decision.is_some() || submission.turn.is_some()) else {
            return Ok(None);
        };
        let is_same = past.report == json!(submission.report) && past.context_updates == submission.context_updates;
        let named = submission.assumed_step.as_ref().unwrap_or(&submission.report.step_id);
        let names = |step: &str| is_named(run.definition.as_ref(), named, step);
        let is_repeat = match (submission.turn, &submission.assumed_step) {
            (Some(_), _) => true,
            (None, Some(_)) if is_same && past.assumed_step_name.is_some() => true,
            // A model can weigh a new report on an old step; that is what a resume is for.
            (None, Some(_)) if self.model.is_some() && !is_same => false,
            (None, _) => names(&past.step_name) && (run.row.status.is_final() || !names(&run.row.current_step_name)),
        };
        if !is_repeat {
            return Ok(None);
        }
        let mut run = run.clone();
        if is_same && number + 1 < now {
            run.context = self.store.first_context(&run.row.instance_id).await?;
            self.history(&run, 0..number + 1).await?.iter().for_each(|turn| run.apply(turn));
        }
        let note = format!(
            "Turn {number}, at \"{}\", was over before this report came, so it changed nothing. This is where the run stands.",
            past.step_name
        );
        Ok(Some(Answer { run, note: (!is_same).then_some(note) }))
    }

    async fn ask(&self, model: &Model, run: &Run, definition: &Definition, turn: &mut Turn) -> Result<Decision, Error> {
        let (history, first) =
            (self.history(run, 0..run.row.turn).await?, self.store.first_context(&run.row.instance_id).await?);
        let mut merged = run.context.clone();
        merged.extend(turn.context_updates.clone());
        within_limits("the context", &merged.clone().into())?;
        let question = Question { definition, context: &merged, history: &history, turn };
        let choice = model.choose(&question).await.map_err(|why| {
            format!("{why}. The run is unchanged, at \"{}\"; once that is put right or has passed, send the same call again", run.row.current_step_name)
        })?;
        // The agent saw the world and the model did not, so what the agent has set stays.
        let by_agent: Vec<&Object> =
            history.iter().chain([&*turn]).map(|turn| &turn.context_updates).chain([&first]).collect();
        let mut updates = choice.updates;
        updates.retain(|key, _| !by_agent.iter().any(|set| set.contains_key(key)));
        turn.model_updates = updates;
        Ok(decision(run, choice.target, choice.status, &model.name, choice.reason))
    }
}

fn turn_of(run: &Run) -> Turn {
    Turn {
        turn: run.row.turn,
        at: String::new(),
        step_name: run.row.current_step_name.clone(),
        assumed_step_name: None,
        report: Value::Null,
        context_updates: Object::new(),
        model_updates: Object::new(),
        decision: None,
    }
}

fn is_named(definition: Option<&Definition>, name: &str, step: &str) -> bool {
    match definition.map(|definition| definition.target(name)) {
        Some(Ok(Target::Step(named))) => named.name == step,
        _ => folded(name) == folded(step),
    }
}

/// Checks that a report is about the current step. For a resume, gives the real name of the assumed one.
fn reported_step(run: &Run, definition: &Definition, submission: &Submission) -> Result<Option<String>, Error> {
    let (current, named) = (&run.row.current_step_name, &submission.report.step_id);
    match &submission.assumed_step {
        Some(assumed) => Ok(Some(match definition.target(assumed) {
            Ok(Target::Step(step)) => step.name.clone(),
            Err(why) if !is_named(None, assumed, current) => return Err(why.into()),
            _ => assumed.clone(),
        })),
        None if is_named(Some(definition), named, current) => Ok(None),
        None => Err(format!(
            "report.step_id is \"{}\", but the run is at \"{current}\"; report on that, or call resume_workflow",
            clip(named, 80)
        )
        .into()),
    }
}

/// A real step is always delivered, so a suggestion to end counts only where there is none.
fn decision(run: &Run, target: Target, suggested: Option<Status>, by: &str, reason: Option<String>) -> Decision {
    let (next_step, status) = match (target, suggested) {
        (Target::Step(step), Some(Status::Suspended)) => (step.name.as_str(), Status::Suspended),
        (Target::Step(step), _) => (step.name.as_str(), Status::Running),
        (Target::Failed, _) | (Target::Finish, Some(Status::Failed)) => {
            (run.row.current_step_name.as_str(), Status::Failed)
        }
        (Target::Finish, _) => (FINISH, Status::Completed),
    };
    Decision { next_step: next_step.into(), status, decided_by: by.into(), reason }
}
