//! `cargo xtask fuzz TARGET`: feeds mutated fixtures to the code that reads outside input. It is not guided by coverage.

mod mutate;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use exec_format::retry::{RestartPoint, unreached_edits};
use exec_format::{Budget, Case, Depth, Execution, NodeQuery, Search, TraceQuery};
use fastrand::Rng;
use json_view::{Excerpt, Limits, Raw, Redactor};
use serde_json::{Value, json};
use workflow_edit::{Definition, Document};

const SECRET: &str = "Zq7k2Lm9x4TtUu81";
const OPERATIONS: &str = "addNode removeNode enableNode disableNode renameNode setParameter setNodeOption removeParameter \
    replaceText setCredentials connect disconnect insertBetween";

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Target {
    Executions,
    Redactor,
    Edits,
    Markdown,
}

/// Case `n` is the same on every run, so a find can be tried again with `--from n`.
pub fn run(target: Target, seconds: u64, from: u64) -> Result<()> {
    let kind = if matches!(target, Target::Executions) { "executions" } else { "workflows" };
    let mut seeds: Vec<Value> = Vec::new();
    for version in e2e::lab::VERSIONS {
        for file in crate::json_files(&crate::root().join(format!("fixtures/n8n-{version}/{kind}")))? {
            seeds.extend(
                std::fs::read_to_string(file)?.parse().ok().filter(|seed: &Value| seed.to_string().len() < 60_000),
            );
        }
    }
    let (start, scratch, mut finds, mut cases) = (Instant::now(), tempfile::tempdir()?, 0, 0);
    while start.elapsed() < Duration::from_secs(seconds) && finds < 20 {
        let mut random = Rng::with_seed(from + cases);
        let seed = seeds[random.usize(..seeds.len())].clone();
        let outcome = catch_unwind(AssertUnwindSafe(|| match target {
            Target::Executions => execution(seed, &mut random),
            Target::Redactor => redactor(seed, &mut random),
            Target::Edits => edits(seed, &mut random),
            Target::Markdown => markdown(scratch.path(), &mut random),
        }));
        if let Err(find) = outcome.unwrap_or_else(|_| Err(anyhow::anyhow!("it panicked"))) {
            println!("case {}: {}", from + cases, json_view::clip(&find.to_string(), 500));
            finds += 1;
        }
        cases += 1;
    }
    println!("{cases} cases, {finds} finds");
    ensure!(finds == 0, "turn each find into a test");
    Ok(())
}

fn execution(mut seed: Value, random: &mut Rng) -> Result<()> {
    let original = Execution::parse(seed.to_string())?;
    let part = ["", "/data/resultData", "/data/resultData/runData", "/workflowData"][random.usize(..4)];
    seed.pointer_mut(part).into_iter().for_each(|part| mutate::json(part, random));
    let body = if random.u8(..8) == 0 { mutate::text(&seed.to_string(), random) } else { seed.to_string() };
    let Ok(execution) = Execution::parse(body) else { return Ok(()) };
    let (case, budget) = (Case::new(execution), Budget::new(random.usize(400..1500)));
    let node_name = random.choice(case.execution().executed_nodes()).map(String::from);
    let trace = TraceQuery {
        node_name: node_name.clone().unwrap_or_default(),
        item_index: random.usize(..3),
        ..TraceQuery::default()
    };
    let node = NodeQuery { node_name, ..NodeQuery::default() };
    drop((
        case.needs(Depth::Cause),
        RestartPoint::of(case.execution(), case.execution().graph()).work_in(case.execution()),
        case.summary_text(false),
        Search::new("ORD")?.in_case(&case),
    ));
    drop((case.trace(&trace, budget), unreached_edits(&original, case.execution())));
    let replies = [
        case.summary(None, budget).map(|reply| reply.to_json_within(budget)),
        case.node(&node, budget).map(|reply| reply.to_json_within(budget)),
    ];
    for reply in replies.into_iter().flatten() {
        ensure!(budget.fits(&reply) && reply.parse::<Value>().is_ok(), "over its budget, or not JSON: {reply}");
    }
    Ok(())
}

