//! What running a node does outside its workflow.

use json_view::pattern;

use super::{NodeConfig, Type, is_in};
use crate::expression::with_blocks_replaced;

/// What running a node does outside its workflow.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    /// It only rearranges its items.
    None,
    /// It asks something outside, and changes nothing there.
    Reads,
    /// It sends or changes something, or nobody knows that it does not.
    Acts,
}

const CORE_WITHOUT_EFFECT: &str = "aggregate compareDatasets compression convertToFile crypto dateTime editImage \
    executionData extractFromFile filter html htmlExtract iCal if jwt limit markdown moveBinaryData noOp readPDF \
    renameKeys set splitInBatches splitOut spreadsheetFile stickyNote stopAndError summarize switch timeSaved totp xml";
const CORE_READERS: &str =
    "coinGecko hackerNews openThesaurus openWeatherMap readBinaryFile readBinaryFiles rssFeedRead wait";
const SQL_DATABASES: &str = "crateDb microsoftSql mySql oracleDatabase postgres questDb snowflake timescaleDb";

/// The AI nodes whose names start so.
const AI_FAMILIES_WITHOUT_EFFECT: [&str; 3] = ["outputParser", "textSplitter", "modelSelector"];
const AI_FAMILIES_THAT_READ: [&str; 6] = ["chain", "document", "embeddings", "lm", "reranker", "retriever"];
/// An agent only asks its model. What its tools do is their own effect.
const AI_READERS: &str = "agent agentTool guardrails informationExtractor sentimentAnalysis textClassifier \
    toolSearXng toolSerpApi toolVectorStore toolWikipedia toolWolframAlpha";
pub(super) const MODEL_VENDORS: &str = "alibabaCloud anthropic googleGemini minimax moonshot ollama openAi";

impl NodeConfig<'_> {
    /// What running it does. A mode that is an expression, like a node that is not known here, acts.
    pub fn effect(self) -> Effect {
        if self.node.disabled { Effect::None } else { self.effect_when_enabled() }
    }

    pub(super) fn effect_when_enabled(self) -> Effect {
        if self.node.is_trigger() {
            return Effect::Reads;
        }
        if self.called_workflow().is_some() {
            return Effect::Acts;
        }
        match self.node_type() {
            Type::Core(name) => self.core_effect(name),
            Type::Ai(name) => self.ai_effect(name),
            Type::Community => Effect::Acts,
        }
    }

    /// Whether all that it does is to answer whoever started the execution.
    pub fn only_answers_caller(self) -> bool {
        matches!(self.node_type(), Type::Core("respondToWebhook" | "form") | Type::Ai("chat"))
    }

    fn core_effect(self, name: &str) -> Effect {
        let operation = self.text("operation");
        match name {
            "code" | "function" | "functionItem" | "aiTransform" | "sort" | "itemLists" => self.effect_of_program(),
            "httpRequest" => self.request_effect(),
            "merge" if matches!(self.text("mode").as_str(), "combineBySql") || self.text("mode").starts_with('=') => {
                Effect::Acts
            }
            "merge" => Effect::None,
            // Its other operations keep a history from one execution to the next.
            "removeDuplicates" if matches!(operation.as_str(), "" | "removeDuplicateInputItems") => Effect::None,
            "graphql" => reads_if(pattern!(r"^=?\s*(?:query\b|\{[^{])").is_match(&self.text("query"))),
            _ if is_in(CORE_WITHOUT_EFFECT, name) => Effect::None,
            _ if is_in(CORE_READERS, name) => Effect::Reads,
            _ if is_in(SQL_DATABASES, name) && operation == "executeQuery" => {
                reads_if(only_selects(&self.text("query")))
            }
            _ => reads_if(is_reading_operation(&operation)),
        }
    }

    fn ai_effect(self, name: &str) -> Effect {
        let is_of = |families: &[&str]| families.iter().any(|family| name.starts_with(family));
        match name {
            "toolCalculator" | "toolThink" => Effect::None,
            "toolCode" => self.effect_of_program(),
            "toolHttpRequest" => self.request_effect(),
            _ if is_of(&AI_FAMILIES_WITHOUT_EFFECT) => Effect::None,
            _ if is_of(&AI_FAMILIES_THAT_READ) || is_in(AI_READERS, name) => Effect::Reads,
            _ if is_in(MODEL_VENDORS, name) => {
                reads_if(matches!(self.text("resource").as_str(), "" | "text" | "image" | "audio" | "document"))
            }
            _ if name.starts_with("vectorStore") => {
                reads_if(matches!(self.text("mode").as_str(), "load" | "retrieve" | "retrieve-as-tool"))
            }
            _ => Effect::Acts,
        }
    }

    fn request_effect(self) -> Effect {
        let is_safe = |key| matches!(self.text(key).as_str(), "" | "GET" | "HEAD" | "OPTIONS");
        reads_if(is_safe("method") && is_safe("requestMethod"))
    }
}

fn reads_if(only_reads: bool) -> Effect {
    if only_reads { Effect::Reads } else { Effect::Acts }
}

/// n8n's own nodes name their operations alike.
fn is_reading_operation(operation: &str) -> bool {
    pattern!("^(?:(?:get|list|search|download|lookup|read)(?:[A-Z][A-Za-z]*)?|select|find|rowExists|rowNotExists)$")
        .is_match(operation)
}

/// Whether `sql` is one query that calls no function of the user's own, which could do anything.
fn only_selects(sql: &str) -> bool {
    const BEFORE_BRACKET: &str = "abs all and any array_agg as avg between by cast ceil coalesce concat count date date_part \
        date_trunc else exists extract filter floor from greatest having ifnull in join json_agg json_build_object \
        jsonb_agg jsonb_build_object least length lower max min not now nullif on or over rank replace round row_number \
        select string_agg substring sum then to_char trim union upper using when where";
    let not_code = pattern!(r"(?s)'[^']*'|--[^\n]*|/\*.*?\*/");
    let code =
        not_code.replace_all(&with_blocks_replaced(sql.trim_start_matches('='), |_| " ".into()), " ").to_lowercase();
    let code = code.trim().trim_end_matches(';');
    let mut called = pattern!(r#"([a-z0-9_."`]+)\s*\("#).captures_iter(code).filter_map(|groups| groups.get(1));
    pattern!(r"^(?:select|with|show)\b").is_match(code)
        && !pattern!(r";|\b(?:insert|update|delete|merge|into|call|exec)\b").is_match(code)
        && called.all(|name| is_in(BEFORE_BRACKET, name.as_str()))
}
