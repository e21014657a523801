//! The items of an input or output, and what each says about where it came from.

use json_view::{Kind, View, pattern};

use super::Reader;
use crate::{NodeError, Source, Span};

/// The items of one input or output.
#[derive(Clone, Copy)]
pub struct Branch<'a> {
    pub(super) reader: Reader<'a>,
    pub(super) spans: &'a [Span],
}

/// An item as stored: `{"json", "binary", "pairedItem"}`.
#[derive(Clone, Copy)]
pub struct Item<'a>(pub View<'a>);

/// Where an item stands in an execution.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct ItemAddress {
    /// The output that holds it.
    pub source: Source,
    /// Its place there.
    pub index: usize,
}

/// An input item that an output item was made from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Pair {
    /// The input.
    pub input: usize,
    /// The item's place there.
    pub item: usize,
    /// Set where the item came in during an earlier run, as in a loop.
    pub source: Option<Source>,
}

impl<'a> Branch<'a> {
    /// How many items it has.
    pub fn len(self) -> usize {
        self.spans.len()
    }

    /// Whether it has none.
    pub fn is_empty(self) -> bool {
        self.spans.is_empty()
    }

    /// One item.
    pub fn get(self, index: usize) -> Option<Item<'a>> {
        self.spans.get(index).map(|span| Item(self.reader.view(*span)))
    }

    /// Every item.
    pub fn items(self) -> impl Iterator<Item = Item<'a>> + Clone {
        self.items_from(0)
    }

    /// The items from `offset` on.
    pub fn items_from(self, offset: usize) -> impl Iterator<Item = Item<'a>> + Clone {
        self.spans.get(offset..).unwrap_or_default().iter().map(move |span| Item(self.reader.view(*span)))
    }
}

impl<'a> Item<'a> {
    /// Its data.
    pub fn json(self) -> View<'a> {
        self.0.get("json")
    }

    /// The input items that n8n says this one was made from.
    pub fn pairs(self) -> Vec<Pair> {
        let paired = self.0.get("pairedItem");
        match paired.kind() {
            Kind::Array => paired.elements().filter_map(Pair::read).collect(),
            _ => Vec::from_iter(Pair::read(paired)),
        }
    }

    /// The error that a node which continues on error left in it.
    pub fn error(self) -> Option<NodeError<'a>> {
        if !self.0.may_match(pattern!(r#""error""#)) {
            return None;
        }
        let says_something = |error: &View| matches!(error.kind(), Kind::String | Kind::Object) && error.size() > 2;
        [self.0.get("error"), self.json().get("error")].into_iter().find(says_something).map(NodeError)
    }
}

impl Pair {
    fn read(pair: View) -> Option<Self> {
        let overwrite = pair.get("sourceOverwrite");
        let index = |key| overwrite.get(key).number().unwrap_or(0);
        let source = overwrite.get("previousNode").text().map(|node| Source {
            node: node.into(),
            output: index("previousNodeOutput"),
            run: index("previousNodeRun"),
        });
        let item = pair.number().or_else(|| pair.get("item").number())?;
        Some(Self { item, input: pair.get("input").number().unwrap_or(0), source })
    }
}
