//! Reduces one of n8n's errors to what it says about the cause.

use json_view::{Excerpt, Kind, Raw, Redactor, View, pattern};
use n8n_model::expression::{Expression, expressions};

use crate::reader::NodeRuns;
use crate::words::{sentence, without_markup};

/// What n8n says for a status or socket code when it does not look at the answer.
const GENERIC: &str = "^(?:Bad request - |Authorization failed - |Payment required - |Forbidden - |The resource you are requesting\
    |Method not allowed - |Your request is invalid or|The service (?:is receiving|was not able|refused)|Bad gateway - \
    |Service unavailable - |Gateway timed out - |The connection (?:was aborted|cannot be|to the server|timed out)\
    |The DNS server returned|The host is unreachable|Request failed with status code)";
/// How n8n's stock advice begins. It is the same whatever the data, so it is no evidence.
const ADVICE: &str =
    r"(?:^|[.!] )(?:More context |Try |To (?:fix|continue|resolve|use)|Check |Make sure|Please |Consider |You can )";
/// Context that is shown in another form, or is only for n8n's editor.
const KNOWN_CONTEXT: [&str; 12] = [
    "itemIndex",
    "runIndex",
    "request",
    "data",
    "parameter",
    "type",
    "descriptionKey",
    "messageTemplate",
    "descriptionTemplate",
    "functionality",
    "causeDetailed",
    "metadata",
];
/// Where APIs put their own words, the most telling first.
const WORDS: [&str; 12] = [
    "detail",
    "error_description",
    "message",
    "Message",
    "errorMessage",
    "error_message",
    "msg",
    "description",
    "title",
    "reason",
    "error",
    "errors",
];
const MOST_EXPRESSIONS: usize = 3;

/// An error without its stack, its copy of the node and its stock phrases.
pub(crate) struct Fault<'a> {
    redactor: &'a Redactor,
    /// The input item, where n8n names it.
    pub(crate) item_index: Option<usize>,
    pub(crate) message: Option<String>,
    pub(crate) description: Option<String>,
    pub(crate) http_code: Option<String>,
    request: Option<String>,
    /// What the server answered: JSON, or the text of anything else.
    response: Option<String>,
    /// The failing line of a Code node, and its number.
    pub(crate) line: Option<(usize, String)>,
    /// The expressions that may have failed.
    pub(crate) expressions: Vec<Expression>,
    context: Vec<(String, View<'a>)>,
}

