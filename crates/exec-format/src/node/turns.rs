//! An AI node's run as a conversation: the calls of its model and tools, in order.

use json_view::{Excerpt, View};

use crate::diagnosis::ErrorFacts;
use n8n_model::NodeRun;

pub(super) struct Conversation<'a> {
    pub(super) turns: Vec<Excerpt<'a>>,
    /// What its model used in all of them.
    pub(super) model_tokens: Option<u64>,
}

/// The conversation of `run`, if it has sub-nodes that ran.
pub(super) fn conversation(run: NodeRun<'_>) -> Option<Conversation<'_>> {
    let sub_runs = run.sub_runs();
    let model_tokens = sub_runs.iter().filter_map(|sub_run| tokens(result(*sub_run)?)).reduce(u64::saturating_add);
    (!sub_runs.is_empty()).then(|| Conversation { turns: sub_runs.into_iter().map(turn).collect(), model_tokens })
}

fn result(run: NodeRun<'_>) -> Option<View<'_>> {
    run.output(0).get(0).map(|item| item.json())
}

/// n8n estimates the usage where the provider reports none.
fn tokens(result: View) -> Option<u64> {
    ["/tokenUsage/totalTokens", "/tokenUsageEstimate/totalTokens"]
        .into_iter()
        .find_map(|pointer| result.at(pointer).number())
}

fn turn(run: NodeRun<'_>) -> Excerpt<'_> {
    let link = run.node.reader.graph().links_from(run.node.name).next().map(|link| link.kind.as_str());
    let kind = run.stored.ai_connection.as_deref().or(link).unwrap_or("subNode").trim_start_matches("ai_");
    let is_model = kind == "languageModel";
    let result = result(run).filter(|_| !run.has_failed());
    let generation = result.map(|result| result.at("/response/generations/0/0"));
    // A model's input repeats the whole conversation so far; its own node has it.
    let arguments = run.main_input().filter(|_| !is_model).and_then(|(_, items)| items.get(0)).map(|item| item.json());
    let answer = if is_model {
        generation.map(|generation| generation.get("text")).filter(|text| text.size() > 2 && !text.is_null())
    } else {
        result.map(|result| result.field("response").unwrap_or(result))
    };
    let fields = [
        ("nodeName", Some(Excerpt::text(run.node.name))),
        ("kind", Some(Excerpt::text(if is_model { "model" } else { kind }))),
        ("runIndex", run.index_if_several().map(Excerpt::number)),
        ("arguments", arguments.map(Excerpt::from)),
        ("result", answer.map(Excerpt::from)),
        (
            "finishReason",
            generation
                .and_then(|generation| generation.at("/generationInfo/finish_reason").present())
                .map(Excerpt::from),
        ),
        ("tokens", result.and_then(tokens).and_then(|tokens| tokens.try_into().ok()).map(Excerpt::number)),
        (
            "error",
            run.error().map(|error| Excerpt::text(ErrorFacts::read(error, run.node.reader.redactor, None).headline())),
        ),
    ];
    Excerpt::fields(fields)
}
