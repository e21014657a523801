//! A stored workflow, or one of its versions.

mod aliases;
mod copy_mark;
pub mod edits;
mod graph;

use jiff::Timestamp;
use json_view::{Cursor, Raw, Redactor};

pub use self::aliases::{Alias, aliases};
pub use self::copy_mark::{COPY_NAME_START, CopyMark};
use self::edits::Version;
pub use self::graph::{Graph, Link, MAIN, Node, reach};
use crate::node_types::NodeConfig;
use crate::{ReadError, Span};

/// A workflow as n8n sent it, indexed.
#[derive(Debug, Clone, Default)]
pub struct Workflow {
    body: String,
    /// Its id.
    pub id: String,
    /// Its name.
    pub name: String,
    /// The version that was saved last.
    pub version_id: Option<String>,
    /// The version that is published.
    pub active_version_id: Option<String>,
    /// Whether it is published.
    pub active: bool,
    /// Whether it is archived.
    pub archived: bool,
    /// When it was saved last.
    pub updated_at: Option<Timestamp>,
    /// Its nodes and links.
    pub graph: Graph,
    /// Its settings. A stored version has none.
    pub settings: Option<Span>,
}

impl Workflow {
    /// Indexes a workflow's JSON.
    pub fn read(body: String) -> Result<Self, ReadError> {
        Raw::parse(&body).map_err(ReadError::from)?;
        let mut workflow = Self::default();
        Cursor::new(&body).object(|key, cursor| {
            let mut text = || cursor.value().scalar().map(String::from);
            match &*key {
                "id" => workflow.id = text().unwrap_or_default(),
                "name" => workflow.name = text().unwrap_or_default(),
                "versionId" => workflow.version_id = text(),
                "activeVersionId" => workflow.active_version_id = text(),
                "active" => workflow.active = cursor.value().is_true(),
                "isArchived" => workflow.archived = cursor.value().is_true(),
                "updatedAt" => workflow.updated_at = text().and_then(|text| text.parse().ok()),
                "settings" => workflow.settings = Some(cursor.skip().into()),
                key => workflow.graph.read_entry(key, cursor),
            }
        });
        Ok(Self { body, ..workflow })
    }

    /// The whole workflow.
    pub fn root(&self) -> Raw<'_> {
        Raw::at(self.body.trim(), 0..self.body.trim().len())
    }

    /// The workflow as one side of a comparison.
    pub fn version<'a>(&'a self, redactor: &'a Redactor) -> Version<'a> {
        Version { graph: &self.graph, document: &self.body, settings: self.settings, redactor }
    }

    /// One of its nodes, with its parameters.
    pub fn config<'a>(&'a self, node: &'a Node) -> NodeConfig<'a> {
        NodeConfig::new(node, &self.body)
    }

    /// Each node that is not switched off.
    pub fn enabled_nodes(&self) -> impl Iterator<Item = NodeConfig<'_>> {
        self.graph.nodes().iter().filter(|node| !node.disabled).map(|node| self.config(node))
    }

    /// The names of its tags.
    pub fn tags(&self) -> Vec<String> {
        self.root()
            .get("tags")
            .elements()
            .filter_map(|tag| tag.get("name").text().or_else(|| tag.text()))
            .map(String::from)
            .collect()
    }

    /// The value at `span`.
    pub fn raw(&self, span: Span) -> Raw<'_> {
        span.of(&self.body)
    }
}
