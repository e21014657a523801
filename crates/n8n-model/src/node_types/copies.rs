//! What a node may do in a copy of its workflow that must have no effect, and what standing in for it has to heed.

use json_view::{Raw, pattern};

use super::{Effect, Making, NodeConfig, NodeType, Role, Type};
use crate::Graph;

/// The types that only compute, each with its latest version that is known to.
#[rustfmt::skip]
const PURE: [(&str, f64); 36] = [
    ("aggregate", 1.0), ("aiTransform", 1.0), ("code", 2.0), ("compareDatasets", 2.3), ("compression", 1.1),
    ("convertToFile", 1.1), ("crypto", 2.0), ("dateTime", 2.0), ("executionData", 1.1), ("extractFromFile", 1.1),
    ("filter", 2.3), ("function", 1.0), ("functionItem", 1.0), ("html", 1.2), ("htmlExtract", 1.0), ("iCal", 1.0),
    ("if", 2.3), ("itemLists", 3.1), ("limit", 1.0), ("markdown", 1.0), ("merge", 3.2), ("moveBinaryData", 1.1),
    ("noOp", 1.0), ("readPDF", 1.0), ("removeDuplicates", 2.0), ("renameKeys", 1.0), ("set", 3.5), ("sort", 1.0),
    ("splitInBatches", 3.0), ("splitOut", 1.0), ("spreadsheetFile", 2.0), ("stopAndError", 1.0), ("summarize", 1.1),
    ("switch", 3.4), ("timeSaved", 1.0), ("xml", 1.0),
];
/// The parameters that choose what a node does. The HTML node evaluates what its template gives once more.
const MODES: [&str; 9] = ["action", "code", "functionCode", "html", "jsCode", "language", "mode", "operation", "type"];

/// A field that a node fills with the time or a random text, with no expression that says so.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct MadeValue {
    /// The field.
    pub field: String,
    /// An expression that gives such a value, with a fixed text in place of a random one.
    pub expression: String,
    /// Whether the item keeps its other fields.
    pub keeps_fields: bool,
}

