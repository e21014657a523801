//! Where a list goes on. Every list has this one form of cursor.

use super::Error;

const SEPARATOR: &str = "~";

/// A place in a list, written as `POSITION~PAGE~PAGE`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ListCursor {
    /// The id of the last row that was passed, or how many were.
    pub position: Option<u64>,
    /// For each of n8n's own lists behind it, n8n's cursor for the page that holds the next row.
    pub pages: Vec<Option<String>>,
}

/// Some rows of a list.
#[derive(Debug, Clone)]
pub struct Page<T> {
    /// The rows.
    pub rows: Vec<T>,
    /// Where the list goes on, if it does.
    pub next: Option<ListCursor>,
}

impl ListCursor {
    /// The cursor that a caller gave for a list with `most_pages` of n8n's own behind it, or that of its start.
    pub fn parse(text: Option<&str>, most_pages: usize) -> Result<Self, Error> {
        let text = text.unwrap_or_default();
        let mut parts = text.split(SEPARATOR).map(|part| Some(part).filter(|part| !part.is_empty()));
        let position = parts.next().flatten().map(str::parse).transpose();
        let pages: Vec<_> = parts.map(|page| page.map(String::from)).collect();
        match position {
            Ok(position) if pages.len() <= most_pages => Ok(Self { position, pages }),
            _ => Err(Error::Cursor(json_view::clip(text, 60).into())),
        }
    }

    /// The row that `text` points at, in a list of `total` rows that was read whole.
    pub fn offset_among(text: Option<&str>, total: usize) -> Result<usize, Error> {
        let offset = Self::parse(text, 0)?.offset();
        if offset > total { Err(Error::Cursor(offset.to_string())) } else { Ok(offset) }
    }

    /// The cursor after `count` rows of a list that was read whole.
    pub fn after(count: usize) -> Self {
        Self { position: Some(count as u64), pages: Vec::new() }
    }

    /// The cursor after `count` rows of n8n's `page`, or of its first.
    pub fn in_page(count: usize, page: Option<String>) -> Self {
        Self { pages: vec![page], ..Self::after(count) }
    }

    /// Its position as a number of rows.
    pub fn offset(&self) -> usize {
        self.position.map_or(0, |position| usize::try_from(position).unwrap_or(usize::MAX))
    }

    /// n8n's cursor for its list number `list`.
    pub fn page(&self, list: usize) -> Option<String> {
        self.pages.get(list).cloned().flatten()
    }
}

impl std::fmt::Display for ListCursor {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let position = self.position.map(|position| position.to_string());
        let parts = std::iter::once(&position).chain(&self.pages).map(|part| part.as_deref().unwrap_or_default());
        formatter.write_str(&Vec::from_iter(parts).join(SEPARATOR))
    }
}
