//! The endpoints for the things that workflows use.

use json_view::Raw;
use serde_json::json;

use super::{Client, Error, Query};

/// A kind of thing that workflows use.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum AssetKind {
    Credentials,
    Tags,
    Projects,
    Variables,
    DataTables,
}

impl std::fmt::Display for AssetKind {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::Credentials => "credentials",
            Self::Tags => "tags",
            Self::Projects => "projects",
            Self::Variables => "variables",
            Self::DataTables => "data tables",
        })
    }
}

/// A tag of workflows.
#[derive(Debug, Clone)]
pub struct Tag {
    /// Its id.
    pub id: String,
    /// Its name.
    pub name: String,
}

impl Tag {
    fn read(raw: Raw) -> Self {
        Self { id: raw.field_text("id"), name: raw.field_text("name") }
    }
}

impl Client {
    /// Every asset of a kind, as `read` makes it of n8n's row.
    pub async fn assets<T>(&self, kind: AssetKind, read: impl FnMut(Raw) -> T) -> Result<Vec<T>, Error> {
        let path = match kind {
            AssetKind::Credentials => "credentials",
            AssetKind::Tags => "tags",
            AssetKind::Projects => "projects",
            AssetKind::Variables => "variables",
            AssetKind::DataTables => "data-tables",
        };
        self.all(&[path], &Query::new(), read).await
    }

    /// The ids of the credentials that this key can see.
    pub async fn credential_ids(&self) -> Result<Vec<String>, Error> {
        self.assets(AssetKind::Credentials, |row| row.field_text("id")).await
    }

    /// Every tag.
    pub async fn tags(&self) -> Result<Vec<Tag>, Error> {
        self.assets(AssetKind::Tags, Tag::read).await
    }

    /// Makes a tag.
    pub async fn create_tag(&self, name: &str) -> Result<Tag, Error> {
        let answer = self.post(&["tags"], json!({"name": name})).await?;
        Ok(Tag::read(Raw::parse(&answer).map_err(Error::unreadable)?))
    }
}
