//! One file of `fixtures/planted/`, whose README describes the fields.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use super::model::Model;

/// A workflow with all that it needs to run.
#[derive(Debug, Clone)]
pub struct Scenario {
    pub workflow: Value,
    pub children: BTreeMap<String, Value>,
    pub request: Value,
    pub sql: String,
    pub services: BTreeMap<String, Route>,
    pub(super) model: Model,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Route {
    pub records: Option<Vec<Value>>,
    pub varies: bool,
    #[serde(rename = "where")]
    pub matching: BTreeMap<String, String>,
    pub one: bool,
    pub under: Option<String>,
    pub page_size: Option<usize>,
    pub answer: Value,
    pub echo: bool,
    pub file: Option<String>,
    pub requires: BTreeMap<String, Value>,
    pub refusal: Refusal,
    /// The status of `answer`, which only a fault sets.
    pub status: Option<u16>,
}

#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Refusal {
    #[default]
    Names,
    Quotes,
    Vague,
    OkFalse,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    name: String,
    nodes: Value,
    connections: Value,
    children: BTreeMap<String, Value>,
    request: Option<Value>,
    sql: String,
    services: BTreeMap<String, Route>,
    model: Model,
}

impl Scenario {
    pub fn read(path: &Path) -> Result<Self> {
        let file: File =
            serde_json::from_str(&std::fs::read_to_string(path)?).with_context(|| path.display().to_string())?;
        Ok(Self {
            workflow: json!({"name": file.name, "nodes": file.nodes, "connections": file.connections}),
            children: file.children,
            request: file.request.unwrap_or(json!({})),
            sql: file.sql,
            services: file.services,
            model: file.model,
        })
    }

    /// The workflow and its sub-workflows.
    pub fn workflows_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        std::iter::once(&mut self.workflow).chain(self.children.values_mut())
    }

    /// The nodes of all of those.
    pub fn nodes_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        self.workflows_mut().flat_map(|workflow| workflow["nodes"].as_array_mut().into_iter().flatten())
    }

    /// The same with a random part of the records that may vary.
    pub fn varied(&self, random: &mut fastrand::Rng) -> Self {
        let mut varied = self.clone();
        for route in varied.services.values_mut().filter(|route| route.varies) {
            let Some(records) = route.records.as_mut().filter(|records| records.len() > 2) else { continue };
            for _ in 0..random.usize(1..=records.len() - 2) {
                records.remove(random.usize(..records.len()));
            }
        }
        varied
    }
}
