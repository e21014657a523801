//! `list_assets`

use n8n_api::client::{AssetKind, ListCursor};
use n8n_ops::OpsError;
use n8n_ops::workflows::assets;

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

    async fn run(self, context: Context) -> Result<Response, ToolError> {
        let kind = match self.kind {
            Kind::Credentials => AssetKind::Credentials,
            Kind::Tags => AssetKind::Tags,
            Kind::Projects => AssetKind::Projects,
            Kind::Variables => AssetKind::Variables,
            Kind::DataTables => AssetKind::DataTables,
        };
        let rows = assets(&context.instance, kind).await?;
        let (offset, total) =
            (ListCursor::offset_among(self.cursor.as_deref(), rows.len()).map_err(OpsError::from)?, rows.len());
        let again = Call::new(Self::NAME).with("kind", serde_json::to_value(self.kind).ok());
        let page = move |count: usize| {
            let next_cursor = (offset + count < total).then(|| ListCursor::after(offset + count).to_string());
            let guidance = next_cursor.iter().map(|cursor| again.clone().with("cursor", cursor.as_str())).collect();
            let items = rows.iter().skip(offset).take(count).cloned().collect();
            Reply::new(
                format!("{count} of {total} {kind}"),
                Data { kind: self.kind, total, items, next_cursor, guidance },
            )
        };
        context.respond_with_most((total - offset).min(context.budget.tokens() / 5), page).await
    }
}