impl<'a> Fault<'a> {
    /// Reads `error`, an object or the text that a node left in an item.
    pub(crate) fn read(error: View<'a>, redactor: &'a Redactor, node: Option<NodeRuns<'a>>) -> Self {
        // A sub-workflow's error arrives wrapped in its caller's.
        let inner = Some(error.get("errorResponse"))
            .filter(|inner| inner.get("messages").kind() == Kind::Array)
            .unwrap_or(error);
        let context = inner.get("context");
        let text = |view: View| view.text().map(String::from).filter(|text| !text.trim().is_empty());
        let stated = text(error).or_else(|| text(error.get("message")));
        let originals: Vec<String> =
            inner.get("messages").elements().take(5).chain([error.at("/cause/message")]).filter_map(text).collect();
        let answer = originals.iter().chain(&stated).find_map(|text| http_answer(text));
        let plain = |text: &str| redactor.text(&without_markup(text)).into_owned();
        let is_evidence =
            |text: &String| !text.is_empty() && !pattern!(GENERIC).is_match(text) && http_answer(text).is_none();
        let http_code = inner
            .get("httpCode")
            .scalar()
            .or_else(|| error.get("statusCode").scalar())
            .map(String::from)
            .or_else(|| answer.as_ref().map(|(code, _)| code.clone()));
        let body = answer.map(|(_, body)| body).or_else(|| {
            context.get("data").present().or_else(|| error.get("body").present()).map(|data| data.flat_text().into())
        });
        let response = body
            .map(|body| if Raw::parse(&body).is_ok() { body } else { plain(&body) })
            .filter(|body| !body.is_empty());
        // What a service or the workflow's author wrote is evidence, however it begins.
        let is_authors = node.and_then(NodeRuns::config).is_some_and(|config| config.raises_authors_errors());
        let is_n8ns_own = !is_authors && error.get("name").text().as_deref() != Some("NodeApiError");
        let description = text(error.get("description"))
            .filter(|_| response.is_none())
            .map(|text| if is_n8ns_own { without_advice(plain(&text)) } else { plain(&text) })
            .filter(is_evidence);
        let mut message = stated.iter().chain(&originals).map(|text| plain(text)).find(is_evidence);
        if message.is_none() && response.is_none() && description.is_none() {
            message = stated.as_deref().map(plain).or_else(|| without_message(error));
        }
        let in_message = |numbered: &regex::Regex| numbered.captures(stated.as_deref()?)?.get(1)?.as_str().parse().ok();
        let line_number = error.get("lineNumber").number().or_else(|| in_message(pattern!(r"\[line ([0-9]+)")));
        let request = context.get("request");
        let url = ["uri", "url"].into_iter().find_map(|key| request.get(key).text());
        let mut fault = Self {
            redactor,
            item_index: [error.at("/context/itemIndex"), error.get("itemIndex")]
                .into_iter()
                .find_map(View::number)
                .or_else(|| in_message(pattern!(r"item ([0-9]+)\]$"))),
            description: description.filter(|text| message.as_ref().is_none_or(|message| !message.contains(text))),
            message,
            http_code,
            request: url.map(|url| format!("{} {url}", request.get("method").text().unwrap_or("GET".into()))),
            response,
            line: node.zip(line_number).and_then(|(node, number)| {
                Some((number, code_of(node)?.lines().nth(number.checked_sub(1)?)?.trim().to_owned()))
            }),
            expressions: Vec::new(),
            context: context
                .entries()
                .filter(|(key, value)| !KNOWN_CONTEXT.contains(&&**key) && value.size() > 2 && !value.is_null())
                .map(|(key, value)| (key.into(), value))
                .take(4)
                .collect(),
        };
        if let Some(node) = node.filter(|_| fault.line.is_none() && fault.http_code.is_none()) {
            fault.expressions = suspects(node, context);
        }
        fault
    }

    /// The cause in a few words.
    pub(crate) fn headline(&self) -> String {
        let status = self.http_code.as_ref().filter(|code| code.parse::<u16>().is_ok());
        let answered = self
            .response_view()
            .map(|json| words_of(json, 4).unwrap_or_else(|| json.flat_text().into()))
            .or_else(|| self.response.clone());
        let said = match (answered, &self.message, &self.description) {
            (Some(words), ..) => words,
            // An error's class, such as TypeError, adds nothing to its message.
            (None, Some(message), Some(more)) if message.len() < 80 && more.contains(' ') && more.len() < 160 => {
                format!("{}: {more}", message.trim_end_matches('.'))
            }
            (None, Some(words), _) | (None, None, Some(words)) => words.clone(),
            (None, None, None) => "n8n stored no message".into(),
        };
        let said = sentence(&pattern!(r" ?\[(?:line|item|condition) [0-9][^\]]*\]$").replace(&said, ""));
        status
            .filter(|status| !said.starts_with(*status))
            .map_or_else(|| said.clone(), |status| format!("{status} {said}"))
    }

