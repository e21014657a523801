//! An error as n8n stores it: in a run, in an execution, or in an item of a node that went on.

use std::borrow::Cow;

use json_view::{Kind, Regex, View, pattern};

/// How many of an error's original messages are read.
const MOST_MESSAGES: usize = 5;

/// One of n8n's errors, read through a redacting view. It may be an object, or only a text.
#[derive(Clone, Copy)]
pub struct NodeError<'a>(pub View<'a>);

/// The HTTP request that an error is about.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Request {
    /// Its method.
    pub method: String,
    /// Its URL.
    pub url: String,
}

impl<'a> NodeError<'a> {
    /// What n8n shows as its title.
    pub fn message(self) -> Option<Cow<'a, str>> {
        words(self.0).or_else(|| words(self.0.get("message")))
    }

    /// What n8n shows below that.
    pub fn description(self) -> Option<Cow<'a, str>> {
        words(self.0.get("description"))
    }

    /// The messages of the errors that n8n caught, before it put them into its own words.
    pub fn original_messages(self) -> impl Iterator<Item = Cow<'a, str>> {
        let messages = self.innermost().get("messages").elements().take(MOST_MESSAGES);
        messages.chain([self.0.at("/cause/message")]).filter_map(words)
    }

    /// Whether it passes on what a service said.
    pub fn is_from_service(self) -> bool {
        self.0.get("name").text().as_deref() == Some("NodeApiError")
    }

    /// An HTTP status, or a system's code such as `ECONNREFUSED`, which n8n stores in the same place.
    pub fn http_code(self) -> Option<Cow<'a, str>> {
        self.innermost().get("httpCode").scalar().or_else(|| self.0.get("statusCode").scalar())
    }

    /// The codes that a system or a database gave.
    pub fn system_codes(self) -> impl Iterator<Item = Cow<'a, str>> {
        [self.0.get("code"), self.0.at("/cause/code")].into_iter().filter_map(View::scalar)
    }

    /// The request that failed.
    pub fn request(self) -> Option<Request> {
        let request = self.context().get("request");
        let url = request.get("uri").text().or_else(|| request.get("url").text())?;
        Some(Request { method: request.get("method").text().unwrap_or("GET".into()).into(), url: url.into() })
    }

    /// The body of the answer, where it is stored apart from the messages.
    pub fn response_body(self) -> Option<View<'a>> {
        self.context().get("data").present().or_else(|| self.0.get("body").present())
    }

    /// The input item that it was raised for.
    pub fn item_index(self) -> Option<usize> {
        let stored = self.0.at("/context/itemIndex").number().or_else(|| self.0.get("itemIndex").number());
        stored.or_else(|| self.number_in_message(pattern!(r"item ([0-9]+)\]$")))
    }

    /// The line of a program that raised it, from 1.
    pub fn line_number(self) -> Option<usize> {
        self.0.get("lineNumber").number().or_else(|| self.number_in_message(pattern!(r"\[line ([0-9]+)")))
    }

    /// The node that raised it, which may be a sub-node of the one that holds it.
    pub fn node_name(self) -> Option<Cow<'a, str>> {
        self.0.at("/node/name").text()
    }

    /// The sub-execution that it comes from.
    pub fn execution_id(self) -> Option<Cow<'a, str>> {
        self.0.get("executionId").scalar()
    }

    /// Whatever else the node noted about it.
    pub fn context(self) -> View<'a> {
        self.innermost().get("context")
    }

    /// Its class, if that and a status are all that n8n's own redaction policy has left of it.
    pub fn class_if_emptied(self) -> Option<Cow<'a, str>> {
        let is_emptied = self.0.keys().all(|key| matches!(&*key, "type" | "httpCode"));
        self.0.get("type").text().filter(|_| is_emptied)
    }

    /// A sub-workflow's error arrives wrapped in its caller's.
    fn innermost(self) -> View<'a> {
        let inner = self.0.get("errorResponse");
        if inner.get("messages").kind() == Kind::Array { inner } else { self.0 }
    }

    fn number_in_message(self, numbered: &Regex) -> Option<usize> {
        numbered.captures(&self.message()?)?.get(1)?.as_str().parse().ok()
    }
}

fn words(value: View<'_>) -> Option<Cow<'_, str>> {
    value.text().filter(|text| !text.trim().is_empty())
}
