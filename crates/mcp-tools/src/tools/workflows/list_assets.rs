//! `list_assets`

use json_view::{Excerpt, Limits, Raw};
use n8n_api::client::Error;

use crate::tools::prelude::*;

#[derive(Deserialize, JsonSchema)]
pub(super) struct ListAssets {
    kind: Kind,
    cursor: Option<String>,
}

#[derive(Clone, Copy, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
enum Kind {
    Credentials,
    Tags,
    Projects,
    Variables,
    DataTables,
}

#[skip_serializing_none]
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Data {
    kind: Kind,
    total: usize,
    items: Vec<json_view::Shown>,
    next_cursor: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    guidance: Vec<Call>,
}

impl Tool for ListAssets {
    const NAME: &'static str = "list_assets";
    const DESCRIPTION: &'static str = "Ids and names of things that workflows use. Never credential data.";
    const TOOLSET: Toolset = Toolset::Workflows;
    const ACCESS: Access = Access::Read;

    async fn run(self, context: Context) -> Result<Response, Failure> {
        // Only these fields are passed on, whatever else a later n8n sends.
        let (path, fields): (&str, &[&str]) = match self.kind {
            Kind::Credentials => ("credentials", &["id", "name", "type"]),
            Kind::Tags => ("tags", &["id", "name"]),
            Kind::Projects => ("projects", &["id", "name", "type"]),
            Kind::Variables => ("variables", &["id", "key", "value"]),
            Kind::DataTables => ("data-tables", &["id", "name"]),
        };
        let (redactor, what) = (context.redactor(), path.replace('-', " "));
        let read = |row: Raw| {
            let row = redactor.view(row);
            let columns = row.field("columns").map(|columns| {
                Excerpt::object(
                    columns
                        .elements()
                        .filter_map(|column| Some((column.get("name").text()?, column.get("type").into()))),
                )
            });
            Excerpt::fields(
                fields.iter().map(|key| (*key, row.field(key).map(Excerpt::from))).chain([("columns", columns)]),
            )
            .show(Limits::new(1000, 0, 200, 2))
        };
        let rows = context.client().all(&[path], &Vec::new(), read).await.map_err(|error| match error {
            error if error.is_unsupported() => {
                Failure::new(format!("this n8n's API cannot list {what}; get_workflow shows those that a node uses"))
            }
            other => other.into(),
        })?;
        let offset =
            self.cursor.as_deref().map_or(Some(0), |cursor| cursor.parse().ok().filter(|offset| *offset <= rows.len()));
        let offset = offset
            .ok_or_else(|| Error::Cursor(json_view::clip(self.cursor.as_deref().unwrap_or_default(), 60).into()))?;
        let total = rows.len();
        let page = move |count: usize| {
            let next_cursor = (offset + count < total).then(|| (offset + count).to_string());
            let again = Call::new(Self::NAME).with("kind", serde_json::to_value(self.kind).ok());
            let guidance = next_cursor.iter().map(|cursor| again.clone().with("cursor", cursor.as_str())).collect();
            Reply::new(
                format!("{count} of {total} {what}"),
                Data {
                    kind: self.kind,
                    total,
                    items: rows.iter().skip(offset).take(count).cloned().collect(),
                    next_cursor,
                    guidance,
                },
            )
        };
        context
            .respond(move |budget| Ok::<_, Failure>(budget.largest(1, (total - offset).min(budget.tokens() / 5), page)))
            .await
    }
}
