//! Reduces one of n8n's errors to what it says about the cause.

use json_view::{Excerpt, Kind, Limits, Raw, Redactor, View, clip, pattern, pointer_tokens};
use n8n_model::expression::{Analysis, Expression, Language, analyse, expressions};
use n8n_model::{NodeError, Request};

use super::{ErrorDetail, Line};
use crate::words::{sentence, without_markup};
use n8n_model::NodeRuns;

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
pub(crate) struct ErrorFacts<'a> {
    redactor: &'a Redactor,
    /// The input item, where n8n names it.
    pub(crate) item_index: Option<usize>,
    pub(crate) message: Option<String>,
    pub(crate) description: Option<String>,
    pub(crate) http_code: Option<String>,
    request: Option<Request>,
    /// What the server answered: JSON, or the text of anything else.
    response: Option<String>,
    /// The failing line of a Code node.
    pub(crate) line: Option<Line>,
    /// The expressions that may have failed.
    pub(crate) expressions: Vec<Expression>,
    /// The settings of a pagination that did not end.
    pagination: Option<View<'a>>,
    context: Vec<(String, View<'a>)>,
}

impl<'a> ErrorFacts<'a> {
    pub(crate) fn read(error: NodeError<'a>, redactor: &'a Redactor, node: Option<NodeRuns<'a>>) -> Self {
        let plain = |text: &str| redactor.text(&without_markup(text)).into_owned();
        let (stated, originals) = (error.message(), Vec::from_iter(error.original_messages()));
        let answer = originals.iter().chain(&stated).find_map(|text| HttpAnswer::in_message(text));
        let (status, body) = answer.map(|answer| (answer.status, answer.body)).unzip();
        let body = body.or_else(|| error.response_body().map(|body| body.flat_text().into()));
        let response = body
            .map(|body| if Raw::parse(&body).is_ok() { body } else { plain(&body) })
            .filter(|body| !body.is_empty());

        let mut description = error.description().filter(|_| response.is_none()).map(|text| plain(&text));
        // What a service or the workflow's author wrote is evidence, however it begins.
        let is_authors = node.and_then(NodeRuns::config).is_some_and(|config| config.raises_authors_errors());
        if !is_authors && !error.is_from_service() {
            description = description.map(without_advice);
        }
        description = description.filter(|text| is_evidence(text));
        let mut message = stated.iter().chain(&originals).map(|text| plain(text)).find(|text| is_evidence(text));
        if message.is_none() && response.is_none() && description.is_none() {
            message = stated.as_deref().map(plain).or_else(|| without_message(error));
        }

        let http_code = error.http_code().map(String::from).or(status);
        let line = node.and_then(|node| failing_line(node, error));
        let may_be_an_expression = line.is_none() && http_code.is_none();
        let is_endless = message.as_ref().is_some_and(|message| message.contains("response was identical"));
        Self {
            redactor,
            pagination: node.filter(|_| is_endless).and_then(|node| node.settings().pagination()),
            item_index: error.item_index(),
            description: description.filter(|text| message.as_ref().is_none_or(|message| !message.contains(text))),
            message,
            http_code,
            request: error.request(),
            response,
            line,
            expressions: node
                .filter(|_| may_be_an_expression)
                .map(|node| suspects(node, error.context()))
                .unwrap_or_default(),
            context: error
                .context()
                .entries()
                .filter(|(key, value)| !KNOWN_CONTEXT.contains(&&**key) && value.size() > 2 && !value.is_null())
                .map(|(key, value)| (key.into(), value))
                .take(4)
                .collect(),
        }
    }

    pub(crate) fn http_status(&self) -> Option<u16> {
        self.http_code.as_ref()?.parse().ok()
    }

    pub(crate) fn detail(&self) -> ErrorDetail {
        let response = self.response_view().map(|json| Excerpt::from(json).show(Limits::whole(usize::MAX)));
        ErrorDetail {
            headline: self.headline(),
            message: self.message.clone(),
            description: self.description.clone(),
            http_status: self.http_status(),
            system_code: self.http_code.clone().filter(|_| self.http_status().is_none()),
            request: self.request.clone(),
            response: response.map(|json| json.json().to_owned()).or_else(|| self.response.clone()),
            line: self.line.clone(),
            expressions: self.expressions.iter().map(|expression| expression.text.clone()).collect(),
        }
    }

    /// The cause in a few words.
    pub(crate) fn headline(&self) -> String {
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
        match self.http_status() {
            // Many services begin their own words with the status.
            Some(status) if !said.starts_with(&status.to_string()) => format!("{status} {said}"),
            _ => said,
        }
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
            ("request", self.request.as_ref().map(|Request { method, url }| Excerpt::text(format!("{method} {url}")))),
            ("response", response),
            ("lineNumber", self.line.as_ref().map(|line| Excerpt::number(line.number))),
            ("line", self.line.as_ref().map(|line| text(&line.code))),
            ("pagination", self.pagination.map(pagination_in_brief)),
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
        let is_in_url =
            |value: &str| request.url.split(|letter: char| "/?&=,".contains(letter)).any(|part| part == value);
        let is_borne_out = !values.is_empty() && values.iter().all(|value| is_in_url(value));
        if !is_borne_out && !is_order_kept {
            request.url = template.text;
        }
    }

