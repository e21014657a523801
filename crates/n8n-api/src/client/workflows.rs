//! The endpoints for workflows and their versions.

use jiff::Timestamp;
use json_view::Raw;
use serde_json::{Value, json};

use super::{ApiPage, Client, Error, Method, Query, query};
use crate::{COPY_NAME_START, CopyMark, Workflow};

/// What n8n itself can filter its workflows by.
#[derive(Debug, Clone, Default)]
pub struct WorkflowFilter {
    /// A part of the name. On PostgreSQL its case counts.
    pub name: Option<String>,
    /// Whether they are published.
    pub active: Option<bool>,
    /// The name of a tag.
    pub tag: Option<String>,
}

/// A row of the workflow list.
#[derive(Debug, Clone, Default)]
pub struct ListedWorkflow {
    /// Its id.
    pub id: String,
    /// Its name.
    pub name: String,
    /// Whether it is published.
    pub active: bool,
    /// Whether it is archived.
    pub archived: bool,
    /// The full type of each of its nodes.
    pub node_types: Vec<String>,
    /// The names of its tags.
    pub tags: Vec<String>,
    /// When it was saved last.
    pub updated_at: Option<Timestamp>,
    /// Its mark, if it is only a rehearsal's copy.
    pub copy: Option<CopyMark>,
}

/// A row of a workflow's history.
#[derive(Debug, Clone)]
pub struct ListedVersion {
    /// Its id.
    pub version_id: String,
    /// When it was saved, as n8n writes it.
    pub created_at: String,
    /// Who saved it.
    pub authors: Option<String>,
    /// The name that it was given.
    pub name: Option<String>,
}

impl WorkflowFilter {
    fn query(&self) -> Query {
        query([
            ("excludePinnedData", Some("true".into())),
            ("name", self.name.clone()),
            ("active", self.active.map(|active| active.to_string())),
            ("tags", self.tag.clone()),
        ])
    }
}

impl ListedWorkflow {
    fn read(raw: Raw) -> Self {
        let mut row = Self::default();
        for (key, value) in raw.entries() {
            match &*key {
                "id" => row.id = value.scalar().unwrap_or_default().into(),
                "name" => row.name = value.text().unwrap_or_default().into(),
                "active" => row.active = value.is_true(),
                "isArchived" => row.archived = value.is_true(),
                "nodes" => row.node_types = value.elements().map(|node| node.field_text("type")).collect(),
                "tags" => row.tags = value.elements().map(|tag| tag.field_text("name")).collect(),
                "updatedAt" => row.updated_at = value.text().and_then(|text| text.parse().ok()),
                _ => {}
            }
        }
        row.copy = row.name.starts_with(COPY_NAME_START).then(|| CopyMark::of(raw)).flatten();
        row
    }
}

impl Client {
    /// A stored workflow.
    pub async fn workflow(&self, id: &str) -> Result<Workflow, Error> {
        answered_workflow(self.get(&["workflows", id], &Query::new()).await?)
    }

    /// Every workflow that passes `filter`, without the copies of rehearsals.
    pub async fn workflows(&self, filter: &WorkflowFilter) -> Result<Vec<ListedWorkflow>, Error> {
        let mut rows = self.all(&["workflows"], &filter.query(), ListedWorkflow::read).await?;
        rows.retain(|row| row.copy.is_none());
        Ok(rows)
    }

    /// The id and the mark of each copy that a rehearsal is using, or has left behind.
    pub async fn rehearsal_copies(&self) -> Result<Vec<(String, CopyMark)>, Error> {
        let filter = WorkflowFilter { name: Some(COPY_NAME_START.into()), ..WorkflowFilter::default() };
        let rows = self.all(&["workflows"], &filter.query(), ListedWorkflow::read).await?;
        Ok(rows.into_iter().filter_map(|row| Some((row.id, row.copy?))).collect())
    }

    /// One page of the workflows that pass `filter`, copies included.
    pub async fn workflow_page(
        &self,
        filter: &WorkflowFilter,
        limit: usize,
        page: Option<String>,
    ) -> Result<ApiPage<ListedWorkflow>, Error> {
        let paging = query([("limit", Some(limit.to_string())), ("cursor", page)]);
        self.page(&["workflows"], &[filter.query(), paging].concat(), ListedWorkflow::read).await
    }

