//! Fills a number of tokens with consecutive values.

use crate::excerpt::Child;
use crate::pointer::pointer_to;
use crate::shown::shown_key;
use crate::{Budget, Call, Excerpt, Shown};

/// A place to go on reading from.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Position {
    /// A JSON Pointer to a value.
    pub path: String,
    /// The first of its keys or elements to show.
    pub offset: usize,
    /// The first of its characters to show.
    pub char_offset: usize,
}

impl Position {
    /// The start of the value at `path`.
    pub fn of(path: &str) -> Self {
        Self { path: path.to_owned(), ..Self::default() }
    }

    /// A place as a caller wrote it: the pointer may lack its first slash, and `/` is the top.
    pub fn new(path: &str, offset: Option<usize>, char_offset: Option<usize>) -> Self {
        let path = path.trim().trim_end_matches('/');
        let slash = if path.is_empty() || path.starts_with('/') { "" } else { "/" };
        Self { path: format!("{slash}{path}"), offset: offset.unwrap_or(0), char_offset: char_offset.unwrap_or(0) }
    }

    /// `call`, aimed at this place.
    pub fn call(&self, call: &Call) -> Call {
        let unless_zero = |n: usize| (n > 0).then_some(n);
        let path = if self.path.is_empty() { "/" } else { &self.path };
        call.clone()
            .with("path", path)
            .with("offset", unless_zero(self.offset))
            .with("charOffset", unless_zero(self.char_offset))
    }
}

/// Consecutive values of a list or an object. A value is shortened only if no page could hold it whole.
#[derive(Debug, Clone, Default)]
pub struct Page {
    /// The values.
    pub values: Vec<Shown>,
    /// Calls that lead to what was left out of them.
    pub guidance: Vec<Call>,
    /// The tokens that both take.
    pub cost: usize,
    keys: Vec<String>,
}

impl Page {
    /// Takes from `values` until `tokens` are used, and always takes one. The first is at `offset` of the list at
    /// `pointer`, and `call` is how that list is read.
    pub fn fill<'a>(
        values: impl Iterator<Item = Excerpt<'a>>,
        offset: usize,
        tokens: usize,
        pointer: &str,
        call: &Call,
    ) -> Self {
        Self::of_children(values.map(|value| (None, value)), offset, tokens, pointer, call)
    }

    pub(crate) fn of_children<'a>(
        children: impl Iterator<Item = Child<'a>>,
        offset: usize,
        tokens: usize,
        pointer: &str,
        call: &Call,
    ) -> Self {
        let budget = Budget::new(tokens);
        let mut page = Self::default();
        let mut children = children.zip(offset..).peekable();
        while let Some(((key, value), position)) = children.next() {
            let label = key.as_deref().map(shown_key).unwrap_or_default();
            let label_cost = if label.is_empty() { 0 } else { budget.cost(&label) };
            let room = tokens.saturating_sub(label_cost);
            let mut shown = value.show(crate::Limits::whole(room.saturating_mul(4)));
            let mut cost = budget.cost(shown.json());
            if cost > room {
                let is_alone = page.values.is_empty() && children.peek().is_none();
                (shown, cost) = value.show_within(if is_alone { room / 2 } else { room / 5 });
            }
            let rest = shown.rest(&pointer_to(pointer, key.as_deref(), position));
            let guidance: Vec<Call> = rest.iter().map(|place| place.call(call)).collect();
            cost += label_cost
                + guidance
                    .iter()
                    .map(|call| budget.cost(&serde_json::to_string(call).unwrap_or_default()))
                    .sum::<usize>();
            // A comma is a byte and, between scalars, a token.
            cost += 1;
            if page.cost + cost > tokens && !page.values.is_empty() {
                break;
            }
            page.cost += cost;
            page.values.push(shown);
            page.keys.push(label);
            page.guidance.extend(guidance);
        }
        page
    }

    /// The values as one object or array.
    pub(crate) fn joined(&self, open: char, close: char) -> Shown {
        let members: Vec<String> =
            self.keys.iter().zip(&self.values).map(|(key, value)| format!("{key}{}", value.json())).collect();
        Shown::from_json(format!("{open}{}{close}", members.join(",")))
    }
}
