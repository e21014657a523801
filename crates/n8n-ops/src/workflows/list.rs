//! Lists workflows, by filters that n8n does not have too.

use json_view::Redactor;
use n8n_api::client::{ListCursor, ListedWorkflow, Page, WorkflowFilter};
use n8n_api::node_types::{NodeType, Role};

use crate::{Instance, OpsError};

const PAGE_ROWS: usize = 100;
/// n8n cannot filter by node type, and its filter by name minds the case on PostgreSQL. So these take reading;
/// one call reads no more pages than this.
const MOST_PAGES: usize = 30;

/// Which workflows to list.
#[derive(Debug, Clone, Default)]
pub struct WorkflowQuery {
    /// A part of the name, in any case.
    pub name: Option<String>,
    /// Whether they are published.
    pub active: Option<bool>,
    /// They have all of these.
    pub tags: Vec<String>,
    /// They have such a node. It may be given without its package.
    pub node_type: Option<String>,
}

/// One workflow of a list.
pub struct WorkflowRow {
    /// The workflow, with secrets hidden and without its notes.
    pub workflow: ListedWorkflow,
    /// Where the list starts with it.
    pub cursor: ListCursor,
}

/// The workflows that pass `query`, from `cursor` on. It stops reading once there are `enough`.
pub async fn list(
    instance: &Instance,
    query: &WorkflowQuery,
    cursor: Option<&str>,
    enough: usize,
) -> Result<Page<WorkflowRow>, OpsError> {
    let tag = query.tags.iter().find(|tag| !tag.contains(',')).cloned();
    let (filter, redactor) = (WorkflowFilter { name: None, active: query.active, tag }, instance.redactor());
    let (mut rows, mut next) = (Vec::new(), Some(ListCursor::parse(cursor, 1)?));
    for pages_read in 1..=MOST_PAGES {
        let Some(start) = next else { break };
        let page = instance.client().workflow_page(&filter, PAGE_ROWS, start.page(0)).await?;
        for (position, listed) in page.rows.into_iter().enumerate().skip(start.offset()) {
            let workflow = as_shown(listed, &redactor);
            if query.is_met_by(&workflow) {
                rows.push(WorkflowRow { workflow, cursor: ListCursor::in_page(position, start.page(0)) });
            }
        }
        next = page.next.map(|page| ListCursor::in_page(0, Some(page)));
        if next.is_none() || rows.len() >= enough {
            break;
        }
        instance.progress.say(format!("Read {} workflows", pages_read * PAGE_ROWS));
    }
    Ok(Page { rows, next })
}

fn as_shown(mut workflow: ListedWorkflow, redactor: &Redactor) -> ListedWorkflow {
    workflow.node_types.retain(|name| NodeType(name).role() != Role::Note);
    for text in workflow.tags.iter_mut().chain([&mut workflow.name]) {
        *text = redactor.text(text).into_owned();
    }
    workflow
}

impl WorkflowQuery {
    fn is_met_by(&self, workflow: &ListedWorkflow) -> bool {
        let has_type = |wanted: &str| {
            let is_wanted =
                |full: &String| [full, NodeType(full).name()].iter().any(|name| name.eq_ignore_ascii_case(wanted));
            workflow.node_types.iter().any(is_wanted)
        };
        workflow.copy.is_none()
            && self.name.as_ref().is_none_or(|name| workflow.name.to_lowercase().contains(&name.trim().to_lowercase()))
            && self.active.is_none_or(|active| active == workflow.active)
            && self.tags.iter().all(|tag| workflow.tags.contains(tag))
            && self.node_type.as_ref().is_none_or(|wanted| has_type(wanted.trim()))
    }
}