fn redactor(mut seed: Value, random: &mut Rng) -> Result<()> {
    let forms = [
        "https://ann:#@example.com/a",
        "https://example.com/?api_key=#&a=1",
        "const token = '#';",
        r##"{"password":"#"}"##,
        "Authorization: Bearer #",
        "={{ $json.a }} secret: \"#\"",
    ];
    let form = forms[random.usize(..forms.len())].replace('#', SECRET);
    let noise = mutate::text(&form.replace(SECRET, "noise"), random);
    mutate::json(&mut seed["nodes"], random);
    *mutate::somewhere(&mut seed["nodes"], random) = json!({"password": SECRET, "text": form, "odd": noise});
    let (text, redactor) = (seed["nodes"].to_string(), Redactor::default());
    let shown = Excerpt::from(redactor.view(Raw::parse(&text)?)).show(Limits::whole(1 << 20));
    ensure!(!shown.json().contains(SECRET) && shown.json().parse::<Value>().is_ok(), "shown: {form}");
    drop(redactor.text(&mutate::text(&text, random)));
    Ok(())
}

fn edits(mut seed: Value, random: &mut Rng) -> Result<()> {
    seed["nodes"][0]["parameters"]["apiKey"] = SECRET.into();
    let node = |random: &mut Rng| seed["nodes"][random.usize(..seed["nodes"].as_array().map_or(1, Vec::len))].clone();
    let mut operations = Vec::new();
    for _ in 0..3 {
        let (one, other, op) = (node(random), node(random), random.choice(OPERATIONS.split(' ').collect::<Vec<_>>()));
        let key =
            random.choice(one["parameters"].as_object().into_iter().flat_map(|all| all.keys()).collect::<Vec<_>>());
        let path =
            format!("{}{}", key.map_or("a", String::as_str), ["", "", ".0", "[9999999999]", "/a/b"][random.usize(..5)]);
        let mut operation = json!({"op": op, "nodeName": one["name"], "newName": mutate::text("New", random), "path": path, "find": "e",
            "value": mutate::text("={{ $('Webhook').item }}", random), "from": one["name"], "to": other["name"], "node": {"name": "Added", "type": "a.b"}});
        if random.bool() {
            mutate::json(&mut operation, random);
        }
        operations.extend(serde_json::from_value::<workflow_edit::Operation>(operation));
    }
    if random.bool() {
        mutate::json(&mut seed[["nodes", "connections"][random.usize(..2)]], random);
    }
    let before = Document::new(n8n_api::Workflow::read(seed.to_string())?, &Redactor::default());
    drop((before.problems(), before.checks(), before.rows(), workflow_edit::adopt(before.stored().root())));
    let Ok(mut edited) = before.editable() else { return Ok(()) };
    let was_hidden = !json!(edited).to_string().contains(SECRET);
    operations.iter().for_each(|operation| drop(edited.apply(operation)));
    if before.restore_secrets(&mut edited).is_ok()
        && edited.complete(Definition::read(before.stored().root()).ok().as_ref()).is_ok()
    {
        let after = Document::of(&edited, &Redactor::default())?;
        let shown = json!([before.diff(&after), after.problems(), after.editable().ok()]).to_string();
        ensure!(!was_hidden || !shown.contains(SECRET), "an edit showed the secret: {operations:?}");
    }
    Ok(())
}

fn markdown(scratch: &std::path::Path, random: &mut Rng) -> Result<()> {
    let step = "# Goal\n{{file:b.md}}\n# Orchestrator Guidance\nGo to \"A\".\n\n# Client Instructions\nDo it.\n";
    let index = "# W\n\nIt *works*.\n\n1. **[A](a.md \"title\")**\n- [ ] [B b][b]\n\n[b]: <a.md#top>\n";
    std::fs::create_dir_all(scratch.join("W"))?;
    for (name, text) in [("index.md", index), ("a.md", step), ("b.md", "Shared é words")] {
        let text = if random.bool() { mutate::text(&mutate::text(text, random), random) } else { text.into() };
        std::fs::write(scratch.join("W").join(name), text)?;
    }
    match (orchestrator::Library { directory: Some(scratch.into()) }).get("W") {
        Ok(loaded) => {
            drop((loaded.description(), loaded.warnings()));
            ensure!(
                loaded.steps.iter().all(|step| !step.name.is_empty() && !step.instructions.is_empty()),
                "{loaded:?}"
            );
        }
        Err(fault) => ensure!(fault.to_string().contains(".md:"), "no place is named: {fault}"),
    }
    Ok(())
}
