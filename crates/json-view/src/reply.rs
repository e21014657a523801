//! The envelope around every answer, and the calls that lead on from one.

use std::borrow::Cow;

use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::Value;

use crate::shown::shown_key;
use crate::{Budget, Excerpt, Limits, Shown, clip};

/// An answer: one sentence, and the data behind it.
#[derive(Debug, Clone, serde::Serialize)]
pub struct Reply<T> {
    /// Whether the question could be answered. A report on a failure is a success.
    pub success: bool,
    /// The answer in one sentence.
    pub message: String,
    /// The details.
    pub data: T,
}

impl<T: Serialize> Reply<T> {
    /// A successful reply.
    pub fn new(message: impl Into<String>, data: T) -> Self {
        Self { success: true, message: message.into(), data }
    }

    /// The reply as minified JSON.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }

    /// The reply as minified JSON that is within `budget`, whatever the reply holds.
    ///
    /// Formatters fit their own replies, since they know what matters and how to reach the rest. This is for what they
    /// cannot foresee, such as a name as long as a book: it shrinks every value alike.
    pub fn to_json_within(&self, budget: Budget) -> String {
        let whole = self.to_json();
        if budget.fits(&whole) {
            return whole;
        }
        let data = serde_json::to_string(&self.data).unwrap_or_default();
        let excerpt = Excerpt::json(&data);
        let shrink = |limits: Limits| {
            let message = clip(&self.message, limits.chars.clamp(20, budget.tokens() / 5)).into_owned();
            // A call with a shortened argument would lead nowhere, so guidance is whole or absent.
            let calls = |guidance: &Excerpt| {
                let whole = guidance.elements().map(|call| call.show(Limits::whole(1000))).filter(Shown::is_whole);
                let kept: Vec<_> = whole.take(limits.keys / 2).map(|call| call.json().to_owned()).collect();
                format!("[{}]", kept.join(","))
            };
            let member = |(key, value): (Cow<str>, Excerpt)| match &*key {
                "guidance" => shown_key(&key) + &calls(&value),
                _ => shown_key(&key) + value.show(limits).json(),
            };
            let members: Vec<_> =
                excerpt.entries().take(if limits == Limits::FOLDED { 0 } else { usize::MAX }).map(member).collect();
            Reply { success: self.success, message, data: Shown::from_json(format!("{{{}}}", members.join(","))) }
        };
        budget.first_fitting(Limits::LADDER, Limits::FOLDED, shrink).to_json()
    }

    /// The same reply with its data turned into something else.
    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Reply<U> {
        Reply { success: self.success, message: self.message, data: change(self.data) }
    }
}

/// A tool call that is ready to be made: an entry of a reply's `guidance`.
#[derive(Debug, Clone, PartialEq, serde::Serialize)]
pub struct Call {
    /// The tool's name.
    pub tool: &'static str,
    #[serde(serialize_with = "as_object")]
    arguments: Vec<(&'static str, Value)>,
}

impl Call {
    /// A call with no arguments yet.
    pub fn new(tool: &'static str) -> Self {
        Self { tool, arguments: Vec::new() }
    }

    /// The call with `name` set to `value`, or left out if that is null.
    #[must_use]
    pub fn with(mut self, name: &'static str, value: impl Into<Value>) -> Self {
        self.arguments.retain(|(other, _)| *other != name);
        self.arguments.extend(Some((name, value.into())).filter(|(_, value)| !value.is_null()));
        self
    }

    /// The arguments, in the order in which they were set.
    pub fn arguments(&self) -> &[(&'static str, Value)] {
        &self.arguments
    }
}

fn as_object<S: Serializer>(entries: &[(&'static str, Value)], serializer: S) -> Result<S::Ok, S::Error> {
    let mut map = serializer.serialize_map(Some(entries.len()))?;
    entries.iter().try_for_each(|(key, value)| map.serialize_entry(key, value))?;
    map.end()
}
