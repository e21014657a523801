//! A workflow to be read.

use std::borrow::Cow;

use json_view::{Excerpt, Limits, Literals, Redactor, Shown, View};
use n8n_model::edits::edits;
use n8n_model::{Node, Span, Workflow};

use crate::aliases::{Aliases, with_aliases};
use crate::{Definition, EditError};

const EDIT_LIMITS: Limits = Limits::new(200, 5, 12, 6);

/// A workflow together with the secrets found in it.
#[derive(Debug, Clone)]
pub struct Document {
    pub(crate) workflow: Workflow,
    pub(crate) redactor: Redactor,
    /// The random part of the marks that stand for its secrets in an edit.
    pub(crate) nonce: String,
    pub(crate) aliases: Aliases,
}

impl Document {
    /// `workflow`, hiding its own secrets and those that `known` hides. If that hides nothing, neither does this.
    pub fn new(workflow: Workflow, known: &Redactor) -> Self {
        let mut secrets = Literals::default();
        workflow.graph.nodes().iter().for_each(|node| secrets.collect(workflow.raw(node.span)));
        for (_, part) in workflow
            .root()
            .entries()
            .filter(|(key, _)| matches!(&**key, "name" | "pinData" | "staticData" | "activeVersion"))
        {
            secrets.collect(part);
        }
        let nonce = uuid::Uuid::new_v4().simple().to_string();
        let redactor = known.joined(&Redactor::new(secrets));
        let (workflow, aliases) = with_aliases(workflow, &redactor);
        Self { workflow, redactor, nonce, aliases }
    }

    /// A definition, as it would be read if n8n stored it.
    pub fn of(definition: &Definition, known: &Redactor) -> Result<Self, EditError> {
        let body = serde_json::to_string(definition).unwrap_or_default();
        Ok(Self::new(Workflow::read(body).map_err(|error| error.to_string())?, known))
    }

    /// What was stored. Nothing in it is redacted, except that a name with a secret in it is replaced by an alias.
    pub fn stored(&self) -> &Workflow {
        &self.workflow
    }

    /// What hides this workflow's secrets.
    pub fn redactor(&self) -> &Redactor {
        &self.redactor
    }

    /// The published version, where it is another than the one saved last.
    pub fn live_version(&self) -> Option<Document> {
        self.live_workflow().map(|live| Self::new(live, &self.redactor))
    }

    /// The version that production runs or would run: the published one, or else the one saved last.
    pub fn running_version(&self) -> Cow<'_, Document> {
        self.live_version().map_or(Cow::Borrowed(self), Cow::Owned)
    }

    /// Whether production runs another version than the one saved last.
    pub fn has_waiting_draft(&self) -> bool {
        self.live_workflow().is_some()
    }

    fn live_workflow(&self) -> Option<Workflow> {
        let differs = self.workflow.active
            && self.workflow.active_version_id.is_some()
            && self.workflow.active_version_id != self.workflow.version_id;
        let live = Some(self.workflow.root().get("activeVersion")).filter(|live| differs && !live.is_null())?;
        Workflow::read(live.json().to_owned()).ok()
    }

    /// What turns this into `after`, an entry for each node, link and the settings.
    pub fn diff(&self, after: &Document) -> Vec<Shown> {
        let redactor = self.redactor.joined(&after.redactor);
        let edits = edits(self.workflow.version(&redactor), after.workflow.version(&redactor));
        edits.iter().map(|edit| edit.excerpt.show(EDIT_LIMITS)).collect()
    }

    /// The whole workflow, or one of its nodes.
    pub fn excerpt(&self, node_name: Option<&str>) -> Result<Excerpt<'_>, EditError> {
        Ok(node_name.map_or(Ok(self.root()), |name| self.node(name).map(|node| self.view(node.span)))?.into())
    }

    /// The whole workflow.
    pub fn root(&self) -> View<'_> {
        self.redactor.view(self.workflow.root())
    }

    /// The value at `span`.
    pub fn view(&self, span: Span) -> View<'_> {
        self.redactor.view(self.workflow.raw(span))
    }

    /// The node called `name`, or an error with the closest real names.
    pub fn node(&self, name: &str) -> Result<&Node, EditError> {
        let graph = &self.workflow.graph;
        graph.node(name).ok_or_else(|| crate::no_such_node(name, graph.nodes().iter().map(|node| node.name.as_str())))
    }
}
