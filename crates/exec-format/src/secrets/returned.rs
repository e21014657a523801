//! The secrets that a sub-workflow gives back to its caller, where nothing may mark them any more.

use std::collections::HashSet;

use json_view::{Literals, Redactor};
use n8n_model::NodeRuns;

use crate::Execution;
use crate::diagnosis::linked_children;

/// How many calling nodes are looked at.
const MOST_CALLS: usize = 16;
/// How many of a call's items show which fields hold secrets.
const SAMPLE_ITEMS: usize = 20;

impl Execution {
    /// For each node that got items from a sub-workflow, the id of the first execution that gave some.
    pub fn answering_children(&self) -> Vec<String> {
        self.calling_nodes().filter_map(first_answering_child).take(MOST_CALLS).collect()
    }

    /// Also hides the secrets of `child`, one of those. A field in which it gave back a secret holds one in every answer
    /// to that node, so the other executions need not be read.
    pub fn hide_returned_by(&mut self, child: &Execution) {
        let mut secrets = Literals::default();
        for node in self.calling_nodes().filter(|node| first_answering_child(*node).as_ref() == Some(&child.meta().id))
        {
            let items = node.runs().flat_map(|run| run.outputs()).flat_map(|branch| branch.items());
            let mut fields = HashSet::new();
            for item in items.clone().take(SAMPLE_ITEMS) {
                item.json().visit_leaves(&mut |pointer, value| {
                    let is_secret =
                        |text: &str| child.redactor.text(text) == json_view::REDACTED && text != json_view::REDACTED;
                    fields.extend(value.text().filter(|text| is_secret(text)).map(|_| pointer.to_owned()));
                    true
                });
            }
            for item in items.take_while(|_| !fields.is_empty()) {
                fields.iter().filter_map(|field| item.json().at(field).text()).for_each(|secret| secrets.add(&secret));
            }
        }
        self.hide_also(&child.redactor.joined(&Redactor::new(secrets)));
    }

    fn calling_nodes(&self) -> impl Iterator<Item = NodeRuns<'_>> {
        let calling = self.graph().nodes().iter().filter(|node| node.node_type().calls_workflow());
        let nodes = calling.filter_map(|node| self.reader().node(&node.name));
        nodes.filter(|node| node.config().is_some_and(|config| config.waits_for_workflow()))
    }
}

fn first_answering_child(node: NodeRuns) -> Option<String> {
    let run = node.runs().find(|run| !run.has_failed() && run.output_counts().iter().any(|count| *count > 0))?;
    linked_children(run).into_iter().next()
}