impl NodeConfig<'_> {
    /// Whether its type, version and mode only compute. Its expressions and its code have to be checked as well.
    pub fn only_computes(self) -> bool {
        let Type::Core(name) = self.node_type() else { return false };
        let is_listed = PURE.iter().any(|(pure, latest)| *pure == name && self.node.type_version <= *latest);
        let has_computed_mode = MODES.iter().any(|key| self.text(key).starts_with('='));
        let has_own_order = matches!(name, "sort" | "itemLists") && matches!(&*self.text("type"), "code" | "random");
        let has_no_effect = self.program().is_some() || self.effect_when_enabled() == Effect::None;
        is_listed && !has_computed_mode && !has_own_order && has_no_effect
    }

    /// What it makes, if it is a pure node whose result differs from run to run.
    pub fn made_value(self) -> Option<MadeValue> {
        let options = self.parameters.get("options");
        match (self.node_type(), &*(self.text("action") + &self.text("operation"))) {
            (Type::Core("crypto"), "generate") => {
                let length = self.parameters.get("stringLength").number().unwrap_or(32_usize).min(1024);
                let expression = match &*self.text("encodingType") {
                    "" | "uuid" => "00000000-0000-4000-8000-000000000000".into(),
                    _ => "a".repeat(length),
                };
                Some(MadeValue { field: self.text("dataPropertyName"), expression, keeps_fields: true })
            }
            (Type::Core("dateTime"), "getCurrentDate") => {
                let zone = Some(options.field_text("timezone")).filter(|zone| pattern!(r"^[\w/+-]+$").is_match(zone));
                let in_zone = zone.map(|zone| format!(".setZone('{zone}')")).unwrap_or_default();
                let day = if self.text("includeTime") == "false" { ".startOf('day')" } else { "" };
                Some(MadeValue {
                    field: self.text("outputFieldName"),
                    expression: format!("={{{{ $now{in_zone}{day}.toString() }}}}"),
                    keeps_fields: options.get("includeInputFields").is_true(),
                })
            }
            _ => None,
        }
    }

    /// Whether it hands its items on as they are, whatever else it does, so that it needs no recorded answer.
    pub fn hands_items_on(self) -> bool {
        match self.node_type() {
            Type::Core("wait") => matches!(&*self.text("resume"), "" | "timeInterval" | "specificTime"),
            Type::Core("respondToWebhook") => !self.parameters.get("enableResponseOutput").is_true(),
            _ => false,
        }
    }

    /// Whether, as such a node, it looks at the first of those only.
    pub fn looks_at_first_item(self) -> bool {
        self.hands_items_on() && self.text("respondWith") != "allIncomingItems"
    }

    /// Whether its input item is a part of what it sends, though no parameter says so.
    pub fn sends_its_input(self) -> bool {
        if self.node_type() == Type::Core("respondToWebhook") {
            return matches!(&*self.text("respondWith"), "" | "firstIncomingItem" | "allIncomingItems");
        }
        if self.hands_items_on() {
            return false;
        }
        let has_expression = self.parameters.json().contains("{{");
        let is_unexplained = self.effect_when_enabled() == Effect::Acts && !self.gives_raw_answers() && !has_expression;
        self.takes_whole_items() || is_unexplained || !matches!(self.making(), Making::Fetches | Making::Calls)
    }

    /// Whether it may send the files of its input item.
    pub fn sends_files(self) -> bool {
        let names_file = pattern!(
            r#"(?i)"(?:binary\w*|inputDataFieldName|attachments\w*)":(?:true|"[^"]|\{")|"(?:form)?binary(?:data)?"[,}]"#
        );
        self.making() == Making::Calls || names_file.is_match(self.parameters.json())
    }

    /// Whether it works on all its items at once, so that an answer cannot be put down to one of them.
    pub fn answers_all_at_once(self) -> bool {
        match self.making() {
            Making::Calls => !self.calls_per_item(),
            Making::Computes => self.pairs_by_position(),
            Making::Passes | Making::Reshapes => !matches!(self.node_type(), Type::Ai(_)),
            Making::Assigns | Making::Fetches | Making::Enters => self.join().is_some(),
        }
    }

    /// The parameters that decide the form of its answers. Where they differ, one answer says nothing about another.
    pub fn answer_form(self) -> Vec<String> {
        let own = ["resource", "operation", "method", "simple", "simplify", "simplifyOutput", "output"];
        let options = ["response", "pagination", "fullResponse", "splitIntoItems", "rawData"];
        let own = own.map(|key| self.parameters.get(key));
        own.into_iter()
            .chain(options.map(|key| self.parameters.get("options").get(key)))
            .map(|value| value.json().to_owned())
            .collect()
    }

    /// The error with which it refuses every call, as a webhook in `graph`.
    pub fn refusal_to_start(self, graph: &Graph) -> Option<&'static str> {
        if self.node_type() != Type::Core("webhook") {
            return None;
        }
        let later = graph.downstream([self.node.name.as_str()], None);
        let mut later = later.into_iter().filter_map(|name| graph.node(name));
        let is_answered = later.any(|node| node.node_type().classified() == Type::Core("respondToWebhook"));
        match &*self.text("responseMode") {
            "responseNode" if !is_answered => Some("No Respond to Webhook node found in the workflow"),
            "" | "onReceived" | "lastNode" if is_answered => {
                Some("Unused Respond to Webhook node found in the workflow")
            }
            _ => None,
        }
    }

    /// Why a copy cannot let it act for real on a few items.
    pub fn why_not_live(self) -> Option<&'static str> {
        if self.node.is_trigger() {
            Some("it is a trigger")
        } else if self.iteration_limit().is_some() {
            Some("an agent decides for itself how often its tools act")
        } else if self.called_workflow().is_some() {
            Some("a sub-workflow would run whole; make its own nodes live, on one of its executions")
        } else if self.may_wait() || self.only_answers_caller() {
            Some("it waits for or answers somebody, which a copy cannot")
        } else {
            None
        }
    }
}

impl NodeType<'_> {
    /// The error with which it refuses `parameters`, once their expressions are resolved, before it sends anything.
    pub fn refusal_of(self, parameters: Raw) -> Option<String> {
        if self.role() == Role::Request {
            let url = parameters.field_text("url");
            if !pattern!(r"^\s*(?:https?://|\[(?:env|vars)\.)").is_match(&url) {
                return Some(format!(
                    "Invalid URL: \"{}\" does not start with http or https",
                    json_view::clip(&url, 200)
                ));
            }
        } else if self.classified() != Type::Core("respondToWebhook") || parameters.field_text("respondWith") != "json"
        {
            return None;
        }
        let is_broken = |key: &&str| parameters.get(key).text().is_some_and(|json| Raw::parse(&json).is_err());
        let key = ["jsonBody", "jsonQuery", "jsonHeaders", "responseBody"].into_iter().find(is_broken)?;
        Some(format!("The parameter {key} needs to be valid JSON"))
    }
}

impl NodeConfig<'_> {
    /// The item that it gives, as a trigger, when it is started with `input`.
    pub fn item_for_input(self, input: &str) -> String {
        let is_whole_request = Raw::parse(input).is_ok_and(|input| {
            !input.get("body").is_null()
                && input.entries().all(|(key, _)| matches!(&*key, "body" | "headers" | "params" | "query"))
        });
        if self.node.role() == Role::Webhook && !is_whole_request {
            // As with a real call, a GET has its input in the query.
            let is_get = matches!(&*self.text("httpMethod"), "" | "GET" | "HEAD");
            let (query, body) = if is_get { (input, "{}") } else { ("{}", input) };
            format!(r#"{{"headers":{{}},"params":{{}},"query":{query},"body":{body}}}"#)
        } else {
            input.to_owned()
        }
    }
}
