//! `cargo xtask corpus FILE`: checks against real templates, which cannot be committed. `FILE` has one
//! `{id, name, description, workflow}` a line.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};

use e2e::lab::instance::{Instance, text};
use e2e::lab::{VERSIONS, serve_catalogue};
use e2e::mcp::{Session, build, server};

pub async fn run(file: &Path) -> Result<()> {
    let records: Vec<Value> = std::fs::read_to_string(file)?.lines().map(str::parse).collect::<Result<_, _>>()?;
    let (binary, host, files) = (build(true)?, serve_catalogue(records.clone()).await?, tempfile::tempdir()?);
    let n8n = Instance::start(VERSIONS[0]).await?;
    let start = || {
        let mut command = server(&binary, &n8n.url, &n8n.key);
        command.env("N8N_TEMPLATES_HOST", &host).arg("--files").arg(files.path());
        Session::stdio(command)
    };
    let (mut random, mut found) = (fastrand::Rng::with_seed(6), 0);
    for record in random.clone().choose_multiple(&records, 200) {
        // A new server each time, so that no search gains from the words of earlier ones.
        let query = with_typo(&text(&record["name"])?, &mut random);
        let top = start().await?.data("search_official_samples", json!({"query": query, "limit": 5})).await?;
        if top["samples"].as_array().into_iter().flatten().any(|sample| sample["id"] == record["id"]) {
            found += 1
        } else {
            println!("not found: {query}")
        }
    }
    println!("{found} of 200 titles with a typo are in the top five");

    let agent = &start().await?;
    let import = async |record: &Value| {
        let read = agent.text("get_official_sample", json!({"id": record["id"]})).await?;
        ensure!(json_view::count_tokens(&read) <= 2500, "{} is over its budget", record["id"]);
        let (reply, is_error) = agent.call("import_official_sample", json!({"sampleId": record["id"]})).await?;
        if is_error && !reply.contains("is paid") {
            println!("{}: {reply}", record["id"]);
        }
        if let Some(id) = reply.parse::<Value>()?["data"].get("workflowId") {
            for tool in ["get_workflow", "get_workflow_connections", "validate_workflow"] {
                ensure!(json_view::count_tokens(&agent.text(tool, json!({"id": id})).await?) <= 2500, "{tool} {id}");
            }
        }
        Ok((!reply.contains("is paid")).then_some(!is_error))
    };
    let outcomes: Vec<Option<bool>> = stream::iter(&records).map(import).buffered(4).try_collect().await?;
    let (whole, imported) =
        (outcomes.iter().flatten().count(), outcomes.iter().filter(|ok| **ok == Some(true)).count());
    println!("{imported} of the {whole} samples that are not hollow were imported");

    let (mut kept, mut refused) = (0, 0);
    let whole_records =
        records.iter().zip(&outcomes).filter(|(_, outcome)| outcome.is_some()).map(|(record, _)| record);
    for record in random.choose_multiple(whole_records, 300) {
        std::fs::write(files.path().join("workflow.json"), record["workflow"].to_string())?;
        match round_trip(agent, &n8n, &record["workflow"]).await {
            Ok(true) => kept += 1,
            Ok(false) => refused += 1,
            Err(error) => println!("{}: {}", record["id"], json_view::clip(&format!("{error:#}"), 600)),
        }
    }
    println!("{kept} of 300 workflows were created and renamed with nothing lost; {refused} were refused as broken");
    ensure!(found >= 190 && imported * 100 >= whole * 99 && kept + refused == 300, "the corpus check failed");
    Ok(())
}

/// Creates a workflow, renames a node there and back, and compares it with the original. `false` if it was refused.
async fn round_trip(agent: &Session, n8n: &Instance, original: &Value) -> Result<bool> {
    let (reply, is_error) = agent.call("create_workflow_from_file", json!({"filePath": "workflow.json"})).await?;
    if is_error {
        println!("{}", json_view::clip(&reply, 200));
        return Ok(false);
    }
    let id = text(&reply.parse::<Value>()?["data"]["id"])?;
    let nodes = |workflow: &Value| workflow["nodes"].as_array().cloned().unwrap_or_default();
    let created = n8n.get(&format!("/workflows/{id}")).await?;
    for (before, after) in nodes(original).iter().zip(nodes(&created)) {
        let differs = |key: &&str| !before[*key].is_null() && before[*key] != after[*key];
        let lost: BTreeSet<_> =
            ["name", "type", "parameters", "notes", "disabled", "onError"].into_iter().filter(differs).collect();
        ensure!(lost.is_empty(), "creating changed {lost:?} of {}", before["name"]);
    }
    let working = nodes(&created)
        .into_iter()
        .find(|node| created["connections"].get(node["name"].as_str().unwrap_or_default()).is_some());
    let name = working.unwrap_or_else(|| created["nodes"][0].clone())["name"].take();
    for (old, new) in [(name.clone(), json!("Renamed_for_a_moment")), (json!("Renamed_for_a_moment"), name)] {
        let rename = json!({"op": "renameNode", "nodeName": old, "newName": new});
        agent.data("update_workflow", json!({"id": id, "operations": [rename]})).await?;
    }
    let now = n8n.get(&format!("/workflows/{id}")).await?;
    for (before, after) in nodes(&created).iter().zip(nodes(&now)) {
        ensure!(*before == after, "renaming changed {before} into {after}");
    }
    ensure!(
        ["connections", "settings"].iter().all(|key| now[key] == created[key]),
        "renaming changed its links or settings"
    );
    Ok(true)
}

/// `title` with one letter dropped, doubled, replaced or swapped with the next.
fn with_typo(title: &str, random: &mut fastrand::Rng) -> String {
    let mut letters: Vec<char> = title.chars().collect();
    let places: Vec<usize> =
        (1..letters.len()).filter(|at| letters[at - 1].is_alphabetic() && letters[*at].is_alphabetic()).collect();
    if let Some(at) = random.choice(places) {
        match random.u8(0..4) {
            0 => drop(letters.remove(at)),
            1 => letters.insert(at, letters[at]),
            2 => letters[at] = random.lowercase(),
            _ => letters.swap(at - 1, at),
        }
    }
    letters.into_iter().collect()
}
