//! The templates of n8n.io. Everything but an id and a name may be missing from the service's answers.

use json_view::{Kind, Raw};

use crate::Workflow;

/// A template as a search lists it.
#[derive(Debug, Clone, Default)]
pub struct TemplateHit {
    /// Its id.
    pub id: u64,
    /// Its title.
    pub title: String,
    /// Its description, in Markdown.
    pub description: String,
    /// Whether it is sold.
    pub is_paid: bool,
    /// Some of its node types, each with its display name. The service leaves out flow nodes and common triggers.
    pub cards: Vec<(String, String)>,
}

/// One page of a search.
#[derive(Debug, Clone, Default)]
pub struct TemplatePage {
    /// How many templates match in all.
    pub total: usize,
    /// This page's templates.
    pub hits: Vec<TemplateHit>,
    /// The names of apps, node types and categories among all matches.
    pub facets: Vec<String>,
}

/// A template in full.
#[derive(Debug, Clone)]
pub struct Template {
    /// What a search would list, except that the price is unknown here.
    pub hit: TemplateHit,
    /// Who wrote it.
    pub author: Option<String>,
    /// Its categories.
    pub tags: Option<Vec<String>>,
    /// When it was published.
    pub created_at: Option<String>,
    /// The workflow, as its author exported it.
    pub workflow: Workflow,
    /// Whether every node's parameters were taken out, as the service does to paid templates.
    pub is_hollow: bool,
}

impl TemplateHit {
    fn read(hit: Raw) -> Option<Self> {
        let mut read = Self::default();
        for (key, value) in hit.entries() {
            match &*key {
                "id" => read.id = value.scalar()?.parse().ok()?,
                "name" => read.title = value.text().unwrap_or_default().trim().into(),
                "description" => read.description = value.text().unwrap_or_default().into(),
                "price" => read.is_paid |= value.number::<f64>().is_some_and(|price| price > 0.0),
                "purchaseUrl" => read.is_paid |= value.text().is_some_and(|url| !url.is_empty()),
                "nodes" => {
                    read.cards = value
                        .elements()
                        .map(|card| (card.field_text("name"), card.field_text("displayName")))
                        .collect();
                }
                _ => {}
            }
        }
        Some(read).filter(|read| read.id > 0)
    }
}

impl TemplatePage {
    /// The page in a search's answer.
    pub fn read(answer: Raw) -> Option<Self> {
        let listed = Some(answer.get("workflows")).filter(|listed| listed.kind() == Kind::Array)?;
        let hits: Vec<_> = listed.elements().filter_map(TemplateHit::read).collect();
        let counts = answer.get("filters").elements().flat_map(|facet| facet.get("counts").elements());
        Some(Self {
            total: answer.get("totalWorkflows").number().unwrap_or(hits.len()),
            facets: counts.map(|count| count.field_text("value")).collect(),
            hits,
        })
    }
}

impl Template {
    /// The template in a detail answer.
    pub fn read(answer: Raw) -> Option<Self> {
        let record = answer.get("workflow");
        let inner = Some(record.get("workflow")).filter(|inner| inner.get("nodes").kind() == Kind::Array)?;
        let is_empty = |node: Raw| node.get("parameters").entries().all(|(_, value)| value.json() == "\"\"");
        let text = |value: Raw| value.text().filter(|text| !text.is_empty()).map(String::from);
        let (user, categories) = (record.get("user"), record.get("categories"));
        Some(Self {
            hit: TemplateHit::read(record)?,
            author: text(user.get("name")).or_else(|| text(user.get("username"))),
            tags: (categories.kind() == Kind::Array)
                .then(|| categories.elements().filter_map(|category| text(category.get("name"))).collect()),
            created_at: text(record.get("createdAt")),
            is_hollow: inner.get("nodes").elements().all(is_empty),
            workflow: Workflow::read(inner.json().to_owned()).ok()?,
        })
    }

    /// Its page at n8n.io.
    pub fn url(&self) -> String {
        format!("https://n8n.io/workflows/{}", self.hit.id)
    }

    /// The type of each node that is not a sticky note.
    pub fn node_types(&self) -> impl Iterator<Item = &str> {
        self.workflow.graph.nodes().iter().filter(|node| !node.is_note()).map(|node| node.type_name.as_str())
    }

    /// The types of the credentials that its author used.
    pub fn credential_types(&self) -> std::collections::BTreeSet<String> {
        let nodes = self.workflow.root().get("nodes").elements();
        nodes.flat_map(|node| node.get("credentials").entries()).map(|(kind, _)| kind.into_owned()).collect()
    }
}
