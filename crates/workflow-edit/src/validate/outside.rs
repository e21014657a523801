//! What a workflow expects of its instance. The caller looks each thing up, and says what is missing.

use json_view::View;
use n8n_model::expression::expressions;
use n8n_model::node_types::CalledWorkflow;
use n8n_model::{MAIN, Node};

use super::{Flow, Problem, Severity, identity};
use crate::Document;

/// Something that a node expects to exist.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Subject {
    /// A credential of a type. Without an id, the node needs one and has none.
    Credential { kind: String, id: Option<String> },
    /// A sub-workflow.
    Workflow(String),
    /// The workflow that failures are reported to.
    ErrorWorkflow(String),
    /// A field in the items of at least one of some outputs.
    Field { sources: Vec<FieldSource>, path: Vec<String> },
}

/// Where the items come from that a node reads a field of.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct FieldSource {
    /// The node.
    pub node_name: String,
    /// One of its outputs, or all.
    pub output: Option<usize>,
}

/// One expectation of a node, or of the whole workflow.
#[derive(Debug, Clone)]
pub struct Check {
    /// What is expected.
    pub subject: Subject,
    node: Option<Node>,
}

impl Check {
    /// What is the same for the same expectation of the same node.
    pub fn identity(&self) -> (Option<&str>, &Subject) {
        (self.node.as_ref().map(identity), &self.subject)
    }

    /// The problem, if the subject is not there. It is a warning, since a key may not see everything and data may vary.
    pub fn failed(&self, message: String) -> Problem {
        let rule = match self.subject {
            Subject::Credential { .. } => "missingCredential",
            Subject::Workflow(_) => "missingSubWorkflow",
            Subject::ErrorWorkflow(_) => "missingErrorWorkflow",
            Subject::Field { .. } => "missingField",
        };
        Problem::new(Severity::Warning, rule, self.node.as_ref(), "", message)
    }
}

impl Document {
    /// Everything that the workflow expects of its instance.
    pub fn checks(&self) -> Vec<Check> {
        let mut checks = Vec::new();
        for node in Flow::of(&self.workflow.graph).working() {
            let parameters = self.view(node.parameters);
            let mut subjects = credentials(node, self.view(node.span).get("credentials"), parameters);
            if let Some(CalledWorkflow::Stored(id)) = self.workflow.config(node).called_workflow() {
                subjects.push(Subject::Workflow(self.redactor.text(&id).into()));
            }
            for subject in self.fields(node, parameters) {
                if !subjects.contains(&subject) {
                    subjects.push(subject);
                }
            }
            checks.extend(subjects.into_iter().map(|subject| Check { subject, node: Some(node.clone()) }));
        }
        let reports_to =
            self.root().at("/settings/errorWorkflow").scalar().filter(|id| !id.is_empty() && id != "DEFAULT");
        checks.extend(reports_to.map(|id| Check { subject: Subject::ErrorWorkflow(id.into()), node: None }));
        checks
    }

    fn fields(&self, node: &Node, parameters: View) -> Vec<Subject> {
        let graph = &self.workflow.graph;
        let inputs: Vec<_> = graph
            .links_to(&node.name)
            .filter(|link| link.kind == MAIN)
            .map(|link| FieldSource { node_name: link.from.clone(), output: Some(link.output) })
            .collect();
        let reads = expressions(parameters)
            .into_iter()
            .flat_map(|expression| expression.reads(parameters))
            .filter(|read| !read.is_guarded);
        reads
            .map(|read| Subject::Field {
                sources: read
                    .node
                    .map_or_else(|| inputs.clone(), |node_name| vec![FieldSource { node_name, output: None }]),
                path: read.path,
            })
            .collect()
    }
}

/// An API key cannot read node descriptions, so a need for a credential is known only where the node says so itself.
fn credentials(node: &Node, attached: View, parameters: View) -> Vec<Subject> {
    let id = |reference: View| reference.get("id").scalar().filter(|id| !id.is_empty()).map(String::from);
    let mut subjects: Vec<_> = attached
        .entries()
        .map(|(kind, reference)| Subject::Credential { kind: kind.into(), id: id(reference) })
        .collect();
    let needed = match parameters.get("authentication").text().as_deref() {
        Some("genericCredentialType") => parameters.get("genericAuthType").text(),
        Some("predefinedCredentialType") => parameters.get("nodeCredentialType").text(),
        _ if subjects.is_empty() && node.node_type().needs_providers_credential() => Some("its provider".into()),
        _ => None,
    };
    subjects.extend(
        needed
            .filter(|kind| attached.field(kind).is_none())
            .map(|kind| Subject::Credential { kind: kind.into(), id: None }),
    );
    subjects
}
