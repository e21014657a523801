//! `list_workflows`

use exec_format::{plural, time};
use json_view::{Raw, Redactor};
use n8n_api::client::{Error, query};
use n8n_api::short_type;

use crate::tools::prelude::*;

const DEFAULT_LIMIT: usize = 50;
const PAGE_ROWS: usize = 100;
/// n8n cannot filter by node type, and its filter by name minds the case on PostgreSQL. So these take reading;
/// one call reads no more pages than this.
const MOST_PAGES: usize = 30;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct ListWorkflows {
    /// Part of the name
    name: Option<String>,
    /// Published or not
    active: Option<bool>,
    /// Has all of these
    tags: Option<Vec<String>>,
    /// Has such a node, e.g. slack
    node_type: Option<String>,
    limit: Option<usize>,
    cursor: Option<String>,
}

#[skip_serializing_none]
#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
struct Row {
    id: String,
    name: String,
    active: bool,
    archived: Option<bool>,
    nodes: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tags: Vec<String>,
    updated_at: Option<String>,
}

#[skip_serializing_none]
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Data {
    workflows: Vec<Row>,
    next_cursor: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    guidance: Vec<Call>,
}

impl Tool for ListWorkflows {
    const NAME: &'static str = "list_workflows";
    const DESCRIPTION: &'static str = "Lists n8n workflows.";
    const TOOLSET: Toolset = Toolset::Workflows;
    const ACCESS: Access = Access::Read;

    async fn run(self, context: Context) -> Result<Response, Failure> {
        // Our cursor is how many rows of one of n8n's pages were passed, and n8n's cursor for that page.
        let cursor = self.cursor.as_deref().unwrap_or("0~");
        let parsed = cursor.split_once('~').and_then(|(passed, page)| {
            Some((passed.parse::<usize>().ok()?, Some(page.to_owned()).filter(|page| !page.is_empty())))
        });
        let (mut passed, mut page) = parsed.ok_or_else(|| Error::Cursor(json_view::clip(cursor, 60).into()))?;
        let limit = self.limit.unwrap_or(DEFAULT_LIMIT).clamp(1, 1000);
        // Each row with the cursor that starts at it.
        let mut found: Vec<(Row, String)> = Vec::new();
        let (mut unread, redactor) = (None, context.redactor());
        for read in 1..=MOST_PAGES {
            let filter = query([
                ("limit", Some(PAGE_ROWS.to_string())),
                ("excludePinnedData", Some("true".into())),
                ("active", self.active.map(|active| active.to_string())),
                ("tags", self.tags.iter().flatten().find(|tag| !tag.contains(',')).cloned()),
                ("cursor", page.clone()),
            ]);
            let (rows, next) = context.client().page(&["workflows"], &filter, |raw| self.row(raw, &redactor)).await?;
            let at = |position: usize| format!("{position}~{}", page.as_deref().unwrap_or_default());
            found.extend(
                rows.into_iter().enumerate().skip(passed).filter_map(|(position, row)| Some((row?, at(position)))),
            );
            unread = next.as_ref().map(|next| format!("0~{next}"));
            (passed, page) = (0, next);
            if page.is_none() || found.len() >= limit {
                break;
            }
            context.progress.say(format!("Read {} workflows", read * PAGE_ROWS));
        }
        let again = Call::new(Self::NAME)
            .with("name", self.name)
            .with("active", self.active)
            .with("tags", self.tags)
            .with("nodeType", self.node_type)
            .with("limit", self.limit);
        let most = found.len().min(limit);
        let reply = move |count: usize| {
            let next_cursor = found.get(count).map(|(_, cursor)| cursor.clone()).or_else(|| unread.clone());
            let guidance = next_cursor.iter().map(|cursor| again.clone().with("cursor", cursor.as_str())).collect();
            let message = format!(
                "{}{}",
                plural(count, "workflow"),
                if next_cursor.is_some() { "; the list goes on" } else { "" }
            );
            Reply::new(
                message,
                Data {
                    workflows: found.iter().take(count).map(|(row, _)| row.clone()).collect(),
                    next_cursor,
                    guidance,
                },
            )
        };
        context.respond(move |budget| Ok::<_, Failure>(budget.largest(1, most, reply))).await
    }
}

impl ListWorkflows {
    /// The row of a workflow that passes the filters.
    fn row(&self, raw: Raw, redactor: &Redactor) -> Option<Row> {
        let fields: std::collections::HashMap<_, _> = raw.entries().collect();
        let get = |key: &str| fields.get(key).copied().unwrap_or_default();
        let types: Vec<String> = get("nodes")
            .elements()
            .map(|node| node.field_text("type"))
            .filter(|kind| short_type(kind) != "stickyNote")
            .collect();
        let row = Row {
            id: get("id").scalar()?.into(),
            name: redactor.view(get("name")).text().unwrap_or_default().into(),
            active: get("active").is_true(),
            archived: get("isArchived").is_true().then_some(true),
            nodes: types.len(),
            tags: get("tags").elements().map(|tag| redactor.text(&tag.field_text("name")).into_owned()).collect(),
            updated_at: get("updatedAt").text().and_then(|text| text.parse().ok()).map(time),
        };
        let is_type = |kind: &String, wanted: &str| {
            kind.eq_ignore_ascii_case(wanted)
                || kind.rsplit('.').next().is_some_and(|bare| bare.eq_ignore_ascii_case(wanted))
        };
        let passes =
            self.name.as_ref().is_none_or(|name| row.name.to_lowercase().contains(&name.trim().to_lowercase()))
                && self.active.is_none_or(|active| active == row.active)
                && self.tags.iter().flatten().all(|tag| row.tags.contains(tag))
                && self.node_type.as_ref().is_none_or(|wanted| types.iter().any(|kind| is_type(kind, wanted.trim())));
        passes.then_some(row)
    }
}
