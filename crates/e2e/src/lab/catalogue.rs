//! A stand-in for the template catalogue, which tests cannot reach. It is as strict as any account of the real one:
//! words match exactly, more than 100 rows are refused, and community nodes match nothing.
#![allow(clippy::indexing_slicing, reason = "indexing a JSON value gives null, not a panic")]

use std::collections::{BTreeSet, HashMap, HashSet};

use serde_json::{Value, json};

const CATEGORIES: [&str; 4] = ["AI", "Marketing", "Sales", "IT Ops"];

/// Records of `{id, name, description, workflow}`, optionally with `categories` and `price`.
pub struct Catalogue(Vec<(Value, HashSet<String>)>);

fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase)
}

fn official_types(record: &Value) -> BTreeSet<&str> {
    let types = record["workflow"]["nodes"].as_array().into_iter().flatten().filter_map(|node| node["type"].as_str());
    types.filter(|kind| kind.starts_with("n8n-nodes-base.") || kind.starts_with("@n8n/")).collect()
}

impl Catalogue {
    pub fn new(records: impl IntoIterator<Item = Value>) -> Self {
        let text =
            |record: &Value| ["name", "description"].map(|key| record[key].as_str().unwrap_or_default()).join(" ");
        Self(records.into_iter().map(|record| (record.clone(), words(&text(&record)).collect())).collect())
    }

    /// The status and the body for a path below the base.
    pub fn answer(&self, path: &str, query: &HashMap<String, String>) -> (u16, Value) {
        let found = |id: &str| self.0.iter().find(|(record, _)| record["id"].as_u64() == id.parse().ok());
        match (path, path.strip_prefix("templates/workflows/").and_then(found)) {
            ("templates/search", _) => self.search(query),
            ("templates/categories", _) => (200, json!({"categories": CATEGORIES.map(|name| json!({"name": name}))})),
            (_, Some((record, _))) => {
                let mut detail = record.clone();
                detail["price"].take();
                (200, json!({"workflow": detail}))
            }
            _ => (404, json!({"message": "Not found"})),
        }
    }

    fn search(&self, query: &HashMap<String, String>) -> (u16, Value) {
        let text = |key: &str| query.get(key).map_or("", String::as_str);
        let (Ok(page @ 1..), Ok(rows @ 1..=100)) = (text("page").parse::<usize>(), text("rows").parse::<usize>())
        else {
            return (400, json!({"message": "page or rows is out of range"}));
        };
        let list = |key| text(key).split(',').filter(|entry| !entry.is_empty());
        let passes = |record: &Value| {
            let is_in =
                |name| record["categories"].as_array().is_some_and(|all| all.iter().any(|one| one["name"] == name));
            let filters: Vec<bool> = list("category")
                .map(is_in)
                .chain(list("nodes").map(|kind| official_types(record).contains(kind)))
                .collect();
            !filters.contains(&false) || (text("combineWith") == "or" && filters.contains(&true))
        };
        let asked: Vec<String> = words(text("search")).collect();
        let matches =
            self.0.iter().filter(|(record, has)| asked.iter().all(|word| has.contains(word)) && passes(record));
        let matches: Vec<&Value> = matches.map(|(record, _)| record).collect();
        let hit = |record: &&Value| {
            let hidden = |kind: &&str| {
                [".stickyNote", ".set", ".if", ".webhook", "Trigger"].iter().any(|end| kind.ends_with(end))
            };
            let cards = official_types(record).into_iter().filter(|kind| !hidden(kind));
            let cards: Vec<_> =
                cards.map(|kind| json!({"name": kind, "displayName": kind.rsplit('.').next()})).collect();
            json!({"id": record["id"], "name": record["name"], "description": record["description"], "price": record["price"], "nodes": cards})
        };
        let hits: Vec<Value> = matches.iter().skip((page - 1) * rows).take(rows).map(hit).collect();
        (200, json!({"totalWorkflows": matches.len(), "workflows": hits, "filters": []}))
    }
}

/// Sample 1 has every trap of real ones, 2 is paid, 3 uses a community node, and 101 to 350 fill three pages.
pub fn own_samples() -> Vec<Value> {
    let node = |name: &str, kind: &str, parameters: Value| json!({"name": name, "type": format!("n8n-nodes-base.{kind}"), "typeVersion": 1, "position": [0, 0], "parameters": parameters});
    let to = |name: &str| json!({"main": [[{"node": name, "type": "main", "index": 0}]]});
    let record = |id: u64, name: &str, description: &str, category: &str, nodes: Value| {
        json!({"id": id, "name": name, "description": description, "createdAt": "2026-01-02T03:04:05.000Z", "user": {"username": "sample-author"},
            "categories": [{"name": category}], "workflow": {"nodes": nodes, "connections": {}}})
    };
    let mut hook = node("Order arrives", "webhook", json!({"path": "new-order", "httpMethod": "POST"}));
    (hook["webhookId"], hook["cid"]) = ("0b8f7c1e-5a44-4d0b-9d55-3c2f6f0a1e77".into(), "abc".into());
    let mut slack = node(
        "Tell the team",
        "slack",
        json!({"text": "See https://AuthorsOwn.app.n8n.cloud/home or https://n8n.example.com/webhook/new-order"}),
    );
    (slack["credentials"], slack["disabled"]) =
        (json!({"slackApi": {"id": "77", "name": "author@example.com"}}), true.into());
    let mut child = node(
        "Archive",
        "executeWorkflow",
        json!({"workflowId": {"__rl": true, "value": "AuthorsOwn1", "mode": "list", "cachedResultName": "Archive order", "cachedResultUrl": "/workflow/AuthorsOwn1"}}),
    );
    child["disabled"] = true.into();
    let note = node("Note", "stickyNote", json!({"content": "Pick a channel"}));
    let nodes = json!([hook, slack, child, note, note]);
    let mut traps =
        record(1, "Slack notification for each order", "## What it does\nPosts each order.", "Sales", nodes);
    traps["workflow"]["connections"] =
        json!({"Start": to("Tell the team"), "Tell the team": to("archive"), "Archive": to("Gone")});
    traps["workflow"]["settings"] = json!({"executionOrder": "v1", "errorWorkflow": "AuthorsOwn2"});
    traps["workflow"]["pinData"] = json!({"Order arrives": [{"json": {"pinned": true}}]});
    traps["workflow"]["shared"] = json!([{"user": {"email": "owner@example.com"}}]);
    let hollow = json!([node("Post", "slack", json!({})), node("Note", "stickyNote", json!({"content": ""}))]);
    let mut paid = record(2, "Weekly report", "Sends a notification to Slack.", "Marketing", hollow);
    paid["price"] = 15.into();
    let mut scraper = node("Scrape", "", json!({"url": "https://example.com"}));
    scraper["type"] = "@acme/n8n-nodes-crawly.crawly".into();
    let filler = |id: u64| {
        let step = |at| node(&format!("Step {at}"), "googleSheets", json!({"range": format!("A{at}:Z{id}")}));
        let nodes = (0..if id == 350 { 240 } else { 2 }).map(step).collect();
        let description =
            format!("Copies rows between sheets, unlike crawly. {}", "It keeps their order. ".repeat(100));
        record(id, &format!("Copy rows {id}"), &description, CATEGORIES[id as usize % 4], nodes)
    };
    let community = record(3, "Scrape prices", "Uses the Crawly community node.", "AI", json!([scraper]));
    [traps, paid, community].into_iter().chain((101..=350).map(filler)).collect()
}
