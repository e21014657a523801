//! The place of a value in a document.

use std::ops::Range;

use json_view::Raw;

/// Where a JSON value stands in the document that it was read from. The default is no value.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Span {
    start: u32,
    end: u32,
}

impl Span {
    /// The value here in `document`, or null.
    pub fn of(self, document: &str) -> Raw<'_> {
        Raw::at(document, self.range())
    }

    /// Its bytes in the document.
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

impl From<Range<usize>> for Span {
    fn from(range: Range<usize>) -> Self {
        range.start.try_into().and_then(|start| Ok(Self { start, end: range.end.try_into()? })).unwrap_or_default()
    }
}
