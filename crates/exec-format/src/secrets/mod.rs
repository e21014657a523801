//! The secrets of an execution. Each is hidden in all of it, wherever a copy has gone.

mod environment;
mod returned;

use std::collections::HashSet;

use json_view::{Literals, Redactor};
use n8n_model::{Execution, Run, Span, aliases};

/// Every secret that the rules find anywhere in `stored`. Only the parts that have a hint of one are read.
pub(crate) fn secrets_of(stored: &Execution) -> Literals {
    let mut secrets = Literals::default();
    if let Some(token) = stored.raw(stored.resume_token).text() {
        secrets.add(&token);
    }
    // Most nodes pass most of their items on unchanged.
    let mut read = HashSet::new();
    let has_hint = |span: &Span| stored.secret_hints.any_in(span.range());
    let mut collect = |span: Span| {
        let raw = stored.raw(span);
        if has_hint(&span) && (raw.json().len() > 1 << 16 || read.insert(raw.json())) {
            secrets.collect_hinted(raw, stored.document(), &stored.secret_hints);
        }
    };
    stored.graph.nodes().iter().for_each(|node| collect(node.span));
    stored.other_data.iter().copied().chain([stored.pin_data]).chain(stored.error).for_each(&mut collect);
    for run in stored.runs.values().flatten().filter(|run| has_hint(&run.span)) {
        parts_of(run).for_each(&mut collect);
    }
    environment::collect(stored, &mut secrets);
    secrets
}

fn parts_of(run: &Run) -> impl Iterator<Item = Span> {
    run.stored_branches().flatten().copied().chain([run.metadata]).chain(run.error)
}

/// `stored` with an alias in place of each name that holds a secret, so that no report can show one by naming a node.
pub(crate) fn with_names_hidden(mut stored: Execution, redactor: &Redactor) -> Execution {
    let aliases = aliases(&stored.graph, redactor);
    if !aliases.is_empty() {
        let quoted = |name: &str| serde_json::Value::from(name).to_string();
        let mut body = stored.document().to_owned();
        for alias in aliases {
            body = body.replace(&quoted(&alias.real), &quoted(&alias.shown));
        }
        stored = Execution::read(body).unwrap_or(stored);
    }
    stored.workflow_name = redactor.text(&stored.workflow_name).into_owned();
    stored
}
