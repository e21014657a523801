//! What nodes ask of services and models, and how a workflow answers its caller.

use json_view::View;

use super::effects::MODEL_VENDORS;
use super::{NodeConfig, NodeSettings, Role, Type, is_in};

impl NodeConfig<'_> {
    /// Whether it writes a prompt for a model.
    pub fn prompts_model(self) -> bool {
        self.node.node_type().needs_model() || matches!(self.node_type(), Type::Ai(name) if is_in(MODEL_VENDORS, name))
    }

    /// Whether its items are a service's answers just as they came.
    pub fn gives_raw_answers(self) -> bool {
        matches!(self.node_type(), Type::Core("httpRequest" | "graphql"))
    }

    /// Whether it is a webhook whose caller waits for another node to answer.
    pub fn awaits_answering_node(self) -> bool {
        self.node.role() == Role::Webhook && self.text("responseMode") == "responseNode"
    }

    /// For an agent, how many turns it may take.
    pub fn iteration_limit(self) -> Option<usize> {
        let is_agent = matches!(self.node_type(), Type::Ai("agent" | "agentTool"));
        is_agent.then(|| self.parameters.get("options").get("maxIterations").number().unwrap_or(10))
    }
}

impl<'a> NodeSettings<'a> {
    /// How it asks for further pages, if it does.
    pub fn pagination(self) -> Option<View<'a>> {
        let settings = self.parameters.at("/options/pagination/pagination").present()?;
        (settings.get("paginationMode").text().as_deref() != Some("off")).then_some(settings)
    }

    /// The names and values in the query and the body of its request, as far as they are written out.
    pub fn request_arguments(self) -> Vec<(String, String)> {
        let lists = ["/queryParameters/parameters", "/bodyParameters/parameters"].map(|list| self.parameters.at(list));
        let text = |value: View| value.scalar().unwrap_or_default().into_owned();
        let listed =
            lists.into_iter().flat_map(View::elements).map(|pair| (text(pair.get("name")), text(pair.get("value"))));
        let mut arguments: Vec<_> = listed.collect();
        let written = ["url", "jsonQuery", "jsonBody"].map(|key| text(self.parameters.get(key))).join(" ");
        let pairs =
            json_view::pattern!(r#"(?:[?&]([\w$.\[\]-]+)=|"([\w$-]+)": *"?)([^&",} ]*)"#).captures_iter(&written);
        let part = |groups: &regex::Captures, at| groups.get(at).map_or("", |part| part.as_str()).to_owned();
        arguments.extend(pairs.map(|groups| (part(&groups, 1) + &part(&groups, 2), part(&groups, 3))));
        arguments
    }
}