    /// All that it says, as one text in which names and values can be looked for.
    pub(super) fn words(&self) -> String {
        let mut words: Vec<String> = [&self.message, &self.description].into_iter().flatten().cloned().collect();
        match self.response_view() {
            Some(json) => drop(json.visit_leaves(&mut |pointer, value| {
                // Some services list their complaints under the names of the fields.
                let field = pointer_tokens(pointer).skip(1).filter(|key| !WORDS.contains(&&**key) && key != "field");
                words.extend(
                    field
                        .map(|key| format!("'{key}'"))
                        .filter(|_| pointer.starts_with("/errors/") && !pointer.starts_with("/errors/0/")),
                );
                let text = clip(&value.flat_text(), 1000).into_owned();
                words.push(if text.contains(' ') { text } else { format!("'{text}'") });
                words.len() < 50
            })),
            None => words.extend(self.response.as_ref().map(|text| clip(text, 2000).into())),
        }
        pattern!(r" ?\[(?:line|item|condition) [0-9][^\]]*\]").replace_all(&words.join(" "), "").into_owned()
    }

    /// Whether other items might not have met it. A refused login, a limit or an outage meets any.
    pub(super) fn may_depend_on_data(&self) -> bool {
        self.http_status().map_or(!self.was_sent(), |status| !matches!(status, 401..=403 | 405 | 408 | 429 | 500..))
    }

    pub(super) fn is_about_duplicate(&self) -> bool {
        self.http_status() == Some(409)
            || pattern!("(?i)duplicate|already (?:exists|been taken)|unique").is_match(&self.words())
    }

    /// Whether it says that an expression found no item of another node. No value of an item is the cause of that.
    pub(super) fn is_about_other_node(&self, own_name: &str) -> bool {
        self.context.iter().any(|(key, name)| key == "nodeCause" && name.text().as_deref() != Some(own_name))
    }

    /// Whether the node had sent a request when it failed.
    pub(crate) fn was_sent(&self) -> bool {
        self.request.is_some() || self.http_code.is_some()
    }

    fn response_view(&self) -> Option<View<'_>> {
        Raw::parse(self.response.as_deref()?).ok().map(|raw| self.redactor.view(raw))
    }
}

/// The settings that say how a node pages and when it stops, with each parameter as `name=value`.
fn pagination_in_brief(settings: View<'_>) -> Excerpt<'_> {
    let text = |pair: View, key| pair.get(key).scalar().unwrap_or_default().trim_start_matches('=').to_owned();
    let pairs = settings.at("/parameters/parameters").elements();
    let parameters = pairs.map(|pair| Excerpt::text(format!("{}={}", text(pair, "name"), text(pair, "value"))));
    let texts = settings.entries().filter(|(_, value)| value.kind() == Kind::String && value.size() > 2);
    let parameters = Some(Excerpt::array(parameters)).filter(|list| list.child_count() > 0);
    Excerpt::object(
        texts.map(|(key, value)| (key, value.into())).chain(parameters.map(|list| ("parameters".into(), list))),
    )
}

/// The code that a node runs, with its secrets hidden.
pub(super) struct Program {
    pub(super) code: String,
    language: Language,
}

impl Program {
    pub(super) fn analysis(&self) -> Analysis {
        analyse(&self.code, self.language)
    }
}

pub(super) fn program_of(node: NodeRuns) -> Option<Program> {
    let program = node.config()?.program()?;
    Some(Program { code: node.parameters().get(program.key).text()?.into(), language: program.language })
}

fn failing_line(node: NodeRuns, error: NodeError) -> Option<Line> {
    let program = program_of(node)?;
    // n8n names no line for code that does not parse.
    let number = error.line_number().or_else(|| Some(program.analysis().syntax_error?.line))?;
    Some(Line { number, code: program.code.lines().nth(number.checked_sub(1)?)?.trim().to_owned() })
}

fn is_evidence(text: &str) -> bool {
    !text.is_empty() && !pattern!(GENERIC).is_match(text) && HttpAnswer::in_message(text).is_none()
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
fn without_message(error: NodeError) -> Option<String> {
    match error.class_if_emptied() {
        Some(class) => Some(format!("{class}, whose message n8n's own redaction policy removed")),
        None => error.0.present().map(|error| sentence(&error.flat_text())),
    }
}

struct HttpAnswer {
    status: String,
    body: String,
}

impl HttpAnswer {
    /// The answer in a message such as `422 - "{\"error\": …}"`.
    fn in_message(text: &str) -> Option<Self> {
        let (status, body) = text.split_at(pattern!("^[1-5][0-9]{2} - ").find(text)?.end());
        let unquoted = Raw::parse(body).ok().and_then(Raw::text).unwrap_or(body.into());
        Some(Self { status: status.get(..3)?.to_owned(), body: unquoted.into() })
    }
}

/// The words in which a service explains an error.
pub(super) fn words_of(json: View, depth: usize) -> Option<String> {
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
