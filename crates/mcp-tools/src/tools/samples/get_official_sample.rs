//! `get_official_sample`

use std::collections::BTreeSet;

use crate::paging::Paging;
use exec_format::plural;
use json_view::{Excerpt, Limits, Position, Redactor, Shown, clip, value_reply};
use n8n_api::Template;

use crate::tools::prelude::*;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct GetOfficialSample {
    id: String,
    node_name: Option<String>,
    /// JSON Pointer into the node, or without nodeName into the sample
    path: Option<String>,
    offset: Option<usize>,
    char_offset: Option<usize>,
}

/// A sample without its workflow.
#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
struct Head {
    id: u64,
    title: String,
    description: Shown,
    metadata: Shown,
    source_url: String,
}

impl Tool for GetOfficialSample {
    const NAME: &'static str = "get_official_sample";
    const DESCRIPTION: &'static str = "A template whole, or as an outline if it is large; with nodeName one node.";
    const TOOLSET: Toolset = Toolset::Samples;
    const ACCESS: Access = Access::Read;

    async fn run(self, context: Context) -> Result<Response, ToolError> {
        let template = context.instance.samples().named(&self.id).await?;
        let (document, budget, hit) =
            (context.instance.document(template.workflow.clone()), context.budget, &template.hit);
        let (redactor, source_url) = (document.redactor(), template.url());
        let metadata = metadata(&template, redactor);
        let (title, description) = (redactor.text(&hit.title), Excerpt::text(redactor.text(&hit.description)));
        let part = |key| (key, document.root().get(key).present().map(Excerpt::from));
        let whole = Excerpt::object([
            ("id", Excerpt::number(usize::try_from(hit.id).unwrap_or_default())),
            ("title", Excerpt::text(title.clone())),
            ("description", description.clone()),
            ("workflow", Excerpt::fields(["nodes", "connections", "settings"].map(part))),
            ("metadata", metadata.clone()),
            ("sourceUrl", Excerpt::text(source_url.as_str())),
        ]);
        let call = Call::new(Self::NAME).with("id", hit.id.to_string()).with("nodeName", self.node_name.clone());
        if let Some(path) = self.path {
            let from = Position::new(&path, self.offset, self.char_offset);
            let start = self.node_name.as_deref().map_or(Ok(whole), |name| document.excerpt(Some(name)))?;
            return Ok(Response::new(&value_reply(&start.at("", &from.path)?, &from, &call, budget)?, budget));
        }
        if let Some(name) = &self.node_name {
            let mut reply = document.node_reply(name, &call, budget)?;
            reply.data.version_id = None;
            return Ok(Response::new(&reply, budget));
        }

        let title = clip(&title, 160).into_owned();
        let paid = if template.is_hollow { "; it is paid, so its parameters are withheld" } else { "" };
        let message = format!("{title}: {}{paid}", plural(template.node_types().count(), "node"));
        let shown = Reply::new(message.clone(), whole.show(Limits::whole(budget.bytes())));
        if self.offset.is_none() && shown.data.is_whole() && budget.fits(&shown.to_json()) {
            return Ok(Response::new(&shown, budget));
        }
        let offset = self.offset.unwrap_or(0);
        let (description, _) = description.show_within(if offset == 0 { budget.tokens() / 6 } else { 10 });
        let (metadata, _) = metadata.show_within(budget.tokens() / 5);
        let cut =
            [("/description", &description), ("/metadata", &metadata)].into_iter().filter(|(_, part)| !part.is_whole());
        let first = document.stored().graph.nodes().iter().find(|node| !node.is_note());
        let mut more: Vec<Call> = cut.map(|(path, _)| call.clone().with("path", path)).collect();
        more.extend(first.map(|node| call.clone().with("nodeName", node.name.as_str())));
        more.push(call.clone().with("path", "/workflow"));
        let head = Reply::new(
            format!("{message}, in outline"),
            Head { id: hit.id, title, description, metadata, source_url: source_url.clone() },
        );
        Paging { key: "nodes", rows: &document.rows(), offset: self.offset, again: Some(&call), other_calls: &more }
            .respond(&head, budget)
    }
}

fn metadata<'a>(template: &Template, redactor: &Redactor) -> Excerpt<'a> {
    let text = |text: &str| Excerpt::text(redactor.text(text).into_owned());
    Excerpt::fields([
        ("author", template.author.as_deref().map(text)),
        ("tags", template.tags.as_ref().map(|tags| Excerpt::array(tags.iter().map(|tag| text(tag))))),
        ("createdAt", template.created_at.as_deref().map(text)),
        ("usedNodes", Some(Excerpt::array(BTreeSet::from_iter(template.node_types()).into_iter().map(text)))),
        ("credentialTypes", Some(Excerpt::array(template.credential_types().iter().map(|name| text(name))))),
        ("paid", template.is_hollow.then(|| Excerpt::json("true"))),
    ])
}
