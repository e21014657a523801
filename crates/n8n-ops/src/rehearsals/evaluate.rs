//! Evaluates an expression on a node's recorded input, on n8n's own engine.

use std::sync::Arc;

use json_view::{Budget, Reply};
use rehearsal::{Evaluation, Question, Recording, Secrets, Values};

use super::baselines::normalised;
use super::stage::Stage;
use crate::{Instance, OpsError, blocking};

/// What `question` yields in the execution that `reference` names, within `budget`.
pub async fn evaluate(
    instance: &Instance,
    reference: &str,
    question: Question,
    budget: Budget,
) -> Result<Reply<Values>, OpsError> {
    let execution = instance.loader.execution(&instance.execution_id(reference)?, &instance.progress).await?;
    let secrets = Arc::new(Secrets::replaced(execution.redactor().clone()));
    let recording = Recording::new(execution, secrets.clone())?;
    let version = recording.version()?;
    let stage = Stage::new(instance).await?;
    let work = async {
        let version = if recording.is_normalised() { Arc::new(version) } else { normalised(&stage, &version).await? };
        let prepare = move || {
            let evaluation = Evaluation::new(version, &recording, question, &secrets)?;
            let tape = evaluation.plan.baseline_tape(&recording)?;
            Ok::<_, OpsError>((evaluation, tape, recording, secrets))
        };
        let (evaluation, tape, recording, secrets) = blocking(prepare).await??;
        let ran = stage.open(|mark| evaluation.plan.workflow(mark, None)).await?.play(tape).await?;
        Ok(blocking(move || evaluation.answer(&recording, &ran, &secrets, budget)).await??)
    };
    let (mut reply, left) = stage.run(work).await?;
    reply.message.extend(left.into_iter().map(|note| format!("; {note}")));
    Ok(reply)
}
