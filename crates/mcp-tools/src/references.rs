//! Turns what a caller gives for an execution, a workflow or a time into the thing itself. A near miss is never acted on.

use jiff::Timestamp;
use json_view::{Call, clip, did_you_mean, pattern};
use n8n_api::Workflow;
use n8n_api::client::{Client, Error, Target};

use workflow_edit::Document;

use crate::context::Context;
use crate::{Failure, Options};

/// The id in `text`, which is an execution's id or its URL in the editor.
pub fn execution_id(text: &str, client: &Client, options: &Options) -> Result<String, Failure> {
    let id = match target_of(text, client, options)? {
        Some(target) => target.execution_id.ok_or_else(|| {
            let failure = Failure::new("that URL names no execution; one that does ends in /executions/ID");
            failure.suggesting(Call::new("list_executions").with("workflowId", target.workflow_id))
        })?,
        None => text.trim().trim_start_matches('#').to_owned(),
    };
    match id.parse::<u64>() {
        Ok(number) => Ok(number.to_string()),
        Err(_) => Err(Failure::new(format!(
            "\"{}\" is no execution id; give a number such as 17, or the execution's URL",
            clip(&id, 60)
        ))
        .suggesting(Call::new("list_executions"))),
    }
}

/// What `text` points at, if it is a URL. One of another instance is refused: its ids mean something else here.
fn target_of(text: &str, client: &Client, options: &Options) -> Result<Option<Target>, Failure> {
    if !pattern!(r"^\s*<?https?://|^\S+/(?:workflow|executions)/").is_match(text) {
        return Ok(None);
    }
    let target = Target::parse(text).map_err(|cause| format!("that is no URL: {cause}"))?;
    match client.address()? {
        Some(ours)
            if !std::iter::once(ours).chain(&options.editor).any(|known| known.is_same_instance(&target.address)) =>
        {
            Err(Failure::new(format!(
                "that URL is of {}, and this server is connected to {ours}; if both are one n8n, set N8N_EDITOR_URL to the first, or pass the id alone",
                target.address
            )))
        }
        _ => Ok(Some(target)),
    }
}

impl Context {
    pub(crate) fn execution_id(&self, text: &str) -> Result<String, Failure> {
        execution_id(text, self.client(), &self.options)
    }

    /// The workflow that `text` names: by id, by URL, or by a name that only it has.
    pub(crate) async fn workflow(&self, text: &str) -> Result<Workflow, Failure> {
        let target = target_of(text, self.client(), &self.options)?;
        let id = match &target {
            Some(target) => Some(
                target
                    .workflow_id
                    .as_deref()
                    .ok_or_else(|| Failure::new("that URL names no workflow; one that does holds /workflow/ID"))?,
            ),
            None => Some(text.trim()).filter(|text| pattern!("^[A-Za-z0-9_-]{1,36}$").is_match(text)),
        };
        if let Some(id) = id {
            match self.client().workflow(id).await {
                Err(Error::NotFound) if target.is_some() => {
                    return Err(Failure::new(format!("n8n has no workflow {}", clip(id, 60))));
                }
                Err(Error::NotFound) => {}
                found => return Ok(found?),
            }
        }
        Ok(self.client().workflow(&self.workflow_id_by_name(text.trim()).await?).await?)
    }

    /// A stored version of a workflow.
    pub(crate) async fn version(&self, current: &Document, version_id: &str) -> Result<Document, Failure> {
        let id = &current.stored().id;
        match self.client().workflow_version(id, version_id.trim()).await {
            Ok(version) if !version.graph.nodes().is_empty() || version.version_id.is_some() => {
                Ok(Document::new(version, current.redactor()))
            }
            Ok(_) | Err(Error::NotFound | Error::Status { status: 400 | 405, .. }) => {
                let failure = Failure::new(format!(
                    "workflow {id} has no version \"{}\": the id is wrong, or n8n has pruned that version",
                    clip(version_id, 60)
                ));
                Err(failure.suggesting(Call::new("get_workflow_history").with("id", id.as_str())))
            }
            Err(error) => Err(error.into()),
        }
    }

    /// The id of the workflow that a filter names. A key that may not read workflows can still filter by id.
    pub(crate) async fn workflow_filter(&self, text: Option<&str>) -> Result<Option<String>, Failure> {
        let Some(text) = text else { return Ok(None) };
        match self.workflow(text).await {
            Ok(workflow) => Ok(Some(workflow.id)),
            Err(_)
                if pattern!("^[A-Za-z0-9]{16}$").is_match(text)
                    && matches!(self.client().workflow(text).await, Err(Error::Forbidden { .. })) =>
            {
                Ok(Some(text.to_owned()))
            }
            Err(failure) => Err(failure),
        }
    }

    async fn workflow_id_by_name(&self, name: &str) -> Result<String, Failure> {
        // n8n's own filter saves reading every workflow, where the name is right.
        let mut known = self.workflow_names(Some(name)).await?;
        if known.iter().all(|(_, other, _)| other != name) {
            known = self.workflow_names(None).await?;
        }
        let mut named: Vec<_> = known.iter().filter(|(_, other, _)| other == name).collect();
        if named.iter().any(|(.., is_archived)| !is_archived) {
            named.retain(|(.., is_archived)| !is_archived);
        }
        match named.as_slice() {
            [(id, ..)] => Ok(id.clone()),
            [] => Err(Failure::new(format!(
                "no workflow has the id or name \"{}\"; {}",
                clip(name, 100),
                did_you_mean(name, known.iter().map(|(_, name, _)| name))
            ))),
            several => {
                let ids: Vec<&str> = several.iter().take(10).map(|(id, ..)| id.as_str()).collect();
                Err(Failure::new(format!(
                    "{} workflows are called \"{}\"; give one of their ids: {}",
                    several.len(),
                    clip(name, 100),
                    ids.join(", ")
                )))
            }
        }
    }

    /// The id and name of each workflow, and whether it is archived.
    pub(crate) async fn workflow_names(&self, name: Option<&str>) -> Result<Vec<(String, String, bool)>, Failure> {
        let filter =
            n8n_api::client::query([("excludePinnedData", Some("true".into())), ("name", name.map(String::from))]);
        let redactor = self.redactor();
        Ok(self
            .client()
            .all(&["workflows"], &filter, |row| {
                (
                    row.field_text("id"),
                    redactor.text(&row.field_text("name")).into_owned(),
                    row.get("isArchived").is_true(),
                )
            })
            .await?)
    }
}

/// A time, a date in UTC, or a span back from now such as `24h`.
pub(crate) fn since(text: Option<&str>) -> Result<Option<Timestamp>, Failure> {
    let Some(text) = text.map(str::trim) else { return Ok(None) };
    let in_utc = || jiff::tz::Offset::UTC.to_timestamp(text.parse().ok()?).ok();
    let ago = || {
        let span: jiff::Span = text.trim_start_matches("last ").parse().ok()?;
        Timestamp::now().checked_sub(span.abs().to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok()?).ok()
    };
    let time = text.parse().ok().or_else(in_utc).or_else(ago);
    time.map(Some).ok_or_else(|| {
        Failure::new(format!(
            "since must be a time such as 2027-01-02T06:00:00Z or a span such as 30m, 24h or 7d, not \"{}\"",
            clip(text, 60)
        ))
    })
}
