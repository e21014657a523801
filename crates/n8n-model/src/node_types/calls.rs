//! The nodes that run another workflow.

use json_view::pattern;

use super::{NodeConfig, NodeType, Type};

/// The workflow that a node runs.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum CalledWorkflow {
    /// A stored one. The id is empty if none has been chosen.
    Stored(String),
    /// The one that the node is in.
    Itself,
    /// One that an expression picks, or that comes from a file, a URL or a parameter.
    Computed,
}

impl CalledWorkflow {
    /// Its id, where that is known. `own_id` is that of the workflow with the calling node.
    pub fn id(&self, own_id: &str) -> Option<String> {
        match self {
            Self::Stored(id) => Some(id.clone()),
            Self::Itself => Some(own_id.to_owned()),
            Self::Computed => None,
        }
    }
}

impl NodeType<'_> {
    /// Whether it runs another workflow.
    pub fn calls_workflow(self) -> bool {
        matches!(self.classified(), Type::Core("executeWorkflow") | Type::Ai("toolWorkflow" | "retrieverWorkflow"))
    }
}

impl NodeConfig<'_> {
    /// The workflow that it runs, if it is such a node.
    pub fn called_workflow(self) -> Option<CalledWorkflow> {
        if !self.node.node_type().calls_workflow() {
            return None;
        }
        if !matches!(self.text("source").as_str(), "" | "database") {
            return Some(CalledWorkflow::Computed);
        }
        let parameter = self.parameters.get("workflowId");
        let written = parameter.get("value").scalar().or_else(|| parameter.scalar()).unwrap_or_default();
        let Some(expression) = written.strip_prefix('=').map(str::trim) else {
            return Some(CalledWorkflow::Stored(written.trim().to_owned()));
        };
        Some(if !expression.contains("{{") {
            CalledWorkflow::Stored(expression.to_owned())
        } else if pattern!(r"^\{\{\s*\$workflow\.id\s*\}\}$").is_match(expression) {
            CalledWorkflow::Itself
        } else {
            CalledWorkflow::Computed
        })
    }

    /// Whether it waits for that workflow to end.
    pub fn waits_for_workflow(self) -> bool {
        self.parameters.get("options").get("waitForSubWorkflow").scalar().as_deref() != Some("false")
    }

    /// Whether it runs that workflow once for each item.
    pub fn calls_per_item(self) -> bool {
        self.node_type() == Type::Core("executeWorkflow") && !matches!(self.text("mode").as_str(), "" | "once")
    }
}
