use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use mcp_tools::Server;
use n8n_api::client::{Client, Recording, Settings};
use n8n_ops::{Instance, Options, Progress};
use serde_json::{Value, json};

pub const VERSIONS: [&str; 2] = ["2.41.1", "1.123.80"];

pub fn own_fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures")
}

/// `N8N_MCP_RECORDINGS` points the tests that hold for any recording at another set with the same layout.
fn recordings() -> PathBuf {
    std::env::var_os("N8N_MCP_RECORDINGS").map_or_else(own_fixtures, PathBuf::from)
}

fn texts(directory: &Path) -> Vec<String> {
    let mut files: Vec<_> =
        std::fs::read_dir(directory).into_iter().flatten().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    files.into_iter().map(|file| std::fs::read_to_string(file).unwrap()).collect()
}

/// The `runs` of every scenario.
pub fn scenario_runs() -> Vec<Value> {
    let scenarios =
        texts(&own_fixtures().join("scenarios")).into_iter().map(|text| serde_json::from_str::<Value>(&text).unwrap());
    scenarios.flat_map(|scenario| scenario["runs"].as_array().cloned().unwrap_or_default()).collect()
}

pub struct Agent {
    pub server: Server,
    pub cases: BTreeMap<String, String>,
    pub ids: Vec<String>,
}

impl Agent {
    pub fn recorded(version: &str) -> Self {
        Self::on_directory(&recordings().join(format!("n8n-{version}")))
    }

    pub fn on_directory(directory: &Path) -> Self {
        let executions = texts(&directory.join("executions"));
        let ids = executions.iter().map(|body| n8n_api::Execution::read(body.clone()).unwrap().meta.id).collect();
        let cases = serde_json::from_str(&std::fs::read_to_string(directory.join("cases.json")).unwrap()).unwrap();
        Self { cases, ids, ..Self::with(executions.into_iter().chain(texts(&directory.join("workflows")))) }
    }

    pub fn with(bodies: impl IntoIterator<Item = impl ToString>) -> Self {
        let mut recording = Recording::default();
        bodies.into_iter().for_each(|body| recording.add(body.to_string()));
        Self::on(Client::recorded(recording), Options::default())
    }

    pub fn at(url: &str) -> Self {
        let state_directory = Some(Path::new(env!("CARGO_TARGET_TMPDIR")).join("state"));
        Self::on(Client::new(settings(url)), Options { state_directory, ..Options::default() })
    }

    pub fn on(client: Client, options: Options) -> Self {
        Self {
            server: Server::new(Instance::new(client, options), &mcp_tools::Options::default()),
            cases: BTreeMap::new(),
            ids: Vec::new(),
        }
    }

    pub fn id(&self, case: &str) -> &str {
        &self.cases[case]
    }

