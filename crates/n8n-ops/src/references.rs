//! Turns what a caller gives for an execution, a workflow or a time into the thing itself. A near miss is never acted on.

use jiff::Timestamp;
use json_view::{Call, clip, did_you_mean, pattern};
use n8n_api::client::{Error, ListedWorkflow, Target, WorkflowFilter};
use workflow_edit::Document;

use crate::{Instance, OpsError};

impl Instance {
    /// The id in `text`, which is an execution's id or its URL in the editor.
    pub fn execution_id(&self, text: &str) -> Result<String, OpsError> {
        let id = match self.target_of(text)? {
            Some(Target { execution_id: Some(id), .. }) => id,
            Some(target) => {
                let error = OpsError::new("that URL names no execution; one that does ends in /executions/ID");
                return Err(error.suggesting(Call::new("list_executions").with("workflowId", target.workflow_id)));
            }
            None => text.trim().trim_start_matches('#').to_owned(),
        };
        match id.parse::<u64>() {
            Ok(number) => Ok(number.to_string()),
            Err(_) if crate::rehearsals::is_rehearsal_id(&id) => {
                Err(OpsError::new(format!("{id} is a rehearsal, which n8n does not have; give the id of an execution")))
            }
            Err(_) => Err(OpsError::new(format!(
                "\"{}\" is no execution id; give a number such as 17, or the execution's URL",
                clip(&id, 60)
            ))
            .suggesting(Call::new("list_executions"))),
        }
    }

    /// What `text` points at, if it is a URL. One of another instance is refused: its ids mean something else here.
    fn target_of(&self, text: &str) -> Result<Option<Target>, OpsError> {
        if !pattern!(r"^\s*<?https?://|^\S+/(?:workflow|executions)/").is_match(text) {
            return Ok(None);
        }
        let target = Target::parse(text).map_err(|cause| format!("that is no URL: {cause}"))?;
        if let Some(ours) = self.client().address()?
            && !std::iter::once(ours).chain(&self.options.editor).any(|known| known.is_same_instance(&target.address))
        {
            return Err(OpsError::new(format!(
                "that URL is of {}, and this server is connected to {ours}; if both are one n8n, set N8N_EDITOR_URL to the first, or pass the id alone",
                target.address
            )));
        }
        Ok(Some(target))
    }

    /// The workflow that `text` names: by id, by URL, or by a name that only it has.
    pub async fn workflow(&self, text: &str) -> Result<Document, OpsError> {
        Ok(self.document(self.stored_workflow(text).await?))
    }

    pub(crate) async fn stored_workflow(&self, text: &str) -> Result<n8n_api::Workflow, OpsError> {
        if let Some(target) = self.target_of(text)? {
            let id = target
                .workflow_id
                .ok_or_else(|| OpsError::new("that URL names no workflow; one that does holds /workflow/ID"))?;
            return match self.client().workflow(&id).await {
                Err(Error::NotFound) => Err(OpsError::new(format!("n8n has no workflow {}", clip(&id, 60)))),
                found => Ok(found?),
            };
        }
        let text = text.trim();
        if pattern!("^[A-Za-z0-9_-]{1,36}$").is_match(text) {
            match self.client().workflow(text).await {
                Err(Error::NotFound) => {}
                found => return Ok(found?),
            }
        }
        Ok(self.client().workflow(&self.workflow_id_by_name(text).await?).await?)
    }

    /// A stored version of a workflow.
    pub async fn version(&self, current: &Document, version_id: &str) -> Result<Document, OpsError> {
        let id = &current.stored().id;
        match self.client().workflow_version(id, version_id.trim()).await {
            Ok(version) if !version.graph.nodes().is_empty() || version.version_id.is_some() => {
                Ok(Document::new(version, current.redactor()))
            }
            Ok(_) | Err(Error::NotFound | Error::Status { status: 400 | 405, .. }) => {
                let error = OpsError::new(format!(
                    "workflow {id} has no version \"{}\": the id is wrong, or n8n has pruned that version",
                    clip(version_id, 60)
                ));
                Err(error.suggesting(Call::new("get_workflow_history").with("id", id.as_str())))
            }
            Err(error) => Err(error.into()),
        }
    }

    /// The id of the workflow that a filter names. A key that may not read workflows can still filter by id.
    pub async fn workflow_filter(&self, text: Option<&str>) -> Result<Option<String>, OpsError> {
        let Some(text) = text else { return Ok(None) };
        match self.stored_workflow(text).await {
            Ok(workflow) => Ok(Some(workflow.id)),
            Err(_)
                if pattern!("^[A-Za-z0-9]{16}$").is_match(text)
                    && matches!(self.client().workflow(text).await, Err(Error::Forbidden { .. })) =>
            {
                Ok(Some(text.to_owned()))
            }
            Err(error) => Err(error),
        }
    }

    async fn workflow_id_by_name(&self, name: &str) -> Result<String, OpsError> {
        // n8n's own filter saves reading every workflow, where the name is right.
        let mut known = self.workflows_named(Some(name)).await?;
        if known.iter().all(|row| row.name != name) {
            known = self.workflows_named(None).await?;
        }
        let mut named: Vec<_> = known.iter().filter(|row| row.name == name).collect();
        if named.iter().any(|row| !row.archived) {
            named.retain(|row| !row.archived);
        }
        match named.as_slice() {
            [only] => Ok(only.id.clone()),
            [] => Err(OpsError::new(format!(
                "no workflow has the id or name \"{}\"; {}",
                clip(name, 100),
                did_you_mean(name, known.iter().map(|row| &row.name))
            ))),
            several => {
                let ids: Vec<&str> = several.iter().take(10).map(|row| row.id.as_str()).collect();
                Err(OpsError::new(format!(
                    "{} workflows are called \"{}\"; give one of their ids: {}",
                    several.len(),
                    clip(name, 100),
                    ids.join(", ")
                )))
            }
        }
    }

    /// Every workflow with `part` in its name, or all, with the secrets in their names hidden.
    pub async fn workflows_named(&self, part: Option<&str>) -> Result<Vec<ListedWorkflow>, OpsError> {
        let filter = WorkflowFilter { name: part.map(String::from), ..WorkflowFilter::default() };
        let (rows, redactor) = (self.client().workflows(&filter).await?, self.redactor());
        Ok(rows.into_iter().map(|row| ListedWorkflow { name: redactor.text(&row.name).into(), ..row }).collect())
    }
}

/// A time, a date in UTC, or a span back from now such as `24h`.
pub fn since(text: Option<&str>) -> Result<Option<Timestamp>, OpsError> {
    let Some(text) = text.map(str::trim) else { return Ok(None) };
    let in_utc = || jiff::tz::Offset::UTC.to_timestamp(text.parse().ok()?).ok();
    let ago = || {
        let span: jiff::Span = text.trim_start_matches("last ").parse().ok()?;
        Timestamp::now().checked_sub(span.abs().to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok()?).ok()
    };
    let time = text.parse().ok().or_else(in_utc).or_else(ago);
    time.map(Some).ok_or_else(|| {
        OpsError::new(format!(
            "since must be a time such as 2027-01-02T06:00:00Z or a span such as 30m, 24h or 7d, not \"{}\"",
            clip(text, 60)
        ))
    })
}