    /// The error as it is shown.
    pub(crate) fn excerpt(&self) -> Excerpt<'_> {
        let text = Excerpt::text;
        let response = self.response_view().map(Excerpt::from).or_else(|| self.response.as_deref().map(text));
        let expressions = self.expressions.iter().map(|expression| text(&expression.text));
        let fields = [
            ("message", self.message.as_deref().map(text)),
            ("description", self.description.as_deref().map(text)),
            ("httpCode", self.http_code.as_deref().map(text)),
            ("request", self.request.as_deref().map(text)),
            ("response", response),
            ("lineNumber", self.line.as_ref().map(|(number, _)| Excerpt::number(*number))),
            ("line", self.line.as_ref().map(|(_, line)| text(line))),
            ("expressions", (!self.expressions.is_empty()).then(|| Excerpt::array(expressions))),
        ];
        let context = self.context.iter().map(|(key, value)| (key.as_str(), Excerpt::from(*value)));
        Excerpt::object(fields.into_iter().filter_map(|(key, value)| Some((key, value?))).chain(context))
    }

    /// n8n 1.x keeps a node's requests in the order in which they were answered, and so may attach another item's to
    /// the error. Unless `item` bears the URL out, this shows the expression that made it instead.
    pub(crate) fn check_request(&mut self, node: NodeRuns, item: View, is_order_kept: bool) {
        let parameters = node.parameters();
        let template = expressions(parameters).into_iter().find(|expression| expression.pointer == "/url");
        let Some((request, template)) = self.request.as_mut().zip(template) else { return };
        let reads = template.reads(parameters).into_iter().filter(|read| read.node.is_none());
        let values: Vec<_> =
            reads.filter_map(|read| item.descend(&read.path)?.scalar()).filter(|value| !value.is_empty()).collect();
        let is_in_url = |value: &str| request.split(|letter: char| "/?&=,".contains(letter)).any(|part| part == value);
        let is_borne_out = !values.is_empty() && values.iter().all(|value| is_in_url(value));
        if !is_borne_out && !is_order_kept {
            *request = format!("{} {}", request.split(' ').next().unwrap_or_default(), template.text);
        }
    }

    /// Whether the node had sent a request when it failed.
    pub(crate) fn was_sent(&self) -> bool {
        self.request.is_some() || self.http_code.is_some()
    }

    fn response_view(&self) -> Option<View<'_>> {
        Raw::parse(self.response.as_deref()?).ok().map(|raw| self.redactor.view(raw))
    }
}

pub(crate) fn code_of(node: NodeRuns<'_>) -> Option<std::borrow::Cow<'_, str>> {
    let parameters = node.parameters();
    let is_python = parameters.get("language").text().is_some_and(|language| language.starts_with("python"));
    [if is_python { "pythonCode" } else { "jsCode" }, "functionCode"]
        .into_iter()
        .find_map(|key| parameters.get(key).text())
}

/// Stock advice is the same for any data, so a text with a number or an address in it is none.
fn without_advice(mut text: String) -> String {
    let is_stock = |start: &usize| {
        let advice = pattern!(r"https?://\S+|\$\S+").replace_all(text.get(*start..).unwrap_or_default(), "");
        !pattern!(r"[0-9]{2}|\w@\w").is_match(&advice)
    };
    let start = pattern!(ADVICE).find_iter(&text).map(|advice| advice.start()).find(is_stock);
    text.truncate(start.unwrap_or(text.len()));
    text
}

/// What can be said of an error that has no message. n8n's own redaction leaves only its type and status.
fn without_message(error: View) -> Option<String> {
    let is_redacted = error.keys().all(|key| matches!(&*key, "type" | "httpCode"));
    match error.get("type").text().filter(|_| is_redacted) {
        Some(kind) => Some(format!("{kind}, whose message n8n's own redaction policy removed")),
        None => error.present().map(|error| sentence(&error.flat_text())),
    }
}

/// The status and body in `422 - "{\"error\": …}"`.
fn http_answer(text: &str) -> Option<(String, String)> {
    let (code, body) = text.split_at(pattern!("^[1-5][0-9]{2} - ").find(text)?.end());
    let unquoted = Raw::parse(body).ok().and_then(Raw::text).unwrap_or(body.into());
    Some((code.get(..3)?.to_owned(), unquoted.into()))
}

fn words_of(json: View, depth: usize) -> Option<String> {
    match json.kind() {
        Kind::String => json.text().map(|text| without_markup(&text)).filter(|text| !text.is_empty()),
        _ if depth == 0 => None,
        Kind::Array => words_of(json.elements().next()?, depth - 1),
        _ => WORDS.iter().find_map(|key| words_of(json.field(key)?, depth - 1)),
    }
}

/// The node's expressions, narrowed by whatever the error says about which one failed.
fn suspects(node: NodeRuns, context: View) -> Vec<Expression> {
    let mut found = expressions(node.parameters());
    let mut narrow = |keep: &dyn Fn(&Expression) -> bool| {
        if found.iter().any(keep) {
            found.retain(keep);
        }
    };
    if let Some(parameter) = context.get("parameter").text() {
        narrow(&|expression| expression.pointer.split('/').nth(1) == parameter.split(['.', '[']).next());
    }
    if let Some(other_node) = context.get("nodeCause").text() {
        narrow(&|expression| expression.text.contains(&*other_node));
    }
    // A few of many would only mislead.
    if found.len() > MOST_EXPRESSIONS { Vec::new() } else { found }
}