    pub async fn text(&self, tool: &str, arguments: Value) -> String {
        let response =
            self.server.call(tool, arguments.as_object().unwrap().clone(), Progress::default()).await.unwrap();
        assert_eq!(response.is_error(), response.text().starts_with(r#"{"success":false"#));
        response.text().to_owned()
    }

    /// The whole reply of a call that must succeed.
    pub async fn reply(&self, tool: &str, arguments: Value) -> Value {
        let reply: Value = serde_json::from_str(&self.text(tool, arguments.clone()).await).unwrap();
        assert_eq!(reply["success"], true, "{tool} {arguments}: {reply}");
        reply
    }

    pub async fn data(&self, tool: &str, arguments: Value) -> Value {
        self.reply(tool, arguments).await["data"].take()
    }

    /// The message of a call that must fail.
    pub async fn refusal(&self, tool: &str, arguments: Value) -> String {
        let reply: Value = serde_json::from_str(&self.text(tool, arguments.clone()).await).unwrap();
        assert_eq!(reply["success"], false, "{tool} {arguments}: {reply}");
        reply["message"].as_str().unwrap().to_owned()
    }

    pub async fn summary(&self, case: &str) -> Value {
        self.data("get_execution", json!({"id": self.id(case)})).await
    }

    pub async fn node(&self, case: &str, name: &str, mut arguments: Value) -> Value {
        (arguments["id"], arguments["nodeName"]) = (self.id(case).into(), name.into());
        self.data("get_execution_by_node", arguments).await
    }

    /// Makes a call and then every call of the same tool in each reply's guidance. Gives each call's arguments and reply.
    pub async fn crawl(&self, tool: &str, arguments: Value) -> Vec<(Value, String)> {
        let (mut pending, mut made) = (vec![arguments], Vec::new());
        while let Some(arguments) = pending.pop() {
            let text = self.text(tool, arguments.clone()).await;
            let reply: Value = serde_json::from_str(&text).unwrap();
            assert_eq!(reply["success"], true, "{arguments}: {reply}");
            for call in
                reply["data"]["guidance"].as_array().into_iter().flatten().filter(|call| call["tool"] == tool).rev()
            {
                let mut next = call["arguments"].clone();
                next["maxTokens"] = arguments["maxTokens"].clone();
                pending.push(next);
            }
            made.push((arguments, text));
            assert!(made.len() < 5000, "the guidance does not end");
        }
        made
    }
}

pub const KEY: &str = "n8n-key-Zq7k2Lm9x4Tt";

pub fn settings(url: &str) -> Settings {
    Settings { url: Some(url.into()), api_key: Some(KEY.into()), ..Settings::default() }
}

/// An execution of workflow `W` in which each node feeds the next. A node is its name, its type, its other keys and its runs.
pub fn execution(id: u32, status: &str, nodes: &[(&str, &str, Value, Value)]) -> Value {
    let mut definitions = Vec::new();
    let (mut connections, mut run_data) = (json!({}), json!({}));
    for (at, (name, kind, extra, runs)) in nodes.iter().enumerate() {
        let mut definition = json!({"name": name, "type": format!("n8n-nodes-base.{kind}"), "parameters": {}});
        definition.as_object_mut().unwrap().extend(extra.as_object().cloned().unwrap_or_default());
        definitions.push(definition);
        run_data[*name] = runs.clone();
        for run in run_data[*name].as_array_mut().into_iter().flatten() {
            run["startTime"] = (1_800_000_000_000_u64 + u64::from(id) * 10_000 + at as u64).into();
            if at > 0 && run["source"].is_null() {
                run["source"] = json!([{"previousNode": nodes[at - 1].0}]);
            }
        }
        if at > 0 {
            connections[nodes[at - 1].0] = json!({"main": [[{"node": name, "type": "main", "index": 0}]]});
        }
    }
    let time = |millis: i64| {
        exec_format::time(
            jiff::Timestamp::from_millisecond(1_800_000_000_000 + i64::from(id) * 10_000 + millis).unwrap(),
        )
    };
    json!({"id": id.to_string(), "status": status, "mode": "webhook", "workflowId": "W", "startedAt": time(0), "stoppedAt": time(100),
        "data": {"resultData": {"runData": run_data, "lastNodeExecuted": nodes.last().map(|node| node.0)}},
        "workflowData": {"name": "Made up", "nodes": definitions, "connections": connections}})
}

/// One run that put out `items`, each made from the input item at the same place.
pub fn gave(items: Value) -> Value {
    let items = items
        .as_array()
        .unwrap()
        .iter()
        .enumerate()
        .map(|(at, json)| json!({"json": json, "pairedItem": {"item": at}}));
    json!([{"executionStatus": "success", "data": {"main": [items.collect::<Vec<_>>()]}}])
}

pub fn failed(error: Value) -> Value {
    json!([{"executionStatus": "error", "error": error}])
}

#[track_caller]
pub fn assert_has(text: impl std::fmt::Display, part: &str) {
    assert!(text.to_string().contains(part), "no {part:?} in {text}");
}
