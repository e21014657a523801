//! A stand-in for n8n's workflow endpoints, with or without drafts. It shows which writes a decision leads to; that real
//! n8n answers so is shown by the end-to-end tests.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use n8n_api::client::{Client, Settings};
use n8n_ops::{Instance, Options};
use serde_json::{Value, json};
use wiremock::matchers::any;
use wiremock::{Mock, MockServer, Request, ResponseTemplate};

#[derive(Default)]
pub struct State {
    pub has_drafts: bool,
    pub workflows: BTreeMap<String, Value>,
    versions: BTreeMap<String, Value>,
    /// Each write that arrived, as its method and what follows `/workflows/`.
    pub writes: Vec<String>,
    /// The next write of this name is refused, and takes its workflow offline as 1.x does.
    pub breaks: Option<&'static str>,
}

pub struct N8n {
    pub state: Arc<Mutex<State>>,
    pub instance: Instance,
    _server: MockServer,
}

impl N8n {
    /// An n8n with `workflows`, each of which has an `id`.
    pub async fn start(has_drafts: bool, workflows: &[Value]) -> Self {
        let mut state = State { has_drafts, ..State::default() };
        for workflow in workflows {
            let id = workflow["id"].as_str().unwrap();
            state.workflows.insert(id.into(), workflow.clone());
            state.save(id, workflow);
            if workflow["active"] == true {
                state.publish(id, &Value::Null);
            }
        }
        let (state, server) = (Arc::new(Mutex::new(state)), MockServer::start().await);
        let shared = state.clone();
        Mock::given(any())
            .respond_with(move |request: &Request| shared.lock().unwrap().answer(request))
            .mount(&server)
            .await;
        let client =
            Client::new(Settings { url: Some(server.uri()), api_key: Some("key".into()), ..Settings::default() });
        Self { state, instance: Instance::new(client, Options::default()), _server: server }
    }

    /// The writes since this was last asked.
    pub fn writes(&self) -> Vec<String> {
        std::mem::take(&mut self.state.lock().unwrap().writes)
    }

    /// The name of the second node of what production runs.
    pub fn live_step(&self, id: &str) -> Value {
        self.state.lock().unwrap().workflows[id]["activeVersion"]["nodes"][1]["name"].clone()
    }
}

impl State {
    fn save(&mut self, id: &str, body: &Value) {
        let (version_id, workflow) = (format!("v{}", self.versions.len() + 1), self.workflows.get_mut(id).unwrap());
        for key in ["name", "nodes", "connections", "settings"] {
            workflow[key] = body[key].clone();
        }
        workflow["versionId"] = version_id.as_str().into();
        let version = json!({"versionId": version_id, "nodes": body["nodes"], "connections": body["connections"]});
        self.versions.insert(version_id, version);
    }

    fn publish(&mut self, id: &str, asked: &Value) {
        let workflow = self.workflows.get_mut(id).unwrap();
        let version_id =
            asked.as_str().filter(|_| self.has_drafts).or(workflow["versionId"].as_str()).unwrap().to_owned();
        workflow["activeVersion"] = self.versions[&version_id].clone();
        (workflow["active"], workflow["activeVersionId"]) = (true.into(), version_id.into());
    }

    fn unpublish(&mut self, id: &str) {
        let workflow = self.workflows.get_mut(id).unwrap();
        (workflow["active"], workflow["activeVersionId"], workflow["activeVersion"]) =
            (false.into(), Value::Null, Value::Null);
    }

    fn answer(&mut self, request: &Request) -> ResponseTemplate {
        let path: Vec<&str> = request.url.path().split('/').skip(3).collect();
        let (method, body) = (request.method.as_str(), request.body_json().unwrap_or(Value::Null));
        let with = |status: u16, body: &Value| ResponseTemplate::new(status).set_body_json(body);
        let id = match (method, path.as_slice()) {
            ("GET", ["openapi.yml"]) if self.has_drafts => return with(200, &json!("publishIfActive")),
            ("PUT", ["workflows", "0"]) => {
                return with(400, &json!({"message": "Unknown query parameter 'publishIfActive'"}));
            }
            ("GET", ["executions"]) => return with(200, &json!({"data": []})),
            ("GET", ["workflows"]) => return with(200, &json!({"data": Vec::from_iter(self.workflows.values())})),
            ("POST", ["workflows"]) => {
                self.workflows.insert("New".into(), json!({"id": "New", "active": false}));
                "New"
            }
            (_, ["workflows", id, ..]) if self.workflows.contains_key(*id) => id,
            _ => return with(404, &json!({"message": "Not Found"})),
        };
        if method == "GET" {
            return match path.get(2) {
                None => with(200, &self.workflows[id]),
                Some(version) => {
                    self.versions.get(*version).map_or(with(404, &json!({})), |version| with(200, version))
                }
            };
        }
        let as_draft = request.url.query() == Some("publishIfActive=false");
        let write = format!("{method} {}{}", path[1..].join("/"), if as_draft { " as draft" } else { "" });
        self.writes.push(write.trim().into());
        if self.breaks.take_if(|name| *name == write).is_some() {
            self.save(id, &body);
            self.unpublish(id);
            return with(400, &json!({"message": "There was a problem activating the workflow"}));
        }
        match (method, path.get(2).copied()) {
            ("DELETE", _) => return with(200, &self.workflows.remove(id).unwrap()),
            (_, Some("publish")) => self.publish(id, &body["versionId"]),
            (_, Some("unpublish")) => self.unpublish(id),
            (_, Some(action)) => self.workflows.get_mut(id).unwrap()["isArchived"] = (action == "archive").into(),
            (_, None) => {
                self.save(id, &body);
                if self.workflows[id]["active"] == true && !as_draft {
                    self.publish(id, &Value::Null);
                }
            }
        }
        with(200, &self.workflows[id])
    }
}
