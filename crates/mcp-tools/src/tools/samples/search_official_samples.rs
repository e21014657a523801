//! `search_official_samples`

use exec_format::plural;
use json_view::{Redactor, clip, pattern};

use crate::tools::prelude::*;
use n8n_ops::samples::{FoundSample, SampleQuery};

/// No row takes fewer tokens, so more rows than this allows are not looked up.
const ROW_TOKENS: usize = 45;
const MOST_QUERY_CHARS: usize = 300;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct SearchOfficialSamples {
    query: Option<String>,
    /// e.g. slack or n8n-nodes-base.slack
    node_type: Option<String>,
    /// Categories, e.g. AI, Marketing; any one matches
    tags: Option<Vec<String>>,
    /// 1 to 100, default 20
    limit: Option<usize>,
    offset: Option<usize>,
}

#[derive(Serialize)]
struct Data<'a> {
    count: usize,
    total: usize,
    samples: &'a [Row],
    #[serde(skip_serializing_if = "Vec::is_empty")]
    guidance: Vec<Call>,
}

#[skip_serializing_none]
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Row {
    id: u64,
    title: String,
    description: String,
    tags: Option<Vec<String>>,
    node_count: Option<usize>,
    paid: Option<bool>,
}

impl Tool for SearchOfficialSamples {
    const NAME: &'static str = "search_official_samples";
    const DESCRIPTION: &'static str = "Searches the workflow templates at n8n.io. Start a new workflow from one.";
    const TOOLSET: Toolset = Toolset::Samples;
    const ACCESS: Access = Access::Read;

    async fn run(self, context: Context) -> Result<Response, ToolError> {
        let (limit, offset, budget) = (self.limit.unwrap_or(20), self.offset.unwrap_or(0), context.budget);
        let query = self.query.as_deref().unwrap_or_default().trim();
        if !(1..=100).contains(&limit) {
            return Err(format!("limit must be from 1 to 100, not {limit}").into());
        }
        if query.chars().count() > MOST_QUERY_CHARS {
            return Err(format!("query has more than {MOST_QUERY_CHARS} characters; give a few words").into());
        }
        let mut tags = self.tags.clone().unwrap_or_default();
        tags.sort();
        tags.dedup();
        let node_type = self.node_type.as_ref().map(|name| name.trim().into());
        let rows = limit.min(budget.tokens() / ROW_TOKENS);
        let found = context
            .instance
            .samples()
            .search(&SampleQuery { text: query.into(), node_type, tags }, offset..offset + rows)
            .await?;

        let (redactor, chars) =
            (context.instance.redactor(), (budget.tokens() / rows).saturating_sub(ROW_TOKENS).clamp(20, 100) * 2);
        let rows = found.samples.iter().map(|FoundSample { hit, template }| Row {
            id: hit.id,
            title: clip(&redactor.text(&hit.title), 160).into(),
            description: opening(&hit.description, &hit.title, chars, &redactor),
            tags: template.as_ref().and_then(|template| template.tags.clone()),
            node_count: template.as_ref().map(|template| template.node_types().count()),
            paid: (hit.is_paid || template.as_ref().is_some_and(|template| template.is_hollow)).then_some(true),
        });
        let rows: Vec<Row> = rows.collect();
        let again = Call::new(Self::NAME)
            .with("query", self.query)
            .with("nodeType", self.node_type)
            .with("tags", self.tags)
            .with("limit", self.limit);
        let mut said = vec![match (rows.is_empty(), found.total) {
            (_, 0) => "No sample matches".into(),
            (true, total) => format!("Offset {offset} is past the end of {}", plural(total, "sample")),
            (false, total) => format!("Found {}", plural(total, "sample")),
        }];
        said.extend(found.notes);
        let reply = budget.largest(1, rows.len(), |count| {
            let open = rows.first().map(|row| Call::new("get_official_sample").with("id", row.id.to_string()));
            let next =
                (count > 0 && offset + count < found.total).then(|| again.clone().with("offset", offset + count));
            let (samples, guidance) = (rows.get(..count).unwrap_or_default(), open.into_iter().chain(next).collect());
            Reply::new(said.join("; "), Data { count, total: found.total, samples, guidance })
        });
        Ok(Response::new(&reply, budget))
    }
}

/// The first words of a description, without its markup or a repeat of the title.
fn opening(description: &str, title: &str, chars: usize, redactor: &Redactor) -> String {
    let start: String = description.chars().take(chars + 600).collect();
    let start = redactor.text(&start);
    let plain = pattern!(r"!\[[^\]]*\]\([^)]*\)|[#*`]+").replace_all(&start, "");
    let plain = plain.trim().trim_start_matches(title).split_whitespace().collect::<Vec<_>>().join(" ");
    let more = if plain.chars().count() > chars { "…" } else { "" };
    plain.chars().take(chars).collect::<String>() + more
}