    /// What `keep` makes of each whole workflow that passes `filter`. They are not all held at once.
    pub async fn map_workflows<T>(
        &self,
        filter: &WorkflowFilter,
        keep: impl Fn(Workflow) -> Option<T>,
    ) -> Result<Vec<T>, Error> {
        let read = |row: Raw| keep(Workflow::read(row.json().to_owned()).ok()?);
        Ok(self.all(&["workflows"], &filter.query(), read).await?.into_iter().flatten().collect())
    }

    /// The stored versions of a workflow, newest first.
    pub async fn workflow_history(&self, id: &str) -> Result<Vec<ListedVersion>, Error> {
        let read = |row: Raw| ListedVersion {
            version_id: row.field_text("versionId"),
            created_at: row.field_text("createdAt"),
            authors: row.get("authors").text().map(String::from),
            name: row.get("name").text().map(String::from),
        };
        self.all(&["workflows", id, "history"], &Query::new(), read).await
    }

    /// The nodes and connections of one version of a workflow.
    pub async fn workflow_version(&self, id: &str, version_id: &str) -> Result<Workflow, Error> {
        Workflow::read(self.get(&["workflows", id, version_id], &Query::new()).await?).map_err(Error::unreadable)
    }

    /// Creates a workflow from its JSON.
    pub async fn create_workflow(&self, body: String) -> Result<Workflow, Error> {
        answered_workflow(self.send(Method::POST, &["workflows"], &Query::new(), Some(body)).await?)
    }

    /// Saves a workflow's JSON, and gives the id of the version that was made if n8n's answer has it. With `as_draft`, a
    /// published version stays as it is.
    pub async fn save_workflow(&self, id: &str, body: String, as_draft: bool) -> Result<Option<String>, Error> {
        let query = query([("publishIfActive", as_draft.then(|| "false".into()))]);
        let answer = self.send(Method::PUT, &["workflows", id], &query, Some(body)).await?;
        Ok(answered_workflow(answer).ok().and_then(|saved| saved.version_id))
    }

    /// Publishes a version of a workflow, or else what was saved last.
    pub async fn publish_workflow(&self, id: &str, version_id: Option<&str>) -> Result<(), Error> {
        let body = version_id.map_or_else(|| json!({}), |version_id| json!({"versionId": version_id}));
        self.post_to_workflow(id, "publish", "activate", body).await
    }

    /// Takes a workflow out of production.
    pub async fn unpublish_workflow(&self, id: &str) -> Result<(), Error> {
        self.post_to_workflow(id, "unpublish", "deactivate", json!({})).await
    }

    /// Puts a workflow into the archive.
    pub async fn archive_workflow(&self, id: &str) -> Result<(), Error> {
        self.post(&["workflows", id, "archive"], json!({})).await.map(drop)
    }

    /// Takes a workflow out of the archive.
    pub async fn unarchive_workflow(&self, id: &str) -> Result<(), Error> {
        self.post(&["workflows", id, "unarchive"], json!({})).await.map(drop)
    }

    /// Deletes a workflow and its executions for good.
    pub async fn delete_workflow(&self, id: &str) -> Result<(), Error> {
        self.send(Method::DELETE, &["workflows", id], &Query::new(), None).await.map(drop)
    }

    /// Gives a workflow exactly these tags.
    pub async fn set_workflow_tags(&self, id: &str, tag_ids: &[String]) -> Result<(), Error> {
        let body: Value = tag_ids.iter().map(|id| json!({"id": id})).collect();
        self.send(Method::PUT, &["workflows", id, "tags"], &Query::new(), Some(body.to_string())).await.map(drop)
    }

    /// Posts to the endpoint `action`, or to the one that it replaced where n8n does not have it yet.
    async fn post_to_workflow(&self, id: &str, action: &str, former: &str, body: Value) -> Result<(), Error> {
        match self.post(&["workflows", id, action], body.clone()).await {
            Err(error) if error.is_unsupported() => self.post(&["workflows", id, former], body).await.map(drop),
            answer => answer.map(drop),
        }
    }
}

/// The workflow that `body` must hold. A proxy may answer with JSON of its own.
fn answered_workflow(body: String) -> Result<Workflow, Error> {
    let workflow = Workflow::read(body).map_err(Error::unreadable)?;
    if workflow.id.is_empty() { Err(Error::unreadable("it is no workflow")) } else { Ok(workflow) }
}
