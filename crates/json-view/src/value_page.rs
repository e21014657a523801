//! The reply to a `path`: one value, paged by its keys, elements or characters.

use crate::shown::quoted;
use crate::{Budget, Call, Excerpt, Kind, Limits, Page, Position, Reply, Shown, clip};

/// One page of one value.
#[derive(Debug, Clone, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ValuePage {
    /// The value, or this page's part of it.
    pub value: Shown,
    /// How many keys, elements or characters the whole value has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total: Option<usize>,
    /// The position of the first key or element shown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub offset: Option<usize>,
    /// The position of the first character shown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub char_offset: Option<usize>,
    /// Calls that lead to the rest.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub guidance: Vec<Call>,
}

/// As much of `value` from `from` on as fits `budget`. `call` is how any other place in the same document is read.
/// An offset past the end is an error that gives the length.
pub fn value_reply(value: &Excerpt, from: &Position, call: &Call, budget: Budget) -> Result<Reply<ValuePage>, String> {
    let place = if from.path.is_empty() { "the top level".into() } else { clip(&from.path, 120) };
    let page = |value| ValuePage { value, total: None, offset: None, char_offset: None, guidance: Vec::new() };
    let sentence = |unit: &str, start: usize, end: usize, total: usize| match end - start {
        shown if shown == total => format!("{total} {unit} at {place}"),
        _ => format!("{unit} {start}-{} of {total} at {place}", end - 1),
    };
    let past_end = |name: &str, start: usize, total: usize| {
        if start > 0 && start >= total {
            Err(format!("{name} {start} is past the end of {place}, whose length is {total}"))
        } else {
            Ok(())
        }
    };
    match value.kind() {
        Kind::Object | Kind::Array => {
            let (start, total) = (from.offset, value.child_count());
            past_end("offset", start, total)?;
            let (open, close, unit) =
                if value.kind() == Kind::Object { ('{', '}', "keys") } else { ('[', ']', "elements") };
            let reply = |filled: Page| {
                let (end, value) = (start + filled.values.len(), filled.joined(open, close));
                let mut guidance = filled.guidance;
                guidance
                    .extend((end < total).then(|| Position { offset: end, char_offset: 0, ..from.clone() }.call(call)));
                let data = ValuePage { total: Some(total), offset: Some(start), guidance, ..page(value) };
                Reply::new(sentence(unit, start, end, total), data)
            };
            let frame = 50 + budget.cost(&serde_json::to_string(&(&place, from.call(call))).unwrap_or_default());
            let room = budget.tokens().saturating_sub(frame);
            let fill = |tokens| reply(Page::of_children(value.children_from(start), start, tokens, &from.path, call));
            Ok(budget.first_fitting([room, room * 3 / 4, room / 2], 0, fill))
        }
        Kind::String => {
            let (start, total) = (from.char_offset, value.scalar().chars().count());
            past_end("charOffset", start, total)?;
            let ahead: Vec<char> = value.scalar().chars().skip(start).take(budget.bytes()).collect();
            Ok(budget.largest(1, ahead.len(), |chars| {
                let end = start + chars;
                let next = (end < total).then(|| Position { offset: 0, char_offset: end, ..from.clone() }.call(call));
                let text = Shown::from_json(quoted(&ahead.iter().take(chars).collect::<String>()));
                let data = ValuePage {
                    total: Some(total),
                    char_offset: Some(start),
                    guidance: Vec::from_iter(next),
                    ..page(text)
                };
                Reply::new(sentence("characters", start, end, total), data)
            }))
        }
        _ => Ok(Reply::new(format!("the value at {place}"), page(value.show(Limits::whole(400))))),
    }
}
